"""Puts all of a node's ops side by side, so that its filters can be seen whole."""

from collections.abc import Mapping, Sequence

from xdsl.dialects.builtin import FileLineColLoc, ModuleOp
from xdsl.ir import Operation

from lus.analysis.symbols import instances_in, nodes_of
from lus.builder import Builder
from lus.ops import InstanceOp, NodeOp
from lus.text.loader import LIBRARY
from lusc.transforms.blocks.contractions import join_products_and_sums, reverse_taps_not_signals
from lusc.transforms.blocks.eligibility import can_fault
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
        _inline(node, inner, nodes)
    unclock_statics(node)
    if has_instances:  # Their arguments may be constants that say where a line is read.
        FoldConstants().transform(module)
    join_products_and_sums(node)
    reverse_taps_not_signals(node)
    return node


def _inline(node: NodeOp, instances: Sequence[InstanceOp], nodes: Mapping[str, NodeOp]) -> None:
    """What comes from the library takes its instance's place, so that reports name that line."""
    old = set(node.block.ops)
    marks = {Builder(node.block, op.location, before=op).index(0).owner for op in instances}
    inline(node, instances, nodes)
    location = node.location
    for op in list(node.block.ops):
        if op in marks:
            location = op.location
            node.block.erase_op(op)
        elif op not in old and _is_from_library(op) and not can_fault(op):
            op.location = location


def _is_from_library(op: Operation) -> bool:
    return isinstance(op.location, FileLineColLoc) and op.location.filename.data.startswith(LIBRARY)


def replace_contents(module: ModuleOp, trial: ModuleOp) -> None:
    module.body.detach_block(module.body.block)
    trial.body.move_blocks(module.body)
