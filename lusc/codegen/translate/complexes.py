"""The `complex` dialect, over pairs of reals. Operands and results are flat lists of parts."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from lusc.codegen.ir.builder import OpBuilder
from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.values import BOOL, F32, F64, I32, I64, DType, Value
from lusc.codegen.translate.context import Context
from lusc.codegen.translate.floats import convert, from_integer
from lusc.codegen.translate.integers import Rule, resize

Parts = Sequence[Value]


def _library(kind: Prim, b: OpBuilder, *parts: Value) -> Parts:
    """C's own function over `double _Complex`, which knows every special value."""
    return [
        b.compute(kind, b.constant(is_imaginary, BOOL), *parts) for is_imaginary in (False, True)
    ]


def _multiply(b: OpBuilder, p: Value, q: Value, r: Value, s: Value) -> Parts:
    """Multiplies without fusing.

    Fused, one product of each pair would escape its overflow, and `z * conj(z)` not be real.
    """
    times = partial(b.compute, Prim.ROUNDED_MUL)
    return b.compute(Prim.SUB, times(p, r), times(q, s)), b.compute(
        Prim.ADD, times(p, s), times(q, r)
    )


def _each(kind: Prim, b: OpBuilder, p: Value, q: Value, r: Value, s: Value) -> Parts:
    return b.compute(kind, p, r), b.compute(kind, q, s)


def _norm(b: OpBuilder, x: Value, y: Value) -> Value:
    return b.compute(Prim.ADD, b.compute(Prim.MUL, x, x), b.compute(Prim.MUL, y, y))


def _magnitude(b: OpBuilder, x: Value, y: Value) -> Value:
    if x.dtype != F32:
        return b.compute(Prim.HYPOT, x, y)
    # Scaled so that the squares are normal numbers. Unlike `hypotf`, this has a vector form.
    x = b.compute(Prim.FABS, x)
    y = b.compute(Prim.FABS, y)
    total = b.compute(Prim.ADD, x, y)
    large = b.compute(Prim.LT, 2.0**50, total)
    small = b.compute(Prim.LT, total, 2.0**-40)
    scale, back = (
        b.compute(Prim.SELECT, large, 1 / k, b.compute(Prim.SELECT, small, b.constant(k, F32), 1))
        for k in (2.0**90, 2.0**-90)
    )
    root = b.compute(
        Prim.SQRT, _norm(b, b.compute(Prim.MUL, x, scale), b.compute(Prim.MUL, y, scale))
    )
    infinite = b.compute(Prim.OR, b.compute(Prim.EQ, x, np.inf), b.compute(Prim.EQ, y, np.inf))
    return b.compute(Prim.SELECT, infinite, np.inf, b.compute(Prim.MUL, root, back))


def _expm1(b: OpBuilder, x: Value, y: Value) -> Parts:
    half = b.compute(Prim.SIN, b.compute(Prim.MUL, y, 0.5))
    versine = b.compute(Prim.MUL, b.compute(Prim.MUL, half, half), 2)
    real = b.compute(
        Prim.SUB, b.compute(Prim.MUL, b.compute(Prim.EXPM1, x), b.compute(Prim.COS, y)), versine
    )
    return real, b.compute(Prim.MUL, b.compute(Prim.EXP, x), b.compute(Prim.SIN, y))


def _log1p(b: OpBuilder, x: Value, y: Value) -> Parts:
    growth = b.compute(
        Prim.ADD, b.compute(Prim.MUL, x, b.compute(Prim.ADD, x, 2)), b.compute(Prim.MUL, y, y)
    )
    near = b.compute(Prim.MUL, b.compute(Prim.LOG1P, growth), 0.5)
    far, angle = _library(Prim.CLOG, b, b.compute(Prim.ADD, x, 1), y)
    return b.compute(Prim.SELECT, b.compute(Prim.LT, _norm(b, x, y), 0.25), near, far), angle


def _reciprocal_root(b: OpBuilder, x: Value, y: Value) -> Parts:
    return _library(
        Prim.CDIV, b, b.constant(1, F64), b.constant(0, F64), *_library(Prim.CSQRT, b, x, y)
    )


def _sign(b: OpBuilder, x: Value, y: Value) -> Parts:
    size = b.compute(Prim.HYPOT, x, y)
    zero = b.compute(Prim.EQ, size, 0)
    return [b.compute(Prim.SELECT, zero, part, b.compute(Prim.DIV, part, size)) for part in (x, y)]


def _atan2(b: OpBuilder, p: Value, q: Value, r: Value, s: Value) -> Parts:
    """`atan2` of `y = p + qi` and `x = r + si`: `-i log((x + iy) / sqrt(x² + y²))`."""
    squares = _each(Prim.ADD, b, *_multiply(b, r, s, r, s), *_multiply(b, p, q, p, q))
    turned = b.compute(Prim.SUB, r, q), b.compute(Prim.ADD, s, p)
    ratio = _library(Prim.CDIV, b, *turned, *_library(Prim.CSQRT, b, *squares))
    real, imaginary = _library(Prim.CLOG, b, *ratio)
    return imaginary, b.compute(Prim.NEG, real)


def _power(b: OpBuilder, p: Value, q: Value, r: Value, s: Value) -> Parts:
    """`exp(w log z)`, spelled out: C libraries differ on the special values of `cpow`."""
    zero = b.compute(Prim.AND, *(b.compute(Prim.EQ, part, 0) for part in (r, s)))
    exponent = _multiply(b, r, s, *_library(Prim.CLOG, b, p, q))
    parts = zip((1, 0), _library(Prim.CEXP, b, *exponent), strict=True)
    return [b.compute(Prim.SELECT, zero, unit, part) for unit, part in parts]


def _in_f64(function: Callable[..., Parts], ctx: Context, *parts: Value) -> Parts:
    wide = function(ctx.b, *(convert(ctx.b, part, F64) for part in parts))
    return [convert(ctx.b, part, parts[0].dtype) for part in wide]


def _integer_power(ctx: Context, x: Value, y: Value, exponent: Value) -> Parts:
    n = from_integer(ctx.b, exponent, F64, signed=True)
    return _in_f64(_power, ctx, x, y, n, ctx.b.constant(0, F64))


def bitcast(b: OpBuilder, parts: Parts, dtype: DType, to_complex: bool) -> Parts:
    """Casts between `complex<f32>` and 64 bits, of which the real part is the lower half."""
    if (len(parts) == 2) == to_complex:
        return [p if p.dtype == dtype else b.compute(Prim.BITCAST, p, dtype=dtype) for p in parts]
    if to_complex:
        (bits,) = bitcast(b, parts, I64, False)
        halves = (resize(b, half, I32, False) for half in (bits, b.compute(Prim.USHR, bits, 32)))
        return bitcast(b, list(halves), F32, True)
    low, high = (resize(b, half, I64, False) for half in bitcast(b, parts, I32, True))
    return bitcast(b, [b.compute(Prim.OR, low, b.compute(Prim.SHL, high, 32))], dtype, False)


_EXACT: dict[str, Rule] = {
    "create": lambda b, x, y: (x, y),
    "re": lambda b, x, y: x,
    "im": lambda b, x, y: y,
    "add": partial(_each, Prim.ADD),
    "sub": partial(_each, Prim.SUB),
    "mul": _multiply,
    "neg": lambda b, x, y: (b.compute(Prim.NEG, x), b.compute(Prim.NEG, y)),
    "conj": lambda b, x, y: (x, b.compute(Prim.NEG, y)),
    "eq": lambda b, *parts: b.compute(Prim.AND, *_each(Prim.EQ, b, *parts)),
    "neq": lambda b, *parts: b.compute(Prim.OR, *_each(Prim.NE, b, *parts)),
    "abs": _magnitude,
    "angle": lambda b, x, y: b.compute(Prim.ATAN2, y, x),
}
_WIDENED: dict[str, Callable[..., Parts]] = {
    "exp": partial(_library, Prim.CEXP),
    "log": partial(_library, Prim.CLOG),
    "sqrt": partial(_library, Prim.CSQRT),
    "sin": partial(_library, Prim.CSIN),
    "cos": partial(_library, Prim.CCOS),
    "tan": partial(_library, Prim.CTAN),
    "tanh": partial(_library, Prim.CTANH),
    "div": partial(_library, Prim.CDIV),
    "expm1": _expm1,
    "log1p": _log1p,
    "rsqrt": _reciprocal_root,
    "pow": _power,
    "sign": _sign,
    "atan2": _atan2,
}


def _exact(rule: Rule, ctx: Context, *parts: Value) -> Value | Parts:
    return rule(ctx.b, *parts)


RULES: dict[str, Rule] = {
    **{f"complex.{name}": partial(_exact, rule) for name, rule in _EXACT.items()},
    **{f"complex.{name}": partial(_in_f64, function) for name, function in _WIDENED.items()},
    "complex.powi": _integer_power,
}
