"""Moves a delay through a window, so that a comb costs the same in either order.

`(init fby window)[k]` copies the whole window on each tick, to read one element of it. It becomes
`fby` of `window[k]`. The delay's own rows stay for its first tick, and for a state that was set.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp, i1
from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from clocks import recorded
from clocks.recorded import is_static
from lus.base.cloning import clone_ops
from lus.base.types import byte_size
from lus.builder import Builder
from lus.ops import FbyOp, OnClockOp, WindowOp
from lusc.transforms.matching import may_be_carrier
from lusc.transforms.rewriting import RewritePass
from scheduler.state_labels import label_derived

_SHORT_WINDOW = 4
"""In hops. Such a window is shifted on each tick anyway."""


@dataclass(frozen=True)
class MoveDelays(RewritePass):
    """Delays the few rows that are read of a delayed window, in place of the whole window."""

    name = "lus-move-delays"
    trigger = "lus.window"

    def pattern(self, module: ModuleOp) -> RewritePattern:
        return _DelayOfWindow()


class _DelayOfWindow(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, delay: FbyOp, rewriter: PatternRewriter) -> None:
        window = delay.value.owner
        if not isinstance(window, WindowOp) or set(window.resets) != set(delay.resets):
            return
        if not is_static(delay.init) or not (readers := _sparse_readers(delay, window)):
            return
        assert delay.parent is not None
        b = Builder(delay.parent, delay.location, before=delay)

        def placed(op: Operation) -> SSAValue:
            op.location = delay.location
            recorded.set_number(op, recorded.number_of(delay))
            b.place(op)
            return op.results[0]

        def static(value: SSAValue) -> SSAValue:
            assert isinstance(value.owner, Operation)
            recorded.set_number(value.owner, None)
            return value

        false, true = (static(b.constant(each, i1)) for each in (False, True))
        has_ticked = FbyOp(false, true, delay.resets)
        label_derived(delay, has_ticked, equal_to=window)
        placed(has_ticked)
        for reader in readers:
            (result,) = reader.results
            own, newest = (
                placed(clone_ops([reader], {delay.result: rows})[0])
                for rows in (delay.result, window.result)
            )
            late = placed(FbyOp(static(b.zero(result.type)), newest))
            chosen = b.op("arith.select", [has_ticked.result, late, own], [result.type])
            recorded.set_number(chosen, recorded.number_of(delay))
            rewriter.replace(reader, [], chosen.results)
        delay.operands[1] = delay.result


def _sparse_readers(delay: FbyOp, window: WindowOp) -> Sequence[Operation]:
    """All that read the delay, if they take fixed parts that are less than half of a long one."""
    users = dict.fromkeys(use.operation for use in delay.result.uses)
    readers = [op for op in users if not isinstance(op, OnClockOp) or op.result.first_use]
    if not all(op.parent is delay.parent and _is_fixed_part(op) for op in readers):
        return ()
    size = byte_size(window.result.type)
    is_long = size > _SHORT_WINDOW * byte_size(window.value.type)
    is_sparse = 2 * sum(byte_size(op.results[0].type) for op in readers) <= size
    return readers if is_long and is_sparse else ()


def _is_fixed_part(op: Operation) -> bool:
    if op.name not in ("tensor.extract", "tensor.extract_slice"):
        return False
    return all(map(is_static, op.operands[1:])) and not may_be_carrier(op.results[0])
