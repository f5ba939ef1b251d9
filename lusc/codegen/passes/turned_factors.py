"""Transposes a factor of a matrix product whose sums are too short to run along, as in attention.

Where both factors have their terms side by side, each sum ends by adding up its lanes. With one
factor turned, each lane is a sum of its own.
"""

from dataclasses import replace
from math import ceil, prod

from lusc.codegen.ir.builder import OpBuilder
from lusc.codegen.ir.constants import Constants
from lusc.codegen.ir.contraction import Contraction, Factor
from lusc.codegen.ir.ops import Block, Op
from lusc.codegen.ir.values import F32, Value, View
from lusc.codegen.targets import Target

# Costs, where a multiply-add of vectors is 1.
TRANSPOSING = 0.5
"""An element."""
ADDING_LANES = 6.0

_LEAST_READS = 4
"""Of each element, to be worth the memory of a copy."""


def turn_factors(body: Block, target: Target) -> None:
    if target.vector_bytes and not target.spares_memory:
        for block in body.walk():
            block.ops = [new for op in block.ops for new in _turned(op, target) or [op]]


def _turned(op: Op, target: Target) -> list[Op] | None:
    if not isinstance(op, Contraction) or not op.is_plain or 1 not in op.target.strides:
        return None
    if any(factor.dtype != F32 or factor.source.is_static for factor in op.factors):
        return None
    columns = op.target.strides.index(1)
    moving = [factor for factor in op.factors if factor.view.strides[columns]]
    if len(moving) != 1:
        return None
    view = moving[0].view
    if view.strides[columns] == 1 or not view.is_injective or not _pays(op, view, columns, target):
        return None
    order = [loop for loop, stride in enumerate(view.strides) if stride and loop != columns]
    order.append(columns)
    source = view.take_axes(order)
    like = op.target.base
    copy = View.of(Value(F32, source.size, like.depth, origin=like.origin), source.shape)
    b = OpBuilder(Constants())
    b.copy(source, copy)
    strides = dict(zip(order, copy.strides, strict=True))
    turned = copy.with_axes(op.sizes, [strides.get(loop, 0) for loop in range(len(op.sizes))])
    lhs, rhs = (Factor.of(turned) if x is moving[0] else x for x in op.factors)
    return [*b.scope.block.ops, replace(op, lhs=lhs, rhs=rhs)]


def _pays(op: Contraction, view: View, columns: int, target: Target) -> bool:
    lanes = target.lanes(F32.itemsize)
    terms = prod(op.sizes[loop] for loop in op.reduced)
    sums = op.target.footprint
    across = sums * terms * ceil(op.sizes[columns] / lanes) / op.sizes[columns]
    along = sums * (ceil(terms / lanes) + ADDING_LANES)
    is_reused = sums * terms >= _LEAST_READS * view.footprint
    return is_reused and across + TRANSPOSING * view.footprint < along
