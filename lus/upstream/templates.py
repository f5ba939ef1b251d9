"""Custom syntax as a template, stated once for both the parser and the printer.

    Template(OPERAND, "[", OPERANDS, "]", ATTRIBUTES, " : ", operand_type(0),
             types=lambda t: ([t, index, ...], [element_of(t)]))

A string is a token, with the spaces that are printed around it. `types` maps the types that are
written to those of the operands and results; `...` repeats the one before it, zero or more times.
"""

from collections import deque
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

from xdsl.dialects.builtin import DYNAMIC_INDEX, IntegerAttr, IntegerType, UnitAttr, i64
from xdsl.dialects.utils import print_dynamic_index_list
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer

from lus.upstream.attributes import SEGMENTS, integer_of, integers, integers_of, segments
from lus.upstream.syntax import (
    Draft,
    Syntax,
    other_attributes,
    parse_i64,
    parse_operand,
    parse_operands,
    parse_types,
    print_typed_operands,
    resolve,
)


class Piece(NamedTuple):
    """One part of a template: how to parse it, how to print it, and the property that it holds."""

    parse: Callable[[Parser, Draft], object]
    print: Callable[[Printer, Operation, deque[SSAValue]], object]
    """Takes the operands that it prints from the front of the queue."""
    property: str | None = None


Signature = Callable[..., tuple[Sequence[Any], Sequence[Attribute]]]


class Template(Syntax):
    """A syntax that is a row of pieces. If `segmented`, it also records its groups of operands."""

    def __init__(self, *pieces: Piece | str, types: Signature, segmented: bool = False) -> None:
        self._types = types
        self._segmented = segmented
        written = {piece.property for piece in pieces if isinstance(piece, Piece)} | {SEGMENTS}
        self._pieces = [
            _attributes(written) if x is ATTRIBUTES else _token(x) if isinstance(x, str) else x
            for x in pieces
        ]

    def parse(self, parser: Parser, draft: Draft) -> None:
        for piece in self._pieces:
            piece.parse(parser, draft)
        types, draft.result_types = self._types(*draft.written_types)
        if types and types[-1] is ...:
            types = [*types[:-2], *[types[-2]] * (len(draft.operands) + 2 - len(types))]
        draft.values = resolve(parser, draft.operands, types, draft.start)
        if self._segmented:
            draft.properties[SEGMENTS] = segments(*draft.groups)

    def print(self, printer: Printer, op: Operation) -> None:
        operands = deque(op.operands)
        for piece in self._pieces:
            piece.print(printer, op, operands)


# Pieces


def _token(text: str) -> Piece:
    token = text.strip()
    return Piece(
        lambda parser, _: token and parser.parse_characters(token),
        lambda printer, *_: printer.print_string(text),
    )


def _attributes(written: Collection[str | None]) -> Piece:
    return Piece(
        lambda parser, draft: draft.attributes.update(parser.parse_optional_dictionary_attr_dict()),
        lambda printer, op, _: printer.print_op_attributes(other_attributes(op, written)),
    )


ATTRIBUTES = _attributes(())
"""The attribute dictionary, with any property that no other piece writes."""


def _add_operands(draft: Draft, operands: list[UnresolvedOperand]) -> None:
    draft.operands += operands
    draft.groups.append(len(operands))


OPERAND = Piece(
    lambda parser, draft: _add_operands(draft, [parse_operand(parser)]),
    lambda printer, _, operands: printer.print_ssa_value(operands.popleft()),
)
OPERANDS = Piece(
    lambda parser, draft: _add_operands(draft, parse_operands(parser)),
    lambda printer, _, operands: printer.print_list(operands, printer.print_ssa_value),
)
"""All that remain."""
REGION = Piece(
    lambda parser, draft: draft.regions.append(parser.parse_region()),
    lambda printer, op, _: printer.print_region(op.regions[0]),
)
FUNCTION_TYPE = Piece(
    lambda parser, draft: draft.written_types.append(parser.parse_function_type()),
    lambda printer, op, _: printer.print_function_type(op.operand_types, op.result_types),
)


def as_written(type: Any) -> tuple[Sequence[Attribute], Sequence[Attribute]]:
    """Serves as the `types` of a template that ends in `FUNCTION_TYPE`."""
    return type.inputs.data, type.outputs.data


def _type(find: Callable[[Operation], SSAValue]) -> Piece:
    return Piece(
        lambda parser, draft: draft.written_types.append(parser.parse_type()),
        lambda printer, op, _: printer.print_attribute(find(op).type),
    )


def operand_type(position: int) -> Piece:
    return _type(lambda op: op.operands[position])


def result_type(position: int = 0) -> Piece:
    return _type(lambda op: op.results[position])


def optional(
    is_next: Callable[[Parser], bool], is_there: Callable[[Operation], bool], *parts: Piece | str
) -> Piece:
    """Makes a piece of `parts` that is parsed if `is_next`, and printed if `is_there`."""
    pieces = [_token(part) if isinstance(part, str) else part for part in parts]
    return Piece(
        lambda parser, draft: is_next(parser) and [x.parse(parser, draft) for x in pieces],
        lambda printer, op, rest: is_there(op) and [x.print(printer, op, rest) for x in pieces],
        next((piece.property for piece in pieces if piece.property), None),
    )


def next_is(*texts: str) -> Callable[[Parser], bool]:
    return lambda parser: parser._current_token.text in texts


def property_(
    name: str, parse: Callable[[Parser], Attribute], print: Callable[[Printer, Operation], object]
) -> Piece:
    return Piece(
        lambda parser, draft: draft.properties.update({name: parse(parser)}),
        lambda printer, op, _: print(printer, op),
        name,
    )


def attribute(name: str) -> Piece:
    return property_(
        name,
        lambda parser: parser.parse_attribute(),
        lambda printer, op: printer.print_attribute(op.properties[name]),
    )


def flag(word: str, name: str) -> Piece:
    """Makes a piece of one optional word, which stands for a unit property."""
    unit = property_(name, lambda _: UnitAttr(), lambda *_: None)
    return optional(next_is(word), lambda op: name in op.properties, f" {word}", unit)


def keyword(name: str, words: Sequence[str], type: IntegerType = i64) -> Piece:
    """Makes a piece for one of `words`, which is stored as its position."""

    def parse(parser: Parser) -> Attribute:
        word = parser._current_token.text.strip('"')
        if word not in words:
            parser.raise_error(f"expected one of {', '.join(words)}")
        parser._consume_token()
        return IntegerAttr(words.index(word), type)

    return property_(name, parse, lambda out, op: out.print_string(words[integer_of(op, name)]))


def number(name: str) -> Piece:
    return property_(
        name,
        lambda parser: IntegerAttr(parse_i64(parser), i64),
        lambda printer, op: printer.print_int(integer_of(op, name)),
    )


def numbers(name: str) -> Piece:
    """Makes a piece for a list such as `[1, 2]`."""
    return property_(
        name,
        lambda p: integers(p.parse_comma_separated_list(p.Delimiter.SQUARE, lambda: parse_i64(p))),
        lambda printer, op: printer.print_string(str(list(integers_of(op, name)))),
    )


def mixed(name: str) -> Piece:
    """Makes a piece for a list of numbers and operands, such as `[1, %n]`."""

    def parse(parser: Parser, draft: Draft) -> None:
        items = parser.parse_comma_separated_list(
            parser.Delimiter.SQUARE,
            lambda: parser.parse_optional_unresolved_operand() or parse_i64(parser),
        )
        _add_operands(draft, [item for item in items if not isinstance(item, int)])
        draft.properties[name] = integers(x if isinstance(x, int) else DYNAMIC_INDEX for x in items)

    def print(printer: Printer, op: Operation, operands: deque[SSAValue]) -> None:
        items = integers_of(op, name)
        values = [operands.popleft() for item in items if item == DYNAMIC_INDEX]
        print_dynamic_index_list(printer, DYNAMIC_INDEX, values, items)

    return Piece(parse, print, name)


TYPED_OPERANDS = Piece(
    lambda parser, draft: _parse_trailing_operands(parser, draft),
    lambda printer, _, operands: operands and _print_trailing_operands(printer, operands),
)
"""`%a, %b : A, B`, or nothing. It gives `types` one list."""


def _parse_trailing_operands(parser: Parser, draft: Draft) -> None:
    operands = parse_operands(parser)
    _add_operands(draft, operands)
    if operands:
        parser.parse_characters(":")
    draft.written_types.append(parse_types(parser) if operands else [])


def _print_trailing_operands(printer: Printer, operands: Sequence[SSAValue]) -> None:
    printer.print_string(" ")
    print_typed_operands(printer, operands)


YIELD = Template(ATTRIBUTES, TYPED_OPERANDS, types=lambda types: (types, []))
