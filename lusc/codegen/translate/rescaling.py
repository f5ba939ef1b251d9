"""`requantize` as a few primitives, in which a kernel can find its factors again."""

from collections.abc import Sequence

import numpy as np
from xdsl.ir import Operation

from lus.composites import Use
from lus.composites.requantize import (
    Requantization,
    Rescaling,
    read_requantization,
    reduced_multiplier,
)
from lusc.codegen.ir.builder import OpBuilder
from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.ranges import limits
from lusc.codegen.ir.values import F32, I32, I64, DType, Shape, Value, View
from lusc.codegen.translate import elementwise
from lusc.codegen.translate.context import Context
from lusc.codegen.translate.flow import Items
from lusc.codegen.translate.items import Layout


def requantize(ctx: Context, op: Operation, use: Use) -> Items | None:
    """The decomposition keeps results of 64 bits, and any wide integer that floats round."""
    how = read_requantization(use)
    result = Layout.of(op.results[0].type)
    widest = 2 if how.rounding == Rescaling.FLOAT else 4
    is_wide = Layout.of(op.operands[0].type).dtype == I64
    if not result.size or result.dtype.itemsize > widest:
        return None
    if is_wide and how.rounding == Rescaling.FLOAT:
        return None

    def element(ctx: Context, x: Value) -> Value:
        b = ctx.b
        x = b.compute(Prim.SUB, x if is_wide else _converted(b, x, I32), how.input_zero_point)
        return _converted(b, _placed(b, how, _scaled(b, how, x, result.axes)), result.dtype)

    return elementwise.apply(ctx, op, element)


def _scaled(b: OpBuilder, how: Requantization, x: Value, shape: Shape) -> Value:
    def factor(numbers: Sequence[float], dtype: DType) -> Value:
        if len(set(numbers)) == 1:
            return b.constant(numbers[0], dtype)
        table = b.constants.view(np.array(numbers, dtype)).base
        return b.load(View(table, shape, tuple(int(n == how.axis) for n in range(len(shape)))))

    if how.rounding == Rescaling.FLOAT:
        return b.compute(Prim.RESCALE_FLOAT, x, factor(how.scales, F32), dtype=I32)
    multipliers = how.multipliers
    kind = Prim.RESCALE_TWICE if how.rounding == Rescaling.DOUBLE else Prim.RESCALE_ONCE
    if how.rounding == Rescaling.REDUCED and x.dtype == I64:
        kind = Prim.RESCALE_WIDE
        multipliers = [reduced_multiplier(each) for each in multipliers]
    elif how.rounding == Rescaling.REDUCED:
        multipliers = [reduced_multiplier(each) << 16 for each in multipliers]
    scaled = b.compute(kind, x, factor(multipliers, x.dtype), factor(how.shifts, x.dtype))
    return _converted(b, scaled, I32)


def _placed(b: OpBuilder, how: Requantization, x: Value) -> Value:
    """Adds the zero point and clamps. A clamp that comes last is often one instruction."""
    low, high = how.range
    least, greatest = x.bounds or limits(I32)
    lowest, highest = limits(I32)
    if lowest <= least + how.zero_point and greatest + how.zero_point <= highest:
        return _clamped(b, b.compute(Prim.ADD, x, how.zero_point), low, high)
    x = _clamped(b, x, low - how.zero_point, high - how.zero_point)
    return b.compute(Prim.ADD, x, how.zero_point)


def _clamped(b: OpBuilder, x: Value, low: int, high: int) -> Value:
    least, greatest = x.bounds or limits(I32)
    if low > least:
        x = b.compute(Prim.MAX, x, low)
    return b.compute(Prim.MIN, x, high) if high < greatest else x


def _converted(b: OpBuilder, x: Value, dtype: DType) -> Value:
    return x if x.dtype == dtype else b.compute(Prim.CONVERT, x, dtype=dtype)
