"""What each op demands of the clocks of its operands and results."""

from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from clocks.signatures import Signature
from clocks.terms import BASE, On, Term
from lus.base.cases import Case
from lus.base.names import meaning_of
from lus.base.regions import inputs_of
from lus.base.spelled import spelled_case_value
from lus.ops import CurrentOp, InstanceOp, MergeOp, NodeOp, OnClockOp, StatefulOp, WhenOp
from lus.ops.attributes import ClockAttr, Side


class DemandRole(Enum):
    OPERAND = auto()
    """On the op's own clock, like its fellows."""
    BRANCH = auto()
    """On a subclock of the op's."""
    PINNED = auto()
    ARGUMENT = auto()
    OUTPUT = auto()
    RESULT = auto()


class Demand(NamedTuple):
    value: SSAValue
    clock: Term
    role: DemandRole
    port: str = ""


def demands(
    op: Operation, clock: Term, signature_of: Callable[[InstanceOp], Signature]
) -> Iterator[Demand]:
    """For an op that runs on `clock`. Resets are on any clock, so they do not appear."""
    result_clock = clock
    match op:
        case WhenOp():
            yield Demand(op.carrier, clock, DemandRole.OPERAND)
            yield Demand(op.value, clock, DemandRole.OPERAND)
            result_clock = On(clock, op.case, op)
        case MergeOp():
            yield Demand(op.carrier, clock, DemandRole.OPERAND)
            for case, value in op.branches:
                yield Demand(value, On(clock, case, op), DemandRole.BRANCH, _branch_name(case))
        case CurrentOp():
            yield Demand(op.carrier, clock, DemandRole.OPERAND)
            yield Demand(op.init, clock, DemandRole.OPERAND)
            yield Demand(op.value, On(clock, Case(op.carrier), op), DemandRole.BRANCH, "held value")
        case OnClockOp():
            stated: Term = BASE
            for case in op.steps:
                yield Demand(case.carrier, stated, DemandRole.PINNED)
                stated = On(stated, case, op)
            yield Demand(op.value, stated, DemandRole.PINNED)
            result_clock = stated
        case InstanceOp():
            signature = signature_of(op)
            ports = Ports(op, clock, op.data, op.results)
            yield from ports.demands(signature, Side.INPUT, DemandRole.ARGUMENT)
            yield from ports.demands(signature, Side.OUTPUT, DemandRole.RESULT)
            return
        case _:
            for value in op.data if isinstance(op, StatefulOp) else inputs_of(op):
                yield Demand(value, clock, DemandRole.OPERAND)
    for result in op.results:
        yield Demand(result, result_clock, DemandRole.RESULT)


def _branch_name(case: Case[SSAValue]) -> str:
    if meaning_of(case.carrier).is_state:
        return f"state {spelled_case_value(case)}"
    if case.is_enumerated:
        return f"branch {spelled_case_value(case)}"
    return "first branch" if case.value else "second branch"


class Ports(NamedTuple):
    """The values that stand for a signature's ports, and the clock that stands for its `base`."""

    origin: Operation
    base: Term
    inputs: Sequence[SSAValue]
    outputs: Sequence[SSAValue]

    @classmethod
    def inside(cls, node: NodeOp) -> "Ports":
        return cls(node, BASE, node.inputs, node.outputs)

    def term(self, clock: ClockAttr) -> Term:
        term = self.base
        for case in clock.data:
            side, position = case.carrier
            carrier = (self.inputs if side is Side.INPUT else self.outputs)[position]
            term = On(term, case.over(carrier), self.origin)
        return term

    def demands(self, signature: Signature, side: Side, role: DemandRole) -> list[Demand]:
        """Shallow clocks first: a carrier is settled, or blamed, before what it samples."""
        if side is Side.INPUT:
            ports = zip(self.inputs, signature.inputs, signature.input_labels, strict=True)
        else:
            ports = zip(self.outputs, signature.outputs, signature.output_labels, strict=True)
        return [
            Demand(value, self.term(clock), role, label)
            for value, clock, label in sorted(ports, key=lambda port: len(port[1].data))
        ]
