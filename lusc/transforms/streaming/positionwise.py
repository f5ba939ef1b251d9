"""Finds the ops that work on each position alone, and follows time through them."""

from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from xdsl.ir import Operation, SSAValue

from lus.base.regions import inputs_of
from lusc.transforms.matching import RESHAPES
from lusc.transforms.streaming.axes import Labels, TimeAxis, labels_of

Times = Mapping[SSAValue, TimeAxis]


@dataclass(frozen=True)
class Positionwise:
    """Where time lies in all that an op reads, as `inputs_of` lists it, and in its results."""

    inputs: list[TimeAxis | None]
    results: list[TimeAxis | None]
    inner: Times = field(default_factory=dict[SSAValue, TimeAxis])
    """For a loop, in the values of its body."""


def forward(op: Operation, times: Times) -> Positionwise | None:
    """Follows time from what an op reads. Gives None if the op mixes or moves positions."""
    inputs = inputs_of(op)
    if op.name in RESHAPES:
        time = times[inputs[0]].reshaped(inputs[0], op.results[0])
        return time and Positionwise([times[inputs[0]]], [time])
    if op.name == "scf.for":
        return _through_loop(op, times)
    if (labels := labels_of(op)) is None:
        return None
    timed = [(n, times[x]) for n, x in enumerate(inputs) if x in times]
    found = _with_label(labels, len(inputs), *timed[0])
    return found if found and all(found.inputs[n] == time for n, time in timed) else None


def backward(op: Operation, result: int, time: TimeAxis) -> Positionwise | None:
    """As `forward`, from one of the results."""
    if op.name in RESHAPES:
        source = time.reshaped(op.results[0], op.operands[0])
        return source and Positionwise([source], [time])
    labels = labels_of(op)
    count = len(inputs_of(op))
    return _with_label(labels, count, count + result, time) if labels else None


def _with_label(labels: list[Labels], inputs: int, n: int, time: TimeAxis) -> Positionwise | None:
    """Finds the axes that go with time in value `n`. Each result must have one."""
    label = labels[n][time.axis]
    counts = [list(each).count(label) for each in labels]
    if label is None or max(counts) > 1 or 0 in counts[inputs:]:
        return None
    times = [replace(time, axis=each.index(label)) if label in each else None for each in labels]
    return Positionwise(times[:inputs], times[inputs:])


def _through_loop(loop: Operation, times: Times) -> Positionwise | None:
    """Follows time through a loop over another axis, until what it carries gains no more."""
    body = loop.regions[0].block
    *ops, end = body.ops
    carried = body.args[1:]
    pairs = zip(carried, loop.operands[3:], strict=True)
    inner: dict[SSAValue, TimeAxis] = {x: times[start] for x, start in pairs if start in times}
    visible = ChainMap(inner, {x: times[x] for x in inputs_of(loop) if x in times})
    count = -1
    while count < len(inner):
        count = len(inner)
        for op in ops:
            if any(x in visible for x in inputs_of(op)):
                if (found := forward(op, visible)) is None:
                    return None
                inner.update((x, t) for x, t in zip(op.results, found.results, strict=True) if t)
        for argument, value in zip(carried, end.operands, strict=True):
            if value in visible and inner.setdefault(argument, visible[value]) != visible[value]:
                return None
    results = [inner.get(argument) for argument in carried]
    captured = [times.get(x) for x in inputs_of(loop)[len(loop.operands) :]]
    return Positionwise([None, None, None, *results, *captured], results, inner)
