"""Clocks as indexed attributes: a carrier is a position, never a name."""

from collections.abc import Callable, Iterable
from enum import StrEnum
from typing import NamedTuple, Self, TypeVar

from xdsl.ir import Data
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

T = TypeVar("T")


class Side(StrEnum):
    INPUT = "input"
    OUTPUT = "output"


class Sampling(NamedTuple):
    """One `on [not] carrier`, where the carrier is the port at `position` on `side`."""

    side: Side
    position: int
    polarity: bool = True


def clock_text(steps: Iterable[tuple[str, bool]]) -> str:
    """As in `base on not %c`, from each carrier's text and polarity."""
    return "base" + "".join(f" on {'' if polarity else 'not '}{name}" for name, polarity in steps)


def parse_clock(parser: AttrParser, parse_carrier: Callable[[], T]) -> list[tuple[T, bool]]:
    parser.parse_keyword("base", " to start a clock")
    steps: list[tuple[T, bool]] = []
    while parser.parse_optional_keyword("on"):
        polarity = parser.parse_optional_keyword("not") is None
        steps.append((parse_carrier(), polarity))
    return steps


@irdl_attr_definition
class ClockAttr(Data[tuple[Sampling, ...]]):
    """A port's clock: `#lus.clock<base on input 1 on not output 0>`."""

    name = "lus.clock"

    @classmethod
    def of(cls, *steps: Sampling) -> Self:
        return cls(steps)

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[Sampling, ...]:
        def port() -> tuple[Side, int]:
            side = Side(parser.parse_keyword_in(tuple(Side)))
            return side, parser.parse_integer(allow_boolean=False, allow_negative=False)

        with parser.in_angle_brackets():
            return tuple(Sampling(*at, polarity) for at, polarity in parse_clock(parser, port))

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.text(lambda step: f'{step.side} {step.position}')}>")

    def text(self, carrier: Callable[[Sampling], str]) -> str:
        return clock_text((carrier(step), step.polarity) for step in self.data)
