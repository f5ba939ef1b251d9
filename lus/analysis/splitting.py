"""Gives each stream of a `when`, `merge` or `fby` over several an op of its own.

Clocks, causality and initialization are then decided for each value, and so is all that follows.
"""

from xdsl.dialects.builtin import ModuleOp

from lus.analysis.symbols import nodes_of
from lus.base.damage import Damage
from lus.ops.several import SeveralOp


def split_streams(module: ModuleOp, damage: Damage) -> None:
    """The module has been verified. An op with an error is left whole."""
    for node in nodes_of(module).values():
        for op in () if node.is_external else node.block.ops:
            if isinstance(op, SeveralOp) and len(op.results) > 1 and op not in damage.ops:
                parts = op.split()
                node.block.insert_ops_before(parts, op)
                for result, part in zip(op.results, parts, strict=True):
                    result.replace_all_uses_with(part.result)
                node.block.erase_op(op)
