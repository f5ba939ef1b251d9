"""Follows the ops that only pick positions along an axis, back to the value that they pick from."""

from math import prod
from typing import Any

import numpy as np
from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineExpr

from lus.arrays import Array
from lus.base.types import shape_of
from lus.upstream.attributes import integer_of, integers_of
from lus.upstream.slices import Slice
from lus.upstream.structured import structured
from lusc.arrays.layout import replaced
from lusc.transforms.matching import LONGEST_CHAIN, RESHAPES

_MOST_ELEMENTS = 2**20
"""Of a value that is followed through reshapes, element by element."""


def traced(
    value: SSAValue, axis: int, pieces: list[Operation], depth: int = LONGEST_CHAIN
) -> tuple[SSAValue, Array]:
    """Gives a value's source, and each position's place in that. Adds the ops to `pieces`."""
    whole = value, np.arange(shape_of(value.type)[axis])
    if not isinstance(value, OpResult) or depth == 0:
        return whole
    op = value.op
    inner: list[Operation] = []
    if op.name == "tensor.concat" and integer_of(op, "dim") == axis:
        parts = [traced(x, axis, inner, depth - 1) for x in op.operands]
        if len({source for source, _ in parts}) > 1:
            return whole
        source = parts[0][0]
        places = np.concatenate([places for _, places in parts])
    elif (picked := _picked(op, axis)) is not None:
        source, places = traced(op.operands[0], axis, inner, depth - 1)
        places = places[picked]
    elif (found := _picked_through_reshapes(value, axis, inner)) is not None:
        source, places = traced(found[0], axis, inner, depth - 1)
        places = places[found[1]]
    else:
        return whole
    pieces += [*inner, op]
    return source, places


def _picked(op: Operation, axis: int) -> Array | None:
    """Lists the places that an op copies along an axis, if it leaves the other axes alone."""
    shape = shape_of(op.results[0].type)
    if not op.operands or not _differs_only_along(axis, op.operands[0], op.results[0]):
        return None
    read = _indices_read(op)
    if read is None or read[axis].used_dims() - {axis}:
        return None
    if any(read[n] != AffineDimExpr(n) for n, size in enumerate(shape) if n != axis and size > 1):
        return None
    counts: Any = np.arange(shape[axis])
    return np.broadcast_to(read[axis].eval([counts] * len(shape), []), shape[axis])


def _picked_through_reshapes(
    value: SSAValue, axis: int, pieces: list[Operation]
) -> tuple[SSAValue, Array] | None:
    """As `_picked`, for several ops that change the rank between them. Also gives their source."""
    shape = shape_of(value.type)
    if not 0 < prod(shape) <= _MOST_ELEMENTS:
        return None
    chain: list[Operation] = []
    source = value
    while not chain or not _differs_only_along(axis, source, value):
        if not isinstance(source, OpResult) or len(chain) == LONGEST_CHAIN:
            return None
        if source.op.name not in RESHAPES and _indices_read(source.op) is None:
            return None
        chain.append(source.op)
        source = source.op.operands[0]
    elements = np.arange(prod(shape)).reshape(shape)
    for op in chain:
        if (read := _indices_read(op)) is not None:
            place: Any = np.unravel_index(elements, shape_of(op.results[0].type) or [1])
            indices = [np.broadcast_to(index.eval(place, []), shape) for index in read]
            elements = np.ravel_multi_index(indices, shape_of(op.operands[0].type))
    found = list(np.unravel_index(elements, shape_of(source.type)))
    places = np.moveaxis(found[axis], axis, 0).reshape(shape[axis], -1)[:, 0]
    expected = list(np.indices(shape))
    expected[axis] = places[expected[axis]]
    if not np.array_equal(found, expected):
        return None
    pieces += chain
    return source, places


def _differs_only_along(axis: int, one: SSAValue, other: SSAValue) -> bool:
    first = shape_of(one.type)
    second = shape_of(other.type)
    return len(first) == len(second) and replaced(first, axis) == replaced(second, axis)


def _indices_read(op: Operation) -> list[AffineExpr] | None:
    """Tells where in its first operand an op finds each element, if all it does is to copy."""
    shape = shape_of(op.results[0].type)
    if op.name == "tensor.extract_slice" and len(op.operands) == 1:
        starts, sizes, steps = (integers_of(op, f"static_{name}") for name in Slice._fields)
        axes = enumerate(zip(starts, steps, strict=True))
        read = [AffineDimExpr(n) * step if step != 1 else AffineDimExpr(n) for n, (_, step) in axes]
        read = [index + at if at else index for index, at in zip(read, starts, strict=True)]
        return read if sizes == shape else None
    nest = structured(op)
    if nest is None or len(nest.operands) != 2 or not shape_of(op.operands[0].type):
        return None
    read, written = (list(indexing.results) for indexing in nest.maps)
    end = nest.body.first_op
    is_copy = end is not None and list(end.operands) == [nest.body.args[0]] and not end.results
    return read if is_copy and written == list(map(AffineDimExpr, range(len(nest.sizes)))) else None
