"""Recognizes a convolution whose filters are a windowed Fourier basis.

Audio models are exported so because runtimes long had no STFT. As an FFT, the same filters need
a small part of the work, and no weights but the window.
"""

from collections.abc import Sequence

import numpy as np

from lus.arrays import Array
from lusc.importers.onnx.arrays import arithmetic as a
from lusc.importers.onnx.arrays.layout import concat, move_axis, pad_axis, reshape, restride
from lusc.importers.onnx.arrays.tensor import FLOAT, Tensor, constant
from lusc.importers.onnx.ops.geometry import Axis
from lusc.importers.onnx.ops.signal import real_transform

_SHORTEST = 32
_ROUNDING = 2 * np.finfo(FLOAT).eps
"""How far a weight may be from the exact basis, as a part of the window's peak."""


def as_fourier_transform(x: Tensor, kernel: Tensor, axes: Sequence[Axis]) -> Tensor | None:
    """The convolution's result, if its filters are all the cosines and then all the sines."""
    [axis, *others] = axes
    length = axis.window
    if others or axis.dilation > 1 or length < _SHORTEST or length & (length - 1):
        return None
    if kernel.array is None or kernel.dtype != FLOAT or kernel.shape != (length + 2, 1, length):
        return None
    if x.shape[1] != 1 or (sign := _sign_of_sines(kernel.array[:, 0])) is None:
        return None
    signal = pad_axis(reshape(x, [x.shape[0], axis.size]), 1, axis.before, axis.after)
    loops = [(x.shape[0], 0, 1), (axis.count, 1, axis.stride), (length, 1, 1)]
    window = constant(kernel.array[0, 0], name=kernel.name and f"{kernel.name}.window")
    real, imaginary = real_transform(a.multiply(restride(signal, [0, 0], loops), window))
    halves = [real, imaginary if sign < 0 else a.negate(imaginary)]
    return concat([move_axis(half, 2, 1) for half in halves], 1)


def _sign_of_sines(filters: Array) -> int | None:
    window, length = filters[0].astype(np.float64), filters.shape[1]
    angles = 2 * np.pi / length * np.outer(np.arange(length // 2 + 1), np.arange(length))
    for sign in (-1, 1):
        basis = np.concatenate([np.cos(angles), sign * np.sin(angles)]) * window
        if np.abs(filters - basis).max() <= _ROUNDING * np.abs(window).max():
            return sign
    return None
