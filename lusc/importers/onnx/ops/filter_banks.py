"""Recognizes a convolution whose filters are a windowed Fourier basis.

Audio models are exported so because runtimes long had no STFT. As an FFT, the same filters need
a small part of the work, and no weights but the window.
"""

from collections.abc import Sequence
from math import gcd

import numpy as np

from lus.arrays import Array
from lusc.arrays import arithmetic as a
from lusc.arrays.dtypes import FLOAT
from lusc.arrays.layout import concat, move_axis, pad_axis, reshape, restride
from lusc.arrays.tensor import Tensor, constant
from lusc.importers.onnx.ops.geometry import Axis
from lusc.importers.onnx.ops.signal import real_transform

_SHORTEST = 32
_ROUNDING = 2 * np.finfo(FLOAT).eps
"""How far a weight may be from the exact basis, as a part of the window's peak."""

# The groups of filters that a bank may have: each is a part of the spectrum, times a sign.
_REAL, _IMAGINARY = 0, 1
Bank = Sequence[tuple[int, int]]
_BANKS: Sequence[Bank] = (
    [(_REAL, 1), (_IMAGINARY, 1)],
    [(_REAL, 1), (_IMAGINARY, -1)],
    [(_REAL, 1)],
    [(_IMAGINARY, 1)],
)


def as_fourier_transform(x: Tensor, kernel: Tensor, axes: Sequence[Axis]) -> Tensor | None:
    """The convolution's result, if its filters are all the cosines, all the sines, or both."""
    [axis, *others] = axes
    if others or axis.dilation > 1 or axis.window < _SHORTEST or x.shape[1] != 1:
        return None
    if kernel.array is None or kernel.dtype != FLOAT:
        return None
    for bank in _BANKS:
        bins, rest = divmod(kernel.shape[0], len(bank))
        length = 2 * (bins - 1)
        if rest or length < axis.window or not _has_small_factors(length):
            continue
        if (window := _window_of(kernel.array[:, 0], bank, length)) is not None:
            name = kernel.name and f"{kernel.name}.window"
            frames = a.multiply(_frames(x, axis), constant(window, FLOAT, name))
            parts = real_transform(pad_axis(frames, 2, 0, length - axis.window))
            return concat([move_axis(a.scaled(parts[p], sign), 2, 1) for p, sign in bank], 1)
    return None


def _has_small_factors(length: int) -> bool:
    return gcd(length, 30**32) == length


def _window_of(filters: Array, bank: Bank, length: int) -> Array | None:
    """The window that fits best, if it fits to within rounding."""
    turns = np.outer(np.arange(length // 2 + 1), np.arange(filters.shape[1])) % length / length
    waves = np.cos(2 * np.pi * turns), -np.sin(2 * np.pi * turns)
    basis = np.concatenate([sign * waves[part] for part, sign in bank])
    window = (filters * basis).sum(0) / np.maximum((basis**2).sum(0), 0.5)
    fits = np.abs(filters - basis * window).max() <= _ROUNDING * np.abs(window).max()
    return window if fits else None


def _frames(x: Tensor, axis: Axis) -> Tensor:
    signal = pad_axis(reshape(x, [x.shape[0], axis.size]), 1, axis.before, axis.after)
    loops = [(x.shape[0], 0, 1), (axis.places, 1, axis.stride), (axis.window, 1, 1)]
    return restride(signal, [0, 0], loops)
