"""The natural logarithm in fixed point, to the bit as tflite-micro's LOG_SOFTMAX takes it."""

from math import log, sqrt

from lusc.arrays import arithmetic as a
from lusc.arrays.dtypes import INT64
from lusc.arrays.quantization import INT32
from lusc.arrays.tensor import Tensor
from lusc.importers.tflite.fixed_point import (
    doubled,
    halved,
    high_product,
    in_q,
    leading_zeros,
    one_over_one_plus,
    saturate,
    shift_left,
    shift_right,
)

_ROOT = 2**0.25
_CENTRE = in_q(1 / _ROOT)


def logarithm(x: Tensor, integer_bits: int, result_bits: int) -> Tensor:
    """From a number that is at least 1 to one with `result_bits` integer bits."""
    wide_bits = result_bits + 1
    fraction, power = _split(x, integer_bits, wide_bits)
    # A rational function of the fraction's distance from the centre of its range.
    mean = a.astype(shift_right(a.add(a.astype(fraction, INT64), _CENTRE + 1), 1), INT32)
    gap = a.multiply(a.subtract(fraction, _CENTRE), 2)
    square = high_product(gap, gap)
    cubic = high_product(high_product(gap, square), in_q(11 / 240 * _ROOT))
    numerator = a.add(high_product(gap, fraction), cubic)
    inner = a.add(a.add(gap, in_q(2 / _ROOT - _ROOT)), high_product(square, in_q(_ROOT / 20)))
    denominator = a.add(high_product(mean, inner), high_product(gap, in_q(_ROOT / 4)))
    rest = high_product(halved(numerator, wide_bits), one_over_one_plus(denominator))
    return doubled(a.add(high_product(power, in_q(log(2))), rest), 1)


def _split(x: Tensor, integer_bits: int, power_bits: int) -> tuple[Tensor, Tensor]:
    """Splits `x` into a fraction from `sqrt(1/2)` to 1, and a power of 2 in odd quarters."""
    root_of_half = in_q(sqrt(0.5))

    def power(zeros: Tensor, quarter: float) -> Tensor:
        whole = doubled(a.subtract(integer_bits, zeros), 31 - power_bits)
        return a.add(whole, in_q(quarter, power_bits))

    zeros = leading_zeros(x)
    first = doubled(high_product(shift_left(x, a.subtract(zeros, 1)), root_of_half), 1)
    room = a.subtract(leading_zeros(high_product(x, root_of_half)), 1)
    second = saturate(shift_left(a.astype(x, INT64), a.astype(room, INT64)), INT32)
    return a.minimum(first, second), a.maximum(power(zeros, 0.25), power(room, -0.25))
