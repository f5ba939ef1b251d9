"""The syntax and checks of a carrier with its case: `%c`, `not %c` or `%mode = 2`."""

from xdsl.dialects.builtin import IntegerAttr, UnitAttr, i1, i64
from xdsl.ir import Attribute, Operation, ParametrizedAttribute, SSAValue
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer

from lus.base.cases import Case
from lus.base.spelled import spelled
from lus.base.types import INTEGERS
from lus.ops.attributes import parse_case
from lus.ops.base import LusOp


@irdl_attr_definition
class _UnstatedType(ParametrizedAttribute):
    """The type of an operand whose op does not spell it. It fits whatever the definition says."""

    name = "lus.unstated"

    def __eq__(self, other: object) -> bool:
        return True

    def __str__(self) -> str:
        return "an integer"

    def __hash__(self) -> int:
        return 0


def resolve_integer(parser: Parser, operand: UnresolvedOperand) -> SSAValue:
    """Looks up an integer of any width, which may be defined further down."""
    return parser.resolve_operand(operand, _UnstatedType())


def is_undefined(value: SSAValue) -> bool:
    """Whether `resolve_integer` never met a definition, which the parser has reported."""
    return isinstance(value.type, _UnstatedType)


def resolve_case(parser: Parser, case: Case[UnresolvedOperand]) -> Case[SSAValue]:
    if case.is_enumerated:
        return case.over(resolve_integer(parser, case.carrier))
    return case.over(parser.resolve_operand(case.carrier, i1))


def parse_value_case(parser: Parser) -> Case[SSAValue]:
    case = parse_case(parser, lambda: parser.parse_unresolved_operand("expected an operand"))
    return resolve_case(parser, case)


def print_case(printer: Printer, case: Case[SSAValue]) -> None:
    before, _, after = case.text("%").partition("%")
    printer.print_string(before)
    printer.print_operand(case.carrier)
    printer.print_string(after)


def case_properties(value: bool | int) -> dict[str, Attribute]:
    """How `lus.when` and `lus.subclock` store their case."""
    if isinstance(value, bool):
        return {} if value else {"negated": UnitAttr()}
    return {"equals": IntegerAttr(value, i64)}


def stored_case(op: Operation) -> Case[SSAValue]:
    """The inverse of `case_properties`, over the op's first operand."""
    number = op.properties.get("equals")
    if isinstance(number, IntegerAttr):
        return Case(op.operands[0], number.value.data)
    return Case(op.operands[0], "negated" not in op.properties)


def case_problem(name: str, type: Attribute, number: int) -> tuple[str, str | None] | None:
    """Says why a carrier of this type cannot have a numbered case, with help."""
    if type == i1:
        return f"{name} is an i1, so its cases have no numbers", f"write `{name}` or `not {name}`"
    if type not in INTEGERS:
        return f"{name} has the type {type}", "a carrier with numbered cases is an integer scalar"
    # MLIR's own switch tells cases apart by 32 bits.
    half = 256 ** min(INTEGERS[type], 4) // 2
    if not -half <= number < half:
        return f"the cases of {name} are from {-half} to {half - 1}, not {number}", None
    return None


def require_case(op: LusOp, case: Case[SSAValue]) -> None:
    """Rejects the op unless the carrier can have this case."""
    carrier = case.carrier
    if not case.is_enumerated:
        op.require_flag(carrier, "carrier")
    elif is_undefined(carrier):
        return
    elif problem := case_problem(spelled(carrier), carrier.type, case.value):
        op.reject(problem[0], carrier, problem[1])


def require_stored_case(op: LusOp) -> None:
    if "equals" in op.properties and "negated" in op.properties:
        op.reject("a numbered case cannot be negated")
    require_case(op, stored_case(op))
