"""The fixed-point arithmetic of tflite-micro's kernels, on tensors of `int32`.

A number in Qn has n integer bits, so its unit is `2**(n - 31)`. The functions are those of
gemmlowp, to the bit. On known tensors they give tables, and on others, ops.
"""

import math

import numpy as np

from lusc.arrays import arithmetic as a
from lusc.arrays.arithmetic import Operand
from lusc.arrays.dtypes import INT64
from lusc.arrays.quantization import INT32, requantize
from lusc.arrays.tensor import Tensor, constant

ONE = 2**31 - 1
"""The nearest to 1 in Q0."""

shift_left = a.by_kind(iu="arith.shli")
shift_right = a.by_kind(i="arith.shrsi", u="arith.shrui")
leading_zeros = a.by_kind(iu="math.ctlz")


def in_q(number: float, integer_bits: int = 0) -> int:
    return round(number * 2 ** (31 - integer_bits))


def rescale(x: Tensor, scale: float) -> Tensor:
    """Multiplies by a real number, rounding twice."""
    return requantize(x, INT32, scale, "double")


def saturate(x: Tensor, dtype: np.dtype) -> Tensor:
    """Narrows integers, and clamps those that do not fit."""
    return a.astype(a.clamp(x, *a.extremes(dtype)), dtype)


def high_product(x: Tensor, y: Operand) -> Tensor:
    """Multiplies Qm by Qn to give Q(m + n), rounding ties upward. Not both may be the least."""
    wide = a.astype(y, INT64) if isinstance(y, Tensor) else y
    product = a.multiply(a.astype(x, INT64), wide)
    return a.astype(shift_right(a.add(product, 2**30), 31), INT32)


def halved(x: Tensor, times: Operand) -> Tensor:
    """Divides by `2**times`, up to 62 times, rounding ties away from zero."""
    wide = a.astype(x, INT64)
    count = a.astype(times, INT64) if isinstance(times, Tensor) else constant(times, INT64)
    half = shift_right(shift_left(1, count), 1)
    is_down = a.and_(a.compare("lt", wide, 0), a.compare("gt", half, 0))
    nudged = a.add(wide, a.where(is_down, a.subtract(half, 1), half))
    return a.astype(shift_right(nudged, count), x.dtype)


def doubled(x: Tensor, times: int) -> Tensor:
    """Multiplies by `2**times`, and saturates."""
    return saturate(shift_left(a.astype(x, INT64), times), x.dtype)


def exp_of_negative(x: Tensor, integer_bits: int) -> Tensor:
    """Computes `exp(x)` in Q0, for `x <= 0`."""
    quarter = in_q(0.25, integer_bits)
    fraction = a.subtract(a.and_(x, quarter - 1), quarter)
    result = _exp_of_fraction(doubled(fraction, integer_bits))
    quarters = a.subtract(fraction, x)
    for power in range(-2, min(integer_bits, 5)):
        is_set = a.compare("ne", a.and_(quarters, in_q(2.0**power, integer_bits)), 0)
        result = a.where(is_set, high_product(result, in_q(math.exp(-(2.0**power)))), result)
    if integer_bits > 5:
        result = a.where(a.compare("lt", x, in_q(-32, integer_bits)), 0, result)
    return a.where(a.compare("eq", x, 0), ONE, result)


def _exp_of_fraction(fraction: Tensor) -> Tensor:
    """Sums a Taylor series about -1/8, for Q0 from -1/4 up to 0."""
    x = a.add(fraction, in_q(1 / 8))
    square = high_product(x, x)
    cube = high_product(square, x)
    fourth = high_product(square, square)
    third = high_product(a.add(halved(fourth, 2), cube), in_q(1 / 3))
    series = a.add(x, halved(a.add(third, square), 1))
    centre = in_q(math.exp(-1 / 8))
    return a.add(high_product(series, centre), centre)


def _two_over_one_plus(x: Tensor) -> Tensor:
    """Takes three of Newton's steps, from Q0 in [0, 1) to Q2."""
    half_sum = a.astype(shift_right(a.add(a.astype(x, INT64), ONE + 1), 1), INT32)
    guess = a.add(high_product(half_sum, in_q(-32 / 17, 2)), in_q(48 / 17, 2))
    for _ in range(3):
        shortfall = a.subtract(in_q(1, 2), high_product(half_sum, guess))
        guess = a.add(guess, doubled(high_product(guess, shortfall), 2))
    return guess


def one_over_one_plus(x: Tensor) -> Tensor:
    """From Q0 in [0, 1) to Q0."""
    return doubled(_two_over_one_plus(x), 1)


def reciprocal(x: Tensor, integer_bits: int) -> tuple[Tensor, Tensor]:
    """Returns `r` in Q0 and `n`, such that `1 / x` is `r / 2**n`. `x` is positive."""
    headroom = leading_zeros(x)
    fraction = a.xor(shift_left(x, headroom), -(2**31))
    return one_over_one_plus(fraction), a.subtract(integer_bits, headroom)


def logistic(x: Tensor, integer_bits: int) -> Tensor:
    """Computes the sigmoid in Q0."""
    upper = one_over_one_plus(exp_of_negative(a.negate(a.absolute(x)), integer_bits))
    result = a.where(a.compare("gt", x, 0), upper, a.subtract(ONE, upper))
    return a.where(a.compare("eq", x, 0), in_q(0.5), result)


def tanh(x: Tensor, integer_bits: int) -> Tensor:
    """Computes the hyperbolic tangent in Q0."""
    decay = exp_of_negative(a.negate(a.absolute(x)), integer_bits + 1)
    upper = doubled(a.subtract(_two_over_one_plus(decay), in_q(1, 2)), 2)
    result = a.where(a.compare("lt", x, 0), a.negate(upper), upper)
    return a.where(a.compare("eq", x, 0), 0, result)


def over_root(x: Operand, square: Tensor, bits: int) -> Tensor:
    """Computes `x / sqrt(square)` of integers, with some bits of fraction."""
    is_trivial = a.compare("le", square, 1)
    square = a.maximum(square, 2)
    # Pairs of bits bring the square between 2**27 and 2**29.
    pairs = a.subtract(shift_right(a.subtract(leading_zeros(square), 1), 1), 1)
    normal = shift_right(shift_left(square, _pairs_of(pairs)), _pairs_of(a.negate(pairs)))
    multiplier = _inverse_root(shift_right(normal, 1))
    shift = a.subtract(pairs, 11)
    multiplier = a.where(is_trivial, ONE, shift_left(multiplier, a.maximum(shift, 0)))
    shift = a.add(a.where(is_trivial, 0, a.minimum(shift, 0)), bits)
    product = high_product(shift_left(x, a.maximum(shift, 0)), multiplier)
    return halved(product, a.maximum(a.negate(shift), 0))


def _pairs_of(count: Tensor) -> Tensor:
    return a.multiply(a.maximum(count, 0), 2)


def _inverse_root(x: Tensor) -> Tensor:
    """Computes `1 / sqrt(2 * x)` in Q3, by five of Newton's steps from 1."""
    half = halved(x, 1)
    guess = constant(in_q(1, 3), INT32)
    for _ in range(5):
        cube = doubled(high_product(high_product(guess, guess), guess), 6)
        guess = doubled(a.subtract(high_product(guess, in_q(1.5, 3)), high_product(half, cube)), 3)
    return high_product(guess, in_q(math.sqrt(0.5)))
