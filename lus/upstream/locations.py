"""Parses `loc(…)` as other tools print it: with ranges, metadata and aliases defined later."""

from collections.abc import Callable

from xdsl.dialects.builtin import (
    CallSiteLoc,
    FileLineColLoc,
    FusedLoc,
    IntAttr,
    LocationAttr,
    NameLoc,
    NoneAttr,
    StringAttr,
    UnknownLoc,
)
from xdsl.ir import Attribute
from xdsl.parser import Parser
from xdsl.utils.mlir_lexer import MLIRTokenKind as Kind


def parse_location(parser: Parser, parse_inner: Callable[[], LocationAttr]) -> LocationAttr:
    if alias := parser._parse_optional_token(Kind.HASH_IDENT):
        return _place_in(parser.attribute_aliases.get(alias.text))
    if parser.parse_optional_keyword("unknown"):
        return UnknownLoc()
    if parser.parse_optional_keyword("callsite"):
        with parser.in_parens():
            callee = parse_inner()
            parser.parse_keyword("at")
            return CallSiteLoc(callee, parse_inner())
    if parser.parse_optional_keyword("fused"):
        if parser.parse_optional_punctuation("<"):
            parser.parse_attribute()
            parser.parse_punctuation(">")
        parts = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parse_inner)
        return FusedLoc(tuple(parts), NoneAttr())
    raw = parser.parse_optional_bytes_literal()
    name = StringAttr(parser.parse_str_literal() if raw is None else raw.decode(errors="replace"))
    if parser.parse_optional_punctuation(":"):
        return _parse_line_and_column(parser, name)
    if parser._current_token.text != "(":
        return NameLoc(name, NoneAttr())
    with parser.in_parens():
        return NameLoc(name, parse_inner())


def _parse_line_and_column(parser: Parser, file: StringAttr) -> LocationAttr:
    line = parser.parse_integer(False, False)
    column = parser.parse_integer(False, False) if parser.parse_optional_punctuation(":") else 0
    if parser.parse_optional_keyword("to"):
        parser.parse_optional_integer(False, False)
        parser.parse_punctuation(":")
        parser.parse_integer(False, False)
    return FileLineColLoc(file, IntAttr(line), IntAttr(column))


def _place_in(location: Attribute | None) -> LocationAttr:
    """Picks a location's innermost place, as chains of aliases spell out whole call stacks."""
    match location:
        case FileLineColLoc():
            return location
        case NameLoc():
            return _place_in(location.location)
        case CallSiteLoc():
            return _place_in(location.callee)
        case _:
            return UnknownLoc()
