"""Conversions that round exactly once, where NumPy's would round twice or be undefined."""

import numpy as np

from lus.arrays import Array
from lusc.numerics.integers import DType, width, wrap


def to_odd(nearest: Array, excess: Array) -> Array:
    """Of the two floats around `nearest + excess`, the odd one; `nearest` if that is exact.

    Rounding this to a type two or more bits shorter is as good as rounding the exact value.
    """
    is_even = nearest.view(f"i{nearest.dtype.itemsize}") & 1 == 0
    beyond = np.nextafter(nearest, np.copysign(np.inf, excess).astype(nearest.dtype))
    return np.where(is_even & (np.abs(excess) > 0), beyond, nearest)


def to_float(x: Array, dtype: DType) -> Array:
    """Converts any number to a float, to nearest with ties to even."""
    if dtype.type.__name__ != "bfloat16" or x.dtype == np.float32:
        return x.astype(dtype)
    # ml_dtypes goes by way of f32.
    wide = _without_low_bits(x) if x.dtype.kind in "iu" and x.itemsize == 8 else x.astype(float)
    single = wide.astype(np.float32)
    return to_odd(single, wide - single).astype(dtype)


def _without_low_bits(x: Array) -> Array:
    """A 64-bit integer as an f64, rounded to odd where it may not fit."""
    low = x & 0x7FF
    sticky = np.where(low != 0, (x - low) | 0x800, x)
    return np.where(np.abs(x.astype(float)) < 2.0**53, x, sticky).astype(float)


def to_integer(x: Array, dtype: DType, is_signed: bool) -> Array:
    """Converts floats to integers: toward zero, saturating, with NaN as 0."""
    bits = width(dtype)
    low, end = (-(2 ** (bits - 1)), 2 ** (bits - 1)) if is_signed else (0, 2**bits)
    exact = x.astype(float)
    too_big = exact >= float(end)
    in_range = np.where(too_big | np.isnan(exact), 0.0, np.maximum(exact, float(low)))
    whole = in_range.astype(np.int64 if is_signed else np.uint64)
    return wrap(np.where(too_big, whole.dtype.type(end - 1), whole), dtype)
