"""Fourier transforms. ONNX keeps the real and imaginary parts along a last axis."""

import numpy as np

from lusc.arrays import arithmetic as a
from lusc.arrays.dtypes import require_room
from lusc.arrays.indexing import take
from lusc.arrays.layout import (
    axis_of,
    move_axis,
    pad_axis,
    reshape,
    restride,
    row,
    stack,
)
from lusc.arrays.refusals import require
from lusc.arrays.spectra import Parts, inverse_real_transform, real_transform
from lusc.arrays.tensor import Tensor, constant
from lusc.importers.onnx.protos import dtype_for
from lusc.importers.onnx.registry import Flag, Node, rule


def _two_sided(x: Tensor) -> Parts:
    bins = np.arange(x.shape[-1])
    length = x.shape[-1]
    real, imaginary = (
        take(p, np.minimum(bins, length - bins), x.rank - 1) for p in real_transform(x)
    )
    return real, a.multiply(imaginary, constant(np.where(bins > length // 2, -1, 1), x.dtype))


def _transform(parts: list[Tensor], onesided: int) -> Parts:
    """Computes the spectrum of a real signal, or by linearity that of a complex one."""
    if len(parts) == 1:
        return real_transform(parts[0]) if onesided else _two_sided(parts[0])
    require(not onesided, "a complex signal has no one-sided spectrum")
    (re_re, re_im), (im_re, im_im) = map(_two_sided, parts)
    return a.subtract(re_re, im_im), a.add(re_im, im_re)


def _parts(x: Tensor) -> list[Tensor]:
    require(x.rank > 1 and x.shape[-1] in (1, 2), "its last axis must hold 1 or 2 parts")
    return [row(x, n, -1) for n in range(x.shape[-1])]


def _resized(x: Tensor, length: int) -> Tensor:
    return pad_axis(x, -1, 0, length - x.shape[-1])


@rule("DFT", widens=True)
def dft(
    x: Tensor,
    length: Tensor | None = None,
    along: Tensor | None = None,
    *,
    node: Node,
    axis: int = 1,
    inverse: Flag = 0,
    onesided: Flag = 0,
) -> Tensor:
    if node.opset >= 20:
        axis = along.item("axis") if along else -2
    axis = axis_of(axis, x.rank)
    parts = [move_axis(part, axis, -1) for part in _parts(x)]
    size = 2 * (x.shape[axis] - 1) if inverse and onesided else x.shape[axis]
    size = length.item("length") if length else size
    require(size > 0, "its length is not positive")
    if inverse and onesided:
        require(len(parts) == 2, "a one-sided spectrum is complex")
        real, imaginary = (_resized(part, size // 2 + 1) for part in parts)
        results = [inverse_real_transform((real, imaginary), size)]
    elif inverse:  # The inverse is the conjugate of the transform of the conjugate.
        conjugate = [parts[0], *map(a.negate, parts[1:])]
        real, imaginary = _transform([_resized(part, size) for part in conjugate], 0)
        results = [a.divide(real, size), a.divide(imaginary, -size)]
    else:
        results = _transform([_resized(part, size) for part in parts], onesided)
    return stack([move_axis(part, -1, axis) for part in results], -1)


@rule("STFT", widens=True)
def stft(
    x: Tensor,
    step: Tensor,
    window: Tensor | None = None,
    length: Tensor | None = None,
    *,
    onesided: Flag = 1,
) -> Tensor:
    x = reshape(x, [*x.shape, 1]) if x.rank == 2 else x  # as PyTorch exports it
    (batch, samples, _) = x.shape
    hop = step.item("frame_step")
    usual = window.size if window else samples
    size = length.item("frame_length") if length else usual
    require(
        hop > 0 and 0 < size <= samples, f"frames of {size} by {hop} do not fit {samples} samples"
    )
    loops = [(batch, 0, 1), ((samples - size) // hop + 1, 1, hop), (size, 1, 1)]
    frames = [restride(part, [0, 0], loops) for part in _parts(x)]
    if window is not None:
        frames = [a.multiply(part, reshape(window, [size])) for part in frames]
    return stack(_transform(frames, onesided), -1)


@rule("MelWeightMatrix")
def mel_weight_matrix(*settings: Tensor, output_datatype: int = 1) -> Tensor:
    """Triangles whose corners are evenly spaced in mel, and rounded down to whole bins."""
    bands, length, rate, lowest, highest = (setting.item("settings") for setting in settings)
    require_room([length // 2 + 1, bands + 2], np.dtype(float))
    low, high = (2595 * np.log10(1 + hertz / 700) for hertz in (lowest, highest))
    mels = low + np.arange(bands + 2) * (high - low) / (bands + 2)
    corners = (length + 1) * 700 * (10 ** (mels / 2595) - 1) // rate
    left = corners[:-2]
    peak = corners[1:-1]
    right = corners[2:]
    bins = np.arange(length // 2 + 1)[:, None]
    rising = (bins - left) / np.maximum(peak - left, 1)
    falling = (right - bins) / np.maximum(right - peak, 1)
    weights = np.where(bins == peak, 1, np.where(bins < peak, rising, falling))
    return constant(np.maximum(weights, 0).astype(dtype_for(output_datatype)))
