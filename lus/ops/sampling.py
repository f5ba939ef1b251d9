"""The ops that move between clocks."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import ClassVar, Self

from xdsl.dialects.builtin import DenseArrayBase, IntegerAttr, UnitAttr, i1, i64
from xdsl.ir import SSAValue
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer

from lus.base.cases import Case, cases_of
from lus.base.spelled import spelled
from lus.ops.attributes import parse_case_number
from lus.ops.base import Value, print_spaced_operands
from lus.ops.carriers import (
    case_properties,
    parse_value_case,
    print_case,
    require_case,
    require_stored_case,
    resolve_integer,
    stored_case,
)
from lus.ops.several import (
    SeveralOp,
    Streams,
    listed,
    parse_group,
    parse_run,
    parse_types,
    resolve_groups,
)


@irdl_op_definition
class WhenOp(SeveralOp):
    """`%x`, on the ticks where the carrier is true, false, or a given number."""

    name = "lus.when"
    USAGE: ClassVar[str] = "%y = lus.when [not] %c %x : f32"

    carrier = operand_def()
    sampled = var_operand_def()
    streams = var_result_def()
    negated = opt_prop_def(UnitAttr)
    equals = opt_prop_def(IntegerAttr.constr(i64))

    def __init__(self, carrier: Value, value: Streams, polarity: bool | int = True) -> None:
        """`polarity` is the carrier's value on the result's ticks: a `bool` for an `i1`."""
        values = listed(value)
        super().__init__(
            operands=[carrier, values],
            result_types=[[each.type for each in values]],
            properties=case_properties(polarity),
        )

    def group_positions(self) -> range:
        return range(1, 1 + len(self.results), len(self.results))

    @property
    def value(self) -> SSAValue:
        return self.operands[1]

    @property
    def polarity(self) -> bool | int:
        return self.case.value

    @property
    def case(self) -> Case[SSAValue]:
        return stored_case(self)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        case = parse_value_case(parser)
        sampled = parse_run(parser)
        attributes = parser.parse_optional_attr_dict()
        types = parse_types(parser)
        return cls.create(
            operands=[case.carrier, *resolve_groups(parser, [sampled], types)],
            result_types=types,
            properties=case_properties(case.value),
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        print_case(printer, self.case)
        print_spaced_operands(printer, self.sampled)
        self.print_types(printer)

    def verify_(self) -> None:
        require_stored_case(self)
        self.require_groups()


@irdl_op_definition
class MergeOp(SeveralOp):
    """Whichever branch is present. Each is on one case of the carrier."""

    name = "lus.merge"
    USAGE: ClassVar[str] = (
        "%y = lus.merge %c %t %f : f32` or `lus.merge %m (0 -> %a) (1 -> %b) : f32"
    )

    carrier = operand_def()
    merged = var_operand_def()
    streams = var_result_def()
    numbers = opt_prop_def(DenseArrayBase.constr(i64), prop_name="cases")

    def __init__(self, carrier: Value, if_true: Streams, if_false: Streams) -> None:
        first = listed(if_true)
        super().__init__(
            operands=[carrier, first + listed(if_false)], result_types=[[x.type for x in first]]
        )

    @classmethod
    def enumerated(cls, carrier: Value, branches: Mapping[int, Streams]) -> Self:
        """A merge over an integer carrier, with a branch for each number."""
        groups = [listed(branch) for branch in branches.values()]
        return cls.create(
            operands=[SSAValue.get(carrier), *(value for group in groups for value in group)],
            result_types=[value.type for value in groups[0]],
            properties={"cases": DenseArrayBase.from_list(i64, list(branches))},
        )

    def group_positions(self) -> range:
        count = 2 if self.numbers is None else len(self.numbers)
        return range(1, 1 + count * len(self.results), len(self.results))

    @property
    def is_enumerated(self) -> bool:
        return self.numbers is not None

    @property
    def cases(self) -> Sequence[Case[SSAValue]]:
        carrier = self.carrier
        if self.numbers is None:
            return cases_of(carrier)
        return [Case(carrier, number) for number in self.numbers.get_values()]

    @property
    def branches(self) -> list[tuple[Case[SSAValue], SSAValue]]:
        """Each case of the carrier, with the operand that is present in it."""
        return list(zip(self.cases, self.merged, strict=True))

    @property
    def if_true(self) -> SSAValue:
        return self.operands[1]

    @property
    def if_false(self) -> SSAValue:
        return self.operands[1 + len(self.results)]

    @property
    def failure(self) -> str:
        """What a run says of a carrier that is none of the cases."""
        return "this merge has no case for the value of its carrier"

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        operand = parser.parse_unresolved_operand("expected an operand")
        numbers, groups = _parse_numbered_branches(parser)
        if numbers:
            carrier = resolve_integer(parser, operand)
        else:
            carrier = parser.resolve_operand(operand, i1)
            groups = [parse_group(parser), parse_group(parser)]
        attributes = parser.parse_optional_attr_dict()
        types = parse_types(parser)
        return cls.create(
            operands=[carrier, *resolve_groups(parser, groups, types)],
            result_types=types,
            properties={"cases": DenseArrayBase.from_list(i64, numbers)} if numbers else {},
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        print_spaced_operands(printer, [self.carrier])
        if self.is_enumerated:
            for case, group in zip(self.cases, self.groups(), strict=True):
                printer.print_string(f" ({case.value} ->")
                print_spaced_operands(printer, group)
                printer.print_string(")")
        else:
            self.print_groups(printer)
        self.print_types(printer)

    def verify_(self) -> None:
        if not self.cases:
            self.reject("a merge needs at least one case")
        for case, count in Counter(self.cases).items():
            require_case(self, case)
            if count > 1:
                self.reject(
                    f"this merge has {count} branches for `{case.text(spelled(self.carrier))}`"
                )
        self.require_groups()


def _parse_numbered_branches(parser: Parser) -> tuple[list[int], list[list[UnresolvedOperand]]]:
    """Reads each `(2 -> %x …)`, if that is what comes."""
    numbers: list[int] = []
    groups: list[list[UnresolvedOperand]] = []
    start = parser.pos
    while parser.parse_optional_punctuation("("):
        if not numbers and parser.parse_optional_unresolved_operand():
            parser._resume_from(start)
            break
        numbers.append(parse_case_number(parser))
        parser.parse_punctuation("->", " after the case")
        groups.append(parse_run(parser))
        parser.parse_punctuation(")", " after operands that are separated by spaces")
    return numbers, groups
