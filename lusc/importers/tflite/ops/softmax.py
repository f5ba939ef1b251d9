"""Softmax and its logarithm, along the last axis. Their results' scales are fixed by the type."""

from collections.abc import Callable
from math import floor, isclose

import numpy as np

from lus.arrays import Array
from lusc.arrays import arithmetic as a
from lusc.arrays.algebra import reduce, total
from lusc.arrays.computing import composite
from lusc.arrays.quantization import INT16, INT32, fixed_point
from lusc.arrays.refusals import require
from lusc.arrays.tensor import Tensor, constant
from lusc.importers.tflite import fixed_point as fixed
from lusc.importers.tflite.logarithm import logarithm
from lusc.importers.tflite.quantized import into_result, look_up, nearest
from lusc.importers.tflite.registry import Edge, OpCall, rule

_GAP_BITS = 5
_SUM_BITS = 12
"""For `int8`, the integer bits of a gap to the greatest, and of the sum of the exponentials."""
_WIDEST_GAP = 10
"""For `int16`, that past which an exponential falls no further."""


@rule("SOFTMAX")
def softmax(op: OpCall, x: Edge) -> Tensor:
    op.require_types("float32 -> float32, int8 -> int8, int8 -> int16, int16 -> int16", x)
    require(x.value.rank, "its input is a scalar")
    beta = op.options["beta"]
    if x.type == "float32":
        return composite("softmax", [a.scaled(x.value, beta)])
    if x.type == "int16":
        _require_steps(op, 2**-15, 0)
        return _softmax_int16(x.value, beta * x.scale)
    bits = 8 * op.result.dtype.itemsize
    _require_steps(op, 2**-bits, -(2 ** (bits - 1)))
    powers = look_up(_exponentials(beta * x.scale), _gaps(x.value))
    inverse, excess = fixed.reciprocal(_sums(powers), _SUM_BITS)
    shares = fixed.halved(fixed.high_product(powers, inverse), a.add(excess, 31 - bits))
    return into_result(op, shares)


@rule("LOG_SOFTMAX")
def log_softmax(op: OpCall, x: Edge) -> Tensor:
    op.require_one_type("float32 int8", x)
    require(x.value.rank, "its input is a scalar")
    last = [x.value.rank - 1]
    if x.type == "float32":
        shifted = a.subtract(x.value, reduce("max", x.value, last))
        return a.subtract(shifted, a.log(total(a.exp(shifted), last)))
    _require_steps(op, 1 / 16, 127)
    gaps = _gaps(x.value)
    offset = logarithm(_sums(look_up(_exponentials(x.scale), gaps)), _SUM_BITS, _GAP_BITS)
    # The result spans 16 in 256 steps. Anything lower is cut off here, so that nothing overflows.
    arguments = np.maximum(_arguments(x.scale), fixed.in_q(-17, _GAP_BITS))
    logs = a.subtract(look_up(constant(arguments, INT32, "arguments"), gaps), offset)
    return into_result(op, fixed.halved(logs, 31 - _GAP_BITS - 4))


def _require_steps(op: OpCall, scale: float, zero_point: int) -> None:
    fits = isclose(op.result.scale, scale, rel_tol=2e-3) and op.result.zero_point == zero_point
    require(fits, f"its result must have the scale {scale} and the zero point {zero_point}")


def _gaps(x: Tensor) -> Tensor:
    """Tells how far each element is below the greatest of its row."""
    return a.subtract(a.astype(reduce("max", x, [x.rank - 1]), INT32), a.astype(x, INT32))


def _sums(powers: Tensor) -> Tensor:
    return total(fixed.halved(powers, _SUM_BITS), [powers.rank - 1])


def _arguments(scale: float) -> Array:
    """Tabulates `-gap * scale` in Q5. Where that may not fit, it is the least number."""
    multiplier, shift = fixed_point(min(scale * 2 ** (31 - _GAP_BITS), fixed.ONE))
    require(multiplier > 0 and shift >= 0, "its input's scale times beta is too small")
    radius = floor(fixed.in_q(2**_GAP_BITS - 1, _GAP_BITS) / 2**shift)
    gaps = np.arange(256)
    scaled = fixed.high_product(constant(-np.minimum(gaps, radius) << shift, INT32), multiplier)
    return np.where(gaps <= radius, scaled.known("table"), -(2**31))


def _exponentials(scale: float) -> Tensor:
    """Tabulates `exp(-gap * scale)` in Q0."""
    powers = fixed.exp_of_negative(constant(_arguments(scale), INT32), _GAP_BITS)
    return constant(powers.known("table"), INT32, "exponentials")


def _softmax_int16(x: Tensor, scale: float) -> Tensor:
    exponentials = _sampled(np.exp, -_WIDEST_GAP, 0)
    inverses = _sampled(lambda x: 1 / (1 + x), 0, 1)
    arguments = fixed.rescale(a.negate(_gaps(x)), scale / (_WIDEST_GAP / 65535))
    powers = _interpolated(exponentials, a.add(arguments, 65535))
    sums = total(powers, [x.rank - 1])
    zeros = fixed.leading_zeros(sums)
    normal = fixed.halved(fixed.shift_left(sums, a.subtract(zeros, 1)), 14)
    inverse = _interpolated(inverses, a.subtract(normal, 2**16))
    return fixed.saturate(fixed.halved(a.multiply(powers, inverse), a.subtract(31, zeros)), INT16)


def _sampled(function: Callable[[Array], Array], low: int, high: int) -> Tensor:
    """Samples a function at 513 points, in Q0.15. Each is moved by half the sag of its chord."""
    points = np.linspace(low, high, 1025)
    values = function(points).astype(np.float32) * np.float32(2**15)
    ends = nearest(values[::2])
    chords = nearest((values[2::2] + ends[:-1].astype(np.float32)) / 2)
    ends[:-1] -= nearest((chords - nearest(values[1::2])) / 2)
    return constant(np.minimum(ends, 2**15 - 1), INT16, "table")


def _interpolated(table: Tensor, position: Tensor) -> Tensor:
    """Reads a table of `_sampled` at a position from 0 to 65535."""
    position = a.clamp(position, 0, 65535)
    index = fixed.shift_right(position, 7)
    left = a.astype(look_up(table, index), INT32)
    right = a.astype(look_up(table, a.add(index, 1)), INT32)
    rise = a.multiply(a.subtract(right, left), a.and_(position, 127))
    return a.add(left, fixed.shift_right(a.add(rise, 64), 7))
