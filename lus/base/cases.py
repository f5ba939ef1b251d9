"""One step of a clock: a carrier, and the value that it has on that clock's ticks."""

from collections.abc import Iterable
from typing import Generic, NamedTuple, TypeVar

C = TypeVar("C")
D = TypeVar("D")


class Case(NamedTuple, Generic[C]):
    """`on %c` is `Case(c)`, and `on not %c` is `Case(c, False)`.

    The carrier is whatever names one in its place: a value in a body, a port in a signature.
    """

    carrier: C
    value: bool = True

    def over(self, carrier: D) -> "Case[D]":
        """The same case, with the carrier named in another way."""
        return Case(carrier, self.value)

    def holds_for(self, found: object) -> bool:
        """Whether the clock ticks when the carrier is present with this value."""
        return bool(found == self.value)

    def text(self, carrier: str) -> str:
        """What follows `on`, given the carrier's name."""
        return carrier if self.value else f"not {carrier}"


def cases_of(carrier: C) -> tuple[Case[C], ...]:
    """Every case of a carrier, in the order of the branches of a merge or a guard."""
    return Case(carrier, True), Case(carrier, False)


def clock_text(cases: Iterable[Case[str]]) -> str:
    """As in `base on not %c`, from cases over the carriers' names."""
    return "base" + "".join(f" on {case.text(case.carrier)}" for case in cases)
