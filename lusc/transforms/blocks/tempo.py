"""How often each clock ticks in a block.

A value is stacked with a row for each tick of its clock. Where an input decides that clock, it has
a row for each tick of the nearest known clock around it instead, and some rows mean nothing.
"""

from collections.abc import Iterable
from functools import cache

import numpy as np
from xdsl.ir import Operation, SSAValue

from clocks.clock import Clock
from clocks.recorded import NodeClocks
from lus.arrays import Array
from lusc.transforms.blocks.timetable import Timetable

MOST_PHASES = 8
"""So many ticks of a period may each have code of their own."""


class Tempo:
    """The clocks of a node, over a block of whole periods of its timetable."""

    def __init__(self, clocks: NodeClocks, table: Timetable) -> None:
        self.clocks = clocks
        self.base = clocks.base
        self.table = table
        self.cycles = table.period
        self._ticks = cache(table.ticks)

    def of_op(self, op: Operation) -> Clock:
        return self.clocks.of_op(op) or self.base

    def of_value(self, value: SSAValue) -> Clock:
        return self.clocks.of_value(value) or self.base

    def is_known(self, clock: Clock) -> bool:
        return bool(self._ticks(clock))

    def frame(self, clock: Clock) -> Clock:
        """The innermost known clock that this one is within."""
        while clock.parent is not None and not self.is_known(clock):
            clock = clock.parent
        return clock

    def around(self, clocks: Iterable[Clock]) -> Clock:
        """The innermost known clock that all these are within."""
        first, *others = dict.fromkeys(clocks)
        while first.parent is not None and not all(each.is_within(first) for each in others):
            first = first.parent
        return self.frame(first)

    def rows(self, clock: Clock) -> int:
        """How many rows a value on this clock has in a block."""
        return self.phases(clock) * self.cycles // self.table.period

    def phases(self, clock: Clock) -> int:
        """How many rows it has in one period."""
        return len(self._ticks(self.frame(clock)))

    def picks(self, clock: Clock, outer: Clock) -> list[int]:
        """Which rows of a value on `outer` are those of one on `clock`."""
        return np.searchsorted(self._cycles_of(outer), self._cycles_of(clock)).tolist()

    def latest(self, clock: Clock, outer: Clock) -> list[int]:
        """For each row on `outer`, the last row on `clock` up to then, or -1."""
        rows = np.searchsorted(self._cycles_of(clock), self._cycles_of(outer), side="right")
        return (rows - 1).tolist()

    def stacked(self, value: SSAValue) -> Array | None:
        """The rows of a value of the timetable. `None` if its clock has stopped for good."""
        cycles = [self.table.cycles[n % self.table.period] for n in self._cycles_of_value(value)]
        return np.array([cycle[value] for cycle in cycles]) if value in cycles[0] else None

    def _cycles_of_value(self, value: SSAValue) -> list[int]:
        return self._cycles_of(self.of_value(value))

    def _cycles_of(self, clock: Clock) -> list[int]:
        ticks = self._ticks(self.frame(clock))
        return [start + n for start in range(0, self.cycles, self.table.period) for n in ticks]
