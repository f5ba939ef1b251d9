"""The vectors of x86 and AArch64, with the integer instructions that C's operators do not reach."""

from collections.abc import Sequence

from lusc.codegen import c
from lusc.codegen.ir.ops import Compute
from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.ranges import Bounds, known_bounds, limits
from lusc.codegen.ir.values import I8, I16, I32, DType, is_integer, short_name
from lusc.codegen.writing.vectors import Vectors

LANE_RESCALINGS = Prim.RESCALE_TWICE, Prim.RESCALE_ONCE
_HALF = 2**30
"""As a multiplier."""


class IntegerLanes(Vectors):
    """Its lanes are 4 bytes wide. A store to `i8` or `i16` saturates."""

    def computes(self, op: Compute) -> bool:
        # Compilers turn a division by a constant into a product.
        is_quotient = op.kind is Prim.DIV and op.result.dtype == I32
        is_by_constant = is_quotient and (op.operands[1].number or 0) > 0
        return op.kind in LANE_RESCALINGS or is_by_constant or super().computes(op)

    def expression(self, op: Compute, operands: Sequence[c.Expr]) -> c.Expr:
        if not all(is_integer(each.dtype) for each in (*op.operands, op.result)):
            return super().expression(op, operands)
        if op.kind in LANE_RESCALINGS:
            return self.rescaled(op.kind, operands, [*map(known_bounds, op.operands)])
        if op.kind in (Prim.MAX, Prim.MIN):
            return self.routine(op.kind.spelling, *operands)
        low, high = known_bounds(op.operands[0])
        least, greatest = limits(op.result.dtype)
        if op.kind is Prim.CONVERT and least <= low and high <= greatest:
            return operands[0]
        return super().expression(op, operands)

    def routine(self, name: str, *operands: c.Term) -> c.Expr:
        """Calls a function of integer_lanes.h or rescale_integers.h."""
        self.unit.include("rescale_integers.h")
        return c.Call(f"lus_vi32_{name}", operands)

    def rescaled(self, kind: Prim, operands: Sequence[c.Expr], bounds: Sequence[Bounds]) -> c.Expr:
        """Spells `RESCALE_TWICE` or `RESCALE_ONCE`, as briefly as the operands' bounds allow."""
        x, multiplier, shift = operands
        numbers, multipliers, shifts = bounds
        if kind is Prim.RESCALE_ONCE and shifts[1] <= -2:
            upper = self.routine("upper_product", x, multiplier)
            return self.routine("shifted_to_nearest", upper, -1 - shift)
        if kind is Prim.RESCALE_ONCE or shifts[0] < 0 <= shifts[1]:
            return self.routine(kind.spelling, *operands)
        if shifts[1] <= -2 and min(numbers[0], multipliers[0]) >= 0:
            halved = self.routine("halved_product", x, multiplier)
            return self.routine("shifted_to_nearest", halved, -1 - shift)
        if shifts[1] > 0:
            x = self.routine("raised", x, shift)
        if multipliers == (_HALF, _HALF):
            x = self.routine("halved", x)
        else:
            x = self.routine("rounded_product", x, multiplier)
        if shifts[1] >= 0:
            return x
        is_small = max(map(abs, numbers)) < _HALF
        return self.routine("small_lowered" if is_small else "lowered", x, shift)

    def load(self, pointer: c.Expr, dtype: DType, stride: int, count: int) -> c.Expr:
        if stride == 1 and dtype in (I8, I16):
            return self.routine(f"load_{short_name(dtype)}", pointer, count)
        return super().load(pointer, dtype, stride, count)

    def store(
        self, pointer: c.Expr, x: c.Expr, dtype: DType, stride: int, count: int
    ) -> list[c.Statement]:
        if stride == 1 and dtype in (I8, I16):
            return [c.Do(self.routine(f"store_{short_name(dtype)}", pointer, x, count))]
        return super().store(pointer, x, dtype, stride, count)
