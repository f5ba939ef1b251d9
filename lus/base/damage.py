"""What errors have left unreliable, so that later checks do not report their consequences."""

from dataclasses import dataclass, field

from xdsl.ir import Operation
from xdsl.parser import ForwardDeclaredValue


class Unknown(ForwardDeclaredValue):
    """Stands for a value until it is defined, or for good after an error."""


@dataclass
class Damage:
    """The parts of a program that an error has already been reported in."""

    ops: set[Operation] = field(default_factory=set)
    """Their operands and results may be wrong."""
    bodies: set[Operation] = field(default_factory=set)
    """Nodes, functions and other ops with an error inside."""
    signatures: set[Operation] = field(default_factory=set)
    """Nodes whose ports or clocks are in doubt."""
    symbols: set[str] = field(default_factory=set)
    """Nodes and functions that could not be read at all."""
    any_symbol: bool = False
    """Part of the program is missing, so any name may be defined there."""

    def explains_missing(self, symbol: str) -> bool:
        return self.any_symbol or symbol in self.symbols
