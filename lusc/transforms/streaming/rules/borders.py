"""Padding by reflection or by repetition, which exporters spell as a join of slices."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.ir.affine import AffineDimExpr

from lus.arrays import Array
from lus.base.types import shape_of
from lus.upstream.attributes import integer_of, integers_of
from lus.upstream.slices import Slice
from lus.upstream.structured import structured
from lusc.arrays.layout import replaced
from lusc.transforms.matching import LONGEST_CHAIN
from lusc.transforms.streaming.axes import TimeAxis
from lusc.transforms.streaming.flows import Mirror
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


def bordered_by(op: Operation) -> Bordered | None:
    """Reads a join as padding by reflection or repetition, if it is that."""
    if op.name != "tensor.concat":
        return None
    pieces: list[Operation] = []
    axis = integer_of(op, "dim")
    source, places = _traced(op.results[0], axis, pieces, LONGEST_CHAIN)
    rises = np.flatnonzero(np.diff(places) > 0)
    if source is op.results[0] or not rises.size:
        return None
    before = int(rises[0])
    stretch = range(int(places[before]), int(places.max()) + 1)
    after = len(places) - before - len(stretch)
    for mode in ("reflect", "edge"):
        if after >= 0 and np.array_equal(places, np.pad(stretch, (before, after), mode)):
            return Bordered(source, axis, stretch, before, mode == "reflect", pieces)
    return None


def bordered_track(line: Timeline, border: Bordered) -> Track:
    flow = line.along_axis(border.source).without(border.stretch.start).cut(len(border.stretch))
    if border.before:
        flow = line.settled(flow)
        mirror = Mirror(flow.shift, border.reflects)
        shift = flow.shift - border.before
        flow = replace(flow, intact=flow.intact + border.before, shift=shift, mirror=mirror)
    return Track(flow, TimeAxis(flow.axis))


def _traced(
    value: SSAValue, axis: int, pieces: list[Operation], depth: int
) -> tuple[SSAValue, Array]:
    """Follows the ops that only pick along an axis. Gives their source, and each place in that."""
    whole = value, np.arange(shape_of(value.type)[axis])
    if not isinstance(value, OpResult) or depth == 0:
        return whole
    op = value.op
    inner: list[Operation] = []
    if op.name == "tensor.concat" and integer_of(op, "dim") == axis:
        parts = [_traced(x, axis, inner, depth - 1) for x in op.operands]
        if len({source for source, _ in parts}) > 1:
            return whole
        source = parts[0][0]
        places = np.concatenate([places for _, places in parts])
    elif (picked := _picked(op, axis)) is not None:
        source, places = _traced(op.operands[0], axis, inner, depth - 1)
        places = places[picked]
    else:
        return whole
    pieces += [*inner, op]
    return source, places


def _picked(op: Operation, axis: int) -> Array | None:
    """Lists the places that an op copies along an axis, if it leaves the other axes alone."""
    shape = shape_of(op.results[0].type)
    if not op.operands or replaced(shape_of(op.operands[0].type), axis) != replaced(shape, axis):
        return None
    counts = np.arange(shape[axis])
    if op.name == "tensor.extract_slice" and len(op.operands) == 1:
        starts, sizes, steps = (integers_of(op, f"static_{name}") for name in Slice._fields)
        return starts[axis] + steps[axis] * counts if sizes == shape else None
    nest = structured(op)
    if nest is None or len(nest.operands) != 2 or len(nest.sizes) != len(shape):
        return None
    read, written = (list(indexing.results) for indexing in nest.maps)
    plain = list(map(AffineDimExpr, range(len(shape))))
    end = nest.body.first_op
    is_copy = end is not None and list(end.operands) == [nest.body.args[0]] and not end.results
    keeps_rest = all(read[n] == plain[n] for n, size in enumerate(shape) if n != axis and size > 1)
    if not is_copy or written != plain or not keeps_rest or read[axis].used_dims() - {axis}:
        return None
    return np.array([read[axis].eval([count] * len(shape), []) for count in counts.tolist()])
