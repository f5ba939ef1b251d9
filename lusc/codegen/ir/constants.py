"""One `Value` for each distinct constant."""

import hashlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lusc.codegen.ir.values import DType, Value, View, integer_like, is_integer, row_major


def fingerprint(array: NDArray[Any]) -> tuple[DType, bytes]:
    """A key that is equal for flat, contiguous arrays of the same bits."""
    raw = array.view(np.uint8).data
    return array.dtype, raw.tobytes() if len(raw) <= 64 else hashlib.sha256(raw).digest()


class Constants:
    """Makes constants, and gives the same `Value` for the same bits."""

    def __init__(self) -> None:
        self._values: dict[tuple[DType, bytes], Value] = {}
        self._placeholders: dict[DType, Value] = {}

    def scalar(self, number: Any, dtype: DType) -> Value:
        """An integer wraps to the type's width."""
        if is_integer(dtype):
            half = 1 << (8 * dtype.itemsize - 1)
            number = (number + half) % (2 * half) - half
        return self._intern(np.array([number], dtype))

    def placeholder(self, dtype: DType) -> Value:
        if dtype not in self._placeholders:
            self._placeholders[dtype] = Value(dtype, data=np.zeros(1, dtype), placeholder=True)
        return self._placeholders[dtype]

    def view(self, array: NDArray[Any]) -> View:
        """A view of an array as a constant.

        Stores only once what a broadcast repeats. Complex numbers gain an axis of two parts.
        """
        distinct = array[(*(slice(None if stride else 1) for stride in array.strides), ...)]
        flat = np.ascontiguousarray(distinct).reshape(-1)
        shape = array.shape
        stored = distinct.shape
        if array.dtype.kind == "c":
            flat = flat.view(np.finfo(flat.dtype).dtype)
            shape = (*shape, 2)
            stored = (*stored, 2)
        bits = flat.view(integer_like(flat.dtype))
        if flat.size > 1 and bits[0] == bits[-1] and (bits == bits[0]).all():
            flat = flat[:1].copy()
            stored = (1,) * len(stored)
        strides = (s if n > 1 else 0 for n, s in zip(stored, row_major(stored), strict=True))
        return View(self._intern(flat), shape, tuple(strides))

    def _intern(self, flat: NDArray[Any]) -> Value:
        key = fingerprint(flat)
        if key not in self._values:
            bounded = is_integer(flat.dtype) and flat.size
            bounds = (int(flat.min()), int(flat.max())) if bounded else None
            self._values[key] = Value(flat.dtype, flat.size, data=flat, bounds=bounds)
        return self._values[key]
