"""Vectors shorter than the target's, for a few `f32` activations that a recurrence waits for.

They give the same bits, and a processor divides and moves them sooner than whole ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from lusc.codegen import c
from lusc.codegen.ir.ops import Compute
from lusc.codegen.ir.primitives import MULTIPLY_ADDS, Prim
from lusc.codegen.ir.values import F32, DType, Value
from lusc.codegen.writing.vectors import Vectors

ACTIVATIONS = frozenset({Prim.SIGMOID, Prim.TANH})
_ARITHMETIC = {Prim.ADD, Prim.SUB, Prim.MUL, Prim.DIV, Prim.NEG, Prim.EXACT_FMA, *MULTIPLY_ADDS}


@dataclass(frozen=True)
class ShortVectors(Vectors):
    """Spells arithmetic and activations on `count` lanes of `f32`, which are loaded in order."""

    count: int

    @property
    def lanes(self) -> int:
        return self.count

    def type(self, dtype: DType) -> str:
        return self.unit.include_for_lanes("exp.h", self.count) + "vf32"

    def holds(self, value: Value) -> bool:
        return value.dtype == F32

    def computes(self, op: Compute) -> bool:
        return op.kind in ACTIVATIONS | _ARITHMETIC and super().computes(op)

    def expression(self, op: Compute, operands: Sequence[c.Expr]) -> c.Expr:
        if op.kind in ACTIVATIONS:
            return c.Call(f"{self.type(F32)}_{op.kind.spelling}", operands)
        return super().expression(op, operands)
