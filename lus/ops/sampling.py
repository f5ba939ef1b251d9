"""The ops that move between clocks."""

from collections.abc import Sequence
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

from lus.base.cases import Case, cases_of
from lus.ops.attributes import parse_clock
from lus.ops.base import LusOp, StreamOp, Value, print_result_type


@irdl_op_definition
class WhenOp(StreamOp):
    """`%x`, on the ticks where `%c` is true (or false, with `not`)."""

    name = "lus.when"
    USAGE: ClassVar[str] = "%y = lus.when [not] %c %x : f32"
    CARRIERS: ClassVar[int] = 1
    DATA: ClassVar[int] = 1

    carrier = operand_def()
    value = operand_def()
    result = result_def()
    negated = opt_prop_def(UnitAttr)

    def __init__(self, carrier: Value, value: Value, polarity: bool = True) -> None:
        super().__init__(
            operands=[carrier, value],
            result_types=[SSAValue.get(value).type],
            properties={"negated": None if polarity else UnitAttr()},
        )

    @property
    def polarity(self) -> bool:
        return self.negated is None

    @property
    def case(self) -> Case[SSAValue]:
        return Case(self.carrier, self.polarity)


@irdl_op_definition
class MergeOp(StreamOp):
    """Whichever is present of `%t`, which is on `%c`, and `%f`, which is on `not %c`."""

    name = "lus.merge"
    USAGE: ClassVar[str] = "%y = lus.merge %c %t %f : f32"
    CARRIERS: ClassVar[int] = 1
    DATA: ClassVar[int] = 2

    carrier = operand_def()
    if_true = operand_def()
    if_false = operand_def()
    result = result_def()

    def __init__(self, carrier: Value, if_true: Value, if_false: Value) -> None:
        super().__init__(
            operands=[carrier, if_true, if_false], result_types=[SSAValue.get(if_true).type]
        )

    @property
    def branches(self) -> list[tuple[Case[SSAValue], SSAValue]]:
        """Each case of the carrier, with the operand that is present in it."""
        return list(zip(cases_of(self.carrier), (self.if_true, self.if_false), strict=True))


@irdl_op_definition
class OnClockOp(LusOp):
    """`%x`, which must be on the stated clock."""

    name = "lus.on_clock"
    USAGE: ClassVar[str] = "%y = lus.on_clock (base on %c) %x : f32"

    value = operand_def()
    carriers = var_operand_def()
    result = result_def()
    polarities = prop_def(ArrayAttr[IntegerAttr])

    def __init__(self, value: Value, steps: Sequence[tuple[Value, bool]] = ()) -> None:
        super().__init__(
            operands=[value, [carrier for carrier, _ in steps]],
            result_types=[SSAValue.get(value).type],
            properties={"polarities": ArrayAttr(IntegerAttr.from_bool(p) for _, p in steps)},
        )

    @property
    def steps(self) -> list[Case[SSAValue]]:
        """The cases of the stated clock, from `base` inwards."""
        pairs = zip(self.carriers, self.polarities, strict=True)
        return [Case(carrier, bool(stated.value.data)) for carrier, stated in pairs]

    def restate(self, steps: Sequence[Case[SSAValue]]) -> None:
        """Changes the stated clock."""
        self.operands = [self.value, *(carrier for carrier, _ in steps)]
        self.polarities = ArrayAttr(IntegerAttr.from_bool(p) for _, p in steps)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        with parser.in_parens():
            steps = parse_clock(parser, lambda: parser.parse_operand(i1, msg="expected a carrier"))
        value = parser.parse_unresolved_operand("expected an operand")
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":", " before the type")
        op = cls(parser.resolve_operand(value, parser.parse_type()), steps)
        op.attributes |= attributes
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(" (base")
        for case in self.steps:
            printer.print_string(" on " if case.value else " on not ")
            printer.print_operand(case.carrier)
        printer.print_string(") ")
        printer.print_operand(self.value)
        print_result_type(printer, self)

    def verify_(self) -> None:
        if len(self.polarities) != len(self.carriers):
            self.reject("lus.on_clock needs one polarity for each carrier")
        for carrier in self.carriers:
            self.require_flag(carrier, "carrier")
        self.require_result_type(self.value)


@irdl_op_definition
class SubclockOp(LusOp):
    """Gives a clock the number by which clocked IR refers to it. `base` is 0."""

    name = "lus.subclock"
    USAGE: ClassVar[str] = "lus.subclock 2 is 1 on [not] %c"

    carrier = operand_def(i1)
    number = prop_def(IntegerAttr.constr(i64))
    within = prop_def(IntegerAttr.constr(i64))
    negated = opt_prop_def(UnitAttr)

    assembly_format = "$number `is` $within `on` (`not` $negated^)? $carrier attr-dict"

    def __init__(self, number: int, within: int, case: Case[SSAValue]) -> None:
        properties = {
            "number": IntegerAttr(number, i64),
            "within": IntegerAttr(within, i64),
            "negated": None if case.value else UnitAttr(),
        }
        super().__init__(operands=[case.carrier], properties=properties)

    @property
    def case(self) -> Case[SSAValue]:
        return Case(self.carrier, self.negated is None)
