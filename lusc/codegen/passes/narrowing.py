"""Has a contraction read narrow integers itself, in place of a widened copy of them.

So a sign extension ahead of it goes, and the subtraction of a constant becomes its zero point.
"""

from dataclasses import replace

from lusc.codegen.ir.contraction import Contraction, Factor
from lusc.codegen.ir.ops import Block, Compute, Load
from lusc.codegen.ir.placement import locate
from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.ranges import limits
from lusc.codegen.ir.uses import Uses
from lusc.codegen.ir.values import I8, I16, Value, View, is_integer


def narrow_factors(body: Block) -> None:
    """Rewrites the factors. The nests that widened them are left for pruning."""
    uses = Uses(body)
    for block in body.walk():
        for op in block.ops:
            if isinstance(op, Contraction) and is_integer(op.epilogue.total.dtype):
                op.lhs = _narrowed(op.lhs, uses)
                op.rhs = _narrowed(op.rhs, uses)
                op.lhs = _fitted(op.lhs, op.rhs)
                op.rhs = _fitted(op.rhs, op.lhs)


def _fitted(factor: Factor, other: Factor) -> Factor:
    """Wide static weights as `i16`, if they fit and meet narrow integers."""
    data = factor.source.base.data
    is_wide = factor.dtype.itemsize > I16.itemsize and not factor.zero_point
    if data is None or not is_wide or other.dtype not in (I8, I16):
        return factor
    narrow = data.astype(I16)
    if (narrow != data).any():
        return factor
    return replace(factor, source=replace(factor.source, base=Value.of(narrow)))


def _narrowed(factor: Factor, uses: Uses) -> Factor:
    zero_point = 0
    found = _last_step(factor.source, uses)
    if found and not factor.zero_point:
        step, operand = found
        if step.kind is Prim.SUB and step.operands[1].number is not None:
            zero_point = step.operands[1].number
            found = _last_step(operand, uses)
    if found is None or not found[0].is_extension:
        return factor
    narrow = found[1]
    low, high = limits(narrow.dtype)
    if not low <= zero_point <= high:
        return factor  # The difference might have wrapped, and the padding would not fit.
    return replace(factor, source=narrow, zero_point=factor.zero_point + zero_point)


def _last_step(view: View, uses: Uses) -> tuple[Compute, View] | None:
    """The one primitive that made these elements, and the view that it made them of."""
    maker = uses.elementwise_maker(view.base)
    if maker is None:
        return None
    maker = maker.simplified()
    (write,) = maker.writes
    match maker.body:
        case [Load() as load, Compute() as step] if step.result is write.value:
            placement = locate(view, write.target)
            if placement and maker.is_strided(load) and step.operands[0] is load.result:
                return step, placement.moved(load.view, view.shape)
    return None
