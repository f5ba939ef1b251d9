"""`fixed_headroom`: by how many places 16-bit samples can be shifted up."""

from collections.abc import Sequence

from xdsl.dialects.builtin import i16, i32
from xdsl.ir import Attribute, SSAValue

from lus.builder import Builder
from lus.composites._base import Composite
from lus.composites._use import Use
from lus.composites._words import FixedWord, each, require_elements


class FixedHeadroom(Composite):
    name = "fixed_headroom"

    def infer(self, use: Use) -> Attribute:
        require_elements(use, i16)
        use.shape()
        return i32

    def build(self, b: Builder, use: Use, operands: Sequence[SSAValue]) -> SSAValue:
        (samples,) = operands
        axes = range(len(use.shape()))
        magnitudes = each(b, [samples], i32, _magnitude)
        merged = b.reduce(magnitudes, axes, 0, lambda b, x, y: b.apply("arith.ori", x, y))
        bits = FixedWord(b, b.extract(merged))

        def in_order(b: Builder) -> SSAValue:
            return b.cast(b.extract(b.reduce(samples, axes, 0, _wrapping_peak)), i32)

        has_lowest = bits.test("ge", 2**15).value
        peak = FixedWord(b, b.if_(has_lowest, in_order, lambda _: bits.value)[0])
        return peak.test("gt", 0).choose(peak.leading_zeros() - 17, 0).value


def _magnitude(sample: FixedWord) -> FixedWord:
    x = sample.to(i32)
    sign = x >> 31
    return (x ^ sign) - sign


def _wrapping_peak(b: Builder, sample: SSAValue, peak: SSAValue) -> SSAValue:
    """Keeps a peak in 16 bits, as tflite-micro does. So -32768 makes it forget what came before."""
    x = FixedWord(b, sample).to(i32)
    before = FixedWord(b, peak).to(i32)
    otherwise = (-x).apply("maxsi", before)
    return x.test("gt", before).choose(x, otherwise).to(i16).value


COMPOSITE = FixedHeadroom()
