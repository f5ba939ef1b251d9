"""Keeps the past of each supply once for all its readers, in the cheapest form that will do."""

from collections.abc import Callable
from dataclasses import dataclass, field

from xdsl.ir import Operation, SSAValue

from lus.base.names import given_name
from lus.base.types import index
from lus.ops import WindowOp
from lusc.arrays.layout import along, concat, move_axis, replaced
from lusc.arrays.tensor import Emitter, Tensor
from lusc.transforms.streaming.beats import Beats
from lusc.transforms.streaming.pasts import Past, Recall
from lusc.transforms.streaming.rings import Ring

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
        rows: dict[SSAValue, SSAValue] = {}
        for past in Past.shared_by(list(stand_ins)):
            b.before = stand_ins[past.recalls[0]]
            b.location = b.before.location
            read = self._keep(past)
            for recall in past.recalls:
                b.before = stand_ins[recall]
                rows[b.before.results[0]] = self.emitter.value(read(recall))
        # From the last to the first, since one may be no more than an earlier one.
        for _, op in reversed(self.recalls):
            op.results[0].replace_all_uses_with(rows[op.results[0]])

    def _keep(self, past: Past) -> Reader:
        supply = past.supply
        name = f"{given_name(self.emitter.value(supply.rows)) or 'rows'}.past"
        count = supply.count
        older = past.depth - count
        is_sparse = older > count and all(recall.size <= older for recall in past.recalls)
        if not past.is_plain or is_sparse:
            return Ring(self.emitter, self.beats, past, name).read
        rows = past.masked_rows(self.emitter, self.beats)
        if older == 0:
            return self._reader(past, rows, supply.axis)
        if older > _COPIED_TICKS * count or any(recall.is_window for recall in past.recalls):
            return self._reader(past, self._window(past, rows, name), 0)
        return self._reader(past, self._with_tail(past, rows, name), supply.axis)

    def _with_tail(self, past: Past, rows: Tensor, name: str) -> Tensor:
        """Joins the rows to the older ones, which a `lus.fby` keeps."""
        axis = past.supply.axis
        count = past.supply.count
        first = self._first_rows(past, past.depth - count)
        tail = self.beats.delay(self.emitter.value(first), name)
        joined = concat([self.emitter.wrap(tail.result), rows], axis)
        tail.operands[1] = self.emitter.value(along(joined, axis, slice(count, None)))
        return joined

    def _window(self, past: Past, rows: Tensor, name: str) -> Tensor:
        first = self._first_rows(past, past.depth)
        start, newest = (
            self.emitter.value(move_axis(x, past.supply.axis, 0)) for x in (first, rows)
        )
        return self.emitter.wrap(self.beats.place(WindowOp(start, newest), name))

    def _first_rows(self, past: Past, count: int) -> Tensor:
        stop = past.supply.arrived.listed[0]
        return past.first_rows(count, stop, self.emitter, self.beats, past.supply.beat)

    def _reader(self, past: Past, latest: Tensor, axis: int) -> Reader:
        """Reads from a tensor whose `axis` has the latest positions, the oldest first."""
        b = self.emitter.builder

        def read(recall: Recall) -> Tensor:
            source = self.beats.moved(self.emitter.value(latest), past.supply.beat, recall.beat)
            starts = past.lags(recall) * -1 + past.depth
            sizes = replaced(latest.shape, axis, recall.run)
            runs: list[Tensor] = []
            for offset in recall.offsets:
                start = (starts + offset).on(recall.beat.ticks).only
                if start is not None:
                    runs.append(
                        along(self.emitter.wrap(source), axis, range(start, start + recall.run))
                    )
                    continue
                corner: list[int | SSAValue] = [0] * latest.rank
                corner[axis] = b.cast(self.beats.number(starts + offset, recall.beat), index)
                runs.append(self.emitter.wrap(b.slice(source, corner, sizes)))
            return move_axis(concat(runs, axis), axis, past.supply.axis)

        return read
