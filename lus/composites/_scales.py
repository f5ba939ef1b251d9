"""What `quantize`, `dequantize` and `requantize` share: numbers for each index of an axis."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import f32
from xdsl.ir import Attribute, SSAValue

from lus.base.types import is_tensor, shape_of, tensor, with_element
from lus.builder import Body, Builder
from lus.composites._use import Use
from lus.composites._zero_points import extremes

Column = tuple[Sequence[float], Attribute]
"""A number for each index of an axis, or one for all, and the type that they are stored in."""


@dataclass(frozen=True)
class Scaling:
    """The integer `n` stands for `(n - zero_point) * scale`.

    Each tuple has an entry for each index of `axis`, or else one for all.
    """

    axis: int | None
    scales: tuple[float, ...]
    zero_points: tuple[int, ...]

    @property
    def columns(self) -> list[Column]:
        return [(self.scales, f32), ([float(n) for n in self.zero_points], f32)]


def read_axis(use: Use) -> tuple[int, int] | tuple[None, None]:
    """Reads `axis`, which is optional, and gives it with its size."""
    if "axis" not in use.attributes:
        return None, None
    rank = len(use.shape())
    axis = use.integer("axis", -rank, rank - 1, default=-1) % rank
    return axis, use.shape()[axis]


def read_scaling(use: Use, integer: Attribute) -> Scaling:
    """Reads and checks `scale`, `zero_point` and `axis`, for integers of the given type."""
    axis, count = read_axis(use)
    scales = use.floats_along("scale", count)
    if min(scales, default=1) <= 0:
        raise use.error("needs `scale` to be positive")
    if "zero_point" not in use.attributes:
        return Scaling(axis, scales, (0,) * len(scales))
    return Scaling(axis, scales, use.integers_along("zero_point", count, *extremes(integer)))


def map_along(
    b: Builder,
    x: SSAValue,
    axis: int | None,
    columns: Sequence[Column],
    element: Attribute,
    body: Body,
) -> SSAValue:
    """Applies `body` to each element of `x` and its number from each column.

    Only a column whose numbers differ becomes a table.
    """
    varying = [n for n, (values, _) in enumerate(columns) if len(set(values)) != 1]

    def with_numbers(b: Builder, item: SSAValue, *looked_up: SSAValue) -> SSAValue:
        found = dict(zip(varying, looked_up, strict=False))
        numbers = [
            found[n] if n in found else b.constant(values[0], type)
            for n, (values, type) in enumerate(columns)
        ]
        result = body(b, item, *numbers)
        assert isinstance(result, SSAValue)
        return result

    if not is_tensor(x.type):
        return with_numbers(b, x)
    if axis is None:
        return b.map([x], element, with_numbers)
    size = shape_of(x.type)[axis]
    tables = [b.constant(columns[n][0], tensor([size], columns[n][1])) for n in varying]
    loops = range(len(shape_of(x.type)))
    output = b.empty(with_element(x.type, element))
    maps = [loops, *[[axis]] * len(tables), loops]
    return b.generic([x, *tables], [output], maps, ["parallel"] * len(loops), with_numbers)[0]
