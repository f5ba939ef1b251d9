"""Keeps a tensor once, where a `lus.current` and delays beside it all remember the same.

Learned weights are often held so: `current` shows the latest update, and a `fby` hands it to the
next. As two memories they take twice the room, and each idle cycle copies one into the other.
"""

from dataclasses import dataclass
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from clocks import recorded
from lus.base.names import copy_name
from lus.base.tags import UNSET
from lus.base.types import is_tensor
from lus.ops import CurrentOp, FbyOp, MergeOp, WhenOp
from lusc.transforms.matching import made_by
from lusc.transforms.rewriting import RewritePass
from scheduler.state_labels import pass_label


class SharedHold(NamedTuple):
    """The delays whose memory always equals that of a `current`."""

    current: CurrentOp
    start: SSAValue
    of_result: list[FbyOp]
    """On the clock of the `current`."""
    of_update: list[FbyOp]
    """On the clock of what it holds."""

    @property
    def ops(self) -> list[Operation]:
        return [*self.of_result, self.current, *self.of_update]


def hold_of(current: CurrentOp) -> SharedHold | None:
    """Finds the delays that repeat a `current` of a checked node, if there are any."""
    if not is_tensor(current.result.type) or UNSET in current.attributes:
        return None
    of_result = _delays_of(current.result, current)
    # A `current` may start from the delay of its own result, and so from that delay's start.
    start = next((op.init for op in of_result if op.result is current.init), current.init)
    of_result = [op for op in of_result if _is_same(op.init, start)]
    of_update = [op for op in _delays_of(current.value, current) if _is_same(op.init, start)]
    if recorded.is_static(current.value):  # Its delays may be on any clock.
        of_update = []
    return SharedHold(current, start, of_result, of_update) if of_result or of_update else None


def _delays_of(value: SSAValue, current: CurrentOp) -> list[FbyOp]:
    """Lists the delays of a value that are reset just as a `current` is."""
    users = dict.fromkeys(use.operation for use in value.uses)
    return [
        op
        for op in users
        if isinstance(op, FbyOp) and op.value is value and UNSET not in op.attributes
        if set(op.resets) == set(current.resets)
    ]


def _is_same(x: SSAValue, y: SSAValue) -> bool:
    first, second = (made_by(value, "arith.constant", "lus.weights") for value in (x, y))
    return x is y or (first is not None and second is not None and _same_data(first, second))


def _same_data(first: Operation, second: Operation) -> bool:
    return first.name == second.name and first.properties == second.properties


@dataclass(frozen=True)
class ShareHolds(RewritePass):
    """Makes one memory of a lus.current on tensors and the delays that remember the same."""

    name = "lus-share-holds"
    trigger = "lus.current"

    def pattern(self, module: ModuleOp) -> RewritePattern:
        return _ShareHold()


class _ShareHold(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: CurrentOp, rewriter: PatternRewriter) -> None:
        if (hold := hold_of(op)) is None:
            return

        def add(new: Operation) -> SSAValue:
            new.location = op.location
            recorded.set_number(new, recorded.number_of(op))
            return rewriter.insert(new).results[0]

        if hold.of_result:
            kept = hold.of_result[0]
        else:
            kept = FbyOp(hold.start, op.result, op.resets)
            pass_label(op, kept)
            add(kept)
        for delay in hold.of_result[1:]:
            rewriter.replace(delay, [], [kept.result])
        for delay in hold.of_update:
            sampled = add(WhenOp(op.carrier, kept.result))
            copy_name(delay.result, sampled)
            rewriter.replace(delay, [], [sampled])
        merged = add(MergeOp(op.carrier, op.value, add(WhenOp(op.carrier, kept.result, False))))
        copy_name(op.result, merged)
        rewriter.replace(op, [], [merged])
