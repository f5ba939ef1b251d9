"""Finds the clocks that no input decides, by running their counters until they repeat.

A periodic word, a counter that wraps and a flag that toggles are all found alike. A block takes
whole periods, so it knows each tick of such a clock, and leaves the counters as it found them.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from xdsl.dialects.builtin import IndexType, IntegerType
from xdsl.ir import Operation, OpResult, SSAValue

from clocks import recorded
from clocks.clock import Clock
from clocks.recorded import NodeClocks, is_static
from lus.analysis.symbols import postorder
from lus.arrays import Array
from lus.base.multiples import round_up
from lus.base.regions import inputs_of
from lus.base.types import byte_size
from lus.diagnostics import Error
from lus.ops import FbyOp, MergeOp, NodeOp, OnClockOp, WhenOp
from lus.upstream.faults import index_operands
from lusc.numerics import Evaluator
from lusc.numerics.static_values import StaticValues

LONGEST_PERIOD = 512
_LONGEST_START = 512
"""In cycles, before the counters repeat."""
_MOST_EVALUATIONS = 200_000
_LARGEST_VALUE = 4096
"""In bytes, of a row that a counter picks from a table."""

_Cycle = dict[SSAValue, Array]
"""The values that are present in one cycle."""


@dataclass(frozen=True)
class Timetable:
    """What some ops give in each cycle of their period."""

    cycles: Sequence[_Cycle] = ({},)
    start: dict[FbyOp, Array] = field(default_factory=dict)
    """What each counter holds where the period starts."""
    ops: dict[Operation, None] = field(default_factory=dict)
    """An ordered set."""

    @property
    def period(self) -> int:
        return len(self.cycles)

    def has(self, value: SSAValue) -> bool:
        return value.owner in self.ops

    def ticks(self, clock: Clock) -> list[int]:
        """The cycles of a period in which a clock ticks. None are known if an input decides."""
        return [n for n, cycle in enumerate(self.cycles) if _is_ticking(clock, cycle)]


def find_timetable(
    node: NodeOp, clocks: NodeClocks, statics: StaticValues, evaluator: Evaluator
) -> Timetable:
    """Takes in as many carriers, and rows picked from tables, as have a short period together.

    A reset that an input decides is taken not to fire.
    """
    ops = [op for op in recorded.equations(node) if clocks.of_op(op) is not None]
    runner = _Runner(clocks, statics, evaluator, _independent(ops, clocks))
    sampling = (op for op in ops if isinstance(op, WhenOp | MergeOp))
    carriers = (op.carrier.op for op in sampling if isinstance(op.carrier, OpResult))
    lookups = (op for op in ops if not all(map(is_static, index_operands(op))))
    lookups = postorder(lookups, _reshapes_of)
    wanted = [op for op in dict.fromkeys((*carriers, *lookups)) if op in runner.independent]
    table = runner.run(wanted) or runner.extended(Timetable(), wanted, lambda _: True)
    if not table.start:
        return table
    # Other counters that fit the period come for free, where a loop would have to step them.
    assumed = {reset for counter in table.start for reset in counter.resets}
    counters = (op for op in ops if isinstance(op, FbyOp) and op in runner.independent)
    others = [op for op in counters if assumed.issuperset(op.resets)]
    return runner.extended(table, others, lambda larger: larger.period == table.period)


def _reshapes_of(op: Operation) -> list[Operation]:
    users = (use.operation for result in op.results for use in result.uses)
    return [user for user in users if user.name.endswith("_shape")]


def _is_ticking(clock: Clock, cycle: _Cycle) -> bool:
    return all(case.holds_for(cycle.get(case.carrier)) for case in clock.steps)


def _carriers(op: Operation, clocks: NodeClocks) -> list[SSAValue]:
    return [case.carrier for case in (clocks.of_op(op) or clocks.base).steps]


def _needs(op: Operation, clocks: NodeClocks) -> list[SSAValue]:
    """The streams that decide an op's results, its resets apart."""
    operands = op.data if isinstance(op, FbyOp) else inputs_of(op)
    return [*(x for x in operands if not is_static(x)), *_carriers(op, clocks)]


def _independent(ops: Sequence[Operation], clocks: NodeClocks) -> set[Operation]:
    """The small ops that no input reaches, other than by a reset."""
    users: dict[Any, list[Operation]] = {}
    for op in ops:
        for value in _needs(op, clocks):
            users.setdefault(value.owner, []).append(op)
    runnable = set(filter(_is_runnable, ops))
    others = [owner for owner in users if owner not in runnable]
    return runnable - set(postorder(others, lambda owner: users.get(owner, ())))


def _is_runnable(op: Operation) -> bool:
    if isinstance(op, FbyOp):
        is_counter = isinstance(op.result.type, IntegerType | IndexType)
        return is_counter and is_static(op.init) and not any(map(is_static, op.resets))
    is_plain = op.name.startswith(("arith.", "tensor.")) or isinstance(
        op, WhenOp | MergeOp | OnClockOp
    )
    return is_plain and len(op.results) == 1 and byte_size(op.results[0].type) <= _LARGEST_VALUE


class _Runner:
    """Runs independent ops by the language's rules."""

    def __init__(
        self,
        clocks: NodeClocks,
        statics: StaticValues,
        evaluator: Evaluator,
        independent: set[Operation],
    ) -> None:
        self.independent = independent
        self._clocks = clocks
        self._statics = statics
        self._evaluator = evaluator
        self._kernels: dict[Operation, Callable[..., Sequence[Array]]] = {}
        self._evaluations = 0

    def run(self, wanted: Iterable[Operation]) -> Timetable | None:
        """Gives `None` if the ops fault, or do not repeat soon."""
        cone = postorder(wanted, lambda op: self._owners(op, _needs(op, self._clocks)))
        order = list(postorder(cone, self._earlier_in_a_cycle))
        counters = [op for op in order if isinstance(op, FbyOp)]
        seen: dict[tuple[Any, ...], int] = {}
        states: list[dict[FbyOp, Array]] = []
        cycles: list[_Cycle] = []
        try:
            state = {op: self._statics[op.init] for op in counters}
            while (key := tuple(value.item() for value in state.values())) not in seen:
                self._evaluations += len(order)
                is_late = len(cycles) > _LONGEST_START + LONGEST_PERIOD
                if is_late or self._evaluations > _MOST_EVALUATIONS:
                    return None
                seen[key] = len(cycles)
                states.append(dict(state))
                cycles.append(self._cycle(order, state))
        except Error:
            return None
        first = seen[key]
        period = len(cycles) - first
        if period > LONGEST_PERIOD:
            return None
        # At a multiple of the period, so that calls of whole blocks stay in step with it.
        start = round_up(first, period)
        return Timetable(
            [*cycles[start:], *cycles[first:start]], states[start], dict.fromkeys(order)
        )

    def extended(
        self, table: Timetable, ops: Iterable[Operation], accepts: Callable[[Timetable], bool]
    ) -> Timetable:
        """Takes in one op after another, if the result is acceptable."""
        for op in ops:
            larger = None if op in table.ops else self.run([*table.ops, op])
            table = larger if larger and accepts(larger) else table
        return table

    def _owners(self, op: Operation, values: Iterable[SSAValue]) -> Iterator[Operation]:
        """The ops that make some values, and the op's own resets."""
        for value in (*values, *(op.resets if isinstance(op, FbyOp) else ())):
            if isinstance(value, OpResult) and value.op in self.independent:
                yield value.op

    def _earlier_in_a_cycle(self, op: Operation) -> Iterator[Operation]:
        return self._owners(op, (_carriers if isinstance(op, FbyOp) else _needs)(op, self._clocks))

    def _cycle(self, order: Sequence[Operation], state: dict[FbyOp, Array]) -> _Cycle:
        """Runs one cycle, and advances `state`."""
        cycle: _Cycle = {}

        def read(value: SSAValue) -> Array:
            return self._statics[value] if is_static(value) else cycle[value]

        for op in order:
            if isinstance(op, FbyOp) and any(cycle.get(reset) for reset in op.resets):
                state[op] = self._statics[op.init]
            (result,) = op.results
            if not _is_ticking(self._clocks.of_value(result) or self._clocks.base, cycle):
                continue
            if isinstance(op, FbyOp):
                cycle[result] = state[op]
            else:
                cycle[result] = self._result(op, read)
        state.update({op: read(op.value) for op in state if op.result in cycle})
        return cycle

    def _result(self, op: Operation, read: Callable[[SSAValue], Array]) -> Array:
        if isinstance(op, WhenOp | OnClockOp):
            return read(op.value)
        if isinstance(op, MergeOp):
            for case, value in op.branches:
                if case.holds_for(read(op.carrier)):
                    return read(value)
            raise Error([])
        if op not in self._kernels:
            self._kernels[op] = self._evaluator.prepare(op)
        return np.asarray(self._kernels[op]([read(value) for value in inputs_of(op)])[0])
