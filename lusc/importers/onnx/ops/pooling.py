"""Pools."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from lusc.arrays import arithmetic as a
from lusc.arrays.algebra import mean, reduce, total
from lusc.arrays.indexing import take
from lusc.arrays.layout import pad, reshape, restride, squeeze, unsqueeze
from lusc.arrays.tensor import INT64, Tensor, composite, constant
from lusc.importers.onnx.ops.geometry import AutoPad, Axis, Ints, auto_padded, options, spatial_axes
from lusc.importers.onnx.refusals import require
from lusc.importers.onnx.registry import Flag, Node, rule


def _axes(x: Tensor, auto_pad: AutoPad, *geometry: Ints) -> list[Axis]:
    return [auto_padded(axis, auto_pad) for axis in spatial_axes(x.shape, *geometry)]


def _rounded_up(axis: Axis, ceil_mode: int) -> Axis:
    """With room for a last, partial window, unless that would start in the padding."""
    missing = -axis.slack % axis.stride
    if ceil_mode and missing and axis.slack + missing < axis.before + axis.size:
        axis = axis._replace(after=axis.after + missing)
    require(axis.places > 0, "its window is larger than its input")
    return axis


def _pool(kind: str, x: Tensor, axes: Sequence[Axis], **more: Any) -> Tensor:
    stated: dict[str, Any] = options(axes) | more
    return composite("pool", [x], kind=kind, window=[axis.window for axis in axes], **stated)


def _widths(axes: Sequence[Axis]) -> list[tuple[int, int]]:
    return [(0, 0), (0, 0), *((axis.before, axis.after) for axis in axes)]


@rule("MaxPool")
def max_pool(
    x: Tensor,
    *,
    node: Node,
    kernel_shape: Ints,
    auto_pad: AutoPad = "NOTSET",
    ceil_mode: Flag = 0,
    dilations: Ints = (),
    pads: Ints = (),
    storage_order: Flag = 0,
    strides: Ints = (),
) -> tuple[Tensor, Tensor | None]:
    axes = _axes(x, auto_pad, kernel_shape, strides, dilations, pads)
    axes = [_rounded_up(axis, ceil_mode) for axis in axes]
    peaks = a.astype(_pool("max", a.astype(x, np.int16) if x.kind == "u" else x, axes), x.dtype)
    return peaks, _peak_places(x, peaks, axes, storage_order) if node.wants(1) else None


def _peak_places(x: Tensor, peaks: Tensor, axes: Sequence[Axis], by_columns: int) -> Tensor:
    """The flat index of each window's first maximum."""

    def windows(y: Tensor, fill: Tensor | None = None) -> Tensor:
        loops = [(x.shape[0], 0, 1), (x.shape[1], 1, 1)]
        loops += [(axis.places, n, axis.stride) for n, axis in enumerate(axes, 2)]
        loops += [(axis.window, n, axis.dilation) for n, axis in enumerate(axes, 2)]
        return restride(pad(y, _widths(axes), fill), [0] * x.rank, loops)

    inner = range(x.rank, x.rank + len(axes))
    numbers = windows(constant(np.arange(x.size).reshape(x.shape)), constant(x.size, INT64))
    hits = a.compare("eq", windows(x), unsqueeze(peaks, *inner))
    places = squeeze(reduce("min", a.where(hits, numbers, x.size), inner), *inner)
    if not by_columns:
        return places
    transposed = (
        np.arange(x.size).reshape(-1, *x.shape[:1:-1]).transpose(0, *range(len(axes), 0, -1))
    )
    return take(constant(transposed.ravel()), places, 0)


@rule("AveragePool", widens=True)
def average_pool(
    x: Tensor,
    *,
    kernel_shape: Ints,
    auto_pad: AutoPad = "NOTSET",
    ceil_mode: Flag = 0,
    count_include_pad: Flag = 0,
    dilations: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> Tensor:
    stated = _axes(x, auto_pad, kernel_shape, strides, dilations, pads)
    axes = [_rounded_up(axis, ceil_mode) for axis in stated]
    if not count_include_pad:
        return _pool("mean", x, axes)
    # The stated padding counts, but not what rounding up adds.
    rest = [
        new._replace(before=0, after=new.after - old.after)
        for old, new in zip(stated, axes, strict=True)
    ]
    return _pool("mean", pad(x, _widths(stated)), rest)


def _norm(x: Tensor, p: int, add_up: a.Function) -> Tensor:
    if p in (1, 2):
        return add_up(a.absolute(x)) if p == 1 else a.sqrt(add_up(a.square(x)))
    power = a.real("powf")
    return power(add_up(power(a.absolute(x), p)), 1 / p)


@rule("LpPool", widens=True)
def lp_pool(
    x: Tensor,
    *,
    kernel_shape: Ints,
    auto_pad: AutoPad = "NOTSET",
    ceil_mode: Flag = 0,
    dilations: Ints = (),
    p: int = 2,
    pads: Ints = (),
    strides: Ints = (),
) -> Tensor:
    axes = _axes(x, auto_pad, kernel_shape, strides, dilations, pads)
    axes = [_rounded_up(axis, ceil_mode) for axis in axes]
    count = prod(kernel_shape)
    return _norm(x, p, lambda y: a.multiply(_pool("mean", y, axes, count_padding=True), count))


@rule("GlobalAveragePool", widens=True)
def global_average_pool(x: Tensor) -> Tensor:
    return mean(x, range(2, x.rank))


@rule("GlobalMaxPool")
def global_max_pool(x: Tensor) -> Tensor:
    return reduce("max", x, range(2, x.rank))


@rule("GlobalLpPool", widens=True)
def global_lp_pool(x: Tensor, *, p: int = 2) -> Tensor:
    return _norm(x, p, lambda y: total(y, range(2, x.rank)))


@rule("LRN", widens=True)
def local_response(
    x: Tensor, *, size: int, alpha: float = 1e-4, beta: float = 0.75, bias: float = 1.0
) -> Tensor:
    batch, channels, *rest = x.shape
    squares = reshape(a.square(x), [batch, 1, channels, prod(rest)])
    axes = [Axis(channels, size, 1, 1, (size - 1) // 2, size // 2), Axis(prod(rest), 1, 1, 1, 0, 0)]
    energy = reshape(_pool("mean", squares, axes, count_padding=True), x.shape)
    return a.divide(x, a.real("powf")(a.add(a.multiply(energy, alpha), bias), beta))
