"""Which values each value of a routine is computed from, through branches, loops and the state."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from lus.analysis.symbols import postorder
from lusc.codegen.ir.contraction import Contraction
from lusc.codegen.ir.ops import Block, Branch, Compute, Load, Loop, Nest, Op, Output, Routine
from lusc.codegen.ir.uses import Uses
from lusc.codegen.ir.values import Value, View
from lusc.codegen.passes.pruning import has_effect


class Dataflow:
    """The graph of a routine's values.

    A tensor is one vertex, whichever of its elements are meant. The ops that only choose between
    two equal branches are left out, since no result shows them.
    """

    def __init__(self, routine: Routine) -> None:
        self.sources: dict[Value, list[Value]] = defaultdict(list)
        self.users: dict[Value, list[Value]] = defaultdict(list)
        self.makers: dict[Value, Op] = {}
        """For the values that are computed. The others are copies of their sources."""
        self.outputs: list[Value] = []
        self.parts: dict[Op, Sequence[Op]] = {}
        """The scalar ops of each nest and contraction."""
        unseen = _choosing_between_equals(routine.body)
        for op in routine.ops:
            if op not in unseen:
                self._add(op)
        self._copy(routine.state, routine.body.yields)

    def components(self) -> list[list[Value]]:
        """The sets of values that all feed one another, sources first. Most have one member."""
        values = list(dict.fromkeys([*self.sources, *self.users]))
        seen: set[Value] = set()

        def unseen_sources(value: Value) -> Iterable[Value]:
            return (source for source in self.sources[value] if source not in seen)

        found: list[list[Value]] = []
        for root in reversed(list(postorder(values, self.users.__getitem__))):
            if root not in seen:
                found.append(list(postorder([root], unseen_sources)))
                seen.update(found[-1])
        return found

    def _add(self, op: Op) -> None:
        match op:
            case Load(view, result):
                self._link(result, view.base)
            case Nest():
                self._add_nest(op)
            case Contraction():
                self._add_contraction(op)
            case Branch():
                for arm in op.blocks():
                    self._copy(op.results, arm.yields)
            case Loop():
                self._copy(op.carried, op.inits)
                self._copy(op.carried, op.body.yields)
                self._copy(op.results, op.carried)
            case Output(_, value):
                self.outputs.append(value)
            case _:
                # An external may have no results, and still tell its operands apart.
                for result in op.defines() or [Value(read.dtype) for read in op.reads()]:
                    self.makers[result] = op
                    self._link(result, *op.reads())

    def _add_contraction(self, op: Contraction) -> None:
        summation = op.summation()
        summation.writes[0] = replace(summation.writes[0], target=View(op.epilogue.total))
        self._add_nest(summation)
        for part in op.epilogue.body:
            self._add(part)
        self._link(op.target.base, op.epilogue.result, *filter(None, [op.kept]))
        self.parts[op] = [*summation.body, *op.epilogue.body]
        if op.pool:
            self._add_nest(op.pool)
            self.parts[op] = [*self.parts[op], *op.pool.body]

    def _add_nest(self, nest: Nest) -> None:
        self.parts[nest] = nest.body
        for op in nest.body:
            self._add(op)
        for write in nest.writes:
            self._link(write.target.base, write.value, *filter(None, [nest.kept]))
            if write.accumulator and write.start:
                self._link(write.accumulator, write.start, write.value)

    def computation(self, value: Value) -> Compute | None:
        maker = self.makers.get(value)
        return maker if isinstance(maker, Compute) else None

    def _copy(self, targets: Iterable[Value], sources: Iterable[Value]) -> None:
        for target, source in zip(targets, sources, strict=True):
            self._link(target, source)

    def _link(self, value: Value, *sources: Value) -> None:
        for source in sources:
            self.sources[value].append(source)
            self.users[source].append(value)


def _choosing_between_equals(body: Block) -> set[Op]:
    uses = Uses(body)
    found: set[Op] = set()

    def only_chooses(value: Value) -> bool:
        return all(
            user in found or (isinstance(user, Branch) and user.is_either)
            for user in uses.users[value]
        )

    for block in body.walk():
        for op in reversed(block.ops):
            is_plain = isinstance(op, Compute | Load | Nest) and not has_effect(op)
            if is_plain and all(map(only_chooses, op.defines())):
                found.add(op)
    return found
