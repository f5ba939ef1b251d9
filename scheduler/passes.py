"""The scheduler's named passes over clocked IR. The compiler's pipeline puts them in order."""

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
from lus.text.printer import to_text
from scheduler.empty_tensors import zero_empty_tensors
from scheduler.inlining import inline_instances
from scheduler.outlining import embed_weights, outline_composites
from scheduler.state_labels import label_state
from scheduler.step_functions import lower_nodes
from scheduler.sugar import expand_sugar


@dataclass(frozen=True)
class Stage(ModulePass):
    """A pass that first runs, where they have not run yet, the stages that it builds on.

    It refuses IR whose clocks are not recorded, or whose records do not fit its ops.
    """

    needs: ClassVar[tuple[type["Stage"], ...]] = ()

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        self.require_clocks(op)
        for stage in self.needs:
            stage().transform(op)
        self.transform(op)

    def transform(self, module: ModuleOp) -> None:
        """Does this stage's own work in place, and trusts that what it needs has run."""
        raise NotImplementedError

    def run(self, module: ModuleOp) -> ModuleOp:
        """As `transform`, for a pipeline that hands each pass's result to the next."""
        self.transform(module)
        return module

    def show(self, module: ModuleOp) -> str:
        return to_text(module)

    def require_clocks(self, module: ModuleOp) -> None:
        """Raises unless every node's clocks are recorded, and true."""
        for node in nodes_of(module).values():
            if not node.is_external and not is_clocked(node):
                message = f"{self.name} needs clocked IR"
                raise error(Code.UNSUPPORTED, message, span_of(node), "run lus-check first")
        audit_module(module)


@dataclass(frozen=True)
class VerifyClocks(Stage):
    """Refuses IR whose clocks are not recorded, or whose records do not fit its ops."""

    name = "lus-verify-clocks"

    def transform(self, module: ModuleOp) -> None:
        self.require_clocks(module)


@dataclass(frozen=True)
class LabelState(Stage):
    """Names each op that has a memory, so that a snapshot can find it in native code."""

    name = "lus-label-state"

    def transform(self, module: ModuleOp) -> None:
        label_state(module)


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
