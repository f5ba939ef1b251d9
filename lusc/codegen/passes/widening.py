"""Converts a narrow factor ahead of its contraction, so that a float kernel can read it."""

from dataclasses import replace

from lusc.codegen.ir.builder import OpBuilder
from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.values import DType, Shape, Value, View, row_major


def converted(b: OpBuilder, narrow: View, dtype: DType) -> View:
    """A view of the same elements in `dtype`. A constant is converted now."""
    if (data := narrow.base.data) is not None:
        return replace(narrow, base=Value(dtype, data.size, data=data.astype(dtype)))
    source, strides, offset = needed(narrow)
    target = View.of(b.value(dtype, source.size), source.shape)
    wide = b.fill(target, lambda: b.compute(Prim.CONVERT, b.load(source), dtype=dtype))
    return View(wide, narrow.shape, strides, offset)


def needed(view: View) -> tuple[View, Shape, int]:
    """What `view` reads, each element once, and its strides and offset in a copy of that."""
    if not view.is_injective:
        low, high = view.extent
        return (
            view.with_axes([high - low + 1], [1], low - view.offset),
            view.strides,
            view.offset - low,
        )
    moving = (axis for axis, stride in enumerate(view.strides) if stride)
    order = sorted(moving, key=lambda axis: -abs(view.strides[axis]))
    source = view.take_axes(order)
    packed = dict(zip(order, row_major(source.shape), strict=True))
    return source, tuple(packed.get(axis, 0) for axis in range(len(view.shape))), 0
