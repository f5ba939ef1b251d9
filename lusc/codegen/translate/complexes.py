"""The `complex` dialect, over pairs of reals. Operands and results are flat lists of parts."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from lusc.codegen.ir.builder import Builder
from lusc.codegen.ir.values import F32, F64, I32, I64, DType, Value
from lusc.codegen.translate.context import Context
from lusc.codegen.translate.floats import convert, from_integer
from lusc.codegen.translate.integers import Rule, resize

Parts = Sequence[Value]


def _library(name: str, b: Builder, *parts: Value) -> Parts:
    """C's own function over `double _Complex`, which knows every special value."""
    return [b.compute(f"{part}.{name}", *parts) for part in ("creal", "cimag")]


def _multiply(b: Builder, p: Value, q: Value, r: Value, s: Value) -> Parts:
    """Fused, one product of each pair would escape its overflow, and `z * conj(z)` not be real."""
    times = partial(b.compute, "rounded_mul")
    return b.compute("sub", times(p, r), times(q, s)), b.compute("add", times(p, s), times(q, r))


def _each(kind: str, b: Builder, p: Value, q: Value, r: Value, s: Value) -> Parts:
    return b.compute(kind, p, r), b.compute(kind, q, s)


def _norm(b: Builder, x: Value, y: Value) -> Value:
    return b.compute("add", b.compute("mul", x, x), b.compute("mul", y, y))


def _magnitude(b: Builder, x: Value, y: Value) -> Value:
    if x.dtype != F32:
        return b.compute("hypot", x, y)
    # Scaled so that the squares are normal numbers. Unlike `hypotf`, this has a vector form.
    x, y = b.compute("fabs", x), b.compute("fabs", y)
    total = b.compute("add", x, y)
    large, small = b.compute("lt", 2.0**50, total), b.compute("lt", total, 2.0**-40)
    scale, back = (
        b.compute("select", large, 1 / k, b.compute("select", small, b.constant(k, F32), 1))
        for k in (2.0**90, 2.0**-90)
    )
    root = b.compute("sqrt", _norm(b, b.compute("mul", x, scale), b.compute("mul", y, scale)))
    infinite = b.compute("or", b.compute("eq", x, np.inf), b.compute("eq", y, np.inf))
    return b.compute("select", infinite, np.inf, b.compute("mul", root, back))


def _expm1(b: Builder, x: Value, y: Value) -> Parts:
    half = b.compute("sin", b.compute("mul", y, 0.5))
    versine = b.compute("mul", b.compute("mul", half, half), 2)
    real = b.compute("sub", b.compute("mul", b.compute("expm1", x), b.compute("cos", y)), versine)
    return real, b.compute("mul", b.compute("exp", x), b.compute("sin", y))


def _log1p(b: Builder, x: Value, y: Value) -> Parts:
    growth = b.compute("add", b.compute("mul", x, b.compute("add", x, 2)), b.compute("mul", y, y))
    near = b.compute("mul", b.compute("log1p", growth), 0.5)
    far, angle = _library("clog", b, b.compute("add", x, 1), y)
    return b.compute("select", b.compute("lt", _norm(b, x, y), 0.25), near, far), angle


def _reciprocal_root(b: Builder, x: Value, y: Value) -> Parts:
    return _library(
        "divide", b, b.constant(1, F64), b.constant(0, F64), *_library("csqrt", b, x, y)
    )


def _sign(b: Builder, x: Value, y: Value) -> Parts:
    size = b.compute("hypot", x, y)
    zero = b.compute("eq", size, 0)
    return [b.compute("select", zero, part, b.compute("div", part, size)) for part in (x, y)]


def _atan2(b: Builder, p: Value, q: Value, r: Value, s: Value) -> Parts:
    """Of `y = p + qi` and `x = r + si`: `-i log((x + iy) / sqrt(x² + y²))`."""
    squares = _each("add", b, *_multiply(b, r, s, r, s), *_multiply(b, p, q, p, q))
    turned = b.compute("sub", r, q), b.compute("add", s, p)
    ratio = _library("divide", b, *turned, *_library("csqrt", b, *squares))
    real, imaginary = _library("clog", b, *ratio)
    return imaginary, b.compute("neg", real)


def _power(b: Builder, p: Value, q: Value, r: Value, s: Value) -> Parts:
    """`exp(w log z)`, spelled out: C libraries differ on the special values of `cpow`."""
    zero = b.compute("and", *(b.compute("eq", part, 0) for part in (r, s)))
    exponent = _multiply(b, r, s, *_library("clog", b, p, q))
    parts = zip((1, 0), _library("cexp", b, *exponent), strict=True)
    return [b.compute("select", zero, unit, part) for unit, part in parts]


def _in_f64(function: Callable[..., Parts], ctx: Context, *parts: Value) -> Parts:
    wide = function(ctx.b, *(convert(ctx.b, part, F64) for part in parts))
    return [convert(ctx.b, part, parts[0].dtype) for part in wide]


def _integer_power(ctx: Context, x: Value, y: Value, exponent: Value) -> Parts:
    n = from_integer(ctx.b, exponent, F64, signed=True)
    return _in_f64(_power, ctx, x, y, n, ctx.b.constant(0, F64))


def bitcast(b: Builder, parts: Parts, dtype: DType, to_complex: bool) -> Parts:
    """Between `complex<f32>` and 64 bits, of which the real part is the lower half."""
    if (len(parts) == 2) == to_complex:
        return [p if p.dtype == dtype else b.compute("bitcast", p, dtype=dtype) for p in parts]
    if to_complex:
        (bits,) = bitcast(b, parts, I64, False)
        halves = (resize(b, half, I32, False) for half in (bits, b.compute("ushr", bits, 32)))
        return bitcast(b, list(halves), F32, True)
    low, high = (resize(b, half, I64, False) for half in bitcast(b, parts, I32, True))
    return bitcast(b, [b.compute("or", low, b.compute("shl", high, 32))], dtype, False)


_EXACT: dict[str, Rule] = {
    "create": lambda b, x, y: (x, y),
    "re": lambda b, x, y: x,
    "im": lambda b, x, y: y,
    "add": partial(_each, "add"),
    "sub": partial(_each, "sub"),
    "mul": _multiply,
    "neg": lambda b, x, y: (b.compute("neg", x), b.compute("neg", y)),
    "conj": lambda b, x, y: (x, b.compute("neg", y)),
    "eq": lambda b, *parts: b.compute("and", *_each("eq", b, *parts)),
    "neq": lambda b, *parts: b.compute("or", *_each("ne", b, *parts)),
    "abs": _magnitude,
    "angle": lambda b, x, y: b.compute("atan2", y, x),
}
_WIDENED: dict[str, Callable[..., Parts]] = {
    **{n: partial(_library, f"c{n}") for n in ("exp", "log", "sqrt", "sin", "cos", "tan", "tanh")},
    "div": partial(_library, "divide"),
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
