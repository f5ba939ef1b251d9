"""Splits the taps of a sum of 64 bits into parts whose sums fit in 32."""

from typing import NamedTuple

import numpy as np

from lus.arrays import Array
from lusc.codegen.ir.values import I32, DType

_MOST_WEIGHT = 2**16 - 1
"""Of the magnitudes of a part's taps, since each may meet a sample of -2^15."""
_BYTES_AT_ONCE = 256


class Pass(NamedTuple):
    """Some taps from an even place on. Their sum counts `scale` times."""

    first: int
    taps: Array
    scale: int = 1


def passes_for(taps: Array, total: DType) -> list[Pass]:
    """A sum of 32 bits wraps anyway. Taps too heavy for one pass go as high and low bytes."""
    taps = taps.astype(np.int64)
    if total == I32 or np.abs(taps).sum() <= _MOST_WEIGHT:
        return [Pass(0, taps)]
    return [
        Pass(first, part[first : first + _BYTES_AT_ONCE], scale)
        for part, scale in ((taps >> 8, 256), (taps & 255, 1))
        for first in range(0, len(taps), _BYTES_AT_ONCE)
    ]
