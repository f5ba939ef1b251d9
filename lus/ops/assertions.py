"""The ops that say what holds: of the world, and of the program."""

from typing import ClassVar, Self

from xdsl.dialects.builtin import StringAttr, i1
from xdsl.irdl import irdl_op_definition, operand_def, prop_def
from xdsl.parser import Parser
from xdsl.printer import Printer

from lus.ops.base import LusOp, Value


class AssertionOp(LusOp):
    """A named `i1` that is true on each of its ticks. A run stops where it is not."""

    FAILURE: ClassVar[str]
    """What a run says then, with a place for the name."""

    condition = operand_def()
    label = prop_def(StringAttr)

    def __init__(self, label: str, condition: Value) -> None:
        super().__init__(operands=[condition], properties={"label": StringAttr(label)})

    @property
    def failure(self) -> str:
        return self.FAILURE.format(self.label.data)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        label = parser.parse_str_literal(" for the name")
        op = cls(label, parser.parse_operand(i1, msg="expected an operand"))
        op.attributes |= parser.parse_optional_attr_dict()
        if parser.parse_optional_punctuation(":"):
            parser.parse_keyword("i1", ", the type of every condition")
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_string_literal(self.label.data)
        printer.print_string(" ")
        printer.print_operand(self.condition)
        printer.print_op_attributes(self.attributes)

    def verify_(self) -> None:
        self.require_flag(self.condition, "condition")


@irdl_op_definition
class AssumeOp(AssertionOp):
    """What the node takes for granted of its inputs."""

    name = "lus.assume"
    USAGE: ClassVar[str] = 'lus.assume "name" %ok'
    FAILURE: ClassVar[str] = 'the assumption "{}" is broken'


@irdl_op_definition
class CheckOp(AssertionOp):
    """What the node promises, as long as the assumptions hold."""

    name = "lus.check"
    USAGE: ClassVar[str] = 'lus.check "name" %ok'
    FAILURE: ClassVar[str] = 'the check "{}" fails'
