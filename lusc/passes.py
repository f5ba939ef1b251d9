"""Each stage of the compiler as a pass that `lusc opt` and `xdsl-opt` can run and print."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from lus.text.loader import load_includes
from lusc.pipeline import check, require_runnable, top_node
from scheduler.passes import STAGES, Lower, Stage


@dataclass(frozen=True)
class Check(ModulePass):
    """Checks types, clocks and causality, and records each op's clock."""

    name = "lus-check"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        check(load_includes(op)).require()


@dataclass(frozen=True)
class InferClocks(ModulePass):
    """As lus-check, but infers again the clocks that a rewrite has left stale."""

    name = "lus-infer-clocks"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        check(load_includes(op), mend_clocks=True).require()


@dataclass(frozen=True)
class LowerBlocks(Stage):
    """As lus-lower, and gives the top node a step over blocks of cycles where that gains."""

    name = "lus-lower-blocks"

    node: str | None = None
    vector_bytes: int = 32

    def transform(self, module: ModuleOp) -> None:
        from lusc.transforms.blocks import (
            add_block_step,
        )  # It brings NumPy, which the other passes do without.

        name = top_node(module, self.node).sym_name.data
        require_runnable(module, name)
        add_block_step(module, name, self.vector_bytes)
        Lower().apply(Context(), module)


PASSES: dict[str, type[ModulePass]] = {
    stage.name: stage for stage in (Check, *STAGES, LowerBlocks, InferClocks)
}
