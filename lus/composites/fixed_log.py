"""`fixed_log`: the natural logarithm of an unsigned `i32`, scaled into an `i16`."""

from collections.abc import Sequence
from math import log, log2

from xdsl.dialects.builtin import i16, i32
from xdsl.ir import Attribute, SSAValue

from lus.base.types import with_element
from lus.builder import Builder
from lus.composites._base import Composite
from lus.composites._use import Use
from lus.composites._words import FixedWord, each, require_elements, vector

_ONE = 2**16
_SEGMENTS = 128


class FixedLog(Composite):
    name = "fixed_log"
    attribute_names = ("shift", "scale")

    def infer(self, use: Use) -> Attribute:
        require_elements(use, i32)
        _options(use)
        return with_element(use.operands[0], i16)

    def build(self, b: Builder, use: Use, operands: Sequence[SSAValue]) -> SSAValue:
        shift, scale = _options(use)
        fractions = (n / _SEGMENTS for n in range(_SEGMENTS + 1))
        bulges = vector(b, [round(_ONE * (log2(1 + x) - x)) for x in fractions], i16)

        def logarithm(x: FixedWord) -> FixedWord:
            binary = _binary_logarithm((x << shift).apply("maxui", 1), bulges)
            natural = (binary.unsigned_product(round(_ONE * log(2))) + _ONE // 2) >> 16
            scaled = (natural.to(i32) * scale + _ONE // 2).unsigned_shift(16)
            return scaled.apply("minui", 2**15 - 1)

        return each(b, operands, i16, logarithm)


def _options(use: Use) -> tuple[int, int]:
    return use.integer("shift", 0, 31, default=0), use.integer("scale", 0, 2**31 - 1, default=1)


def _binary_logarithm(x: FixedWord, bulges: SSAValue) -> FixedWord:
    """Adds, to the chord across an octave, how far the logarithm rises above it."""
    zeros = x.leading_zeros()
    fraction = (x << zeros).unsigned_shift(15) & (_ONE - 1)
    segment = (fraction >> 9) & (_SEGMENTS - 1)
    left = segment.entry_of(bulges)
    right = (segment + 1).entry_of(bulges)
    # A true interpolation would shift by 9. tflite-micro shifts by 16.
    bulge = left + (((right - left) * (fraction & 511)) >> 16)
    return ((x.like(31) - zeros) << 16) + fraction + bulge


COMPOSITE = FixedLog()
