"""Splits a transposed convolution by phase, so that it multiplies none of the inserted zeros.

With an input dilation of s, the outputs that are s apart meet the input with the same taps. So
each of the s phases is a plain convolution, and the result is their outputs interleaved. Phases
whose taps lie alike share one convolution, as further output features. A short phase is never
filled up with zero weights, which would spread an infinite input to outputs that it cannot reach.
In a quantized layer each phase is requantized, so that only narrow integers are interleaved.
"""

from collections import defaultdict
from dataclasses import dataclass
from math import gcd

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from lus.composites import Use, WindowAxis
from lus.composites.conv import read_convolution
from lus.ops import CompositeOp
from lusc.arrays.indexing import take
from lusc.arrays.layout import along, broadcast, concat, move_axis, replaced, reshape
from lusc.arrays.refusals import TooLarge
from lusc.arrays.tensor import Tensor, full
from lusc.transforms.convolutions.form import ConvForm, ConvPattern, form_of, has_numbers
from lusc.transforms.convolutions.quantized import LayerEnd, layer_end
from lusc.transforms.rewriting import KnownValues, Replacement, RewritePass, first_of, is_builtin


@dataclass(frozen=True)
class SplitTransposedConvs(RewritePass):
    """Splits a conv with an input dilation into plain ones, with features for each phase."""

    name = "lus-split-conv-phases"
    trigger = "conv"

    def pattern(self, module: ModuleOp) -> RewritePattern:
        known = KnownValues(module)
        return first_of(_SplitLayer(known), _SplitByPhase(known))


class _SplitByPhase(ConvPattern):
    def rewritten(self, conv: ConvForm) -> Tensor | None:
        if not any(map(_is_transposed, conv.axes.values())) or not self.may_skip_zeros(conv):
            return None
        return _split(conv, None)


@dataclass
class _SplitLayer(RewritePattern):
    """Replaces a conv of integers together with its bias and its `requantize`."""

    known: KnownValues

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: CompositeOp, rewriter: PatternRewriter) -> None:
        if not is_builtin(op, "conv") or "input_dilation" not in op.options.data:
            return
        if not all(map(has_numbers, (*op.operands, *op.results))):
            return
        read = read_convolution(Use("conv", op.operand_types, op.options.data))
        if not any(map(_is_transposed, read.geometry.axes.values())):
            return
        end = layer_end(op.results[0], read.result_layout.index("f"), self.known)
        if end is None or read.padding_value != read.zero_points[0]:
            return
        replacement = Replacement(end.ops[-1])
        try:
            result = _split(form_of(op, replacement), end)
        except TooLarge:
            replacement.discard()
            return
        replacement.commit(rewriter, [replacement.value(result)])
        for old in reversed([op, *end.ops[:-1]]):
            if old.results[0].first_use is None:
                rewriter.erase(old)


@dataclass
class _Phases:
    """Neighbouring phases whose taps meet the same elements of the input."""

    first: int
    lag: int
    """How far the first tap reads behind the input element that starts the round of phases."""
    taps: list[list[int]]
    """For each phase."""


def _is_transposed(axis: WindowAxis) -> bool:
    return axis.input_dilation > 1 and axis.stride == 1


def _split(conv: ConvForm, end: LayerEnd | None) -> Tensor:
    """Builds the convolution, split along each of its transposed axes in turn."""
    digit = next((digit for digit, axis in conv.axes.items() if _is_transposed(axis)), None)
    if digit is None:
        return end.apply(conv.build()) if end else conv.build()
    axis = conv.axes[digit]
    span = (axis.window - 1) * axis.kernel_dilation
    # A lone element has no neighbour to be apart from, so each tap may be a phase.
    period = axis.input_dilation if axis.size > 1 else span + 1
    # Outputs count from the first that meets the input, whatever the padding.
    first_round, skipped = divmod(span - axis.padding[0], period)
    rounds = range(first_round, first_round + (skipped + axis.result_size - 1) // period + 1)

    position = conv.result_layout.index(digit)
    shape = conv.result_shape

    def silence(phases: int) -> Tensor:
        sizes = replaced(shape, position, len(rounds), phases)
        if end is None:
            return full(sizes, 0, conv.dtype)
        features = [
            n if label == "f" else 1 for label, n in zip(conv.result_layout, shape, strict=True)
        ]
        ended = end.apply(full(features, 0, conv.dtype))
        return broadcast(reshape(ended, replaced(features, position, 1, 1)), sizes)

    parts: list[Tensor] = []
    covered = 0
    for phases in _phases_of(axis, period):
        parts.append(silence(phases.first - covered))
        parts.append(_outputs(conv, end, digit, phases, period, rounds))
        covered = phases.first + len(phases.taps)
    joined = concat([*parts, silence(period - covered)], position + 1)
    interleaved = reshape(joined, replaced(shape, position, len(rounds) * period))
    return along(interleaved, position, range(skipped, skipped + axis.result_size))


def _phases_of(axis: WindowAxis, period: int) -> list[_Phases]:
    """Deals the taps out to the phases, in order. A phase that gets none is left out."""

    def delay(tap: int) -> int:
        return (axis.window - 1 - tap) * axis.kernel_dilation

    dealt: dict[int, list[int]] = defaultdict(list)
    for tap in range(axis.window):
        dealt[delay(tap) % period].append(tap)
    runs: list[_Phases] = []
    for phase, taps in sorted(dealt.items()):
        lag = delay(taps[0]) // period
        last = runs[-1] if runs else None
        is_next = last is not None and last.first + len(last.taps) == phase
        if last and is_next and last.lag == lag and len(last.taps[0]) == len(taps):
            last.taps.append(taps)
        else:
            runs.append(_Phases(phase, lag, [taps]))
    return runs


def _outputs(
    conv: ConvForm, end: LayerEnd | None, digit: str, phases: _Phases, period: int, rounds: range
) -> Tensor:
    """Builds the outputs of some phases, with an axis for those after that of `digit`."""
    axis = conv.axes[digit]
    taps = np.array(phases.taps)
    count, window = taps.shape
    dilation = axis.kernel_dilation // gcd(axis.kernel_dilation, period) if window > 1 else 1
    before = phases.lag - rounds.start
    after = len(rounds) + (window - 1) * dilation - before - axis.size
    plain = WindowAxis(axis.size, window, 1, 1, dilation, (before, after))

    # The phases go inside each output feature, where they stay within its group.
    spatial = conv.kernel_layout.index(digit)
    outputs = conv.kernel_layout.index("o")
    kernel = move_axis(take(conv.kernel, taps, spatial), spatial, outputs + 1)
    features = conv.kernel.shape[outputs]
    shape = replaced(replaced(conv.kernel.shape, spatial, window), outputs, features * count)
    y = _split(conv.with_axis(digit, plain, reshape(kernel, shape)), end)

    position = conv.result_layout.index("f")
    y = reshape(y, replaced(y.shape, position, features, count))
    return move_axis(y, position + 1, conv.result_layout.index(digit) + 1)
