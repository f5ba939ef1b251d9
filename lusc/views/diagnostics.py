"""Diagnostics for people: a headline, the source with its labels, notes and a fix."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import TextIO

from lus.diagnostics import Diagnostic, Severity
from lusc.views import terminal
from lusc.views.snippets import Mark, marked_line
from lusc.views.terminal import Line, counted, visible

_STYLES = {Severity.ERROR: "bold red", Severity.WARNING: "bold yellow"}
_SECONDARY = "cyan"
_FRAME = "blue"


def show(diagnostics: Iterable[Diagnostic], stream: TextIO | None = None) -> None:
    """Writes diagnostics, by default to standard error, and in colour if that is a terminal."""
    terminal.write(_all_lines(diagnostics), stream or sys.stderr)


def render(diagnostics: Iterable[Diagnostic]) -> str:
    """What `show` writes to a pipe."""
    return terminal.plain(_all_lines(diagnostics))


def tally(diagnostics: Sequence[Diagnostic]) -> str:
    """Counts diagnostics in words, as in `2 errors, 1 warning`."""
    counts = {kind: sum(d.severity is kind for d in diagnostics) for kind in Severity}
    return ", ".join(counted(n, kind) for kind, n in counts.items() if n) or "no errors"


def _all_lines(diagnostics: Iterable[Diagnostic]) -> Iterator[Line]:
    for index, diagnostic in enumerate(diagnostics):
        if index:
            yield []
        yield from _lines(diagnostic)


def _lines(diagnostic: Diagnostic) -> Iterator[Line]:
    style = _STYLES[diagnostic.severity]
    marks = [Mark(label.span, label.message, _SECONDARY) for label in diagnostic.labels]
    if diagnostic.span is not None:
        marks.insert(0, Mark(diagnostic.span, diagnostic.label, style, is_primary=True))
    margin = " " * max((len(str(mark.span.line)) for mark in marks if mark.is_quoted), default=1)

    headline, *details = diagnostic.message.split("\n")
    yield [(f"{diagnostic.severity}[{diagnostic.code}]", style), (f": {visible(headline)}", "bold")]
    yield from ([(f"{margin}   {visible(detail)}", "")] for detail in details)
    for file in dict.fromkeys(mark.span.file for mark in marks):
        yield from _excerpt([mark for mark in marks if mark.span.file == file], margin)
    for note in diagnostic.notes:
        yield from _footer("", note, margin)
    if diagnostic.help:
        yield from _footer("help: ", diagnostic.help, margin)


def _excerpt(marks: Sequence[Mark], margin: str) -> Iterator[Line]:
    """The marks of one file, top to bottom, under the position of the first to be read."""
    yield [(f"{margin} ┌─ ", _FRAME), (visible(str(marks[0].span)), "")]
    quoted = sorted((mark for mark in marks if mark.is_quoted), key=lambda mark: mark.span.line)
    for number, group in groupby(quoted, key=lambda mark: mark.span.line):
        source, *underneath = marked_line(list(group))
        yield [(f"{number:>{len(margin)}} │ ", _FRAME), *source]
        yield from ([(f"{margin} │ ", _FRAME), *line] for line in underneath)
    for mark in marks:
        if mark.message and not mark.is_quoted:
            place = "" if mark is marks[0] else f"{mark.span}: "
            yield [(f"{margin} │ ", _FRAME), (visible(place + mark.message), mark.style)]


def _footer(title: str, text: str, margin: str) -> Iterator[Line]:
    first, *rest = text.split("\n")
    yield [(f"{margin} = ", _FRAME), (title, "bold green"), (visible(first), "")]
    yield from ([(f"{margin}   {' ' * len(title)}{visible(line)}", "")] for line in rest)
