"""`fixed_denoise`: spectral subtraction, which leaves at least a share of each channel."""

from collections.abc import Sequence

from xdsl.dialects.builtin import i32
from xdsl.ir import Attribute, SSAValue

from lus.builder import Builder
from lus.composites._base import Composite
from lus.composites._use import Use
from lus.composites._words import FixedWord, each, require_alike, require_elements
from lus.composites.fixed_noise import read_places


class FixedDenoise(Composite):
    name = "fixed_denoise"
    operand_names = ("input", "noise")
    attribute_names = ("floor", "bits", "extra_bits")

    def infer(self, use: Use) -> Attribute:
        require_elements(use, i32, i32)
        require_alike(use)
        read_places(use)
        _floor(use)
        return use.operands[0]

    def build(self, b: Builder, use: Use, operands: Sequence[SSAValue]) -> SSAValue:
        bits, extra_bits = read_places(use)

        def subtracted(x: FixedWord, noise: FixedWord) -> FixedWord:
            fine = x << extra_bits
            rest = (fine - noise.apply("minui", fine)).unsigned_shift(extra_bits)
            least = x.unsigned_product(_floor(use)).unsigned_shift(bits).to(i32)
            return rest.apply("maxui", least)

        return each(b, operands, i32, subtracted)


def _floor(use: Use) -> int:
    return use.integer("floor", 0, 2**31 - 1, default=0)


COMPOSITE = FixedDenoise()
