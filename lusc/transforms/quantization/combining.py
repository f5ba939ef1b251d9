"""A sum, a product or a mean pool of dequantized 8-bit values, as wide integers with one scale."""

from math import lcm, prod
from typing import NamedTuple

import numpy as np
from xdsl.ir import Operation, SSAValue

from lus.arrays import Array
from lus.base.types import shape_of
from lus.composites import WindowAxis
from lus.composites.pool import read_pooling
from lus.ops import CompositeOp
from lus.upstream.attributes import integers_of
from lusc.arrays.arithmetic import add, astype, multiply, subtract
from lusc.arrays.layout import aligned
from lusc.arrays.quantization import INT8, INT32, integer_conv
from lusc.arrays.tensor import Tensor, constant, full
from lusc.transforms.quantization.steps import (
    ScaledIntegers,
    TensorPattern,
    is_dequantized,
    steps_behind,
)
from lusc.transforms.rewriting import Replacement, is_builtin

_LARGEST_WEIGHT = 2**22
"""Two terms of 255 such steps fit in 32 bits, and the lesser scale keeps the precision of f32."""
_MOST_TERMS = 2**16
"""Their sum is exact in f32."""

Widths = list[tuple[int, int]]


class WideSum(NamedTuple):
    """Integers of 32 bits, and what one step of them stands for."""

    integers: Tensor
    scale: float


def combined(op: object, pattern: TensorPattern, replacement: Replacement) -> WideSum | None:
    """Does in integers what an op does to dequantized values, if it is one of those above."""
    if is_builtin(op, "pool"):
        value, widths = _before_zeros(op.operands[0], pattern)
        x = _bytes_behind(value, replacement)
        return x and _mean(op, x, widths)
    if not isinstance(op, Operation) or op.name not in ("arith.addf", "arith.subf", "arith.mulf"):
        return None
    if not all(map(is_dequantized, op.operands)):
        return None
    x, y = (_bytes_behind(value, replacement) for value in op.operands)
    if x is None or y is None:
        return None
    if op.name == "arith.mulf":
        product = multiply(_centred(x), _centred(y))
        return WideSum(product, x.scaling.scales[0] * y.scaling.scales[0])
    return _sum(x, y, 1 if op.name == "arith.addf" else -1)


def _bytes_behind(value: SSAValue, replacement: Replacement) -> ScaledIntegers | None:
    x = steps_behind(value, replacement)
    return x if x and x.integers.dtype == INT8 and x.scaling.axis is None else None


def _before_zeros(value: SSAValue, pattern: TensorPattern) -> tuple[SSAValue, Widths]:
    """Gives what a value is a padding with zeros of, or else itself, and each axis's widths."""
    op = value.owner
    if isinstance(op, Operation) and op.name == "tensor.pad" and len(op.operands) == 1:
        end = op.regions[0].block.last_op
        widths = list(
            zip(integers_of(op, "static_low"), integers_of(op, "static_high"), strict=True)
        )
        if end and pattern.number_in(end.operands[0]) == 0 and np.min(widths) >= 0:
            return op.operands[0], widths
    return value, [(0, 0)] * len(shape_of(value.type))


def _centred(x: ScaledIntegers) -> Tensor:
    return subtract(astype(x.integers, INT32), x.scaling.zero_points[0])


def _sum(x: ScaledIntegers, y: ScaledIntegers, sign: int) -> WideSum:
    unit = max(x.scaling.scales[0], y.scaling.scales[0]) / _LARGEST_WEIGHT
    weights = round(x.scaling.scales[0] / unit), sign * round(y.scaling.scales[0] / unit)
    pairs = list(zip((x, y), weights, strict=True))
    terms = (multiply(astype(each.integers, INT32), weight) for each, weight in pairs)
    offset = sum(each.scaling.zero_points[0] * weight for each, weight in pairs)
    return WideSum(subtract(add(*terms), offset), unit)


def _mean(op: CompositeOp, x: ScaledIntegers, widths: Widths) -> WideSum | None:
    """Sums each window as a depthwise `conv` with ones, so that no padded or wide copy is made."""
    use = op.use
    geometry = read_pooling(use)
    layout = geometry.layout
    axes = geometry.axes.values()
    if use.string("kind", "max") != "mean" or not {"b", "f"} <= set(layout):
        return None
    zeros = dict(zip(layout, widths, strict=True))
    if any((*zeros["b"], *zeros["f"])):
        return None
    counts = [_counts(axis, use.flag("count_padding")) for axis in axes]
    multiples = [lcm(*each.tolist()) for each in counts]
    if not 0 < prod(multiples) <= _MOST_TERMS:
        return None
    features = x.integers.shape[layout.index("f")]
    sums = integer_conv(
        x.integers,
        full([features, 1, *(axis.window for axis in axes)], 1, INT8),
        INT32,
        (x.scaling.zero_points[0], 0),
        layout=f"{layout},oi{''.join(geometry.axes)}->{layout}",
        groups=features,
        strides=[axis.stride for axis in axes],
        padding=[
            np.add(axis.padding, zeros[digit]).tolist() for digit, axis in geometry.axes.items()
        ],
        kernel_dilation=[axis.kernel_dilation for axis in axes],
    )
    # A window that the padding cuts short weighs more, so that all have one divisor.
    for digit, each, multiple in zip(geometry.axes, counts, multiples, strict=True):
        if np.any(each != multiple):
            weights = constant(multiple // each, INT32)
            sums = multiply(sums, aligned(weights, layout.index(digit), len(layout)))
    return WideSum(sums, x.scaling.scales[0] / prod(multiples))


def _counts(axis: WindowAxis, count_padding: bool) -> Array:
    """How many taps along one axis count, for each output."""
    starts = np.arange(axis.result_size) * axis.stride - axis.padding[0]
    places = starts[:, None] + np.arange(axis.window) * axis.kernel_dilation
    return np.sum(count_padding | ((places >= 0) & (places < axis.size)), axis=1)
