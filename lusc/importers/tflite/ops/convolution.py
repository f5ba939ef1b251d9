"""Convolutions: plain, grouped, depthwise and transposed."""

from lusc.arrays.dtypes import DType
from lusc.arrays.layout import flip
from lusc.arrays.quantization import ZeroPoints, integer_conv
from lusc.arrays.refusals import require
from lusc.arrays.tensor import Tensor
from lusc.importers.tflite.ops.geometry import (
    padding_of,
    require_images,
    strides_of,
    unless_all,
    unless_none,
)
from lusc.importers.tflite.registry import Edge, OpCall, rule
from lusc.importers.tflite.weighted import Contract, Weighted


@rule("CONV_2D")
def convolve(op: OpCall, x: Edge, kernel: Edge, bias: Edge | None = None) -> Tensor:
    require_images(x, kernel)
    contract = _contraction(op, x, kernel, "o01i", x.shape[3] // kernel.shape[3])
    is_per_channel = len(set(kernel.record.scales)) > 1
    return Weighted(contract, is_asymmetric=is_per_channel).apply(op, x, kernel, bias)


@rule("DEPTHWISE_CONV_2D")
def convolve_depthwise(op: OpCall, x: Edge, kernel: Edge, bias: Edge | None = None) -> Tensor:
    require_images(x, kernel)
    contract = _contraction(op, x, kernel, "i01o", x.shape[3])
    return Weighted(contract, is_asymmetric=True).apply(op, x, kernel, bias)


def _contraction(op: OpCall, x: Edge, kernel: Edge, layout: str, groups: int) -> Contract:
    dilations = [op.options["dilation_h_factor"], op.options["dilation_w_factor"]]
    require(min(dilations) > 0, f"its dilations are {dilations}")
    spans = [(taps - 1) * d + 1 for taps, d in zip(kernel.shape[1:3], dilations, strict=True)]

    def contract(x_value: Tensor, dtype: DType, zero_points: ZeroPoints) -> Tensor:
        return integer_conv(
            x_value,
            kernel.value,
            dtype,
            zero_points,
            layout=f"b01f,{layout}->b01f",
            strides=unless_all(strides_of(op), 1),
            padding=unless_none(padding_of(op, x.shape[1:3], spans)),
            kernel_dilation=unless_all(dilations, 1),
            groups=None if groups == 1 else groups,
        )

    return contract


@rule("TRANSPOSE_CONV")
def convolve_transposed(
    op: OpCall, shape: Edge, kernel: Edge, x: Edge, bias: Edge | None = None
) -> Tensor:
    require_images(x, kernel)
    # A converter leaves the shape to be computed from the batch size.
    sizes = (op.result.shape if shape.value.array is None else shape.value.ints("shape"))[1:3]
    taps = kernel.shape[1:3]
    strides = strides_of(op)
    padding = []
    for axis, (cut, _) in enumerate(padding_of(op, sizes, taps)):
        spread = (x.shape[axis + 1] - 1) * strides[axis] + 1
        padding.append([taps[axis] - 1 - cut, sizes[axis] + cut - spread])

    def contract(x_value: Tensor, dtype: DType, zero_points: ZeroPoints) -> Tensor:
        return integer_conv(
            x_value,
            flip(flip(kernel.value, 1), 2),
            dtype,
            zero_points,
            layout="b01f,o01i->b01f",
            padding=unless_none(padding),
            input_dilation=unless_all(strides, 1),
        )

    return Weighted(contract, is_asymmetric=True).apply(op, x, kernel, bias)
