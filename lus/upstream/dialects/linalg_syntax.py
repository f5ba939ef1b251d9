"""The custom forms of linalg's ops, all built around `ins(…) outs(…)`."""

from collections import deque
from typing import Any

from xdsl.dialects.builtin import AffineMapAttr, ArrayAttr, DictionaryAttr, StringAttr, TensorType
from xdsl.dialects.linalg.attrs import IteratorTypeAttr
from xdsl.ir import Attribute, Block, Operation, Region
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from lus.upstream import syntax, templates
from lus.upstream.attributes import SEGMENTS, segments
from lus.upstream.classes import op_class
from lus.upstream.definition import CACHED_MAPS
from lus.upstream.dialects.linalg_bodies import elements_of, has_implicit_body, implicit_body
from lus.upstream.dialects.linalg_rules import check_header
from lus.upstream.named import NAMED
from lus.upstream.structured import default_maps, indexing_maps, input_count
from lus.upstream.syntax import Draft, Syntax, other_attributes
from lus.upstream.tables import definition_of

ITERATORS = {"parallel": IteratorTypeAttr.parallel(), "reduction": IteratorTypeAttr.reduction()}


def _parse_operands(parser: Parser, draft: Draft) -> None:
    for word in ("ins", "outs"):
        values = []
        if parser.parse_optional_keyword(word):
            with parser.in_parens():
                values = syntax.parse_typed_operands(parser)
        elif word == "outs":
            parser.raise_error("expected `outs(…)`")
        draft.values += values
        draft.groups.append(len(values))


def _print_operands(printer: Printer, op: Operation) -> None:
    count = input_count(op)
    for word, values in (("ins", op.operands[:count]), ("outs", op.operands[count:])):
        if values:
            with printer.delimited(f" {word}(", ")"):
                syntax.print_typed_operands(printer, values)


def _parse_assigned(parser: Parser, draft: Draft, name: str) -> None:
    if parser.parse_optional_keyword(name):
        parser.parse_characters("=")
        draft.properties[name] = parser.parse_attribute()


def _add_implicit_body(op: Operation) -> None:
    """Fills in an op's body. A malformed op gets none, and its verifier says why."""
    definition = definition_of(op.name)
    assert definition is not None
    try:
        definition.verify_outline(op)
        check_header(op)
        implicit_body(op).move_blocks(op.regions[0])
    except VerifyException:
        pass


class Yield(Syntax):
    """The syntax `linalg.yield %a {…} : A`. Other yields have their attributes first."""

    def parse(self, parser: Parser, draft: Draft) -> None:
        operands = syntax.parse_operands(parser)
        draft.attributes = parser.parse_optional_attr_dict()
        if operands:
            parser.parse_characters(":")
            draft.values = syntax.resolve(parser, operands, syntax.parse_types(parser), draft.start)

    def print(self, printer: Printer, op: Operation) -> None:
        printer.print_string(" " if op.operands else "")
        printer.print_list(op.operands, printer.print_ssa_value)
        printer.print_op_attributes(op.attributes)
        printer.print_string(" : " if op.operands else "")
        printer.print_list(op.operand_types, printer.print_attribute)


class Generic(Syntax):
    """The syntax `linalg.generic {indexing_maps = …, …} ins(…) outs(…) { … } -> T`."""

    def parse(self, parser: Parser, draft: Draft) -> None:
        start = parser.pos
        traits = parser.parse_attribute()
        if not isinstance(traits, DictionaryAttr):
            parser.raise_error("expected `{indexing_maps = […], iterator_types = […]}`", start)
        draft.attributes = dict(traits.data)
        if isinstance(iterators := draft.attributes.get("iterator_types"), ArrayAttr):
            draft.attributes["iterator_types"] = ArrayAttr(map(_iterator, iterators.data))
        _parse_operands(parser, draft)
        draft.properties[SEGMENTS] = segments(*draft.groups)
        if parser.parse_optional_keyword("attrs"):
            parser.parse_characters("=")
            draft.attributes |= parser.parse_optional_attr_dict()
        draft.regions = [parser.parse_region()]
        draft.result_types = syntax.parse_arrow_types(parser)

    def print(self, printer: Printer, op: Operation) -> None:
        traits: dict[str, Any] = {k: v for k, v in sorted(op.properties.items()) if k != SEGMENTS}
        words = (StringAttr(str(iterator.data)) for iterator in traits["iterator_types"])
        printer.print_op_attributes(traits | {"iterator_types": ArrayAttr(words)})
        _print_operands(printer, op)
        printer.print_string(" attrs =" if op.attributes else "")
        printer.print_op_attributes(op.attributes)
        printer.print_string(" ")
        printer.print_region(op.regions[0])
        syntax.print_arrow_types(printer, op.result_types, bare=True)


def _iterator(word: Attribute) -> Attribute:
    """Turns a loop's kind from a string to an attribute. Anything else is the verifier's."""
    return ITERATORS.get(word.data, word) if isinstance(word, StringAttr) else word


class NamedOp(Syntax):
    """The syntax `linalg.matmul indexing_maps = […] {…} ins(…) outs(…) -> T`."""

    def parse(self, parser: Parser, draft: Draft) -> None:
        for name in ("kind", "indexing_maps"):
            _parse_assigned(parser, draft, name)
        draft.attributes = parser.parse_optional_attr_dict()
        _parse_operands(parser, draft)
        draft.properties[SEGMENTS] = segments(*draft.groups)
        draft.attributes |= parser.parse_optional_attr_dict()
        draft.result_types = syntax.parse_arrow_types(parser)
        draft.regions = [Region()]

    def complete(self, op: Operation) -> None:
        _add_implicit_body(op)
        takes_maps = "indexing_maps" in NAMED[op.name].properties
        if takes_maps and op.regions[0].first_block is not None:
            op.properties["indexing_maps"] = ArrayAttr(map(AffineMapAttr, indexing_maps(op)))

    def can_print(self, op: Operation) -> bool:
        return has_implicit_body(op)

    def print(self, printer: Printer, op: Operation) -> None:
        if "kind" in op.properties:
            printer.print_string(f" kind={op.properties['kind']}")
        if op.name == "linalg.contract" or not _has_usual_maps(op):
            printer.print_string(" indexing_maps = ")
            printer.print_attribute(op.properties["indexing_maps"])
        unlisted = (SEGMENTS, CACHED_MAPS, "kind", "indexing_maps")
        printer.print_op_attributes(other_attributes(op, unlisted))
        _print_operands(printer, op)
        syntax.print_arrow_types(printer, op.result_types, bare=True)


def _has_usual_maps(op: Operation) -> bool:
    return indexing_maps(op) == default_maps(op)


class DestinationStyle(Syntax):
    """The syntax `linalg.reduce ins(…) outs(…) dimensions = [1] (%x: T, %sum: T) { … }`.

    The results are like the outputs. A body of one op may be given by its name instead:
    `linalg.reduce { arith.addf } ins(…) …`.
    """

    def __init__(self, axes: str | None, has_body: bool) -> None:
        self._axes = axes
        self._has_body = has_body

    def parse(self, parser: Parser, draft: Draft) -> None:
        payload = _parse_payload(parser) if self._has_body else None
        _parse_operands(parser, draft)
        inputs, outputs = draft.groups
        if outputs != (inputs if draft.name == "linalg.reduce" else 1):
            parser.raise_error(f"{draft.name} cannot have {outputs} outputs here", draft.start)
        types = [value.type for value in draft.values]
        draft.result_types = [type for type in types[inputs:] if isinstance(type, TensorType)]
        if self._axes is not None:
            parser.parse_keyword(self._axes)
            parser.parse_characters("=")
            templates.numbers(self._axes).parse(parser, draft)
        draft.attributes = parser.parse_optional_attr_dict()
        if payload is not None:
            draft.regions = [_short_body(draft, elements_of(types), *payload)]
        else:
            draft.regions = [_parse_body(parser) if self._has_body else Region()]

    def complete(self, op: Operation) -> None:
        block = op.regions[0].first_block
        if not self._has_body:
            _add_implicit_body(op)
        elif op.name == "linalg.map" and block and len(block.args) == len(op.operands) - 1:
            # Before MLIR 22 the body took no element of the output.
            block.insert_arg(elements_of(op.operand_types)[-1], len(block.args))

    def can_print(self, op: Operation) -> bool:
        return self._has_body or has_implicit_body(op)

    def print(self, printer: Printer, op: Operation) -> None:
        _print_operands(printer, op)
        if self._axes is not None:
            printer.print_string(f" {self._axes} = ")
            templates.numbers(self._axes).print(printer, op, deque())
        printer.print_op_attributes(op.attributes)
        if self._has_body:
            with printer.delimited(" (", ") "):
                printer.print_list(op.regions[0].block.args, printer.print_block_argument)
            printer.print_region(op.regions[0], print_entry_block_args=False)


def _parse_body(parser: Parser) -> Region:
    def parse_argument() -> Parser.Argument:
        argument = parser.parse_argument()
        argument.location = parser.parse_optional_location()
        return argument

    arguments = parser.parse_comma_separated_list(parser.Delimiter.PAREN, parse_argument)
    return parser.parse_region(arguments)


def _parse_payload(parser: Parser) -> tuple[str, dict[str, Attribute]] | None:
    if not parser.parse_optional_characters("{"):
        return None
    start = parser.pos
    name = parser.parse_identifier()
    if definition_of(name) is None:
        parser.raise_error(f"there is no op `{name}` to apply here", start)
    attributes = parser.parse_optional_attr_dict()
    parser.parse_characters("}")
    return name, attributes


def _short_body(
    draft: Draft, elements: list[Attribute], name: str, attributes: dict[str, Attribute]
) -> Region:
    """Builds the body that `{ arith.addf }` stands for."""
    definition = definition_of(name)
    assert definition is not None
    properties: dict[str, Attribute] = {}
    definition.claim_properties(attributes, properties)
    block = Block(arg_types=elements)
    inputs = block.args[:-1]
    payload = op_class(name).create(
        operands=(*block.args[-1:], *inputs) if draft.name == "linalg.reduce" else inputs,
        result_types=elements[-1:],
        properties=properties,
        attributes=attributes,
    )
    block.add_ops([payload, op_class("linalg.yield").create(operands=payload.results)])
    return Region(block)
