"""A model's own names: as port labels, and as users write them in options."""

import re
import shlex
from collections.abc import Iterable, Sequence

from lus.base.names import LABEL, UniqueNames
from lus.base.suggest import did_you_mean
from lus.diagnostics import Code, error


def labels_for(names: Iterable[str]) -> list[str]:
    """Makes distinct port labels. A name that is already a label is the last to be changed."""
    names = list(names)
    labels: dict[int, str] = {}
    unique = UniqueNames()
    for position, name in sorted(enumerate(names), key=lambda item: label_for(item[1]) != item[1]):
        labels[position] = unique.take(label_for(name))
    return [labels[position] for position in range(len(names))]


def label_for(name: str) -> str:
    label = re.sub(r"[^a-zA-Z0-9$._-]", "_", name)
    return label if LABEL.fullmatch(label) else f"_{label}"


def flag(option: str, name: str, value: str | None = None) -> str:
    """Spells an option of `lusc import`, safe to paste into a shell."""
    name = label_for(name) if "=" in name or not name.isprintable() else name
    joint = "=" if name.startswith("-") else " "
    return f"{option}{joint}{shlex.quote(name if value is None else f'{name}={value}')}"


def find_port(wanted: str, names: Sequence[str], side: str) -> str:
    """Finds the model's name for a port that the user calls by that name or by its label."""
    if wanted in names:
        return wanted
    by_label = dict(zip(labels_for(names), names, strict=True))
    if wanted in by_label:
        return by_label[wanted]
    listed = f"its {side}s are {', '.join(f'`{name}`' for name in names)}" if names else None
    # The port with the nearest number is no likelier than any other, and may well fit.
    is_misnumbered = re.sub(r"\d", "", wanted) in {re.sub(r"\d", "", name) for name in names}
    help = listed if is_misnumbered else did_you_mean(wanted, names) or listed
    raise error(Code.INPUT, f"the model has no {side} `{wanted}`", help=help)


def find_ports(pattern: str, names: Sequence[str], side: str) -> dict[str, tuple[str, ...]]:
    """Finds the ports that a name with `*` in it stands for, and what each `*` is in each."""
    if "*" not in pattern or pattern in names:
        return {find_port(pattern, names, side): ()}
    expression = "(.*)".join(map(re.escape, re.sub(r"\*+", "*", pattern).split("*")))
    found = {
        name: match.groups()
        for name, label in zip(names, labels_for(names), strict=True)
        if (match := re.fullmatch(expression, name) or re.fullmatch(expression, label))
    }
    return found or {find_port(pattern, names, side): ()}
