"""Diagnostics for programs: our own JSON, and GitHub's workflow commands."""

from collections.abc import Iterable, Iterator
from typing import Any

from lus.diagnostics import Diagnostic, Span
from lusc.views.terminal import visible

Json = dict[str, Any]

_DATA_ESCAPES = {"%": "%25", "\r": "%0D", "\n": "%0A"}
_PROPERTY_ESCAPES = _DATA_ESCAPES | {":": "%3A", ",": "%2C"}


def as_json(diagnostic: Diagnostic) -> Json:
    notes = [{"message": label.message, **as_place(label.span)} for label in diagnostic.labels]
    notes += [{"message": note, **as_place(diagnostic.span)} for note in diagnostic.notes]
    return {
        "code": diagnostic.code,
        "severity": diagnostic.severity,
        "message": diagnostic.message,
        **as_place(diagnostic.span),
        "label": diagnostic.label or None,
        "notes": notes,
        "help": diagnostic.help,
    }


def as_place(span: Span | None) -> Json:
    span = span or Span("")
    return {
        "file": span.file or None,
        "line": span.line or None,
        "column": span.column or None,
        "length": span.length or None,
    }


def annotations(diagnostics: Iterable[Diagnostic]) -> Iterator[str]:
    """A workflow command for each diagnostic, which GitHub shows in a pull request's diff."""
    for diagnostic in diagnostics:
        properties = {**_annotation_place(diagnostic.span), "title": f"lusc {diagnostic.code}"}
        listed = ",".join(
            f"{key}={_escape(visible(str(value)), _PROPERTY_ESCAPES)}"
            for key, value in properties.items()
            if value
        )
        text = _escape(explanation(diagnostic), _DATA_ESCAPES)
        yield f"::{diagnostic.severity} {listed}::{text}"


def _annotation_place(span: Span | None) -> dict[str, str | int]:
    if span is None:
        return {}
    last_column = span.column and span.column + max(span.length - 1, 0)
    return {"file": span.file, "line": span.line, "col": span.column, "endColumn": last_column}


def _escape(text: str, escapes: dict[str, str]) -> str:
    return text.translate(str.maketrans(escapes))


def explanation(diagnostic: Diagnostic) -> str:
    """All that a diagnostic says, for readers that show it beside the source themselves."""
    lines = [diagnostic.message]
    if diagnostic.label:
        lines.append(f"here: {diagnostic.label}")
    lines += [f"{label.span}: {label.message}" for label in diagnostic.labels]
    lines += [f"note: {note}" for note in diagnostic.notes]
    if diagnostic.help:
        lines.append(f"help: {diagnostic.help}")
    return "\n".join(visible(part) for line in lines for part in line.split("\n"))
