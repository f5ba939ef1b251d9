"""Nodes, and the op that ends their bodies."""

from collections.abc import Sequence
from fractions import Fraction
from typing import ClassVar, Self

from xdsl.dialects.builtin import (
    ArrayAttr,
    DictionaryAttr,
    FunctionType,
    IntegerAttr,
    StringAttr,
)
from xdsl.ir import Attribute, Block, Region, SSAValue
from xdsl.irdl import (
    irdl_op_definition,
    opt_prop_def,
    prop_def,
    region_def,
    traits_def,
    var_operand_def,
    var_region_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import IsolatedFromAbove, IsTerminator, SymbolOpInterface

from lus.base.locations import part_span, span_of
from lus.base.names import LABEL, given_name, set_name
from lus.base.spelled import spelled, spelled_symbol
from lus.diagnostics import Code, Diagnostic
from lus.ops import header
from lus.ops.attributes import ClockAttr, PortPlace, Side
from lus.ops.base import (
    InvalidOp,
    LusOp,
    Value,
)
from lus.ops.header import Header
from lus.ops.port_attributes import PortAttributes, packed, unpacked
from lus.ops.rate import RATE, rate_in
from lus.ops.signature import signature_problem
from lus.ops.traits import RefusesCanonicalization

STATE_BYTES = "state_bytes"
ENDINGS = ("lus.yield", "func.return", "scf.yield")
"""What people end a node with, rightly or not."""


@irdl_op_definition
class YieldOp(LusOp):
    """Ends a node's body with its outputs."""

    name = "lus.yield"
    USAGE: ClassVar[str] = "lus.yield(%a : f32, %b : i1)"

    values = var_operand_def()
    traits = traits_def(IsTerminator())

    def __init__(self, *values: Value) -> None:
        super().__init__(operands=[values])

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def typed_operand() -> SSAValue:
            operand = parser.parse_unresolved_operand("expected an output")
            parser.parse_punctuation(":", " before the output's type")
            return parser.resolve_operand(operand, parser.parse_type())

        return cls(*parser.parse_comma_separated_list(parser.Delimiter.PAREN, typed_operand))

    def print(self, printer: Printer) -> None:
        def typed_operand(value: SSAValue) -> None:
            printer.print_operand(value)
            printer.print_string(" : ")
            printer.print_attribute(value.type)

        with printer.in_parens():
            printer.print_list(self.operands, typed_operand)


@irdl_op_definition
class NodeOp(LusOp):
    """A stateful function that runs once a cycle. Without a body it is external."""

    name = "lus.node"
    USAGE: ClassVar[str] = (
        "lus.node @f(%x: f32, %c: i1) -> (%y: f32) "
        "[clock { lus.on_clock ((base, base) -> (base on %c)) }] { … }"
    )

    sym_name = prop_def(StringAttr)
    function_type = prop_def(FunctionType)
    input_labels = prop_def(ArrayAttr[StringAttr])
    output_labels = prop_def(ArrayAttr[StringAttr])
    input_clocks = opt_prop_def(ArrayAttr[ClockAttr])
    output_clocks = opt_prop_def(ArrayAttr[ClockAttr])
    port_attributes = opt_prop_def(DictionaryAttr)
    body = region_def()
    # MLIR takes an unknown op with exactly one region for a symbol table, and would then refuse
    # every func.call in a node. An empty second region keeps the generic form acceptable.
    spare = var_region_def()

    traits = traits_def(IsolatedFromAbove(), SymbolOpInterface(), RefusesCanonicalization())

    def __init__(
        self,
        name: str,
        body: Region | None,
        input_labels: Sequence[str] | None = None,
        output_labels: Sequence[str] | None = None,
        output_types: Sequence[Attribute] | None = None,
        *,
        input_types: Sequence[Attribute] = (),
        clocks: tuple[Sequence[ClockAttr], Sequence[ClockAttr]] | None = None,
        port_attributes: PortAttributes | None = None,
    ) -> None:
        """What is left out comes from the body: its arguments, and its `lus.yield`."""
        hints: Sequence[str | None] = [None] * len(input_types)
        if body is not None and (block := body.first_block) is not None:
            input_types = block.arg_types
            hints = [given_name(argument) for argument in block.args]
            if output_types is None and isinstance(end := block.last_op, YieldOp):
                output_types = end.operand_types
        output_types = output_types or ()
        if input_labels is None:
            input_labels = [hint or f"in{n}" for n, hint in enumerate(hints)]
        if output_labels is None:
            output_labels = header.default_labels(len(output_types))
        properties = {
            "sym_name": StringAttr(name),
            "function_type": FunctionType.from_lists(input_types, output_types),
            "input_labels": ArrayAttr(map(StringAttr, input_labels)),
            "output_labels": ArrayAttr(map(StringAttr, output_labels)),
            "port_attributes": packed(port_attributes or {}),
        }
        super().__init__(properties=properties, regions=[body or Region(), [Region()]])
        if clocks is not None:
            self.declare(*clocks)

    def declare(self, inputs: Sequence[ClockAttr], outputs: Sequence[ClockAttr]) -> None:
        self.input_clocks = ArrayAttr(inputs)
        self.output_clocks = ArrayAttr(outputs)

    @property
    def is_external(self) -> bool:
        return self.body.first_block is None

    @property
    def block(self) -> Block:
        return self.body.block

    @property
    def inputs(self) -> Sequence[SSAValue]:
        return self.block.args

    @property
    def terminator(self) -> YieldOp:
        end = self.block.last_op
        assert isinstance(end, YieldOp)
        return end

    @property
    def outputs(self) -> Sequence[SSAValue]:
        return tuple(self.terminator.operands)

    @property
    def state_bytes(self) -> int:
        """What each instance of an external node owns."""
        size = self.attributes.get(STATE_BYTES)
        return size.value.data if isinstance(size, IntegerAttr) else 0

    @property
    def rate(self) -> Fraction | None:
        """Cycles a second, if the node states them."""
        return rate_in(self.attributes)

    @property
    def header(self) -> Header:
        clocks = None
        if self.input_clocks is not None or self.output_clocks is not None:
            clocks = (list(self.input_clocks or ()), list(self.output_clocks or ()))
        return Header(
            [label.data for label in self.input_labels],
            [label.data for label in self.output_labels],
            self.function_type.inputs.data,
            self.function_type.outputs.data,
            clocks,
            unpacked(self.port_attributes),
        )

    def port(self, place: PortPlace) -> SSAValue:
        """The value in the body that a signature's carrier stands for."""
        ports = self.inputs if place.side is Side.INPUT else self.terminator.operands
        return ports[place.position]

    def name_inputs(self) -> None:
        """Gives the body's arguments their labels as names, which the generic form drops."""
        for argument, label in zip(self.inputs, self.input_labels, strict=True):
            if LABEL.fullmatch(label.data):  # Any other is the signature's fault.
                set_name(argument, label.data)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name = parser.parse_symbol_name().data
        parsed, arguments = header.parse(parser)
        attributes = parser.parse_optional_attr_dict_with_keyword()
        op = cls(
            name,
            parser.parse_optional_region(arguments),
            parsed.input_labels,
            parsed.output_labels,
            parsed.output_types,
            input_types=parsed.input_types,
            clocks=parsed.clocks,
            port_attributes=parsed.attributes,
        )
        op.attributes |= attributes.data if attributes else {}
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_symbol_name(self.sym_name.data)
        header.print(printer, self.header, () if self.is_external else self.inputs)
        printer.print_op_attributes(self.attributes, print_keyword=True)
        if not self.is_external:
            printer.print_string(" ")
            printer.print_region(self.body, print_entry_block_args=False, print_empty_block=False)

    def verify_(self) -> None:
        self.verify_body()
        self.verify_signature()

    def verify_signature(self) -> None:
        if self.port_attributes and len(self.port_attributes.data) != len(self.header.attributes):
            self.reject("port_attributes holds a dictionary for each label", code=Code.SYNTAX)
        if problem := signature_problem(self.header, self):
            span = part_span(self, problem.place) if problem.place else span_of(self)
            raise InvalidOp(
                Diagnostic(Code.BAD_SIGNATURE, problem.message, span, help=problem.help)
            )

    def verify_body(self) -> None:
        size = self.attributes.get(STATE_BYTES)
        is_count = isinstance(size, IntegerAttr) and size.value.data >= 0
        if size is not None and not (is_count and self.is_external):
            self.reject("state_bytes is a number of bytes, and for external nodes only")
        if RATE in self.attributes and self.rate is None:
            self.reject("rate is a positive number of cycles a second, as in `rate = 16000`")
        if len(self.body.blocks) > 1 or any(region.blocks for region in self.spare):
            self.reject("a node's body is one block", code=Code.SYNTAX)
        if self.is_external:
            return
        if tuple(self.block.arg_types) != self.function_type.inputs.data:
            self.reject("the arguments of the body do not have the types of the node's inputs")
        end = self.block.last_op
        if not isinstance(end, YieldOp):
            raise InvalidOp(self._explain_ending())
        wanted = self.function_type.outputs.data
        if len(end.operands) != len(wanted):
            counts = f"{len(wanted)}, but it yields {len(end.operands)}"
            end.reject(
                f"the number of outputs of {spelled_symbol(self.sym_name.data, self)} is {counts}"
            )
        for value, type in zip(end.operands, wanted, strict=True):
            if value.type != type:
                found = f"{spelled(value)} has the type {value.type}"
                end.reject(f"this output is declared as {type}, but {found}", value)

    def _explain_ending(self) -> Diagnostic:
        ending = next((op for op in self.block.ops if op.name in ENDINGS), self)
        message = (
            f"the body of {spelled_symbol(self.sym_name.data, self)} does not end with lus.yield"
        )
        help = f"end it like this: `{YieldOp.USAGE}`"
        if isinstance(ending, YieldOp):
            message = "lus.yield must be the last op of a node"
            help = "move it below the equations"
        return Diagnostic(Code.SYNTAX, message, span_of(ending), help=help)
