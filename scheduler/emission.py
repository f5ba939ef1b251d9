"""Writes a schedule as SSA: each guard is an `scf.if` or a switch, and yields what is needed."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from xdsl.dialects.builtin import ArrayAttr, DenseArrayBase, StringAttr, i32, i64
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from clocks.clock import Clock
from lus.base import tags
from lus.base.names import given_name, set_name
from lus.base.types import index
from lus.builder import Builder
from scheduler.actions import Action, Variable
from scheduler.ordering import Guard, Schedule
from scheduler.zeros import unspecified

WIDEST_SWITCH = 16
"""Each case yields all that any case assigns, so a wider switch is halved."""


def emit(
    builder: Builder,
    schedule: Schedule,
    given: Mapping[Variable, SSAValue],
    results: Sequence[Variable],
) -> list[SSAValue]:
    emitter = _Emitter(schedule, given, results)
    emitter.run(builder, schedule, {})
    return [emitter.value(builder, variable) for variable in results]


def _flatten(schedule: Schedule) -> Iterator[Action | Guard]:
    for item in schedule:
        yield item
        if isinstance(item, Guard):
            for branch in item.branches.values():
                yield from _flatten(branch)


_Undo = dict[Variable, SSAValue | None]
"""The variables that a block assigned, each with the value that it had before."""

_Fill = Callable[..., None]
"""Given a builder and `undo`, adds the ops of one branch."""

_Choose = Callable[[Builder, Sequence[Block], Sequence[Attribute]], Operation]
"""Adds an op that runs one of the blocks, which yield values of these types."""


@dataclass
class _Branch:
    builder: Builder
    assigned: dict[Variable, SSAValue]


class _Emitter:
    def __init__(
        self, schedule: Schedule, given: Mapping[Variable, SSAValue], results: Sequence[Variable]
    ) -> None:
        self._values = dict(given)
        self._readers = Counter(results)
        self._successors: dict[Variable, Variable] = {}
        self._stand_ins: dict[tuple[Block, Attribute], SSAValue] = {}
        for item in _flatten(schedule):
            if isinstance(item, Guard):
                self._readers[item.carrier] += 1
            else:
                self._readers.update(item.reads)
                self._successors.update((v.fallback, v) for v in item.writes if v.fallback)

    def value(
        self, builder: Builder, variable: Variable, recent: Mapping[Variable, SSAValue] = {}
    ) -> SSAValue:
        source: Variable | None = variable
        while source is not None:
            if (value := recent.get(source) or self._values.get(source)) is not None:
                return value
            source = source.fallback
        key = (builder.block, variable.type)
        if key not in self._stand_ins:
            self._stand_ins[key] = unspecified(builder, variable.type)
        return self._stand_ins[key]

    def run(self, builder: Builder, schedule: Schedule, undo: _Undo) -> None:
        for item in schedule:
            if isinstance(item, Guard):
                self._guard(builder, item, self._read(builder, item.carrier), undo)
            else:
                builder.location = item.op.location
                values = item.emit(builder, [self._read(builder, v) for v in item.reads])
                self._assign(item.writes, values, undo)

    def _assign(
        self, variables: Sequence[Variable], values: Sequence[SSAValue], undo: _Undo
    ) -> None:
        for variable, value in zip(variables, values, strict=True):
            undo.setdefault(variable, self._values.get(variable))
            self._values[variable] = value
            if variable.name and given_name(value) is None:
                set_name(value, variable.name)

    def _read(self, builder: Builder, variable: Variable) -> SSAValue:
        self._readers[variable] -= 1
        return self.value(builder, variable)

    def _branch(self, outer: Builder, fill: _Fill) -> _Branch:
        builder = Builder(Block(), outer.location)
        undo = _Undo()
        fill(builder, undo=undo)
        assigned = {variable: self._values.pop(variable) for variable in undo}
        self._values.update((v, before) for v, before in undo.items() if before is not None)
        return _Branch(builder, assigned)

    def _guard(self, builder: Builder, guard: Guard, carrier: SSAValue, undo: _Undo) -> None:
        if len(guard.branches) > WIDEST_SWITCH:
            self._halve(builder, guard, carrier, undo)
            return
        is_switch = next(iter(guard.branches)).last_case.is_enumerated
        # A switch starts with its default, for the values that have nothing to do.
        schedules = [*[[]] * is_switch, *guard.branches.values()]
        branches = [self._branch(builder, partial(self.run, schedule=s)) for s in schedules]
        busy = next(branch for branch, s in zip(branches, schedules, strict=True) if s)
        choose = partial(_switch, cases=list(guard.branches)) if is_switch else _if
        if op := self._join(builder, branches, busy, partial(choose, carrier=carrier), undo):
            op.attributes[tags.CLOCK] = ArrayAttr(StringAttr(str(c)) for c in guard.branches)

    def _halve(self, builder: Builder, guard: Guard, carrier: SSAValue, undo: _Undo) -> None:
        cases = list(guard.branches.items())
        middle = len(cases) // 2
        halves = [Guard(guard.carrier, dict(half)) for half in (cases[:middle], cases[middle:])]
        branches = [
            self._branch(builder, partial(self._guard, guard=half, carrier=carrier))
            for half in halves
        ]
        pivot = builder.constant(cases[middle][0].last_case.value, carrier.type)
        is_lower = builder.compare("lt", carrier, pivot)
        self._join(builder, branches, branches[0], partial(_if, carrier=is_lower), undo)

    def _join(
        self,
        builder: Builder,
        branches: Sequence[_Branch],
        located: _Branch,
        choose: _Choose,
        undo: _Undo,
    ) -> Operation | None:
        """Adds the op that chooses among `branches`, unless they do nothing."""
        assigned = dict.fromkeys(variable for branch in branches for variable in branch.assigned)
        needed = [
            variable
            for variable in assigned
            if self._readers[variable] or self._successors.get(variable, variable) not in assigned
        ]
        choices = [tuple(self.value(b.builder, v, b.assigned) for b in branches) for v in needed]
        distinct = list(dict.fromkeys(choices))
        if not distinct and all(branch.builder.block.is_empty for branch in branches):
            return None
        for side, branch in enumerate(branches):
            branch.builder.op("scf.yield", [choice[side] for choice in distinct])
        builder.location = located.builder.location
        blocks = [branch.builder.block for branch in branches]
        op = choose(builder, blocks, [choice[0].type for choice in distinct])
        results = dict(zip(distinct, op.results, strict=True))
        self._assign(needed, [results[choice] for choice in choices], undo)
        return op


def _if(
    b: Builder, blocks: Sequence[Block], types: Sequence[Attribute], carrier: SSAValue
) -> Operation:
    then, otherwise = blocks
    has_else = bool(types) or otherwise.first_op is not otherwise.last_op
    return b.op(
        "scf.if", [carrier], types, regions=[Region(then), Region(otherwise if has_else else [])]
    )


def _switch(
    b: Builder,
    blocks: Sequence[Block],
    types: Sequence[Attribute],
    carrier: SSAValue,
    cases: Sequence[Clock],
) -> Operation:
    numbers = [clock.last_case.value for clock in cases]
    key = b.cast(carrier, index)
    if carrier.type in (i64, index):
        # MLIR 22 compares the low 32 bits only, so a wider value must take the default.
        fits = b.compare("eq", b.cast(b.cast(key, i32), index), key)
        unlisted = min(set(range(len(numbers) + 1)).difference(numbers))
        key = b.select(fits, key, b.index(unlisted))
    properties = {"cases": DenseArrayBase.from_list(i64, numbers)}
    return b.op("scf.index_switch", [key], types, properties, list(map(Region, blocks)))
