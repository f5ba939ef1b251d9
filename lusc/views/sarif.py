"""Diagnostics as a SARIF 2.1.0 log, which code-scanning services and editors read."""

import os
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

from lus.diagnostics import Code, Diagnostic, Label, Span
from lusc.views.reports import Json, explanation
from lusc.views.terminal import visible

SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)

RULES = {
    Code.SYNTAX: "The text is not a well-formed program.",
    Code.UNDEFINED: "A name refers to nothing.",
    Code.TYPE: "A value has the wrong type or shape.",
    Code.BAD_SIGNATURE: "A node's ports or its clock clause make no sense.",
    Code.CLOCK_MISMATCH: "A value would be read on a cycle in which it is absent.",
    Code.CLOCK_ESCAPE: "A port's clock needs a carrier that callers cannot see.",
    Code.CAUSALITY: "A value depends on itself within one cycle.",
    Code.RECURSION: "A node or function reaches itself.",
    Code.UNINITIALIZED: "The first value of a lus.pre can be seen.",
    Code.UNSUPPORTED: "An op, type or option is not covered.",
    Code.LIMIT: "The program is too big or too deeply nested.",
    Code.INPUT: "A file cannot be read or written, or its data does not fit.",
    Code.FAULT: "An op has no result for its operands.",
}

# In a SARIF message, braces make placeholders and square brackets make links.
_MESSAGE_ESCAPES = str.maketrans({"{": "{{", "}": "}}", "[": r"\[", "]": r"\]"})


def log(diagnostics: Iterable[Diagnostic], version: str) -> Json:
    rules = [{"id": code, "shortDescription": {"text": text}} for code, text in RULES.items()]
    run = {
        "tool": {"driver": {"name": "lusc", "version": version, "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "results": [_result(diagnostic) for diagnostic in diagnostics],
    }
    return {"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}


def _result(diagnostic: Diagnostic) -> Json:
    return {
        "ruleId": diagnostic.code,
        "ruleIndex": list(RULES).index(diagnostic.code),
        "level": diagnostic.severity,
        "message": _message(explanation(diagnostic)),
        "locations": [_location(diagnostic.span)] if diagnostic.span else [],
        "relatedLocations": [_related(*numbered) for numbered in enumerate(diagnostic.labels)],
    }


def _related(number: int, label: Label) -> Json:
    return {"id": number, **_location(label.span), "message": _message(visible(label.message))}


def _message(text: str) -> Json:
    return {"text": text.translate(_MESSAGE_ESCAPES)}


def _location(span: Span) -> Json:
    physical: Json = {"artifactLocation": {"uri": _uri(Path(span.file))}}
    if span.line:
        physical["region"] = {"startLine": span.line}
    if span.line and span.column:
        end = span.column + max(span.length, 1)
        physical["region"] |= {"startColumn": span.column, "endColumn": end}
    return {"physicalLocation": physical}


def _uri(path: Path) -> str:
    return path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))
