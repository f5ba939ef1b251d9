"""Floating-point arithmetic, as IEEE 754 and the C library have it."""

import math
import operator
from fractions import Fraction

import numpy as np

from lus.arrays import Array
from lusc.numerics.execution import Kernel
from lusc.numerics.integers import signed
from lusc.numerics.rounding import to_float, to_odd


def _through_f64(function: Kernel) -> Kernel:
    """Makes a kernel compute in f64 and round once.

    The narrower types get a result within half an ulp, or very nearly, on every machine.
    """

    def kernel(*operands: Array) -> Array:
        return to_float(function(*[x.astype(float) for x in operands]), operands[0].dtype)

    return kernel


def _maximum(a: Array, b: Array) -> Array:
    return np.where((a > b) | (a != a) | ((a == b) & np.signbit(b)), a, b)


def _minimum(a: Array, b: Array) -> Array:
    return np.where((a < b) | (a != a) | ((a == b) & np.signbit(a)), a, b)


def _ignoring_nan(choose: Kernel) -> Kernel:
    return lambda a, b: np.where(a != a, b, np.where(b != b, a, choose(a, b)))


def _round_half_away(x: Array) -> Array:
    whole = np.trunc(x)
    return whole + np.copysign(np.abs(x - whole) >= 0.5, x)


def _integer_power(x: Array, exponent: Array) -> Array:
    n = signed(exponent)
    magnitude = np.power(np.abs(x.astype(float)), n.astype(float))
    return to_float(np.where(np.signbit(x) & (n & 1 == 1), -magnitude, magnitude), x.dtype)


def _exact_fma(a: float, b: float, c: float) -> float:
    if a == 0 or b == 0 or not (math.isfinite(a) and math.isfinite(b)):
        return a * b + c
    if not math.isfinite(c):
        return c
    exact = Fraction(a) * Fraction(b) + Fraction(c)
    try:
        return float(exact)
    except OverflowError:
        return math.inf if exact > 0 else -math.inf


def _fma(a: Array, b: Array, c: Array) -> Array:
    if a.dtype == np.float64:
        return np.vectorize(_exact_fma, [float])(a, b, c)
    # In f64 the product is exact, and Knuth's two-sum gives what the addition loses.
    product = a.astype(float) * b.astype(float)
    addend = c.astype(float)
    total = product + addend
    kept = total - product
    return to_float(to_odd(total, (product - (total - kept)) + (addend - kept)), a.dtype)


def _is_normal(x: Array) -> Array:
    import ml_dtypes  # Slow to import.

    return np.isfinite(x) & (np.abs(x) >= ml_dtypes.finfo(x.dtype).smallest_normal)


_FUNCTIONS: dict[str, Kernel] = {
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{name: getattr(np, name) for name in ("asin", "acos", "atan", "asinh", "acosh", "atanh")},
    **{name: getattr(np, name) for name in ("exp", "exp2", "expm1", "log", "log2", "log10")},
    **{name: getattr(np, name) for name in ("log1p", "sqrt", "cbrt", "atan2")},
    **{name: getattr(np, name) for name in ("ceil", "floor", "trunc")},
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "powf": np.float_power,  # np.power takes a square root for 0.5, which differs at -0 and -inf
    "erf": np.vectorize(math.erf, [float]),
    "erfc": np.vectorize(math.erfc, [float]),
    "round": _round_half_away,
    "roundeven": np.rint,
}

KERNELS: dict[str, Kernel] = {
    "arith.addf": operator.add,
    "arith.subf": operator.sub,
    "arith.mulf": operator.mul,
    "arith.divf": operator.truediv,
    "arith.negf": operator.neg,
    "arith.remf": _through_f64(np.fmod),
    "arith.maximumf": _maximum,
    "arith.minimumf": _minimum,
    "arith.maxnumf": _ignoring_nan(_maximum),
    "arith.minnumf": _ignoring_nan(_minimum),
    "math.absf": np.abs,
    "math.copysign": np.copysign,
    "math.fma": _fma,
    "math.fpowi": _integer_power,
    "math.isnan": np.isnan,
    "math.isinf": np.isinf,
    "math.isfinite": np.isfinite,
    "math.isnormal": _is_normal,
    **{f"math.{name}": _through_f64(function) for name, function in _FUNCTIONS.items()},
}

PREDICATES: list[Kernel] = [
    lambda a, b: (a < b) & (a > b),  # false
    operator.eq,  # oeq
    operator.gt,  # ogt
    operator.ge,  # oge
    operator.lt,  # olt
    operator.le,  # ole
    lambda a, b: (a < b) | (a > b),  # one
    lambda a, b: (a == a) & (b == b),  # ord
    lambda a, b: ~((a < b) | (a > b)),  # ueq
    lambda a, b: ~(a <= b),  # ugt
    lambda a, b: ~(a < b),  # uge
    lambda a, b: ~(a >= b),  # ult
    lambda a, b: ~(a > b),  # ule
    operator.ne,  # une
    lambda a, b: (a != a) | (b != b),  # uno
    lambda a, b: ~((a < b) & (a > b)),  # true
]
"""Of `arith.cmpf`, by MLIR's numbers."""
