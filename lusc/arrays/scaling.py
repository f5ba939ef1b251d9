"""Between floats and quantized integers, on the composites `quantize` and `dequantize`.

The composites take signed integers. Unsigned ones are moved down by half their range, and so are
their zero points, which leaves what they stand for as it was.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lus.composites import Scaling
from lusc.arrays.arithmetic import reinterpret, xor
from lusc.arrays.computing import composite
from lusc.arrays.dtypes import FLOAT, DType, as_signed
from lusc.arrays.recipes import remembered, unfolded
from lusc.arrays.tensor import Tensor, constant


def scaling_of(scales: ArrayLike, zero_points: ArrayLike = 0, axis: int = 0) -> Scaling | None:
    """Pairs scales with zero points, or gives None unless each scale is a positive f32.

    `axis` counts only where they are not the same throughout.
    """
    with np.errstate(over="ignore"):
        scales = np.asarray(scales, FLOAT).ravel()
    scales, zero_points = np.broadcast_arrays(scales, np.ravel(zero_points))
    if not scales.size or not np.all(np.isfinite(scales) & (scales > 0)):
        return None
    if np.all(scales == scales[0]) and np.all(zero_points == zero_points[0]):
        return Scaling(None, (float(scales[0]),), (int(zero_points[0]),))
    return Scaling(axis, tuple(scales.tolist()), tuple(zero_points.tolist()))


def signed(x: Tensor) -> Tensor:
    """Moves unsigned integers down by half their range. Signed ones stay."""
    if x.kind != "u":
        return x
    if x.array is not None:
        return constant(as_signed(np.asarray(x.array ^ _half_range(x.dtype))), name=x.name)
    return xor(reinterpret(x, _signed_type(x.dtype)), -_half_range(x.dtype))


def restored(x: Tensor, dtype: DType) -> Tensor:
    """Undoes `signed`, for integers that were of `dtype`."""
    return reinterpret(xor(x, -_half_range(dtype)), dtype) if dtype.kind == "u" else x


def quantize(x: Tensor, dtype: DType, scaling: Scaling) -> Tensor:
    """Rounds f32s to integers of 8 or 16 bits."""
    steps = composite("quantize", [x], _signed_type(dtype), **_options(scaling, dtype))
    return restored(steps, dtype)


def dequantize(x: Tensor, scaling: Scaling) -> Tensor:
    """Gives the f32s that integers stand for. The node holds known ones as integers."""
    options = _options(scaling, x.dtype)

    def make(steps: Tensor) -> Tensor:
        return composite("dequantize", [steps], FLOAT, **options)

    steps = unfolded(signed(x))
    return remembered(make(steps), make, steps)


def _options(scaling: Scaling, dtype: DType) -> dict[str, Any]:
    if dtype.kind == "u":
        moved = tuple(n - _half_range(dtype) for n in scaling.zero_points)
        scaling = replace(scaling, zero_points=moved)
    return {
        "axis": scaling.axis,
        "scale": _stated(scaling.scales),
        "zero_point": _stated(scaling.zero_points) or None,
    }


def _stated(values: Sequence[float]) -> float | Sequence[float]:
    return values[0] if len(set(values)) == 1 else values


def _signed_type(dtype: DType) -> DType:
    return np.dtype(f"i{dtype.itemsize}")


def _half_range(dtype: DType) -> int:
    return 2 ** (8 * dtype.itemsize - 1)
