"""A layer with weights: a contraction, a bias and an activation, in each kind of number.

A hybrid layer has float activations and integer weights. As in LiteRT, it quantizes each row or
image as it runs, and multiplies integers.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from tflite import TensorType

from lus.arrays import Array
from lusc.arrays import arithmetic as a
from lusc.arrays.algebra import reduce
from lusc.arrays.dtypes import FLOAT, INT64, DType
from lusc.arrays.layout import reshape
from lusc.arrays.quantization import INT8, INT16, INT32, ZeroPoints
from lusc.arrays.refusals import Unsupported, require
from lusc.arrays.tensor import Tensor, constant
from lusc.importers.tflite.quantized import activated, bounded, to_result
from lusc.importers.tflite.registry import Edge, OpCall

_TYPES = (
    "float32 float32 -> float32, int8 int8 -> int8, int8 int4 -> int8, int16 int8 -> int16, "
    "int16 int4 -> int16, int16 int16 -> int16, float32 int8 -> float32, float32 int4 -> float32, "
    "int8 int8 -> int16"
)

Contract = Callable[[Tensor, DType, ZeroPoints], Tensor]
"""Sums products, given the input, the type of the sums, and its and the weights' zero points."""

_round = a.real("round")


@dataclass(frozen=True)
class Weighted:
    """What differs from one such op to the next. The result's last axis is that of the channels."""

    contract: Contract
    is_asymmetric: bool
    """Whether a hybrid layer gives its input a zero point."""
    is_matrix: bool = False
    """Such weights may have a zero point, if they have one scale."""

    def apply(self, op: OpCall, x: Edge, weights: Edge, bias: Edge | None) -> Tensor:
        op.require_types(_TYPES, x, weights)
        if x.type != "float32":
            return self._integer(op, x, weights, bias)
        if weights.type == "float32":
            sums = self.contract(x.value, FLOAT, (0, 0))
        else:
            sums = self._hybrid(x.value, weights)
        return activated(op, _biased(sums, bias))

    def _integer(self, op: OpCall, x: Edge, weights: Edge, bias: Edge | None) -> Tensor:
        dtype = INT32
        if x.type == "int16":
            require(x.zero_point == op.result.zero_point == 0, "int16 has no zero point here")
            is_narrow = op.options["quantized_bias_type"] == TensorType.INT32
            stated = INT32 if is_narrow else INT64
            dtype = bias.value.dtype if bias else stated
            require(dtype in (INT32, INT64), f"its bias is {dtype}")
        if not self.is_matrix or weights.record.scales.size > 1:
            _require_symmetric(weights)
        sums = self.contract(x.value, dtype, (x.zero_point, weights.zero_point))
        scales = x.scale * _channel_scales(weights, sums) / op.result.scale
        return to_result(op, _biased(sums, bias), scales)

    def _hybrid(self, x: Tensor, weights: Edge) -> Tensor:
        _require_symmetric(weights)
        axes = [x.rank - 1] if self.is_matrix else range(1, x.rank)
        steps, step = (_asymmetric if self.is_asymmetric else _symmetric)(x, axes)
        sums = self.contract(steps, INT32, (0, 0))
        scales = constant(_channel_scales(weights, sums), FLOAT)
        return a.multiply(a.astype(sums, FLOAT), a.multiply(step, scales))


def _biased(sums: Tensor, bias: Edge | None) -> Tensor:
    if bias is None:
        return sums
    channels = sums.shape[-1]
    require(bias.value.size == channels, f"it has {bias.value.size} biases for {channels} channels")
    require(bias.value.dtype == sums.dtype, f"its bias is {bias.type}, not {sums.dtype}")
    return a.add(sums, reshape(bias.value, [channels]))


def _require_symmetric(weights: Edge) -> None:
    if weights.record.zero_points.any():
        raise Unsupported("its weights have a zero point, which the runtimes would ignore")


def _channel_scales(weights: Edge, sums: Tensor) -> Array:
    """Returns one scale, or one for each channel. A channel that was pruned may have 0."""
    scales = weights.record.scales.astype(np.float64)
    channels = sums.shape[-1]
    require(scales.size in (1, channels), f"it has {scales.size} scales for {channels} channels")
    require(np.all(np.isfinite(scales) & (scales >= 0)), "a weight's scale is not positive")
    return scales


def _symmetric(x: Tensor, axes: Sequence[int]) -> tuple[Tensor, Tensor]:
    """Quantizes what lies along some axes to ±127. Returns the steps and their sizes."""
    peak = reduce("max", a.absolute(x), axes)
    gain = a.where(a.compare("eq", peak, 0), 0, a.divide(127, peak))
    steps = bounded(_round(a.multiply(x, gain)), -127, 127)
    return a.astype(steps, INT8), a.divide(peak, 127)


def _asymmetric(x: Tensor, axes: Sequence[int]) -> tuple[Tensor, Tensor]:
    """Quantizes what lies along some axes to 256 steps, which are counted from zero."""
    low = a.astype(a.minimum(reduce("min", x, axes), 0), np.float64)
    high = a.astype(a.maximum(reduce("max", x, axes), 0), np.float64)
    step = a.where(a.compare("eq", low, high), 1, a.divide(a.subtract(high, low), 255))
    zero = a.astype(bounded(_round(a.subtract(-128, a.divide(low, step))), -128, 127), FLOAT)
    step = a.astype(step, FLOAT)
    steps = bounded(_round(a.add(zero, a.multiply(x, a.divide(1, step)))), -128, 127)
    return a.astype(a.subtract(steps, zero), INT16), step
