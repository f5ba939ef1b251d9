"""Names as the user wrote them. xDSL's hints turn `%x_1` into `%x` and forget `%0`."""

import re
from typing import NamedTuple

from xdsl.dialects.builtin import UnregisteredOp
from xdsl.ir import Operation, SSAValue

LABEL = re.compile(r"[0-9]+|[a-zA-Z$._-][a-zA-Z0-9$._-]*")
"""What may follow a `%`."""


def set_name(value: SSAValue, name: str) -> None:
    """Names a value with a label, or with `label#2` for one of a group of results."""
    label = name.partition("#")[0]
    # xDSL would cut a label such as `_3` down to an empty hint, and later refuse that.
    is_number = label[:1].isdigit() or (label[:1] == "_" and label[1:].isdigit())
    value.name_hint = None if is_number else label
    if value.name_hint != name:
        vars(value)["spelling"] = (value.name_hint, name)


def given_name(value: SSAValue) -> str | None:
    """Returns a value's name as it was written, without the `%`, if it has one."""
    hint, spelling = vars(value).get("spelling", (None, None))
    # A hint that was changed since is a renaming, and wins.
    return spelling if spelling and hint == value.name_hint else value.name_hint or None


def name_of(value: SSAValue) -> str:
    return given_name(value) or "unnamed"


class Meaning(NamedTuple):
    """What a source language knows of a value beyond its name, for messages and views."""

    title: str = ""
    """What to call it, where its name is made up."""
    cases: tuple[str, ...] = ()
    """The names of its values 0, 1 and so on."""
    is_state: bool = False
    """Whether it tells which state of an automaton is active."""
    is_declared: bool = False
    """Whether it has a declaration of its own, which a branch's copy of a variable lacks."""
    is_unsigned: bool = False


def set_meaning(value: SSAValue, meaning: Meaning) -> None:
    vars(value)["meaning"] = meaning


def meaning_of(value: SSAValue) -> Meaning:
    return vars(value).get("meaning") or Meaning()


def copy_name(source: SSAValue, target: SSAValue) -> None:
    if meaning := vars(source).get("meaning"):
        set_meaning(target, meaning)
    if name := given_name(source):
        set_name(target, name)


def forget_name(value: SSAValue) -> None:
    value.name_hint = None
    vars(value).pop("spelling", None)


def op_name(op: Operation) -> str:
    """Returns an op's name, even if its class is xDSL's for unregistered ops."""
    return op.op_name.data if isinstance(op, UnregisteredOp) else op.name


class UniqueNames:
    """Hands out each name once, numbering the repeats."""

    def __init__(self, *taken: str) -> None:
        self._taken = set(taken)
        self._repeats: dict[str, int] = {}

    def take(self, wish: str) -> str:
        name = wish
        while name in self._taken:
            self._repeats[wish] = repeat = self._repeats.get(wish, 0) + 1
            name = f"{'v' if wish.isdigit() else ''}{wish}_{repeat}"
        self._taken.add(name)
        return name
