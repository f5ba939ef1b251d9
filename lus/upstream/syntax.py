"""What an op's custom syntax must do, and the parts that many syntaxes share."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer

from lus.upstream.checks import counted


@dataclass
class Draft:
    """An op while it is read."""

    name: str
    start: int
    operands: list[UnresolvedOperand] = field(default_factory=list)
    groups: list[int] = field(default_factory=list)
    """How many operands each part of the syntax has read."""
    written_types: list[Any] = field(default_factory=list)
    values: list[SSAValue] = field(default_factory=list)
    result_types: Sequence[Attribute] = ()
    properties: dict[str, Attribute] = field(default_factory=dict)
    attributes: dict[str, Attribute] = field(default_factory=dict)
    regions: list[Region] = field(default_factory=list)


class Syntax:
    """Parses and prints what follows an op's name."""

    def parse(self, parser: Parser, draft: Draft) -> None:
        raise NotImplementedError

    def print(self, printer: Printer, op: Operation) -> None:
        raise NotImplementedError

    def complete(self, op: Operation) -> None:
        """Adds what the text leaves implicit."""

    def can_print(self, op: Operation) -> bool:
        """Tells whether this form keeps all of a valid `op`, as the generic form would."""
        return True


def resolve(
    parser: Parser, operands: Sequence[UnresolvedOperand], types: Sequence[Attribute], at: int
) -> list[SSAValue]:
    """Pairs operands with their types, and finds the values that they name."""
    if len(operands) != len(types):
        values = counted(len(operands), "operand")
        parser.raise_error(f"this lists {values} but {counted(len(types), 'type')}", at)
    return list(map(parser.resolve_operand, operands, types))


def parse_operand(parser: Parser) -> UnresolvedOperand:
    operand = parser.parse_optional_unresolved_operand()
    return operand or parser.raise_error("expected a value, such as `%x`")


def parse_operands(parser: Parser) -> list[UnresolvedOperand]:
    first = parser.parse_optional_unresolved_operand()
    operands = [] if first is None else [first]
    while operands and parser.parse_optional_characters(","):
        operands.append(parse_operand(parser))
    return operands


def parse_types(parser: Parser) -> list[Attribute]:
    return list(parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type))


def parse_typed_operands(parser: Parser) -> list[SSAValue]:
    """Parses `%a, %b : A, B`, or nothing."""
    start = parser.pos
    operands = parse_operands(parser)
    if not operands:
        return []
    parser.parse_characters(":")
    return resolve(parser, operands, parse_types(parser), start)


def print_typed_operands(printer: Printer, values: Sequence[SSAValue]) -> None:
    printer.print_list(values, printer.print_ssa_value)
    printer.print_string(" : ")
    printer.print_list([value.type for value in values], printer.print_attribute)


def parse_arrow_types(parser: Parser) -> Sequence[Attribute]:
    """Parses `-> A`, `-> (A, B)`, or nothing."""
    if not parser.parse_optional_characters("->"):
        return []
    types = parser.parse_optional_comma_separated_list(parser.Delimiter.PAREN, parser.parse_type)
    return [parser.parse_type()] if types is None else types


def print_arrow_types(printer: Printer, types: Sequence[Attribute], bare: bool = False) -> None:
    if types:
        bare = bare and len(types) == 1
        printer.print_string(" -> " if bare else " -> (")
        printer.print_list(types, printer.print_attribute)
        printer.print_string("" if bare else ")")


def parse_i64(parser: Parser) -> int:
    start = parser.pos
    value = parser.parse_integer(allow_boolean=False)
    if abs(value) >= 2**63:
        parser.raise_error(f"{value} does not fit 64 bits", start)
    return value


def is_default(value: Attribute) -> bool:
    """Whether this is an empty set of fast-math or overflow flags."""
    return value.name in ("arith.fastmath", "arith.overflow") and not vars(value)["data"]


def other_attributes(op: Operation, written: Collection[str | None]) -> dict[str, Attribute]:
    """Gathers what belongs in the attribute dictionary, given the properties written elsewhere."""
    rest = {k: v for k, v in op.properties.items() if k not in written and not is_default(v)}
    return rest | op.attributes
