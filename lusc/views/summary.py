"""What the views keep of a run, in memory that does not grow with its length."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from lus.arrays import Array
from lus.base.multiples import ceil_div
from lusc.runtime.machine import Stream
from lusc.support.ports import Interface, Port
from lusc.support.values import widened
from lusc.traces.chunk import Chunk

_MOST_BUCKETS = 4096
_MOST_LANES = 64
_MOST_SPANS = 24


class Envelope:
    """A port's lowest and highest finite values in each *bucket* of `width` cycles.

    When the buckets run out, pairs of them are merged. A tensor's elements are grouped into
    *lanes*, and a complex number counts by its magnitude. Where there is no value, there is NaN.
    """

    def __init__(self, port: Port) -> None:
        self._size = port.size
        lanes = max(1, min(self._size, _MOST_LANES))
        self._lane_starts = np.arange(lanes) * self._size // lanes
        self.width = 1
        self.low = np.full((_MOST_BUCKETS, lanes), np.nan)
        self.high = np.full((_MOST_BUCKETS, lanes), np.nan)
        self.ticks = np.zeros(_MOST_BUCKETS, np.int64)
        self.not_finite = np.zeros(_MOST_BUCKETS, np.int64)
        """How many of a bucket's ticks hold an infinity or a NaN."""

    def add(self, start: int, stream: Stream) -> None:
        cycles = len(stream.present)
        while start + cycles > _MOST_BUCKETS * self.width:
            self._merge_pairs()
        buckets = np.arange(start // self.width, (start + cycles - 1) // self.width + 1)
        edges = np.maximum(buckets * self.width - start, 0)
        if len(stream.values) == cycles:
            ticks = np.diff(edges, append=cycles)
        else:
            ticks = np.add.reduceat(stream.present, edges, dtype=np.int64)
        self.ticks[buckets] += ticks
        if len(stream.values) and self._size:
            firsts = (np.cumsum(ticks) - ticks)[ticks > 0]
            self._add_values(buckets[ticks > 0], firsts, stream.values)

    def _add_values(self, buckets: Array, firsts: Array, values: Array) -> None:
        values = widened(values).reshape(len(values), self._size)
        if values.dtype.kind == "c":
            with np.errstate(all="ignore"):
                values = np.abs(values)
        if values.dtype.kind == "f" and not (finite := np.isfinite(values)).all():
            self.not_finite[buckets] += np.add.reduceat(~finite.all(1), firsts, dtype=np.int64)
            values = np.where(finite, values, np.nan)
        for extreme, kept in (np.fmin, self.low), (np.fmax, self.high):
            by_lane = extreme.reduceat(extreme.reduceat(values, firsts), self._lane_starts, axis=1)
            kept[buckets] = extreme(kept[buckets], by_lane)

    def _merge_pairs(self) -> None:
        half = _MOST_BUCKETS // 2
        for kept, merge, nothing in (
            (self.low, np.fmin, np.nan),
            (self.high, np.fmax, np.nan),
            (self.ticks, np.add, 0),
            (self.not_finite, np.add, 0),
        ):
            kept[:half], kept[half:] = merge(kept[0::2], kept[1::2]), nothing
        self.width *= 2

    def buckets(self, cycles: int) -> int:
        return ceil_div(cycles, self.width)


class TrueSpans:
    """The stretches over which a flag is true on every tick."""

    def __init__(self) -> None:
        self.first: list[list[int]] = []
        """The first few, each as its first and last cycle."""
        self.count = 0
        self.true_ticks = 0
        self._is_true = False

    def add(self, start: int, stream: Stream) -> None:
        flags = stream.values.reshape(-1)
        if not len(flags):
            return
        before = np.concatenate([[self._is_true], flags[:-1]])
        rises = np.flatnonzero(flags & ~before)
        if self.count <= _MOST_SPANS:
            cycles = start + np.flatnonzero(stream.present)
            lasts = iter(cycles[flags & ~np.append(flags[1:], False)].tolist())
            if self._is_true and flags[0]:
                self.first[-1][1] = next(lasts)
            begun = cycles[rises[: _MOST_SPANS - self.count]].tolist()
            self.first += [[first, next(lasts)] for first in begun]
        self.count += len(rises)
        self.true_ticks += int(np.count_nonzero(flags))
        self._is_true = bool(flags[-1])


class Summary:
    def __init__(
        self, interface: Interface, ports: Sequence[Port], cycles_per_second: Fraction | None
    ) -> None:
        self.interface = interface
        self.ports = ports
        self.cycles_per_second = cycles_per_second
        self.cycles = 0
        self.envelopes = {port.label: Envelope(port) for port in ports}
        self.spans = {port.label: TrueSpans() for port in ports if is_flag(port)}
        self.latest: dict[str, Array] = {}

    def add(self, chunk: Chunk) -> None:
        self.cycles = chunk.start + chunk.cycles
        for label, collector in (*self.envelopes.items(), *self.spans.items()):
            stream = chunk.streams[label]
            collector.add(chunk.start, stream)
            if len(stream.values):
                self.latest[label] = np.array(stream.values[-1])

    def time(self, cycles: float) -> float:
        """Gives a place on the time axis: in seconds for a recording, and else in cycles."""
        return cycles / float(self.cycles_per_second or 1)


def is_flag(port: Port) -> bool:
    return port.dtype.kind == "b" and port.size == 1
