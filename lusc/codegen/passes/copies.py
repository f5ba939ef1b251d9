"""Plain copies that stand in for the padding or the zero point that a kernel declines."""

from dataclasses import replace
from math import prod

from lusc.codegen.ir.builder import OpBuilder
from lusc.codegen.ir.contraction import Factor
from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.values import DType, Value, View, needed


def in_memory_order(factor: Factor) -> Factor:
    """The same factor with its axes as they lie, so that a copy keeps the layout."""
    strides = factor.source.strides
    order = sorted(range(len(strides)), key=lambda axis: -abs(strides[axis]))
    indices = tuple(factor.indices[axis] for axis in order)
    padding = tuple(factor.padding[axis] for axis in order)
    return Factor(factor.source.take_axes(order), indices, padding, factor.zero_point)


def with_padding_copied(b: OpBuilder, factor: Factor) -> Factor:
    """The same factor, read from a copy that has its zero point all around the elements."""
    if not factor.is_padded:
        return factor
    source = factor.source
    shape = tuple(n + sum(both) for n, both in zip(source.shape, factor.padding, strict=True))
    background = b.whole(View(b.constant(factor.zero_point, factor.dtype)).repeated(shape))
    inside = View.of(b.value(factor.dtype, prod(shape)), shape)
    for axis, (before, _) in enumerate(factor.padding):
        inside = inside.narrowed(axis, before, source.shape[axis])
    padded = View.of(b.copy(source, inside, background), shape)
    return replace(factor, source=padded, padding=((0, 0),) * len(shape))


def with_zero_point_subtracted(b: OpBuilder, factor: Factor, dtype: DType) -> Factor:
    """The same factor, read from a copy in `dtype` that holds the differences."""
    if not factor.zero_point:
        return factor
    source, strides, offset = needed(factor.source)

    def difference() -> Value:
        wide = b.compute(Prim.CONVERT, b.load(source), dtype=dtype)
        return b.compute(Prim.SUB, wide, factor.zero_point)

    copy = b.fill(View.of(b.value(dtype, source.size), source.shape), difference)
    return replace(factor, source=View(copy, factor.source.shape, strides, offset), zero_point=0)
