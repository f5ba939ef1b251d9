"""The syntax of a node's ports and clock clause, the only place where carriers have names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, runtime_checkable

from xdsl.ir import Attribute, SSAValue
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.lexer import Span

from lus.base.suggest import did_you_mean
from lus.ops.attributes import ClockAttr, Sampling, Side, parse_clock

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

    def label(self, step: Sampling) -> str:
        return (self.input_labels if step.side is Side.INPUT else self.output_labels)[step.position]

    def clock_text(self, clock: ClockAttr) -> str:
        return clock.text(lambda step: f"%{self.label(step)}")


class _ParsedPort(NamedTuple):
    label: str | None
    type: Attribute
    attributes: Mapping[str, Attribute]


@runtime_checkable
class RecoveringParser(Protocol):
    def reject_signature(self, message: str, span: Span, help: str | None) -> None:
        """Reports the fault and goes on to the body."""


def default_labels(count: int) -> list[str]:
    return [f"out{n}" for n in range(count)]


def parse(parser: Parser) -> tuple[Header, list[Parser.Argument]]:
    inputs = parser.parse_comma_separated_list(
        parser.Delimiter.PAREN, lambda: (parser.parse_argument(), parser.parse_optional_attr_dict())
    )
    arguments = [argument for argument, _ in inputs]
    outputs = _parse_outputs(parser) if parser.parse_optional_punctuation("->") else []
    header = Header(
        [argument.name.text[1:] for argument in arguments],
        [port.label or f"out{n}" for n, port in enumerate(outputs)],
        [argument.type for argument in arguments],
        [port.type for port in outputs],
        None,
    )
    stated = [attributes for _, attributes in inputs] + [port.attributes for port in outputs]
    header.attributes = dict(zip(header.input_labels + header.output_labels, stated, strict=True))
    if parser.parse_optional_keyword("clock"):
        header.clocks = _parse_clause(parser, header)
    return header, arguments


def _parse_outputs(parser: Parser) -> list[_ParsedPort]:
    def output() -> tuple[str | None, Attribute]:
        if named := parser.parse_optional_argument():
            return named.name.text[1:], named.type
        return None, parser.parse_type()

    outputs = parser.parse_optional_comma_separated_list(
        parser.Delimiter.PAREN, lambda: _ParsedPort(*output(), parser.parse_optional_attr_dict())
    )
    # Without parentheses, a brace opens the body.
    return [_ParsedPort(*output(), {})] if outputs is None else outputs


def _parse_clause(parser: Parser, header: Header) -> Clocks | None:
    ports = {label: (Side.OUTPUT, n) for n, label in enumerate(header.output_labels)}
    ports |= {label: (Side.INPUT, n) for n, label in enumerate(header.input_labels)}
    unknown: list[Span] = []

    def carrier() -> tuple[Side, int]:
        name = parser.parse_unresolved_operand("expected a port's name")
        if name.operand_name not in ports or name.index:
            unknown.append(name.span)
        return ports.get(name.operand_name, (Side.INPUT, 0))

    def clock() -> ClockAttr:
        return ClockAttr(tuple(Sampling(*at, sign) for at, sign in parse_clock(parser, carrier)))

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
