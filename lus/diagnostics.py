"""Diagnostics are data: built where a fault is found, rendered elsewhere."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum


class Code(StrEnum):
    SYNTAX = "syntax"
    UNDEFINED = "undefined"
    TYPE = "type"
    BAD_SIGNATURE = "bad-signature"
    CLOCK_MISMATCH = "clock-mismatch"
    CLOCK_ESCAPE = "clock-escape"
    CAUSALITY = "causality"
    RECURSION = "recursion"
    UNINITIALIZED = "uninitialized"
    UNSUPPORTED = "unsupported"
    LIMIT = "limit"
    INPUT = "input"
    FAULT = "fault"
    FALSIFIED = "falsified"
    UNPROVED = "unproved"
    VACUOUS = "vacuous"


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"


@dataclass(frozen=True)
class Span:
    """A stretch of one line. Lines and columns count characters from 1; 0 is unknown."""

    file: str
    line: int = 0
    column: int = 0
    length: int = 0
    text: str | None = None
    """The whole line, where the source is at hand."""

    def __str__(self) -> str:
        return ":".join([self.file, *(str(n) for n in (self.line, self.column) if n)])


@dataclass(frozen=True)
class Label:
    span: Span
    message: str


@dataclass(frozen=True)
class Diagnostic:
    code: Code
    message: str
    span: Span | None = None
    label: str = ""
    """What to write under `span`."""
    labels: tuple[Label, ...] = ()
    """Other places that take part, in the order in which to read them."""
    notes: tuple[str, ...] = ()
    help: str | None = None
    severity: Severity = Severity.ERROR

    @property
    def is_error(self) -> bool:
        return self.severity is Severity.ERROR

    def __str__(self) -> str:
        place = f"{self.span}: " if self.span else ""
        lines = [f"{place}{self.severity}[{self.code}]: {self.message}"]
        lines += [f"  note: {note}" for note in self.notes]
        if self.help:
            lines.append(f"  help: {self.help}")
        return "\n".join(lines)


class Error(Exception):
    """A program or its data is at fault."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = list(diagnostics)
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


def error(code: Code, message: str, span: Span | None = None, help: str | None = None) -> Error:
    """An `Error` of one diagnostic, to raise."""
    return Error([Diagnostic(code, message, span, help=help)])
