"""What the rules share: offsets, fused activations, the last rescaling, and tables."""

from collections.abc import Callable
from math import inf

import numpy as np
from numpy.typing import ArrayLike

from lus.arrays import Array
from lusc.arrays import arithmetic as a
from lusc.arrays.indexing import pick
from lusc.arrays.quantization import INT32, requantize
from lusc.arrays.refusals import Unsupported
from lusc.arrays.tensor import Tensor, constant
from lusc.importers.tflite.fixed_point import saturate
from lusc.importers.tflite.records import TensorRecord
from lusc.importers.tflite.registry import Edge, OpCall

Bounds = tuple[float, float]

_FUSED: dict[int, Bounds] = {0: (-inf, inf), 1: (0, inf), 2: (-1, 1), 3: (0, 6)}
"""By the schema's numbers for none, RELU, RELU_N1_TO_1 and RELU6."""


def f32(number: ArrayLike) -> float:
    """Rounds as a kernel does that computes in `float`.

    One `+`, `-`, `*` or `/` of two such numbers, done in `f64` and then rounded, is that of `f32`.
    """
    return float(np.asarray(number, np.float32))


def nearest(number: ArrayLike) -> Array:
    """Rounds as C's `round`, with ties away from zero."""
    wide = np.asarray(number, np.float64)
    return np.trunc(wide + np.copysign(np.nextafter(0.5, 0), wide))


def centred(x: Edge) -> Tensor:
    """Widens to `int32`, and subtracts the zero point."""
    wide = a.astype(x.value, INT32)
    return a.subtract(wide, x.zero_point) if x.zero_point else wide


def fused_bounds(op: OpCall) -> Bounds:
    """Returns the real numbers to which an op's fused activation clamps."""
    activation = op.options["fused_activation_function"]
    if activation not in _FUSED:
        raise Unsupported("the only fused activations are RELU, RELU6 and RELU_N1_TO_1")
    return _FUSED[activation]


def quantized_bounds(bounds: Bounds, result: TensorRecord) -> tuple[int, int]:
    """Returns the integers that stand for some bounds, within those of the type."""

    def step(bound: float) -> int:
        steps = bound if abs(bound) == inf else nearest(f32(bound / result.scale))
        return int(np.clip(result.zero_point + steps, *a.extremes(result.dtype)))

    return step(bounds[0]), step(bounds[1])


def clamped(x: Tensor, bounds: Bounds) -> Tensor:
    """Clamps to those of the bounds that bind."""
    low, high = bounds
    least, greatest = a.extremes(x.dtype)
    x = a.maximum(x, low) if low > least else x
    return a.minimum(x, high) if high < greatest else x


def bounded(x: Tensor, low: float, high: float) -> Tensor:
    """Clamps floats, and turns a NaN into `low`, so that they can become integers."""
    return a.minimum(a.where(a.compare("gt", x, low), x, low), high)


def activated(op: OpCall, x: Tensor) -> Tensor:
    """Applies an op's fused activation to what is otherwise its result."""
    bounds = fused_bounds(op)
    is_scaled = op.result.is_quantized and op.result.dtype.itemsize < 4
    return clamped(x, quantized_bounds(bounds, op.result) if is_scaled else bounds)


def to_result(op: OpCall, sums: Tensor, scale: ArrayLike, input_zero_point: int = 0) -> Tensor:
    """Scales integers into an op's result, with its zero point and its fused activation.

    There may be a scale for each index of the last axis.
    """
    return requantize(
        sums,
        op.result.dtype,
        scale,
        "reduced" if sums.dtype.itemsize == 8 else "double",
        input_zero_point=input_zero_point,
        zero_point=op.result.zero_point,
        range=quantized_bounds(fused_bounds(op), op.result),
    )


def into_result(op: OpCall, steps: Tensor) -> Tensor:
    """Adds the zero point to integers that are on the result's scale, and narrows them."""
    return saturate(a.add(steps, op.result.zero_point), op.result.dtype)


def look_up(table: Tensor, indices: Tensor) -> Tensor:
    """Reads a vector at each of some indices, which are in range."""
    return pick(table, indices.shape, [indices])


def tabulated(x: Edge, function: Callable[[Edge], Tensor]) -> Tensor:
    """Applies an elementwise function. On 8 bits it is run at import, for each of the values."""
    if x.value.dtype.itemsize > 1:
        return function(x)
    least, greatest = map(int, a.extremes(x.value.dtype))
    everything = constant(np.arange(least, greatest + 1), x.value.dtype)
    table = constant(function(Edge(everything, x.record)).known("table"), name="table")
    return look_up(table, a.subtract(a.astype(x.value, INT32), least))
