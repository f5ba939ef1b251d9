"""Turns a failure to read a statement into a diagnostic, and knows the usual slips."""

import re
from dataclasses import replace
from typing import NamedTuple

from xdsl.utils.exceptions import ParseError

from lus.base.locations import Source
from lus.diagnostics import Code, Diagnostic, Error, Span
from lus.ops import LusOp
from lus.text.parsing import recovery
from lus.text.parsing.scopes import ParsedStatement

_REACH = 200


class _Slip(NamedTuple):
    pattern: str
    """Over the line, with `‸` where reading failed."""
    message: str
    help: str | None = None


_AFTER_AN_OP = r"\b(?!arith\.constant|arith\.cmp)[a-z]+\.\w+ +(?:not +)?(?:%[\w$.#-]+,? +)*"
_NAME_IT = "give it a name first, as in `%k = arith.constant 1.0 : f32`"
_SIGIL = "the name of a value or a port starts with `%`"
_SLIPS = (
    _Slip(r"‸(?:#(?:\s|$)|/\*|--\s|\(\*)", "comments start with `//`"),
    _Slip(r"‸;", "ops do not end with a semicolon"),
    _Slip(r"‸[“”‘’']", "a string goes in straight double quotes"),
    _Slip(r"‸[!~]%", "expected a value", "sample on the opposite clock with `lus.when not %c %x`"),
    _Slip(
        r"^[ \t]*%[^=]*= *‸[(%]",
        "expected the name of an op",
        "an equation is one op, named before its operands: `%y = arith.addf %a, %b : f32`",
    ),
    _Slip(
        r"^[ \t]*%[^=]*= *‸-?\d", "expected the name of an op", "write `arith.constant 1.0 : f32`"
    ),
    _Slip(rf"{_AFTER_AN_OP}‸(?:-?\d|true\b|false\b)", "an operand cannot be a literal", _NAME_IT),
    _Slip(r"^[ \t]*‸\w+ *= *[a-z]", _SIGIL),
    _Slip(rf"{_AFTER_AN_OP}‸\w+,|lus\.node .*[(,] *‸\w+ *:", _SIGIL),
    _Slip(r"lus\.node +‸(?:private|public) ", "a node has no visibility", "leave this word out"),
    _Slip(
        r"lus\.node +@[^{]*?[(,] *‸(?:b?f\d|i\d|index\b|tensor<|complex<)",
        "an input needs a name, even in an external node",
        "write `%x: f32`",
    ),
    _Slip(r"‸clock *\{", "the clock clause comes right after the ports, before any attributes"),
    _Slip(r"lus\.(?:node|instance) +(?:inline +)?‸\w", "the name of a node starts with `@`"),
    _Slip(
        r"[:(,>x] *‸(?:float|double|real|int|bool)\d*\b",
        "there is no such type",
        "the usual scalars are `f32`, `f64`, `i32`, and `i1` for true and false",
    ),
    _Slip(
        r"arith\.constant +‸?(?:[-\d\[]|true|false).*: *‸?tensor<",
        "a tensor constant is written with `dense`",
        "write `dense<0.0>` to fill it, or `dense<[1.0, 2.0]>`",
    ),
    _Slip(r": .*‸every\b", "resets go before the type", "write `lus.fby %init %x every %r : f32`"),
    _Slip(r"lus\.pre .*‸every\b", "lus.pre takes no reset", "use `lus.fby %init %x every %r`"),
    _Slip(
        r"\b(?:arith|math|complex)\.\w+ [^:]*%[\w$.#-]+ +‸%",
        "the operands of this op are separated by commas",
    ),
)


def explain(
    source: Source, statement: ParsedStatement, problem: Exception, resume: int
) -> Diagnostic:
    """Says what slip made a statement unreadable. The next statement starts at `resume`."""
    found = _as_reported(source, statement, problem, resume)
    if found.code is not Code.SYNTAX or found.span is None or found.span.text is None:
        return found
    at = found.span.column - 1
    line = found.span.text
    before = line[max(at - _REACH, 0) : at]
    after = line[at : at + _REACH]
    if found.message.startswith("undefined symbol alias"):
        return replace(found, help="define an alias above its first use, in the same file")
    for pattern, message, help in _SLIPS:
        if re.search(pattern, f"{before}‸{after}"):
            return Diagnostic(Code.SYNTAX, message, found.span, help=help)
    if _is_left_over(found.span, source.span(statement.start, statement.start), before):
        word = line[at : at + min(found.span.length, _REACH)]
        return Diagnostic(Code.SYNTAX, f"unexpected `{word}` after the end of an op", found.span)
    return found


def _is_left_over(at: Span, start: Span, before: str) -> bool:
    """Whether what was taken for a statement is only the rest of a line that held one."""
    is_at_start = (at.line, at.column) == (start.line, start.column)
    return is_at_start and re.search(r"[\w>)] *$", before) is not None


def _as_reported(
    source: Source, statement: ParsedStatement, problem: Exception, resume: int
) -> Diagnostic:
    if isinstance(problem, Error):
        return problem.diagnostics[0]
    at = statement.name
    message = f"this op is malformed: {problem}".rstrip(": ")
    if isinstance(problem, ParseError):
        at = problem.span
        message = problem.msg
    start, end = (at.start, at.end) if at else (statement.start, statement.start)
    if start >= resume > statement.start + 1:
        # What is missing belongs after the last word, not on the next line.
        start = end = recovery.end_of_code(source.text, statement.start, resume)
    kind = statement.kind
    usage = f"write it as `{kind.USAGE}`" if kind and issubclass(kind, LusOp) else None
    message = message[:1].lower() + message[1:].rstrip(".!")
    return Diagnostic(Code.SYNTAX, message, source.span(start, end), help=usage)
