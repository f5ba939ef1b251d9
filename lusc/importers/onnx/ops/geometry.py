"""Where the windows of a convolution or a pool lie."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from lusc.arrays.refusals import require

Ints = Sequence[int]
AutoPad = Literal["NOTSET", "", "VALID", "SAME_UPPER", "SAME_LOWER"]


class Axis(NamedTuple):
    size: int
    window: int
    stride: int
    dilation: int
    before: int
    after: int

    @property
    def reach(self) -> int:
        return (self.window - 1) * self.dilation + 1

    @property
    def slack(self) -> int:
        """How far the first window can move."""
        return self.before + self.size + self.after - self.reach

    @property
    def places(self) -> int:
        """How many windows there are."""
        return self.slack // self.stride + 1


def spatial_axes(
    shape: Ints, window: Ints, strides: Ints, dilations: Ints, pads: Ints
) -> list[Axis]:
    """Describes how a window moves along each axis after the batch and the channels."""
    rank = len(shape) - 2
    require(rank > 0, "its input has no spatial axis")
    strides = strides or [1] * rank
    dilations = dilations or [1] * rank
    pads = pads or [0] * 2 * rank
    fits = len(window) == len(strides) == len(dilations) == rank and len(pads) == 2 * rank
    require(fits, f"its window, strides, dilations or pads do not fit {rank} spatial axes")
    require(min(*window, *strides, *dilations) > 0, "a window, stride or dilation is not positive")
    columns = (shape[2:], window, strides, dilations, pads[:rank], pads[rank:])
    return [Axis(*fields) for fields in zip(*columns, strict=True)]


def shared_out(axis: Axis, padding: int, auto_pad: AutoPad) -> Axis:
    before = padding // 2 if auto_pad == "SAME_UPPER" else padding - padding // 2
    return axis._replace(before=before, after=padding - before)


def auto_padded(axis: Axis, auto_pad: AutoPad) -> Axis:
    if auto_pad == "VALID":
        return axis._replace(before=0, after=0)
    if not auto_pad.startswith("SAME"):
        return axis
    last_start = (axis.size - 1) // axis.stride * axis.stride
    return shared_out(axis, max(last_start + axis.reach - axis.size, 0), auto_pad)


def options(axes: Sequence[Axis]) -> dict[str, object]:
    """Spells the axes as a composite's attributes, less those at their defaults."""
    stated = {
        "strides": ([axis.stride for axis in axes], 1),
        "kernel_dilation": ([axis.dilation for axis in axes], 1),
        "padding": ([[axis.before, axis.after] for axis in axes], [0, 0]),
    }
    return {
        name: values for name, (values, plain) in stated.items() if values != [plain] * len(axes)
    }
