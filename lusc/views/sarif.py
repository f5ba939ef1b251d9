"""Diagnostics as a SARIF 2.1.0 log, which code-scanning services and editors read."""

import os
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

from lus.diagnostics import Code, Diagnostic, Label, Span
from lusc.views.codes import DESCRIPTIONS
from lusc.views.reports import Json, explanation
from lusc.views.terminal import visible

SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)

# In a SARIF message, braces make placeholders and square brackets make links.
_MESSAGE_ESCAPES = str.maketrans({"{": "{{", "}": "}}", "[": r"\[", "]": r"\]"})


def log(diagnostics: Iterable[Diagnostic], version: str) -> Json:
    rules = [_rule(code) for code in DESCRIPTIONS]
    run = {
        "tool": {"driver": {"name": "lusc", "version": version, "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "results": [_result(diagnostic) for diagnostic in diagnostics],
    }
    return {"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}


def _rule(code: Code) -> Json:
    description = DESCRIPTIONS[code]
    return {
        "id": code,
        "shortDescription": {"text": description.summary},
        "fullDescription": {"text": f"{description.summary} {description.detail}"},
        "help": {"text": description.remedy},
    }


def _result(diagnostic: Diagnostic) -> Json:
    return {
        "ruleId": diagnostic.code,
        "ruleIndex": list(DESCRIPTIONS).index(diagnostic.code),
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
    """Gives a span as a SARIF location.

    GitHub wants all four numbers, so a whole file or line is shown by its start.
    """
    line = span.line or 1
    column = span.column or 1
    region = {
        "startLine": line,
        "startColumn": column,
        "endLine": line,
        "endColumn": column + max(span.length, 1),
    }
    artifact = {"uri": _uri(Path(span.file))}
    return {"physicalLocation": {"artifactLocation": artifact, "region": region}}


def _uri(path: Path) -> str:
    return path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))
