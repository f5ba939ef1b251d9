"""Zero points: the integers that stand for 0 in quantized values."""

from xdsl.dialects.builtin import IntegerType, i8, i16, i32, i64
from xdsl.ir import Attribute, SSAValue

from lus.base.types import ELEMENT_BYTES, element_of
from lus.builder import Builder
from lus.composites._use import Use

SIGNED = (i8, i16, i32, i64)


def extremes(type: Attribute) -> tuple[int, int]:
    """Returns the least and the greatest value of a type's signed integers."""
    half = 2 ** (8 * ELEMENT_BYTES[element_of(type)] - 1)
    return -half, half - 1


def read_zero_points(use: Use) -> tuple[int, int]:
    """Reads `zero_points`, which has an integer for each of two operands; zeros by default."""
    if "zero_points" not in use.attributes:
        return 0, 0
    lhs, rhs = use.pair("zero_points", "[-128, 0]")
    for zero_point, type in zip((lhs, rhs), use.operands, strict=True):
        if element_of(type) not in SIGNED:
            raise use.error(f"has zero points for integers only, not for {type}")
        least, greatest = extremes(type)
        if not least <= zero_point <= greatest:
            raise use.error(f"has the zero point {zero_point}, which {type} cannot hold")
    return lhs, rhs


def centred(b: Builder, x: SSAValue, zero_point: int, total: Attribute) -> SSAValue:
    """Subtracts a zero point, in a type just wide enough for sums of the type `total`."""
    if zero_point == 0:
        return x
    size = min(2 * ELEMENT_BYTES[element_of(x.type)], ELEMENT_BYTES[element_of(total)])
    x = b.cast(x, IntegerType(8 * size))
    return b.sub(x, b.like(zero_point, x))
