"""The op that gives a stream many ticks late."""

from collections.abc import Sequence
from typing import ClassVar, Self

from xdsl.dialects.builtin import IntegerAttr, TensorType, UnitAttr, i1, i64
from xdsl.ir import Attribute, SSAValue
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

from lus.base.spelled import spelled
from lus.base.types import INTEGERS, element_of, has_encoding, shape_of, tensor
from lus.diagnostics import Code
from lus.ops.base import (
    StatefulOp,
    Value,
    parse_resets,
    parse_spaced_operands,
    print_resets,
    print_result_type,
    print_spaced_operands,
)
from lus.ops.carriers import is_undefined, resolve_integer

MAX_TICKS = 2**31 - 1


@irdl_op_definition
class DelayOp(StatefulOp):
    """The `%x` of N ticks ago, or of `%n` ticks ago. The first `%init` stands for all before."""

    name = "lus.delay"
    USAGE: ClassVar[str] = "%y = lus.delay 100 %init %x [by %n] [every %r] : f32"

    init = operand_def()
    value = operand_def()
    amount_and_resets = var_operand_def()
    result = result_def()
    length = prop_def(IntegerAttr.constr(i64))
    varies = opt_prop_def(UnitAttr)

    def __init__(
        self,
        ticks: int,
        init: Value,
        value: Value,
        amount: Value | None = None,
        resets: Sequence[Value] = (),
    ) -> None:
        super().__init__(
            operands=[init, value, resets if amount is None else [amount, *resets]],
            result_types=[SSAValue.get(init).type],
            properties={
                "length": IntegerAttr(ticks, i64),
                "varies": None if amount is None else UnitAttr(),
            },
        )

    @property
    def ticks(self) -> int:
        """N: how many values it keeps."""
        return self.length.value.data

    @property
    def amount(self) -> SSAValue | None:
        """How late this tick's result is, from 1 to N, if that is decided at run time."""
        return None if self.varies is None else self.operands[2]

    @property
    def resets(self) -> Sequence[SSAValue]:
        return self.operands[2 if self.varies is None else 3 :]

    @property
    def line_type(self) -> TensorType:
        """The type of the values that it keeps, as rows."""
        type = self.result.type
        return tensor([self.ticks, *shape_of(type)], element_of(type))

    @property
    def failure(self) -> str:
        """What a run says of an amount that is out of range."""
        return f"this delay is not from 1 to {self.ticks} ticks"

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start = parser.pos
        ticks = parser.parse_integer(allow_boolean=False, context_msg=" for the number of ticks")
        if abs(ticks) >= 2**63:
            parser.raise_error("this number is too large", start)
        operands = parse_spaced_operands(parser, 2)
        properties: dict[str, Attribute] = {"length": IntegerAttr(ticks, i64)}
        amounts: list[SSAValue] = []
        if parser.parse_optional_keyword("by"):
            properties["varies"] = UnitAttr()
            amounts.append(resolve_integer(parser, *parse_spaced_operands(parser, 1)))
        resets = parse_resets(parser)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":", " before the type")
        type = parser.parse_type()
        values = [parser.resolve_operand(operand, type) for operand in operands]
        return cls.create(
            operands=values + amounts + resets,
            result_types=[type],
            properties=properties,
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        printer.print_string(f" {self.ticks}")
        print_spaced_operands(printer, [self.init, self.value])
        if self.amount is not None:
            printer.print_string(" by")
            print_spaced_operands(printer, [self.amount])
        print_resets(printer, self.resets)
        print_result_type(printer, self)

    def verify_(self) -> None:
        if self.varies is not None and not self.amount_and_resets:
            self.reject("a delay that varies needs an operand for its amount")
        self.require_flag_resets()
        self.require_result_type(self.init, self.value)
        if self.ticks < 1:
            self.reject(f"a delay is at least 1 tick long, not {self.ticks}")
        if self.ticks > MAX_TICKS:
            self.reject(f"a delay is at most {MAX_TICKS:,} ticks long", code=Code.LIMIT)
        type = self.result.type
        if has_encoding(type) or min(shape_of(type), default=0) < 0:
            self.reject(f"a delay keeps scalars or plain tensors of a fixed shape, not {type}")
        amount = self.amount
        if amount is None or is_undefined(amount):
            return
        if amount.type == i1 or amount.type not in INTEGERS:
            found = f"{spelled(amount)} has the type {amount.type}"
            self.reject(f"a number of ticks is an integer, but {found}", amount)
