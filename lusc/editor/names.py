"""What a file declares, in either language, and where each name can be seen."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from lus.base.locations import Source


class NameKind(Enum):
    NODE = auto()
    FUNCTION = auto()
    TYPE = auto()
    CONSTANT = auto()
    CASE = auto()
    VARIABLE = auto()
    STATE = auto()


CALLABLES = frozenset({NameKind.NODE, NameKind.FUNCTION})
VALUES = frozenset({NameKind.CONSTANT, NameKind.CASE, NameKind.VARIABLE})
TYPES = frozenset({NameKind.TYPE})

Meanings = Sequence[frozenset[NameKind]]
"""What a word may be where it stands, the likeliest first."""


@dataclass(eq=False)
class DeclaredName:
    """A name, at its declaration. Ranges count characters of the source."""

    name: str
    """With its `%`, `!` or `#`, but with no `@`, since both languages call each other's nodes."""
    kind: NameKind
    source: Source
    extent: range
    whole: range
    written: str
    """The declaration as a hover quotes it, without any body."""
    scope: range | None = None
    """Where it can be seen. `None` is in every file of the program."""
    members: list["DeclaredName"] = field(default_factory=list)
    """What the outline lists under it."""


@dataclass(frozen=True)
class Included:
    path: str
    extent: range


@dataclass(frozen=True)
class Mention:
    """A word that may be a name."""

    name: str
    extent: range
    meanings: Meanings


@dataclass
class FileNames:
    source: Source
    outline: list[DeclaredName] = field(default_factory=list)
    inner: list[DeclaredName] = field(default_factory=list)
    """Those that the outline leaves out, such as the counters of loops."""
    includes: list[Included] = field(default_factory=list)
    mentions: list[Mention] = field(default_factory=list)

    def declared(self) -> Iterator[DeclaredName]:
        for each in self.outline:
            yield each
            yield from each.members
        yield from self.inner

    def mention_at(self, offset: int) -> Mention | None:
        """The word that holds this character, or else ends just before it."""
        touching = [m for m in self.mentions if m.extent.start <= offset <= m.extent.stop]
        return touching[-1] if touching else None


def comment_above(declared: DeclaredName) -> str:
    """The lines of comment that lead up to a declaration which starts its line."""
    *above, before = declared.source.text[: declared.whole.start].split("\n")
    if before.strip() not in ("", "const", "type", "var"):
        return ""
    lines: list[str] = []
    while above and (comment := re.fullmatch(r"\s*(?:--(?!%)|//) ?(.*)", above.pop())):
        lines.append(comment[1])
    return "\n".join(reversed(lines))
