"""A sum of a contraction and another tensor becomes the contraction's start, which saves a pass.

Kernels add the start last, so the bits are the same.
"""

from collections import Counter
from dataclasses import replace

from lusc.codegen.ir.ops import Block, Compute, Load, Nest, Op
from lusc.codegen.ir.patterns import product_of
from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.values import IOTA, Value, View
from lusc.codegen.passes.fuse import locate


def absorb_biases(body: Block) -> None:
    blocks = list(body.walk())
    uses = Counter(value for block in blocks for value in block.yields)
    uses.update(value for block in blocks for op in block.ops for value in op.reads())
    for block in blocks:
        ops: list[Op] = []
        for op in block.ops:
            if ops and (biased := _merged(ops[-1], op, uses)):
                ops[-1] = biased
            else:
                ops.append(op)
        block.ops = ops


def _merged(first: Op, second: Op, uses: Counter[Value]) -> Nest | None:
    if not isinstance(first, Nest) or not isinstance(second, Nest) or first.kept or second.kept:
        return None
    product = product_of(first)
    if product is None or not isinstance(product.start, Value) or product.start.number != 0:
        return None
    result, second = product.target.base, second.simplified()
    addend = _addend(second, result)
    if addend is None or uses[result] > 1 or product.target.footprint != result.size:
        return None
    target = second.writes[0].target
    placement = locate(product.target, target)
    if placement is None:
        return None
    start = Load(placement.moved(addend, first.sizes), Value(result.dtype))
    write = replace(
        first.writes[0], target=placement.moved(target, first.sizes), start=start.result
    )
    return Nest([start, *first.body], [write])


def _addend(nest: Nest, summed: Value) -> View | None:
    """The other operand, if the nest only adds it to the whole of `summed`."""
    match nest.body, nest.writes:
        case [Load(a, x), Load(b, y), Compute(Prim.ADD, operands, total)], [write]:
            if write.value is not total or set(operands) != {x, y} or not write.target.is_whole:
                return None
            whole = replace(write.target, base=summed)
            other = b if a == whole else a if b == whole else None
            if other and whole.is_whole and other.base not in (summed, IOTA):
                return other
    return None
