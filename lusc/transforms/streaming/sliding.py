"""`--slide`: the node gives the model's result on each window, and shares what windows share."""

from collections.abc import Mapping
from fractions import Fraction

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from lus.base.locations import culprit_of
from lus.base.regions import inputs_of
from lus.base.types import shape_of
from lus.ops import NodeOp
from lusc.arrays.layout import reshape
from lusc.arrays.refusals import Refusal, Unsupported
from lusc.transforms.streaming.beats import BASE, Beat
from lusc.transforms.streaming.cadence import Cadence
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
from lusc.transforms.streaming.timeline import Timeline, Track


def slide(module: ModuleOp, node: NodeOp, axes: Mapping[int, int], hop: int) -> Streamed:
    """Replaces a node by one that takes `hop` positions a cycle. `axes` is by input."""
    line = Timeline(module, node, slides=True)
    inputs = {node.inputs[n]: axis for n, axis in axes.items()}
    others = [x for x in node.inputs if x not in inputs]
    *ops, end = node.block.ops
    for whole, axis in inputs.items():
        line.add_input(whole, axis, hop)
    wait = (max(line.tracks[whole].flow.intact for whole in inputs) - 1) // hop
    beat = line.beats.of(Cadence((*[0] * wait, 1)), BASE)

    rest: list[Operation] = []
    recomputed: str | None = None
    for op in ops:
        if has_time(line, op):
            reason = _share(line, op)
            if reason is None:
                continue
            if _overlaps(line, op):
                recomputed = recomputed or f"{culprit_of(op) or op.name}: {reason}"
        line.pass_over(op)
        rest.append(op)
    shared = sum((work_a_cycle(line, op) for op in ops), Fraction(0))
    anew = sum(multiply_adds(op) for op in rest if line.varying.intersection(op.results))
    model = anew + sum(multiply_adds(op) for op in ops if line.tracks.keys() & op.results)

    # The rest stays as it is, but reads windows, and ticks once there is a whole one.
    windows: dict[SSAValue, SSAValue] = {}
    for op in (*rest, end):
        line.turn_to(op)
        for x in inputs_of(op):
            if x in line.tracks and x not in windows:
                windows[x] = _window(line, x, beat, wait)
            elif x in others and x not in windows:
                windows[x] = line.beats.moved(x, BASE, beat)
        for inner in op.walk():
            inner.operands = [windows.get(x, x) for x in inner.operands]
    is_clocked = line.varying.union(windows.values())
    values = [x if x in is_clocked else line.beats.moved(x, BASE, beat) for x in end.operands]
    outputs = [StreamedOutput(value, beat) for value in values]
    node = finish(line, node, outputs)
    work = (shared + anew) / hop
    report = StreamReport(
        wait * hop, state_bytes(module, node), work, Fraction(model, hop), recomputed
    )
    return Streamed(node, outputs, report)


def _share(line: Timeline, op: Operation) -> str | None:
    """Has an op compute only its new positions, or else says why each window needs it anew."""
    recalls = len(line.memories.recalls)
    try:
        if line.varying.intersection(inputs_of(op)):
            raise Unsupported("it reads a value that changes from window to window")
        pairs = zip(op.results, tracks_of(line, op), strict=True)
        line.tracks.update({result: _shareable(result, track) for result, track in pairs})
    except Refusal as refusal:
        del line.memories.recalls[recalls:]
        return str(refusal)
    return None


def _shareable(result: SSAValue, track: Track | None) -> Track:
    if track is None:
        raise Unsupported("it starts anew with each window")
    flow = track.flow
    length = track.time.length(result)
    if flow.intact < length:
        raise Unsupported("it pads in time")
    if flow.arrived.period > 1:
        raise Unsupported("its stride does not divide the hop")
    if flow.arrived.rate > length:
        raise Unsupported("the windows do not overlap there")
    return track


def _overlaps(line: Timeline, op: Operation) -> bool:
    """Tells whether an op reads positions that the window before had too."""
    tracks = {x: line.tracks[x] for x in inputs_of(op) if x in line.tracks}
    return any(track.time.length(x) > track.flow.arrived.rate for x, track in tracks.items())


def _window(line: Timeline, value: SSAValue, beat: Beat, wait: int) -> SSAValue:
    """Returns all that a value holds in the window that each tick completes."""
    track = line.tracks[value]
    step = track.flow.arrived.gain
    starts = Cadence((track.flow.shift - wait * step,), gain=step)
    recall = Recall(track.flow, beat, starts, track.time.length(value), is_window=True)
    return line.emitter.value(reshape(line.memories.recall(recall), shape_of(value.type)))
