"""The `complex` dialect."""

import operator
from typing import Any

import numpy as np

from lus.arrays import Array
from lusc.numerics.execution import Kernel
from lusc.numerics.integers import signed


def _parts(z: Any) -> tuple[Array, Array]:
    return z.real, z.imag


def _create(real: Array, imaginary: Array) -> Array:
    """Makes complex numbers of their parts.

    `real + 1j * imaginary` would turn an infinity into NaN.
    """
    z: Any = np.empty(np.broadcast(real, imaginary).shape, np.result_type(real, np.complex64))
    z.real = real
    z.imag = imaginary
    return z


def _multiply(a: Array, b: Array) -> Array:
    """Multiplies part by part, since NumPy fuses the multiply-adds for some shapes only."""
    (p, q) = _parts(a)
    (r, s) = _parts(b)
    return _create(p * r - q * s, p * s + q * r)


def _direction(z: Array) -> Array:
    """Gives an infinite number's direction: ±1 for an infinite part, and ±0 for the other."""
    return _create(*(np.copysign(np.isinf(part), part) for part in _parts(z)))


def _divide(a: Array, b: Array) -> Array:
    """Divides as C does.

    Where the formula gives only NaN, C still knows some quotients to be infinite or zero.
    """
    quotient = np.divide(a, b)
    lost = np.logical_and(*map(np.isnan, _parts(quotient)))

    def scaled(factor: Array | float, z: Array) -> Array:
        return _create(*(factor * part for part in _parts(z)))

    return np.select(
        [b == 0, lost & np.isinf(a) & np.isfinite(b), lost & np.isfinite(a) & np.isinf(b)],
        [
            scaled(np.copysign(np.inf, _parts(b)[0]), a),
            scaled(np.inf, _multiply(_direction(a), np.conj(b))),
            scaled(0.0, _multiply(a, np.conj(_direction(b)))),
        ],
        quotient,
    )


def _log1p(z: Array) -> Array:
    """Computes log(1 + z). NumPy's loses the real part of a small argument."""
    x, y = _parts(z)
    small = np.log1p(x * (2 + x) + y * y) / 2
    return _create(np.where(np.abs(z) < 0.5, small, np.log(np.hypot(x + 1, y))), np.atan2(y, x + 1))


def _sign(z: Array) -> Array:
    x, y = _parts(z)
    return np.where(z == 0, z, _create(x / np.abs(z), y / np.abs(z)))


def _atan2(y: Array, x: Array) -> Array:
    """`-i log((x + iy) / sqrt(x² + y²))`. Multiplying by `i` would lose the signs of zeros."""
    (p, q) = _parts(y)
    (r, s) = _parts(x)
    root = np.sqrt(_multiply(x, x) + _multiply(y, y))
    real, imaginary = _parts(np.log(_divide(_create(r - q, s + p), root)))
    return _create(imaginary, -real)


def _power(z: Array, w: Array) -> Array:
    """Raises to a power without NumPy's own, which has other special values."""
    return np.where(w == 0, 1, np.exp(_multiply(w, np.log(z))))


def _integer_power(z: Array, n: Array) -> Array:
    return _power(z.astype(complex), signed(n).astype(complex)).astype(z.dtype)


def _through_c128(function: Kernel) -> Kernel:
    def kernel(*operands: Array) -> Array:
        return function(*[z.astype(complex) for z in operands]).astype(operands[0].dtype)

    return kernel


_FUNCTIONS: dict[str, Kernel] = {
    **{name: getattr(np, name) for name in ("exp", "expm1", "log", "sqrt")},
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "tanh")},
    "div": _divide,
    "log1p": _log1p,
    "rsqrt": lambda z: _divide(np.ones_like(z), np.sqrt(z)),
    "pow": _power,
    "sign": _sign,
    "atan2": _atan2,
}

KERNELS: dict[str, Kernel] = {
    "complex.create": _create,
    "complex.re": np.real,
    "complex.im": np.imag,
    "complex.add": operator.add,
    "complex.sub": operator.sub,
    "complex.mul": _multiply,
    "complex.neg": operator.neg,
    "complex.conj": np.conj,
    "complex.eq": operator.eq,
    "complex.neq": operator.ne,
    "complex.abs": lambda z: np.abs(z.astype(complex)).astype(z.real.dtype),
    "complex.angle": lambda z: np.angle(z.astype(complex)).astype(z.real.dtype),
    "complex.powi": _integer_power,
    **{f"complex.{name}": _through_c128(function) for name, function in _FUNCTIONS.items()},
}
