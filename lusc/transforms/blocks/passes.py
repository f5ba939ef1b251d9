"""Blocks of cycles as a named pass: flatten the node, plan its stages, and write them."""

from contextlib import suppress
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from clocks.recorded import NodeClocks
from lus.analysis.symbols import reachable, symbols_of
from lus.analysis.top_node import top_node
from lus.base.cloning import module_of
from lus.base.locations import span_of
from lus.base.remarks import Remark, note_stepped
from lusc.numerics import Evaluator
from lusc.numerics.runnable import require_runnable
from lusc.numerics.static_values import StaticValues
from lusc.transforms.blocks import eligibility
from lusc.transforms.blocks.dataflow import BlockFlow
from lusc.transforms.blocks.eligibility import NoBlock
from lusc.transforms.blocks.flattening import flattened, replace_contents
from lusc.transforms.blocks.long_filters import partitioned_call
from lusc.transforms.blocks.lowering import BlockStep
from lusc.transforms.blocks.multiply_adds import fuse_multiply_adds
from lusc.transforms.blocks.planning import Planner
from lusc.transforms.blocks.short_blocks import ShortPlanner
from lusc.transforms.blocks.stages import BlockPlan
from lusc.transforms.blocks.tempo import Tempo
from lusc.transforms.blocks.timetable import Timetable, find_timetable
from scheduler.passes import Stage


@dataclass(frozen=True)
class AddBlockStep(Stage):
    """Gives the top node a second step, over a block of cycles, where that gains."""

    name = "lus-add-block-step"

    node: str | None = None
    vector_bytes: int = 32
    fma_bits: int = 0

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        self.require_clocks(op)
        require_runnable(op, top_node(op, self.node).sym_name.data)
        self.transform(op)

    def transform(self, module: ModuleOp) -> None:
        name = top_node(module, self.node).sym_name.data
        trial = module_of(module.ops)  # Finding out flattens the node, even if it gains nothing.
        try:
            plan = add_block_step(trial, name, self.vector_bytes, self.fma_bits)
        except NoBlock as refusal:
            note_stepped(module, [Remark(str(refusal))])
            return
        replace_contents(module, trial)
        places = ((stage.reason, span_of(stage.culprit)) for stage in plan.stepped)
        note_stepped(module, (Remark(reason, span) for reason, span in places if span))


def add_block_step(module: ModuleOp, name: str, vector_bytes: int, fma_bits: int = 0) -> BlockPlan:
    """Adds a block step, or raises `NoBlock`. Either way it may flatten the node."""
    eligibility.require_self_contained(list(reachable(module, name)))
    node = flattened(module, name)
    fuse_multiply_adds(node, fma_bits)
    clocks = NodeClocks(node)
    evaluator = Evaluator(module)
    statics = StaticValues(evaluator)

    def add_by(table: Timetable) -> BlockPlan:
        flow = BlockFlow(node, Tempo(clocks, table))
        flow.require_plain_ports()
        users_own = (op for op in flow.ops if not partitioned_call(op))
        eligibility.require_no_fault(users_own, symbols_of(module))
        plan = (Planner if vector_bytes else ShortPlanner)(flow, statics, vector_bytes).plan()
        BlockStep(module, flow, plan).add()
        return plan

    table = find_timetable(node, clocks, statics, evaluator)
    try:
        return add_by(table)
    except NoBlock as refusal:
        if table.ops:
            with suppress(NoBlock):  # A whole period may be too much for a block.
                return add_by(Timetable())
        raise refusal
