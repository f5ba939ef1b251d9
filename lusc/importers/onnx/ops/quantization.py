"""Linear quantization: the composites `quantize` and `dequantize`, wherever they can say it.

Weights stay integers. `lusc.transforms.quantization` makes integer layers of what lies between.
"""

import numpy as np

from lus.composites import Scaling
from lusc.arrays import arithmetic as a
from lusc.arrays import scaling
from lusc.arrays.algebra import reduce
from lusc.arrays.dtypes import FLOAT, DType, element_for
from lusc.arrays.indexing import take
from lusc.arrays.layout import aligned, axis_of, reshape
from lusc.arrays.recipes import unfolded
from lusc.arrays.refusals import require
from lusc.arrays.tensor import Tensor, constant
from lusc.importers.onnx.protos import dtype_for
from lusc.importers.onnx.registry import rule


def spread(parameter: Tensor, x: Tensor, axis: int, block_size: int = 0) -> Tensor:
    """A scale or a zero point: one for all, one for each index of an axis, or one a block."""
    if parameter.size == 1:
        return reshape(parameter, ())
    axis = axis_of(axis, x.rank)
    if block_size:
        return take(parameter, np.arange(x.shape[axis]) // block_size, axis)
    require(parameter.shape == (x.shape[axis],), "a scale or zero point does not fit its axis")
    return aligned(parameter, axis, x.rank)


def _known_scaling(
    x: Tensor, scale: Tensor, zero: Tensor | None, axis: int, block_size: int
) -> Scaling | None:
    """Reads a scale and a zero point as a composite states them, if it can."""
    parameters = [scale, zero or constant(0)]
    if block_size or not x.size or any(each.array is None for each in parameters):
        return None
    scales, points = (spread(each, x, axis).known("scale") for each in parameters)
    is_single = scales.size == points.size == 1
    return scaling.scaling_of(scales, points, 0 if is_single else axis_of(axis, x.rank))


def _is_short(dtype: DType) -> bool:
    return dtype in (np.int8, np.uint8, np.int16, np.uint16)


def rounded(x: Tensor, zero: Tensor | None, dtype: DType) -> Tensor:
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
    stated = dtype_for(output_dtype) if output_dtype else np.dtype(np.uint8)
    dtype = zero.dtype if zero else stated
    usual = scale.dtype if scale.kind == "f" else FLOAT
    working = dtype_for(precision) if precision else usual
    is_plain = working == FLOAT and _is_short(dtype)
    if is_plain and (known := _known_scaling(x, scale, zero, axis, block_size)):
        return scaling.quantize(a.astype(x, FLOAT), dtype, known)
    divisor = a.astype(spread(scale, x, axis, block_size), working)
    zero = zero and spread(zero, x, axis, block_size)
    return rounded(a.divide(a.astype(x, working), divisor), zero, dtype)


@rule("DynamicQuantizeLinear")
def quantize_dynamically(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The steps, scale and zero point that spread a range that holds 0 over a byte."""
    low, high = (reshape(reduce(end, x, range(x.rank)), ()) for end in ("min", "max"))
    low = a.minimum(low, 0)
    high = a.maximum(high, 0)
    scale = a.where(a.compare("eq", low, high), 1, a.divide(a.subtract(high, low), 255))
    zero = rounded(a.divide(a.negate(low), scale), None, np.dtype(np.uint8))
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
    is_plain = (_is_short(x.dtype) or x.dtype == np.int32) and (not zero or zero.dtype == x.dtype)
    if is_plain and (known := _known_scaling(x, scale, zero, axis, block_size)):
        y = scaling.dequantize(x, known)
    else:
        steps = centred(unfolded(x), zero and spread(zero, x, axis, block_size), FLOAT)
        y = a.multiply(steps, a.astype(spread(scale, x, axis, block_size), FLOAT))
    return a.astype(y, dtype_for(output_dtype) if output_dtype else scale.dtype)


def centred(x: Tensor, zero: Tensor | None, dtype: DType) -> Tensor:
    if zero is None or (zero.array is not None and not zero.array.astype(FLOAT).any()):
        return a.astype(x, dtype)
    return a.subtract(a.astype(x, dtype), a.astype(zero, dtype))
