"""The integers that a float value stands for, and the pattern that these passes share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern

from lus.arrays import Array
from lus.base.types import is_tensor, shape_of
from lus.builder import Builder
from lus.composites import Scaling, read_scaling, to_attributes
from lus.ops import CompositeOp
from lusc.arrays.computing import emit
from lusc.arrays.dtypes import DType, type_for
from lusc.arrays.layout import aligned, broadcast
from lusc.arrays.refusals import TooLarge
from lusc.arrays.scaling import scaling_of
from lusc.arrays.tensor import Tensor, constant
from lusc.transforms.quantization.moves import before_moves, moved
from lusc.transforms.rewriting import KnownValues, Replacement, is_builtin


@dataclass(frozen=True)
class ScaledIntegers:
    """Signed integers, and how they are dequantized."""

    integers: Tensor
    scaling: Scaling
    source: SSAValue
    """The value that the integers were moved from."""

    @property
    def is_wide(self) -> bool:
        """Whether they are sums, and not the 8 or 16 bits that pass between layers."""
        return self.integers.dtype.itemsize > 2


@dataclass
class TensorPattern(RewritePattern):
    """Replaces each op that gives one tensor by what `rewritten` makes of it."""

    known: KnownValues

    def rewritten(self, op: Operation, replacement: Replacement) -> Tensor | None:
        """Returns the op's result in another way, or None to leave the op."""
        raise NotImplementedError

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter) -> None:
        if len(op.results) != 1 or not is_tensor(op.results[0].type):
            return
        if any(0 in shape_of(type) for type in (*op.operand_types, *op.result_types)):
            return
        replacement = Replacement(op)
        try:
            result = self.rewritten(op, replacement)
        except TooLarge:
            result = None
        if result is None:
            replacement.discard()
        else:
            replacement.commit(rewriter, [replacement.value(result)])

    def number_in(self, value: SSAValue) -> Array | None:
        """Returns the one number that fills a known value, if there is one. NaN is none."""
        array = self.known.array_of(before_moves(value)[0])
        if array is None or not np.size(array):
            return None
        first = np.ravel(array)[0]
        return np.asarray(first) if np.all(array == first) else None


def repeated(
    op: CompositeOp, operands: Sequence[Tensor], shape: Sequence[int], dtype: DType, **changes: Any
) -> Tensor:
    """Applies an op's composite to other operands. A change to None removes an attribute."""
    options = {name: value for name, value in op.options.data.items() if name not in changes}
    options |= to_attributes(**changes)

    def build(b: Builder, *values: SSAValue) -> SSAValue:
        new = CompositeOp(op.composite.data, values, [type_for(shape, dtype)], options)
        new.location = op.location
        b.place(new)
        return new.results[0]

    return emit(build, operands, dtype)


def is_dequantized(value: SSAValue) -> bool:
    return is_builtin(before_moves(value)[0].owner, "dequantize")


def steps_behind(value: SSAValue, replacement: Replacement) -> ScaledIntegers | None:
    """Finds the `dequantize` that a value was moved from, and moves its integers instead."""
    origin, moves = before_moves(value)
    op = origin.owner
    if not is_builtin(op, "dequantize") or not is_tensor(origin.type):
        return None
    [source] = op.operands
    integers = replacement.wrap(source)
    scaling = read_scaling(op.use, source.type)
    if scaling.axis is not None and moves:
        scaling = _scaling_after(moves, scaling, integers.shape)
    for move in moves:
        integers = moved(move, integers)
    return scaling and ScaledIntegers(integers, scaling, source)


def varying_axes(array: Array) -> list[int]:
    """Lists the axes along which an array is not the same throughout."""
    return [axis for axis in range(array.ndim) if np.any(array != array.take([0], axis))]


def without_constant_axes(array: Array) -> Array:
    """Returns the smallest array that broadcasts to this one."""
    kept = varying_axes(array)
    return np.asarray(array[tuple(slice(None if n in kept else 1) for n in range(array.ndim))])


def _scaling_after(
    moves: list[Operation], scaling: Scaling, shape: tuple[int, ...]
) -> Scaling | None:
    """Moves each element's channel number with it, and sees along which axis those end up."""
    assert scaling.axis is not None
    numbers = constant(np.arange(shape[scaling.axis]), np.int32)
    channels = broadcast(aligned(numbers, scaling.axis, len(shape)), shape)
    for move in moves:
        channels = moved(move, channels)
    order = without_constant_axes(channels.known("channels"))
    axes = varying_axes(order)
    if len(axes) > 1:
        return None
    return scaling_of(np.take(scaling.scales, order), np.take(scaling.zero_points, order), *axes)
