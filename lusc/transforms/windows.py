"""Finds the delays that are windows: they keep the last rows of themselves and something new.

A format without windows spells one as `all = concat(kept, new)`, and then `kept = all[len(new):]`.
"""

from dataclasses import dataclass
from math import prod

import numpy as np
from xdsl.dialects import tensor
from xdsl.dialects.builtin import ModuleOp
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from lus.base import types
from lus.base.names import copy_name
from lus.base.types import element_of, is_data, shape_of
from lus.ops import FbyOp, WindowOp
from lusc.transforms.rewriting import KnownValues, Replacement, RewritePass


@dataclass(frozen=True)
class FindWindows(RewritePass):
    """Makes a window of a delay that is joined to new rows, and then loses as many old ones.

    The state changes its shape, so snapshots of the program before do not fit the one after.
    """

    name = "lus-find-windows"
    trigger = "tensor.concat"

    def pattern(self, module: ModuleOp) -> RewritePattern:
        return WindowOfDelay(KnownValues(module))


@dataclass
class WindowOfDelay(RewritePattern):
    """Replaces a concatenation and its delay, whose first value must be known."""

    known: KnownValues

    @op_type_rewrite_pattern
    def match_and_rewrite(self, joining: tensor.ConcatOp, rewriter: PatternRewriter) -> None:
        delay = _delay_behind(joining)
        if delay is None or (start := self.known.array_of(delay.init)) is None:
            return
        new = joining.operands[1]
        whole = joining.result.type
        axis = joining.dim.value.data
        length, *row = shape_of(whole)[axis:]
        hop = shape_of(new.type)[axis]

        # The first rows leave the window before anything reads it.
        kept = np.reshape(start, [-1, *row])
        rows = np.concatenate([np.broadcast_to(kept[0], [hop, *row]), kept])
        replacement = Replacement(joining)
        b = replacement.builder
        first = b.constant(rows, types.tensor([length, *row], element_of(whole)))
        window = WindowOp(first, b.reshape(new, [hop, *row]), delay.resets)
        b.place(window)
        copy_name(delay.init, first)
        copy_name(delay.result, window.result)
        replacement.commit(rewriter, [b.reshape(window.result, shape_of(whole))])
        if delay.result.first_use is None:
            rewriter.erase(delay)


def _delay_behind(joining: tensor.ConcatOp) -> FbyOp | None:
    """Finds the delay that only this concatenation reads, and that keeps its last rows."""
    if len(joining.operands) != 2 or not is_data(joining.result.type):
        return None
    kept, new = joining.operands
    delay = kept.owner
    if not isinstance(delay, FbyOp) or len(delay.results) != 1 or not kept.has_one_use():
        return None
    cut = delay.value.owner
    if not isinstance(cut, tensor.ExtractSliceOp) or joining.parent is not delay.parent:
        return None
    axis = joining.dim.value.data
    shape = shape_of(new.type)
    offsets = [size if each == axis else 0 for each, size in enumerate(shape)]
    is_window = (
        prod(shape[:axis]) == 1
        and 0 not in (*shape, *shape_of(kept.type))
        and list(cut.operands) == [joining.result]
        and list(cut.static_offsets.get_values()) == offsets
        and set(cut.static_strides.get_values()) == {1}
    )
    return delay if is_window else None
