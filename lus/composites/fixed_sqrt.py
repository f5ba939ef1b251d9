"""`fixed_sqrt`: the square root of an unsigned `i64`, to the nearest, as an unsigned `i32`."""

from collections.abc import Sequence

from xdsl.dialects.builtin import i32, i64
from xdsl.ir import Attribute, SSAValue

from lus.base.types import with_element
from lus.builder import Builder
from lus.composites._base import Composite
from lus.composites._use import Use
from lus.composites._words import FixedWord, each, require_elements


class FixedSqrt(Composite):
    name = "fixed_sqrt"

    def infer(self, use: Use) -> Attribute:
        require_elements(use, i64)
        return with_element(use.operands[0], i32)

    def build(self, b: Builder, use: Use, operands: Sequence[SSAValue]) -> SSAValue:
        return each(b, operands, i32, _nearest_root)


def _nearest_root(x: FixedWord) -> FixedWord:
    """Corrects an estimate. As in tflite-micro, 32 bits have a root of no more than 16."""
    is_short = x.unsigned_shift(32).to(i32).test("eq", 0)
    root = _estimate(x | 1, is_short)
    rest = x - root.unsigned_product(root)
    wide = root.unsigned_to(i64)
    greatest = is_short.choose(root.like(2**16 - 1), -1)
    goes_up = rest.test("gt", wide) & root.test("ult", greatest)
    goes_down = (rest + wide).test("le", 0) & root.test("ne", 0)
    return (root + goes_up.to(i32) - goes_down.to(i32)).apply("minui", greatest)


def _estimate(x: FixedWord, is_short: FixedWord) -> FixedWord:
    """Gives the whole part of the root of a positive number, or one more. It divides in 32 bits."""
    scaled = is_short.choose(x << 32, x)
    spare = scaled.unsigned_shift(32).to(i32).leading_zeros() & 30
    scaled = scaled << (spare.to(i64) & 30)
    high = scaled.unsigned_shift(32).to(i32)
    upper = _short_root(high)
    # One step of long division finds the lower half from what the upper one leaves.
    rest = ((high - upper * upper) << 15) | scaled.to(i32).unsigned_shift(17)
    lower = _quotient(rest, upper).apply("minui", 2**16 - 1)
    places = (spare >> 1) + is_short.choose(spare.like(16), 0)
    return ((upper << 16) | lower).unsigned_shift(places & 31)


def _short_root(x: FixedWord) -> FixedWord:
    """Gives the whole part of the root of an `i32` of at least `2**30`, by Newton's method."""
    root = x.unsigned_shift(17) + 2**15
    for _ in range(3):
        root = (root + _quotient(x, root)) >> 1
    root = root.apply("minui", 2**16 - 1)
    return root - (root * root).test("ugt", x).to(i32)


def _quotient(x: FixedWord, divisor: FixedWord) -> FixedWord:
    """Divides by a positive number. The maximum spares a back end the test for 0."""
    return x.apply("divui", divisor.apply("maxsi", 1))


COMPOSITE = FixedSqrt()
