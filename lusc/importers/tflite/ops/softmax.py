"""Softmax, along the last axis."""

from math import floor

import numpy as np

from lusc.arrays import arithmetic as a
from lusc.arrays.algebra import reduce, total
from lusc.arrays.computing import composite
from lusc.arrays.quantization import INT32, fixed_point
from lusc.arrays.refusals import require
from lusc.arrays.tensor import Tensor, constant
from lusc.importers.tflite import fixed_point as fixed
from lusc.importers.tflite.quantized import look_up
from lusc.importers.tflite.registry import Edge, OpCall, rule

_GAP_BITS = 5
_SUM_BITS = 12
"""The integer bits of an input's gap to the greatest, and of the sum of the exponentials."""


@rule("SOFTMAX")
def softmax(op: OpCall, x: Edge) -> Tensor:
    op.require_types("float32 -> float32, int8 -> int8, int8 -> int16", x)
    require(x.value.rank, "its input is a scalar")
    beta = op.options["beta"]
    if x.type == "float32":
        return composite("softmax", [a.scaled(x.value, beta)])
    powers = look_up(_exponentials(beta * x.scale), _gaps(x.value))
    sums = total(fixed.halved(powers, _SUM_BITS), [x.value.rank - 1])
    inverse, excess = fixed.reciprocal(sums, _SUM_BITS)
    dtype = op.result.dtype
    spare_bits = a.add(excess, 31 - 8 * dtype.itemsize)
    shares = fixed.halved(fixed.high_product(powers, inverse), spare_bits)
    return fixed.saturate(a.add(shares, a.extremes(dtype)[0]), dtype)


def _gaps(x: Tensor) -> Tensor:
    """Tells how far each element is below the greatest of its row."""
    return a.subtract(a.astype(reduce("max", x, [x.rank - 1]), INT32), a.astype(x, INT32))


def _exponentials(scale: float) -> Tensor:
    """Tabulates `exp(-gap * scale)` in Q0. It is 0 where the argument does not fit."""
    multiplier, shift = fixed_point(min(scale * 2 ** (31 - _GAP_BITS), fixed.ONE))
    require(multiplier > 0 and shift >= 0, "its input's scale times beta is too small")
    radius = floor(fixed.in_q(2**_GAP_BITS - 1, _GAP_BITS) / 2**shift)
    gaps = np.arange(256)
    arguments = fixed.high_product(constant(-np.minimum(gaps, radius) << shift, INT32), multiplier)
    powers = fixed.exp_of_negative(arguments, _GAP_BITS).known("table")
    return constant(np.where(gaps <= radius, powers, 0), INT32, "exponentials")
