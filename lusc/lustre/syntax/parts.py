"""Picks apart what the parser hands to a rule: tokens, trees, and lists of either."""

from collections.abc import Iterable
from typing import Any, TypeVar

from lark import Token

from lusc.lustre.syntax import tree

T = TypeVar("T")


def extent(*parts: Any) -> range:
    """From the start of the first part to the end of the last."""
    first = parts[0]
    last = parts[-1]
    start = first.start_pos if isinstance(first, Token) else first.extent.start
    stop = last.end_pos if isinstance(last, Token) else last.extent.stop
    return range(start or 0, stop or 0)


def lexeme(token: Token) -> tree.Lexeme:
    return tree.Lexeme(extent(token), str(token))


def named(token: Token) -> tree.NameExpr:
    return tree.NameExpr(extent(token), str(token))


def only(kind: type[T], parts: Iterable[Any]) -> list[T]:
    return [part for part in parts if isinstance(part, kind)]


def joined(parts: Iterable[Any]) -> list[Any]:
    """Puts the items of each list in its place."""
    return [item for part in parts for item in (part if isinstance(part, list) else [part])]
