"""The ops that move elements about, and have no region."""

from collections.abc import Callable, Iterator, Sequence
from math import prod

import numpy as np
from xdsl.ir import Operation, SSAValue

from lus.base.types import shape_of
from lus.upstream.attributes import integer_of
from lus.upstream.slices import slice_of
from lusc.prover.encoding.context import OUT_OF_RANGE, EncodingContext
from lusc.prover.encoding.values import (
    MOST_ELEMENTS,
    Symbolic,
    VastTensor,
    element_at,
    elements_of,
    is_vast,
    packed,
)
from lusc.prover.logic import terms as t
from lusc.prover.logic.terms import Term

Index = Sequence[Term]


def moved(context: EncodingContext, op: Operation, operands: Sequence[Symbolic]) -> Symbolic | None:
    """Gives the result of an op of the `tensor` dialect, or `None` if it is not modelled."""
    type = op.results[0].type
    if op.name in _INDEXING:
        return _INDEXING[op.name](context, op, operands)
    if is_vast(type) or any(isinstance(x, VastTensor) for x in operands):
        return None
    match op.name:
        case "tensor.empty":
            return context.any_value(type)
        case "tensor.splat":
            return packed(elements_of(operands[0]) * prod(shape_of(type)), type)
        case "tensor.from_elements":
            return packed((term for x in operands for term in elements_of(x)), type)
        case "tensor.collapse_shape" | "tensor.expand_shape":
            return packed(elements_of(operands[0]), type)
        case "tensor.concat":
            return np.concatenate([np.asarray(x) for x in operands], integer_of(op, "dim"))
        case _:
            return None


def _scalars(values: Sequence[Symbolic]) -> list[Term]:
    return [value for value in values if isinstance(value, Term)]


def _is_outside(index: Index, whole: SSAValue) -> Term:
    sizes = zip(index, shape_of(whole.type), strict=True)
    return t.not_(t.all_of(t.between(0, n, size - 1) for n, size in sizes))


def _extract(context: EncodingContext, op: Operation, operands: Sequence[Symbolic]) -> Symbolic:
    index = _scalars(operands[1:])
    type = op.results[0].type
    is_empty = 0 in shape_of(op.operands[0].type)
    element = context.any_value(type) if is_empty else element_at(operands[0], index)
    return context.unless(_is_outside(index, op.operands[0]), OUT_OF_RANGE, element, type)


def _insert(context: EncodingContext, op: Operation, operands: Sequence[Symbolic]) -> Symbolic:
    index = _scalars(operands[2:])
    result = _written(context, op, operands[1], iter([index]), operands[0])
    outside = _is_outside(index, op.operands[1])
    return context.unless(outside, OUT_OF_RANGE, result, op.results[0].type)


def _written(
    context: EncodingContext,
    op: Operation,
    whole: Symbolic,
    places: Iterator[Index],
    part: Symbolic,
) -> Symbolic:
    """Puts each element of `part` in its place."""
    if not isinstance(whole, np.ndarray) or isinstance(part, VastTensor):
        return context.any_value(op.results[0].type)
    result = whole.copy()
    work = 0
    for index, element in zip(places, elements_of(part), strict=True):
        spans = [
            range(int(max(n.low, 0)), int(min(n.high + 1, size)))
            for n, size in zip(index, whole.shape, strict=True)
        ]
        work += prod(map(len, spans))
        if work > 4 * MOST_ELEMENTS:
            return context.any_value(op.results[0].type)
        for offsets in np.ndindex(*map(len, spans)):
            place = tuple(span[n] for span, n in zip(spans, offsets, strict=True))
            is_here = t.all_of(map(t.equal, index, map(t.constant, place)))
            result[place] = t.ite(is_here, element, result.item(place))
    return result


def _slice(
    op: Operation, operands: Sequence[Symbolic], whole: SSAValue
) -> tuple[Iterator[Index], Term]:
    """Gives the index of each element of a slice, and whether any is out of range."""
    given = dict(zip(op.operands, operands, strict=True))
    offsets, sizes, strides = (
        _scalars([given[n] if isinstance(n, SSAValue) else t.constant(n) for n in numbers])
        for numbers in slice_of(op)
    )
    shape = [size.value for size in sizes]

    def index_of(position: Sequence[int]) -> Index:
        steps = map(t.multiply, map(t.constant, position), strides)
        return list(map(t.add, offsets, steps))

    corners = [] if 0 in shape else [[0] * len(shape), [size - 1 for size in shape]]
    outside = t.any_of(_is_outside(index_of(corner), whole) for corner in corners)
    return map(index_of, np.ndindex(*shape)), outside


def _extract_slice(
    context: EncodingContext, op: Operation, operands: Sequence[Symbolic]
) -> Symbolic:
    type = op.results[0].type
    places, outside = _slice(op, operands, op.operands[0])
    if is_vast(type) or 0 in shape_of(op.operands[0].type):
        part = context.any_value(type)
    else:
        part = packed([element_at(operands[0], index) for index in places], type)
    return context.unless(outside, OUT_OF_RANGE, part, type)


def _insert_slice(
    context: EncodingContext, op: Operation, operands: Sequence[Symbolic]
) -> Symbolic:
    places, outside = _slice(op, operands, op.operands[1])
    result = _written(context, op, operands[1], places, operands[0])
    return context.unless(outside, OUT_OF_RANGE, result, op.results[0].type)


_INDEXING: dict[str, Callable[[EncodingContext, Operation, Sequence[Symbolic]], Symbolic]] = {
    "tensor.extract": _extract,
    "tensor.insert": _insert,
    "tensor.extract_slice": _extract_slice,
    "tensor.insert_slice": _insert_slice,
}
