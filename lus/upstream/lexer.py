"""A lexer of one regular expression, and a parser that takes its tokens cheaply.

xDSL's lexer is several times slower, takes exponential time over an unterminated string,
and reads an escaped non-ASCII string as bytes.
"""

import re
from typing import Any, NoReturn

from xdsl.context import Context
from xdsl.parser import Parser, ParserState
from xdsl.utils.exceptions import ParseError
from xdsl.utils.lexer import Input, Span, Token
from xdsl.utils.mlir_lexer import (
    KIND_BY_PUNCTUATION_SPELLING,
    MLIRLexer,
    MLIRToken,
    PunctuationSpelling,
    StringLiteral,
)
from xdsl.utils.mlir_lexer import MLIRTokenKind as Kind

from lus.diagnostics import Code, Error, error
from lus.diagnostics import Span as Place

_LONGEST_NUMBER = 1000
_SUFFIX = r"(?:[0-9]+|[a-zA-Z$._-][\w$.-]*)"
_OPEN_STRING = r'"(?:[^"\\\n\v\f]++|\\(?:["nt\\]|[0-9A-Fa-f]{2}))*+'
_PATTERNS: list[tuple[Kind | None, str]] = [
    (Kind.PERCENT_IDENT, "%" + _SUFFIX),
    (Kind.BARE_IDENT, r"[a-zA-Z_][\w$.]*"),
    (None, r"->|\.\.\.|\{-#|#-\}|[-:,=<>{}()\[\]+?/*|]"),
    (Kind.FLOAT_LIT, r"[0-9]++(?:\.[0-9]*+(?:[eE][+-]?[0-9]+)?|[eE][+-]?[0-9]+)"),
    (Kind.INTEGER_LIT, r"0x[0-9a-fA-F]+|[0-9]+"),
    (Kind.STRING_LIT, _OPEN_STRING + '"'),
    (Kind.AT_IDENT, rf'@(?:[a-zA-Z_][\w$.]*|{_OPEN_STRING}")'),
    (Kind.HASH_IDENT, "#" + _SUFFIX),
    (Kind.CARET_IDENT, r"\^" + _SUFFIX),
    (Kind.EXCLAMATION_IDENT, "!" + _SUFFIX),
    (Kind.EOF, r"\Z"),
    (None, ""),
]
_TOKEN = re.compile(
    r"(?:\s++|//[^\n]*+)*+(?:" + "|".join(f"({pattern})" for _, pattern in _PATTERNS) + ")",
    re.ASCII,
)
_KINDS = [None, *(kind for kind, _ in _PATTERNS)]
_LAST_PLAIN_GROUP = 3
_PUNCTUATION: dict[str, Kind] = dict(KIND_BY_PUNCTUATION_SPELLING)


class _Token(Token[Kind, str]):
    """A token whose span is made on demand, as most are never asked for it."""

    text: Any = ""  # Hides the base's property, so that each token can store its own.

    def __init__(self, kind: Kind, text: str, start: int, input: Input[str]) -> None:
        self.kind = kind
        self.text = text
        self.start = start
        self.input = input

    @property
    def span(self) -> Span[str]:  # pyright: ignore[reportIncompatibleVariableOverride]
        return Span(self.start, self.start + len(self.text), self.input)


class Lexer(MLIRLexer):
    """Splits MLIR's text into xDSL's tokens, with one match for each."""

    def lex(self) -> MLIRToken:
        match: Any = _TOKEN.match(self.input.content, self.pos)
        group = match.lastindex
        text = match[group]
        start, self.pos = match.span(group)
        kind = _KINDS[group]
        if group > _LAST_PLAIN_GROUP:
            kind = self._checked(kind, text, start)
        return _Token(kind or _PUNCTUATION[text], text, start, self.input)

    def _checked(self, kind: Kind | None, text: str, start: int) -> Kind:
        if kind is None:
            self._refuse(start)
        if kind in (Kind.INTEGER_LIT, Kind.FLOAT_LIT) and len(text) > _LONGEST_NUMBER:
            self._fail("this number has too many digits", start)
        if "\\" in text:
            try:
                StringLiteral(start + text.index('"'), self.pos, self.input).bytes_contents.decode()
            except UnicodeDecodeError:
                if kind is Kind.AT_IDENT:
                    self._fail("this name is not UTF-8", start)
                return Kind.BYTES_LIT
        return kind

    def _refuse(self, start: int) -> NoReturn:
        content = self.input.content
        if string := re.compile("@?" + _OPEN_STRING).match(content, start):
            if content.startswith("\\", string.end()):
                escapes = r"\", \\, \n, \t, or \ and two hex digits"
                self._fail(f"a string's escapes are {escapes}", string.end())
            self._fail("this string is not closed on its line", start)
        character = content[start]
        if character in "%@#^!":
            self._fail(f"expected a name of ASCII letters and digits after `{character}`", start)
        shown = f"`{character}`" if character.isprintable() else f"U+{ord(character):04X}"
        self._fail(f"unexpected character {shown}", start)

    def _fail(self, message: str, start: int) -> NoReturn:
        raise ParseError(Span(start, start + 1, self.input), message)


def limit_error(message: str, span: Span[str]) -> Error:
    """Makes the error for input that is past a limit. It ends the parse."""
    file, line, column = span.get_location()
    source = span.input
    text = source.content[source.get_start_of_line(span.start) : source.get_end_of_line(span.start)]
    return error(Code.LIMIT, message, Place(file, line, column, 1, text.rstrip("\r")))


class TokenParser(Parser):
    """xDSL's parser on our lexer, whose most used methods take fewer calls."""

    def __init__(self, ctx: Context, input: str | bytes, name: str = "<unknown>") -> None:
        super().__init__(ctx, "", name)
        text = input.decode() if isinstance(input, bytes) else input
        self._parser_state = ParserState(Lexer(Input(text, name)))

    @property
    def pos(self) -> int:
        token: Any = self._parser_state.current_token
        return token.start

    def _parse_optional_token(self, expected_kind: Kind) -> MLIRToken | None:
        state = self._parser_state
        token = state.current_token
        if token.kind is not expected_kind:
            return None
        state.current_token = state.lexer.lex()
        return token

    def parse_optional_characters(self, text: str) -> str | None:
        state = self._parser_state
        if state.current_token.text != text:
            return None
        state.current_token = state.lexer.lex()
        return text

    def parse_characters(self, text: str, context_msg: str = "") -> str:
        state = self._parser_state
        if state.current_token.text != text:
            self.raise_error(f"expected `{text}`{context_msg}")
        state.current_token = state.lexer.lex()
        return text

    def parse_optional_keyword(self, keyword: str) -> str | None:
        return self.parse_optional_characters(keyword)

    def parse_keyword(self, keyword: str, context_msg: str = "") -> str:
        return self.parse_characters(keyword, context_msg)

    def parse_optional_punctuation(
        self, punctuation: PunctuationSpelling
    ) -> PunctuationSpelling | None:
        return punctuation if self.parse_optional_characters(punctuation) else None

    def parse_punctuation(
        self, punctuation: PunctuationSpelling, context_msg: str = ""
    ) -> PunctuationSpelling:
        self.parse_characters(punctuation, context_msg)
        return punctuation
