"""Searches a part of the tree."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields

from lusc.lustre.syntax import tree


def phrases_in(*parts: object) -> Iterator[tree.Phrase]:
    """Gives each phrase among the parts, and each that lies within one."""
    pending = list(parts)
    while pending:
        item = pending.pop()
        if isinstance(item, tree.Phrase):
            yield item
            pending += vars(item).values()
        elif isinstance(item, list | tuple):
            pending += item


def names_read(phrases: Iterable[tree.Phrase]) -> dict[str, range]:
    """Finds where each name, and each `last x`, first occurs in an expression or a clock."""
    found: dict[str, range] = {}
    pending: list[object] = [*reversed(list(phrases))]
    while pending:
        match item := pending.pop():
            case tree.NameExpr():
                found.setdefault(item.text, item.extent)
            case tree.LastExpr():
                found.setdefault(f"last {item.variable.text}", item.extent)
            case tree.EquationStmt():
                pending.append(item.value)
            case tree.Phrase():
                pending += (getattr(item, field.name) for field in reversed(fields(item)))
            case Sequence() if not isinstance(item, str | range):
                pending += reversed(item)
    return found
