"""From ops and values back to the text that they were read from.

A front end makes one `Source` for each file, and gives each op a `Source.location` that says where
the op and its operands are. Nothing here searches the text, so it may be in any language.
"""

import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from xdsl.dialects.builtin import (
    FileLineColLoc,
    IntAttr,
    LocationAttr,
    NameLoc,
    NoneAttr,
    StringAttr,
    UnknownLoc,
)
from xdsl.ir import Attribute, BlockArgument, Operation, OpResult, SSAValue

from lus.diagnostics import Diagnostic, Label, Span


class Part(Enum):
    """What a diagnostic may point at in an op, besides its name and its operands."""

    SYMBOL = auto()
    """A node or function that it names, by that name."""
    PORT = auto()
    """A port's label, by position among the inputs and then the outputs."""
    CLOCK = auto()
    """A port's declared clock, by the same position."""
    TYPE = auto()
    """A Lustre port's declared type, by the same position."""
    CLOCK_CLAUSE = auto()
    """The start of the declared clocks, as number 0."""


PartKey = tuple[Part, int | str]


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

    def location(
        self,
        start: int,
        name_end: int,
        end: int,
        operands: Sequence[range | None] = (),
        parts: Mapping[PartKey, range] | None = None,
    ) -> FileLineColLoc:
        """An ordinary MLIR location that also remembers its `Origin`."""
        line = bisect_right(self._line_starts, start)
        column = start - self._line_starts[line - 1] + 1
        location = FileLineColLoc(self._name_attr, IntAttr(line), IntAttr(column))
        # xDSL's locations are final classes. Riding on one, the origin follows every clone.
        vars(location)["origin"] = Origin(self, start, name_end, end, operands, parts or {})
        return location


class Origin(NamedTuple):
    """Where an op's name starts and ends, where the op ends, and what lies where in it.

    All count characters of the source's text.
    """

    source: Source
    start: int
    name_end: int
    end: int
    operands: Sequence[range | None]
    """By position. `None` is an operand that the text only implies."""
    parts: Mapping[PartKey, range]


def origin_of(location: Attribute) -> Origin | None:
    return vars(location).get("origin")


def narrowed(location: LocationAttr, count: int, positions: Sequence[int]) -> LocationAttr:
    """The location for an op that keeps only some of another's `count` operands."""
    origin = origin_of(location)
    if origin is None or len(origin.operands) != count:
        return location
    operands = [origin.operands[position] for position in positions]
    return origin.source.location(origin.start, origin.name_end, origin.end, operands, origin.parts)


def note_calls(location: Attribute, calls: Sequence[Label]) -> None:
    """Notes on a node's location the calls that gave it its sizes."""
    vars(location)["calls"] = tuple(calls)


def with_calls(diagnostic: Diagnostic, node: Operation) -> Diagnostic:
    """Adds to a diagnostic about a node the calls that gave it its sizes, if any did."""
    calls = vars(node.location).get("calls")
    return replace(diagnostic, labels=(*diagnostic.labels, *calls)) if calls else diagnostic


def is_included(op: Operation) -> bool:
    """Whether the op was read from another file than the program's top one."""
    origin = origin_of(op.location)
    return origin is not None and origin.source.is_included


def name_origin(op: Operation, culprit: str) -> None:
    """Notes which op of a model an op was made for, unless it has a location."""
    if isinstance(op.location, UnknownLoc):
        op.location = NameLoc(StringAttr(culprit), NoneAttr())


def culprit_of(op: Operation) -> str | None:
    """The op of a model that an op was made for, as messages call it."""
    return op.location.desc.data if isinstance(op.location, NameLoc) else None


def span_at(location: Attribute) -> Span | None:
    if origin := origin_of(location):
        return origin.source.span(origin.start, origin.name_end)
    if isinstance(location, FileLineColLoc):
        return Span(location.filename.data, location.line.data, location.column.data)
    return None


def span_of(op: Operation) -> Span | None:
    """The op's name."""
    return span_at(op.location)


def use_span(op: Operation, value: SSAValue, last: bool = False) -> Span | None:
    """Where the op, or else an op in its regions, takes `value`; failing that, its name.

    Of several operands that are the same value, it is the first, or the `last`.
    """
    op = next((user for user in op.walk() if value in user.operands), op)
    origin = origin_of(op.location)
    positions = [n for n, operand in enumerate(op.operands) if operand is value]
    # An op that was built from another shares its location, but maybe not its operands.
    if origin is None or not positions or len(origin.operands) != len(op.operands):
        return span_of(op)
    return _span_or_name(op, origin, origin.operands[positions[-1 if last else 0]])


def part_span(op: Operation, part: PartKey) -> Span | None:
    """Where the op's text has this part; failing that, its name."""
    origin = origin_of(op.location)
    return span_of(op) if origin is None else _span_or_name(op, origin, origin.parts.get(part))


def symbol_span(op: Operation, name: str) -> Span | None:
    """Where the op names a node or a function."""
    return part_span(op, (Part.SYMBOL, name))


def _span_or_name(op: Operation, origin: Origin, extent: range | None) -> Span | None:
    return span_of(op) if extent is None else origin.source.span(extent.start, extent.stop)


def definition_span(value: SSAValue) -> Span | None:
    if isinstance(value, BlockArgument):
        return span_at(value.location)
    return span_of(value.op) if isinstance(value, OpResult) else None
