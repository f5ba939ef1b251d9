"""What every built-in composite has in common."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar

from xdsl.dialects.builtin import bf16, f16, f32
from xdsl.ir import Attribute, Block, SSAValue

from lus.base.suggest import did_you_mean
from lus.base.types import element_of, is_data
from lus.builder import Builder
from lus.composites._use import Use
from lus.diagnostics import Code

Types = Sequence[Attribute]
Attributes = Mapping[str, Attribute]


class Composite(ABC):
    """A built-in composite: which uses are valid, and what they compute.

    A subclass states its name, operands and attributes, and writes `infer` and `build`.
    """

    name: ClassVar[str]
    operand_names: ClassVar[tuple[str, ...]] = ("input",)
    attribute_names: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def infer(self, use: Use) -> Attribute:
        """Checks a use, and gives the type that its result must have."""

    @abstractmethod
    def build(self, b: Builder, use: Use, operands: Sequence[SSAValue]) -> SSAValue:
        """Builds the result of a valid use from upstream ops."""

    def result_type(
        self, operand_types: Types, attributes: Attributes, declared: Attribute | None = None
    ) -> Attribute:
        """Checks a use, and returns its result's type.

        `declared` settles what the operands leave open: a wider element, or `irfft`'s length.
        """
        use = Use(self.name, operand_types, attributes, declared)
        if len(operand_types) != len(self.operand_names):
            wanted = ", ".join(self.operand_names)
            raise use.error(f"takes the operands ({wanted}), but is given {len(operand_types)}")
        for type in (*operand_types, declared):
            if type is not None and not is_data(type):
                raise use.error(f"does not support the type {type}", code=Code.UNSUPPORTED)
        for name in attributes:
            if name not in self.attribute_names:
                known = f"its attributes are: {', '.join(self.attribute_names) or 'none'}"
                help = did_you_mean(name, self.attribute_names) or known
                raise use.error(f"has no attribute `{name}`", help)
        return self.infer(use)

    def verify(self, operand_types: Types, result_types: Types, attributes: Attributes) -> None:
        """Checks a use and its result's type. The `Error` that it raises has no place yet."""
        use = Use(self.name, operand_types, attributes)
        if len(result_types) != 1:
            raise use.error(f"has one result, not {len(result_types)}")
        expected = self.result_type(operand_types, attributes, result_types[0])
        if expected != result_types[0]:
            raise use.error(f"gives {expected} here, not {result_types[0]}")

    def decompose(self, operand_types: Types, result_types: Types, attributes: Attributes) -> Block:
        """Builds a block of upstream ops that takes the operands and ends in `func.return`."""
        b = Builder(Block(arg_types=operand_types))
        use = Use(self.name, operand_types, attributes, result_types[0])
        b.return_(self.build(b, use, b.block.args))
        return b.block


def working_element(type: Attribute) -> Attribute:
    """Returns the element to compute in: f32 for half precision, so as to round only once."""
    element = element_of(type)
    return f32 if element in (f16, bf16) else element
