"""Floating-point ops as primitives. A 16-bit float is widened, and rounded after each op."""

from functools import partial

import ml_dtypes
import numpy as np

from lusc.codegen.ir.builder import OpBuilder
from lusc.codegen.ir.primitives import IGNORING_NAN, MAXIMA, Prim
from lusc.codegen.ir.values import BOOL, F32, F64, I64, DType, Value, is_half
from lusc.codegen.translate.context import Context
from lusc.codegen.translate.integers import Rule, resize, saturate, to_f64_for_rounding


def widen(b: OpBuilder, x: Value) -> Value:
    if is_half(x.dtype) and x.data is not None:
        return b.constant(x.data[0], F32)
    return b.compute(Prim.CONVERT, x, dtype=F32) if is_half(x.dtype) else x


def convert(b: OpBuilder, x: Value, dtype: DType) -> Value:
    if x.dtype == dtype:
        return x
    x = widen(b, x)
    return x if x.dtype == dtype else b.compute(Prim.CONVERT, x, dtype=dtype)


def from_integer(b: OpBuilder, x: Value, dtype: DType, signed: bool) -> Value:
    if x.dtype == BOOL:
        return b.compute(Prim.SELECT, x, b.constant(-1 if signed else 1, dtype), 0)
    if is_half(dtype):
        return convert(b, to_f64_for_rounding(b, x, signed), dtype)
    return b.compute(Prim.CONVERT if signed else Prim.UCONVERT, x, dtype=dtype)


def to_integer(b: OpBuilder, x: Value, dtype: DType, signed: bool) -> Value:
    return saturate(b, widen(b, x), dtype, signed)


_DIRECT = {"oeq": Prim.EQ, "olt": Prim.LT, "ole": Prim.LE, "une": Prim.NE}
_SWAPPED = {"ogt": Prim.LT, "oge": Prim.LE}
_OPPOSITES = {"ueq": "one", "ugt": "ole", "uge": "olt", "ult": "oge", "ule": "ogt", "uno": "ord"}


def compare(b: OpBuilder, predicate: str, x: Value, y: Value) -> Value:
    x = widen(b, x)
    y = widen(b, y)
    match predicate:
        case "true" | "false":
            return b.constant(predicate == "true", BOOL)
        case "oeq" | "olt" | "ole" | "une":
            return b.compute(_DIRECT[predicate], x, y)
        case "ogt" | "oge":
            return b.compute(_SWAPPED[predicate], y, x)
        case "one":
            return b.compute(Prim.OR, b.compute(Prim.LT, x, y), b.compute(Prim.LT, y, x))
        case "ord":
            return b.compute(Prim.AND, b.compute(Prim.EQ, x, x), b.compute(Prim.EQ, y, y))
        case _:
            return b.compute(Prim.NOT, compare(b, _OPPOSITES[predicate], x, y))


def in_f32(rule: Rule | Prim) -> Rule:
    def apply(ctx: Context, *operands: Value) -> Value:
        b = ctx.b
        wide = [widen(ctx.b, x) for x in operands]
        result = b.compute(rule, *wide) if isinstance(rule, Prim) else rule(b, *wide)
        assert isinstance(result, Value)
        return result if result.dtype == BOOL else convert(b, result, operands[0].dtype)

    return apply


def _fused(ctx: Context, *operands: Value) -> Value:
    """`math.fma`, which unlike `Prim.FMA` rounds once on every target."""
    b = ctx.b
    dtype = operands[0].dtype
    if not is_half(dtype):
        return b.compute(Prim.EXACT_FMA, *operands)
    # In `f64` the product is exact, and Knuth's two-sum gives what the addition loses.
    x, y, addend = (convert(b, operand, F64) for operand in operands)
    product = b.compute(Prim.MUL, x, y)
    total = b.compute(Prim.ADD, product, addend)
    kept = b.compute(Prim.SUB, total, product)
    lost = (
        b.compute(Prim.SUB, product, b.compute(Prim.SUB, total, kept)),
        b.compute(Prim.SUB, addend, kept),
    )
    return convert(b, _to_odd(b, total, b.compute(Prim.ADD, *lost)), dtype)


def _to_odd(b: OpBuilder, total: Value, error: Value) -> Value:
    """The odd neighbour of an inexact `f64`, after which a second rounding does no harm."""
    bits, error_bits = (b.compute(Prim.BITCAST, x, dtype=I64) for x in (total, error))
    inward = b.compute(
        Prim.ADD, bits, b.compute(Prim.SHR, b.compute(Prim.XOR, bits, error_bits), 63)
    )
    odd = b.compute(Prim.BITCAST, b.compute(Prim.OR, inward, 1), dtype=F64)
    return b.compute(Prim.SELECT, b.compute(Prim.LT, 0, b.compute(Prim.FABS, error)), odd, total)


def _power(b: OpBuilder, x: Value, y: Value) -> Value:
    return b.compute(Prim.MUL, x, x) if y.number == 2 else b.compute(Prim.POW, x, y)


def _integer_power(ctx: Context, x: Value, exponent: Value) -> Value:
    b = ctx.b
    if exponent.number == 2:
        return convert(b, b.compute(Prim.MUL, widen(b, x), widen(b, x)), x.dtype)
    # An `f64` may not hold the exponent's last bit, on which the sign depends.
    n = resize(b, exponent, I64, signed=True)
    base = convert(b, x, F64)
    size = b.compute(Prim.POW, b.compute(Prim.FABS, base), b.compute(Prim.CONVERT, n, dtype=F64))
    odd = resize(b, n, BOOL, signed=False)
    return convert(
        b, b.compute(Prim.SELECT, odd, b.compute(Prim.COPYSIGN, size, base), size), x.dtype
    )


def _is_normal(ctx: Context, x: Value) -> Value:
    b = ctx.b
    size = ctx.b.compute(Prim.FABS, widen(ctx.b, x))
    least = float(ml_dtypes.finfo(x.dtype).smallest_normal)
    return b.compute(Prim.AND, b.compute(Prim.LE, least, size), b.compute(Prim.LT, size, np.inf))


def _extreme(kind: Prim, b: OpBuilder, x: Value, y: Value) -> Value:
    """A maximum or minimum. Against a constant, one comparison settles NaN and zeros too."""
    x, limit = (y, x) if x.data is not None else (x, y)
    if limit.data is None or np.isnan(limit.number):
        return b.compute(kind, x, limit)
    is_max = kind in MAXIMA
    limit_wins_ties = limit.number == 0 and bool(np.signbit(limit.number)) != is_max
    low, high = (x, limit) if is_max else (limit, x)
    if kind in IGNORING_NAN:
        x_wins = b.compute(Prim.LT if limit_wins_ties else Prim.LE, high, low)
        return b.compute(Prim.SELECT, x_wins, x, limit)
    return b.compute(
        Prim.SELECT, b.compute(Prim.LE if limit_wins_ties else Prim.LT, low, high), limit, x
    )


def _size_is(kind: Prim, b: OpBuilder, x: Value) -> Value:
    return b.compute(kind, b.compute(Prim.FABS, x), np.inf)


_LIBRARY = (
    *(Prim.SIN, Prim.COS, Prim.TAN, Prim.ASIN, Prim.ACOS, Prim.ATAN, Prim.ATAN2),
    *(Prim.SINH, Prim.COSH, Prim.TANH, Prim.ASINH, Prim.ACOSH, Prim.ATANH),
    *(Prim.EXP, Prim.EXP2, Prim.EXPM1, Prim.LOG, Prim.LOG2, Prim.LOG10, Prim.LOG1P),
    *(Prim.SQRT, Prim.CBRT, Prim.ERF, Prim.ERFC),
    *(Prim.CEIL, Prim.FLOOR, Prim.TRUNC, Prim.ROUND, Prim.COPYSIGN),
)
_WIDENED: dict[str, Rule | Prim] = {
    **{f"math.{kind.spelling}": kind for kind in _LIBRARY},
    **{
        f"arith.{kind.spelling}f": kind
        for kind in (Prim.ADD, Prim.SUB, Prim.MUL, Prim.DIV, Prim.NEG)
    },
    "arith.maxnumf": partial(_extreme, Prim.MAXNUM),
    "arith.minnumf": partial(_extreme, Prim.MINNUM),
    "arith.maximumf": partial(_extreme, Prim.MAX),
    "arith.minimumf": partial(_extreme, Prim.MIN),
    "arith.remf": Prim.FMOD,
    "math.absf": Prim.FABS,
    "math.roundeven": Prim.RINT,
    "math.powf": _power,
    "math.rsqrt": lambda b, x: b.compute(Prim.DIV, 1, b.compute(Prim.SQRT, x)),
    "math.isnan": lambda b, x: b.compute(Prim.NE, x, x),
    "math.isinf": partial(_size_is, Prim.EQ),
    "math.isfinite": partial(_size_is, Prim.LT),
}

RULES: dict[str, Rule] = {
    **{name: in_f32(rule) for name, rule in _WIDENED.items()},
    "math.fma": _fused,
    "math.fpowi": _integer_power,
    "math.isnormal": _is_normal,
}
