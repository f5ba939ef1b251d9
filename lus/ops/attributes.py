"""Clocks as indexed attributes: a carrier is a position, never a name."""

from collections.abc import Callable
from enum import StrEnum
from typing import NamedTuple, Self, TypeVar

from xdsl.ir import Data
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from lus.base.cases import Case, clock_text

T = TypeVar("T")


class Side(StrEnum):
    INPUT = "input"
    OUTPUT = "output"


class PortPlace(NamedTuple):
    """A port, by its position among a node's inputs or outputs."""

    side: Side
    position: int


def parse_case_number(parser: AttrParser) -> int:
    start = parser.pos
    number = parser.parse_integer(allow_boolean=False, context_msg=" for the case")
    if abs(number) >= 2**63:
        parser.raise_error("this number is too large for a case", start)
    return number


def parse_case(parser: AttrParser, parse_carrier: Callable[[], T]) -> Case[T]:
    """Reads `carrier`, `not carrier` or `carrier = 2`."""
    is_negated = parser.parse_optional_keyword("not") is not None
    carrier = parse_carrier()
    position = parser.pos
    if not parser.parse_optional_punctuation("="):
        return Case(carrier, not is_negated)
    if is_negated:
        parser.raise_error("a numbered case cannot be negated", position, position + 1)
    return Case(carrier, parse_case_number(parser))


def parse_clock(parser: AttrParser, parse_carrier: Callable[[], T]) -> list[Case[T]]:
    """Reads `base on case on case …`."""
    parser.parse_keyword("base", " to start a clock")
    steps: list[Case[T]] = []
    while parser.parse_optional_keyword("on"):
        steps.append(parse_case(parser, parse_carrier))
    return steps


@irdl_attr_definition
class ClockAttr(Data[tuple[Case[PortPlace], ...]]):
    """A port's clock: `#lus.clock<base on input 1 on not output 0 on input 2 = 3>`."""

    name = "lus.clock"

    @classmethod
    def of(cls, *steps: Case[PortPlace]) -> Self:
        return cls(steps)

    @property
    def carriers(self) -> list[PortPlace]:
        return [case.carrier for case in self.data]

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[Case[PortPlace], ...]:
        def port() -> PortPlace:
            side = Side(parser.parse_keyword_in(tuple(Side)))
            return PortPlace(side, parser.parse_integer(allow_boolean=False, allow_negative=False))

        with parser.in_angle_brackets():
            return tuple(parse_clock(parser, port))

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.text(lambda port: f'{port.side} {port.position}')}>")

    def text(self, name: Callable[[PortPlace], str]) -> str:
        """As in `base on not %c`, given each carrier's name."""
        return clock_text(case.over(name(case.carrier)) for case in self.data)
