"""`--stream`: the node gives, piece by piece, what the model gives for the whole sequence."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from fractions import Fraction
from math import ceil, lcm

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, OpResult, SSAValue

from lus.base.locations import culprit_of
from lus.base.regions import inputs_of
from lus.diagnostics import Code, Error, error
from lus.ops import NodeOp, StatefulOp
from lusc.arrays.refusals import Refusal, Unsupported
from lusc.transforms.streaming.beats import BASE
from lusc.transforms.streaming.cadence import Cadence
from lusc.transforms.streaming.far_end import slice_of_last_positions
from lusc.transforms.streaming.outcome import (
    Streamed,
    StreamedOutput,
    StreamReport,
    finish,
    multiply_adds,
    state_bytes,
    work_a_cycle,
)
from lusc.transforms.streaming.pasts import Recall
from lusc.transforms.streaming.rules import has_time, tracks_of
from lusc.transforms.streaming.rules.borders import border_of
from lusc.transforms.streaming.rules.single import require_no_lookalike
from lusc.transforms.streaming.timeline import Timeline

_TRY_SLIDING = "--slide runs any model on a window of the latest positions"
_AT_THE_END = (
    f"{_TRY_SLIDING}; if that is only a next state, pair it with --state;"
    " if it drops a fixed number in front, export with the length open"
)


def stream(
    module: ModuleOp, node: NodeOp, axes: Mapping[int, int], hop: int, is_fixed: bool
) -> Streamed:
    """Replaces a node by one that takes `hop` positions a cycle. `axes` is by input.

    Unless its length `is_fixed`, the caller finds what depends on that, with `require_same`.
    """
    line = Timeline(module, node, slides=False)
    inputs = {node.inputs[n]: axis for n, axis in axes.items()}
    *ops, end = node.block.ops
    for whole, axis in inputs.items():
        line.add_input(whole, axis, hop)
    length = max(line.tracks[whole].flow.intact for whole in inputs)
    layers: list[tuple[Operation, Hashable]] = []
    stride = 1
    for op in _streamed_in_turn(line, ops, end.operands):
        for result in (x for x in op.results if x in line.tracks):
            track = line.tracks[result]
            ratio = track.flow.arrived.rate / hop
            stride = lcm(stride, ratio.denominator)
            shortfall = ratio * length - track.time.length(result)
            layers.append((op, (track.time, track.flow.arrived, track.flow.known, shortfall)))

    if is_fixed and (cut := slice_of_last_positions(line, ops)):
        with _blaming(cut):
            raise Unsupported("it keeps the last positions, and a stream has none", _AT_THE_END)

    line.turn_to(end)
    shortest = min(track.time.length(value) for value, track in line.tracks.items())
    outputs: list[StreamedOutput] = []
    latency = 0
    for label, value in zip(node.header.output_labels, end.operands, strict=True):
        with _blaming(value.owner, f"the output `{label}`"):
            output, wait = _output(line, value, hop)
        outputs.append(output)
        latency = max(latency, wait)
    own = sum((work_a_cycle(line, op) for op in ops), Fraction(0)) / hop
    model = Fraction(sum(multiply_adds(op) for op in ops if has_time(line, op)), length)
    node = finish(line, node, outputs)
    report = StreamReport(latency, state_bytes(module, node), own, model)
    return Streamed(node, outputs, report, stride, layers, shortest)


def _streamed_in_turn(
    line: Timeline, ops: Sequence[Operation], outputs: Sequence[SSAValue]
) -> Iterator[Operation]:
    """Streams each op, and then yields it. A piece of a border waits until needed."""
    borders = {op: border for op in ops if (border := border_of(op))}
    waiting = {piece for border in borders.values() for piece in border.pieces}.difference(borders)

    def awaited(values: Sequence[SSAValue]) -> Iterator[Operation]:
        for value in values:
            if isinstance(value, OpResult) and value.op in waiting:
                waiting.remove(value.op)
                yield from streamed(value.op)

    def streamed(op: Operation) -> Iterator[Operation]:
        border = borders.get(op)
        sources = border.sources if border else ()
        yield from awaited(sources)
        tracks = map(line.tracks.get, sources)
        if border and all(track and track.time.axis == border.axis for track in tracks):
            line.turn_to(op)
            with _blaming(op):
                line.tracks[op.results[0]] = border.track(line)
        else:
            yield from awaited(inputs_of(op))
            with _blaming(op):
                _step(line, op)
        yield op

    for op in [op for op in ops if op not in waiting]:
        yield from streamed(op)
    yield from awaited(outputs)


def _step(line: Timeline, op: Operation) -> None:
    if isinstance(op, StatefulOp):
        raise Unsupported("it keeps a state from call to call")
    if not has_time(line, op):
        line.pass_over(op)
        return
    for result, track in zip(op.results, tracks_of(line, op), strict=True):
        if track is not None:
            line.tracks[result] = track
        elif result.first_use is not None:
            help = "if that is only its next state, pair the two ports with --state, or drop it"
            raise Unsupported("the model uses what it holds at the end of the sequence", help)


def _output(line: Timeline, value: SSAValue, hop: int) -> tuple[StreamedOutput, int]:
    """Deals a sequence out in values of one size. Also gives the latency."""
    if value not in line.tracks:
        return StreamedOutput(value, BASE), 0
    track = line.finest(value)
    if track.time.outer > 1:
        raise Unsupported("a reshape has put time inside another axis")
    flow = line.settled(track.flow) if track.flow.mirror else track.flow
    rate = flow.arrived.rate
    count = ceil(rate)
    if count > 1:
        require_no_lookalike(value, track.time)
    given = (flow.decided // count).paced()
    ticks = given.steps()
    beat = line.beats.of(ticks, flow.supply.beat)
    starts = (given.rest() + -1) * count + flow.shift
    rows = line.emitter.value(line.memories.recall(Recall(flow, beat, starts, count)))
    # The carrier is to be an output on `base`, where a caller can sample by it.
    port = beat if len(beat.lineage) <= 2 else line.beats.within(BASE, ticks)
    output = StreamedOutput(line.beats.moved(rows, beat, port), port, flow.axis, flow.intact)
    cycles = Cadence((0,), gain=1).on(ticks)
    times = cycles.first(ticks.lead + 2 * ticks.period)
    waits = times * rate.numerator - np.arange(len(times)) * count * rate.denominator
    return output, max(ceil(Fraction(int(waits.max()) * hop, rate.numerator)), 0)


@contextmanager
def _blaming(op: object, otherwise: str = "the model") -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        culprit = (culprit_of(op) if isinstance(op, Operation) else None) or otherwise
        message = f"{culprit} cannot be streamed: {refusal}"
        raise error(refusal.code, message, help=refusal.help or _TRY_SLIDING) from None


def require_same(first: Streamed, second: Streamed) -> None:
    """Refuses a model that streams differently when it is imported at another length."""
    for (op, one), (_, other) in zip(first.layers, second.layers, strict=False):
        if one != other:
            raise _length_error(op)
    for op, twin in zip(first.node.block.walk(), second.node.block.walk(), strict=False):
        if (op.name, op.result_types, op.properties) != (
            twin.name,
            twin.result_types,
            twin.properties,
        ):
            users = (use.operation for result in op.results for use in result.uses)
            raise _length_error(next((x for x in (*users, op) if culprit_of(x)), op))


def _length_error(op: Operation) -> Error:
    message = f"{culprit_of(op) or 'the model'} cannot be streamed: it depends on the length"
    return error(Code.UNSUPPORTED, message, help=_TRY_SLIDING)
