"""`fixed_window`: 16-bit samples times the weights of a window, shifted down and saturated."""

from collections.abc import Sequence

from xdsl.dialects.builtin import i16, i32
from xdsl.ir import Attribute, SSAValue

from lus.builder import Builder
from lus.composites._base import Composite
from lus.composites._use import Use
from lus.composites._words import FixedWord, each, require_elements


class FixedWindow(Composite):
    name = "fixed_window"
    operand_names = ("input", "weights")
    attribute_names = ("shift",)

    def infer(self, use: Use) -> Attribute:
        require_elements(use, i16, i16)
        _shift(use)
        if use.shape(1) != use.shape()[-1:]:
            raise use.error(f"needs a vector of {use.shape()[-1]} weights, not {use.operands[1]}")
        return use.operands[0]

    def build(self, b: Builder, use: Use, operands: Sequence[SSAValue]) -> SSAValue:
        def weighted(sample: FixedWord, weight: FixedWord) -> FixedWord:
            product = (sample.to(i32) * weight.to(i32)) >> _shift(use)
            return product.apply("maxsi", -(2**15)).apply("minsi", 2**15 - 1)

        samples, weights = operands
        return each(b, [samples, b.broadcast(weights, use.shape())], i16, weighted)


def _shift(use: Use) -> int:
    return use.integer("shift", 0, 31, default=15)


COMPOSITE = FixedWindow()
