"""Finds the rows of taps that lie in the padding of a short picture, for the sums to leave out."""

from typing import NamedTuple

import numpy as np

from lusc.codegen import c
from lusc.codegen.ir.contraction import Factor
from lusc.codegen.kernels.convolution.layer import ConvLayer

_LEAST_SHARE = 0.1
"""Of all taps, to be worth loops whose length varies."""


class Margins(NamedTuple):
    """Along one axis of pixels, tap `k` of pixel `p` is present if `p * stride + k` is in range."""

    axis: int
    stride: int
    present: range
    taps: int

    def first(self, pixel: c.Expr) -> c.Expr:
        start = self.present.start - pixel * self.stride
        return c.Select(c.Binary(">", start, 0), start, 0)

    def stop(self, pixel: c.Expr) -> c.Expr:
        stop = self.present.stop - pixel * self.stride
        return c.Select(c.Binary("<", stop, self.taps), stop, self.taps)


def margins_along(layer: ConvLayer, padded: Factor, loop: int) -> Margins | None:
    """Of a loop over taps, if enough of them fall outside. `padded` is the signal as written."""
    along = [n for n, index in enumerate(padded.indices) if index.strides[loop]]
    if len(along) != 1:
        return None
    (n,) = along
    index = padded.indices[n]
    axes = [number for number, axis in enumerate(layer.axes) if index.strides[axis.loop] > 0]
    if len(axes) != 1 or index.strides[loop] != 1 or sum(map(bool, index.strides)) != 2:
        return None
    axis = layer.axes[axes[0]]
    start = padded.padding[n][0] - index.offset
    present = range(start, start + padded.source.shape[n])
    margins = Margins(axes[0], index.strides[axis.loop], present, index.shape[loop])
    corners = np.arange(axis.size) * margins.stride
    firsts, stops = (np.clip(edge - corners, 0, margins.taps) for edge in (start, present.stop))
    counts = stops - firsts
    is_worth_it = counts.min() > 0 and counts.mean() <= (1 - _LEAST_SHARE) * margins.taps
    # A zero of the padding times an infinity is no term to skip.
    return margins if is_worth_it and np.isfinite(layer.weights.array()).all() else None
