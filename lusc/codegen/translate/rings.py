"""Stores a ring once, where its readers can afford that.

A ring is first translated with its rows stored twice over, so that any view of it is plain. The
second copy only repeats the first. So it can go, if every address that is read wraps round instead.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from lusc.codegen.ir.constants import Constants
from lusc.codegen.ir.ops import Block, Branch, Loop, Nest, Op, Routine
from lusc.codegen.ir.values import Value
from lusc.codegen.translate.items import Layout
from lusc.codegen.translate.wrapping import Wrapper, views_of

_FEW = 2
"""A ring is read sparsely if it has this many times the elements that a cycle reads of it."""

Guards = frozenset[tuple[Value, bool]]
"""The conditions under which an op runs."""


@dataclass(eq=False)
class Ring:
    """The versions of a ring's storage, and how they are used. Windows that merge share one."""

    size: int
    granule: int
    layouts: set[int] = field(default_factory=set)
    """Its positions in the node's state."""
    values: set[Value] = field(default_factory=set)
    is_plain: bool = True
    """Whether nothing writes it but its pushes and its initial rows."""
    pushes: set[Guards] = field(default_factory=set)
    reads: dict[Guards, int] = field(default_factory=dict)
    """How many elements the first routine reads."""

    @property
    def is_sparse(self) -> bool:
        return self.is_plain and _FEW * sum(self.reads.values()) <= self.size

    @property
    def is_mostly_idle(self) -> bool:
        """Whether few of its elements are read, apart from on a slower clock than its pushes."""
        steady = (n for guards, n in self.reads.items() if any(map(guards.issubset, self.pushes)))
        return self.is_plain and _FEW * sum(steady) <= self.size


def find_rings(routines: Sequence[Routine], state: Sequence[Layout]) -> list[Ring]:
    """The rings of a node. The first routine is the cycle, whose reads are counted."""
    if not any(layout.granule for layout in state):
        return []
    neighbours: dict[Value, list[Value]] = {}
    for one, other in _versions(routines):
        if not one.is_scalar and not other.is_scalar:
            neighbours.setdefault(one, []).append(other)
            neighbours.setdefault(other, []).append(one)
    owners: dict[Value, Ring] = {}
    position = 0
    for number, layout in enumerate(state):
        if layout.granule:
            storage = routines[0].state[position]
            ring = owners.get(storage) or Ring(layout.size, layout.granule)
            ring.layouts.add(number)
            ring.is_plain &= ring.granule == layout.granule
            pending = [storage]
            while pending:
                if (value := pending.pop()) not in owners:
                    owners[value] = ring
                    ring.values.add(value)
                    pending += neighbours.get(value, ())
        position += layout.value_count
    for routine in routines:
        _survey(routine.body, owners, frozenset(), int(routine is routines[0]))
    return list(dict.fromkeys(owners.values()))


def _versions(routines: Sequence[Routine]) -> Iterator[tuple[Value, Value]]:
    """The pairs of values that stand for the same storage."""
    for routine in routines:
        yield from zip(routine.state, routines[0].state, strict=True)
        yield from zip(routine.state, routine.body.yields, strict=True)
        for op in routine.ops:
            if kept := op.updated():
                yield kept, op.defines()[0]
            for block in op.blocks():
                yield from zip(op.defines(), block.yields, strict=True)
            if isinstance(op, Loop):
                yield from zip(op.results, op.inits, strict=True)
                yield from zip(op.results, op.carried, strict=True)


def _survey(block: Block, owners: dict[Value, Ring], guards: Guards, turns: int) -> None:
    """Notes what a block that runs `turns` times does to each ring."""
    for op in block.ops:
        if isinstance(op, Branch):
            _survey(op.then, owners, guards | {(op.condition, True)}, turns)
            _survey(op.otherwise, owners, guards | {(op.condition, False)}, turns)
        elif isinstance(op, Loop):
            _survey(op.body, owners, guards, turns * (2**31 if op.trips is None else op.trips))
        else:
            for view in views_of(op):
                if ring := owners.get(view.base):
                    read = min(view.footprint, ring.size) * turns
                    ring.reads[guards] = ring.reads.get(guards, 0) + read
            for ring in filter(None, map(owners.get, op.defines())):
                if _is_push(op, ring):
                    ring.pushes |= {guards} if turns else set()
                else:
                    ring.is_plain &= _is_start(op, ring)


def _is_push(op: Op, ring: Ring) -> bool:
    if not isinstance(op, Nest) or op.kept is None:
        return False
    target = op.writes[0].target
    return len(target.shape) == 2 and (target.shape[0], target.strides[0]) == (2, ring.size)


def _is_start(op: Op, ring: Ring) -> bool:
    if not isinstance(op, Nest) or op.kept or len(op.writes) > 1:
        return False
    target = op.writes[0].target
    return target.shift is None and target.extent == (0, ring.size - 1)


def store_once(constants: Constants, routines: Sequence[Routine], rings: Sequence[Ring]) -> None:
    """Drops the second copy of each ring, and has its readers wrap round. The cycle comes first."""
    owners = {value: ring for ring in rings for value in ring.values}
    if not owners:
        return
    for value, ring in owners.items():
        value.size = ring.size
    granules = {value: ring.granule for value, ring in owners.items()}
    for routine in routines:
        wrapper = Wrapper(constants, granules, copies_runs=routine is not routines[0])
        for block in list(routine.body.walk()):
            ops: list[Op] = []
            for op in block.ops:
                ring = owners.get(op.defines()[0]) if isinstance(op, Nest) else None
                is_push = ring is not None and _is_push(op, ring)
                ops += wrapper.rewritten(_single(op) if is_push else op)
            block.ops = ops


def _single(push: Op) -> Nest:
    """A push that writes the first copy only."""
    assert isinstance(push, Nest)
    return push.with_views(lambda views: [view.narrowed(0, 0, 1) for view in views])
