"""A nest absorbs the elementwise nests that it reads, so that their tensors never exist.

One whose result is needed later too can still be absorbed, and then the fused nest stores both.
Each block is taken from its end, and each fused body is built once, so the time is linear.
"""

import heapq
from dataclasses import replace
from math import prod
from typing import NamedTuple

from lusc.codegen.ir.builder import OpBuilder, OpenBlock
from lusc.codegen.ir.constants import Constants
from lusc.codegen.ir.ops import Block, Compute, Load, Loop, Nest, Op, Write
from lusc.codegen.ir.patterns import IDENTITIES, combiner_of
from lusc.codegen.ir.placement import Placement, locate
from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.uses import Uses
from lusc.codegen.ir.values import Value, View
from lusc.codegen.passes.pruning import has_effect
from lusc.codegen.targets import Target

LARGEST_BODY = 160
"""In scalar ops. It bounds the size of each C function."""
MOST_LOADS = 24
_FEW_ELEMENTS = 64


def fuse(body: Block, target: Target, keeps_sums_apart: bool) -> None:
    """Fuses the nests of each block.

    The order of a sum follows from its nest's body, so one kept apart always rounds alike.
    """
    users = Uses(body).users
    constants = Constants()
    keeps_lookups_apart = target.vector_bytes > 0 and not target.spares_memory
    for block in body.walk():
        _BlockFuser(block, users, constants, keeps_lookups_apart).run(keeps_sums_apart)


class _Absorbed(NamedTuple):
    """A producer that a nest takes in."""

    producer: Nest
    requests: dict[Placement, list[tuple[View, Write]]]
    """For each copy of its body, the loads that the copy answers."""
    target: View | None = None
    """Where its result is still stored, over the consumer's loops."""


class _BlockFuser:
    """Fuses the nests of one block."""

    def __init__(
        self,
        block: Block,
        users: dict[Value, set[Op | Block]],
        constants: Constants,
        keeps_lookups_apart: bool,
    ) -> None:
        self._block = block
        self._users = users
        self._constants = constants
        self._keeps_lookups_apart = keeps_lookups_apart
        self._producers: dict[Value, int] = {}
        self._overwritten_at: dict[Value, int] = {}
        self._positions: dict[Op | Block, int] = {block: len(block.ops)}
        self._gone: set[int] = set()
        for position, op in enumerate(block.ops):
            if isinstance(op, Nest) and len(op.defines()) == 1 and not op.reduced:
                self._producers[op.defines()[0]] = position
            blocks = [inner for outer in op.blocks() for inner in outer.walk()]
            for part in (op, *blocks, *(each for inner in blocks for each in inner.ops)):
                self._positions[part] = position
                self._overwritten_at.update(dict.fromkeys(_overwritten(part), position))

    def run(self, keeps_sums_apart: bool) -> None:
        ops = self._block.ops
        for position in reversed(range(len(ops))):
            op = ops[position]
            if not isinstance(op, Nest) or position in self._gone:
                continue
            if keeps_sums_apart and _rounds_by_order(op):
                continue
            if absorbed := self._gather(op, position):
                _rebuild(op, absorbed[::-1], OpBuilder(self._constants))
        self._block.ops = [op for position, op in enumerate(ops) if position not in self._gone]

    def _gather(self, nest: Nest, here: int) -> list[_Absorbed]:
        """Chooses the producers that a nest takes in.

        Takes the latest producer first, by when every nest that reads it has had its turn.
        """
        loads: dict[Value, dict[View, None]] = {}
        candidates: list[int] = []

        def want(view: View) -> None:
            if view.base not in loads and view.base in self._producers:
                heapq.heappush(candidates, -self._producers[view.base])
            loads.setdefault(view.base, {})[view] = None

        for load in nest.loads:
            want(load.view)
        absorbed = list[_Absorbed]()
        size = len(nest.body)
        while candidates and sum(map(len, loads.values())) <= MOST_LOADS:
            position = -heapq.heappop(candidates)
            producer = self._block.ops[position]
            assert isinstance(producer, Nest)
            (result,) = producer.defines()
            if not self._may_move(producer, position, nest, here):
                continue
            if self._keeps_lookups_apart and _would_lose_vectors(producer, nest):
                continue
            found = _match(producer.simplified(), list(loads[result]))
            if found and len(self._users[result]) > 1:
                found = _also_stored(found, nest)
            if found is None or size + len(found.requests) * len(producer.body) > LARGEST_BODY:
                continue
            size += len(found.requests) * len(producer.body)
            absorbed.append(found)
            self._gone.add(position)
            del loads[result]
            for value in producer.reads():
                self._users[value].discard(producer)
                self._users[value].add(nest)
            for placement in found.requests:
                for load in found.producer.loads:
                    want(placement.moved(load.view, nest.sizes))
        return absorbed

    def _may_move(self, producer: Nest, position: int, nest: Nest, here: int) -> bool:
        (result,) = producer.defines()
        if nest.kept is result or result.is_scalar:
            return False
        users = self._users[result]
        if len(users) > MOST_LOADS or any(self._positions[user] < here for user in users):
            return False
        # Reading a tensor after its update in place would force a copy of it.
        updates = (self._overwritten_at.get(load.view.base, -1) for load in producer.loads)
        return not any(position < update <= here for update in updates)


def _rounds_by_order(nest: Nest) -> bool:
    floats = (write for write in nest.writes if write.value.dtype.kind == "f")
    return any(combiner_of(nest, write) in IDENTITIES for write in floats)


def _would_lose_vectors(producer: Nest, consumer: Nest) -> bool:
    """Whether one looks elements up singly, while the other has arithmetic for whole vectors."""
    if prod(producer.sizes) < _FEW_ELEMENTS or _looks_up(producer) == _looks_up(consumer):
        return False
    other = consumer if _looks_up(producer) else producer
    return any(isinstance(op, Compute) and op.kind is not Prim.CONVERT for op in other.body)


def _looks_up(nest: Nest) -> bool:
    """Whether it checks an index for each element, which no vector can."""
    computed = {op.result for op in nest.body} if has_effect(nest) else ()
    return any(x.view.shift in computed and not any(x.view.strides) for x in nest.loads)


def _overwritten(part: Op | Block) -> list[Value]:
    """What it would like to update in place."""
    if isinstance(part, Block | Loop):
        return part.yields if isinstance(part, Block) else part.inits
    kept = part.updated()
    return [kept] if kept else []


def _also_stored(found: _Absorbed, nest: Nest) -> _Absorbed | None:
    """Has the consumer store the producer's result too, if it reads all once, in order."""
    placement, *others = found.requests
    write, *parts = found.producer.writes
    target = placement.moved(write.target, nest.sizes)
    is_plain = not nest.reduced and not nest.kept and len(nest.writes) == len(nest.defines())
    if others or parts or not is_plain or not target.is_whole:
        return None
    return found._replace(target=target)


def _match(producer: Nest, views: list[View]) -> _Absorbed | None:
    """Finds where the producer computes each view, unless fusing would compute some twice."""
    requests: dict[Placement, list[tuple[View, Write]]] = {}
    for view in views:
        places = ((locate(view, write.target), write) for write in producer.writes)
        placement, write = next((pair for pair in places if pair[0]), (None, None))
        if placement is None or write is None:
            return None
        requests.setdefault(placement, []).append((view, write))
    is_cheap = len(requests) * views[0].size <= prod(producer.sizes)
    return _Absorbed(producer, requests) if is_cheap else None


def _rebuild(nest: Nest, producers: list[_Absorbed], b: OpBuilder) -> None:
    computed: dict[View, Value] = {}

    def replay(source: Nest, placement: Placement | None) -> dict[Value, Value]:
        renamed: dict[Value, Value] = {}
        for op in source.body:
            view = None
            if isinstance(op, Load):
                view = placement.moved(op.view, nest.sizes) if placement else op.view
            if view in computed:
                renamed[op.result] = computed[view]
            else:
                b.replay(op, renamed, view)
        return renamed

    stored: list[Write] = []
    with b.inside(OpenBlock(loops=nest.sizes)) as scope:
        for producer, requests, target in producers:
            for placement, answered in requests.items():
                renamed = replay(producer, placement)
                computed.update((view, renamed.get(w.value, w.value)) for view, w in answered)
                stored += [Write(target, computed[answered[0][0]])] if target else []
        renamed = replay(nest, None)

    def rewritten(write: Write) -> Write:
        start = write.start and renamed.get(write.start, write.start)
        return replace(write, value=renamed.get(write.value, write.value), start=start)

    nest.body = scope.scalar_ops
    nest.writes = [*map(rewritten, nest.writes), *stored]
