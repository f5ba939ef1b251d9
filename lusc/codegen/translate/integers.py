"""Integer ops as primitives that C defines for all the operands that can reach them."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from lusc.codegen.ir.builder import OpBuilder
from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.ranges import limits
from lusc.codegen.ir.values import BOOL, I8, I32, I64, DType, Value
from lusc.codegen.translate.context import Context

Rule = Callable[..., Value | Sequence[Value]]
"""From a context and scalar operands to scalar results."""


def width(dtype: DType) -> int:
    return 1 if dtype == BOOL else 8 * dtype.itemsize


def resize(b: OpBuilder, x: Value, dtype: DType, signed: bool) -> Value:
    """Extends or truncates. Read as signed, a true `i1` is -1."""
    if x.dtype == dtype:
        return x
    if dtype == BOOL:
        return b.compute(Prim.NE, b.compute(Prim.AND, x, 1), 0)
    if x.dtype == BOOL:
        return b.compute(Prim.SELECT, x, b.constant(-1 if signed else 1, dtype), 0)
    extends = dtype.itemsize > x.dtype.itemsize
    return b.compute(Prim.UCONVERT if extends and not signed else Prim.CONVERT, x, dtype=dtype)


def countable(b: OpBuilder, x: Value, signed: bool) -> Value:
    """The value in a type that has arithmetic, which `i1` has not."""
    return resize(b, x, I8, signed) if x.dtype == BOOL else x


_DIRECT = {kind.spelling: kind for kind in (Prim.EQ, Prim.NE, Prim.ULT, Prim.ULE)}
_DIRECT |= {"slt": Prim.LT, "sle": Prim.LE}
_SWAPPED = {"sgt": Prim.LT, "sge": Prim.LE, "ugt": Prim.ULT, "uge": Prim.ULE}


def compare(b: OpBuilder, predicate: str, x: Value, y: Value) -> Value:
    """Builds `arith.cmpi` with one of its predicates."""
    x, y = (countable(b, value, signed=True) for value in (x, y))
    if predicate in _SWAPPED:
        return b.compute(_SWAPPED[predicate], y, x)
    return b.compute(_DIRECT[predicate], x, y)


def _primitive(kind: Prim, ctx: Context, *operands: Value) -> Value:
    return ctx.b.compute(kind, *operands)


def _reading(rule: Rule | Prim, signed: bool) -> Rule:
    """Lets a rule take `i1`, which has no arithmetic of its own, by way of `i8`."""
    apply = partial(_primitive, rule) if isinstance(rule, Prim) else rule

    def widened(ctx: Context, *operands: Value) -> Value | Sequence[Value]:
        if operands[0].dtype != BOOL:
            return apply(ctx, *operands)
        result = apply(ctx, *(resize(ctx.b, x, I8, signed) for x in operands))
        assert isinstance(result, Value)
        return resize(ctx.b, result, BOOL, signed)

    return widened


def _differs(b: OpBuilder, x: Value, number: int) -> Value:
    return b.compute(Prim.NOT, compare(b, "eq", x, b.constant(number, x.dtype)))


def _dividing(rule: Rule | Prim, signed: bool, may_overflow: bool = False) -> Rule:
    divide = _reading(rule, signed)

    def checked(ctx: Context, x: Value, y: Value) -> Value | Sequence[Value]:
        b = ctx.b
        lowest = -(1 << (width(x.dtype) - 1))
        divisor = ctx.guard(_differs(b, y, 0), y, "division by zero")
        if may_overflow and not (other := _differs(b, y, -1)).number:
            fits = b.compute(Prim.OR, _differs(b, x, lowest), other)
            divisor = ctx.guard(fits, divisor, f"{lowest} / -1 overflows")
        return divide(ctx, x, divisor)

    return checked


def _remainder(ctx: Context, x: Value, y: Value) -> Value:
    """The signed remainder. C leaves `INT_MIN % -1` undefined; by 1 it is the same."""
    b = ctx.b
    return b.compute(Prim.REM, x, b.compute(Prim.SELECT, b.compute(Prim.EQ, y, -1), 1, y))


def rounded_quotient(b: OpBuilder, x: Value, y: Value, up: bool) -> Value:
    quotient = b.compute(Prim.DIV, x, y)
    rest = b.compute(Prim.REM, x, y)
    if not up and rest.bounds:
        return quotient  # Neither operand can be negative.
    negative = b.compute(Prim.LT, b.compute(Prim.XOR, rest, y), 0)
    moves = b.compute(
        Prim.AND, b.compute(Prim.NE, rest, 0), b.compute(Prim.NOT, negative) if up else negative
    )
    return b.compute(
        Prim.ADD if up else Prim.SUB, quotient, resize(b, moves, x.dtype, signed=False)
    )


def _unsigned_ceiling(ctx: Context, x: Value, y: Value) -> Value:
    b = ctx.b
    inexact = b.compute(Prim.NE, b.compute(Prim.UREM, x, y), 0)
    return b.compute(
        Prim.ADD, b.compute(Prim.UDIV, x, y), resize(b, inexact, x.dtype, signed=False)
    )


def _shift(kind: Prim, ctx: Context, x: Value, amount: Value) -> Value:
    b = ctx.b
    bits = width(x.dtype)
    fits = b.compute(Prim.ULT, amount, bits)
    shifted = b.compute(kind, x, b.compute(Prim.SELECT, fits, amount, bits - 1))
    return shifted if kind is Prim.SHR else b.compute(Prim.SELECT, fits, shifted, 0)


def _power(ctx: Context, x: Value, exponent: Value) -> Value:
    b = ctx.b
    negative = b.compute(Prim.LT, exponent, 0)
    ok = b.compute(Prim.NOT, b.compute(Prim.AND, negative, b.compute(Prim.EQ, x, 0)))
    x = ctx.guard(ok, x, "division by zero")
    # A reciprocal truncates to 0, except for 1 and -1, where only the parity matters.
    magnitude = b.compute(Prim.SELECT, negative, b.compute(Prim.AND, exponent, 1), exponent)
    vanishes = b.compute(Prim.AND, negative, b.compute(Prim.ULT, 2, b.compute(Prim.ADD, x, 1)))
    return b.compute(Prim.SELECT, vanishes, 0, b.compute(Prim.IPOW, x, magnitude))


def _ones(ctx: Context, x: Value) -> Value:
    """Sums neighbouring fields of bits, twice as wide each time."""
    b = ctx.b
    bits = width(x.dtype)
    for field in _doublings(bits):
        mask = (2**bits - 1) // (2**field + 1)
        upper = b.compute(Prim.AND, b.compute(Prim.USHR, x, field), mask)
        x = b.compute(Prim.ADD, b.compute(Prim.AND, x, mask), upper)
    return x


def _doublings(bits: int) -> list[int]:
    return [1 << n for n in range(bits.bit_length() - 1)]


def _complement(b: OpBuilder, x: Value) -> Value:
    return b.compute(Prim.XOR, x, -1)


def _leading_zeros(ctx: Context, x: Value) -> Value:
    if x.dtype == I32:
        return ctx.b.compute(Prim.LEADING_ZEROS, x)
    for distance in _doublings(width(x.dtype)):
        x = ctx.b.compute(Prim.OR, x, ctx.b.compute(Prim.USHR, x, distance))
    return _ones(ctx, _complement(ctx.b, x))


def _trailing_zeros(ctx: Context, x: Value) -> Value:
    b = ctx.b
    below = x if x.dtype == BOOL else b.compute(Prim.AND, x, b.compute(Prim.SUB, 0, x))
    return _ones(ctx, _complement(b, x) if x.dtype == BOOL else b.compute(Prim.SUB, below, 1))


def _add_with_carry(ctx: Context, x: Value, y: Value) -> Sequence[Value]:
    total = ctx.b.compute(Prim.XOR if x.dtype == BOOL else Prim.ADD, x, y)
    return total, compare(ctx.b, "ult", total, x)


def _full_product(signed: bool, ctx: Context, x: Value, y: Value) -> Sequence[Value]:
    b = ctx.b
    bits = width(x.dtype)
    if bits < 64:
        wide = np.dtype(f"int{max(8, 2 * bits)}")
        product = b.compute(Prim.MUL, *(resize(b, value, wide, signed) for value in (x, y)))
        return [
            resize(b, half, x.dtype, signed)
            for half in (product, b.compute(Prim.USHR, product, bits))
        ]
    high = _high_product(b, x, y)
    for one, other in ((x, y), (y, x)) if signed else ():
        high = b.compute(Prim.SUB, high, b.compute(Prim.AND, b.compute(Prim.SHR, one, 63), other))
    return b.compute(Prim.MUL, x, y), high


def _high_product(b: OpBuilder, x: Value, y: Value) -> Value:
    """The upper half of an unsigned 128-bit product, by long multiplication in base 2^32."""

    def digits(value: Value) -> tuple[Value, Value]:
        return b.compute(Prim.AND, value, 2**32 - 1), b.compute(Prim.USHR, value, 32)

    def multiply_add(p: Value, q: Value, carry: Value) -> Value:
        return b.compute(Prim.ADD, b.compute(Prim.MUL, p, q), carry)

    x0, x1 = digits(x)
    y0, y1 = digits(y)
    middle, first_carry = digits(multiply_add(x1, y0, digits(b.compute(Prim.MUL, x0, y0))[1]))
    _, second_carry = digits(multiply_add(x0, y1, middle))
    return multiply_add(x1, y1, b.compute(Prim.ADD, first_carry, second_carry))


def saturate(b: OpBuilder, x: Value, dtype: DType, signed: bool) -> Value:
    """Converts a float to an integer, clamped to its range.

    From `f32` or `f64`. C converts only what is in range, so the rest goes round it.
    """
    bits = width(dtype)
    held = I8 if dtype == BOOL else dtype
    low, high = (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) if signed else (0, 2**bits - 1)
    above = b.compute(Prim.LE, float(high + 1), x)
    under = b.compute(Prim.LE, x, float(low))
    inside = b.compute(Prim.AND, b.compute(Prim.LT, float(low), x), b.compute(Prim.NOT, above))
    kind = Prim.CONVERT if high <= limits(held)[1] else Prim.UCONVERT
    whole = b.compute(kind, b.compute(Prim.SELECT, inside, x, 0), dtype=held)
    whole = b.compute(Prim.SELECT, above, high, b.compute(Prim.SELECT, under, low, whole))
    return resize(b, whole, dtype, signed)


def to_f64_for_rounding(b: OpBuilder, x: Value, signed: bool) -> Value:
    """An integer as an `f64` that rounds to a 16-bit float just as the integer would."""
    x = resize(b, x, I64, signed)
    # Where an `f64` cannot hold every bit, one sticky bit stands for the lowest twelve.
    sticky = b.compute(
        Prim.AND,
        b.compute(Prim.OR, x, b.compute(Prim.ADD, b.compute(Prim.AND, x, 4095), 4095)),
        -4096,
    )
    fits = b.compute(Prim.ULT, b.compute(Prim.ADD, x, 2**52) if signed else x, 2**53)
    exact = b.compute(Prim.SELECT, fits, x, sticky)
    return b.compute(Prim.CONVERT if signed else Prim.UCONVERT, exact, dtype=np.dtype(float))


_SIGNED: dict[str, Rule | Prim] = {
    "arith.addi": Prim.ADD,
    "arith.subi": Prim.SUB,
    "arith.muli": Prim.MUL,
    "arith.maxsi": Prim.MAX,
    "arith.minsi": Prim.MIN,
    "arith.shrsi": partial(_shift, Prim.SHR),
    "math.absi": lambda ctx, x: ctx.b.compute(Prim.MAX, x, ctx.b.compute(Prim.SUB, 0, x)),
    "math.ipowi": _power,
}
_UNSIGNED: dict[str, Rule | Prim] = {
    "arith.maxui": Prim.UMAX,
    "arith.minui": Prim.UMIN,
    "arith.shli": partial(_shift, Prim.SHL),
    "arith.shrui": partial(_shift, Prim.USHR),
}

RULES: dict[str, Rule] = {
    **{name: _reading(rule, signed=True) for name, rule in _SIGNED.items()},
    **{name: _reading(rule, signed=False) for name, rule in _UNSIGNED.items()},
    **{
        f"arith.{kind.spelling}i": partial(_primitive, kind)
        for kind in (Prim.AND, Prim.OR, Prim.XOR)
    },
    "arith.divsi": _dividing(Prim.DIV, True, may_overflow=True),
    "arith.floordivsi": _dividing(lambda c, x, y: rounded_quotient(c.b, x, y, False), True, True),
    "arith.ceildivsi": _dividing(lambda c, x, y: rounded_quotient(c.b, x, y, True), True, True),
    "arith.remsi": _dividing(_remainder, True),
    "arith.divui": _dividing(Prim.UDIV, False),
    "arith.ceildivui": _dividing(_unsigned_ceiling, False),
    "arith.remui": _dividing(Prim.UREM, False),
    "arith.addui_extended": _add_with_carry,
    "arith.mulsi_extended": partial(_full_product, True),
    "arith.mului_extended": partial(_full_product, False),
    "math.ctpop": _ones,
    "math.ctlz": _leading_zeros,
    "math.cttz": _trailing_zeros,
}
