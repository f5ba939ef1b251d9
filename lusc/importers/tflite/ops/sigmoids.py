"""The logistic function and the hyperbolic tangent. Their results' scales are fixed by the type."""

from math import floor, log2

import numpy as np

from lusc.arrays import arithmetic as a
from lusc.arrays.computing import composite
from lusc.arrays.quantization import INT8, INT16, INT32, fixed_point
from lusc.arrays.refusals import require
from lusc.arrays.tensor import Tensor, constant
from lusc.importers.tflite import fixed_point as fixed
from lusc.importers.tflite.quantized import centred, look_up, tabulated
from lusc.importers.tflite.registry import Edge, OpCall, rule

_INTEGER_BITS = 4
"""Of the argument, when it comes from `int8`."""
_ENTRIES_A_UNIT = 24
_LAST_ENTRY = 255


@rule("LOGISTIC")
def logistic(op: OpCall, x: Edge) -> Tensor:
    op.require_one_type("float32 int8 int16", x)
    if x.type == "float32":
        return composite("sigmoid", [x.value])
    if x.type == "int16":
        return logistic_int16(_in_thirds(x, powers=[-12]))

    def steps(argument: Tensor) -> Tensor:
        return a.subtract(fixed.halved(fixed.logistic(argument, _INTEGER_BITS), 23), 128)

    return tabulated(x, lambda x: _saturating(x, steps(_argument(x))))


@rule("TANH")
def tanh(op: OpCall, x: Edge) -> Tensor:
    op.require_one_type("float32 int8 int16", x)
    if x.type == "float32":
        return a.tanh(x.value)
    if x.type == "int16":
        return tanh_int16(_in_thirds(x, powers=[-12, -11]))

    def steps(argument: Tensor) -> Tensor:
        return fixed.halved(fixed.tanh(argument, _INTEGER_BITS), 24)

    return tabulated(x, lambda x: _saturating(x, steps(_argument(x))))


def _gain(x: Edge) -> float:
    return x.scale * 2 ** (31 - _INTEGER_BITS)


def _argument(x: Edge) -> Tensor:
    return fixed.rescale(centred(x), min(_gain(x), 2**30 - 1))  # Past that, all saturates.


def _saturating(x: Edge, steps: Tensor) -> Tensor:
    """Narrows a result to `int8`. It is an extreme wherever the argument did not fit in Q4."""
    _, shift = fixed_point(_gain(x))
    radius = min(floor(fixed.in_q(2**_INTEGER_BITS - 1, _INTEGER_BITS) / 2.0**shift), 256)
    steps = a.where(a.compare("ge", centred(x), radius), 127, steps)
    return fixed.saturate(a.where(a.compare("le", centred(x), -radius), -128, steps), INT8)


def _in_thirds(x: Edge, powers: list[int]) -> Tensor:
    """Counts `int16` in units of `2**-12 / 3`. A scale near one of some powers of 2 is that."""
    require(x.zero_point == 0, "int16 has no zero point here")
    wide = a.astype(x.value, INT32)
    for power in powers:
        if abs(log2(x.scale) - power) < 1e-3:
            return a.multiply(wide, 3 << (12 + power))
    multiplier = x.scale * 4096 * 3
    shift = 0
    while multiplier <= 32767 / 2 and shift <= 30:
        multiplier *= 2
        shift += 1
    return fixed.shift_right(a.add(a.multiply(wide, int(multiplier)), 2**shift // 2), shift)


def logistic_int16(thirds: Tensor) -> Tensor:
    """From `int32` in units of `2**-12 / 3` to `int16` in units of `2**-15`."""
    upper = _interpolated(a.absolute(thirds), 9, limit=0x7FFF << 10)
    lower = a.subtract(2**25 - 1, upper)
    result = a.where(a.compare("ge", thirds, 0), upper, lower)
    return a.astype(fixed.shift_right(a.add(result, 2**9), 10), INT16)


def tanh_int16(thirds: Tensor) -> Tensor:
    """As `logistic_int16`, since `tanh(x)` is `2 * logistic(2 * x) - 1`."""
    upper = a.subtract(_interpolated(a.absolute(thirds), 8, limit=0xFFFF << 8), 2**23)
    result = a.where(a.compare("ge", thirds, 0), upper, a.subtract(-1, upper))
    return a.astype(fixed.shift_right(a.add(result, 2**7), 8), INT16)


def _interpolated(position: Tensor, bits: int, limit: int) -> Tensor:
    """Reads the table at a position with some bits of fraction, which the result gains too."""
    table = _logistic_table()
    whole = fixed.shift_right(position, bits)
    index = a.clamp(whole, 0, _LAST_ENTRY - 1)
    left = a.astype(look_up(table, index), INT32)
    right = a.astype(look_up(table, a.add(index, 1)), INT32)
    rise = a.multiply(a.and_(position, 2**bits - 1), a.subtract(right, left))
    between = a.add(fixed.shift_left(left, bits), rise)
    return a.where(a.compare("ge", whole, _LAST_ENTRY), limit, between)


def _logistic_table() -> Tensor:
    """Samples the function, raised by half the sag of each chord, in units of `2**-16`."""
    value = 1 / (1 + np.exp(-np.arange(_LAST_ENTRY + 1) / _ENTRIES_A_UNIT))
    curvature = value * (1 - value) * (1 - 2 * value)
    entries = np.round(2**16 * (value - curvature / (16 * _ENTRIES_A_UNIT**2)))
    entries[_LAST_ENTRY] = 0xFFFF
    return constant(entries, np.uint16, "logistic")
