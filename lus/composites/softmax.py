"""`softmax`: exp(x) over its sum along `axis`, which is the last by default."""

from collections.abc import Sequence
from math import inf

from xdsl.ir import Attribute, SSAValue

from lus.builder import Builder
from lus.composites._base import Composite, working_element
from lus.composites._use import Use


class Softmax(Composite):
    name = "softmax"
    attribute_names = ("axis",)

    def infer(self, use: Use) -> Attribute:
        use.axis()
        return use.float_operand()

    def build(self, b: Builder, use: Use, operands: Sequence[SSAValue]) -> SSAValue:
        (type,) = use.operands
        shape = use.shape()
        axis = use.axis()
        others = [other for other in range(len(shape)) if other != axis]
        x = b.cast(operands[0], working_element(type))
        # Less its maximum, nothing overflows and the sum is at least 1.
        peak = b.broadcast(b.reduce(x, [axis], -inf, Builder.maximum), shape, others)
        weights = b.apply("math.exp", b.sub(x, peak))
        total = b.broadcast(b.reduce(weights, [axis], 0.0, Builder.add), shape, others)
        return b.cast(b.div(weights, total), type)


COMPOSITE = Softmax()
