"""The streams of a block as they are built, each at the rate of its own clock."""

import numpy as np
from xdsl.dialects.builtin import i1
from xdsl.ir import Operation, SSAValue

from clocks.clock import Clock
from lus.base.types import is_tensor, shape_of, tensor
from lus.builder import Builder
from lus.ops import CompositeOp, FbyOp, MergeOp, OnClockOp, WhenOp
from lusc.transforms.blocks import ports
from lusc.transforms.blocks.batching import Batcher
from lusc.transforms.blocks.eligibility import constant_integer
from lusc.transforms.blocks.rows import picked, put_rows, row, rows, spacing, stacked_type
from lusc.transforms.blocks.sliding import Sliding
from lusc.transforms.blocks.tempo import MOST_PHASES, Tempo


class BlockStreams:
    """Batches ops on any known clock, and moves values between clocks."""

    def __init__(self, b: Builder, tempo: Tempo) -> None:
        self.batcher = Batcher(b, tempo.cycles)
        self._tempo = tempo

    @property
    def b(self) -> Builder:
        return self.batcher.b

    def __setitem__(self, value: SSAValue, stacked: SSAValue | Sliding) -> None:
        self.batcher.stacked[value] = stacked

    def tabulate(self, value: SSAValue) -> None:
        """Makes a constant of a value of the timetable."""
        type = stacked_type(self._tempo.rows(self._tempo.of_value(value)), value.type)
        array = self._tempo.stacked(value)
        self[value] = self.b.zero(type) if array is None else self.b.constant(array, type)
        self.batcher.tabled.add(value)

    def on(self, clock: Clock, value: SSAValue) -> SSAValue:
        """A value with a row for each of a clock's: its own, or one around its own."""
        self.batcher.cycles = self._tempo.rows(clock)
        stacked = self.batcher.stack(value)
        own = self._tempo.clocks.of_value(value)
        return stacked if own is None else self._spread(stacked, own, clock)

    def _spread(self, stacked: SSAValue, own: Clock, outer: Clock) -> SSAValue:
        return picked(self.b, stacked, [max(row, 0) for row in self._tempo.latest(own, outer)])

    def add(self, op: Operation) -> None:
        """Batches an op that has no state."""
        tempo = self._tempo
        batcher = self.batcher
        clock = tempo.of_op(op)
        if isinstance(op, WhenOp | OnClockOp):
            picks = tempo.picks(tempo.of_value(op.result), clock)
            window = batcher.stacked.get(op.value)
            if isinstance(window, Sliding):
                self[op.result] = window.picked(picks)
            else:
                self[op.result] = picked(self.b, self.on(clock, op.value), picks)
        elif isinstance(op, MergeOp):
            branches = [(clock.on(case), value) for case, value in op.branches]
            together = self.b.concat([self.on(*branch) for branch in branches])
            places = np.concatenate([tempo.picks(inner, clock) for inner, _ in branches])
            self[op.result] = picked(self.b, together, np.argsort(places).tolist())
        elif (steady := _steady_choice(op)) is not None:
            firsts = (rows(self.b, self.on(clock, value), 0, 1) for value in op.operands)
            self[op.results[0]] = put_rows(
                self.b, self.b.select(*firsts), self.on(clock, steady), 0
            )
        elif self._has_phases(op):
            self._add_by_phase(op)
        else:
            batcher.cycles = tempo.rows(clock)
            batcher.add(op)
            # The plan took these for streams, even where inlining left only static operands.
            for result in op.results:
                if result in batcher.shared:
                    self[result] = batcher.stack(result)
                    del batcher.shared[result]

    def _has_phases(self, op: Operation) -> bool:
        """Whether it applies taps to a window whose ticks are even only a whole period apart."""
        known = [self.batcher.stacked.get(x) for x in op.operands]
        is_uneven = any(isinstance(x, Sliding) and spacing(x.starts) is None for x in known)
        is_short = self._tempo.phases(self._tempo.of_op(op)) <= MOST_PHASES
        return is_uneven and is_short and isinstance(op, CompositeOp) and len(op.results) == 1

    def _add_by_phase(self, op: Operation) -> None:
        """Batches each tick of the period apart, which needs no copy of the window."""
        clock = self._tempo.of_op(op)
        ticks = self._tempo.rows(clock)
        phases = self._tempo.phases(clock)
        (result,) = op.results
        columns: list[SSAValue] = []
        for phase in range(phases):
            part = Batcher(self.b, ticks // phases)
            picks = range(phase, ticks, phases)
            for value in op.operands:
                known = self.batcher.stacked.get(value)
                if known is None:
                    part.shared[value] = self.batcher.shared[value]
                elif isinstance(known, Sliding):
                    part.stacked[value] = known.picked(picks)
                elif value in self.batcher.tabled:
                    part.shared[value] = row(self.b, known, phase, value.type)
                else:
                    part.stacked[value] = picked(self.b, known, picks)
            part.add(op)
            shape = len(picks), 1, *shape_of(result.type)
            columns.append(self.b.reshape(part.stack(result), shape))
        self[result] = self.b.reshape(self.b.concat(columns, 1), (ticks, *shape_of(result.type)))

    def presence(self, clock: Clock, outer: Clock) -> SSAValue:
        """For each row on a known `outer` clock, whether a clock within it ticks."""
        tempo = self._tempo
        flags = np.zeros(tempo.rows(outer), bool)
        flags[tempo.picks(clock, outer)] = True
        present = self.b.constant(flags, tensor(flags.shape, i1))
        for carrier, case in clock.steps[tempo.frame(clock).depth :]:
            holds = ports.holds(self.b, self.on(outer, carrier), case)
            present = self.b.apply("arith.andi", present, holds)
        return present


def _steady_choice(op: Operation) -> SSAValue | None:
    """What a choice between scalars takes on all ticks but the first, as that of `->` does."""
    if op.name != "arith.select" or is_tensor(op.results[0].type):
        return None
    flag = op.operands[0].owner
    if (
        not isinstance(flag, FbyOp)
        or flag.resets
        or (later := constant_integer(flag.value)) is None
    ):
        return None
    return op.operands[1 if later else 2]
