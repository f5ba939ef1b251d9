"""Loops over time, as recurrent layers and running totals are. What they carry becomes state."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from xdsl.ir import Block, Operation, SSAValue

from lus.arrays import dtype_of
from lus.base.names import given_name
from lus.base.regions import inputs_of
from lus.base.types import index, shape_of
from lus.builder import Builder
from lus.upstream.slices import slice_of
from lusc.arrays.refusals import Unsupported
from lusc.arrays.tensor import Tensor
from lusc.transforms.streaming.axes import TimeAxis
from lusc.transforms.streaming.beats import BASE
from lusc.transforms.streaming.flows import Batch, Reach
from lusc.transforms.streaming.preparing import derived
from lusc.transforms.streaming.resizing import Resizer
from lusc.transforms.streaming.timeline import WHOLE_SEQUENCE, Timeline, Track

_READS = ("tensor.extract_slice", "tensor.extract")
_WRITES = ("tensor.insert_slice", "tensor.insert")


@dataclass
class _Recurrence:
    """A loop whose trip t reads position t of some sequences, and writes it in some buffers."""

    body: Block
    counters: set[SSAValue]
    """The values that the counter alone decides. Those that index time are equal to it."""
    sources: dict[SSAValue, TimeAxis]
    buffers: dict[int, TimeAxis]
    """By their place among what the loop carries. The rest is state."""


def loop(line: Timeline, op: Operation) -> list[Track | None]:
    line.require_one_start("it starts anew with each window")
    recurrence = _recurrence_of(line, op)
    timed = [x for x in recurrence.sources if x in line.tracks]
    buffers = recurrence.buffers
    firsts = dict(enumerate(op.operands[3:]))
    states = [n for n in firsts if n not in buffers]
    after_head: dict[int, SSAValue] = {}

    def compute(rows: Sequence[Tensor], batch: Batch) -> list[Tensor]:
        resizer = line.resizer(batch.steps, batch.beat)
        for x, part in zip(timed, rows, strict=True):
            resizer.times[x] = recurrence.sources[x]
            resizer.copies[x] = line.emitter.value(part)
        for x, time in recurrence.sources.items():
            resizer.copies[x] = resizer.value(x, time)
        carried = {n: line.builder.zero(resizer.type(firsts[n], t)) for n, t in buffers.items()}
        if batch.stale is None:
            carried |= {n: resizer.value(firsts[n]) for n in states}
            results = _trips(line, recurrence, resizer, carried, None)
            after_head.update((n, results[n]) for n in states)
            return [line.emitter.wrap(results[n]) for n in buffers]
        delays = {}
        for n in states:
            first = line.timeless(after_head[n]) if after_head else None
            start = (
                resizer.value(firsts[n]) if first is None else _start(line, first, firsts[n], batch)
            )
            delays[n] = line.beats.delay(start, _state_name(op))
        carried |= {n: delay.result for n, delay in delays.items()}
        is_fresh = batch.stale.on(batch.beat.ticks).only == 0
        stale = None if is_fresh else line.beats.number(batch.stale, batch.beat)
        results = _trips(line, recurrence, resizer, carried, stale)
        for n, delay in delays.items():
            delay.operands[1] = results[n]
        return [line.emitter.wrap(results[n]) for n in buffers]

    flows = [line.along_axis(x) for x in timed]
    swept = line.sweep(flows, Reach(), compute, [time.axis for time in buffers.values()])
    tracks = {n: Track(flow, buffers[n]) for n, flow in zip(buffers, swept, strict=True)}
    return [tracks.get(n) for n in firsts]


def _start(line: Timeline, state: Tensor, like: SSAValue, batch: Batch) -> SSAValue:
    """Returns the state that a head leaves, on the loop's clock."""
    if state.array is not None:
        return line.builder.constant(state.array, like.type)
    assert state.stored is not None
    return line.beats.moved(state.stored, BASE, batch.beat)


def _state_name(op: Operation) -> str:
    return f"{next(filter(None, map(given_name, op.results)), 'recurrence')}.state"


def _trips(
    line: Timeline,
    recurrence: _Recurrence,
    resizer: Resizer,
    carried: dict[int, SSAValue],
    stale: SSAValue | None,
) -> Sequence[SSAValue]:
    """Builds the loop over the positions of a tick, less those that are stale."""
    *ops, end = recurrence.body.ops

    def trip(b: Builder, counter: SSAValue, *arguments: SSAValue) -> list[SSAValue]:
        resizer.copies.update(zip(recurrence.body.args[1:], arguments, strict=True))
        resizer.copies.update(dict.fromkeys(recurrence.counters, counter))
        with line.emitter.inside(b):
            for op in ops:
                if not recurrence.counters.issuperset(op.results):
                    inputs = [resizer.value(x) for x in inputs_of(op)]
                    types = [inputs[1].type] if op.name in _WRITES else op.result_types
                    copy = resizer.copy(op, inputs, types)
                    resizer.copies.update(zip(op.results, copy.results, strict=True))
        return [resizer.value(x) for x in end.operands]

    b = line.builder
    starts = [carried[n] for n in sorted(carried)]
    if resizer.count == 1 and stale is None:
        return trip(b, b.index(0), *starts)
    return b.for_(0 if stale is None else b.cast(stale, index), resizer.count, 1, starts, trip)


def _recurrence_of(line: Timeline, loop: Operation) -> _Recurrence:
    """Checks that a loop goes forward through time, and does the same at each position."""
    body = loop.regions[0].block
    *ops, end = body.ops
    start, stop, step = (line.known.array_of(x) for x in loop.operands[:3])
    if start != 0 or stop is None or step != 1:
        raise Unsupported(WHOLE_SEQUENCE)
    trips = np.arange(int(stop))
    counts = derived(body, {body.args[0]: trips.astype(dtype_of(body.args[0].type))}, line.known)
    recurrence = _Recurrence(body, set(counts), {}, {})
    for op in (*ops, end):
        counted = [x for x in inputs_of(op) if x in counts]
        sequences = [x for x in inputs_of(op) if x in line.tracks]
        if (op.results and op.results[0] in counts) or not (counted or sequences):
            continue
        if len(counted) != 1 or op.name not in (*_READS, *_WRITES):
            raise Unsupported(WHOLE_SEQUENCE if sequences else "it depends on the position")
        if not np.array_equal(counts[counted[0]], trips):
            is_backward = np.array_equal(counts[counted[0]], trips[::-1])
            raise Unsupported("it runs backwards in time" if is_backward else WHOLE_SEQUENCE)
        whole = op.operands[op.name in _WRITES]
        time = _axis_indexed(op, counted[0])
        if shape_of(whole.type)[time.axis] != len(trips):
            raise Unsupported(WHOLE_SEQUENCE)
        if op.name in _WRITES:
            recurrence.buffers[_buffer_filled(op, body, time)] = time
        elif body.is_ancestor(whole.owner) or recurrence.sources.setdefault(whole, time) != time:
            raise Unsupported(WHOLE_SEQUENCE)
    for x in inputs_of(loop):
        source = recurrence.sources.get(x)
        if x in line.tracks and (
            x in loop.operands or not source or line.tracks[x].time.axis != source.axis
        ):
            raise Unsupported(WHOLE_SEQUENCE)
    return recurrence


def _axis_indexed(op: Operation, counter: SSAValue) -> TimeAxis:
    if not op.name.endswith("_slice"):
        return TimeAxis(op.operands[1 + (op.name in _WRITES) :].index(counter))
    bounds = slice_of(op)
    if counter not in bounds.offsets or bounds.sizes[bounds.offsets.index(counter)] != 1:
        raise Unsupported(WHOLE_SEQUENCE)
    return TimeAxis(bounds.offsets.index(counter))


def _buffer_filled(write: Operation, body: Block, time: TimeAxis) -> int:
    """Finds which of the carried values gains a whole row from an op, and has no other use."""
    row, buffer = write.operands[:2]
    assert body.last_op is not None
    results = body.last_op.operands
    size = np.prod(shape_of(buffer.type)) // time.length(buffer)
    if buffer in body.args and np.prod(shape_of(row.type)) == size:
        place = body.args.index(buffer) - 1
        if (
            results[place] is write.results[0]
            and buffer.has_one_use()
            and results[place].has_one_use()
        ):
            return place
    raise Unsupported(WHOLE_SEQUENCE)
