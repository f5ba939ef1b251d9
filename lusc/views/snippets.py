"""One line of source, with underlines and messages beneath the places that matter."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from lus.diagnostics import Span
from lusc.views.terminal import Line, visible, width

LONGEST_LINE = 140
"""A longer line, such as a dense constant, keeps only what is near its marks."""
_CONTEXT = 36
_ELLIPSIS = "…"


@dataclass(frozen=True)
class Mark:
    span: Span
    message: str
    style: str
    is_primary: bool = False

    @property
    def is_quoted(self) -> bool:
        return self.span.text is not None and self.span.line > 0


class _Underline(NamedTuple):
    """Where a mark falls on the screen, in cells."""

    start: int
    end: int
    mark: Mark


def marked_line(marks: Sequence[Mark]) -> list[Line]:
    """The line that all of `marks` are on, then the rows that go beneath it."""
    text = (marks[0].span.text or "").rstrip("\r\n")
    ranges = [_range(mark.span, text) for mark in marks]
    shown, cell_at = _lay_out(text, sorted({edge for edges in ranges for edge in edges}))
    underlines = [
        _Underline(cell_at[start], max(cell_at[end], cell_at[start] + 1), mark)
        for (start, end), mark in zip(ranges, marks, strict=True)
    ]
    return [[(shown, "")], *_rows(underlines)]


def _range(span: Span, text: str) -> tuple[int, int]:
    """Gives the offsets in a line at which a span starts and ends.

    A span with no column stands for its whole line.
    """
    if not span.column:
        return len(text) - len(text.lstrip()), len(text.rstrip())
    start = min(span.column - 1, len(text))
    return start, min(start + max(span.length, 1), len(text))


def _lay_out(text: str, edges: Sequence[int]) -> tuple[str, dict[int, int]]:
    """The text to show, and the cell at which each of the offsets `edges` lands."""
    is_long = len(text) > LONGEST_LINE
    shown = ""
    cell_at = dict[int, int]()
    for start, end in zip([None, *edges], [*edges, None], strict=True):
        part = text[start:end]
        if is_long and len(part) > 2 * _CONTEXT:
            head = "" if start is None else part[:_CONTEXT]
            tail = "" if end is None else part[-_CONTEXT:]
            part = head + _ELLIPSIS + tail
        shown += visible(part)
        if end is not None:
            cell_at[end] = width(shown)
    return shown, cell_at


def _rows(underlines: Sequence[_Underline]) -> Iterator[Line]:
    """Draws the rows beneath a line.

    The rightmost message follows the underlines; the others hang below their own.
    """
    row = _strokes(underlines)
    distinct = {(u.start, u.mark.message): u for u in reversed(underlines) if u.mark.message}
    hanging = sorted(distinct.values(), key=lambda u: u.start)
    if hanging and hanging[-1].end == len(row):
        last = hanging.pop().mark
        row.append((f" {visible(last.message)}", last.style))
    yield row
    while hanging:
        last = hanging.pop()
        row = [(" ", "")] * last.start
        for waiting in hanging:
            if waiting.start < last.start:
                row[waiting.start] = ("│", waiting.mark.style)
        yield [*row, (visible(last.mark.message), last.mark.style)]


def _strokes(underlines: Sequence[_Underline]) -> Line:
    """Draws the underlines, a piece for each cell. Shorter ones are drawn over longer ones."""
    row = [(" ", "")] * max(underline.end for underline in underlines)
    for start, end, mark in sorted(underlines, key=lambda u: (u.start - u.end, u.mark.is_primary)):
        row[start:end] = [("^" if mark.is_primary else "─", mark.style)] * (end - start)
    return row
