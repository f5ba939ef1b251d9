"""Each stage of the compiler as a pass that `lusc opt` and `xdsl-opt` can run and print."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from lus.loader import load_includes
from lusc.pipeline import check
from scheduler.passes import STAGES


@dataclass(frozen=True)
class Check(ModulePass):
    """Checks types, clocks and causality, and records each op's clock."""

    name = "lus-check"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        check(load_includes(op)).require()


PASSES: dict[str, type[ModulePass]] = {stage.name: stage for stage in (Check, *STAGES)}
