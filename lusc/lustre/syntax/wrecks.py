"""Keeps the names of a node that a syntax error has cost, so that an editor still knows them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

from lark import Token, Tree

from lusc.lustre.syntax import tree
from lusc.lustre.syntax.parts import lexeme, only


def wreck_of(stack: Sequence[object], stop: int) -> tree.NodeDecl | None:
    """Makes a node with no equations of what the parser had read, if that starts one."""
    parts = list(takewhile(lambda part: part != "let", _flattened(stack)))
    words = only(Token, parts)
    name = next((word for word in words if word.type == "NAME"), None)
    if name is None or not any(word.type in ("NODE", "FUNCTION") for word in words):
        return None
    returns = parts.index("returns") if "returns" in parts else len(parts)
    extent = range(words[0].start_pos or 0, max(stop, name.end_pos or 0))
    later = [part for part in stack if isinstance(part, list) and part]
    variables = only(tree.VariableDecl, parts[returns:])
    # A whole list of ports is one entry of the stack.
    outputs = next((part for part in later if variables and part[0] is variables[0]), variables)
    return tree.NodeDecl(
        extent,
        lexeme(name),
        "function" in words,
        only(tree.StaticDecl, parts),
        only(tree.VariableDecl, parts[:returns]),
        outputs,
        constants=only(tree.ConstDecl, parts),
        variables=variables[len(outputs) :],
        body=[tree.BrokenStmt(extent)],
    )


def _flattened(parts: Iterable[object]) -> Iterator[object]:
    for part in parts:
        if isinstance(part, Tree | list):
            yield from _flattened(part.children if isinstance(part, Tree) else part)
        else:
            yield part
