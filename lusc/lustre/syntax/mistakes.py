"""Words a syntax error."""

from collections.abc import Callable

from lark import Token

from lus.base.locations import Source
from lus.diagnostics import Code, Diagnostic
from lusc.lustre.syntax.words import RESERVED

_UNSUPPORTED = {"contract": "contracts", "con": "contracts"}

_HELP = {
    "==": "equality is `=`",
    "!=": "inequality is `<>`",
    "!": "negation is `not`",
    "&": "write `and`, or `land` for bits",
    "||": "write `or`, or `lor` for bits",
    "%": "write `mod`. IR goes in a file that ends in .mlir",
    ":=": "an equation is written `x = e;`",
    "**": "write `pow(x, y)`",
    '"': "a string ends on its own line",
}

_STARTS = {"NODE": "a declaration", "ASSERT": "an equation", "PRE": "an expression"}
_SIGNS = {
    "RPAR": "`)`",
    "RSQB": "`]`",
    "RBRACE": "`}`",
    "THEN": "`then`",
    "ELSE": "`else`",
    "RETURNS": "`returns`",
    "LET": "`let`",
    "DO": "`do`",
    "EVERY": "`every`",
    "END": "`end`",
    "STATE": "`state`",
    "IN": "`in`",
    "OF": "`of`",
    "COLON": "`:`",
    "SEMICOLON": "`;`",
    "TEL": "`tel`",
}
_LAST_RESORTS = {
    "NAME": "a name",
    "LPAR": "`(`",
    "ARM": "a case such as `(A => e)`",
    "EQUAL": "`=`",
    "STRING": "a string",
}


def explain(
    source: Source, found: Token, previous: Token | None, takes: Callable[[str], bool]
) -> Diagnostic:
    """Says what was expected in place of `found`. `takes` tells whether a terminal would do."""
    start = found.start_pos or 0
    span = source.span(start, found.end_pos or 0)
    feature = _UNSUPPORTED.get(found) or _UNSUPPORTED.get(previous or "")
    if found == "|" and takes("WHEN") and not takes("PLUS"):
        feature = "refinement types"
    if feature:
        return Diagnostic(Code.UNSUPPORTED, f"{feature} are not supported", span)
    shown = f"`{found[:40]}`" if found else "the end of the file"
    if not found.isprintable():
        shown = f"the character U+{ord(found[0]):04X}"
    expected = _expected(takes)
    message = f"expected {expected}, but found {shown}" if expected else f"{shown} is out of place"
    if previous is not None and "`;`" in expected and "\n" in source.text[previous.end_pos : start]:
        span = source.span(previous.start_pos or 0, previous.end_pos or 0)
        message = f"expected {expected} after `{previous[:40]}`, but found {shown}"
    return Diagnostic(Code.SYNTAX, message, span, help=_help(source.text, found, takes))


def _expected(takes: Callable[[str], bool]) -> str:
    words = [word for terminal, word in _STARTS.items() if takes(terminal)]
    if words and not takes("LET"):
        return words[0]
    signs = [word for terminal, word in _SIGNS.items() if takes(terminal)]
    if "an equation" in words:
        signs = [sign for sign in signs if sign in ("`tel`", "`end`", "`every`")]
    elif "`;`" in signs:
        signs = [sign for sign in signs if sign != "`tel`"]
    words = words + signs or [word for terminal, word in _LAST_RESORTS.items() if takes(terminal)]
    return " or ".join(words[:3])


def _help(text: str, found: Token, takes: Callable[[str], bool]) -> str | None:
    if found in RESERVED and takes("NAME") and not takes("PRE"):
        return f"`{found}` is a reserved word"
    start = found.start_pos or 0
    spellings = (text[start : start + 2], text[start - 1 : start + 1], str(found))
    return next((_HELP[spelling] for spelling in spellings if spelling in _HELP), None)
