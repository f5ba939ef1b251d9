"""How the label of a state variable says what it holds of a named entry."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from lus.analysis.state import state_path


class StatePart(StrEnum):
    """What a variable holds of its entry. A label is the entry's name with this as its ending."""

    VALUE = ""
    FIRST = ":first"
    """True while the entry holds nothing. Without this variable, it holds its initial value.

    An instance may have one too, which speaks for all the entries below it."""
    NEWEST = ":newest"
    """The row of a delay's ring that is newest. Older ones follow it, and wrap around."""
    RUN = ":run"
    """The run of digits that a word is in. `VALUE` then counts from the start of that run."""
    DERIVED = ":derived"
    """True while unnamed state that follows from the entry is up to date. Setting it clears this.

    Where the label goes on with the name of a neighbour, the entry equals that one meanwhile."""


class Derivation(NamedTuple):
    """The `DERIVED` flag of an entry, by its label."""

    flag: str
    equal_to: str | None


def derivations(labels: Iterable[str]) -> dict[str, Derivation]:
    """Finds the entries that have a `DERIVED` flag among some labels."""
    found: dict[str, Derivation] = {}
    for label in labels:
        name, mark, neighbour = label.partition(StatePart.DERIVED)
        if mark:
            instance = name.rpartition("/")[0]
            found[name] = Derivation(label, state_path(instance, neighbour) if neighbour else None)
    return found
