"""Recognizes a convolution whose filters are a windowed Fourier basis.

Audio models are exported so because runtimes long had no STFT. As an FFT, the same filters need
a small part of the work, and no weights but the window. But it rounds otherwise and spreads a NaN
to every bin, so only an import asks for this pass.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import gcd

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.pattern_rewriter import RewritePattern

from lus.arrays import Array
from lus.base.names import given_name
from lusc.arrays import arithmetic as a
from lusc.arrays.dtypes import FLOAT
from lusc.arrays.layout import concat, pad_axis, reshape, restride, transpose
from lusc.arrays.spectra import real_transform
from lusc.arrays.tensor import Tensor, constant
from lusc.transforms.convolutions.form import ConvForm, ConvPattern
from lusc.transforms.rewriting import KnownValues, RewritePass

_SHORTEST = 32
_ROUNDING = 2 * np.finfo(FLOAT).eps
"""How far a weight may be from the exact basis, as a part of the window's peak."""

# The groups of filters that a bank may have: each is a part of the spectrum, times a sign.
_REAL = 0
_IMAGINARY = 1
Bank = Sequence[tuple[int, int]]
_BANKS: Sequence[Bank] = (
    [(_REAL, 1), (_IMAGINARY, 1)],
    [(_REAL, 1), (_IMAGINARY, -1)],
    [(_REAL, 1)],
    [(_IMAGINARY, 1)],
)


@dataclass(frozen=True)
class FindFfts(RewritePass):
    """Makes an rfft of a conv whose filters are a windowed Fourier basis. It rounds otherwise."""

    name = "lus-find-ffts"
    trigger = "conv"

    def pattern(self, module: ModuleOp) -> RewritePattern:
        return _AsFft(KnownValues(module))


@dataclass
class _AsFft(ConvPattern):
    """Matches filters that are all the cosines, all the sines, or both."""

    windows: list[Array] = field(default_factory=list[Array])
    """Those found so far. With one window, a conv of cosines and one of sines share a transform."""

    def rewritten(self, conv: ConvForm) -> Tensor | None:
        if not _frames_one_signal(conv) or conv.kernel.stored is None:
            return None
        weights = self.known.array_of(conv.kernel.stored)
        if weights is None or not np.isfinite(weights).all():
            return None
        filters = weights.transpose([conv.kernel_layout.index(label) for label in "oi0"])[:, 0]
        for bank in _BANKS:
            bins, rest = divmod(len(filters), len(bank))
            length = 2 * (bins - 1)
            if rest or length < filters.shape[1] or not _has_small_factors(length):
                continue
            if (window := _window_of(filters, bank, length, self.windows)) is not None:
                self.windows.append(window)
                name = given_name(conv.kernel.stored)
                taper = constant(window, FLOAT, name and f"{name}.window")
                return _spectra(conv, taper, bank, length)
        return None


def _frames_one_signal(conv: ConvForm) -> bool:
    """Tells whether a convolution reads long, dense frames of one `f32` signal."""
    if len(conv.axes) != 1 or conv.x.shape[conv.layout.index("f")] != 1:
        return False
    axis = conv.axes["0"]
    is_dense = axis.kernel_dilation == axis.input_dilation == 1
    return is_dense and axis.window >= _SHORTEST and conv.kernel.dtype == conv.dtype == FLOAT


def _has_small_factors(length: int) -> bool:
    return gcd(length, 30**32) == length


def _window_of(filters: Array, bank: Bank, length: int, known: Sequence[Array]) -> Array | None:
    """Returns a window that fits to within rounding: a known one, or else the best."""
    turns = np.outer(np.arange(length // 2 + 1), np.arange(filters.shape[1])) % length / length
    waves = np.cos(2 * np.pi * turns), -np.sin(2 * np.pi * turns)
    basis = np.concatenate([sign * waves[part] for part, sign in bank])
    best = (filters * basis).sum(0) / np.maximum((basis**2).sum(0), 0.5)

    def fits(window: Array) -> bool:
        is_as_long = window.shape == best.shape
        return (
            is_as_long and np.abs(filters - basis * window).max() <= _ROUNDING * np.abs(best).max()
        )

    return next(filter(fits, [*known, best]), None)


def _spectra(conv: ConvForm, window: Tensor, bank: Bank, length: int) -> Tensor:
    """Builds the convolution's result from transforms of `length` points."""
    axis = conv.axes["0"]
    batch = conv.x.size // axis.size
    x = transpose(conv.x, [conv.layout.index(label) for label in "bf0" if label in conv.layout])
    signal = pad_axis(reshape(x, [batch, axis.size]), 1, *axis.padding)
    loops = [(batch, 0, 1), (axis.result_size, 1, axis.stride), (axis.window, 1, 1)]
    frames = a.multiply(restride(signal, [0, 0], loops), window)
    parts = real_transform(pad_axis(frames, 2, 0, length - axis.window))
    layout = conv.result_layout if "b" in conv.result_layout else f"b{conv.result_layout}"
    order = ["b0f".index(label) for label in layout]
    groups = [transpose(a.scaled(parts[part], sign), order) for part, sign in bank]
    return reshape(concat(groups, layout.index("f")), conv.result_shape)
