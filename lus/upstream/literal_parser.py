"""Parses the attributes that hold numbers."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from xdsl.dialects.builtin import (
    AnyFloat,
    BytesAttr,
    DenseArrayBase,
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    MemRefType,
    TensorType,
    VectorType,
    f64,
    i1,
    i64,
)
from xdsl.utils.lexer import Span
from xdsl.utils.mlir_lexer import MLIRTokenKind as Kind

from lus.upstream import literals
from lus.upstream.elements import dense_attr, float_attr, size_of
from lus.upstream.lexer import TokenParser, limit_error

_DENSE_BODY = re.compile(r"(?:[^>/:%]++|//[^\n]*+|/)*+")
_METADATA = re.compile(r'//[^\n]*+|"(?:[^"\\\n]++|\\.)*+"|(\{-#)')
_METADATA_DEPTH = 3
_ALIGNMENT_BYTES = 4
"""A resource starts with its alignment."""


class LiteralParser(TokenParser):
    """A parser that reads numbers exactly, and refuses those that do not fit their type."""

    @contextmanager
    def _blaming(self, start: int) -> Iterator[None]:
        """Turns a fault in the literal at `start` into a located error."""
        try:
            yield
        except literals.BadLiteral as fault:
            span = Span(start + fault.offset, start + fault.offset + 1, self.lexer.input)
            if isinstance(fault, literals.DeepLiteral):
                raise limit_error(fault.message, span) from None
            self.raise_error(fault.message, span)

    def _parse_number_text(self) -> str:
        sign = self.parse_optional_characters("-") or ""
        token = self._current_token
        is_truth = not sign and token.text in ("true", "false")
        if token.kind not in (Kind.INTEGER_LIT, Kind.FLOAT_LIT) and not is_truth:
            self.raise_error("expected a number")
        return sign + self._consume_token().text

    def parse_optional_builtin_int_or_float_attr(self) -> IntegerAttr | FloatAttr | None:
        token = self._current_token
        start = self.pos
        if token.text in ("true", "false"):
            return IntegerAttr(self._consume_token().text == "true", i1)
        if token.kind not in (Kind.INTEGER_LIT, Kind.FLOAT_LIT, Kind.MINUS):
            return None
        text = self._parse_number_text()
        if self.parse_optional_characters(":"):
            type = self.parse_type()
        else:
            type = i64 if "x" in text or text.lstrip("-").isdigit() else f64
        with self._blaming(start):
            if isinstance(type, IntegerType | IndexType):
                return IntegerAttr(literals.read_integer(text, type), type)
            if not isinstance(type, AnyFloat):
                shaped = isinstance(type, TensorType | VectorType)
                hint = f"; write `dense<{text}>`" if shaped else ""
                raise literals.BadLiteral(f"a number cannot have the type {type}{hint}")
            literals.require_storable(type)
            return float_attr(literals.read_float(text, type), type)

    def _parse_builtin_densearray_attr(self) -> DenseArrayBase:
        self.parse_characters("<")
        start = self.pos
        element = self.parse_type()
        if not isinstance(element, IntegerType | AnyFloat) or not literals.has_hex_form(element):
            self.raise_error(f"an array cannot hold the type {element}", start)

        def parse_element() -> bytes:
            with self._blaming(self.pos):
                return literals.read_element(self._parse_number_text(), element)

        parts = []
        if self.parse_optional_characters(":"):
            parts = self.parse_comma_separated_list(self.Delimiter.NONE, parse_element)
        self.parse_characters(">")
        return DenseArrayBase(element, BytesAttr(b"".join(parts)))

    def parse_dense_int_or_fp_elements_attr(self, type: Any) -> DenseIntOrFPElementsAttr:
        """Parses `<…> : type`, reading the elements in bulk: a token for each would be slow."""
        if self._current_token.text != "<":
            self.raise_error("expected `<`")
        start = self.pos + 1
        source = self.lexer.input.content
        body: Any = _DENSE_BODY.match(source, start)
        if not source.startswith(">", body.end()):
            self.raise_error("this `<` is never closed")
        self._resume_from(body.end() + 1)
        type = self._parse_dense_type() if type is None else type
        shape = type.get_shape()
        element = type.element_type
        text = body[0].strip()
        with self._blaming(start):
            if text.startswith('"') and text.endswith('"'):
                data = literals.read_blob(literals.read_hex(text[1:-1]), math.prod(shape), element)
            else:
                data = literals.read_list(body[0], shape, element)
        return dense_attr(type, data)

    def _parse_dense_type(self) -> Any:
        self.parse_characters(":", " and a tensor type")
        start = self.pos
        type = self.parse_type()
        if not isinstance(type, TensorType | VectorType | MemRefType):
            self.raise_error(f"dense elements need a tensor type, not {type}", start)
        if any(size < 0 for size in type.get_shape()):
            self.raise_error(f"dense elements need a static shape, not {type}", start)
        with self._blaming(start):
            literals.require_storable(type.element_type)
        return type

    def _parse_builtin_dense_resource_attr(self) -> Any:
        """Parses a resource as a plain dense attribute. xDSL would keep the data in a global."""
        self.parse_characters("<")
        start = self.pos
        key = self.parse_identifier_or_str_literal()
        self.parse_characters(">")
        type = self._parse_dense_type()
        text = self._resources.get(("dialect_resources", "builtin", key))
        if text is None:
            advice = "print the model with its constants, or use lus.weights"
            self.raise_error(f"this file does not hold the resource `{key}`: {advice}", start)
        with self._blaming(start):
            data = literals.read_hex(text)[_ALIGNMENT_BYTES:]
            count = math.prod(type.get_shape())
            element = type.element_type
            if len(data) != count * size_of(element) or not literals.has_hex_form(element):
                raise literals.BadLiteral(f"the {len(data)} bytes of `{key}` are no {type}")
        return dense_attr(type, data.translate(b"\0" + b"\xff" * 255) if element == i1 else data)

    @cached_property
    def _resources(self) -> dict[tuple[str, ...], str]:
        """The file's resources by their path, read ahead from its end."""
        here = self.pos
        found = dict[tuple[str, ...], str]()
        try:
            for mark in _METADATA.finditer(self.lexer.input.content):
                if mark[1]:
                    self._resume_from(mark.start())
                    self._parse_metadata((), found)
        finally:
            self._resume_from(here)
        return found

    def _parse_file_metadata_dictionary(self) -> None:
        self._parse_metadata((), {})

    def _parse_metadata(self, path: tuple[str, ...], found: dict[tuple[str, ...], str]) -> None:
        def parse_entry() -> None:
            start = self.pos
            key = (*path, self.parse_identifier_or_str_literal())
            self.parse_characters(":")
            if len(key) < _METADATA_DEPTH:
                self._parse_metadata(key, found)
            elif key in found:
                self.raise_error(f"the resource `{key[-1]}` is defined twice", start)
            else:
                found[key] = self._consume_token().text.strip('"')

        brackets = self.Delimiter.BRACES if path else self.Delimiter.METADATA_TOKEN
        self.parse_comma_separated_list(brackets, parse_entry)
