"""`fixed_noise`: one step of a running estimate of the noise in each channel."""

from collections.abc import Sequence

from xdsl.dialects.builtin import i32
from xdsl.ir import Attribute, SSAValue

from lus.builder import Builder
from lus.composites._base import Composite
from lus.composites._use import Use
from lus.composites._words import FixedWord, each, require_alike, require_elements


class FixedNoise(Composite):
    name = "fixed_noise"
    operand_names = ("input", "previous")
    attribute_names = ("gains", "decays", "bits", "extra_bits", "clamp")

    def infer(self, use: Use) -> Attribute:
        require_elements(use, i32, i32)
        require_alike(use)
        use.shape()
        for name in ("gains", "decays"):
            if not all(0 <= factor < 2**31 for factor in use.pair(name, "[8192, 8192]")):
                raise use.error(f"needs `{name}` to hold integers from 0 to {2**31 - 1}")
        read_places(use)
        use.flag("clamp")
        return use.operands[0]

    def build(self, b: Builder, use: Use, operands: Sequence[SSAValue]) -> SSAValue:
        bits, extra_bits = read_places(use)
        channel_axis = len(use.shape()) - 1

        def estimate(x: FixedWord, previous: FixedWord) -> FixedWord:
            is_even = (FixedWord(x.b, x.b.loop_index(channel_axis)).to(i32) & 1).test("eq", 0)

            def factor(name: str) -> FixedWord:
                even, odd = use.pair(name, "")
                return is_even.choose(x.like(even), odd)

            x = x << extra_bits
            total = x.unsigned_product(factor("gains")) + previous.unsigned_product(
                factor("decays")
            )
            noise = total.unsigned_shift(bits).to(i32)
            return noise.apply("minui", x) if use.flag("clamp") else noise

        return each(b, operands, i32, estimate)


def read_places(use: Use) -> tuple[int, int]:
    """Reads the fractional bits of the factors, and those that the noise has beyond the input's."""
    return use.integer("bits", 0, 63, default=14), use.integer("extra_bits", 0, 31, default=0)


COMPOSITE = FixedNoise()
