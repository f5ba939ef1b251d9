"""Blocks of cycles as a named pass."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from lus.analysis.top_node import top_node
from lus.base.cloning import module_of
from lusc.numerics.runnable import require_runnable
from lusc.transforms.blocks.lowering import add_block_step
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
        if add_block_step(trial, name, self.vector_bytes, self.fma_bits):
            module.body.detach_block(module.body.block)
            trial.body.move_blocks(module.body)
