"""Writes a schedule as SSA: each guard is an `scf.if` or a switch, and yields what is needed."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import ArrayAttr, DenseArrayBase, StringAttr, i32, i64
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from lus.base import tags
from lus.base.names import given_name, set_name
from lus.base.types import index
from lus.builder import Builder
from scheduler.actions import Action, Variable
from scheduler.ordering import Guard, Schedule
from scheduler.zeros import unspecified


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
                assigned = self._guard(builder, item)
            else:
                builder.location = item.op.location
                values = item.emit(builder, [self._read(builder, v) for v in item.reads])
                assigned = zip(item.writes, values, strict=True)
            for variable, value in assigned:
                undo.setdefault(variable, self._values.get(variable))
                self._values[variable] = value
                if variable.name and given_name(value) is None:
                    set_name(value, variable.name)

    def _read(self, builder: Builder, variable: Variable) -> SSAValue:
        self._readers[variable] -= 1
        return self.value(builder, variable)

    def _branch(self, outer: Builder, schedule: Schedule) -> _Branch:
        builder, undo = Builder(Block(), outer.location), _Undo()
        self.run(builder, schedule, undo)
        assigned = {variable: self._values.pop(variable) for variable in undo}
        self._values.update((v, before) for v, before in undo.items() if before is not None)
        return _Branch(builder, assigned)

    def _guard(self, builder: Builder, guard: Guard) -> list[tuple[Variable, SSAValue]]:
        condition = self._read(builder, guard.carrier)
        is_switch = next(iter(guard.branches)).last_case.is_enumerated
        # A switch starts with its default, for the values that have nothing to do.
        schedules = [*[[]] * is_switch, *guard.branches.values()]
        branches = [self._branch(builder, schedule) for schedule in schedules]
        assigned = dict.fromkeys(variable for branch in branches for variable in branch.assigned)
        needed = [
            variable
            for variable in assigned
            if self._readers[variable] or self._successors.get(variable, variable) not in assigned
        ]
        choices = [tuple(self.value(b.builder, v, b.assigned) for b in branches) for v in needed]
        distinct = list(dict.fromkeys(choices))
        if not distinct and all(branch.builder.block.is_empty for branch in branches):
            return []
        for side, branch in enumerate(branches):
            branch.builder.op("scf.yield", [choice[side] for choice in distinct])
        builder.location = next(
            b for b, s in zip(branches, schedules, strict=True) if s
        ).builder.location
        blocks = [branch.builder.block for branch in branches]
        types = [choice[0].type for choice in distinct]
        op = (_switch if is_switch else _if)(builder, guard, condition, blocks, types)
        op.attributes[tags.CLOCK] = ArrayAttr(StringAttr(str(clock)) for clock in guard.branches)
        results = dict(zip(distinct, op.results, strict=True))
        return [
            (variable, results[choice]) for variable, choice in zip(needed, choices, strict=True)
        ]


def _if(
    b: Builder, _: Guard, carrier: SSAValue, blocks: Sequence[Block], types: Sequence[Attribute]
) -> Operation:
    then, otherwise = blocks
    has_else = bool(types) or otherwise.first_op is not otherwise.last_op
    return b.op(
        "scf.if", [carrier], types, regions=[Region(then), Region(otherwise if has_else else [])]
    )


def _switch(
    b: Builder, guard: Guard, carrier: SSAValue, blocks: Sequence[Block], types: Sequence[Attribute]
) -> Operation:
    numbers = [clock.last_case.value for clock in guard.branches]
    key = b.cast(carrier, index)
    if carrier.type in (i64, index):
        # MLIR 22 compares the low 32 bits only, so a wider value must take the default.
        fits = b.compare("eq", b.cast(b.cast(key, i32), index), key)
        unlisted = min(set(range(len(numbers) + 1)).difference(numbers))
        key = b.select(fits, key, b.index(unlisted))
    cases = DenseArrayBase.from_list(i64, numbers)
    return b.op("scf.index_switch", [key], types, {"cases": cases}, list(map(Region, blocks)))
