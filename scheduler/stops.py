"""What stops a run, as `cf.assert`: assumptions, checks, and a carrier that has no case."""

from collections.abc import Sequence
from functools import reduce

from xdsl.dialects.builtin import StringAttr, UnregisteredOp, i64
from xdsl.ir import SSAValue

from lus.base import tags
from lus.builder import Builder, Values
from lus.ops import AssertionOp, MergeOp
from scheduler.actions import Emit


def require(b: Builder, ok: SSAValue, message: str) -> None:
    """Adds an op that stops the run unless `ok`."""
    kind = UnregisteredOp.with_name(tags.ASSERT)
    b.place(
        kind.create(operands=[ok], properties={"msg": StringAttr(message)}, location=b.location)
    )


def is_among(b: Builder, x: SSAValue, runs: Sequence[range]) -> SSAValue:
    """Tells whether an integer is in one of some ranges."""
    wide = b.cast(x, i64)

    def is_in(run: range) -> SSAValue:
        offset = b.sub(wide, b.constant(run.start, i64)) if run.start else wide
        return b.compare("ult", offset, b.constant(len(run), i64))

    return reduce(lambda x, y: b.apply("arith.ori", x, y), map(is_in, runs))


def assertion(op: AssertionOp) -> Emit:
    """The `Emit` of an action that reads the op's condition."""

    def emit(b: Builder, values: Values) -> Values:
        require(b, values[0], op.failure)
        return ()

    return emit


def has_case(op: MergeOp) -> Emit:
    """The `Emit` of an action that reads the carrier of an enumerated merge."""
    runs: list[range] = []
    for number in sorted(case.value for case in op.cases):
        start = runs.pop().start if runs and runs[-1].stop == number else number
        runs.append(range(start, number + 1))

    def emit(b: Builder, values: Values) -> Values:
        require(b, is_among(b, values[0], runs), op.failure)
        return ()

    return emit
