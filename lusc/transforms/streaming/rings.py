"""A memory that never moves its rows: a tick writes the new ones over the oldest.

It serves ticks that bring a varying number of positions, readers that tick when the supply does
not, and heads that differ from position to position. It is stored once, and costs what is read.
"""

from math import gcd

from xdsl.dialects.builtin import i32
from xdsl.ir import SSAValue

from lus.base.types import index, shape_of
from lus.builder import Builder
from lus.ops import MergeOp, WhenOp
from lusc.arrays.dtypes import type_for
from lusc.arrays.layout import concat, move_axis, replaced
from lusc.arrays.tensor import Emitter, Tensor
from lusc.transforms.streaming.beats import BASE, Beat, Beats
from lusc.transforms.streaming.pasts import Past, Recall


class RowRing:
    """Position p lies in row (p - origin) modulo the size."""

    def __init__(self, emitter: Emitter, beats: Beats, past: Past, name: str) -> None:
        self._emitter = emitter
        self._beats = beats
        self._past = past
        supply = past.supply
        self._home = supply.beat if past.is_read_within else BASE
        self._written = supply.arrived.at_least(past.start) if past.flow.head else supply.arrived
        self._origin = self._written.listed[0]
        self._size = max(map(self._depth_for, past.recalls))

        first = past.first_rows(self._size, self._origin, emitter, beats, self._home)
        before = beats.delay(self._stored(first), name)
        self._rows = self._after_cycle(before.result, self._home)
        before.operands[1] = self._rows

    def read(self, recall: Recall) -> Tensor:
        rows = self._beats.moved(self._rows, self._home, recall.beat)
        runs = [self._emitter.wrap(self._run(rows, recall, offset)) for offset in recall.offsets]
        return move_axis(concat(runs, 0), 0, self._past.supply.axis)

    def _depth_for(self, recall: Recall) -> int:
        mirror = recall.flow.mirror
        first = mirror.edge if mirror else recall.flow.shift
        lags = self._written.rest() - recall.starts.at_least(first)
        return max(lags.on(recall.beat.ticks).listed)

    def _stored(self, rows: Tensor) -> SSAValue:
        return self._emitter.value(move_axis(rows, self._past.supply.axis, 0))

    def _after_cycle(self, ring: SSAValue, beat: Beat) -> SSAValue:
        """Writes to a ring on a clock, on those of its ticks that are the supply's."""
        inner = self._past.supply.beat.lineage[len(beat.lineage) :]
        if not inner:
            return self._after_tick(ring)
        carrier = inner[0].carrier
        assert carrier is not None
        place = self._beats.place
        changed = self._after_cycle(place(WhenOp(carrier, ring)), inner[0])
        return place(MergeOp(carrier, changed, place(WhenOp(carrier, ring, polarity=False))))

    def _after_tick(self, ring: SSAValue) -> SSAValue:
        b = self._emitter.builder
        supply = self._past.supply
        starts = supply.arrived.rest() + -(supply.count + self._origin)
        start = self._beats.cursor(starts, self._size, supply.beat)
        rows = self._stored(supply.rows)
        stale = self._beats.number(self._written.steps() * -1 + supply.count, supply.beat)

        def write(b: Builder, row: SSAValue, ring: SSAValue) -> SSAValue:
            place = self._onward(b, start, row)
            return b.insert_slice(self._block(b, rows, row, 1), ring, self._corner(b, place))

        return b.for_(b.cast(stale, index), supply.count, 1, [ring], write)[0]

    def _run(self, ring: SSAValue, recall: Recall, offset: int) -> SSAValue:
        """Reads a run of positions, in the largest blocks that never wrap round."""
        b = self._emitter.builder
        starts = recall.starts + (offset - self._origin)
        places = starts.on(recall.beat.ticks)
        block = gcd(recall.run, self._size, places.gain, *places.listed)
        start = self._beats.cursor(starts, self._size, recall.beat)
        mirror = recall.flow.mirror
        overhang = None
        if mirror is not None:
            block = 1
            firsts = recall.starts + offset
            overhang = self._beats.number(firsts.at_least(mirror.edge) - firsts, recall.beat)
        elif block == recall.run:
            return self._block(b, ring, start, block)

        def copy(b: Builder, row: SSAValue, run: SSAValue) -> SSAValue:
            origin = start
            if mirror and overhang:
                short = b.maximum(b.sub(overhang, b.cast(row, i32)), b.zero(i32))
                origin = b.add(start, b.add(short, short) if mirror.reflects else short)
            rows = self._block(b, ring, self._onward(b, origin, row), block)
            return b.insert_slice(rows, run, self._corner(b, row))

        shape = replaced(shape_of(ring.type), 0, recall.run)
        room = b.empty(type_for(shape, self._past.supply.rows.dtype))
        return b.for_(0, recall.run, block, [room], copy)[0]

    def _onward(self, b: Builder, start: SSAValue, rows: SSAValue) -> SSAValue:
        return b.apply("arith.remui", b.add(start, b.cast(rows, i32)), b.constant(self._size, i32))

    def _block(self, b: Builder, x: SSAValue, row: SSAValue, count: int) -> SSAValue:
        return b.slice(x, self._corner(b, row), replaced(shape_of(x.type), 0, count))

    def _corner(self, b: Builder, row: SSAValue) -> list[int | SSAValue]:
        rank = self._past.supply.rows.rank
        return [b.cast(row, index), *[0] * (rank - 1)]
