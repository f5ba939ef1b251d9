"""A contraction of `i8` and `i16` as inputs, weights and an output stage."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lusc.codegen.ir.contraction import Contraction, Factor
from lusc.codegen.ir.ranges import limits
from lusc.codegen.ir.values import I8, I16, I32, I64, Value, View, collapse
from lusc.codegen.kernels.quantized.output_stage import OutputStage, output_stage

LoopNumbers = tuple[int, ...]


@dataclass(frozen=True)
class Border:
    """A padded axis of the input. A term is padding where `position` is not in `range(size)`."""

    position: View
    """A view of `IOTA`."""
    size: int

    @property
    def loops(self) -> set[int]:
        return {loop for loop, step in enumerate(self.position.strides) if step}


@dataclass(frozen=True)
class QuantizedLayer:
    """`target[group, pixel, channel] = stage(sum over terms of input * weight)`.

    Each of those four is some loops of the op, outermost first, which count as one flat index. A
    plain convolution has no groups, a depthwise one no channels, and a matrix times a vector no
    pixels. With static weights the input's zero point is part of the bias, so the kernel multiplies
    the input as it is stored, and `padding_value` where it is padded.
    """

    op: Contraction
    input: Factor
    weights: Factor
    """Never padded."""
    groups: LoopNumbers
    """Both factors move along these."""
    pixels: LoopNumbers
    """The weights do not move along these."""
    channels: LoopNumbers
    """The input does not move along these."""
    terms: LoopNumbers
    """In the order of the input's memory or, unless they are static, of the weights'."""

    def size(self, loops: Sequence[int]) -> int:
        return prod(self.op.sizes[loop] for loop in loops)

    def step(self, view: View, loops: Sequence[int]) -> int | None:
        """How far a view moves with the flat index of some loops, if always equally far."""
        (run,) = collapse([view.take_axes(loops)])
        return None if len(run.strides) > 1 else sum(run.strides)

    @cached_property
    def weight_values(self) -> NDArray[np.signedinteger[Any]] | None:
        """If they are static: by group, channel and term, less their zero point.

        They may be most of the memory that there is, so they stay narrow: widen them to compute.
        """
        if not _is_static(self.weights, self.terms):
            return None
        parts = self.groups, self.channels, self.terms
        values = self.weights.view.take_axes([loop for part in parts for loop in part]).array()
        if zero_point := self.weights.zero_point:
            values = np.subtract(values, zero_point, dtype=I16 if values.dtype == I8 else I32)
        return values.reshape(*map(self.size, parts))

    @property
    def input_zero_point(self) -> int:
        """What the kernel itself must subtract from the input."""
        return self.input.zero_point if self.weight_values is None else 0

    @property
    def padding_value(self) -> int:
        """What a weight is multiplied by in the padding."""
        return self.input.zero_point - self.input_zero_point

    @cached_property
    def borders(self) -> tuple[Border, ...]:
        """The padded axes whose padding is reached."""
        factor = self.input
        axes = zip(factor.indices, factor.padding, factor.source.shape, strict=True)
        found = [
            Border(index.with_axes(index.shape, index.strides, -before), size)
            for index, (before, _), size in axes
        ]
        return tuple(
            each
            for each in found
            if each.position.extent[0] < 0 or each.position.extent[1] >= each.size
        )

    def crossed(self, loops: Sequence[int]) -> list[Border]:
        """The borders along which any of these loops moves."""
        return [border for border in self.borders if border.loops & {*loops}]

    @cached_property
    def stage(self) -> OutputStage:
        start = np.zeros(self.size(self.groups + self.channels), np.int64)
        if self.weight_values is not None:
            start -= self.input.zero_point * self.weight_values.sum(-1).ravel()
        return output_stage(self.op.epilogue, self._by_channel, start)

    @cached_property
    def reach(self) -> NDArray[np.int64]:
        """For each channel of each group, a magnitude that no part of its sum exceeds."""
        largest = max(_largest(self.input, self.input_zero_point), abs(self.padding_value))
        if self.weight_values is not None:
            return largest * np.abs(self.weight_values, dtype=I32).sum(-1).ravel()
        weights = _largest(self.weights, self.weights.zero_point) * self.size(self.terms)
        return np.full(self.size(self.groups + self.channels), largest * weights)

    def stays_below(self, limit: int) -> NDArray[np.bool_]:
        """For each channel of each group, whether its biased sum is surely smaller in size."""
        room = limit - self.reach
        return (-room < self.stage.bias) & (self.stage.bias < room)

    @cached_property
    def needs_wide_sums(self) -> bool:
        """Whether 32 bits might give another result. A sum of `i64` often fits in them."""
        return self.op.epilogue.total.dtype == I64 and not self.stays_below(2**31).all()

    def _by_channel(self, value: Value) -> NDArray[Any] | None:
        if value.data is not None:
            return np.repeat(value.data, self.size(self.groups + self.channels))
        view = next((op.view for op in self.op.epilogue.loads if op.result is value), None)
        if view is None or not view.is_static or any(view.strides[n] for n in self.pixels):
            return None
        return view.take_axes(self.groups + self.channels).array().ravel()


def layer_of(op: Contraction) -> QuantizedLayer | None:
    """Reads a contraction of `i8` or `i16` into `i32` or `i64`. Gives `None` for any other.

    The weights are the factor that is static, or else one whose terms are neighbours in memory.
    """
    is_narrow = all(map(_is_narrow, op.factors))
    candidates = [pair for pair in (op.factors, op.factors[::-1]) if not pair[1].is_padded]
    if not is_narrow or op.epilogue.total.dtype not in (I32, I64) or not candidates:
        return None

    def merit(layer: QuantizedLayer) -> tuple[bool, bool]:
        is_in_rows = layer.step(layer.weights.view, layer.terms) == 1
        return _is_static(layer.weights, layer.terms), is_in_rows

    return max((_with_roles(op, *pair) for pair in candidates), key=merit)


def _is_narrow(factor: Factor) -> bool:
    low, high = limits(factor.dtype)
    return factor.dtype in (I8, I16) and low <= factor.zero_point <= high


def _with_roles(op: Contraction, input: Factor, weights: Factor) -> QuantizedLayer:
    kept = [loop for loop in range(len(op.sizes)) if loop not in op.reduced]
    weighted = [loop for loop in kept if weights.view.strides[loop]]
    # An axis of size 1 has no stride, though a window may move through its padding.
    moving = [loop for loop in weighted if _moves(input, loop)]
    leader = input if _is_static(weights, op.reduced) else weights
    return QuantizedLayer(
        op,
        input,
        weights,
        groups=tuple(moving),
        pixels=tuple(loop for loop in kept if loop not in weighted),
        channels=tuple(loop for loop in weighted if loop not in moving),
        terms=tuple(sorted(op.reduced, key=lambda n: -abs(leader.view.strides[n] or 2**62))),
    )


def _moves(factor: Factor, loop: int) -> bool:
    axes = zip(factor.indices, factor.padding, strict=True)
    is_sliding = any(index.strides[loop] and any(padding) for index, padding in axes)
    return is_sliding or bool(factor.view.strides[loop])


def _is_static(weights: Factor, terms: Sequence[int]) -> bool:
    """Whether they may be laid out anew. A copy of overlapping windows would be far larger."""
    view = weights.view
    return view.is_static and view.is_injective and all(view.strides[loop] for loop in terms)


def _largest(factor: Factor, zero_point: int) -> int:
    return max(abs(end - zero_point) for end in limits(factor.dtype))
