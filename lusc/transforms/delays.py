"""Moves a delay through a window, so that a comb costs the same in either order.

`(init fby window)[k]` copies the whole window on each tick, to read one element of it. It becomes
`fby` of `window[k]`. The delay's own rows stay for its first tick, and for a state that was set.
Likewise for `pre`, with or without a `->` in front.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp, i1
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from clocks import recorded
from clocks.recorded import is_static
from lus.base.cloning import clone_ops
from lus.base.types import byte_size
from lus.builder import Builder
from lus.ops import ArrowOp, FbyOp, OnClockOp, PreOp, WindowOp
from lusc.transforms.matching import may_be_carrier
from lusc.transforms.rewriting import RewritePass, only_user
from scheduler.state_labels import label_derived, pass_label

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
    def match_and_rewrite(self, delay: FbyOp | PreOp, rewriter: PatternRewriter) -> None:
        window = delay.value.owner
        resets = delay.resets if isinstance(delay, FbyOp) else ()
        if not isinstance(window, WindowOp) or set(window.resets) != set(resets):
            return
        if isinstance(delay, FbyOp) and not is_static(delay.init):
            return
        arrow = only_user(delay.result)
        if isinstance(arrow, ArrowOp) and arrow.rest is delay.result and is_static(arrow.first):
            _choose_parts(arrow, window, rewriter)
        if readers := _sparse_readers(delay.result, window):
            _delay_parts(delay, resets, window, readers, rewriter)


class _Inserter:
    """Adds ops in front of one, on its clock."""

    def __init__(self, op: Operation) -> None:
        assert op.parent is not None
        self._op = op
        self.b = Builder(op.parent, op.location, before=op)

    def placed(self, op: Operation, is_stream: bool = True) -> SSAValue:
        op.location = self._op.location
        recorded.set_number(op, recorded.number_of(self._op) if is_stream else None)
        self.b.place(op)
        return op.results[0]

    def constant(self, value: object, type: Attribute) -> SSAValue:
        return self._numbered(self.b.constant(value, type), None)

    def select(self, flag: SSAValue, if_true: SSAValue, if_false: SSAValue) -> SSAValue:
        chosen = self.b.value("arith.select", [flag, if_true, if_false], if_true.type)
        return self._numbered(chosen, recorded.number_of(self._op))

    def part_of(self, rows: SSAValue, reader: Operation) -> SSAValue:
        """What a reader would take of other rows."""
        (copy,) = clone_ops([reader], {reader.operands[0]: rows})
        return self.placed(copy, is_stream=not is_static(rows))

    @staticmethod
    def _numbered(value: SSAValue, number: int | None) -> SSAValue:
        assert isinstance(value.owner, Operation)
        recorded.set_number(value.owner, number)
        return value


def _choose_parts(arrow: ArrowOp, window: WindowOp, rewriter: PatternRewriter) -> None:
    """`(a -> b)[k]` becomes a choice between `a[k]` and `b[k]`."""
    if not (readers := _sparse_readers(arrow.result, window)):
        return
    new = _Inserter(arrow)
    is_first = ArrowOp(new.constant(True, i1), new.constant(False, i1), arrow.resets)
    pass_label(arrow, is_first)
    new.placed(is_first)
    for reader in readers:
        parts = (new.part_of(rows, reader) for rows in (arrow.first, arrow.rest))
        rewriter.replace(reader, [], [new.select(is_first.result, *parts)])
    for use in list(arrow.result.uses):
        rewriter.erase(use.operation)
    rewriter.erase(arrow)


def _delay_parts(
    delay: FbyOp | PreOp,
    resets: Sequence[SSAValue],
    window: WindowOp,
    readers: Sequence[Operation],
    rewriter: PatternRewriter,
) -> None:
    new = _Inserter(delay)
    has_ticked = FbyOp(new.constant(False, i1), new.constant(True, i1), resets)
    label_derived(delay, has_ticked, equal_to=window)
    new.placed(has_ticked)
    for reader in readers:
        own, newest = (new.part_of(rows, reader) for rows in (delay.result, window.result))
        late = new.placed(FbyOp(new.constant(0, newest.type), newest))
        rewriter.replace(reader, [], [new.select(has_ticked.result, late, own)])
    delay.operands[list(delay.operands).index(window.result)] = delay.result


def _sparse_readers(rows: SSAValue, window: WindowOp) -> Sequence[Operation]:
    """All that read some rows, if they take fixed parts: less than half of a long window."""
    users = dict.fromkeys(use.operation for use in rows.uses)
    readers = [op for op in users if not isinstance(op, OnClockOp) or op.result.first_use]
    if not all(op.parent is window.parent and _is_fixed_part(op) for op in readers):
        return ()
    size = byte_size(window.result.type)
    is_long = size > _SHORT_WINDOW * byte_size(window.value.type)
    is_sparse = 2 * sum(byte_size(op.results[0].type) for op in readers) <= size
    return readers if is_long and is_sparse else ()


def _is_fixed_part(op: Operation) -> bool:
    if op.name not in ("tensor.extract", "tensor.extract_slice"):
        return False
    return all(map(is_static, op.operands[1:])) and not may_be_carrier(op.results[0])
