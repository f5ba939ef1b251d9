"""`fixed_pcan`: per-channel amplitude normalization, by a gain that follows from the noise."""

from collections.abc import Sequence

from xdsl.dialects.builtin import i16, i32
from xdsl.ir import Attribute, SSAValue

from lus.builder import Builder
from lus.composites._base import Composite
from lus.composites._use import Use
from lus.composites._words import FixedWord, each, require_alike, require_elements

TABLE_SIZE = 125
_RATIO_BITS = 12
_RESULT_BITS = 6


class FixedPcan(Composite):
    name = "fixed_pcan"
    operand_names = ("input", "noise", "gains")
    attribute_names = ("shift",)

    def infer(self, use: Use) -> Attribute:
        require_elements(use, i32, i32, i16)
        require_alike(use)
        _shift(use)
        if use.shape(2) != (TABLE_SIZE,):
            raise use.error(f"needs a vector of {TABLE_SIZE} gains, not {use.operands[2]}")
        return use.operands[0]

    def build(self, b: Builder, use: Use, operands: Sequence[SSAValue]) -> SSAValue:
        def normalized(x: FixedWord, noise: FixedWord) -> FixedWord:
            product = x.unsigned_product(_gain(noise, operands[2]))
            return _shrunk(product.unsigned_shift(_shift(use)).to(i32))

        return each(b, operands[:2], i32, normalized)


def _shift(use: Use) -> int:
    return use.integer("shift", 0, 63, default=0)


def _gain(noise: FixedWord, table: SSAValue) -> FixedWord:
    """Reads the gain of 0, 1 or 2, or else follows the table's parabola for the octave."""
    zeros = (noise | 2).leading_zeros().apply("minsi", 30)
    fraction = (noise << zeros).unsigned_shift(21) & 1023
    entry = noise.like(122) - zeros * 4
    constant, linear, square = ((entry + n).entry_of(table) for n in range(3))
    slope = ((square * fraction) >> 5) + (linear << 5)
    curve = ((slope * fraction + 2**14) >> 15) + constant
    return noise.test("ule", 2).choose((noise & 3).entry_of(table), curve.to(i16).to(i32))


def _shrunk(ratio: FixedWord) -> FixedWord:
    """Computes `x * x / 4` below 2, and `x - 1` from there on."""
    square = (ratio * ratio).unsigned_shift(2 + 2 * _RATIO_BITS - _RESULT_BITS)
    line = ratio.unsigned_shift(_RATIO_BITS - _RESULT_BITS) - 2**_RESULT_BITS
    return ratio.test("ult", 2 << _RATIO_BITS).choose(square, line)


COMPOSITE = FixedPcan()
