"""One step of a clock: a carrier, and the value that it has on that clock's ticks."""

from collections.abc import Iterable
from typing import Generic, NamedTuple, TypeVar

C = TypeVar("C")
D = TypeVar("D")


class Case(NamedTuple, Generic[C]):
    """`on %c` is `Case(c)`, `on not %c` is `Case(c, False)`, and `on %m = 2` is `Case(m, 2)`.

    The carrier is whatever names one in its place: a value in a body, a port in a signature.
    """

    carrier: C
    value: bool | int = True

    @property
    def is_enumerated(self) -> bool:
        """Whether the carrier is an integer, and no `i1`."""
        return not isinstance(self.value, bool)

    def over(self, carrier: D) -> "Case[D]":
        """The same case, with the carrier named in another way."""
        return Case(carrier, self.value)

    def holds_for(self, found: object) -> bool:
        """Whether the clock ticks when the carrier is present with this value."""
        return bool(found == self.value)

    def text(self, carrier: str) -> str:
        """What follows `on`, given the carrier's name."""
        if self.is_enumerated:
            return f"{carrier} = {self.value}"
        return carrier if self.value else f"not {carrier}"


def cases_of(carrier: C) -> tuple[Case[C], ...]:
    """Both cases of an `i1`, in the order of the branches of a merge or a guard."""
    return Case(carrier, True), Case(carrier, False)


def clock_text(cases: Iterable[Case[str]]) -> str:
    """As in `base on not %c`, from cases over the carriers' names."""
    return on_base(case.text(case.carrier) for case in cases)


def on_base(steps: Iterable[str]) -> str:
    """A clock, from the text of each of its cases."""
    return " on ".join(["base", *steps])
