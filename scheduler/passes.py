"""Lowering as a list of named passes over clocked IR."""

from dataclasses import dataclass
from typing import ClassVar

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from clocks.audit import audit_module
from clocks.recorded import is_clocked
from lus.analysis.symbols import nodes_of
from lus.base.locations import span_of
from lus.diagnostics import Code, error
from scheduler.empty_tensors import zero_empty_tensors
from scheduler.inlining import inline_instances
from scheduler.outlining import embed_weights, outline_composites
from scheduler.step_functions import lower_nodes
from scheduler.sugar import expand_sugar


@dataclass(frozen=True)
class Stage(ModulePass):
    """A pass that first runs, where they have not run yet, the stages that it builds on.

    It refuses IR whose clocks are not recorded, or whose records do not fit its ops.
    """

    needs: ClassVar[tuple[type["Stage"], ...]] = ()

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for node in nodes_of(op).values():
            if not node.is_external and not is_clocked(node):
                message = f"{self.name} needs clocked IR"
                raise error(Code.UNSUPPORTED, message, span_of(node), "run lus-check first")
        audit_module(op)
        for stage in self.needs:
            stage().transform(op)
        self.transform(op)

    def transform(self, module: ModuleOp) -> None:
        raise NotImplementedError


@dataclass(frozen=True)
class ExpandSugar(Stage):
    """Expands pre, arrow, current and kperiodic into fby, when and merge."""

    name = "lus-expand-sugar"

    def transform(self, module: ModuleOp) -> None:
        for node in nodes_of(module).values():
            if not node.is_external:
                expand_sugar(node)


@dataclass(frozen=True)
class Inline(Stage):
    """Inlines the instances that ask for it or lie on a feedback loop."""

    name = "lus-inline"
    needs = (ExpandSugar,)

    def transform(self, module: ModuleOp) -> None:
        inline_instances(module)


@dataclass(frozen=True)
class EmbedWeights(Stage):
    """Turns each lus.weights into a constant."""

    name = "lus-embed-weights"

    def transform(self, module: ModuleOp) -> None:
        embed_weights(module)


@dataclass(frozen=True)
class OutlineComposites(Stage):
    """Turns each composite into a call of its tagged decomposition."""

    name = "lus-outline-composites"

    def transform(self, module: ModuleOp) -> None:
        outline_composites(module)


@dataclass(frozen=True)
class Lower(Stage):
    """Orders each node by clock, and replaces it with its init and step functions."""

    name = "lus-lower"
    needs = (ExpandSugar, Inline, EmbedWeights, OutlineComposites)

    def transform(self, module: ModuleOp) -> None:
        zero_empty_tensors(module)
        lower_nodes(module)


STAGES = (*Lower.needs, Lower)
