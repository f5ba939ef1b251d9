"""Sequences that start otherwise than they go on, which exporters spell as a join of slices."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from xdsl.ir import Operation, SSAValue

from lus.upstream.attributes import integer_of
from lusc.arrays import arithmetic as a
from lusc.arrays.layout import aligned
from lusc.arrays.tensor import Tensor, constant
from lusc.transforms.streaming.axes import TimeAxis
from lusc.transforms.streaming.flows import Batch, Mirror, Reach
from lusc.transforms.streaming.rules.layout import ones_behind_zeros
from lusc.transforms.streaming.rules.picks import traced
from lusc.transforms.streaming.timeline import Timeline, Track


@dataclass(frozen=True)
class Bordered:
    """A stretch of a value, with `before` of its own positions put in front again."""

    source: SSAValue
    axis: int
    stretch: range
    before: int
    reflects: bool
    pieces: Sequence[Operation]
    """The ops between the source and the join."""

    @property
    def sources(self) -> list[SSAValue]:
        return [self.source]

    def track(self, line: Timeline) -> Track:
        flow = line.along_axis(self.source).without(self.stretch.start).cut(len(self.stretch))
        if self.before:
            flow = line.settled(flow)
            mirror = Mirror(flow.shift, self.reflects)
            shift = flow.shift - self.before
            flow = replace(flow, intact=flow.intact + self.before, shift=shift, mirror=mirror)
        return Track(flow, TimeAxis(flow.axis))


@dataclass(frozen=True)
class Spliced:
    """The first `count` positions of one value and then all of another, as in pre-emphasis."""

    sources: Sequence[SSAValue]
    axis: int
    count: int
    pieces: Sequence[Operation]
    """The ops between the first source and the join."""

    def track(self, line: Timeline) -> Track:
        first, rest = map(line.along_axis, self.sources)
        has_begun = ones_behind_zeros(line, rest, self.count)
        rest = line.padded(rest, self.count, constant(0, rest.supply.rows.dtype))

        def choose(rows: Sequence[Tensor], batch: Batch) -> list[Tensor]:
            is_late = aligned(a.compare("ne", rows[2], 0), self.axis, rows[0].rank)
            return [a.where(is_late, rows[1], rows[0])]

        [flow] = line.sweep([first, rest, has_begun], Reach(), choose, [self.axis])
        return Track(flow, TimeAxis(self.axis))


def border_of(op: Operation) -> Bordered | Spliced | None:
    """Reads a join as one of the two, if it is that."""
    return (_bordered_by(op) or _spliced_by(op)) if op.name == "tensor.concat" else None


def _bordered_by(join: Operation) -> Bordered | None:
    pieces: list[Operation] = []
    axis = integer_of(join, "dim")
    source, places = traced(join.results[0], axis, pieces)
    rises = np.flatnonzero(np.diff(places) > 0)
    if source is join.results[0] or not rises.size:
        return None
    before = int(rises[0])
    stretch = range(int(places[before]), int(places.max()) + 1)
    after = len(places) - before - len(stretch)
    for mode in ("reflect", "edge"):
        if after >= 0 and np.array_equal(places, np.pad(stretch, (before, after), mode)):
            return Bordered(source, axis, stretch, before, mode == "reflect", pieces)
    return None


def _spliced_by(join: Operation) -> Spliced | None:
    """A first part that is not much the shorter is more likely one that grows with the input."""
    if len(join.operands) != 2:
        return None
    pieces: list[Operation] = []
    axis = integer_of(join, "dim")
    front, rest = join.operands
    source, places = traced(front, axis, pieces)
    count = len(places)
    is_start = source is not front and np.array_equal(places, range(count))
    is_short = 2 * count <= TimeAxis(axis).length(rest)
    return Spliced([source, rest], axis, count, pieces) if is_start and is_short else None
