"""Multiplies and adds the integers themselves, where a model does so with what they stand for."""

from dataclasses import dataclass
from math import prod
from string import ascii_letters

import numpy as np
from xdsl.dialects.builtin import ModuleOp, f32
from xdsl.ir import Operation
from xdsl.ir.affine import AffineDimExpr
from xdsl.pattern_rewriter import RewritePattern

from lus.base.types import element_of, shape_of
from lus.composites import read_einsum
from lus.composites.conv import read_convolution
from lus.composites.pool import read_pooling
from lus.ops import CompositeOp
from lusc.arrays.dtypes import FLOAT, INT64, DType
from lusc.arrays.layout import replaced, reshape
from lusc.arrays.quantization import INT8, INT32, integer_dot, with_kernel_points
from lusc.arrays.scaling import dequantize, scaling_of
from lusc.arrays.tensor import Tensor, full
from lusc.transforms.quantization.moves import is_identity, maps_of
from lusc.transforms.quantization.steps import (
    ScaledIntegers,
    TensorPattern,
    is_dequantized,
    repeated,
    steps_behind,
)
from lusc.transforms.rewriting import KnownValues, Replacement, RewritePass, is_builtin


@dataclass(frozen=True)
class MultiplyIntegers(RewritePass):
    """Makes a conv, a dot or a sum of dequantized values one of integers, and dequantizes that."""

    name = "lus-multiply-integers"
    trigger = "dequantize"

    def pattern(self, module: ModuleOp) -> RewritePattern:
        return _OnIntegers(KnownValues(module))


class _OnIntegers(TensorPattern):
    def rewritten(self, op: Operation, replacement: Replacement) -> Tensor | None:
        if element_of(op.result_types[0]) != f32:
            return None
        if is_builtin(op, "conv", "dot"):
            if "algorithm" in op.options.data or not all(map(is_dequantized, op.operands)):
                return None
            x, kernel = (steps_behind(value, replacement) for value in op.operands)
            return x and kernel and _product(op, x, kernel)
        if is_builtin(op, "pool") and (axes := _averaged_axes(op)):
            x = steps_behind(op.operands[0], replacement)
            return x and _total(op, x, axes, prod(x.integers.shape[axis] for axis in axes))
        if (axes := _summed_axes(op)) and is_dequantized(op.operands[0]):
            x = steps_behind(op.operands[0], replacement)
            return x and _total(op, x, axes, 1) if self.number_in(op.operands[1]) == 0 else None
        return None


def _product(op: CompositeOp, x: ScaledIntegers, kernel: ScaledIntegers) -> Tensor | None:
    """Builds the contraction, if one operand has one scale and the other one for each output."""
    sides = [x, kernel]
    varying = int(x.scaling.axis is None)
    channels = sides[varying].scaling
    if x.is_wide or kernel.is_wide or sides[1 - varying].scaling.axis is not None:
        return None
    terms, groups, result_axes = _form(op, varying)
    if channels.axis is not None and channels.axis not in result_axes:
        return None
    axis = 0 if channels.axis is None else result_axes[channels.axis]
    scaling = scaling_of(np.multiply(x.scaling.scales, kernel.scaling.scales), 0, axis)
    if scaling is None:
        return None
    dtype = _sum_type(terms, x.integers.dtype, kernel.integers.dtype)

    def contract(operand: Tensor, zero_point: int) -> Tensor:
        operands = [side.integers for side in sides]
        points = [side.scaling.zero_points[0] for side in sides]
        operands[varying] = operand
        points[varying] = zero_point
        shape = shape_of(op.result_types[0])
        if channels.axis is not None:
            shape = replaced(shape, axis, operand.shape[channels.axis])
        return repeated(op, operands, shape, dtype, zero_points=points if any(points) else None)

    axes = channels.axis or 0, axis
    sums = with_kernel_points(contract, sides[varying].integers, channels.zero_points, axes, groups)
    return dequantize(sums, scaling)


def _form(op: CompositeOp, side: int) -> tuple[int, int, dict[int, int]]:
    """Gives the products in a sum, the groups, and where an operand's own axes go in the result."""
    if op.composite.data == "conv":
        conv = read_convolution(op.use)
        outputs = {conv.kernel_layout.index("o"): conv.result_layout.index("f")}
        return terms_of(op), conv.groups, outputs if side == 1 else {}
    einsum = read_einsum(op.use)
    both = (*einsum.lhs, *einsum.rhs)
    kept = [loop for loop in range(len(einsum.result_shape)) if both.count(loop) == 1]
    return terms_of(op), 1, {n: loop for n, loop in enumerate(einsum.maps[side]) if loop in kept}


def terms_of(op: CompositeOp) -> int:
    """Counts the products in each sum of a `conv` or a `dot`."""
    lhs, rhs = map(shape_of, op.operand_types)
    if op.composite.data == "conv":
        layout = read_convolution(op.use).kernel_layout
        return prod(size for label, size in zip(layout, rhs, strict=True) if label != "o")
    einsum = read_einsum(op.use)
    sizes = dict(zip((*einsum.lhs, *einsum.rhs), (*lhs, *rhs), strict=True))
    return prod(size for loop, size in sizes.items() if loop >= len(einsum.result_shape))


def _sum_type(terms: int, *factors: DType) -> DType:
    """Picks a type that no sum overflows, with as much room again for a bias."""
    return INT32 if terms * prod(256**dtype.itemsize for dtype in factors) <= 2**30 else INT64


def _summed_axes(op: Operation) -> list[int]:
    """Lists the axes that an op adds up, if it is a plain sum."""
    if op.name != "linalg.generic" or len(op.operands) != 2:
        return []
    body = op.regions[0].block
    add, *rest = body.ops
    if add.name != "arith.addf" or set(add.operands) != set(body.args) or len(rest) != 1:
        return []
    read, written = maps_of(op)
    kept = [loop.position for loop in written.results if isinstance(loop, AffineDimExpr)]
    is_in_order = len(kept) == len(written.results) and kept == sorted(kept)
    if rest[0].operands[0] is not add.results[0] or not is_identity(read) or not is_in_order:
        return []
    return [axis for axis in range(read.num_dims) if axis not in kept]


def _averaged_axes(op: CompositeOp) -> list[int]:
    """Lists the spatial axes of a pool that takes the mean of all of them at once."""
    use = op.use
    geometry = read_pooling(use)
    axes = geometry.axes.values()
    is_whole = all(axis.window == axis.size and axis.padding == (0, 0) for axis in axes)
    if use.string("kind", "mean") != "mean" or not is_whole:
        return []
    return [geometry.layout.index(digit) for digit in geometry.axes]


def _total(op: Operation, x: ScaledIntegers, axes: list[int], divisor: int) -> Tensor | None:
    """Adds up some axes as a product with ones, so that no wide copy of `x` is needed."""
    scaling = scaling_of(np.asarray(x.scaling.scales, FLOAT) / divisor)
    if x.is_wide or x.scaling.axis is not None or scaling is None:
        return None
    labels = ascii_letters[: x.integers.rank]
    summed = "".join(labels[axis] for axis in axes)
    kept = "".join(label for label in labels if label not in summed)
    ones = full([x.integers.shape[axis] for axis in axes], 1, INT8)
    dtype = _sum_type(ones.size, x.integers.dtype)
    points = x.scaling.zero_points[0], 0
    sums = integer_dot(f"{labels},{summed}->{kept}", x.integers, ones, dtype, points)
    return reshape(dequantize(sums, scaling), shape_of(op.result_types[0]))
