"""xDSL's parser, made faster, with its faults fixed and its nesting bounded."""

import re
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from xdsl.context import Context
from xdsl.dialects.builtin import (
    AffineMapAttr,
    AnyFloat,
    ComplexType,
    IndexType,
    IntegerType,
    LocationAttr,
    MemRefType,
    TensorType,
    UnrankedTensorType,
    UnregisteredAttr,
    UnregisteredOp,
    VectorType,
)
from xdsl.ir import Attribute, Block, Operation, Region, TypeAttribute
from xdsl.ir.affine import AffineMap, AffineSet
from xdsl.parser import Parser
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.mlir_lexer import MLIRTokenKind

from lus.base.limits import NESTING
from lus.base.types import ELEMENT_BYTES
from lus.upstream.affine import BoundedAffineParser
from lus.upstream.lexer import limit_error
from lus.upstream.literal_parser import LiteralParser
from lus.upstream.locations import parse_location
from lus.upstream.tables import definition_of

T = TypeVar("T")

_FLAT_TYPE = re.compile(r"tensor<[\w?]++(?:<\w+>)?>|complex<\w+>|(?:index|b?f\d+|i\d+)(?![\w$.])")
_TYPE_START = re.compile(r"[(!]|[su]?i\d|[tb]?f\d|(?:tensor|vector|memref|complex|tuple|none)$")
_OP_NAME = re.compile(r"[\w$.-]+")
_FLAT_MAP = re.compile(r"<[^<>/]*->[^<>/]*>")
_COMMON_TYPES: dict[str, Any] = {str(type): type for type in ELEMENT_BYTES}
_ELEMENT_TYPES = IntegerType | IndexType | AnyFloat | ComplexType | VectorType | UnregisteredAttr
_WIDEST_INTEGER = 2**24 - 1
_ALIAS_GROWTH = 2**20
"""By how many characters an alias, written out, may be longer than the whole file."""
_FRAMES = 64 * NESTING
"""Enough for the deepest attribute in the deepest region, to parse, compare and print."""


class _Extent(NamedTuple):
    """How deep and how long an alias would be, were it written out."""

    depth: int
    length: int


class FixedParser(LiteralParser):
    """Parses MLIR's text as MLIR does, where xDSL's parser would differ or fail."""

    def __init__(self, ctx: Context, input: str | bytes, name: str = "<unknown>") -> None:
        super().__init__(ctx, input, name)
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _FRAMES))
        self._types = dict(_COMMON_TYPES)
        self._maps: dict[str, AffineMapAttr] = {}
        self._extents: dict[str, _Extent] = {}
        self._regions: list[bool] = []
        self._depth = self._deepest = self._expanded = 0

    # Nesting

    def _too_deep(self, what: str) -> Exception:
        return limit_error(f"{what} nested more than {NESTING} deep", self._current_token.span)

    def _reach(self, depth: int) -> None:
        if depth > NESTING:
            raise self._too_deep("types or attributes are")
        self._deepest = max(self._deepest, depth)

    def _nested(self, parse: Callable[[], T]) -> T:
        self._reach(self._depth)
        start = self.pos
        self._depth += 1
        try:
            return parse()
        except VerifyException as fault:
            self.raise_error(" ".join(str(fault).split()), start)
        finally:
            self._depth -= 1

    def parse_optional_region(
        self, arguments: Sequence[Parser.Argument] | None = None
    ) -> Region | None:
        # The module and the function or node are not counted.
        outermost = self._parser_state.dialect_stack[-1] in ("builtin", "func", "lus")
        self._regions.append(not outermost or len(self._regions) >= 2)
        try:
            if sum(self._regions) > NESTING and self._current_token.text == "{":
                raise self._too_deep("regions are")
            return super().parse_optional_region(arguments)
        finally:
            self._regions.pop()

    def _parse_alias_def(self) -> None:
        name = self._current_token
        self._deepest = self._expanded = 0
        super()._parse_alias_def()
        if name.text[0] == "!" and not isinstance(self.attribute_aliases[name.text], TypeAttribute):
            del self.attribute_aliases[name.text]
            self.raise_error(f"{name.text} must be a type; name other things with `#`", name.span)
        length = self.pos - name.span.start + self._expanded
        if length > len(self.lexer.input) + _ALIAS_GROWTH:
            raise limit_error(f"{name.text} stands for over a megabyte of other aliases", name.span)
        self._extents[name.text] = _Extent(self._deepest, length)

    def _parse_extended_type_or_attribute(self, attr_or_dialect_name: str, is_type: bool) -> Any:
        if extent := self._extents.get(("!" if is_type else "#") + attr_or_dialect_name):
            self._reach(self._depth - 1 + extent.depth)
            self._expanded += extent.length
        dialect, dot, _ = attr_or_dialect_name.partition(".")
        if dot and dialect in ("func", "math", "scf", "tensor"):
            self.raise_error(f"the {dialect} dialect has no types or attributes of its own")
        start = self.pos
        found = super()._parse_extended_type_or_attribute(attr_or_dialect_name, is_type)
        if found.name == "linalg.iterator_type" and vars(found)["data"] == "window":
            self.raise_error("expected `parallel` or `reduction`: MLIR has no `window`", start)
        return found

    # Types

    def parse_type(self) -> TypeAttribute:
        return self.parse_optional_type() or self.raise_error("expected a type")

    def parse_optional_type(self) -> TypeAttribute | None:
        """Parses a type. One spelled as an earlier one is the same object, to compare at once."""
        state = self._parser_state
        type = self._types.get(state.current_token.text)
        if type is not None:
            state.current_token = state.lexer.lex()
            return type
        flat = _FLAT_TYPE.match(state.lexer.input.content, self.pos)
        if flat is None:
            may_be_type = _TYPE_START.match(state.current_token.text)
            return self._nested(self._parse_new_type) if may_be_type else None
        type = self._types.get(flat[0])
        if type is None:
            type = self._types[flat[0]] = self._nested(self._parse_new_type)
        else:
            self._resume_from(flat.end())
        return type

    def _parse_new_type(self) -> TypeAttribute | None:
        first = self._current_token
        if re.fullmatch(r"[su]?i\d{9,}", first.text):
            self.raise_error("this integer type is too wide")
        type = super().parse_optional_type()
        if isinstance(type, IntegerType) and type.bitwidth > _WIDEST_INTEGER:
            self.raise_error("this integer type is too wide", first.span)
        if isinstance(type, TensorType | VectorType | MemRefType):
            if type.get_num_dims() > NESTING:
                raise limit_error(f"this type has more than {NESTING} axes", first.span)
            if any(size >= 2**63 for size in type.get_shape()):
                self.raise_error("a size of this type does not fit 64 bits", first.span)
        if isinstance(type, VectorType) and 0 in type.get_shape():
            self.raise_error("a vector cannot be empty", first.span)
        is_container = isinstance(type, TensorType | UnrankedTensorType | VectorType)
        if is_container and not isinstance(type.element_type, _ELEMENT_TYPES):
            self.raise_error(f"a {first.text} cannot hold {type.element_type}", first.span)
        return type

    # Attributes

    def parse_optional_attribute(self) -> Attribute | None:
        return self._nested(super().parse_optional_attribute)

    def parse_optional_dictionary_attr_dict(self) -> dict[str, Attribute]:
        if self._parser_state.current_token.text != "{":
            return {}
        return super().parse_optional_dictionary_attr_dict()

    def _parse_attribute_entry(self) -> tuple[str, Attribute]:
        if self._current_token.text == '""':
            self.raise_error("an attribute's name cannot be empty")
        return super()._parse_attribute_entry()

    def _parse_builtin_affine_map(self) -> AffineMapAttr:
        flat = _FLAT_MAP.match(self.lexer.input.content, self.pos)
        if flat is None:
            return super()._parse_builtin_affine_map()
        if flat[0] in self._maps:
            self._resume_from(flat.end())
        else:
            self._maps[flat[0]] = super()._parse_builtin_affine_map()
        return self._maps[flat[0]]

    def parse_affine_map(self) -> AffineMap:
        return BoundedAffineParser(self._parser_state).parse_affine_map()

    def parse_affine_set(self) -> AffineSet:
        return BoundedAffineParser(self._parser_state).parse_affine_set()

    def _parse_location(self) -> LocationAttr:
        return self._nested(lambda: parse_location(self, self._parse_location))

    # Ops

    def _parse_op_result(self) -> Any:
        span, count = super()._parse_op_result()
        if count == 0:
            self.raise_error("a name stands for at least one result", span)
        return span, count

    def _parse_optional_block_arg_list(self, block: Block) -> Block | None:
        def parse_argument() -> None:
            argument = self.parse_argument()
            value = block.insert_arg(argument.type, len(block.args), self.parse_optional_location())
            self._register_ssa_definition(argument.name.text[1:], (value,), argument.name)

        self.parse_optional_comma_separated_list(self.Delimiter.PAREN, parse_argument)
        return block

    def parse_optional_successor(self) -> Block | None:
        label = self._parse_optional_token(MLIRTokenKind.CARET_IDENT)
        return None if label is None else self._get_block_from_name(label.span)

    def _parse_block(self) -> Block:
        """Parses a block. xDSL fails on a numeric label, and misses some that are defined twice."""
        label = self._parse_token(MLIRTokenKind.CARET_IDENT, "expected an op, a block or `}`")
        name = label.text[1:]
        block = self._get_block_from_name(label.span)
        if self.forward_block_references.pop(name, None) is None:
            self.raise_error(f"the block {label.text} is defined twice", label.span)
        self._parse_optional_block_arg_list(block)
        self.parse_characters(":")
        self._parse_block_body(block)
        return block

    def _parse_generic_operation(self, op_type: type[Operation]) -> Operation:
        start = self.pos
        op = super()._parse_generic_operation(op_type)
        if isinstance(op, UnregisteredOp) and not _OP_NAME.fullmatch(op.op_name.data):
            self.raise_error("an op's name is made of letters, digits and `_$.-`", start - 1)
        if definition := definition_of(op.name):
            definition.claim_properties(op.attributes, op.properties)
        return op
