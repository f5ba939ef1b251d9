"""The weights of a dense layer: a panel for each tile of channels, read from start to end."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lusc.codegen import c
from lusc.codegen.ir.ranges import limits
from lusc.codegen.ir.values import I8, I16, Value, View
from lusc.codegen.kernels.integer.nibbles import are_nibbles
from lusc.codegen.kernels.integer.steps import QUAD, Pairing, Steps, offset, pairing_of
from lusc.codegen.kernels.quantized import QuantizedLayer

_MIXED_REACH = 2**23
"""A sum below this still fits in a word when it is 256 times as large."""


class WeightRows:
    """Weights that are only known at run time, with each channel's terms side by side."""

    is_mixed = False

    def __init__(self, layer: QuantizedLayer, pairing: Pairing) -> None:
        self._layer = layer
        self._pairing = pairing
        self._zero_point = layer.weights.zero_point
        self.view = layer.weights.view
        self._pitch = layer.step(self.view, layer.channels) or 0

    def start(self, group: c.Term, channel: c.Term) -> c.Term:
        """Where the panel that begins with this channel lies."""
        layer = self._layer
        return offset(self.view, layer.groups, group) + offset(self.view, layer.channels, channel)

    def length(self, width: int, terms: int) -> int:
        """How far some terms move a pointer into a panel of `width` channels."""
        return terms

    def single(self, steps: Steps, panel: c.Expr, width: int, channel: int) -> c.Expr:
        """A channel's weight for the term that `panel` points to."""
        return steps.element(panel, channel * self._pitch, self._zero_point)

    def pairs(
        self, steps: Steps, panel: c.Expr, width: int, which: int
    ) -> Iterator[tuple[int, c.Expr]]:
        """Each channel and its first or second pair, for the quad that `panel` points to."""
        for channel in range(width):
            quad = panel + channel * self._pitch
            yield channel, steps.pair(quad, self.view.dtype, self._pairing, which, self._zero_point)


class PackedPanels:
    """Static weights in the order in which they are read, with no padding. See `WeightRows`.

    A word of bytes holds a pair for each of two channels. Unpacking it takes an instruction for
    each, unless the panels are mixed: then the odd channel multiplies the word as it is. That gives
    256 times its sum plus the even channel's, and the kernel takes the two apart at the end.
    """

    def __init__(
        self, layer: QuantizedLayer, order: NDArray[np.intp], width: int, quads: int
    ) -> None:
        """`order` lists the terms as they are read. The first are `quads`, and the rest single."""
        assert layer.weight_values is not None
        values = layer.weight_values[..., order].astype(np.int32)
        self._channels, self._terms = values.shape[1:]
        self._zero_point = 0 if _are_bytes(values) else layer.weights.zero_point
        values = values + self._zero_point
        self._dtype = I8 if _are_bytes(values) else I16
        paired = values[..., : QUAD * quads]
        borrowed = paired.copy()
        borrowed[:, 1::2] -= paired[:, :-1:2] < 0
        self.is_mixed = bool(
            quads
            and width > 1
            and not (self._zero_point or layer.needs_wide_sums)
            and self._dtype == I8
            and _are_bytes(borrowed)
            and (are_nibbles(borrowed) or not are_nibbles(values))
            and layer.reach.max() < _MIXED_REACH
        )
        if self.is_mixed:
            paired[:] = borrowed
        starts = range(0, self._channels, width)
        panels = [self._panel(values[:, first : first + width], quads) for first in starts]
        self.view = View(Value.of(np.concatenate(panels, axis=1), self._dtype))

    def _panel(self, values: NDArray[Any], quads: int) -> NDArray[Any]:
        """From groups, channels and terms to groups and memory."""
        groups, width, _ = values.shape
        singles = values[..., QUAD * quads :].swapaxes(1, 2)
        # The axes are group, quad, which pair, channel, and term of the pair.
        pairs = (
            values[..., : QUAD * quads].reshape(groups, width, quads, 2, 2).transpose(0, 2, 3, 1, 4)
        )
        parts = [pairs]
        if self._dtype == I8:
            even = width - width % 2
            twins = pairs[..., :even, :].reshape(groups, quads, 2, even // 2, 2, 2)
            parts = [twins.swapaxes(-1, -2), pairs[..., even:, :].transpose(0, 1, 3, 4, 2)]
        rows = [part.reshape(groups, quads, np.prod(part.shape[2:])) for part in parts]
        blocks = np.concatenate(rows, axis=2), singles
        return np.concatenate([block.reshape(groups, -1) for block in blocks], axis=1)

    def start(self, group: c.Term, channel: c.Term) -> c.Term:
        return (group * self._channels + channel) * self._terms

    def length(self, width: int, terms: int) -> int:
        return width * terms

    def single(self, steps: Steps, panel: c.Expr, width: int, channel: int) -> c.Expr:
        return steps.element(panel, channel, self._zero_point)

    def pairs(
        self, steps: Steps, panel: c.Expr, width: int, which: int
    ) -> Iterator[tuple[int, c.Expr]]:
        if self._dtype == I16:
            for channel in range(width):
                yield channel, steps.word("word", panel + 2 * (which * width + channel))
            return
        even = width - width % 2
        for channel in range(0, even, 2):
            word = panel + 2 * (which * even + channel)
            if self.is_mixed:
                yield channel + 1, steps.word("word", word)
            else:
                yield channel + 1, steps.bytes(word, True, self._zero_point)
            yield channel, steps.bytes(word, False, self._zero_point)
        if width % 2:
            yield even, steps.pair(panel + QUAD * even, I8, pairing_of(I8), which, self._zero_point)


def _are_bytes(values: NDArray[Any]) -> bool:
    low, high = limits(I8)
    return bool(((low <= values) & (values <= high)).all())
