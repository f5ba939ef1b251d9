"""Loads, multiplies and sums in the type of a sum, one element at a time or a vector."""

from dataclasses import dataclass

from lusc.codegen import c
from lusc.codegen.ir.values import DType, is_integer, short_name
from lusc.codegen.writing.helium import vectors_for
from lusc.codegen.writing.unit import Unit


@dataclass(frozen=True)
class SparseArithmetic:
    """A method's `lanes` is 1 or the target's. Integers are unsigned, where wrapping is defined."""

    unit: Unit
    total: DType
    lanes: int

    def type(self, lanes: int) -> str:
        if lanes > 1:
            self.unit.include("vector.h")
            return "lus_vu32" if is_integer(self.total) else f"lus_v{short_name(self.total)}"
        if is_integer(self.total):
            return "uint64_t" if self.total.itemsize == 8 else "uint32_t"
        return c.storage_type(self.total)

    def splat(self, x: c.Term, lanes: int) -> c.Expr:
        scalar = c.Cast(self.type(1), x)
        return c.call(f"{self.type(lanes)}_splat", scalar) if lanes > 1 else scalar

    def zero(self, lanes: int) -> c.Expr:
        return self.splat(0, lanes)

    def load(self, pointer: c.Expr, dtype: DType, count: int, lanes: int) -> c.Expr:
        """`count` neighbouring elements, widened."""
        if lanes == 1:
            return c.Cast(self.type(1), pointer[0])
        loaded = vectors_for(self.unit, self.total.itemsize).load(pointer, dtype, 1, count)
        return c.Cast(self.type(lanes), loaded)

    def accumulate(self, total: c.Expr, x: c.Expr, y: c.Expr, lanes: int) -> c.Statement:
        if is_integer(self.total):
            return c.Assign(total, x * y, "+=")
        routine = f"lus_{'v' * (lanes > 1)}{short_name(self.total)}_fma"
        return c.Assign(total, c.call(routine, x, y, total))

    def summed(self, x: c.Expr, lanes: int) -> c.Expr:
        return c.call(f"{self.type(lanes)}_sum", x) if lanes > 1 else x
