"""Converts a contraction's narrow factors ahead of it, so that it can reach the kernel.

Weights in 16 or 8 bits then take more room, which only a target with vectors gets back in speed.
"""

from dataclasses import replace

from lusc.codegen.ir.builder import Builder
from lusc.codegen.ir.constants import Constants
from lusc.codegen.ir.ops import Block, Compute, Load, Nest, Op
from lusc.codegen.ir.patterns import product_of
from lusc.codegen.ir.values import F32, F64, IOTA, Value, View
from lusc.codegen.passes.prune import prune_nest


def widen_factors(body: Block) -> None:
    for block in body.walk():
        block.ops = [new for op in block.ops for new in _widened(op)]


def _widened(nest: Op) -> list[Op]:
    if not isinstance(nest, Nest) or not nest.reduced or nest.writes[0].target.footprint == 1:
        return [nest]
    b, views = Builder(Constants()), {load.result: load.view for load in nest.loads}
    direct = replace(nest, body=list(nest.body))
    for position, op in enumerate(nest.body):
        if isinstance(op, Compute) and op.kind == "convert" and op.result.dtype in (F32, F64):
            view = views.get(op.operands[0])
            if view and view.base is not IOTA and view.base.size <= view.size:
                wide = _converted(b, view.base, op)
                direct.body[position] = Load(replace(view, base=wide), op.result)
    prune_nest(direct)
    return [*b.scope.block.ops, direct] if product_of(direct) else [nest]


def _converted(b: Builder, narrow: Value, op: Compute) -> Value:
    dtype, shape = op.result.dtype, (narrow.size,)
    if narrow.data is not None:
        return Value(dtype, narrow.size, data=narrow.data.astype(dtype))
    target, source = View.of(b.value(dtype, narrow.size), shape), View.of(narrow, shape)
    return b.fill(target, lambda: b.compute("convert", b.load(source), dtype=dtype))
