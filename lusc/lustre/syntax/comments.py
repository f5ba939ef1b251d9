"""Blanks out block comments, which no regular expression can match since they may nest."""

import re

from lus.base.locations import Source
from lus.diagnostics import Code, Diagnostic

_OPENING = re.compile(r'"[^"\n]*"|--[%!](?:PROPERTY|MAIN)|(?:--|//)[^\n]*|\(\*|/\*')
_BRACKETS = {"(*": re.compile(r"\(\*|\*\)"), "/*": re.compile(r"/\*|\*/")}
_CLOSING = {"(*": "*)", "/*": "*/"}
_CONTRACT = re.compile(r"[(/]\*@\s*contract\b")


def without_block_comments(source: Source, found: list[Diagnostic]) -> str:
    """Returns a text of the same length. Comments nest as in Vélus, unless one would never end."""
    text = source.text
    pieces: list[str] = []
    copied = 0
    position = 0
    nests = True
    while opening := _OPENING.search(text, position):
        start, position = opening.span()
        if contract := _CONTRACT.match(text, start):
            help = "state the assumptions with `assert`, and the guarantees with `check`"
            span = source.span(*contract.span())
            found.append(
                Diagnostic(Code.UNSUPPORTED, "contracts are not supported", span, help=help)
            )
        if opening[0] not in _CLOSING:
            continue
        end = _nested_end(text, opening) if nests else None
        if end is None:
            nests = False
            end = text.find(_CLOSING[opening[0]], position) + 2
        if end < position:
            message = f"this comment is never closed by `{_CLOSING[opening[0]]}`"
            found.append(Diagnostic(Code.SYNTAX, message, source.span(start, position)))
            end = len(text)
        pieces += [text[copied:start], " " * (end - start)]
        copied = position = end
    return "".join([*pieces, text[copied:]])


def _nested_end(text: str, opening: re.Match[str]) -> int | None:
    depth = 1
    for bracket in _BRACKETS[opening[0]].finditer(text, opening.end()):
        depth += 1 if bracket[0] == opening[0] else -1
        if depth == 0:
            return bracket.end()
    return None
