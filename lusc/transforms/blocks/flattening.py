"""Puts all of a node's ops side by side, so that its filters can be seen whole."""

from xdsl.dialects.builtin import ModuleOp

from lus.analysis.symbols import instances_in, nodes_of
from lus.ops import NodeOp
from lusc.transforms.blocks.contractions import join_products_and_sums
from lusc.transforms.blocks.statics import unclock_statics
from lusc.transforms.folding import FoldConstants
from scheduler.inlining import inline
from scheduler.passes import ExpandSugar


def flattened(module: ModuleOp, name: str) -> NodeOp:
    """Inlines a node's instances that have a body, and shows which ops apply static taps."""
    nodes = nodes_of(module)
    node = nodes[name]
    ExpandSugar().transform(module)
    has_instances = bool(instances_in(node))
    while inner := [op for op in instances_in(node) if not nodes[op.callee_name].is_external]:
        inline(node, inner, nodes)
    unclock_statics(node)
    if has_instances:  # Their arguments may be constants that say where a line is read.
        FoldConstants().transform(module)
    join_products_and_sums(node)
    return node


def replace_contents(module: ModuleOp, trial: ModuleOp) -> None:
    module.body.detach_block(module.body.block)
    trial.body.move_blocks(module.body)
