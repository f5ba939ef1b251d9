"""The scf dialect: `if`, `for`, `while` and `index_switch`."""

from collections.abc import Sequence

from xdsl.dialects.builtin import UnitAttr, i1
from xdsl.dialects.utils import print_assignment
from xdsl.ir import Attribute, Block, BlockArgument, Operation, Region, SSAValue
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer

from lus.base.types import index
from lus.upstream import checks, syntax, templates
from lus.upstream.attributes import integers, integers_of
from lus.upstream.checks import expect_region, expect_type, expect_types, fail
from lus.upstream.classes import op_class
from lus.upstream.definition import ANY, AtLeast, OpDefinition
from lus.upstream.syntax import Draft, Syntax, parse_arrow_types, parse_operand, print_arrow_types

_YIELD = "scf.yield"
Assignment = tuple[Parser.UnresolvedArgument, UnresolvedOperand]


def _parse_body(parser: Parser, arguments: Sequence[Parser.Argument] | None = None) -> Region:
    """Parses a region, and adds the yield of nothing that the text may leave out."""
    region = parser.parse_region(arguments)
    if region.first_block is None:
        region.add_block(Block())
    block = region.blocks[-1]
    if block.last_op is None or not block.last_op.name.endswith((".yield", ".return")):
        block.add_op(op_class(_YIELD).create())
    return region


def _print_body(printer: Printer, region: Region) -> None:
    end = region.block.last_op
    says_something = end is not None and bool(end.operands or end.attributes)
    printer.print_string(" ")
    printer.print_region(region, False, False, says_something)


def _parse_assignments(parser: Parser) -> list[Assignment]:
    """Parses `(%a = %x, %b = %y)`."""

    def parse_one() -> Assignment:
        argument = parser.parse_argument(expect_type=False)
        parser.parse_characters("=")
        return argument, parse_operand(parser)

    return parser.parse_comma_separated_list(parser.Delimiter.PAREN, parse_one)


def _bind(
    parser: Parser, draft: Draft, assignments: Sequence[Assignment], types: Sequence[Attribute]
) -> list[Parser.Argument]:
    """Adds the assigned values to the op's operands, and returns the arguments that take them."""
    draft.values += syntax.resolve(parser, [value for _, value in assignments], types, draft.start)
    return [name.resolve(type) for (name, _), type in zip(assignments, types, strict=True)]


def _print_assignments(
    printer: Printer, arguments: Sequence[BlockArgument], values: Sequence[SSAValue]
) -> None:
    with printer.in_parens():
        pairs = zip(arguments, values, strict=True)
        printer.print_list(pairs, lambda pair: print_assignment(printer, *pair))


class _If(Syntax):
    """The syntax `scf.if %c -> (T) { … } else { … }`."""

    def parse(self, parser: Parser, draft: Draft) -> None:
        draft.values = [parser.resolve_operand(parse_operand(parser), i1)]
        draft.result_types = parse_arrow_types(parser)
        then = _parse_body(parser)
        has_else = parser.parse_optional_keyword("else")
        draft.regions = [then, _parse_body(parser) if has_else else Region()]
        draft.attributes = parser.parse_optional_attr_dict()

    def print(self, printer: Printer, op: Operation) -> None:
        printer.print_string(" ")
        printer.print_ssa_value(op.operands[0])
        print_arrow_types(printer, op.result_types)
        _print_body(printer, op.regions[0])
        if op.regions[1].first_block is not None:
            printer.print_string(" else")
            _print_body(printer, op.regions[1])
        printer.print_op_attributes(op.attributes)


class _For(Syntax):
    """The syntax `scf.for %i = %start to %stop step %step iter_args(%a = %x) -> (T) { … }`."""

    def parse(self, parser: Parser, draft: Draft) -> None:
        if parser.parse_optional_keyword("unsigned"):
            draft.properties["unsignedCmp"] = UnitAttr()
        counter = parser.parse_argument(expect_type=False)
        bounds = list[UnresolvedOperand]()
        for word in ("=", "to", "step"):
            parser.parse_characters(word)
            bounds.append(parse_operand(parser))
        carried: list[Assignment] = []
        if parser.parse_optional_keyword("iter_args"):
            carried = _parse_assignments(parser)
            draft.result_types = parse_arrow_types(parser)
        type = parser.parse_type() if parser.parse_optional_characters(":") else index
        draft.values = [parser.resolve_operand(bound, type) for bound in bounds]
        arguments = [counter.resolve(type), *_bind(parser, draft, carried, draft.result_types)]
        draft.regions = [_parse_body(parser, arguments)]
        draft.attributes = parser.parse_optional_attr_dict()

    def print(self, printer: Printer, op: Operation) -> None:
        counter, *carried = op.regions[0].block.args
        printer.print_string(" unsigned " if "unsignedCmp" in op.properties else " ")
        printer.print_ssa_value(counter)
        for word, bound in zip(("=", "to", "step"), op.operands, strict=False):
            printer.print_string(f" {word} ")
            printer.print_ssa_value(bound)
        if carried:
            printer.print_string(" iter_args")
            _print_assignments(printer, carried, op.operands[3:])
            print_arrow_types(printer, op.result_types)
        if counter.type != index:
            printer.print_string(f" : {counter.type}")
        _print_body(printer, op.regions[0])
        printer.print_op_attributes(op.attributes)


class _While(Syntax):
    """The syntax `scf.while (%a = %x) : (T) -> (U) { … } do { ^bb0(%b: U): … }`."""

    def parse(self, parser: Parser, draft: Draft) -> None:
        carried = _parse_assignments(parser) if parser._current_token.text == "(" else []
        parser.parse_characters(":")
        type = parser.parse_function_type()
        draft.result_types = type.outputs.data
        before = parser.parse_region(_bind(parser, draft, carried, type.inputs.data))
        parser.parse_keyword("do")
        draft.regions = [before, parser.parse_region()]
        if parser.parse_optional_keyword("attributes"):
            draft.attributes = parser.parse_optional_attr_dict()

    def print(self, printer: Printer, op: Operation) -> None:
        if op.operands:
            printer.print_string(" ")
            _print_assignments(printer, op.regions[0].block.args, op.operands)
        printer.print_string(" : ")
        printer.print_function_type(op.operand_types, op.result_types)
        printer.print_string(" ")
        printer.print_region(op.regions[0], print_entry_block_args=False)
        printer.print_string(" do ")
        printer.print_region(op.regions[1])
        printer.print_op_attributes(op.attributes, print_keyword=True)


class _Switch(Syntax):
    """The syntax `scf.index_switch %i -> T case 2 { … } default { … }`.

    The default, though written last, is the first region.
    """

    def parse(self, parser: Parser, draft: Draft) -> None:
        draft.values = [parser.resolve_operand(parse_operand(parser), index)]
        draft.attributes = parser.parse_optional_attr_dict()
        if parser.parse_optional_characters("->"):
            draft.result_types = syntax.parse_types(parser)
        cases: list[int] = []
        while parser.parse_optional_keyword("case"):
            cases.append(syntax.parse_i64(parser))
            draft.regions.append(_parse_body(parser))
        parser.parse_keyword("default")
        draft.regions.insert(0, _parse_body(parser))
        draft.properties["cases"] = integers(cases)

    def print(self, printer: Printer, op: Operation) -> None:
        printer.print_string(" ")
        printer.print_ssa_value(op.operands[0])
        printer.print_op_attributes(op.attributes)
        printer.print_string(" -> " if op.results else "")
        printer.print_list(op.result_types, printer.print_attribute)
        labels = [*(f"case {case}" for case in integers_of(op, "cases")), "default"]
        for label, region in zip(labels, (*op.regions[1:], op.regions[0]), strict=True):
            printer.print_string(f"\n{label} ")
            printer.print_region(region)


def _check_if(op: Operation) -> None:
    expect_type(op, "condition", op.operands[0].type, i1)
    then, otherwise = op.regions
    types = op.result_types
    expect_region(op, then, (), _YIELD, types, "first branch")
    if otherwise.first_block is not None:
        expect_region(op, otherwise, (), _YIELD, types, "else branch")
    elif types:
        fail("an scf.if with results needs an else branch")


def _check_for(op: Operation) -> None:
    counter, stop, step, *carried = op.operand_types
    if not checks.INTEGERS.holds(counter):
        fail(f"{op.name} counts in {checks.INTEGERS.description}, not {counter}")
    expect_types(op, "bounds and step", [counter, stop, step], [counter] * 3)
    expect_types(op, "results", op.result_types, carried)
    expect_region(op, op.regions[0], [counter, *carried], _YIELD, carried)


def _check_while(op: Operation) -> None:
    carried = op.operand_types
    passed = op.result_types
    expect_region(op, op.regions[0], carried, "scf.condition", [i1, *passed], "condition")
    expect_region(op, op.regions[1], passed, _YIELD, carried)


def _check_switch(op: Operation) -> None:
    expect_type(op, "operand", op.operands[0].type, index)
    cases = integers_of(op, "cases")
    if len(set(cases)) != len(cases):
        fail(f"{op.name} has the same case twice")
    if len(op.regions) != len(cases) + 1:
        fail(f"{op.name} needs a region for its default and one for each case")
    for case, region in zip((None, *cases), op.regions, strict=True):
        role = "default" if case is None else f"case {case}"
        expect_region(op, region, (), _YIELD, op.result_types, role)


_CONDITION = templates.Template(
    *("(", templates.OPERAND, ")", templates.ATTRIBUTES, templates.TYPED_OPERANDS),
    types=lambda types: ([i1, *types], []),
)

OPS = {
    "scf.if": OpDefinition(_If(), _check_if, 1, ANY, 2, pure=False),
    "scf.for": OpDefinition(
        _For(), _check_for, AtLeast(3), ANY, 1, optional={"unsignedCmp": checks.UNIT}, pure=False
    ),
    "scf.while": OpDefinition(_While(), _check_while, ANY, ANY, 2, pure=False),
    "scf.index_switch": OpDefinition(
        _Switch(), _check_switch, 1, ANY, AtLeast(1), {"cases": checks.I64_ARRAY}, pure=False
    ),
    "scf.condition": OpDefinition(
        _CONDITION, lambda _: None, AtLeast(1), 0, parents="scf.while".__eq__, pure=False
    ),
    _YIELD: OpDefinition(
        templates.YIELD,
        lambda _: None,
        ANY,
        0,
        parents=lambda name: name.startswith("scf."),
        pure=False,
    ),
}
