"""Linear quantization. Weights stay integers, and the node has the ops that scale them."""

from typing import Any

import numpy as np

from lusc.arrays import arithmetic as a
from lusc.arrays.algebra import matmul, reduce
from lusc.arrays.dtypes import FLOAT, DType, element_for
from lusc.arrays.indexing import take
from lusc.arrays.layout import aligned, axis_of, reshape
from lusc.arrays.recipes import unfolded
from lusc.arrays.refusals import require
from lusc.arrays.tensor import Tensor
from lusc.importers.onnx.ops.convolution import conv
from lusc.importers.onnx.protos import dtype_for
from lusc.importers.onnx.registry import rule

INT32 = np.dtype(np.int32)


def _spread(parameter: Tensor, x: Tensor, axis: int, block_size: int = 0) -> Tensor:
    """A scale or a zero point: one for all, one for each index of an axis, or one a block."""
    if parameter.size == 1:
        return reshape(parameter, ())
    axis = axis_of(axis, x.rank)
    if block_size:
        return take(parameter, np.arange(x.shape[axis]) // block_size, axis)
    require(parameter.shape == (x.shape[axis],), "a scale or zero point does not fit its axis")
    return aligned(parameter, axis, x.rank)


def _rounded(x: Tensor, zero: Tensor | None, dtype: DType) -> Tensor:
    element_for(dtype)
    steps = a.real("roundeven")(a.widened(x))
    steps = a.add(steps, a.astype(zero, steps.dtype)) if zero else steps
    least, greatest = a.extremes(dtype)
    # A NaN becomes the least step, as in ONNX Runtime and in ONNX's reference.
    steps = a.where(a.compare("gt", steps, least), steps, least)
    return a.astype(a.minimum(steps, greatest), dtype)


# `saturate` bears only on 8-bit floats, which are refused as results.
@rule("QuantizeLinear")
def quantize(
    x: Tensor,
    scale: Tensor,
    zero: Tensor | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    precision: int = 0,
    saturate: int = 1,
) -> Tensor:
    dtype = zero.dtype if zero else dtype_for(output_dtype) if output_dtype else np.dtype(np.uint8)
    working = dtype_for(precision) if precision else scale.dtype if scale.kind == "f" else FLOAT
    divisor = a.astype(_spread(scale, x, axis, block_size), working)
    zero = zero and _spread(zero, x, axis, block_size)
    return _rounded(a.divide(a.astype(x, working), divisor), zero, dtype)


@rule("DynamicQuantizeLinear")
def quantize_dynamically(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The steps, scale and zero point that spread a range that holds 0 over a byte."""
    low, high = (reshape(reduce(end, x, range(x.rank)), ()) for end in ("min", "max"))
    low, high = a.minimum(low, 0), a.maximum(high, 0)
    scale = a.where(a.compare("eq", low, high), 1, a.divide(a.subtract(high, low), 255))
    zero = _rounded(a.divide(a.negate(low), scale), None, np.dtype(np.uint8))
    return quantize(x, scale, zero), scale, zero


@rule("DequantizeLinear")
def dequantize(
    x: Tensor,
    scale: Tensor,
    zero: Tensor | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> Tensor:
    steps = _centred(unfolded(x), zero and _spread(zero, x, axis, block_size), FLOAT)
    y = a.multiply(steps, a.astype(_spread(scale, x, axis, block_size), FLOAT))
    return a.astype(y, dtype_for(output_dtype) if output_dtype else scale.dtype)


def _centred(x: Tensor, zero: Tensor | None, dtype: DType) -> Tensor:
    if zero is None or (zero.array is not None and not zero.array.astype(FLOAT).any()):
        return a.astype(x, dtype)
    return a.subtract(a.astype(x, dtype), a.astype(zero, dtype))


def _per_row(parameter: Tensor) -> Tensor:
    return aligned(parameter, 0, 2) if parameter.rank == 1 and parameter.size > 1 else parameter


@rule("MatMulInteger")
def matmul_integer(
    x: Tensor, y: Tensor, x_zero: Tensor | None = None, y_zero: Tensor | None = None
) -> Tensor:
    short = np.dtype(np.int16)
    return matmul(
        _centred(x, x_zero and _per_row(x_zero), short), _centred(y, y_zero, short), INT32
    )


@rule("QLinearMatMul")
def quantized_matmul(*inputs: Tensor) -> Tensor:
    x, x_scale, x_zero, y, y_scale, y_zero, scale, zero = inputs
    scales = (_per_row(x_scale), y_scale, _per_row(scale))
    return _requantized(matmul_integer(x, y, x_zero, y_zero), *scales, _per_row(zero))


@rule("ConvInteger", shares=conv)
def conv_integer(
    x: Tensor,
    kernel: Tensor,
    x_zero: Tensor | None = None,
    kernel_zero: Tensor | None = None,
    **geometry: Any,
) -> Tensor:
    kernel = _centred(kernel, kernel_zero and _spread(kernel_zero, kernel, 0), INT32)
    return conv(_centred(x, x_zero, INT32), kernel, **geometry)


@rule("QLinearConv", shares=conv)
def quantized_conv(*inputs: Tensor, **geometry: Any) -> Tensor:
    x, x_scale, x_zero, kernel, kernel_scale, kernel_zero, scale, zero, *bias = inputs
    sums = conv_integer(x, kernel, x_zero, kernel_zero, **geometry)
    sums = a.add(sums, _spread(bias[0], sums, 1)) if bias else sums
    return _requantized(sums, x_scale, _spread(kernel_scale, sums, 1), scale, zero)


def _requantized(sums: Tensor, left: Tensor, right: Tensor, scale: Tensor, zero: Tensor) -> Tensor:
    factor = a.astype(a.divide(a.multiply(left, right), scale), FLOAT)
    return _rounded(a.multiply(a.astype(sums, FLOAT), factor), zero, zero.dtype)
