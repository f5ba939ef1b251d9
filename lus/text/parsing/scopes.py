"""Which definition a value's name refers to.

A node's body is a graph, so a name may be used before its definition there. Everywhere else the
definition comes first, which also settles dominance.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.utils.lexer import Span

from lus.base.damage import Unknown
from lus.base.locations import PartKey


@dataclass(eq=False)
class ParsedStatement:
    """An op that is being read, or was."""

    start: int
    name: Span | None = None
    kind: type[Operation] | None = None
    op: Operation | None = None
    operands: list[SSAValue] = field(default_factory=list)
    """As they were resolved, which need not be the op's own order."""
    extents: list[range] = field(default_factory=list)
    """Where each of those is."""
    parts: dict[PartKey, range] = field(default_factory=dict)

    def note_operand(self, value: SSAValue, span: Span) -> None:
        self.operands.append(value)
        self.extents.append(range(span.start, span.end))

    def operand_extents(self, op: Operation) -> Sequence[range | None]:
        """Where each operand of the finished op is."""
        operands = list(op.operands)
        if operands == self.operands:
            return self.extents
        places: dict[SSAValue, list[range]] = {}
        for value, extent in zip(self.operands, self.extents, strict=True):
            places.setdefault(value, []).append(extent)
        rest = {value: iter(extents) for value, extents in places.items()}
        return [next(rest[value], None) if value in rest else None for value in operands]


@dataclass
class NameUse:
    name: str
    index: int
    span: Span
    statement: ParsedStatement
    stand_in: Unknown


@dataclass
class Definition:
    values: tuple[SSAValue, ...] | None
    """`None` when the defining op could not be read."""
    span: Span


@dataclass
class Scope:
    isolated: bool
    parent: "Scope | None" = None
    definitions: dict[str, Definition] = field(default_factory=dict)
    waiting: list[NameUse] = field(default_factory=list)
    inner_names: dict[str, Span] = field(default_factory=dict)
    """What closed regions in here defined, to explain why it is out of reach."""
    stand_ins: dict[tuple[str, int, Attribute], Unknown] = field(default_factory=dict)

    def find(self, name: str) -> Definition | None:
        scope = self
        while (found := scope.definitions.get(name)) is None:
            if scope.isolated or scope.parent is None:
                break
            scope = scope.parent
        return found

    def stand_in(self, name: str, index: int, type: Attribute) -> Unknown:
        """Gives a value that stands for an undefined name.

        Like uses share one, so that an unknown carrier still makes one clock.
        """
        key = (name, index, type)
        if key not in self.stand_ins:
            self.stand_ins[key] = Unknown(type)
        return self.stand_ins[key]

    def close(self, any_order: bool) -> Iterator[tuple[NameUse, Definition | None]]:
        """Settles the uses that waited, as far as this scope can; `None` is undefined."""
        outer = None if self.isolated else self.parent
        for use in self.waiting:
            definition = self.definitions.get(use.name) if any_order else None
            if definition is None and outer is not None:
                outer.waiting.append(use)
            else:
                yield use, definition
        if outer is not None:
            outer.inner_names |= self.inner_names
            outer.inner_names |= {name: found.span for name, found in self.definitions.items()}
