"""Moves a state onto the clock of the one case that reads and changes it.

A state that other cycles read too stays where it is. Those cycles hand it on, which copies nothing.
"""

from xdsl.ir import Operation

from lus.ops import FbyOp, MergeOp, NodeOp, WhenOp
from lusc.transforms.matching import values_behind


def slow_down_states(node: NodeOp) -> None:
    """The node's delays start from static values, and have no resets."""
    # Only the way to an output ties a delay to its new clock. Any other would fall back to `base`.
    needed = values_behind(node.outputs)
    for op in list(node.block.ops):
        while isinstance(op, FbyOp) and op.result in needed and _slow_down(op):
            pass


def _slow_down(delay: FbyOp) -> bool:
    """Moves a delay down by one clock, and tells whether it could."""
    merge = delay.value.owner
    if not isinstance(merge, MergeOp) or merge.result.get_user_of_unique_use() is not delay:
        return False
    samples: dict[object, Operation] = {}
    for use in delay.result.uses:
        sample = use.operation
        if not isinstance(sample, WhenOp) or sample.case not in merge.cases or use.index == 0:
            return False
        samples[sample.case] = sample
    busy = [
        (case, value)
        for case, value in merge.branches
        if value.owner is not samples.get(case) or not value.has_one_use()
    ]
    if len(busy) != 1 or busy[0][0] not in samples:
        return False
    [(case, value)] = busy
    delay.operands[1] = value
    samples[case].results[0].replace_all_uses_with(delay.result)
    for op in (merge, *samples.values()):
        op.detach()
        op.erase()
    return True
