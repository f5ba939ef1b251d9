"""From ops and values back to the text that they were read from."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from xdsl.dialects.builtin import FileLineColLoc, IntAttr, StringAttr
from xdsl.ir import Attribute, BlockArgument, Operation, OpResult, SSAValue

from lus.base.names import name_of
from lus.diagnostics import Span


class Notation(NamedTuple):
    """What a source language writes before a name."""

    value_prefix: str
    symbol_prefix: str


IR_NOTATION = Notation("%", "@")


@dataclass(frozen=True, eq=False)
class Source:
    """The text of one file."""

    name: str
    text: str
    root: Path = Path()
    """The folder of the program's top file, from which the loaded module's paths start."""
    is_included: bool = False
    notation: Notation = IR_NOTATION

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    @cached_property
    def _name_attr(self) -> StringAttr:
        return StringAttr(self.name)

    def span(self, start: int, end: int) -> Span:
        """The part of `text[start:end]` that lies on its first line."""
        starts = self._line_starts
        line = bisect_right(starts, start)
        stop = starts[line] if line < len(starts) else len(self.text)
        text = self.text[starts[line - 1] : stop].rstrip("\r\n")
        column = start - starts[line - 1]
        return Span(self.name, line, column + 1, max(1, min(end - start, len(text) - column)), text)

    def location(self, start: int, name_end: int, end: int) -> FileLineColLoc:
        """An ordinary MLIR location that also remembers its `Origin`."""
        line = bisect_right(self._line_starts, start)
        column = start - self._line_starts[line - 1] + 1
        location = FileLineColLoc(self._name_attr, IntAttr(line), IntAttr(column))
        # xDSL's locations are final classes. Riding on one, the origin follows every clone.
        vars(location)["origin"] = Origin(self, start, name_end, end)
        return location


class Origin(NamedTuple):
    """Where an op's name starts and ends, and where the op ends."""

    source: Source
    start: int
    name_end: int
    end: int


def origin_of(location: Attribute) -> Origin | None:
    return vars(location).get("origin")


def is_included(op: Operation) -> bool:
    """Whether the op was read from another file than the program's top one."""
    origin = origin_of(op.location)
    return origin is not None and origin.source.is_included


def span_at(location: Attribute) -> Span | None:
    if origin := origin_of(location):
        return origin.source.span(origin.start, origin.name_end)
    if isinstance(location, FileLineColLoc):
        return Span(location.filename.data, location.line.data, location.column.data)
    return None


def span_of(op: Operation) -> Span | None:
    """The op's name."""
    return span_at(op.location)


def span_in(op: Operation, word: str, last: bool = False) -> Span | None:
    """Where the op's text first (or last) says `word`, such as `%x` or `@f`; else its name."""
    return span_matching(op, rf"{re.escape(word)}(?![\w$.#-])", -1 if last else 0)


def span_matching(op: Operation, pattern: str, occurrence: int) -> Span | None:
    """A match in the op's text, outside comments; -1 is the last. Failing that, the op's name."""
    if origin := origin_of(op.location):
        scanner = re.compile(rf"//[^\n]*|({pattern})")
        matches = scanner.finditer(origin.source.text, origin.name_end, origin.end)
        found = (match for match in matches if match[1])
        chosen = list(found)[-1:] if occurrence < 0 else islice(found, occurrence, None)
        for match in chosen:
            return origin.source.span(*match.span())
    return span_of(op)


def use_span(op: Operation, value: SSAValue, last: bool = False) -> Span | None:
    return span_in(op, f"%{name_of(value)}", last)


def definition_span(value: SSAValue) -> Span | None:
    if isinstance(value, BlockArgument):
        return span_at(value.location)
    return span_of(value.op) if isinstance(value, OpResult) else None
