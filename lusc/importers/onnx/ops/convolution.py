"""Convolutions, plain and transposed. Each becomes one `conv`, with all its taps and padding."""

from typing import Any

from lusc.arrays import arithmetic as a
from lusc.arrays.computing import composite
from lusc.arrays.layout import aligned, reshape, section, transpose
from lusc.arrays.refusals import require
from lusc.arrays.tensor import Tensor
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


def conv_options(
    x: Tensor,
    kernel: Tensor,
    *,
    auto_pad: AutoPad = "NOTSET",
    dilations: Ints = (),
    group: int = 1,
    kernel_shape: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> dict[str, Any]:
    """Checks a plain convolution's attributes, and gives them as the composite takes them."""
    axes = spatial_axes(x.shape, _window(kernel, kernel_shape), strides, dilations, pads)
    fits = x.shape[1] == kernel.shape[1] * group and kernel.shape[0] % group == 0
    require(fits, _misfit(x, kernel, group))
    axes = [auto_padded(axis, auto_pad) for axis in axes]
    require(all(axis.places > 0 for axis in axes), f"its kernel is larger than {list(x.shape)}")
    return {**options(axes), "groups": group if group > 1 else None}


@rule("Conv", widens=True, shares=conv_options)
def conv(x: Tensor, kernel: Tensor, bias: Tensor | None = None, **geometry: Any) -> Tensor:
    return _biased(composite("conv", [x, kernel], **conv_options(x, kernel, **geometry)), bias)


def _correlate(x: Tensor, kernel: Tensor, groups: int, **geometry: Any) -> Tensor:
    return composite("conv", [x, kernel], **geometry, groups=groups if groups > 1 else None)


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
    spread = [_spread_out(axis, wanted) for axis, wanted in zip(axes, kept, strict=True)]
    spacing = list(strides) if max(strides, default=1) > 1 else None
    y = _correlate(x, _turned(kernel, group), group, **options(spread), input_dilation=spacing)
    return _biased(y, bias)


def _kept(axis: Axis, extra: int, size: int | None, auto_pad: AutoPad) -> range:
    """Returns the part of the full, unpadded result that is the output."""
    whole = (axis.size - 1) * axis.stride + axis.reach + extra
    if size is not None:
        before = shared_out(axis, max(whole - size, 0), auto_pad).before
        return range(before, before + size)
    if auto_pad.startswith("SAME"):
        return _kept(axis, extra, axis.size * axis.stride, auto_pad)
    return range(whole) if auto_pad == "VALID" else range(axis.before, whole - axis.after)


def _spread_out(axis: Axis, kept: range) -> Axis:
    """Returns how a plain window moves over an input that the stride has spaced out with zeros."""
    size = (axis.size - 1) * axis.stride + 1
    return Axis(size, axis.window, 1, axis.dilation, axis.reach - 1 - kept.start, kept.stop - size)


def _turned(kernel: Tensor, groups: int) -> Tensor:
    """Swaps the inputs and outputs of each group of a kernel, and reverses its taps."""
    inputs, outputs, *window = kernel.shape
    reversed_ = section(kernel, [range(inputs), range(outputs), *(range(n)[::-1] for n in window)])
    grouped = reshape(reversed_, [groups, inputs // groups, outputs, *window])
    swapped = transpose(grouped, [0, 2, 1, *range(3, grouped.rank)])
    return reshape(swapped, [groups * outputs, inputs // groups, *window])


def _window(kernel: Tensor, stated: Ints) -> Ints:
    window = list(kernel.shape[2:])
    require(list(stated) in ([], window), f"`kernel_shape` is not that of its weights, {window}")
    return window


def _misfit(x: Tensor, kernel: Tensor, groups: int) -> str:
    shapes = f"an input of shape {list(x.shape)} does not fit weights of shape {list(kernel.shape)}"
    return shapes + (f" in {groups} groups" if groups != 1 else "")


def _biased(y: Tensor, bias: Tensor | None) -> Tensor:
    return y if bias is None else a.add(y, aligned(reshape(bias, [y.shape[1]]), 1, y.rank))
