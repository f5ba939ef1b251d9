"""Follows each entry of a node's state through lowering, to the variables that hold it.

`label_state` puts each op's name on it. Whatever then replaces or moves such an op passes the label
on, and `@f_step` ends up with one for each of its state operands. Unlabelled IR gains none.
"""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import Operation

from lus.analysis.state import state_names, state_path
from lus.analysis.symbols import nodes_of

_LABEL = "lus.state_label"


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


def label_state(module: ModuleOp) -> None:
    for node in nodes_of(module).values():
        if not node.is_external:
            for op, name in state_names(node).items():
                op.attributes[_LABEL] = StringAttr(name)


def label_of(op: Operation, part: StatePart = StatePart.VALUE) -> str:
    """Empty if the op has none."""
    label = op.attributes.get(_LABEL)
    return label.data + part if isinstance(label, StringAttr) else ""


def pass_label(source: Operation, heir: Operation, part: StatePart = StatePart.VALUE) -> None:
    if label := label_of(source, part):
        heir.attributes[_LABEL] = StringAttr(label)


def label_derived(source: Operation, flag: Operation, equal_to: Operation | None = None) -> None:
    if label := label_of(source, StatePart.DERIVED):
        flag.attributes[_LABEL] = StringAttr(label + (label_of(equal_to) if equal_to else ""))


def derivations(labels: Iterable[str]) -> dict[str, Derivation]:
    """Finds the entries that have a `DERIVED` flag among some labels."""
    found: dict[str, Derivation] = {}
    for label in labels:
        name, mark, neighbour = label.partition(StatePart.DERIVED)
        if mark:
            instance = name.rpartition("/")[0]
            found[name] = Derivation(label, state_path(instance, neighbour) if neighbour else None)
    return found


def nest_label(instance: Operation, inlined: Operation) -> None:
    if label := label_of(inlined):
        inlined.attributes[_LABEL] = StringAttr(state_path(label_of(instance), label))
