"""Keeps the past of each supply once for all its readers, in the cheapest form that will do.

a chain of `lus.delay`   a long past that is read at a few places, as by a dilated layer
a `lus.fby` of a tail    a short past
a `lus.window`           a long past that is read whole
a ring (rings.py)        whatever those cannot keep
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise

from xdsl.ir import Operation, SSAValue

from lus.base.names import given_name
from lus.base.types import index
from lus.ops import DelayOp, FbyOp, WindowOp
from lusc.arrays.layout import along, concat, move_axis, replaced
from lusc.arrays.tensor import Emitter, Tensor
from lusc.transforms.streaming.beats import Beats
from lusc.transforms.streaming.pasts import Past, Recall
from lusc.transforms.streaming.rings import RowRing

_COPIED_TICKS = 4
"""A past of up to this many ticks is copied along on each. A longer one stays where it is."""

Reader = Callable[[Recall], Tensor]


@dataclass
class Memories:
    """Collects what layers read. Only when all is known does `build` put memories behind it."""

    emitter: Emitter
    beats: Beats
    recalls: list[tuple[Recall, Operation]] = field(default_factory=list)
    """Each with the op that stands for its rows meanwhile."""

    def recall(self, recall: Recall) -> Tensor:
        """Returns the rows that are asked for."""
        supply = recall.flow.supply
        if recall.is_newest and recall.beat is supply.beat:
            return supply.rows
        rows = self.emitter.value(supply.rows)
        if recall.is_newest:
            return self.emitter.wrap(self.beats.moved(rows, supply.beat, recall.beat))
        stand_in = self.emitter.builder.empty(recall.type)
        assert isinstance(stand_in.owner, Operation)
        self.recalls.append((recall, stand_in.owner))
        return self.emitter.wrap(stand_in)

    def build(self) -> None:
        b = self.emitter.builder
        stand_ins = dict(self.recalls)
        rows: dict[Recall, SSAValue] = {}
        for past in Past.shared_by(list(stand_ins)):
            b.before = stand_ins[past.recalls[0]]
            b.location = b.before.location
            read = self._keep(past)
            for recall in past.recalls:
                b.before = stand_ins[recall]
                rows[recall] = self.emitter.value(read(recall))
        # From the last to the first, since one may be no more than an earlier one.
        for recall, op in reversed(self.recalls):
            op.results[0].replace_all_uses_with(rows[recall])

    def _keep(self, past: Past) -> Reader:
        supply = past.supply
        name = f"{given_name(self.emitter.value(supply.rows)) or 'rows'}.past"
        older = past.depth - supply.count
        is_sparse = older > supply.count and all(x.size <= older for x in past.recalls)
        ages = past.ages() if is_sparse else {}
        if not past.is_plain or ages is None:
            return RowRing(self.emitter, self.beats, past, name).read
        rows = past.masked_rows(self.emitter, self.beats)
        if is_sparse:
            return self._delays(past, rows, ages, name)
        if older > _COPIED_TICKS * supply.count or (older and past.recalls[-1].is_window):
            return self._reader(past, self._window(past, rows, name), 0)
        return self._reader(past, self._with_tail(past, rows, older, name), supply.axis)

    def _with_tail(self, past: Past, rows: Tensor, older: int, name: str) -> Tensor:
        """Joins the rows to some older ones, which a `lus.fby` keeps."""
        if older == 0:
            return rows
        axis = past.supply.axis
        tail = self.beats.delay(self.emitter.value(self._first_rows(past, older)), name)
        joined = concat([self.emitter.wrap(tail.result), rows], axis)
        tail.operands[1] = self.emitter.value(along(joined, axis, slice(-older, None)))
        return joined

    def _delays(self, past: Past, rows: Tensor, ages: dict[Recall, list[int]], name: str) -> Reader:
        """Delays the rows from each place that is read to the next."""
        supply = past.supply
        delayed = {0: rows}
        for before, age in pairwise(sorted({0}.union(*ages.values()))):
            ticks, rest = divmod(age - before, supply.count)
            rows = along(self._with_tail(past, rows, rest, name), supply.axis, range(supply.count))
            if ticks:
                first, x = map(self.emitter.value, (self._first_rows(past, supply.count), rows))
                delay = DelayOp(ticks, first, x) if ticks > 1 else FbyOp(first, x)
                rows = self.emitter.wrap(self.beats.place(delay, name))
            delayed[age] = rows

        def read(recall: Recall) -> Tensor:
            runs = (self._sampled(delayed[age], recall) for age in ages[recall])
            return concat(
                [along(x, supply.axis, slice(-recall.run, None)) for x in runs], supply.axis
            )

        return read

    def _window(self, past: Past, rows: Tensor, name: str) -> Tensor:
        first = self._first_rows(past, past.depth)
        start, newest = (
            self.emitter.value(move_axis(x, past.supply.axis, 0)) for x in (first, rows)
        )
        return self.emitter.wrap(self.beats.place(WindowOp(start, newest), name))

    def _first_rows(self, past: Past, count: int) -> Tensor:
        stop = past.supply.arrived.listed[0]
        return past.first_rows(count, stop, self.emitter, self.beats, past.supply.beat)

    def _sampled(self, x: Tensor, recall: Recall) -> Tensor:
        value = self.beats.moved(self.emitter.value(x), recall.flow.supply.beat, recall.beat)
        return self.emitter.wrap(value)

    def _reader(self, past: Past, latest: Tensor, axis: int) -> Reader:
        """Reads from a tensor whose `axis` has the latest positions, the oldest first."""
        b = self.emitter.builder

        def run(recall: Recall, offset: int) -> Tensor:
            source = self._sampled(latest, recall)
            starts = past.lags(recall) * -1 + (past.depth + offset)
            if (start := starts.on(recall.beat.ticks).only) is not None:
                return along(source, axis, range(start, start + recall.run))
            corner: list[int | SSAValue] = [0] * latest.rank
            corner[axis] = b.cast(self.beats.number(starts, recall.beat), index)
            sizes = replaced(latest.shape, axis, recall.run)
            return self.emitter.wrap(b.slice(self.emitter.value(source), corner, sizes))

        def read(recall: Recall) -> Tensor:
            runs = [run(recall, offset) for offset in recall.offsets]
            return move_axis(concat(runs, axis), axis, past.supply.axis)

        return read
