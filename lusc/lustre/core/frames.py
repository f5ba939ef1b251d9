"""What names mean. Values, types and nodes are three separate kinds of name."""

from collections.abc import Iterator
from dataclasses import dataclass

from xdsl.ir import Operation

from lus.base.locations import Source
from lusc.lustre.core.body import StreamVariable
from lusc.lustre.core.terms import Term
from lusc.lustre.core.types import DataType
from lusc.lustre.syntax import tree

NamedValue = StreamVariable | Term


@dataclass(frozen=True, eq=False)
class DeclaredNode:
    """A node of a Lustre file, with the names that it sees."""

    declaration: tree.NodeDecl
    source: Source
    names: "NameFrame"
    prefix: str = ""
    """What sets its symbol apart from a user's node of the same name."""


class NameFrame:
    """The names that a node, a block or a loop adds to those around it."""

    def __init__(self, outer: "NameFrame | None" = None) -> None:
        self.outer = outer
        self.values: dict[str, NamedValue] = {}
        self.types: dict[str, DataType] = {}

    def find(self, name: str) -> NamedValue | None:
        if name in self.values or self.outer is None:
            return self.values.get(name)
        return self.outer.find(name)

    def find_type(self, name: str) -> DataType | None:
        if name in self.types or self.outer is None:
            return self.types.get(name)
        return self.outer.find_type(name)

    def find_node(self, name: str) -> DeclaredNode | Operation | None:
        """Finds a node of Lustre, or a node or function of IR."""
        return None if self.outer is None else self.outer.find_node(name)

    def known(self, kind: str) -> Iterator[str]:
        """Lists the names of each `value`, `type` or `node`, for suggestions."""
        yield from {"value": self.values, "type": self.types}.get(kind, ())
        if self.outer is not None:
            yield from self.outer.known(kind)
