"""Tells the constants that are the same at every position."""

import numpy as np

from lus.arrays import Array


def is_steady(array: Array, axis: int) -> bool:
    """Tells whether an array has the same bits all along an axis."""
    stored = array[tuple(slice(None) if stride else slice(1) for stride in array.strides)]
    rows = np.ascontiguousarray(np.moveaxis(stored, axis, 0)).reshape(stored.shape[axis], -1)
    bits = rows.view(np.uint8)
    return bool((bits == bits[0]).all())
