"""Finds the results of a Lustre `current` that may have nothing to hold yet."""

from collections.abc import Iterator
from typing import NamedTuple

from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Operation, OpResult, SSAValue

from lus.base.cases import Case
from lus.base.tags import UNSET
from lus.ops import (
    ArrowOp,
    CurrentOp,
    FbyOp,
    KPeriodicOp,
    MergeOp,
    NodeOp,
    OnClockOp,
    StatefulOp,
    WhenOp,
)


class Hold(NamedTuple):
    """A value that is unset until `case` first holds. `memory` is the op that keeps it."""

    value: SSAValue
    case: Case[SSAValue]
    memory: CurrentOp | FbyOp

    def is_harmless_in(self, op: Operation, value: SSAValue) -> bool:
        """Whether an op only keeps a value, or uses it only on ticks where the case holds."""
        if op is self.memory:
            return True
        if isinstance(op, WhenOp):
            return op.case == self.case
        if op.name != "arith.select" or op.operands[0] is not self.case.carrier:
            return False
        return value is not op.operands[2 if self.case.value else 1]


def late_holds(node: NodeOp) -> Iterator[Hold]:
    """Yields those with no first value, whose case may fail on the first tick."""
    for op in node.block.ops:
        if UNSET in op.attributes and (hold := _hold_of(op)) and not _holds_at_first(hold):
            yield hold


def _hold_of(op: Operation) -> Hold | None:
    if isinstance(op, CurrentOp):
        return Hold(op.result, Case(op.carrier, True), op)
    # For any other case, it is a merge whose other branches sample the delay of its result.
    if isinstance(op, FbyOp) and isinstance(merge := op.value.owner, MergeOp):
        for case, branch in merge.branches:
            if not (isinstance(branch.owner, WhenOp) and branch.owner.value is op.result):
                return Hold(op.value, case, op)
    return None


def _holds_at_first(hold: Hold) -> bool:
    """Follows a carrier to its first value, through memories that start anew with the hold."""
    value = hold.case.carrier
    seen: set[SSAValue] = set()
    while isinstance(value, OpResult) and value not in seen:
        seen.add(value)
        op = value.op
        if isinstance(op, OnClockOp):
            value = op.value
        elif isinstance(number := op.properties.get("value"), IntegerAttr):
            return abs(number.value.data) == hold.case.value  # An `i1` that is true may be -1.
        elif not (isinstance(op, StatefulOp) and set(hold.memory.resets) <= set(op.resets)):
            return False
        elif isinstance(op, ArrowOp | FbyOp):
            value = op.operands[0]
        else:
            return isinstance(op, KPeriodicOp) and op.word[0] == hold.case.value
    return False
