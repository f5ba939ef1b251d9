"""How a window slides over a tensor, for `conv` and `pool`."""

from collections.abc import Sequence
from dataclasses import dataclass
from string import digits
from typing import NamedTuple

from xdsl.ir import Attribute, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineExpr

from lus.base import limits
from lus.base.types import byte_size, element_of, shape_of, tensor
from lus.builder import Builder
from lus.composites._use import Use
from lus.diagnostics import Code


class WindowAxis(NamedTuple):
    """A spatial axis of the input, and how the window moves along it."""

    size: int
    window: int
    stride: int
    input_dilation: int
    kernel_dilation: int
    padding: tuple[int, int]

    @property
    def dilated_size(self) -> int:
        return max((self.size - 1) * self.input_dilation + 1, 0)

    @property
    def padded_size(self) -> int:
        return self.dilated_size + sum(self.padding)

    @property
    def largest_size(self) -> int:
        """The size once padded, and not yet cropped."""
        return self.dilated_size + sum(max(amount, 0) for amount in self.padding)

    @property
    def result_size(self) -> int:
        reach = (self.window - 1) * self.kernel_dilation + 1
        return max((self.padded_size - reach) // self.stride + 1, 0)


@dataclass(frozen=True)
class Geometry:
    """An input's layout, and the window on each of its spatial axes."""

    layout: str
    """The input's: a letter or a digit for each axis."""
    axes: dict[str, WindowAxis]
    """By digit, in order."""

    def padded(self, b: Builder, x: SSAValue, fill: float) -> SSAValue:
        """Dilates and pads `x`, so that every window lies inside it."""
        axes = [
            self.axes.get(label, WindowAxis(size, 1, 1, 1, 1, (0, 0)))
            for label, size in zip(self.layout, shape_of(x.type), strict=True)
        ]
        # Padding comes before cropping, which may reach past the input and into the padding.
        before, after = ([max(axis.padding[side], 0) for axis in axes] for side in (0, 1))
        if any(axis.dilated_size > axis.size for axis in axes):
            shape = [axis.largest_size for axis in axes]
            blank = b.constant(fill, tensor(shape, element_of(x.type)))
            x = b.insert_slice(x, blank, before, strides=[axis.input_dilation for axis in axes])
        else:
            x = b.pad(x, before, after, fill)
        return b.pad(x, *([min(axis.padding[side], 0) for axis in axes] for side in (0, 1)))

    def indexing(self, labels: Sequence[str], loops: Sequence[str]) -> list[AffineExpr]:
        """Indexes the padded input by `loops`. The loop over the window of axis `0` is `k0`."""

        def index(label: str) -> AffineExpr:
            position = AffineDimExpr(loops.index(label))
            if label not in self.axes:
                return position
            axis = self.axes[label]
            offset = AffineDimExpr(loops.index(f"k{label}"))
            return _scaled(position, axis.stride) + _scaled(offset, axis.kernel_dilation)

        return [index(label) for label in labels]


def _scaled(loop: AffineExpr, factor: int) -> AffineExpr:
    return loop if factor == 1 else loop * factor


def spatial_digits(layout: str) -> str:
    return digits[: sum(label in digits for label in layout)]


def default_digits(use: Use) -> str:
    """Labels the spatial axes of an input whose batch and features come first."""
    return digits[: max(len(use.shape()) - 2, 0)]


def check_layout(use: Use, layout: str, labels: str, type: Attribute | None = None) -> None:
    """Checks that a layout is the `labels` in some order, one for each axis of `type`."""
    if sorted(layout) != sorted(labels):
        message = f"needs each of {', '.join(labels)} once in the layout {layout!r}"
        help = "b is the batch, f the features, o and i the kernel's, and digits count from 0"
        raise use.error(message, help, Code.SYNTAX)
    if type is not None and len(shape_of(type)) != len(layout):
        help = "`layout` has a letter or a digit for each axis"
        raise use.error(f"has the layout {layout!r} for {type}", help)


def read_geometry(use: Use, layout: str, window: Sequence[int]) -> Geometry:
    """Reads and checks a use's strides, dilations and padding."""
    sizes = dict(zip(layout, use.shape(), strict=True))
    count = len(window)
    steps = [use.sizes(name, count) for name in ("strides", "input_dilation", "kernel_dilation")]
    padding = use.pairs("padding", count)
    axes = {
        digit: WindowAxis(
            sizes[digit], window[n], steps[0][n], steps[1][n], steps[2][n], padding[n]
        )
        for n, digit in enumerate(digits[:count])
    }
    for digit, axis in axes.items():
        if axis.padded_size < 0:
            raise use.error(f"crops more than the {axis.dilated_size} elements of axis {digit}")
        if axis.window == 0:
            raise use.error(f"has an empty window along axis {digit}")
    padded = [axes[label].largest_size if label in axes else n for label, n in sizes.items()]
    input = use.operands[0]
    if byte_size(tensor(padded, element_of(input))) > max(limits.MEMORY_BYTES, byte_size(input)):
        message = f"pads its input to {padded}, which is over {limits.MEMORY_BYTES // 2**30} GiB"
        raise use.error(message, code=Code.LIMIT)
    return Geometry(layout, axes)
