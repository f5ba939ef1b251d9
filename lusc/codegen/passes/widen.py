"""Converts a contraction's narrow factors ahead of it, so that it can reach the kernel.

Weights in 16 or 8 bits then take more room, which only a target with vectors gets back in speed.
"""

from dataclasses import replace

from lusc.codegen.ir.builder import OpBuilder
from lusc.codegen.ir.constants import Constants
from lusc.codegen.ir.ops import Block, Compute, Load, Nest, Op
from lusc.codegen.ir.patterns import product_of
from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.values import F32, F64, IOTA, DType, Shape, Value, View, row_major
from lusc.codegen.passes.prune import prune_nest


def widen_factors(body: Block, lone_sums_too: bool) -> None:
    """A lone sum is as quick in one pass, but would round otherwise than a batch of them."""
    fewest = 1 if lone_sums_too else 2
    for block in body.walk():
        block.ops = [new for op in block.ops for new in _widened(op, fewest)]


def _widened(nest: Op, fewest: int) -> list[Op]:
    if not isinstance(nest, Nest) or not nest.reduced or nest.writes[0].target.footprint < fewest:
        return [nest]
    b, views = OpBuilder(Constants()), {load.result: load.view for load in nest.loads}
    direct, inner = replace(nest, body=list(nest.body)), {op.result for op in nest.body}
    for position, op in enumerate(nest.body):
        if isinstance(op, Compute) and op.kind is Prim.CONVERT and op.result.dtype in (F32, F64):
            view = views.get(op.operands[0])
            if view and view.base is not IOTA and view.shift not in inner:
                direct.body[position] = Load(_converted(b, view, op.result.dtype), op.result)
    prune_nest(direct)
    return [*b.scope.block.ops, direct] if product_of(direct) else [nest]


def _converted(b: OpBuilder, narrow: View, dtype: DType) -> View:
    if (data := narrow.base.data) is not None:
        return replace(narrow, base=Value(dtype, data.size, data=data.astype(dtype)))
    source, strides, offset = _needed(narrow)
    target = View.of(b.value(dtype, source.size), source.shape)
    wide = b.fill(target, lambda: b.compute(Prim.CONVERT, b.load(source), dtype=dtype))
    return View(wide, narrow.shape, strides, offset)


def _needed(view: View) -> tuple[View, Shape, int]:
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
