"""`conv`: the one convolution. Like those of ML libraries it correlates: no kernel is flipped."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.ir import Attribute, SSAValue

from lus.base.types import element_of, shape_of, tensor
from lus.builder import Builder
from lus.composites._base import Composite, working_element
from lus.composites._geometry import (
    Geometry,
    check_layout,
    default_digits,
    read_geometry,
    spatial_digits,
)
from lus.composites._products import add_products, product_element
from lus.composites._use import Use
from lus.composites._zero_points import SIGNED, centred, extremes, read_zero_points
from lus.diagnostics import Code

_EXAMPLE = "bf01,oi01->bf01"


@dataclass(frozen=True)
class Convolution:
    """A valid use of `conv`, with its defaults filled in."""

    geometry: Geometry
    kernel_layout: str
    result_layout: str
    result_shape: tuple[int, ...]
    groups: int
    zero_points: tuple[int, int]
    """The input's and the kernel's."""
    padding_value: int
    """What padding and `input_dilation` put into the input."""


class Conv(Composite):
    name = "conv"
    operand_names = ("input", "kernel")
    attribute_names = (
        *("layout", "strides", "padding"),
        *("input_dilation", "kernel_dilation", "groups"),
        *("zero_points", "padding_value"),
    )

    def infer(self, use: Use) -> Attribute:
        return tensor(read_convolution(use).result_shape, product_element(use))

    def build(self, b: Builder, use: Use, operands: Sequence[SSAValue]) -> SSAValue:
        conv = read_convolution(use)
        type = self.infer(use)
        geometry = conv.geometry
        x, kernel = operands
        if any(0 in shape_of(t) for t in (type, kernel.type)):
            return b.zero(type)

        def grouped(value: SSAValue, layout: str, label: str) -> SSAValue:
            shape = list(shape_of(value.type))
            axis = layout.index(label)
            if conv.groups > 1:
                shape[axis : axis + 1] = [conv.groups, shape[axis] // conv.groups]
            return b.reshape(value, shape)

        # With groups, each axis of features becomes two: the group `g`, and `i` or `o` within it.
        group = "g" if conv.groups > 1 else ""
        x_labels = geometry.layout.replace("f", f"{group}i")
        result_labels = conv.result_layout.replace("f", f"{group}o")
        kernel_labels = [
            f"k{label}" if label in geometry.axes else label
            for label in conv.kernel_layout.replace("o", f"{group}o")
        ]
        summed = [label for label in kernel_labels if label not in result_labels]
        loops = [*result_labels, *summed]
        maps = [
            geometry.indexing(x_labels, loops),
            [loops.index(label) for label in kernel_labels],
            range(len(result_labels)),
        ]
        x = geometry.padded(b, x, conv.padding_value)
        x = centred(b, x, conv.zero_points[0], type)
        kernel = centred(b, kernel, conv.zero_points[1], type)
        factors = [
            grouped(x, geometry.layout, "f"),
            grouped(kernel, conv.kernel_layout, "o"),
        ]
        zero = b.zero(tensor(conv.result_shape, working_element(type)))
        iterators = ["parallel"] * len(result_labels) + ["reduction"] * len(summed)
        total = add_products(b, factors, grouped(zero, conv.result_layout, "f"), maps, iterators)
        return b.cast(b.reshape(total, conv.result_shape), type)


def read_convolution(use: Use) -> Convolution:
    """Reads a use's attributes, and checks them against the operands' shapes."""
    layout, kernel_layout, result_layout = _layouts(use)
    sizes = dict(zip(layout, use.shape(0), strict=True))
    kernel = dict(zip(kernel_layout, use.shape(1), strict=True))
    groups = use.integer("groups", 1, max(sizes["f"], 1), default=1)
    if sizes["f"] != groups * kernel["i"]:
        taken = f"{groups} groups of {kernel['i']}" if groups > 1 else kernel["i"]
        message = f"has an input of {sizes['f']} features, but a kernel that takes {taken}"
        raise use.error(message, "the kernel's axis `i` times `groups` must be the input's `f`")
    if kernel["o"] % groups:
        raise use.error(f"cannot share the kernel's {kernel['o']} outputs among {groups} groups")
    geometry = read_geometry(use, layout, [kernel[digit] for digit in spatial_digits(layout)])
    sizes |= {"f": kernel["o"]} | {digit: axis.result_size for digit, axis in geometry.axes.items()}
    shape = tuple(sizes[label] for label in result_layout)
    zero_points = read_zero_points(use)
    fill = _padding_value(use, default=zero_points[0])
    return Convolution(geometry, kernel_layout, result_layout, shape, groups, zero_points, fill)


def _padding_value(use: Use, default: int) -> int:
    type = use.operands[0]
    if "padding_value" not in use.attributes:
        return default
    if element_of(type) not in SIGNED:
        raise use.error(f"has a `padding_value` for integers only, not for {type}")
    return use.integer("padding_value", *extremes(type), default=default)


def _layouts(use: Use) -> tuple[str, str, str]:
    text = use.string("layout", _EXAMPLE, "bf{0},oi{0}->bf{0}".format(default_digits(use)))
    match = re.fullmatch(r"(\w*),(\w*)->(\w*)", text.replace(" ", ""))
    if match is None:
        help = f'write those of the input, the kernel and the result: "{_EXAMPLE}"'
        raise use.error(f"cannot read the layout {use.attributes['layout']}", help, Code.SYNTAX)
    layout, kernel_layout, result_layout = match.groups()
    spatial = spatial_digits(layout)
    labels = ("bf" if "b" in layout else "f") + spatial
    check_layout(use, layout, labels, use.operands[0])
    check_layout(use, kernel_layout, "oi" + spatial, use.operands[1])
    check_layout(use, result_layout, labels)
    return layout, kernel_layout, result_layout


COMPOSITE = Conv()
