"""Products of bytes. Each is one `conv` or `dot` with zero points, wherever those are known."""

from typing import Any

import numpy as np

from lusc.arrays import arithmetic as a
from lusc.arrays.algebra import matmul
from lusc.arrays.dtypes import FLOAT
from lusc.arrays.layout import aligned
from lusc.arrays.quantization import (
    INT16,
    INT32,
    integer_conv,
    integer_dot,
    requantize,
    with_kernel_points,
)
from lusc.arrays.refusals import require
from lusc.arrays.scaling import restored, signed
from lusc.arrays.tensor import Tensor, constant
from lusc.importers.onnx.ops.convolution import conv_options
from lusc.importers.onnx.ops.quantization import centred, rounded, spread
from lusc.importers.onnx.registry import rule


def _with_points(x: Tensor, zero: Tensor | None, axis: int | None) -> tuple[Tensor, list[int]]:
    """Gives signed integers with their zero points: one, or else one for each index of `axis`.

    `zero` broadcasts against `x`. Any that an attribute cannot state is subtracted, in 16 bits.
    """
    zero = zero or constant(0, x.dtype)
    if zero.array is not None and zero.dtype == x.dtype:
        points = signed(zero).ints("zero point")
        if len(set(points)) == 1:
            return signed(x), points[:1]
        if axis is not None and zero.shape == aligned(zero, axis, x.rank).shape:
            require(len(points) == x.shape[axis], "a zero point does not fit its axis")
            return signed(x), points
    return centred(x, zero, INT16), [0]


def _per_row(parameter: Tensor) -> Tensor:
    return aligned(parameter, 0, 2) if parameter.rank == 1 and parameter.size > 1 else parameter


@rule("MatMulInteger")
def matmul_integer(
    x: Tensor,
    y: Tensor,
    x_zero: Tensor | None = None,
    y_zero: Tensor | None = None,
) -> Tensor:
    x_zero = x_zero and _per_row(x_zero)
    is_batch = x.rank == y.rank > 2 and x.shape[:-2] == y.shape[:-2]
    if not (is_batch or (x.rank and y.rank == 2)) or x.shape[-1] != y.shape[-2] or not y.size:
        return matmul(centred(x, x_zero, INT16), centred(y, y_zero, INT16), INT32)
    x, [x_point] = _with_points(x, x_zero, None)
    y, y_points = _with_points(y, y_zero, y.rank - 1)
    spec = "...mk,...kn->...mn" if is_batch else "...k,kn->...n"

    def contract(y: Tensor, y_point: int) -> Tensor:
        return integer_dot(spec, x, y, INT32, (x_point, y_point))

    return with_kernel_points(contract, y, y_points, (y.rank - 1, x.rank - 1))


@rule("QLinearMatMul")
def quantized_matmul(*inputs: Tensor) -> Tensor:
    x, x_scale, x_zero, y, y_scale, y_zero, scale, zero = inputs
    factor = a.divide(a.multiply(_per_row(x_scale), y_scale), _per_row(scale))
    return requantized(matmul_integer(x, y, x_zero, y_zero), factor, _per_row(zero))


@rule("ConvInteger", shares=conv_options)
def conv_integer(
    x: Tensor,
    kernel: Tensor,
    x_zero: Tensor | None = None,
    kernel_zero: Tensor | None = None,
    **geometry: Any,
) -> Tensor:
    options = conv_options(x, kernel, **geometry)
    x, [x_point] = _with_points(x, x_zero, None)
    kernel, points = _with_points(kernel, kernel_zero and spread(kernel_zero, kernel, 0), 0)

    def contract(kernel: Tensor, point: int) -> Tensor:
        return integer_conv(x, kernel, INT32, (x_point, point), **options)

    return with_kernel_points(contract, kernel, points, (0, 1), options["groups"] or 1)


@rule("QLinearConv", shares=conv_options)
def quantized_conv(*inputs: Tensor, **geometry: Any) -> Tensor:
    x, x_scale, x_zero, kernel, kernel_scale, kernel_zero, scale, zero, *bias = inputs
    sums = conv_integer(x, kernel, x_zero, kernel_zero, **geometry)
    sums = a.add(sums, spread(bias[0], sums, 1)) if bias else sums
    factor = a.divide(a.multiply(x_scale, spread(kernel_scale, sums, 1)), scale)
    return requantized(sums, factor, zero)


def requantized(sums: Tensor, factor: Tensor, zero: Tensor) -> Tensor:
    """Scales sums to the type of `zero`. Both `factor` and `zero` broadcast against them."""
    factor = a.astype(factor, FLOAT)
    axes = [axis for axis in range(-factor.rank, 0) if factor.shape[axis] != 1]
    fits = a.common_shape(sums.shape, factor.shape, zero.shape) == sums.shape
    is_known = factor.array is not None and zero.array is not None and zero.kind in "iu"
    is_plain = fits and is_known and len(axes) <= 1 and zero.size == 1 and sums.size > 0
    if not is_plain or not np.isfinite(scales := factor.known("scale")).all():
        return rounded(a.multiply(a.astype(sums, FLOAT), factor), zero, zero.dtype)
    point = signed(zero)
    options: dict[str, Any] = {
        "axis": min(axes, default=-1),
        "zero_point": point.item("zero point"),
    }
    return restored(requantize(sums, point.dtype, scales, "float", **options), zero.dtype)
