"""Folds an input's zero point into the bias, so that a kernel multiplies the integers as stored.

The sum of `(x - z) * w` is that of `x * w`, less `z` times that of `w`. At a border that holds
only if padding counts as `z`, which the `conv` goes on saying as its `padding_value`. So one bias
serves every position, and the padding is still no more than an attribute.
"""

from dataclasses import dataclass
from math import prod

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from lus.arrays import Array, dtype_of
from lus.base.types import is_tensor, shape_of
from lus.composites import read_einsum, read_zero_points
from lus.composites.conv import read_convolution
from lus.ops import CompositeOp
from lusc.arrays.arithmetic import add
from lusc.arrays.layout import reshape
from lusc.arrays.tensor import constant
from lusc.transforms.convolutions.form import has_numbers
from lusc.transforms.matching import RESHAPES
from lusc.transforms.quantization.steps import repeated, without_constant_axes
from lusc.transforms.rewriting import KnownValues, Replacement, RewritePass, is_builtin, only_user


@dataclass(frozen=True)
class FoldZeroPoints(RewritePass):
    """Takes the zero point of what a conv or a dot multiplies by static weights into its bias."""

    name = "lus-fold-zero-points"

    padded: bool = True
    """Whether to do so for a conv with padding too."""

    def pattern(self, module: ModuleOp) -> RewritePattern:
        return _Fold(KnownValues(module), self.padded)


@dataclass
class _Fold(RewritePattern):
    known: KnownValues
    padded: bool

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: CompositeOp, rewriter: PatternRewriter) -> None:
        if not is_builtin(op, "conv", "dot") or "zero_points" not in op.options.data:
            return
        if op.composite.data == "conv" and not self.padded and _padding_value(op) is not None:
            return
        [sums] = op.results
        if not is_tensor(sums.type) or not all(map(has_numbers, (*op.operands, sums))):
            return
        points = list(read_zero_points(op.use))
        arrays = [self.known.array_of(operand) for operand in op.operands]
        side = 0 if op.composite.data == "dot" and arrays[1] is None else 1
        weights = arrays[side]
        if weights is None or arrays[1 - side] is not None or points[1 - side] == 0:
            return
        offsets = -points[1 - side] * _weight_sums(
            op, side, weights.astype(np.int64) - points[side]
        )
        points[1 - side] = 0
        changes: dict[str, object] = {"zero_points": points if any(points) else None}
        if op.composite.data == "conv":
            changes["padding_value"] = _padding_value(op)

        layer, bias = self._layer_from(op)
        last = layer[-1]
        shape = shape_of(last.result_types[0])
        offsets = np.broadcast_to(offsets, shape_of(sums.type)).reshape(shape)
        bias = without_constant_axes((offsets + bias).astype(dtype_of(sums.type)))
        replacement = Replacement(last)
        operands = [replacement.wrap(operand) for operand in op.operands]
        plain = repeated(op, operands, shape_of(sums.type), bias.dtype, **changes)
        biased = add(reshape(plain, shape), constant(bias))
        replacement.commit(rewriter, [replacement.value(biased)])
        for old in reversed(layer[:-1]):
            if old.results[0].first_use is None:
                rewriter.erase(old)

    def _layer_from(self, op: Operation) -> tuple[list[Operation], Array | int]:
        """Lists the ops up to the addition of a static bias that alone uses the sums, if any."""
        layer = [op]
        value = op.results[0]
        while (user := only_user(value)) is not None and user.name in RESHAPES:
            layer.append(user)
            value = user.results[0]
        if user is not None and user.name == "arith.addi":
            [other] = [operand for operand in user.operands if operand is not value]
            if (bias := self.known.array_of(other)) is not None:
                return [*layer, user], bias
        return [op], 0


def _padding_value(op: CompositeOp) -> int | None:
    """Returns what a conv pads with, unless that is 0 or it has no padding."""
    conv = read_convolution(op.use)
    is_padded = any(axis.largest_size > axis.size for axis in conv.geometry.axes.values())
    return conv.padding_value if is_padded and conv.padding_value else None


def _weight_sums(op: CompositeOp, side: int, weights: Array) -> Array:
    """Adds up the weights that meet in each element of the result, in a shape that broadcasts."""
    if op.composite.data == "conv":
        conv = read_convolution(op.use)
        totals = np.einsum(weights, range(weights.ndim), [conv.kernel_layout.index("o")])
        return totals.reshape([-1 if label == "f" else 1 for label in conv.result_layout])
    einsum = read_einsum(op.use)
    rank = len(einsum.result_shape)
    own = einsum.maps[side]
    totals = np.einsum(weights, own, [loop for loop in range(rank) if loop in own])
    # An axis that only the input has, and that is summed over, meets each weight again.
    sizes = dict(zip(einsum.maps[1 - side], shape_of(op.operand_types[1 - side]), strict=True))
    repeats = prod(size for loop, size in sizes.items() if loop >= rank and loop not in own)
    shape = [size if loop in own else 1 for loop, size in enumerate(einsum.result_shape)]
    return np.reshape(totals * repeats, shape)
