"""`pool`: the maximum or the mean of each window, with `conv`'s geometry."""

from collections.abc import Sequence
from math import inf, prod

from xdsl.dialects.builtin import i1, i8, i16, i32, i64
from xdsl.ir import Attribute, SSAValue

from lus.base.types import FLOATS, INTEGERS, element_of, shape_of, tensor
from lus.builder import Body, Builder
from lus.composites._base import Composite, working_element
from lus.composites._geometry import (
    Geometry,
    check_layout,
    default_digits,
    read_geometry,
    spatial_digits,
)
from lus.composites._use import Use


class Pooling(Composite):
    name = "pool"
    attribute_names = (
        *("kind", "window", "count_padding"),
        *("layout", "strides", "padding", "kernel_dilation"),
    )

    def infer(self, use: Use) -> Attribute:
        element = element_of(use.operands[0])
        kind = use.choice("kind", ("max", "mean"))
        integers = (i8, i16, i32) if kind == "mean" else INTEGERS
        if element not in FLOATS and (element not in integers or element == i1):
            raise use.error(f"cannot take the {kind} of {element}")
        if use.flag("count_padding") and kind == "max":
            raise use.error("counts padding for a mean only")
        return tensor(_result_shape(read_pooling(use), use.shape()), element)

    def build(self, b: Builder, use: Use, operands: Sequence[SSAValue]) -> SSAValue:
        geometry = read_pooling(use)
        type = self.infer(use)
        (x,) = operands
        element = element_of(type)
        if 0 in shape_of(type):
            return b.zero(type)
        if use.string("kind", "max") == "max":
            lowest = -inf if element in FLOATS else -(2 ** (8 * INTEGERS[element] - 1))
            return _over_windows(b, geometry, x, lowest, Builder.maximum)
        total = _over_windows(b, geometry, b.cast(x, _sum_element(geometry, type)), 0, Builder.add)
        counts = _counts(b, geometry, total, use.flag("count_padding"))
        divide = Builder.div if element in FLOATS else _divide_ties_away
        return b.cast(divide(b, total, counts), type)


def read_pooling(use: Use) -> Geometry:
    """Reads a use's attributes, and checks them against the input's shape."""
    layout = use.string("layout", "bf01", "bf" + default_digits(use))
    spatial = spatial_digits(layout)
    letters = "".join(letter for letter in "bf" if letter in layout)
    check_layout(use, layout, letters + spatial, use.operands[0])
    return read_geometry(use, layout, use.sizes("window", len(spatial), required=True))


def _result_shape(geometry: Geometry, shape: Sequence[int]) -> list[int]:
    pairs = zip(geometry.layout, shape, strict=True)
    return [geometry.axes[label].result_size if label.isdigit() else n for label, n in pairs]


def _sum_element(geometry: Geometry, type: Attribute) -> Attribute:
    """Picks what a mean is summed in. A sum of integers never overflows."""
    if element_of(type) in FLOATS:
        return working_element(type)
    count = prod(axis.window for axis in geometry.axes.values())
    return i32 if count * 2 ** (8 * INTEGERS[element_of(type)]) <= 2**31 else i64


def _divide_ties_away(b: Builder, total: SSAValue, counts: SSAValue) -> SSAValue:
    """Divides integers to the nearest. A count of 0 comes with a total of 0, and gives 0."""
    one = b.like(1, counts)
    half = b.apply("arith.shrsi", counts, one)
    nudge = b.select(b.compare("lt", total, b.like(0, total)), b.neg(half), half)
    return b.div(b.add(total, nudge), b.maximum(counts, one))


def _over_windows(
    b: Builder, geometry: Geometry, x: SSAValue, neutral: float, combine: Body
) -> SSAValue:
    element = element_of(x.type)
    rank = len(geometry.layout)
    loops = [*geometry.layout, *(f"k{digit}" for digit in geometry.axes)]
    # As in linalg's own pooling ops, an operand that is never read gives the window's size.
    window = b.empty(tensor((axis.window for axis in geometry.axes.values()), element))
    return b.generic(
        [geometry.padded(b, x, neutral), window],
        [b.constant(neutral, tensor(_result_shape(geometry, shape_of(x.type)), element))],
        [geometry.indexing(geometry.layout, loops), range(rank, len(loops)), range(rank)],
        ["parallel"] * rank + ["reduction"] * len(geometry.axes),
        lambda b, item, _, so_far: combine(b, so_far, item),
    )[0]


def _counts(b: Builder, geometry: Geometry, total: SSAValue, count_padding: bool) -> SSAValue:
    """Builds a tensor of how many elements each window holds."""
    axes = geometry.axes.values()
    if count_padding or all(max(axis.padding) <= 0 for axis in axes):
        return b.like(prod(axis.window for axis in axes), total)
    ones = b.constant(1, tensor((axis.size for axis in axes), element_of(total.type)))
    counts = _over_windows(b, Geometry("".join(geometry.axes), geometry.axes), ones, 0, Builder.add)
    places = [geometry.layout.index(digit) for digit in geometry.axes]
    return b.broadcast(counts, shape_of(total.type), places)


COMPOSITE = Pooling()
