"""What layers ask of a supply's past, and what a memory must therefore hold."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from xdsl.ir import Attribute

from lusc.arrays.arithmetic import compare, where
from lusc.arrays.dtypes import type_for
from lusc.arrays.layout import aligned, along, broadcast, pad_axis, without_repeats
from lusc.arrays.tensor import Emitter, Tensor, constant, full
from lusc.transforms.streaming.beats import BASE, Beat, Beats
from lusc.transforms.streaming.cadence import Cadence
from lusc.transforms.streaming.flows import SequenceFlow, Supply
from lusc.transforms.streaming.steady import is_steady


@dataclass(frozen=True, eq=False)
class Recall:
    """The rows that a layer reads on each of its ticks: some runs of positions, joined."""

    flow: SequenceFlow
    """From the first position that must be right."""
    beat: Beat
    starts: Cadence
    """For each cycle, the first position read, as the supply counts them."""
    run: int
    offsets: Sequence[int] = (0,)
    """Where each run lies, from the start."""
    keeps_step: bool = False
    """Whether the layer takes one step for each position, in the cycle in which that arrives."""
    is_window: bool = False
    """Whether a `lus.window` is to hold them, however few they are."""

    @property
    def size(self) -> int:
        return self.run * len(self.offsets)

    @property
    def type(self) -> Attribute:
        return type_for(self.flow.shape(self.size), self.flow.supply.rows.dtype)

    @property
    def is_newest(self) -> bool:
        """Whether they are just the rows that the supply brings in the same cycle."""
        supply = self.flow.supply
        if (
            self.flow.head
            or self.flow.mirror
            or list(self.offsets) != [0]
            or self.run != supply.count
        ):
            return False
        lags = supply.arrived.rest() - self.starts
        is_on_time = lags.on(self.beat.ticks).only == self.run
        # With the supply's own ticks, what is stale in its rows is stale for the reader too.
        is_fresh = supply.arrived.steps().on(self.beat.ticks).only == self.run
        return is_on_time and (is_fresh or self.keeps_step)


@dataclass
class Past:
    """The readers of a supply that agree on what comes before its positions."""

    flow: SequenceFlow
    """That of the reader with the longest head."""
    recalls: list[Recall]

    @staticmethod
    def shared_by(recalls: Sequence[Recall]) -> list["Past"]:
        groups: dict[tuple[Supply, tuple[int, Hashable] | None], list[Recall]] = {}
        for recall in recalls:
            groups.setdefault((recall.flow.supply, _front_of(recall.flow)), []).append(recall)
        # A reader without a head does not mind what others put before the positions that it reads.
        for (supply, front), group in list(groups.items()):
            first = min(recall.flow.shift for recall in group)
            hosts = (g for (s, f), g in groups.items() if s is supply and f and f[0] <= first)
            if front is None and (host := next(hosts, None)):
                host += groups.pop((supply, front))
                host.sort(key=recalls.index)
        return [Past(max((r.flow for r in g), key=lambda f: f.known), g) for g in groups.values()]

    @property
    def supply(self) -> Supply:
        return self.flow.supply

    @property
    def start(self) -> int:
        """The first of the supply's positions that takes no value from the head."""
        return self.flow.shift + self.flow.known

    def lags(self, recall: Recall) -> Cadence:
        """For each cycle, how far a reader starts behind the end of what has arrived."""
        return self.supply.arrived.rest() - recall.starts

    @cached_property
    def depth(self) -> int:
        """How many of the latest positions are read, those of the tick included."""
        deepest = (max(self.lags(x).on(x.beat.ticks).listed) for x in self.recalls)
        return max(self.supply.count, *deepest)

    def ages(self) -> dict[Recall, list[int]] | None:
        """For each reader, how far behind each run ends. None if plain delays cannot give them."""
        if self.flow.head and _fill_of(self.flow) is None:
            return None
        ages: dict[Recall, list[int]] = {}
        for recall in self.recalls:
            lag = self.lags(recall).on(recall.beat.ticks).only
            if lag is None or recall.run > self.supply.count:
                return None
            ages[recall] = [lag - offset - recall.run for offset in recall.offsets]
        return ages

    @property
    def is_read_within(self) -> bool:
        return all(self.supply.beat in recall.beat.lineage for recall in self.recalls)

    @cached_property
    def is_plain(self) -> bool:
        """Whether it will do to keep whole ticks as they come, on the supply's own clock."""
        head = self.flow.head
        is_ahead = any(
            min(self.lags(x).on(x.beat.ticks).listed) < x.offsets[-1] + x.run for x in self.recalls
        )
        is_maskable = not self._overlaps_head or (head and _fill_of(self.flow) is not None)
        is_ahead = is_ahead or any(x.flow.mirror for x in self.recalls)
        return self.supply.is_even and self.is_read_within and not is_ahead and bool(is_maskable)

    @property
    def _overlaps_head(self) -> bool:
        """Whether the first ticks bring stale rows in places that the head has."""
        return self.flow.head is not None and self.supply.arrived.listed[0] < self.start

    def masked_rows(self, emitter: Emitter, beats: Beats) -> Tensor:
        """Returns the supply's rows, with padding in place of those that come too early."""
        supply = self.supply
        if not self._overlaps_head:
            return supply.rows
        fill = _fill_of(self.flow)
        assert fill is not None
        padding = broadcast(fill, supply.rows.shape)
        fresh = supply.arrived.at_least(self.start).steps()
        if set(fresh.listed) <= {0, supply.count}:
            has_begun = beats.flag(fresh.nonzero(), supply.beat, "begun")
            choices = map(emitter.value, (supply.rows, padding))
            return emitter.wrap(emitter.builder.select(has_begun, *choices))
        ages = constant(np.arange(supply.count)[::-1], np.int32)
        fresh_count = emitter.wrap(beats.number(fresh, supply.beat))
        is_fresh = compare("lt", aligned(ages, supply.axis, supply.rows.rank), fresh_count)
        return where(is_fresh, supply.rows, padding)

    def first_rows(
        self, count: int, stop: int, emitter: Emitter, beats: Beats, beat: Beat
    ) -> Tensor:
        """Returns what stands before position `stop` at first: the head, or else zeros."""
        flow = self.flow
        fill = _fill_of(flow)
        if fill is not None:
            return broadcast(fill, flow.shape(count))
        if flow.head is None:
            return full(flow.shape(count), 0, self.supply.rows.dtype)
        rows = pad_axis(flow.head, flow.axis, flow.shift + count - stop, stop - self.start)
        if rows.stored is None:
            return rows
        return emitter.wrap(beats.moved(emitter.value(rows), BASE, beat))


def _fill_of(flow: SequenceFlow) -> Tensor | None:
    """Returns the one row that fills a head, if that is known."""
    head = flow.head
    if head is None or head.array is None or not is_steady(head.array, flow.axis):
        return None
    return without_repeats(along(head, flow.axis, range(1)))


def _front_of(flow: SequenceFlow) -> tuple[int, Hashable] | None:
    """Tells where a head ends and what it holds. Flows that agree in that can share a memory."""
    if flow.head is None:
        return None
    fill = _fill_of(flow)
    content = flow.head if fill is None else (fill.shape, fill.known("padding").tobytes())
    return flow.shift + flow.known, content
