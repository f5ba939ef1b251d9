"""Reads a contraction as a static table times an input."""

from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lusc.codegen.ir.contraction import Contraction, Factor
from lusc.codegen.ir.values import F32, F64, I64, DType, View, is_integer

_LEAST_BYTES = 512
"""A smaller table takes hardly more room than the kernel's code would."""


@dataclass(frozen=True)
class SparseTable:
    """A row of weights for each sum. Every position of the `batch` loops uses all the rows."""

    op: Contraction
    input: View
    zero_point: int
    """The input's. The weights have had theirs subtracted."""
    weights: NDArray[Any]
    """Its axes are the `rows` loops as one, and the summed loops as one."""
    dense: View
    """The table as it came."""
    rows: list[int]
    batch: list[int]

    @property
    def total(self) -> DType:
        return self.op.epilogue.total.dtype

    @property
    def terms(self) -> View:
        """The elements of the input that the first sum reads."""
        return self.input.take_axes(self.op.reduced)

    @property
    def places(self) -> NDArray[np.int64]:
        """For each column, how far its element of the input lies from the first."""
        return np.array(self.terms.strides) @ np.indices(self.terms.shape).reshape(
            len(self.terms.shape), -1
        )


def stored_bytes(view: View) -> int:
    low, high = view.extent
    return min(view.footprint, high - low + 1) * view.dtype.itemsize


def table_of(op: Contraction) -> SparseTable | None:
    """Returns `None` unless one factor is static, and more than half of it is zeros."""
    total = op.epilogue.total.dtype
    is_supported = is_integer(total) or total in (F32, F64)
    if not is_supported or not op.reduced or any(factor.is_padded for factor in op.factors):
        return None
    for static, other in (op.factors, op.factors[::-1]):
        fits = is_integer(total) or other.dtype == total
        if fits and _is_mostly_zeros(static):
            return _read(op, static, other)
    return None


def _is_mostly_zeros(factor: Factor) -> bool:
    view = factor.view
    if not view.is_static or stored_bytes(view) < _LEAST_BYTES:
        return False
    held = view.take_axes([loop for loop, stride in enumerate(view.strides) if stride])
    return 2 * int(np.count_nonzero(held.array() != factor.zero_point)) < held.size


def _read(op: Contraction, static: Factor, other: Factor) -> SparseTable:
    dense = static.view
    kept = [loop for loop in range(len(op.sizes)) if loop not in op.reduced]
    rows = [loop for loop in kept if dense.strides[loop]]
    batch = [loop for loop in kept if not dense.strides[loop]]
    weights = dense.take_axes([*rows, *op.reduced]).array()
    weights = weights.reshape(prod(op.sizes[loop] for loop in rows), -1)
    total = op.epilogue.total.dtype
    if is_integer(total):
        weights = (weights.astype(I64) - static.zero_point).astype(total)
    return SparseTable(op, other.view, other.zero_point, weights, dense, rows, batch)
