"""The syntax of a node's ports and clock clause, the only place where carriers have names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple, Protocol, runtime_checkable

from xdsl.ir import Attribute, SSAValue
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.lexer import Span

from lus.base.locations import Part, PartKey
from lus.base.suggest import did_you_mean
from lus.ops.attributes import ClockAttr, PortPlace, Side, parse_clock

Clocks = tuple[list[ClockAttr], list[ClockAttr]]


@dataclass
class Header:
    input_labels: list[str]
    output_labels: list[str]
    input_types: Sequence[Attribute]
    output_types: Sequence[Attribute]
    clocks: Clocks | None
    attributes: dict[str, Mapping[str, Attribute]] = field(default_factory=dict)
    """By label: see `lus.ops.port_attributes`."""

    def label(self, port: PortPlace) -> str:
        return (self.input_labels if port.side is Side.INPUT else self.output_labels)[port.position]

    def clock_text(self, clock: ClockAttr) -> str:
        return clock.text(lambda port: f"%{self.label(port)}")


class _ParsedPort(NamedTuple):
    name: Span | None
    type: Attribute
    attributes: Mapping[str, Attribute]


@runtime_checkable
class RecoveringParser(Protocol):
    def reject_signature(self, message: str, span: Span, help: str | None) -> None:
        """Reports the fault and goes on to the body."""


def default_labels(number: int) -> list[str]:
    return [f"out{n}" for n in range(number)]


def parse(parser: Parser) -> tuple[Header, list[Parser.Argument]]:
    inputs = parser.parse_comma_separated_list(
        parser.Delimiter.PAREN, lambda: (parser.parse_argument(), parser.parse_optional_attr_dict())
    )
    arguments = [argument for argument, _ in inputs]
    outputs = _parse_outputs(parser) if parser.parse_optional_punctuation("->") else []
    header = Header(
        [argument.name.text[1:] for argument in arguments],
        [port.name.text[1:] if port.name else f"out{n}" for n, port in enumerate(outputs)],
        [argument.type for argument in arguments],
        [port.type for port in outputs],
        None,
    )
    stated = [attributes for _, attributes in inputs] + [port.attributes for port in outputs]
    header.attributes = dict(zip(header.input_labels + header.output_labels, stated, strict=True))
    names = [*(argument.name for argument in arguments), *(port.name for port in outputs)]
    for number, name in enumerate(names):
        if name is not None:
            _note(parser, (Part.PORT, number), range(name.start, name.end))
    start = parser.pos
    if parser.parse_optional_keyword("clock"):
        _note(parser, (Part.CLOCK_CLAUSE, 0), range(start, start + len("clock")))
        header.clocks = _parse_clause(parser, header)
    return header, arguments


def _note(parser: Parser, part: PartKey, extent: range) -> None:
    """Tells where a part of the header is, to a parser that keeps spans."""
    if note_part := getattr(parser, "note_part", None):
        note_part(part, extent)


def _parse_outputs(parser: Parser) -> list[_ParsedPort]:
    def output() -> tuple[Span | None, Attribute]:
        if named := parser.parse_optional_argument():
            return named.name, named.type
        return None, parser.parse_type()

    outputs = parser.parse_optional_comma_separated_list(
        parser.Delimiter.PAREN, lambda: _ParsedPort(*output(), parser.parse_optional_attr_dict())
    )
    # Without parentheses, a brace opens the body.
    return [_ParsedPort(*output(), {})] if outputs is None else outputs


def _parse_clause(parser: Parser, header: Header) -> Clocks | None:
    ports = {label: PortPlace(Side.OUTPUT, n) for n, label in enumerate(header.output_labels)}
    ports |= {label: PortPlace(Side.INPUT, n) for n, label in enumerate(header.input_labels)}
    unknown: list[Span] = []
    numbers = count()
    ends: list[int] = []

    def carrier() -> PortPlace:
        name = parser.parse_unresolved_operand("expected a port's name")
        if name.operand_name not in ports or name.index:
            unknown.append(name.span)
        ends.append(name.span.end)
        return ports.get(name.operand_name, PortPlace(Side.INPUT, 0))

    def clock() -> ClockAttr:
        start = parser.pos
        steps = parse_clock(parser, carrier)
        end = ends[-1] if steps else start + len("base")
        _note(parser, (Part.CLOCK, next(numbers)), range(start, end))
        return ClockAttr(tuple(steps))

    with parser.in_braces():
        parser.parse_keyword("lus.on_clock", " in a clock clause")
        with parser.in_parens():
            inputs = parser.parse_comma_separated_list(parser.Delimiter.PAREN, clock)
            parser.parse_punctuation("->", " before the clocks of the outputs")
            outputs = parser.parse_comma_separated_list(parser.Delimiter.PAREN, clock)
    if not unknown:
        return inputs, outputs
    name = unknown[0].text
    message = f"the signature names {name}, which is no port of this node"
    if not isinstance(parser, RecoveringParser):
        parser.raise_error(message, unknown[0])
    help = did_you_mean(name[1:], ports, "%{}") or f"make {name} an input or a named output"
    parser.reject_signature(message, unknown[0], help)
    return None


def print(printer: Printer, header: Header, arguments: Sequence[SSAValue]) -> None:
    def port(entry: tuple[str | None, Attribute]) -> None:
        if entry[0] is not None:
            printer.print_string(f"%{entry[0]}: ")
        printer.print_attribute(entry[1])
        printer.print_op_attributes(header.attributes.get(entry[0] or "", {}))

    for argument, label in zip(arguments, header.input_labels, strict=False):
        _reserve(printer, argument, label)
    labels: Sequence[str | None] = header.output_labels
    if labels == default_labels(len(labels)) and header.clocks is None and not header.attributes:
        labels = [None] * len(labels)
    with printer.in_parens():
        printer.print_list(zip(header.input_labels, header.input_types, strict=True), port)
    printer.print_string(" -> ")
    with printer.in_parens():
        printer.print_list(zip(labels, header.output_types, strict=True), port)
    if header.clocks is not None:
        inputs, outputs = (", ".join(map(header.clock_text, side)) for side in header.clocks)
        printer.print_string(f" clock {{ lus.on_clock (({inputs}) -> ({outputs})) }}")


def _reserve(printer: Printer, argument: SSAValue, label: str) -> None:
    """Makes any xDSL printer call `argument` by its label, and no other value so."""
    printer._ssa_values[argument] = label
    printer.ssa_names.setdefault(label, 1)
    stem, _, number = label.rpartition("_")
    if number.isdigit() and stem:
        printer.ssa_names[stem] = max(printer.ssa_names.get(stem, 0), int(number) + 1)
    elif label.isdigit():
        printer._next_valid_name_id[-1] = max(printer._next_valid_name_id[-1], int(label) + 1)
