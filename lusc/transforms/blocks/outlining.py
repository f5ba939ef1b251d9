"""Makes a node of some ops, so that a block can step them in a loop."""

from collections.abc import Sequence

from xdsl.ir import Block, Operation, OpResult, Region, SSAValue

from clocks import recorded
from clocks.clock import Clock
from clocks.recorded import Recorder, is_static, static_cone
from lus.base.cases import Case
from lus.base.cloning import Mapping, clone_ops
from lus.base.regions import inputs_of
from lus.builder import Builder
from lus.ops import MergeOp, NodeOp, OnClockOp, WhenOp, YieldOp
from lusc.transforms.blocks.dataflow import BlockFlow
from lusc.transforms.blocks.eligibility import NoBlock


def outline(name: str, ops: Sequence[Operation], flow: BlockFlow) -> NodeOp:
    """The node's `base` is the clock around the ops, and all its ports are on that.

    A stream on a subclock comes in with any value between its ticks, and leaves with zeros there.
    """
    return _Outline(name, ops, flow).node


class _Outline:
    def __init__(self, name: str, ops: Sequence[Operation], flow: BlockFlow) -> None:
        self._tempo = tempo = flow.tempo
        self._around = flow.clock_around(ops)
        inputs, outputs = flow.ports(ops)
        self._body = Block([YieldOp(*outputs)], arg_types=[value.type for value in inputs])
        self.node = NodeOp(name, Region(self._body))
        self.node.location = ops[0].location
        recorded.set_numbers(self.node, recorded.INPUTS_ON, [0] * len(inputs))
        self._b = Builder(self._body, ops[0].location, before=self._body.last_op)

        carriers = [case.carrier for op in ops for case in tempo.of_op(op).steps]
        read = (*carriers, *(value for op in ops for value in inputs_of(op)))
        statics = static_cone(filter(is_static, read))
        self._copies: Mapping = {}
        copies = clone_ops([*statics, *ops], self._copies)
        for copy in copies:
            self._b.place(copy)
        self._recorder = Recorder(self.node)
        self._numbers = {self._around: 0}

        # A carrier is on an outer clock than what it samples, so it comes first.
        given = sorted(zip(inputs, self._body.args, strict=True), key=lambda x: self._depth(x[0]))
        for value, argument in given:
            self._copies[value] = self._sampled(argument, tempo.of_value(value))
        for op, copy in zip(ops, copies[len(statics) :], strict=True):
            recorded.set_number(copy, self._number(tempo.of_op(op)))
            if isinstance(copy, OnClockOp):
                copy.restate(self._recorder.steps(recorded.number_of(copy)))
            for inner in copy.walk():
                inner.operands = [self._copies.get(value, value) for value in inner.operands]
        filled = [self._filled(self._copies[x], tempo.of_value(x)) for x in outputs]
        self.node.terminator.operands = filled

    def _depth(self, value: SSAValue) -> int:
        return self._tempo.of_value(value).depth

    def _case(self, clock: Clock) -> Case[SSAValue]:
        return clock.last_case.over(self._copies[clock.last_case.carrier])

    def _number(self, clock: Clock) -> int:
        if clock not in self._numbers:
            assert clock.parent is not None
            within = self._number(clock.parent)
            self._numbers[clock] = self._recorder.declare(within, self._case(clock))
        return self._numbers[clock]

    def _add(self, op: Operation, clock: Clock) -> SSAValue:
        op.location = self.node.location
        recorded.set_number(op, self._number(clock))
        self._b.place(op)
        return op.results[0]

    def _sampled(self, value: SSAValue, clock: Clock) -> SSAValue:
        if clock is self._around or clock.parent is None:
            return value
        carrier, polarity = self._case(clock)
        return self._add(
            WhenOp(carrier, self._sampled(value, clock.parent), polarity), clock.parent
        )

    def _filled(self, value: SSAValue, clock: Clock) -> SSAValue:
        while clock is not self._around and clock.parent is not None:
            case = self._case(clock)
            if case.is_enumerated:
                raise NoBlock(
                    self.node, "has a stream on a case of an integer, which cannot leave a loop"
                )
            zero = self._b.zero(value.type)
            assert isinstance(zero, OpResult)
            recorded.set_number(zero.op, None)
            branches = (value, zero) if case.value else (zero, value)
            value = self._add(MergeOp(case.carrier, *branches), clock.parent)
            clock = clock.parent
        return value
