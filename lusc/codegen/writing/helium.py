"""Helium's vectors, where they have instructions that C's operators do not reach."""

from collections.abc import Sequence
from typing import NamedTuple

from lusc.codegen import c
from lusc.codegen.ir.ops import Compute
from lusc.codegen.ir.primitives import ROUNDINGS, Prim
from lusc.codegen.ir.ranges import known_bounds, limits
from lusc.codegen.ir.values import F32, I8, I16, I32, DType, Value, is_integer, short_name
from lusc.codegen.writing.integer_lanes import LANE_RESCALINGS, IntegerLanes
from lusc.codegen.writing.unit import Unit
from lusc.codegen.writing.vectors import Vectors

_GATHERED = I8, I16, I32, F32
_COMPARISONS = {"<": "lt", "==": "eq", "!=": "ne"}
_SPELLED = Prim.ADD, Prim.SUB, Prim.MUL, Prim.DIV, Prim.LT, Prim.LE, Prim.EQ, Prim.NE
_FLOAT_ROUTINES = {kind: kind.spelling for kind in (*_SPELLED, *ROUNDINGS)} | {
    Prim.ROUNDED_MUL: "mul"
}
_BIT_MOVES = Prim.SELECT, Prim.NEG, Prim.FABS, Prim.COPYSIGN, Prim.BITCAST, Prim.RESCALE_FLOAT


def vectors_for(unit: Unit, width: int) -> Vectors:
    """The vectors of a unit's target whose lanes are `width` bytes wide."""
    if unit.target.has_helium:
        return HeliumVectors(unit, width)
    return (IntegerLanes if width == 4 else Vectors)(unit, width)


def may_flush(op: Compute) -> bool:
    """Whether in Helium's lanes a subnormal operand or result could change what it gives."""
    return op.kind not in _BIT_MOVES and any(each.dtype == F32 for each in op.operands)


class HeliumVectors(Vectors):
    def computes(self, op: Compute) -> bool:
        return op.kind in LANE_RESCALINGS or _is_short_division(op) or super().computes(op)

    def expression(self, op: Compute, operands: Sequence[c.Expr]) -> c.Expr:
        self.unit.include("helium.h")
        if op.kind in LANE_RESCALINGS:
            pairs = zip(operands[1:], op.operands[1:], strict=True)
            multiplier, shift = (LaneFactor(lanes, *_bounds(value)) for lanes, value in pairs)
            return rescaled(op.kind, operands[0], multiplier, shift)
        if _is_short_division(op):
            return _divided(operands[0], op.operands[1].number)
        if op.kind is Prim.RESCALE_FLOAT:
            return c.Call("lus_helium_rescale_float", operands)
        are_integers = all(is_integer(each.dtype) for each in (*op.operands, op.result))
        if are_integers and op.kind in (Prim.MAX, Prim.MIN):
            return c.Call(f"lus_vi32_{op.kind.spelling}", operands)
        if are_integers and op.kind is Prim.CONVERT and _fits(op.operands[0], op.result.dtype):
            return operands[0]
        types = {each.dtype for each in op.operands}
        if types == {F32} and op.kind in _FLOAT_ROUTINES:
            return c.Call(f"lus_vf32_{_FLOAT_ROUTINES[op.kind]}", operands)
        if op.kind is Prim.CONVERT and op.result.dtype == F32 and all(map(is_integer, types)):
            return c.Call("lus_vf32_from_integers", operands)
        return super().expression(op, operands)

    def compare_floats(self, operator: str, x: c.Expr, y: c.Expr) -> c.Expr:
        if operator == ">":
            return c.call("lus_vf32_lt", y, x)
        return c.call(f"lus_vf32_{_COMPARISONS[operator]}", x, y)

    def load(self, pointer: c.Expr, dtype: DType, stride: int, count: int) -> c.Expr:
        self.unit.include("helium.h")
        if stride != 1 and dtype in _GATHERED:
            return c.call(f"lus_gather_{short_name(dtype)}", pointer, stride, count)
        if dtype in (I8, I16):
            return c.call(f"lus_load_{short_name(dtype)}", pointer, count)
        return super().load(pointer, dtype, stride, count)

    def store(
        self, pointer: c.Expr, x: c.Expr, dtype: DType, stride: int, count: int
    ) -> list[c.Statement]:
        self.unit.include("helium.h")
        if stride != 1 and dtype in _GATHERED:
            return [c.Do(c.call(f"lus_scatter_{short_name(dtype)}", pointer, x, stride, count))]
        if dtype in (I8, I16):
            return [c.Do(c.call(f"lus_store_{short_name(dtype)}", pointer, x, count))]
        return super().store(pointer, x, dtype, stride, count)


class NarrowLanes(Vectors):
    """Lanes of one or two bytes, for integers that are only moved and clamped, as in a max pool."""

    def holds(self, value: Value) -> bool:
        return value.dtype in (I8, I16, I32) and super().holds(value)

    def computes(self, op: Compute) -> bool:
        return op.kind in (Prim.MAX, Prim.MIN, Prim.CONVERT) and super().computes(op)

    def type(self, dtype: DType) -> str:
        self.unit.include("helium_narrow.h")
        return self.mask

    def expression(self, op: Compute, operands: Sequence[c.Expr]) -> c.Expr:
        if op.kind is Prim.CONVERT:
            return super().expression(op, operands)
        return c.Call(f"{self.mask}_{op.kind.spelling}", operands)


def _is_short_division(op: Compute) -> bool:
    """Whether it divides at most 31 bits by a constant, as the mean of a pool does."""
    if op.kind is not Prim.DIV or op.result.dtype != I32:
        return False
    low, high = _bounds(op.operands[0])
    return (op.operands[1].number or 0) > 1 and low >= -(2**30) and high < 2**30


def _divided(x: c.Expr, divisor: int) -> c.Expr:
    """Multiplies by a reciprocal that is a little too large, and rounds toward zero."""
    bits = (divisor - 1).bit_length()
    floored = c.call("lus_floored_product_by", x, 2 ** (30 + bits) // divisor + 1)
    return c.Binary(">>", floored, bits - 1) - c.Binary(">>", x, 31)


def _bounds(value: Value) -> tuple[int, int]:
    if value.number is not None:
        return value.number, value.number
    return known_bounds(value)


def _fits(value: Value, dtype: DType) -> bool:
    low, high = _bounds(value)
    return limits(dtype)[0] <= low and high <= limits(dtype)[1]


class LaneFactor(NamedTuple):
    """A vector of `i32`, with the least and the greatest that a lane can be."""

    lanes: c.Expr
    low: int
    high: int


def rescaled(
    kind: Prim, x: c.Expr, multiplier: LaneFactor, shift: LaneFactor, is_rectified: bool = False
) -> c.Expr:
    """Spells `RESCALE_TWICE` or `RESCALE_ONCE`. If `is_rectified`, a result below 0 may be off."""
    if shift.high < 0 and kind is Prim.RESCALE_ONCE:
        return _by("rounded_shift", _by("floored_product", x, multiplier), shift)
    if shift.high < 0:
        x = _by("rounded_product", x, multiplier)
        return _by("rounded_shift", x if is_rectified else c.call("lus_nudged", x), shift)
    if shift.low >= 0 and kind is Prim.RESCALE_TWICE:
        raised = _by("rounded_shift", x, shift) if shift.high else x
        return _by("rounded_product", raised, multiplier)
    return c.call(f"lus_helium_{kind.spelling}", x, multiplier.lanes, shift.lanes)


def _by(routine: str, x: c.Expr, factor: LaneFactor) -> c.Expr:
    if factor.low == factor.high:
        return c.call(f"lus_{routine}_by", x, c.literal(factor.low, I32))
    return c.call(f"lus_{routine}", x, factor.lanes)
