"""The syntax and checks that lus ops share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, Self

from xdsl.dialects.builtin import TensorType, i1
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import IRDLOperation
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from lus.base.locations import span_of, use_span
from lus.base.names import name_of
from lus.base.spelled import spelled
from lus.diagnostics import Code, Diagnostic

Value = SSAValue | Operation
"""As in xDSL's own constructors, an op stands for its one result."""


class InvalidOp(VerifyException):
    """A failed verification that knows its diagnostic."""

    def __init__(self, diagnostic: Diagnostic) -> None:
        super().__init__(diagnostic.message)
        self.diagnostic = diagnostic


class LusOp(IRDLOperation):
    USAGE: ClassVar[str]
    """The op's syntax by example, for messages."""

    def reject(
        self,
        message: str,
        value: SSAValue | None = None,
        help: str | None = None,
        code: Code = Code.TYPE,
    ) -> NoReturn:
        span = span_of(self) if value is None else use_span(self, value)
        raise InvalidOp(Diagnostic(code, message, span, help=help))

    def require_flag(self, value: SSAValue, role: str) -> None:
        if value.type != i1:
            message = f"a {role} is an i1, but {spelled(value)} has the type {value.type}"
            self.reject(message, value, flag_help(name_of(value), value.type))

    def require_result_type(self, *values: SSAValue) -> None:
        wanted = self.results[0].type
        for value in values:
            if value.type != wanted:
                found = f"{spelled(value)} has the type {value.type}"
                self.reject(f"this {self.name} gives {wanted}, but {found}", value)


def flag_help(name: str, type: Attribute) -> str:
    """How to get an `i1` from a value that is none."""
    if isinstance(type, TensorType) and type.element_type == i1:
        indices = ", ".join(["%c0"] * len(type.get_shape()))
        return f"take the scalar out first: `%flag = tensor.extract %{name}[{indices}] : {type}`"
    return "get an i1 from a comparison, such as `arith.cmpi ne` or `arith.cmpf ogt`"


class StreamOp(LusOp):
    """An op of the form `name %carrier %a %b [every %r, …] : T`."""

    CARRIERS: ClassVar[int] = 0
    DATA: ClassVar[int]
    """How many operands follow the carrier. They have the result's type."""

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        operands = parse_spaced_operands(parser, cls.CARRIERS + cls.DATA)
        resets = parse_resets(parser) if issubclass(cls, StatefulOp) else []
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":", " before the type")
        type = parser.parse_type()
        values = [
            parser.resolve_operand(operand, i1 if position < cls.CARRIERS else type)
            for position, operand in enumerate(operands)
        ]
        return cls.create(operands=values + resets, result_types=[type], attributes=attributes)

    def print(self, printer: Printer) -> None:
        count = self.CARRIERS + self.DATA
        print_spaced_operands(printer, self.operands[:count])
        print_resets(printer, self.operands[count:])
        print_result_type(printer, self)

    def verify_(self) -> None:
        count = self.CARRIERS + self.DATA
        for carrier in self.operands[: self.CARRIERS]:
            self.require_flag(carrier, "carrier")
        self.require_result_type(*self.operands[self.CARRIERS : count])
        for reset in self.operands[count:]:
            self.require_flag(reset, "reset")


class StatefulOp(LusOp):
    """An op that takes `every %r`. Its resets are its last operands."""

    if TYPE_CHECKING:  # IRDL would take an annotation for a definition.
        resets: Any

    @property
    def data(self) -> Sequence[SSAValue]:
        """The operands that are no resets."""
        return self.operands[: len(self.operands) - len(self.resets)]

    def add_resets(self, resets: Sequence[SSAValue]) -> None:
        self.operands = [*self.operands, *(r for r in resets if r not in self.resets)]

    def require_flag_resets(self) -> None:
        for reset in self.resets:
            self.require_flag(reset, "reset")


def parse_spaced_operands(
    parser: Parser, count: int, is_first: bool = True
) -> list[UnresolvedOperand]:
    """Reads `count` operands. Unless `is_first`, another came before them."""
    operands: list[UnresolvedOperand] = []
    for _ in range(count):
        position = parser.pos
        if (operands or not is_first) and parser.parse_optional_punctuation(","):
            message = "the operands of a lus op are separated by spaces, not commas"
            parser.raise_error(message, position, position + 1)
        operands.append(parser.parse_unresolved_operand("expected an operand"))
    return operands


def print_spaced_operands(printer: Printer, operands: Sequence[SSAValue]) -> None:
    for operand in operands:
        printer.print_string(" ")
        printer.print_operand(operand)


def parse_resets(parser: Parser) -> list[SSAValue]:
    if parser.parse_optional_keyword("every") is None:
        return []
    return parser.parse_comma_separated_list(
        parser.Delimiter.NONE, lambda: parser.parse_operand(i1, msg="expected a reset")
    )


def print_resets(printer: Printer, resets: Sequence[SSAValue]) -> None:
    if resets:
        printer.print_string(" every ")
        printer.print_list(resets, printer.print_operand)


def print_result_type(printer: Printer, op: Operation) -> None:
    printer.print_op_attributes(op.attributes)
    printer.print_string(" : ")
    printer.print_attribute(op.results[0].type)


def parse_function_type(
    parser: Parser, operands: Sequence[UnresolvedOperand]
) -> tuple[Sequence[SSAValue], Sequence[Attribute]]:
    """Reads `: (A, B) -> R`, and gives the operands and the result types."""
    parser.parse_punctuation(":", " before the type")
    position = parser.pos
    type = parser.parse_function_type()
    return parser.resolve_operands(operands, type.inputs.data, position), type.outputs.data


def print_function_type(printer: Printer, operands: Sequence[SSAValue], op: Operation) -> None:
    printer.print_string(" : ")
    printer.print_function_type([operand.type for operand in operands], op.result_types)
