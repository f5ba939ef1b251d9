"""`requantize`: integers scaled, rounded in a stated way, moved to a zero point and clamped."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import partial

from xdsl.dialects.builtin import f32, f64, i8, i16, i32, i64
from xdsl.ir import Attribute, SSAValue

from lus.base.types import element_of, with_element
from lus.builder import Builder
from lus.composites._base import Composite
from lus.composites._scales import Column, map_along, read_axis
from lus.composites._use import Use
from lus.composites._zero_points import SIGNED, extremes


class Rescaling(StrEnum):
    """The arithmetic that `rounding` names. docs/composites.md has the formulas."""

    DOUBLE = "double"
    SINGLE = "single"
    REDUCED = "reduced"
    FLOAT = "float"


@dataclass(frozen=True)
class Requantization:
    """A valid use of `requantize`, with its defaults filled in.

    Each tuple of factors has an entry for each index of `axis`, or else one for all.
    """

    rounding: Rescaling
    axis: int | None
    multipliers: tuple[int, ...]
    shifts: tuple[int, ...]
    scales: tuple[float, ...]
    """These take the place of the multipliers and shifts in the rounding `float`."""
    input_zero_point: int
    zero_point: int
    range: tuple[int, int]
    element: Attribute


class Requantize(Composite):
    name = "requantize"
    attribute_names = (
        *("rounding", "multiplier", "shift", "scale", "axis"),
        *("input_zero_point", "zero_point", "range"),
    )

    def infer(self, use: Use) -> Attribute:
        return with_element(use.operands[0], read_requantization(use).element)

    def build(self, b: Builder, use: Use, operands: Sequence[SSAValue]) -> SSAValue:
        how = read_requantization(use)
        body = partial(_requantized, how)
        return map_along(b, operands[0], how.axis, _factors(how), how.element, body)


def read_requantization(use: Use) -> Requantization:
    """Reads a use's attributes, and checks them against its types."""
    (type,) = use.operands
    element = element_of(type if use.declared is None else use.declared)
    if element_of(type) not in SIGNED or element not in SIGNED:
        raise use.error(f"turns integers into integers, not {element_of(type)} into {element}")
    rounding = Rescaling(use.choice("rounding", [str(choice) for choice in Rescaling]))
    if element_of(type) == i64 and rounding in (Rescaling.DOUBLE, Rescaling.SINGLE):
        raise use.error(f'cannot round i64 as "{rounding}"', 'write {rounding = "reduced"}')
    for name in ("multiplier", "shift") if rounding == Rescaling.FLOAT else ("scale",):
        if name in use.attributes:
            raise use.error(f'has no `{name}` with the rounding "{rounding}"')

    axis, count = read_axis(use)
    multipliers = shifts = scales = ()
    if rounding == Rescaling.FLOAT:
        scales = use.floats_along("scale", count)
    else:
        is_reduced = rounding == Rescaling.REDUCED
        multipliers = use.integers_along("multiplier", count, 1 - 2**31, 2**31 - 1)
        shifts = use.integers_along("shift", count, -31, 14 if is_reduced else 30)

    least, greatest = extremes(i32 if element == i64 else element)
    low, high = use.pair("range", "[0, 127]", [least, greatest])
    if not least <= low <= high <= greatest:
        raise use.error(f"needs `range` to rise, and to lie within [{least}, {greatest}]")
    return Requantization(
        rounding,
        axis,
        multipliers,
        shifts,
        scales,
        use.integer("input_zero_point", *extremes(type), default=0),
        use.integer("zero_point", least, greatest, default=0),
        (low, high),
        element,
    )


def reduced_multiplier(multiplier: int) -> int:
    """Rounds a multiplier to its upper 16 bits, as the rounding `reduced` does."""
    return min((multiplier + 2**15) >> 16, 2**15 - 1)


def _factors(how: Requantization) -> list[Column]:
    """Lists the numbers that each element is scaled by, and the types that they are stored in."""
    if how.rounding == Rescaling.FLOAT:
        return [(how.scales, f32)]
    if how.rounding == Rescaling.REDUCED:
        return [([*map(reduced_multiplier, how.multipliers)], i16), (how.shifts, i8)]
    return [(how.multipliers, i32), (how.shifts, i8)]


def _requantized(how: Requantization, b: Builder, x: SSAValue, *factors: SSAValue) -> SSAValue:
    x = b.cast(x, i64 if x.type == i64 else i32)
    if how.input_zero_point:
        x = b.sub(x, b.like(how.input_zero_point, x))
    is_narrow = how.element in (i8, i16)
    # The clamp comes before the zero point, so that adding that cannot overflow.
    low, high = (end - how.zero_point for end in how.range)
    if how.rounding == Rescaling.FLOAT:
        scaled = b.apply("math.roundeven", b.mul(b.cast(x, f32), factors[0]))
        scaled = b.cast(scaled, f32 if is_narrow else f64)
        y = b.cast(_clamped(b, scaled, float(low), float(high)), i32 if is_narrow else i64)
    else:
        y = _scaled(b, how, x, *factors)
        if (low, high) != extremes(i32):
            y = _clamped(b, b.cast(y, i32 if is_narrow else i64), low, high)
    if how.zero_point:
        y = b.add(y, b.like(how.zero_point, y))
    return b.cast(y, how.element)


def _clamped(b: Builder, x: SSAValue, low: float, high: float) -> SSAValue:
    return b.minimum(b.maximum(x, b.like(low, x)), b.like(high, x))


def _scaled(
    b: Builder, how: Requantization, x: SSAValue, multiplier: SSAValue, shift: SSAValue
) -> SSAValue:
    """Multiplies in fixed point, and gives an i32."""
    shift = b.cast(shift, i32)
    if how.rounding != Rescaling.DOUBLE:
        point = 15 if how.rounding == Rescaling.REDUCED else 31
        return _rounded_product(b, x, multiplier, b.sub(b.like(point, shift), shift))
    zero = b.zero(i32)
    if max(how.shifts, default=0) > 0:
        x = b.apply("arith.shli", x, b.maximum(shift, zero))
    product = _rounded_product(b, x, multiplier, b.constant(31, i32))
    return _shifted_ties_away(b, product, b.maximum(b.neg(shift), zero))


def _rounded_product(b: Builder, x: SSAValue, multiplier: SSAValue, places: SSAValue) -> SSAValue:
    """Multiplies in 64 bits, and drops some places, at least one. A tie goes up."""
    one = b.constant(1, i64)
    places = b.cast(places, i64)
    half = b.apply("arith.shli", one, b.sub(places, one))
    product = b.mul(b.cast(x, i64), b.cast(multiplier, i64))
    return b.cast(b.apply("arith.shrsi", b.add(product, half), places), i32)


def _shifted_ties_away(b: Builder, x: SSAValue, places: SSAValue) -> SSAValue:
    """Divides by a power of two. A tie goes away from zero."""
    one = b.like(1, x)
    mask = b.sub(b.apply("arith.shli", one, places), one)
    is_negative = b.apply("arith.shrui", x, b.like(31, x))
    most_dropped = b.add(b.apply("arith.shrsi", mask, one), is_negative)
    goes_up = b.compare("gt", b.apply("arith.andi", x, mask), most_dropped)
    return b.add(b.apply("arith.shrsi", x, places), b.cast(goes_up, i32))


COMPOSITE = Requantize()
