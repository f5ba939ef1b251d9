"""Integer ops as primitives that C defines for all the operands that can reach them."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from lusc.codegen.ir.builder import Builder
from lusc.codegen.ir.ranges import limits
from lusc.codegen.ir.values import BOOL, I8, I64, DType, Value
from lusc.codegen.translate.context import Context

Rule = Callable[..., Value | Sequence[Value]]
"""From a context and scalar operands to scalar results."""


def width(dtype: DType) -> int:
    return 1 if dtype == BOOL else 8 * dtype.itemsize


def resize(b: Builder, x: Value, dtype: DType, signed: bool) -> Value:
    """Extends or truncates. Read as signed, a true `i1` is -1."""
    if x.dtype == dtype:
        return x
    if dtype == BOOL:
        return b.compute("ne", b.compute("and", x, 1), 0)
    if x.dtype == BOOL:
        return b.compute("select", x, b.constant(-1 if signed else 1, dtype), 0)
    extends = dtype.itemsize > x.dtype.itemsize
    return b.compute("uconvert" if extends and not signed else "convert", x, dtype=dtype)


def countable(b: Builder, x: Value, signed: bool) -> Value:
    """In a type that has arithmetic, which `i1` has not."""
    return resize(b, x, I8, signed) if x.dtype == BOOL else x


def compare(b: Builder, predicate: str, x: Value, y: Value) -> Value:
    x, y = (countable(b, value, signed=True) for value in (x, y))
    if predicate in ("eq", "ne"):
        return b.compute(predicate, x, y)
    kind = predicate.removeprefix("s")
    return b.compute(kind.replace("g", "l"), y, x) if "g" in kind else b.compute(kind, x, y)


def _primitive(kind: str, ctx: Context, *operands: Value) -> Value:
    return ctx.b.compute(kind, *operands)


def _reading(rule: Rule | str, signed: bool) -> Rule:
    """Lets a rule take `i1`, which has no arithmetic of its own, by way of `i8`."""
    apply = partial(_primitive, rule) if isinstance(rule, str) else rule

    def widened(ctx: Context, *operands: Value) -> Value | Sequence[Value]:
        if operands[0].dtype != BOOL:
            return apply(ctx, *operands)
        result = apply(ctx, *(resize(ctx.b, x, I8, signed) for x in operands))
        assert isinstance(result, Value)
        return resize(ctx.b, result, BOOL, signed)

    return widened


def _differs(b: Builder, x: Value, number: int) -> Value:
    return b.compute("not", compare(b, "eq", x, b.constant(number, x.dtype)))


def _dividing(rule: Rule | str, signed: bool, may_overflow: bool = False) -> Rule:
    divide = _reading(rule, signed)

    def checked(ctx: Context, x: Value, y: Value) -> Value | Sequence[Value]:
        b, lowest = ctx.b, -(1 << (width(x.dtype) - 1))
        divisor = ctx.guard(_differs(b, y, 0), y, "division by zero")
        if may_overflow and not (other := _differs(b, y, -1)).number:
            fits = b.compute("or", _differs(b, x, lowest), other)
            divisor = ctx.guard(fits, divisor, f"{lowest} / -1 overflows")
        return divide(ctx, x, divisor)

    return checked


def _remainder(ctx: Context, x: Value, y: Value) -> Value:
    """C leaves `INT_MIN % -1` undefined; by 1 the remainder is the same."""
    b = ctx.b
    return b.compute("rem", x, b.compute("select", b.compute("eq", y, -1), 1, y))


def rounded_quotient(b: Builder, x: Value, y: Value, up: bool) -> Value:
    quotient, rest = b.compute("div", x, y), b.compute("rem", x, y)
    if not up and rest.bounds:
        return quotient  # Neither operand can be negative.
    negative = b.compute("lt", b.compute("xor", rest, y), 0)
    moves = b.compute(
        "and", b.compute("ne", rest, 0), b.compute("not", negative) if up else negative
    )
    return b.compute("add" if up else "sub", quotient, resize(b, moves, x.dtype, signed=False))


def _unsigned_ceiling(ctx: Context, x: Value, y: Value) -> Value:
    b = ctx.b
    inexact = b.compute("ne", b.compute("urem", x, y), 0)
    return b.compute("add", b.compute("udiv", x, y), resize(b, inexact, x.dtype, signed=False))


def _shift(kind: str, ctx: Context, x: Value, amount: Value) -> Value:
    b, bits = ctx.b, width(x.dtype)
    fits = b.compute("ult", amount, bits)
    shifted = b.compute(kind, x, b.compute("select", fits, amount, bits - 1))
    return shifted if kind == "shr" else b.compute("select", fits, shifted, 0)


def _power(ctx: Context, x: Value, exponent: Value) -> Value:
    b = ctx.b
    negative = b.compute("lt", exponent, 0)
    ok = b.compute("not", b.compute("and", negative, b.compute("eq", x, 0)))
    x = ctx.guard(ok, x, "division by zero")
    # A reciprocal truncates to 0, except for 1 and -1, where only the parity matters.
    magnitude = b.compute("select", negative, b.compute("and", exponent, 1), exponent)
    vanishes = b.compute("and", negative, b.compute("ult", 2, b.compute("add", x, 1)))
    return b.compute("select", vanishes, 0, b.compute("ipow", x, magnitude))


def _ones(ctx: Context, x: Value) -> Value:
    """Sums neighbouring fields of bits, twice as wide each time."""
    b, bits = ctx.b, width(x.dtype)
    for field in _doublings(bits):
        mask = (2**bits - 1) // (2**field + 1)
        upper = b.compute("and", b.compute("ushr", x, field), mask)
        x = b.compute("add", b.compute("and", x, mask), upper)
    return x


def _doublings(bits: int) -> list[int]:
    return [1 << n for n in range(bits.bit_length() - 1)]


def _complement(b: Builder, x: Value) -> Value:
    return b.compute("xor", x, -1)


def _leading_zeros(ctx: Context, x: Value) -> Value:
    for distance in _doublings(width(x.dtype)):
        x = ctx.b.compute("or", x, ctx.b.compute("ushr", x, distance))
    return _ones(ctx, _complement(ctx.b, x))


def _trailing_zeros(ctx: Context, x: Value) -> Value:
    b = ctx.b
    below = x if x.dtype == BOOL else b.compute("and", x, b.compute("sub", 0, x))
    return _ones(ctx, _complement(b, x) if x.dtype == BOOL else b.compute("sub", below, 1))


def _add_with_carry(ctx: Context, x: Value, y: Value) -> Sequence[Value]:
    total = ctx.b.compute("xor" if x.dtype == BOOL else "add", x, y)
    return total, compare(ctx.b, "ult", total, x)


def _full_product(signed: bool, ctx: Context, x: Value, y: Value) -> Sequence[Value]:
    b, bits = ctx.b, width(x.dtype)
    if bits < 64:
        wide = np.dtype(f"int{max(8, 2 * bits)}")
        product = b.compute("mul", *(resize(b, value, wide, signed) for value in (x, y)))
        return [
            resize(b, half, x.dtype, signed) for half in (product, b.compute("ushr", product, bits))
        ]
    high = _high_product(b, x, y)
    for one, other in ((x, y), (y, x)) if signed else ():
        high = b.compute("sub", high, b.compute("and", b.compute("shr", one, 63), other))
    return b.compute("mul", x, y), high


def _high_product(b: Builder, x: Value, y: Value) -> Value:
    """The upper half of an unsigned 128-bit product, by long multiplication in base 2^32."""

    def digits(value: Value) -> tuple[Value, Value]:
        return b.compute("and", value, 2**32 - 1), b.compute("ushr", value, 32)

    def multiply_add(p: Value, q: Value, carry: Value) -> Value:
        return b.compute("add", b.compute("mul", p, q), carry)

    (x0, x1), (y0, y1) = digits(x), digits(y)
    middle, first_carry = digits(multiply_add(x1, y0, digits(b.compute("mul", x0, y0))[1]))
    _, second_carry = digits(multiply_add(x0, y1, middle))
    return multiply_add(x1, y1, b.compute("add", first_carry, second_carry))


def saturate(b: Builder, x: Value, dtype: DType, signed: bool) -> Value:
    """From `f32` or `f64`. C converts only what is in range, so the rest goes round it."""
    bits, held = width(dtype), I8 if dtype == BOOL else dtype
    low, high = (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) if signed else (0, 2**bits - 1)
    above, under = b.compute("le", float(high + 1), x), b.compute("le", x, float(low))
    inside = b.compute("and", b.compute("lt", float(low), x), b.compute("not", above))
    kind = "convert" if high <= limits(held)[1] else "uconvert"
    whole = b.compute(kind, b.compute("select", inside, x, 0), dtype=held)
    whole = b.compute("select", above, high, b.compute("select", under, low, whole))
    return resize(b, whole, dtype, signed)


def to_f64_for_rounding(b: Builder, x: Value, signed: bool) -> Value:
    """An integer as an `f64` that rounds to a 16-bit float just as the integer would."""
    x = resize(b, x, I64, signed)
    # Where an `f64` cannot hold every bit, one sticky bit stands for the lowest twelve.
    sticky = b.compute(
        "and", b.compute("or", x, b.compute("add", b.compute("and", x, 4095), 4095)), -4096
    )
    fits = b.compute("ult", b.compute("add", x, 2**52) if signed else x, 2**53)
    exact = b.compute("select", fits, x, sticky)
    return b.compute("convert" if signed else "uconvert", exact, dtype=np.dtype(float))


_SIGNED: dict[str, Rule | str] = {
    "arith.addi": "add",
    "arith.subi": "sub",
    "arith.muli": "mul",
    "arith.maxsi": "max",
    "arith.minsi": "min",
    "arith.shrsi": partial(_shift, "shr"),
    "math.absi": lambda ctx, x: ctx.b.compute("max", x, ctx.b.compute("sub", 0, x)),
    "math.ipowi": _power,
}
_UNSIGNED: dict[str, Rule | str] = {
    "arith.maxui": "umax",
    "arith.minui": "umin",
    "arith.shli": partial(_shift, "shl"),
    "arith.shrui": partial(_shift, "ushr"),
}

RULES: dict[str, Rule] = {
    **{name: _reading(rule, signed=True) for name, rule in _SIGNED.items()},
    **{name: _reading(rule, signed=False) for name, rule in _UNSIGNED.items()},
    **{f"arith.{kind}i": partial(_primitive, kind) for kind in ("and", "or", "xor")},
    "arith.divsi": _dividing("div", True, may_overflow=True),
    "arith.floordivsi": _dividing(lambda c, x, y: rounded_quotient(c.b, x, y, False), True, True),
    "arith.ceildivsi": _dividing(lambda c, x, y: rounded_quotient(c.b, x, y, True), True, True),
    "arith.remsi": _dividing(_remainder, True),
    "arith.divui": _dividing("udiv", False),
    "arith.ceildivui": _dividing(_unsigned_ceiling, False),
    "arith.remui": _dividing("urem", False),
    "arith.addui_extended": _add_with_carry,
    "arith.mulsi_extended": partial(_full_product, True),
    "arith.mului_extended": partial(_full_product, False),
    "math.ctpop": _ones,
    "math.ctlz": _leading_zeros,
    "math.cttz": _trailing_zeros,
}
