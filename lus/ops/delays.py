"""The ops that remember earlier ticks."""

from collections.abc import Sequence
from typing import ClassVar, Self

from xdsl.dialects.builtin import StringAttr, i1
from xdsl.ir import SSAValue
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer

from lus.base.types import element_of, has_encoding, is_tensor, shape_of
from lus.diagnostics import Code
from lus.ops.base import (
    StatefulOp,
    StreamOp,
    Value,
    parse_function_type,
    parse_resets,
    parse_spaced_operands,
    print_function_type,
    print_resets,
    print_spaced_operands,
)
from lus.ops.periodic import Word
from lus.ops.several import SeveralOp, Streams, listed, parse_group, parse_types, resolve_groups


@irdl_op_definition
class FbyOp(SeveralOp, StatefulOp):
    """`%init` on the first tick, then the `%x` of the tick before."""

    name = "lus.fby"
    USAGE: ClassVar[str] = "%y = lus.fby %init %x [every %r] : f32"

    arguments = var_operand_def()
    streams = var_result_def()

    def __init__(self, init: Streams, value: Streams, resets: Sequence[Value] = ()) -> None:
        inits = listed(init)
        super().__init__(
            operands=[[*inits, *listed(value), *resets]], result_types=[[x.type for x in inits]]
        )

    def group_positions(self) -> range:
        return range(0, 2 * len(self.results), len(self.results))

    @property
    def init(self) -> SSAValue:
        return self.operands[0]

    @property
    def value(self) -> SSAValue:
        return self.operands[len(self.results)]

    @property
    def resets(self) -> Sequence[SSAValue]:
        return self.operands[2 * len(self.results) :]

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        groups = [parse_group(parser, is_first=True), parse_group(parser)]
        resets = parse_resets(parser)
        attributes = parser.parse_optional_attr_dict()
        types = parse_types(parser)
        operands = resolve_groups(parser, groups, types) + resets
        return cls.create(operands=operands, result_types=types, attributes=attributes)

    def print(self, printer: Printer) -> None:
        self.print_groups(printer)
        print_resets(printer, self.resets)
        self.print_types(printer)

    def verify_(self) -> None:
        self.require_groups(others=len(self.operands))
        self.require_flag_resets()


@irdl_op_definition
class PreOp(StreamOp):
    """Zero on the first tick, then the `%x` of the tick before."""

    name = "lus.pre"
    USAGE: ClassVar[str] = "%y = lus.pre %x : f32"
    DATA: ClassVar[int] = 1

    value = operand_def()
    result = result_def()

    def __init__(self, value: Value) -> None:
        super().__init__(operands=[value], result_types=[SSAValue.get(value).type])


@irdl_op_definition
class ArrowOp(StreamOp, StatefulOp):
    """`%first` on the first tick, then `%rest`."""

    name = "lus.arrow"
    USAGE: ClassVar[str] = "%y = lus.arrow %first %rest [every %r] : f32"
    DATA: ClassVar[int] = 2

    first = operand_def()
    rest = operand_def()
    resets = var_operand_def()
    result = result_def()

    def __init__(self, first: Value, rest: Value, resets: Sequence[Value] = ()) -> None:
        super().__init__(operands=[first, rest, resets], result_types=[SSAValue.get(first).type])


@irdl_op_definition
class CurrentOp(StreamOp, StatefulOp):
    """`%x` where `%c` is true, else the previous result, for which `%init` stands at first."""

    name = "lus.current"
    USAGE: ClassVar[str] = "%y = lus.current %c %init %x [every %r] : f32"
    CARRIERS: ClassVar[int] = 1
    DATA: ClassVar[int] = 2

    carrier = operand_def()
    init = operand_def()
    value = operand_def()
    resets = var_operand_def()
    result = result_def()

    def __init__(
        self, carrier: Value, init: Value, value: Value, resets: Sequence[Value] = ()
    ) -> None:
        super().__init__(
            operands=[carrier, init, value, resets], result_types=[SSAValue.get(init).type]
        )


@irdl_op_definition
class KPeriodicOp(StatefulOp):
    """The digits of a word: its prefix, then its period for ever."""

    name = "lus.kperiodic"
    USAGE: ClassVar[str] = '%c = lus.kperiodic "00(101)" [every %r]'

    resets = var_operand_def()
    result = result_def(i1)
    text = prop_def(StringAttr, prop_name="word")

    def __init__(self, word: str, resets: Sequence[Value] = ()) -> None:
        super().__init__(
            operands=[resets], result_types=[i1], properties={"word": StringAttr(word)}
        )

    @property
    def word(self) -> Word:
        return Word.parse(self.text.data)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        op = cls(parser.parse_str_literal(" for the word"), parse_resets(parser))
        op.attributes |= parser.parse_optional_attr_dict()
        if parser.parse_optional_punctuation(":"):
            parser.parse_keyword("i1", ", the type of every periodic word")
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_string_literal(self.text.data)
        print_resets(printer, self.resets)
        printer.print_op_attributes(self.attributes)

    def verify_(self) -> None:
        self.require_flag_resets()
        try:
            Word.parse(self.text.data)
        except ValueError as problem:
            help = 'write a prefix and a period, as in "00(101)", "1(0)" or "(0^159 1)"'
            self.reject(str(problem), help=help, code=Code.SYNTAX)


@irdl_op_definition
class WindowOp(StatefulOp):
    """The last N rows, oldest first, this tick's included. `%x` is one row, or up to N."""

    name = "lus.window"
    USAGE: ClassVar[str] = (
        "%w = lus.window %init %x [every %r] : (tensor<64xf32>, f32) -> tensor<64xf32>"
    )

    init = operand_def()
    value = operand_def()
    resets = var_operand_def()
    result = result_def()

    def __init__(self, init: Value, value: Value, resets: Sequence[Value] = ()) -> None:
        super().__init__(operands=[init, value, resets], result_types=[SSAValue.get(init).type])

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        operands = parse_spaced_operands(parser, 2)
        resets = parse_resets(parser)
        attributes = parser.parse_optional_attr_dict()
        values, types = parse_function_type(parser, operands)
        return cls.create(operands=[*values, *resets], result_types=types, attributes=attributes)

    def print(self, printer: Printer) -> None:
        print_spaced_operands(printer, self.data)
        print_resets(printer, self.resets)
        printer.print_op_attributes(self.attributes)
        print_function_type(printer, self.data, self)

    def verify_(self) -> None:
        self.require_flag_resets()
        self.require_result_type(self.init)
        window = self.init.type
        given = self.value.type
        shape = shape_of(window)
        part = shape_of(given)
        if not shape or shape[0] < 1 or min(shape) < 0:
            self.reject(f"a window is a tensor of fixed shape with at least one row, not {window}")
        if has_encoding(window) or has_encoding(given):
            self.reject("a window and its rows cannot have a tensor encoding")
        one_row = part == shape[1:] and is_tensor(given) == (len(shape) > 1)
        rows = len(part) == len(shape) and part[1:] == shape[1:] and 1 <= part[0] <= shape[0]
        if element_of(given) != element_of(window) or not (one_row or rows):
            help = f"give it one row, or a tensor of 1 to {shape[0]} rows"
            self.reject(f"{given} does not fit a window of type {window}", self.value, help)
