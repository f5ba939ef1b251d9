"""The clocks that a user asks for on a model's ports, and the proof that its inputs allow them."""

from collections.abc import Mapping
from math import prod

from xdsl.dialects.builtin import FunctionType, i1
from xdsl.ir import BlockArgument, Operation, SSAValue
from xdsl.rewriter import Rewriter

from lus.base.cases import Case
from lus.base.locations import culprit_of
from lus.base.names import name_of
from lus.base.types import element_of, is_tensor, shape_of
from lus.builder import Builder
from lus.diagnostics import Code, Diagnostic, Error, error
from lus.ops import NodeOp, StatefulOp, YieldOp
from lus.ops.attributes import ClockAttr, PortPlace, Side
from lusc.transforms.branches.conditions import Conditions, Path, implies
from lusc.transforms.branches.placement import ClockPlacement, Read


class PortClocks:
    """Gives each port of a node its clock. A carrier of one element becomes a scalar port."""

    def __init__(self, node: NodeOp, on: Mapping[str, Case[str]]) -> None:
        self.conditions = Conditions()
        self._node = node
        self._on = on
        header = node.header
        sides = (Side.INPUT, header.input_labels), (Side.OUTPUT, header.output_labels)
        self._places = {
            label: PortPlace(side, position)
            for side, labels in sides
            for position, label in enumerate(labels)
        }
        self._steps = {label: self._steps_of(label) for label in self._places}
        carriers = {case.carrier for case in on.values()}
        for label in self._places:
            if label in carriers:
                self._make_carrier(label)
        self.clocks: list[Path] = [
            tuple(case.over(self._port(case.carrier)) for case in steps)
            for steps in self._steps.values()
        ]
        """Of each input, then of each output."""

    def declare(self) -> None:
        """States the clocks in the node's signature."""
        node = self._node
        clocks = [
            ClockAttr(tuple(case.over(self._places[case.carrier]) for case in steps))
            for steps in self._steps.values()
        ]
        node.function_type = FunctionType.from_lists(
            node.block.arg_types, node.terminator.operand_types
        )
        node.declare(clocks[: len(node.inputs)], clocks[len(node.inputs) :])

    def require_guarded(self, placement: ClockPlacement) -> None:
        """Raises unless every carrier varies, and no input is read where it may be absent."""
        for case in self._on.values():
            if self._port(case.carrier) in placement.statics:
                raise error(Code.INPUT, f"the output `{case.carrier}` is constant, so no carrier")
        found: list[Diagnostic] = []
        for label, clock in zip(self._node.header.input_labels, self.clocks, strict=False):
            reads = reversed(placement.reads[self._port(label)])
            if read := next((read for read in reads if not implies(read.clock, clock)), None):
                found.append(self._unguarded(label, read))
        if found:
            raise Error(found)

    def _unguarded(self, label: str, read: Read) -> Diagnostic:
        case = self._on[label]
        condition = case.text(case.carrier)
        message = (
            f"the input `{label}` is on `{condition}`, "
            f"but {self._reader_text(read.reader, self._port(label))} reads it on other cycles too"
        )
        help = (
            f"use it only in a `cond` or an `If` on `{condition}`, or for outputs on that clock; "
            "a `where` reads both of its sides on every cycle"
        )
        return Diagnostic(Code.CLOCK_MISMATCH, message, help=help)

    def _reader_text(self, reader: Operation, value: SSAValue) -> str:
        if isinstance(reader, StatefulOp):
            return f"the state `{name_of(reader.results[0])}`"
        if isinstance(reader, YieldOp):
            pairs = zip(self._node.header.output_labels, reader.operands, strict=True)
            return next((f"the output `{label}`" for label, x in pairs if x is value), "a clock")
        return culprit_of(reader) or f"`{reader.name}`"

    def _port(self, label: str) -> SSAValue:
        return self._node.port(self._places[label])

    def _steps_of(self, label: str) -> list[Case[str]]:
        """Lists the cases of a port's clock, from `base` inwards. A carrier may have one itself."""
        steps: list[Case[str]] = []
        port = label
        while case := self._on.get(port):
            if case in steps:
                raise error(Code.INPUT, f"the clock of `{port}` depends on `{port}` itself")
            if (self._places[port].side, self._places[case.carrier].side) == tuple(Side):
                message = f"the input `{port}` cannot be on the output `{case.carrier}`"
                raise error(Code.INPUT, message, help="a caller must know when to supply it")
            steps.insert(0, case)
            port = case.carrier
        return steps

    def _make_carrier(self, label: str) -> None:
        value = self._port(label)
        side, position = self._places[label]
        if element_of(value.type) != i1 or prod(shape_of(value.type)) != 1:
            message = f"a carrier is one boolean, but `{label}` is {value.type}"
            help = f"for a comparison such as `{label} == 2`, give the model a boolean port"
            raise error(Code.TYPE, message, help=help)
        if side is Side.OUTPUT:
            case = self.conditions.case_of(value)
            scalar = case.carrier if case.value else self.conditions.scalar(value)
            self._node.terminator.operands[position] = scalar
        elif is_tensor(value.type):
            assert isinstance(value, BlockArgument)
            shape = shape_of(value.type)
            scalar = Rewriter.replace_value_with_new_type(value, i1)
            block = self._node.block
            boxed = Builder(block, before=block.first_op).splat(scalar, shape)
            scalar.replace_uses_with_if(boxed, lambda use: use.operation is not boxed.owner)
