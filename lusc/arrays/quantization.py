"""Quantized arithmetic, on the composites `conv`, `dot` and `requantize`.

sums = integer_conv(x, kernel, INT32, (zero_point, 0), layout="b01f,o01i->b01f")
y = requantize(add(sums, bias), INT8, scales, "double", axis=3, zero_point=-128)
"""

from collections.abc import Callable, Sequence
from math import floor, frexp, isfinite
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from lusc.arrays.arithmetic import multiply, subtract
from lusc.arrays.computing import composite
from lusc.arrays.layout import replaced, reshape
from lusc.arrays.refusals import require
from lusc.arrays.tensor import Tensor, constant, full

INT8 = np.dtype(np.int8)
INT16 = np.dtype(np.int16)
INT32 = np.dtype(np.int32)

ZeroPoints = tuple[int, int]


def integer_conv(
    x: Tensor, kernel: Tensor, dtype: DTypeLike, zero_points: ZeroPoints = (0, 0), **geometry: Any
) -> Tensor:
    """Convolves signed integers less their zero points. `geometry` has `conv`'s attributes."""
    stated = _stated(zero_points)
    return composite("conv", [x, kernel], np.dtype(dtype), zero_points=stated, **geometry)


def integer_dot(
    spec: str, x: Tensor, y: Tensor, dtype: DTypeLike, zero_points: ZeroPoints = (0, 0)
) -> Tensor:
    """Contracts signed integers less their zero points. Nothing is broadcast."""
    return composite("dot", [x, y], np.dtype(dtype), spec=spec, zero_points=_stated(zero_points))


def _stated(zero_points: ZeroPoints) -> list[int] | None:
    return [int(zero_point) for zero_point in zero_points] if any(zero_points) else None


def with_kernel_points(
    contract: Callable[[Tensor, int], Tensor],
    kernel: Tensor,
    points: Sequence[int],
    axes: tuple[int, int],
    groups: int = 1,
) -> Tensor:
    """Contracts with a kernel that has one zero point, or one for each of its outputs.

    `contract` takes a kernel and one zero point. `axes` are those of the outputs in the kernel
    and in the result. Zero points that differ are taken off afterwards, each times the sum of the
    inputs, so that the kernel stays narrow.
    """
    if len(set(points)) == 1:
        return contract(kernel, points[0])
    sums = contract(kernel, 0)
    ones = full(replaced(kernel.shape, axes[0], groups), 1, kernel.dtype)
    inputs = reshape(contract(ones, 0), replaced(sums.shape, axes[1], groups, 1))
    by_group = np.reshape(points, [groups, -1, *[1] * (sums.rank - axes[1] - 1)])
    return subtract(sums, reshape(multiply(inputs, constant(by_group, sums.dtype)), sums.shape))


def fixed_point(scale: float) -> tuple[int, int]:
    """Splits a scale into a multiplier and a shift, as TensorFlow Lite does.

    The scale is about `multiplier * 2**(shift - 31)`. One below `2**-32` becomes 0.
    """
    require(isfinite(scale), f"a scale is {scale}")
    fraction, shift = frexp(abs(scale))
    multiplier = floor(fraction * 2**31 + 0.5)
    if multiplier == 2**31:
        multiplier //= 2
        shift += 1
    if shift < -31:
        return 0, 0
    return -multiplier if scale < 0 else multiplier, shift


def requantize(
    x: Tensor,
    dtype: DTypeLike,
    scale: ArrayLike,
    rounding: str,
    *,
    axis: int = -1,
    input_zero_point: int = 0,
    zero_point: int = 0,
    range: Sequence[int] | None = None,
) -> Tensor:
    """Scales signed integers by one `scale`, or by one for each index of `axis`.

    The roundings in fixed point take each scale as an f64, through `fixed_point`.
    """
    scales: list[float] = np.asarray(scale, np.float64).ravel().tolist()
    is_uniform = len(set(scales)) == 1

    def stated(values: Sequence[float]) -> float | Sequence[float]:
        return values[0] if is_uniform else values

    if rounding == "float":
        factors = {"scale": stated(scales)}
    else:
        multipliers, shifts = zip(*map(fixed_point, scales), strict=True)
        factors = {"multiplier": stated(multipliers), "shift": stated(shifts)}
    limits = np.iinfo(np.dtype(dtype).name)
    is_whole = range is None or tuple(range) == (limits.min, limits.max)
    return composite(
        "requantize",
        [x],
        np.dtype(dtype),
        (),
        rounding=rounding,
        axis=None if is_uniform else axis + x.rank * (axis < 0),
        input_zero_point=input_zero_point or None,
        zero_point=zero_point or None,
        range=None if is_whole else range,
        **factors,
    )
