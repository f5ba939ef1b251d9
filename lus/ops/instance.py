"""The use of one node inside another."""

from collections.abc import Sequence
from typing import ClassVar, Self

from xdsl.dialects.builtin import (
    IntegerAttr,
    SymbolRefAttr,
    UnitAttr,
    i64,
)
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    irdl_op_definition,
    opt_prop_def,
    prop_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer

from lus.ops.base import (
    StatefulOp,
    Value,
    parse_function_type,
    parse_resets,
    print_function_type,
    print_resets,
)


@irdl_op_definition
class InstanceOp(StatefulOp):
    """One cycle of a private copy of a node."""

    name = "lus.instance"
    USAGE: ClassVar[str] = "%y = lus.instance [inline] @f(%a, %b) [every %r] : (A, B) -> (R)"

    arguments_and_resets = var_operand_def()
    outputs = var_result_def()
    callee = prop_def(SymbolRefAttr)
    argument_count = prop_def(IntegerAttr)
    inline = opt_prop_def(UnitAttr)

    def __init__(
        self,
        callee: str,
        arguments: Sequence[Value],
        result_types: Sequence[Attribute],
        resets: Sequence[Value] = (),
        inline: bool = False,
    ) -> None:
        properties = {
            "callee": SymbolRefAttr(callee),
            "argument_count": IntegerAttr(len(arguments), i64),
            "inline": UnitAttr() if inline else None,
        }
        super().__init__(
            operands=[[*arguments, *resets]], result_types=[result_types], properties=properties
        )

    @property
    def callee_name(self) -> str:
        return self.callee.string_value()

    @property
    def resets(self) -> Sequence[SSAValue]:
        return self.operands[self.argument_count.value.data :]

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        inline = parser.parse_optional_keyword("inline") is not None
        callee = parser.parse_symbol_name().data
        operands = parser.parse_op_args_list()
        resets = parse_resets(parser)
        attributes = parser.parse_optional_attr_dict()
        op = cls(callee, *parse_function_type(parser, operands), resets, inline)
        op.attributes |= attributes
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(" " if self.inline is None else " inline ")
        printer.print_attribute(self.callee)
        printer.print_operands(self.data)
        print_resets(printer, self.resets)
        printer.print_op_attributes(self.attributes)
        print_function_type(printer, self.data, self)

    def verify_(self) -> None:
        if not 0 <= self.argument_count.value.data <= len(self.operands):
            self.reject("argument_count does not fit the operands of this instance")
        self.require_flag_resets()
