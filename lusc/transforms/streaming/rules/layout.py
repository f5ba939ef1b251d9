"""Ops that work on each position alone, and those that only move positions."""

from collections.abc import Sequence
from math import gcd, prod

import numpy as np
from xdsl.ir import Operation

from lus.base.regions import inputs_of
from lus.base.types import shape_of
from lus.upstream.attributes import integer_of
from lus.upstream.slices import Mixed, padding_of, slice_of
from lusc.arrays import layout
from lusc.arrays.refusals import Unsupported
from lusc.arrays.tensor import Tensor, constant, full
from lusc.transforms.matching import RESHAPES
from lusc.transforms.streaming.axes import TimeAxis, kept_axes
from lusc.transforms.streaming.flows import Batch, Reach, SequenceFlow
from lusc.transforms.streaming.guards import needs_true_rows, on_true_rows
from lusc.transforms.streaming.positionwise import forward
from lusc.transforms.streaming.rules.single import axis_kept_by, require_known_axis
from lusc.transforms.streaming.timeline import Timeline, Track


def each_position(line: Timeline, op: Operation) -> list[Track | None] | None:
    """Streams an op that neither mixes positions nor moves them. Gives None for any other."""
    sources = {x: line.tracks[x] for x in inputs_of(op) if x in line.tracks}
    if len({track.time.inner for track in sources.values()}) > 1:
        sources = {x: line.finest(x) for x in sources}
    times = {x: axis_kept_by(op, x, track.time) for x, track in sources.items()}
    found = forward(op, times)
    if found is None:
        return None
    timed = [(n, time) for n, time in enumerate(found.results) if time]
    if op.name in RESHAPES and not line.slides:
        require_known_axis(op, timed[0][1])

    def compute(rows: Sequence[Tensor], batch: Batch) -> list[Tensor]:
        results = rows
        if op.name not in RESHAPES:
            resizer = line.resizer(batch.steps, batch.beat)
            for (x, time), part in zip(times.items(), rows, strict=True):
                resizer.times[x] = time
                resizer.copies[x] = line.emitter.value(
                    layout.reshape(part, time.shape(x, batch.steps))
                )
            results = list(map(line.emitter.wrap, resizer.resized(op, found)))
        return [
            layout.reshape(results[n], t.shape_apart(op.results[n], batch.steps)) for n, t in timed
        ]

    flows = [track.flow for track in sources.values()]
    axes = [time.apart for _, time in timed]
    work = on_true_rows(line, compute, [x.axis for x in flows]) if needs_true_rows(op) else compute
    swept = iter(line.sweep(flows, Reach(), work, axes, is_alone=True))
    return [time and Track(next(swept), time) for time in found.results]


def slice_(line: Timeline, op: Operation) -> list[Track]:
    """A slice's start counts from the front, and its end from the far end, which never comes."""
    source, result = op.operands[0], op.results[0]
    flow = line.along_axis(source)
    starts, sizes, steps = map(_numbers, slice_of(op))
    kept = kept_axes(sizes, shape_of(result.type))
    if flow.axis not in kept or (sizes[flow.axis] == 1 and not line.slides):
        raise Unsupported("it takes a single position")
    time = TimeAxis(kept.index(flow.axis))
    ranges = [range(a, a + n * step, step) for a, n, step in zip(starts, sizes, steps, strict=True)]
    stride = steps[flow.axis]

    def compute(rows: Sequence[Tensor], batch: Batch) -> list[Tensor]:
        ranges[flow.axis] = range(0, batch.steps * stride, stride)
        return [layout.reshape(layout.section(rows[0], ranges), time.shape(result, batch.steps))]

    [sliced] = line.sweep(
        [flow.without(starts[flow.axis])], Reach(stride=stride), compute, [time.axis]
    )
    return [Track(sliced.cut(time.length(result)), time)]


def pad(line: Timeline, op: Operation) -> list[Track]:
    flow = line.along_axis(op.operands[0])
    widths = list(zip(*map(_numbers, padding_of(op)), strict=True))
    before, _ = widths[flow.axis]
    widths[flow.axis] = (0, 0)
    end = op.regions[0].block.last_op
    assert end is not None
    value = end.operands[0]
    fill = line.timeless(value)
    if fill.array is None and value not in inputs_of(op):
        raise Unsupported("what it pads with differs from place to place")

    def compute(rows: Sequence[Tensor], batch: Batch) -> list[Tensor]:
        sampled = line.emitter.wrap(line.sampled(value, batch.beat)) if fill.stored else fill
        return [layout.pad(rows[0], widths, sampled)]

    if any(map(any, widths)):
        [flow] = line.sweep([flow], Reach(), compute, [flow.axis])
    return [Track(line.padded(flow, before, fill), TimeAxis(flow.axis))]


def join(line: Timeline, op: Operation) -> list[Track]:
    """Along time, what comes before a sequence is padding, and what follows it never appears."""
    timed = [x for x in op.operands if x in line.tracks]
    axis = integer_of(op, "dim")
    if len(timed) > 1 or line.tracks[timed[0]].time.axis != axis:
        raise Unsupported("it joins several stretches of time")
    flow = line.along_axis(timed[0])
    for part in reversed(op.operands[: op.operands.index(timed[0])]):
        line.require_one_start("it pads in time")
        flow = line.settled(flow) if flow.mirror else flow
        flow = flow.behind(line.timeless(part))
    return [Track(flow, TimeAxis(axis))]


def split_time(line: Timeline, op: Operation) -> list[Track]:
    """A reshape that cuts time into frames. The frames are the new positions."""
    source, result = op.operands[0], op.results[0]
    track = line.tracks[source]
    before, row = track.time.around(source)
    shape = shape_of(result.type)
    # Time starts in the last axis that does not lie wholly before it.
    axis = max(n for n in range(len(shape)) if before % prod(shape[:n]) == 0)
    time = TimeAxis(axis, outer=before // prod(shape[:axis]))
    if shape[axis] % time.outer:
        raise Unsupported("it mixes time with another axis")
    frame = prod(shape[axis + 1 :])
    grain = gcd(row, frame)

    def refine(rows: Sequence[Tensor], batch: Batch) -> list[Tensor]:
        return [layout.reshape(rows[0], [before, batch.steps * row // grain, grain])]

    def gather(rows: Sequence[Tensor], batch: Batch) -> list[Tensor]:
        return [layout.reshape(rows[0], time.shape_apart(result, batch.steps))]

    [grains] = line.sweep([track.flow], Reach(yields=row // grain), refine, [1])
    reach = Reach(taps=frame // grain, stride=frame // grain)
    return [Track(line.sweep([grains], reach, gather, [time.apart])[0], time)]


def thinned(line: Timeline, flow: SequenceFlow, stride: int) -> SequenceFlow:
    """Keeps the first position, and every `stride`th from there."""

    def compute(rows: Sequence[Tensor], batch: Batch) -> list[Tensor]:
        return [layout.along(rows[0], flow.axis, slice(None, None, stride))]

    return line.sweep([flow], Reach(stride=stride), compute, [flow.axis])[0] if stride > 1 else flow


def ones_behind_zeros(line: Timeline, flow: SequenceFlow, count: int) -> SequenceFlow:
    """Tells, for a sequence with `count` positions of padding, which positions are its own."""

    def compute(rows: Sequence[Tensor], batch: Batch) -> list[Tensor]:
        return [full([batch.steps], 1, np.dtype(np.int8))]

    return line.sweep([flow], Reach(), compute, [0])[0].padded(count, constant(0, np.int8))


def _numbers(mixed: Mixed) -> list[int]:
    numbers = [number for number in mixed if isinstance(number, int)]
    if len(numbers) < len(mixed):
        raise Unsupported("where it starts is known only at run time")
    return numbers
