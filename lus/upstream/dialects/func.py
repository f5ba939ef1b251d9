"""The func dialect: `func`, `call` and `return`."""

from collections.abc import Iterable, Sequence
from typing import Any

from xdsl.dialects.builtin import (
    ArrayAttr,
    DictionaryAttr,
    FunctionType,
    StringAttr,
    SymbolRefAttr,
    UnregisteredOp,
)
from xdsl.ir import Attribute, Operation, Region
from xdsl.parser import Parser
from xdsl.printer import Printer

from lus.upstream import syntax, templates
from lus.upstream.checks import UNIT, Constraint, array_of, expect_types, fail, instance_of, listed
from lus.upstream.classes import CarriedOp
from lus.upstream.definition import ANY, OpDefinition
from lus.upstream.syntax import Draft, Syntax
from lus.upstream.templates import ATTRIBUTES, FUNCTION_TYPE, OPERANDS, Template

_UNVERIFIED = (UnregisteredOp, CarriedOp)
_VISIBILITIES = ("public", "private", "nested")
_IN_SIGNATURE = ("sym_name", "sym_visibility", "function_type", "arg_attrs", "res_attrs")
Port = tuple[Attribute, dict[str, Attribute]]


class _Function(Syntax):
    """The syntax `func.func private @f(%x: A {a.b}) -> (R) attributes {…} { … }`."""

    def parse(self, parser: Parser, draft: Draft) -> None:
        if visibility := parser.parse_optional_keyword_in(_VISIBILITIES):
            draft.properties["sym_visibility"] = StringAttr(visibility)
        draft.properties["sym_name"] = parser.parse_symbol_name()
        named: list[Parser.Argument] = []
        inputs = parser.parse_comma_separated_list(
            parser.Delimiter.PAREN, lambda: _parse_input(parser, named)
        )
        if 0 < len(named) < len(inputs):
            parser.raise_error("name every argument, or none", draft.start)
        outputs = _parse_outputs(parser)
        types = ([type for type, _ in ports] for ports in (inputs, outputs))
        draft.properties["function_type"] = FunctionType.from_lists(*types)
        for name, ports in (("arg_attrs", inputs), ("res_attrs", outputs)):
            if any(attributes for _, attributes in ports):
                draft.properties[name] = ArrayAttr(DictionaryAttr(found) for _, found in ports)
        if parser.parse_optional_keyword("attributes"):
            draft.attributes = parser.parse_optional_attr_dict()
        start = parser.pos
        body = parser.parse_optional_region(named or None)
        if body is not None and body.first_block is None:
            parser.raise_error(
                "a function's body ends in func.return; a declaration has none", start
            )
        draft.regions = [Region() if body is None else body]

    def print(self, printer: Printer, op: Operation) -> None:
        properties: dict[str, Any] = op.properties
        type = properties["function_type"]
        entry = op.regions[0].first_block
        if "sym_visibility" in properties:
            printer.print_string(f" {properties['sym_visibility'].data}")
        printer.print_string(" ")
        printer.print_symbol_name(properties["sym_name"])
        inputs = type.inputs.data if entry is None else entry.args
        _print_ports(printer, inputs, properties.get("arg_attrs"))
        if "res_attrs" in properties and type.outputs.data:
            printer.print_string(" -> ")
            _print_ports(printer, type.outputs.data, properties["res_attrs"])
        else:
            bare = not any(isinstance(output, FunctionType) for output in type.outputs)
            syntax.print_arrow_types(printer, type.outputs.data, bare)
        printer.print_op_attributes(syntax.other_attributes(op, _IN_SIGNATURE), print_keyword=True)
        if entry is not None:
            printer.print_string(" ")
            printer.print_region(op.regions[0], False, False)


def _parse_input(parser: Parser, named: list[Parser.Argument]) -> Port:
    argument = parser.parse_optional_argument()
    type = parser.parse_type() if argument is None else argument.type
    attributes = parser.parse_optional_attr_dict()
    location = parser.parse_optional_location()
    if argument is not None:
        argument.location = location
        named.append(argument)
    return type, attributes


def _parse_outputs(parser: Parser) -> list[Port]:
    if not parser.parse_optional_characters("->"):
        return []
    ports: list[Port] | None = parser.parse_optional_comma_separated_list(
        parser.Delimiter.PAREN, lambda: (parser.parse_type(), parser.parse_optional_attr_dict())
    )
    return [(parser.parse_type(), {})] if ports is None else ports


def _print_ports(
    printer: Printer, ports: Sequence[Any], attributes: Iterable[DictionaryAttr] | None
) -> None:
    """Prints types or block arguments in parentheses, each with its attributes."""
    dictionaries = iter(attributes or ())

    def print_port(port: Any) -> None:
        if not isinstance(port, Attribute):
            printer.print_ssa_value(port)
            printer.print_string(": ")
        printer.print_attribute(port if isinstance(port, Attribute) else port.type)
        if (dictionary := next(dictionaries, None)) is not None:
            printer.print_op_attributes(dictionary.data)

    with printer.in_parens():
        printer.print_list(ports, print_port)


def _check_function(op: Operation) -> None:
    properties: dict[str, Any] = op.properties
    type = properties["function_type"]
    name = properties["sym_name"].data
    for key, ports in (("arg_attrs", type.inputs), ("res_attrs", type.outputs)):
        if key in properties and len(properties[key]) != len(ports):
            fail(f"the `{key}` of func.func @{name} must hold {len(ports)} dictionaries")
        if any("." not in word for found in properties.get(key, ()) for word in found.data):
            fail("an attribute of a func.func's argument or result needs a dialect, as in `a.b`")
    entry = op.regions[0].first_block
    if entry is None:
        if properties.get("sym_visibility", StringAttr("public")).data == "public":
            fail(f"a function with no body is declared private: `func.func private @{name}`")
        return
    expect_types(op, "body's arguments", entry.arg_types, type.inputs.data)
    for block in op.regions[0].blocks:
        end = block.last_op
        if end is None or not (end.name == "func.return" or isinstance(end, _UNVERIFIED)):
            fail(f"the body of func.func @{name} must end in func.return")
        if (block is entry) != (block.first_use is None):
            fail(f"in func.func @{name}, a branch must reach every block but the first")


def _check_return(op: Operation) -> None:
    function = op.parent_op()
    type = None if function is None else function.properties.get("function_type")
    if isinstance(type, FunctionType) and op.operand_types != type.outputs.data:
        found = listed(op.operand_types)
        fail(f"this func.return gives {found}, but its function returns {listed(type.outputs)}")


_DICTIONARIES = array_of(instance_of(DictionaryAttr, ""), "a list of dictionaries")
_HINTS = {"arg_attrs": _DICTIONARIES, "res_attrs": _DICTIONARIES, "no_inline": UNIT}
_NAME = Constraint("a name", lambda x: isinstance(x, StringAttr) and x.data != "")
_CALLEE = Constraint(
    "a function's name, such as @f",
    lambda x: isinstance(x, SymbolRefAttr) and not x.nested_references.data,
)
_VISIBILITY = Constraint(
    "public, private or nested", lambda x: isinstance(x, StringAttr) and x.data in _VISIBILITIES
)
_CALL = Template(
    *(" ", templates.attribute("callee"), "(", OPERANDS, ")", ATTRIBUTES, " : ", FUNCTION_TYPE),
    types=templates.as_written,
)

OPS = {
    "func.func": OpDefinition(
        _Function(),
        _check_function,
        operands=0,
        results=0,
        regions=1,
        required={"sym_name": _NAME, "function_type": instance_of(FunctionType, "a function type")},
        optional=_HINTS | {"sym_visibility": _VISIBILITY},
        pure=False,
    ),
    # Whether a call matches its callee is for whoever knows the module's symbols.
    "func.call": OpDefinition(
        _CALL, lambda _: None, ANY, ANY, required={"callee": _CALLEE}, optional=_HINTS, pure=False
    ),
    "func.return": OpDefinition(
        templates.YIELD, _check_return, ANY, 0, parents="func.func".__eq__, pure=False
    ),
}
