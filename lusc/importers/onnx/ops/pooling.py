"""Pools."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from lusc.arrays import arithmetic as a
from lusc.arrays.algebra import mean, reduce
from lusc.arrays.computing import composite
from lusc.arrays.dtypes import INT64
from lusc.arrays.layout import pad, reshape, restride, squeeze, unsqueeze
from lusc.arrays.refusals import Unsupported, require
from lusc.arrays.scaling import restored, signed
from lusc.arrays.statistics import norm, unit_for_squares
from lusc.arrays.tensor import Tensor, constant
from lusc.importers.onnx.ops.geometry import AutoPad, Axis, Ints, auto_padded, options, spatial_axes
from lusc.importers.onnx.registry import Flag, Node, rule


def _axes(x: Tensor, auto_pad: AutoPad, *geometry: Ints) -> list[Axis]:
    return [auto_padded(axis, auto_pad) for axis in spatial_axes(x.shape, *geometry)]


def _rounded_up(axis: Axis, ceil_mode: int, auto_pad: AutoPad) -> Axis:
    """Pads an axis for a last, partial window, unless that would start in the padding."""
    missing = -axis.slack % axis.stride
    if ceil_mode and missing and axis.slack + missing < axis.before + axis.size:
        if auto_pad == "VALID":
            raise Unsupported(
                "with `auto_pad` = VALID and `ceil_mode`, ONNX Runtime has a last, partial window"
                " that the standard lacks",
                "remove `auto_pad` to keep that window, or `ceil_mode` to drop it",
            )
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
    axes = [_rounded_up(axis, ceil_mode, auto_pad) for axis in axes]
    peaks = restored(_pool("max", signed(x), axes), x.dtype)
    return peaks, _peak_places(x, peaks, axes, storage_order) if node.wants(1) else None


def _windows(x: Tensor, axes: Sequence[Axis], fill: Tensor | None = None) -> Tensor:
    """The axes of the pooled tensor, and then those within a window."""
    loops = [(x.shape[0], 0, 1), (x.shape[1], 1, 1)]
    loops += [(axis.places, n, axis.stride) for n, axis in enumerate(axes, 2)]
    loops += [(axis.window, n, axis.dilation) for n, axis in enumerate(axes, 2)]
    return restride(pad(x, _widths(axes), fill), [0] * x.rank, loops)


def _peak_places(x: Tensor, peaks: Tensor, axes: Sequence[Axis], by_columns: int) -> Tensor:
    """The flat index of each window's first maximum, or of its first NaN."""
    if not all(map(_always_meets_input, axes)):
        raise Unsupported("a window holds only padding, so its maximum has no index")
    inner = range(x.rank, x.rank + len(axes))
    items = _windows(x, axes)
    hits = a.compare("eq", items, unsqueeze(peaks, *inner))
    if x.kind == "f":
        hits = a.or_(hits, a.compare("ne", items, items))
    numbers = _windows(reshape(a.counting(x.size), x.shape), axes, constant(x.size, INT64))
    places = squeeze(reduce("min", a.where(hits, numbers, x.size), inner), *inner)
    return _column_major(places, x.shape[2:]) if by_columns else places


def _always_meets_input(axis: Axis) -> bool:
    starts = np.arange(axis.places)[:, None] * axis.stride - axis.before
    taps = starts + np.arange(axis.window) * axis.dilation
    return bool(((taps >= 0) & (taps < axis.size)).any(axis=1).all())


def _column_major(places: Tensor, sizes: Ints) -> Tensor:
    """The same flat indices, with the first spatial axis as the fastest."""
    result = a.subtract(places, a.remainder(places, prod(sizes)))
    for n, size in enumerate(sizes):
        coordinate = a.remainder(a.divide(places, prod(sizes[n + 1 :])), size)
        result = a.add(result, a.scaled(coordinate, prod(sizes[:n])))
    return result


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
    axes = [_rounded_up(axis, ceil_mode, auto_pad) for axis in stated]
    if not count_include_pad:
        return _pool("mean", x, axes)
    # The stated padding counts, but not what rounding up adds.
    rest = [
        new._replace(before=0, after=new.after - old.after)
        for old, new in zip(stated, axes, strict=True)
    ]
    return _pool("mean", pad(x, _widths(stated)), rest)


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
    axes = [_rounded_up(axis, ceil_mode, auto_pad) for axis in axes]
    inner = range(x.rank, x.rank + len(axes))
    return squeeze(norm(_windows(x, axes), inner, p), *inner)


@rule("GlobalAveragePool", widens=True)
def global_average_pool(x: Tensor) -> Tensor:
    return mean(x, range(2, x.rank))


@rule("GlobalMaxPool")
def global_max_pool(x: Tensor) -> Tensor:
    return reduce("max", x, range(2, x.rank))


@rule("GlobalLpPool", widens=True)
def global_lp_pool(x: Tensor, *, p: int = 2) -> Tensor:
    return norm(x, range(2, x.rank), p)


@rule("LRN", widens=True)
def local_response(
    x: Tensor, *, size: int, alpha: float = 1e-4, beta: float = 0.75, bias: float = 1.0
) -> Tensor:
    batch, channels, *rest = x.shape
    planes = reshape(x, [batch, 1, channels, prod(rest)])
    axes = [Axis(channels, size, 1, 1, (size - 1) // 2, size // 2), Axis(prod(rest), 1, 1, 1, 0, 0)]
    # Where a square could overflow, the whole window is measured in a larger unit.
    windows = _windows(planes, axes)
    unit = unit_for_squares(windows, [4, 5])
    energy = reshape(mean(a.square(a.divide(windows, unit)), [4, 5]), x.shape)
    unit = reshape(unit, x.shape)
    base = a.add(a.multiply(energy, alpha), a.divide(a.divide(bias, unit), unit))
    power = a.real("powf")
    shrunk = a.divide(a.divide(x, unit), power(base, beta))
    return a.multiply(shrunk, power(unit, 1 - 2 * beta))
