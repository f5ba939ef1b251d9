"""The periodic clocks of a streamed node, and the counters and tables that run on them."""

from dataclasses import dataclass

import numpy as np
from xdsl.dialects.builtin import i32
from xdsl.ir import Operation, SSAValue

from lus.base.names import set_name
from lus.base.types import index, tensor
from lus.builder import Builder
from lus.ops import FbyOp, KPeriodicOp, MergeOp, WhenOp
from lusc.transforms.streaming.cadence import ALWAYS, Cadence

_DEEPEST = 16
"""A clock within this many others starts from `base` again."""


@dataclass(frozen=True, eq=False)
class Beat:
    """A clock: `base`, or `outer on carrier`."""

    ticks: Cadence
    """For each cycle of the node, 1 or 0."""
    outer: "Beat | None" = None
    carrier: SSAValue | None = None

    @property
    def lineage(self) -> list["Beat"]:
        """From `base` in to this one."""
        return [*(self.outer.lineage if self.outer else ()), self]


BASE = Beat(ALWAYS)


class Beats:
    """Builds each clock and each counter of a node once."""

    def __init__(self, builder: Builder) -> None:
        self._b = builder
        self._beats = {ALWAYS: BASE}
        self._samples: dict[tuple[SSAValue, Beat], SSAValue] = {}
        self._numbers: dict[tuple[Cadence, Beat], SSAValue] = {}
        self._counters: dict[tuple[Cadence, int, Beat], SSAValue] = {}

    def of(self, ticks: Cadence, near: Beat) -> Beat:
        """Returns the clock of these cycles. A new one lies as deep within `near` as it can."""
        if ticks not in self._beats:
            around = (x for x in near.lineage[:_DEEPEST] if min((x.ticks - ticks).listed) >= 0)
            self._beats[ticks] = self.within(list(around)[-1], ticks)
        return self._beats[ticks]

    def within(self, outer: Beat, ticks: Cadence) -> Beat:
        """Builds a clock of some of the cycles of another."""
        return Beat(ticks, outer, self.flag(ticks, outer, "tick"))

    def flag(self, digits: Cadence, beat: Beat, name: str) -> SSAValue:
        """Builds an `i1` on a clock, from a digit for each cycle."""
        return self.place(KPeriodicOp(digits.on(beat.ticks).word()), name)

    def place(self, op: Operation, name: str | None = None) -> SSAValue:
        op.location = self._b.location or op.location
        self._b.place(op)
        if name:
            set_name(op.results[0], name)
        return op.results[0]

    def delay(self, first: SSAValue, name: str | None) -> FbyOp:
        """Builds a `lus.fby` whose second operand is still to be set."""
        delay = FbyOp(first, first)
        self.place(delay, name)
        return delay

    def moved(self, x: SSAValue, source: Beat, target: Beat) -> SSAValue:
        """Brings a value onto a clock that has no cycle which its own lacks."""
        while source not in target.lineage:
            assert source.carrier is not None and source.outer is not None
            x = self.place(MergeOp(source.carrier, x, self._b.zero(x.type)))
            source = source.outer
        for beat in target.lineage[len(source.lineage) :]:
            assert beat.carrier is not None
            if (x, beat) not in self._samples:
                self._samples[x, beat] = self.place(WhenOp(beat.carrier, x))
            x = self._samples[x, beat]
        return x

    def number(self, numbers: Cadence, beat: Beat) -> SSAValue:
        """Builds an `i32` on a clock, from a number for each cycle. They must not grow."""
        return self._in_turn(numbers.on(beat.ticks), beat)

    def cursor(self, places: Cadence, size: int, beat: Beat) -> SSAValue:
        """Builds an `i32` on a clock, from a number for each cycle, modulo `size`."""
        b = self._b
        places = places.on(beat.ticks)
        steps = places.steps()
        if (steps, size, beat) not in self._counters:
            delay = self.delay(b.zero(i32), "cursor")
            following = b.add(delay.result, self._in_turn(steps, beat))
            delay.operands[1] = self._wrapped(following, size)
            self._counters[steps, size, beat] = delay.result
        counter = self._counters[steps, size, beat]
        start = places.listed[0] % size
        return self._wrapped(b.add(counter, b.constant(start, i32)) if start else counter, size)

    def _wrapped(self, place: SSAValue, size: int) -> SSAValue:
        return self._b.apply("arith.remui", place, self._b.constant(size, i32))

    def _in_turn(self, numbers: Cadence, beat: Beat) -> SSAValue:
        """Builds an `i32` that takes the next number on each tick."""
        if numbers.only is not None:
            return self._b.constant(numbers.only, i32)
        if (numbers, beat) not in self._numbers:
            self._numbers[numbers, beat] = self._table(numbers)
        return self._numbers[numbers, beat]

    def _table(self, numbers: Cadence) -> SSAValue:
        b = self._b
        listed = np.array(numbers.listed, np.int32)
        # A long wait at the start is counted down, and takes no room.
        wait = min(int(np.argmax(listed != listed[0])) - 1, numbers.lead)
        table = b.constant(listed[wait:], tensor([len(listed) - wait], i32))
        turn = self.delay(b.constant(-wait, i32), "turn")
        last = b.constant(len(listed) - wait - 1, i32)
        again = b.constant(numbers.lead - wait, i32)
        following = b.add(turn.result, b.constant(1, i32))
        turn.operands[1] = b.select(b.compare("eq", turn.result, last), again, following)
        place = b.minimum(b.maximum(turn.result, b.zero(i32)), last)
        return b.extract(table, [b.cast(place, index)])
