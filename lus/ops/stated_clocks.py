"""The ops that spell a clock out: for a value, and for the records of clocked IR."""

from collections.abc import Iterable, Sequence
from typing import ClassVar, Self

from xdsl.dialects.builtin import ArrayAttr, IntegerAttr, UnitAttr, i1, i64
from xdsl.ir import SSAValue
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer

from lus.base.cases import Case
from lus.base.spelled import is_ir
from lus.ops.attributes import parse_clock
from lus.ops.base import LusOp, Value, print_result_type
from lus.ops.carriers import (
    case_properties,
    parse_value_case,
    print_case,
    require_case,
    require_stored_case,
    resolve_case,
    stored_case,
)


def _stored(values: Iterable[bool | int]) -> ArrayAttr[IntegerAttr]:
    return ArrayAttr(IntegerAttr(int(v), i1 if isinstance(v, bool) else i64) for v in values)


def _value_of(stored: IntegerAttr) -> bool | int:
    return bool(stored.value.data) if stored.type == i1 else stored.value.data


@irdl_op_definition
class OnClockOp(LusOp):
    """`%x`, which must be on the stated clock."""

    name = "lus.on_clock"
    USAGE: ClassVar[str] = "%y = lus.on_clock (base on %c) %x : f32"

    value = operand_def()
    carriers = var_operand_def()
    result = result_def()
    polarities = prop_def(ArrayAttr[IntegerAttr])

    def __init__(self, value: Value, steps: Sequence[tuple[Value, bool | int]] = ()) -> None:
        super().__init__(
            operands=[value, [carrier for carrier, _ in steps]],
            result_types=[SSAValue.get(value).type],
            properties={"polarities": _stored(value for _, value in steps)},
        )

    @property
    def steps(self) -> list[Case[SSAValue]]:
        """The cases of the stated clock, from `base` inwards."""
        pairs = zip(self.carriers, self.polarities, strict=True)
        return [Case(carrier, _value_of(stated)) for carrier, stated in pairs]

    @property
    def is_declaration(self) -> bool:
        """Whether it only holds a Lustre variable to its declared clock, and passes nothing on."""
        return not is_ir(self) and self.result.first_use is None

    def restate(self, steps: Sequence[Case[SSAValue]]) -> None:
        """Changes the stated clock."""
        self.operands = [self.value, *(carrier for carrier, _ in steps)]
        self.polarities = _stored(value for _, value in steps)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        with parser.in_parens():
            cases = parse_clock(
                parser, lambda: parser.parse_unresolved_operand("expected a carrier")
            )
        steps = [resolve_case(parser, case) for case in cases]
        value = parser.parse_unresolved_operand("expected an operand")
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":", " before the type")
        op = cls(parser.resolve_operand(value, parser.parse_type()), steps)
        op.attributes |= attributes
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(" (base")
        for case in self.steps:
            printer.print_string(" on ")
            print_case(printer, case)
        printer.print_string(") ")
        printer.print_operand(self.value)
        print_result_type(printer, self)

    def verify_(self) -> None:
        if len(self.polarities) != len(self.carriers):
            self.reject("lus.on_clock needs one polarity for each carrier")
        for case in self.steps:
            require_case(self, case)
        self.require_result_type(self.value)


@irdl_op_definition
class SubclockOp(LusOp):
    """Gives a clock the number by which clocked IR refers to it. `base` is 0."""

    name = "lus.subclock"
    USAGE: ClassVar[str] = "lus.subclock 2 is 1 on [not] %c"

    carrier = operand_def()
    number = prop_def(IntegerAttr.constr(i64))
    within = prop_def(IntegerAttr.constr(i64))
    negated = opt_prop_def(UnitAttr)
    equals = opt_prop_def(IntegerAttr.constr(i64))

    def __init__(self, number: int, within: int, case: Case[SSAValue]) -> None:
        numbers = {"number": IntegerAttr(number, i64), "within": IntegerAttr(within, i64)}
        super().__init__(operands=[case.carrier], properties=numbers | case_properties(case.value))

    @property
    def case(self) -> Case[SSAValue]:
        return stored_case(self)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        number = parser.parse_integer(allow_boolean=False)
        parser.parse_keyword("is")
        within = parser.parse_integer(allow_boolean=False)
        parser.parse_keyword("on")
        op = cls(number, within, parse_value_case(parser))
        op.attributes |= parser.parse_optional_attr_dict()
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(f" {self.number.value.data} is {self.within.value.data} on ")
        print_case(printer, self.case)
        printer.print_op_attributes(self.attributes)

    def verify_(self) -> None:
        require_stored_case(self)
