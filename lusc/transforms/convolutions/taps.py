"""Drops the taps that only ever meet padding, as most do when a step is a few frames long."""

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.pattern_rewriter import RewritePattern

from lus.composites import WindowAxis
from lusc.arrays.layout import along
from lusc.arrays.tensor import Tensor
from lusc.transforms.convolutions.form import ConvForm, ConvPattern
from lusc.transforms.rewriting import KnownValues, RewritePass


@dataclass(frozen=True)
class DropPaddingTaps(RewritePass):
    """Drops the taps of a conv that meet only padding, and the padding that no tap meets."""

    name = "lus-drop-padding-taps"
    trigger = "conv"

    def pattern(self, module: ModuleOp) -> RewritePattern:
        return _DropTaps(KnownValues(module))


class _DropTaps(ConvPattern):
    def rewritten(self, conv: ConvForm) -> Tensor | None:
        useful = {digit: _useful_taps(axis) for digit, axis in conv.axes.items()}
        trimmed = {digit: _with_taps(conv.axes[digit], taps) for digit, taps in useful.items()}
        pairs = [(conv.axes[digit], axis) for digit, axis in trimmed.items()]
        drops_taps = any(new.window < old.window for old, new in pairs)
        drops_padding = any(new.largest_size < old.largest_size for old, new in pairs)
        if not (self.may_skip_zeros(conv) if drops_taps else drops_padding):
            return None
        for digit, taps in useful.items():
            kernel = along(conv.kernel, conv.kernel_layout.index(digit), taps)
            conv = conv.with_axis(digit, trimmed[digit], kernel)
        return conv.build()


def _useful_taps(axis: WindowAxis) -> range:
    """Returns the taps from the first that meets the input to the last, or all if none does."""
    before, _ = axis.padding
    last_start = (axis.result_size - 1) * axis.stride
    first = max(-((last_start - before) // axis.kernel_dilation), 0)
    stop = min((before + axis.dilated_size - 1) // axis.kernel_dilation + 1, axis.window)
    return range(first, stop) or range(axis.window)


def _with_taps(axis: WindowAxis, taps: range) -> WindowAxis:
    """Returns the axis with only these taps, and just the padding that they need."""
    before = axis.padding[0] - taps.start * axis.kernel_dilation
    last_read = (axis.result_size - 1) * axis.stride + (len(taps) - 1) * axis.kernel_dilation
    after = last_read + 1 - before - axis.dilated_size
    stride = axis.stride if axis.result_size > 1 else 1
    dilation = axis.kernel_dilation if len(taps) > 1 else 1
    if after < 0:  # Elements that are too few for another window need no crop.
        after = min(after + stride - 1, 0)
    return WindowAxis(axis.size, len(taps), stride, axis.input_dilation, dilation, (before, after))
