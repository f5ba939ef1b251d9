"""`sigmoid`: 1 / (1 + exp(-x)), on each element."""

from collections.abc import Sequence

from xdsl.ir import Attribute, SSAValue

from lus.builder import Builder
from lus.composites._base import Composite, working_element
from lus.composites._use import Use


class Sigmoid(Composite):
    name = "sigmoid"

    def infer(self, use: Use) -> Attribute:
        return use.float_operand()

    def build(self, b: Builder, use: Use, operands: Sequence[SSAValue]) -> SSAValue:
        (type,) = use.operands
        x = b.cast(operands[0], working_element(type))
        one = b.like(1.0, x)
        # Where exp overflows the quotient is 0, which is off by less than any normal number.
        return b.cast(b.div(one, b.add(one, b.apply("math.exp", b.neg(x)))), type)


COMPOSITE = Sigmoid()
