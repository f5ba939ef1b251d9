"""Floating-point ops as primitives. A 16-bit float is widened, and rounded after each op."""

from functools import partial

import ml_dtypes
import numpy as np

from lusc.codegen.ir.builder import Builder
from lusc.codegen.ir.values import BOOL, F32, F64, I64, DType, Value, is_half
from lusc.codegen.translate.context import Context
from lusc.codegen.translate.integers import Rule, resize, saturate, to_f64_for_rounding


def widen(b: Builder, x: Value) -> Value:
    if is_half(x.dtype) and x.data is not None:
        return b.constant(x.data[0], F32)
    return b.compute("convert", x, dtype=F32) if is_half(x.dtype) else x


def convert(b: Builder, x: Value, dtype: DType) -> Value:
    if x.dtype == dtype:
        return x
    x = widen(b, x)
    return x if x.dtype == dtype else b.compute("convert", x, dtype=dtype)


def from_integer(b: Builder, x: Value, dtype: DType, signed: bool) -> Value:
    if x.dtype == BOOL:
        return b.compute("select", x, b.constant(-1 if signed else 1, dtype), 0)
    if is_half(dtype):
        return convert(b, to_f64_for_rounding(b, x, signed), dtype)
    return b.compute("convert" if signed else "uconvert", x, dtype=dtype)


def to_integer(b: Builder, x: Value, dtype: DType, signed: bool) -> Value:
    return saturate(b, widen(b, x), dtype, signed)


_OPPOSITES = {"ueq": "one", "ugt": "ole", "uge": "olt", "ult": "oge", "ule": "ogt", "uno": "ord"}


def compare(b: Builder, predicate: str, x: Value, y: Value) -> Value:
    x, y = widen(b, x), widen(b, y)
    match predicate:
        case "true" | "false":
            return b.constant(predicate == "true", BOOL)
        case "oeq" | "olt" | "ole" | "une":
            return b.compute(predicate[1:], x, y)
        case "ogt" | "oge":
            return b.compute("l" + predicate[2], y, x)
        case "one":
            return b.compute("or", b.compute("lt", x, y), b.compute("lt", y, x))
        case "ord":
            return b.compute("and", b.compute("eq", x, x), b.compute("eq", y, y))
        case _:
            return b.compute("not", compare(b, _OPPOSITES[predicate], x, y))


def in_f32(rule: Rule | str) -> Rule:
    def apply(ctx: Context, *operands: Value) -> Value:
        b, wide = ctx.b, [widen(ctx.b, x) for x in operands]
        result = b.compute(rule, *wide) if isinstance(rule, str) else rule(b, *wide)
        assert isinstance(result, Value)
        return result if result.dtype == BOOL else convert(b, result, operands[0].dtype)

    return apply


def _fused(ctx: Context, *operands: Value) -> Value:
    """Unlike the primitive `fma`, this one rounds once on every target."""
    b, dtype = ctx.b, operands[0].dtype
    if not is_half(dtype):
        return b.compute("exact_fma", *operands)
    # In `f64` the product is exact, and Knuth's two-sum gives what the addition loses.
    x, y, addend = (convert(b, operand, F64) for operand in operands)
    product = b.compute("mul", x, y)
    total = b.compute("add", product, addend)
    kept = b.compute("sub", total, product)
    lost = b.compute("sub", product, b.compute("sub", total, kept)), b.compute("sub", addend, kept)
    return convert(b, _to_odd(b, total, b.compute("add", *lost)), dtype)


def _to_odd(b: Builder, total: Value, error: Value) -> Value:
    """The odd neighbour of an inexact `f64`, after which a second rounding does no harm."""
    bits, error_bits = (b.compute("bitcast", x, dtype=I64) for x in (total, error))
    inward = b.compute("add", bits, b.compute("shr", b.compute("xor", bits, error_bits), 63))
    odd = b.compute("bitcast", b.compute("or", inward, 1), dtype=F64)
    return b.compute("select", b.compute("lt", 0, b.compute("fabs", error)), odd, total)


def _power(b: Builder, x: Value, y: Value) -> Value:
    return b.compute("mul", x, x) if y.number == 2 else b.compute("pow", x, y)


def _integer_power(ctx: Context, x: Value, exponent: Value) -> Value:
    b = ctx.b
    if exponent.number == 2:
        return convert(b, b.compute("mul", widen(b, x), widen(b, x)), x.dtype)
    # An `f64` may not hold the exponent's last bit, on which the sign depends.
    n, base = resize(b, exponent, I64, signed=True), convert(b, x, F64)
    size = b.compute("pow", b.compute("fabs", base), b.compute("convert", n, dtype=F64))
    odd = resize(b, n, BOOL, signed=False)
    return convert(b, b.compute("select", odd, b.compute("copysign", size, base), size), x.dtype)


def _is_normal(ctx: Context, x: Value) -> Value:
    b, size = ctx.b, ctx.b.compute("fabs", widen(ctx.b, x))
    least = float(ml_dtypes.finfo(x.dtype).smallest_normal)
    return b.compute("and", b.compute("le", least, size), b.compute("lt", size, np.inf))


def _extreme(kind: str, b: Builder, x: Value, y: Value) -> Value:
    """Against a constant, one comparison settles NaN and the sign of zero too."""
    x, limit = (y, x) if x.data is not None else (x, y)
    if limit.data is None or np.isnan(limit.number):
        return b.compute(kind, x, limit)
    is_max = kind.startswith("max")
    limit_wins_ties = limit.number == 0 and bool(np.signbit(limit.number)) != is_max
    low, high = (x, limit) if is_max else (limit, x)
    if kind.endswith("num"):
        x_wins = b.compute("lt" if limit_wins_ties else "le", high, low)
        return b.compute("select", x_wins, x, limit)
    return b.compute("select", b.compute("le" if limit_wins_ties else "lt", low, high), limit, x)


def _size_is(kind: str, b: Builder, x: Value) -> Value:
    return b.compute(kind, b.compute("fabs", x), np.inf)


_LIBRARY = (
    *("sin", "cos", "tan", "sinh", "cosh", "tanh", "asin", "acos", "atan", "asinh", "acosh"),
    *("atanh", "atan2", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "sqrt", "cbrt"),
    *("erf", "erfc", "ceil", "floor", "trunc", "round", "copysign"),
)
_WIDENED: dict[str, Rule | str] = {
    **{f"math.{name}": name for name in _LIBRARY},
    **{f"arith.{name}f": name for name in ("add", "sub", "mul", "div", "neg")},
    **{f"arith.{name}f": partial(_extreme, name) for name in ("maxnum", "minnum")},
    **{f"arith.{name}imumf": partial(_extreme, name) for name in ("max", "min")},
    "arith.remf": "fmod",
    "math.absf": "fabs",
    "math.roundeven": "rint",
    "math.powf": _power,
    "math.rsqrt": lambda b, x: b.compute("div", 1, b.compute("sqrt", x)),
    "math.isnan": lambda b, x: b.compute("ne", x, x),
    "math.isinf": partial(_size_is, "eq"),
    "math.isfinite": partial(_size_is, "lt"),
}

RULES: dict[str, Rule] = {
    **{name: in_f32(rule) for name, rule in _WIDENED.items()},
    "math.fma": _fused,
    "math.fpowi": _integer_power,
    "math.isnormal": _is_normal,
}
