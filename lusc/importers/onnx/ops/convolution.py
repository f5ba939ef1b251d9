"""Convolutions, shaped so that no weight is read in vain."""

from collections.abc import Sequence
from math import prod
from operator import mul
from string import ascii_uppercase
from typing import Any

from lusc.arrays import arithmetic as a
from lusc.arrays.algebra import einsum
from lusc.arrays.computing import composite
from lusc.arrays.layout import (
    aligned,
    along,
    crop,
    flip,
    move_axis,
    pad_axis,
    replaced,
    reshape,
    section,
    transpose,
    unsqueeze,
)
from lusc.arrays.refusals import require
from lusc.arrays.tensor import Tensor
from lusc.importers.onnx.ops.filter_banks import as_fourier_transform
from lusc.importers.onnx.ops.geometry import (
    AutoPad,
    Axis,
    Ints,
    auto_padded,
    options,
    shared_out,
    spatial_axes,
)
from lusc.importers.onnx.registry import rule


@rule("Conv", widens=True)
def conv(
    x: Tensor,
    kernel: Tensor,
    bias: Tensor | None = None,
    *,
    auto_pad: AutoPad = "NOTSET",
    dilations: Ints = (),
    group: int = 1,
    kernel_shape: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> Tensor:
    axes = spatial_axes(x.shape, _window(kernel, kernel_shape), strides, dilations, pads)
    fits = x.shape[1] == kernel.shape[1] * group and kernel.shape[0] % group == 0
    require(fits, _misfit(x, kernel, group))
    return _biased(
        correlate(x, kernel, [auto_padded(axis, auto_pad) for axis in axes], group), bias
    )


def correlate(x: Tensor, kernel: Tensor, axes: Sequence[Axis], groups: int) -> Tensor:
    require(all(axis.places > 0 for axis in axes), f"its kernel is larger than {list(x.shape)}")
    axes = list(axes)
    for position, axis in enumerate(axes):
        taps, axes[position] = _useful_taps(axis)
        kernel = along(kernel, 2 + position, taps)
    if (spectrum := as_fourier_transform(x, kernel, axes)) is not None:
        return spectrum
    if groups == 1 and all(_is_product(axis) for axis in axes):
        return _as_product(x, kernel, axes)
    stated: dict[str, Any] = options(axes) | ({"groups": groups} if groups > 1 else {})
    return composite("conv", [x, kernel], **stated)


def _useful_taps(axis: Axis) -> tuple[range, Axis]:
    """Drops the taps that only ever meet padding, as most do when a step is a few frames long."""
    last_start = (axis.places - 1) * axis.stride
    first = max(-((last_start - axis.before) // axis.dilation), 0)
    stop = min((axis.before + axis.size - 1) // axis.dilation + 1, axis.window)
    taps = range(first, stop) or range(axis.window)
    before = axis.before - taps.start * axis.dilation
    after = last_start + (len(taps) - 1) * axis.dilation + 1 - before - axis.size
    stride = axis.stride if axis.places > 1 else 1
    dilation = axis.dilation if len(taps) > 1 else 1
    if after < 0:  # Elements that are too few for another window need no crop.
        after = min(after + stride - 1, 0)
    return taps, Axis(axis.size, len(taps), stride, dilation, before, after)


def _is_product(axis: Axis) -> bool:
    """Whether the axis has one window, or a window of one element at every place."""
    is_plain = axis.stride == axis.dilation == 1 and max(axis.before, axis.after) <= 0
    return is_plain and 1 in (axis.places, axis.window)


def _as_product(x: Tensor, kernel: Tensor, axes: Sequence[Axis]) -> Tensor:
    """A spatial axis is summed over if the window covers it, and else kept."""
    x = crop(x, [(0, 0), (0, 0), *((axis.before, axis.after) for axis in axes)])
    spatial = ascii_uppercase[: len(axes)]
    kept = [label for label, axis in zip(spatial, axes, strict=True) if axis.window == 1]
    y = einsum([(x, ["b", "i", *spatial]), (kernel, ["o", "i", *spatial])], ["b", "o", *kept])
    return reshape(y, [*y.shape[:2], *(axis.places for axis in axes)])


@rule("ConvTranspose", widens=True)
def conv_transpose(
    x: Tensor,
    kernel: Tensor,
    bias: Tensor | None = None,
    *,
    auto_pad: AutoPad = "NOTSET",
    dilations: Ints = (),
    group: int = 1,
    kernel_shape: Ints = (),
    output_padding: Ints = (),
    output_shape: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> Tensor:
    axes = spatial_axes(x.shape, _window(kernel, kernel_shape), strides, dilations, pads)
    require(x.shape[1] == kernel.shape[0] and x.shape[1] % group == 0, _misfit(x, kernel, group))
    extras = output_padding or [0] * len(axes)
    sizes = output_shape[-len(axes) :] or [None] * len(axes)
    kept = [_kept(*each, auto_pad) for each in zip(axes, extras, sizes, strict=True)]
    require(all(kept), "its padding leaves no output")
    inputs, outputs, *window = kernel.shape
    grouped = reshape(kernel, [group, inputs // group, outputs, *window])
    swapped = transpose(grouped, [0, 2, 1, *range(3, grouped.rank)])
    kernel = reshape(swapped, [group * outputs, inputs // group, *window])
    return _biased(_by_phases(x, kernel, axes, kept, group), bias)


def _kept(axis: Axis, extra: int, size: int | None, auto_pad: AutoPad) -> range:
    """The part of the full, unpadded result that is the output."""
    whole = (axis.size - 1) * axis.stride + axis.reach + extra
    if size is not None:
        before = shared_out(axis, max(whole - size, 0), auto_pad).before
        return range(before, before + size)
    if auto_pad.startswith("SAME"):
        return _kept(axis, extra, axis.size * axis.stride, auto_pad)
    return range(whole) if auto_pad == "VALID" else range(axis.before, whole - axis.after)


def _by_phases(
    x: Tensor, kernel: Tensor, axes: Sequence[Axis], kept: Sequence[range], groups: int
) -> Tensor:
    """A plain convolution with a channel for each phase of the stride, then interleaved.

    Spacing the input out with zeros instead would multiply the work by the stride.
    """
    plain: list[Axis] = []
    for position, (axis, wanted) in enumerate(zip(axes, kept, strict=True), 2):
        kernel, dilation = _phases(kernel, position, axis)
        window = kernel.shape[position]
        before = (window - 1) * dilation - wanted.start // axis.stride
        after = (wanted.stop - 1) // axis.stride + 1 - axis.size
        plain.append(Axis(axis.size, window, 1, dilation, before, after))
    y = correlate(x, kernel, plain, groups)
    rank, strides = len(axes), [axis.stride for axis in axes]
    batch, channels, *counts = y.shape
    y = reshape(y, [batch, channels // prod(strides), *strides, *counts])
    y = transpose(y, [0, 1, *(2 + n + offset for n in range(rank) for offset in (rank, 0))])
    y = reshape(y, [*y.shape[:2], *map(mul, counts, strides)])
    starts = [wanted.start % stride for wanted, stride in zip(kept, strides, strict=True)]
    ranges = [range(start, start + len(r)) for start, r in zip(starts, kept, strict=True)]
    return section(y, [*map(range, y.shape[:2]), *ranges])


def _phases(kernel: Tensor, position: int, axis: Axis) -> tuple[Tensor, int]:
    """Deals one axis's taps out to new output channels, flipped. Also gives their dilation."""
    if axis.stride == 1:
        return flip(kernel, position), axis.dilation
    spaced = pad_axis(unsqueeze(kernel, position + 1), position + 1, 0, axis.dilation - 1)
    taps, length = -(-axis.reach // axis.stride), axis.window * axis.dilation
    spaced = reshape(spaced, replaced(kernel.shape, position, length))
    spaced = pad_axis(spaced, position, 0, taps * axis.stride - length)
    dealt = flip(reshape(spaced, replaced(kernel.shape, position, taps, axis.stride)), position)
    shape = replaced(replaced(kernel.shape, position, taps), 0, kernel.shape[0] * axis.stride)
    return reshape(move_axis(dealt, position + 1, 1), shape), 1


def _window(kernel: Tensor, stated: Ints) -> Ints:
    window = list(kernel.shape[2:])
    require(list(stated) in ([], window), f"`kernel_shape` is not that of its weights, {window}")
    return window


def _misfit(x: Tensor, kernel: Tensor, groups: int) -> str:
    shapes = f"an input of shape {list(x.shape)} does not fit weights of shape {list(kernel.shape)}"
    return shapes + (f" in {groups} groups" if groups != 1 else "")


def _biased(y: Tensor, bias: Tensor | None) -> Tensor:
    return y if bias is None else a.add(y, aligned(reshape(bias, [y.shape[1]]), 1, y.rank))
