"""Converts a narrow factor ahead of its contraction, so that a float kernel can read it."""

from dataclasses import replace

from lusc.codegen.ir.builder import OpBuilder
from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.values import DType, Value, View, needed


def converted(b: OpBuilder, narrow: View, dtype: DType) -> View:
    """A view of the same elements in `dtype`. A constant is converted now."""
    if (data := narrow.base.data) is not None:
        return replace(narrow, base=Value(dtype, data.size, data=data.astype(dtype)))
    source, strides, offset = needed(narrow)
    target = View.of(b.value(dtype, source.size), source.shape)
    wide = b.fill(target, lambda: b.compute(Prim.CONVERT, b.load(source), dtype=dtype))
    return View(wide, narrow.shape, strides, offset)
