"""Ops that take several streams at once, and mean the same as one op for each."""

from collections.abc import Sequence
from typing import Self

from xdsl.ir import Attribute, Operation, OpResult, SSAValue
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer

from lus.base.locations import narrowed
from lus.base.names import copy_name
from lus.base.spelled import spelled
from lus.ops.base import LusOp, Value, parse_spaced_operands, print_spaced_operands

Streams = Value | Sequence[Value]
"""One value, or one for each result."""


def listed(streams: Streams) -> list[SSAValue]:
    several = [streams] if isinstance(streams, SSAValue | Operation) else streams
    return [SSAValue.get(value) for value in several]


class SeveralOp(LusOp):
    """An op whose operands include groups with one value for each result.

    The check splits it, so every later pass sees one result, and groups of one.
    """

    def group_positions(self) -> range:
        """Where each group starts among the operands."""
        raise NotImplementedError

    @property
    def result(self) -> OpResult:
        (only,) = self.results
        return only

    def split(self) -> list[Self]:
        """Makes one op for each result, and puts none of them in a block."""
        starts = self.group_positions()
        parts: list[Self] = []
        for n, result in enumerate(self.results):
            positions = [
                *range(starts.start),
                *(start + n for start in starts),
                *range(starts.stop, len(self.operands)),
            ]
            part = self.create(
                operands=[self.operands[position] for position in positions],
                result_types=[result.type],
                properties=self.properties,
                attributes=self.attributes,
                location=narrowed(self.location, len(self.operands), positions),
            )
            copy_name(result, part.result)
            parts.append(part)
        return parts

    def require_groups(self, others: int = 0) -> None:
        """Checks each group's length and types. Up to `others` operands may follow the groups."""
        if not self.results or not 0 <= len(self.operands) - self.group_positions().stop <= others:
            self.reject(f"the operands of this {self.name} do not match its results")
        for group in self.groups():
            for value, result in zip(group, self.results, strict=True):
                if value.type != result.type:
                    found = f"{spelled(value)} has the type {value.type}"
                    self.reject(f"this {self.name} gives {result.type}, but {found}", value)

    def groups(self) -> list[Sequence[SSAValue]]:
        count = len(self.results)
        return [self.operands[start : start + count] for start in self.group_positions()]

    def print_groups(self, printer: Printer) -> None:
        for first, *rest in self.groups():
            printer.print_string(" (" if rest else " ")
            printer.print_operand(first)
            print_spaced_operands(printer, rest)
            printer.print_string(")" if rest else "")

    def print_types(self, printer: Printer) -> None:
        printer.print_op_attributes(self.attributes)
        printer.print_string(" : ")
        printer.print_list(self.result_types, printer.print_attribute)


def parse_run(parser: Parser) -> list[UnresolvedOperand]:
    """Reads one or more operands, with spaces between them."""
    operands = parse_spaced_operands(parser, 1, is_first=False)
    while operand := parser.parse_optional_unresolved_operand():
        operands.append(operand)
    return operands


def parse_group(parser: Parser, is_first: bool = False) -> list[UnresolvedOperand]:
    """Reads `%x` or `(%x %y …)`."""
    if not parser.parse_optional_punctuation("("):
        return parse_spaced_operands(parser, 1, is_first)
    operands = parse_run(parser)
    parser.parse_punctuation(")", " after operands that are separated by spaces")
    return operands


def parse_types(parser: Parser) -> list[Attribute]:
    parser.parse_punctuation(":", " before the type")
    return parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)


def resolve_groups(
    parser: Parser, groups: Sequence[Sequence[UnresolvedOperand]], types: Sequence[Attribute]
) -> list[SSAValue]:
    values: list[SSAValue] = []
    for group in groups:
        if len(group) != len(types):
            message = f"expected one operand for each type, so {len(types)}, not {len(group)}"
            parser.raise_error(message, group[0].span.start, group[-1].span.end)
        values += map(parser.resolve_operand, group, types)
    return values
