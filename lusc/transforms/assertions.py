"""Leaves assumptions and checks out, with all that is computed and kept only for them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, OpResult

from clocks import recorded
from clocks.recorded import NodeClocks
from lus.analysis.statics import Purity
from lus.analysis.symbols import callees_first, postorder
from lus.base.regions import inputs_of
from lus.ops import AssertionOp, CompositeOp, InstanceOp, LusOp, NodeOp
from scheduler.passes import Stage


@dataclass(frozen=True)
class DropChecks(Stage):
    """Removes each lus.assume and lus.check, and what only they need."""

    name = "lus-drop-checks"

    def transform(self, module: ModuleOp) -> None:
        nodes = callees_first(module)
        bodies = [node for node in nodes if not node.is_external]
        if not any(isinstance(op, AssertionOp) for node in bodies for op in node.block.ops):
            return
        purity = Purity(module)
        silent: set[str] = set()

        def calls_out(op: Operation) -> bool:
            if isinstance(op, InstanceOp):
                return op.callee_name not in silent
            is_ordinary = not isinstance(op, LusOp) or isinstance(op, CompositeOp)
            return is_ordinary and not purity.holds_for(op)

        for node in bodies:
            calling = [op for op in recorded.equations(node) if calls_out(op)]
            if not calling:
                silent.add(node.sym_name.data)
            _drop(node, calling)


def _drop(node: NodeOp, calling: Iterable[Operation]) -> None:
    """The `calling` ops stay whatever reads them."""
    clocks = NodeClocks(node)

    def sources(op: Operation) -> Iterator[Operation]:
        clock = clocks.of_op(op) or clocks.base
        values = (*inputs_of(op), *(case.carrier for case in clock.steps))
        return (value.op for value in values if isinstance(value, OpResult))

    equations = list(recorded.equations(node))
    serving = set(postorder((op for op in equations if isinstance(op, AssertionOp)), sources))
    others = (op for op in equations if op not in serving)
    dropped = serving.difference(postorder([node.terminator, *calling, *others], sources))
    lost: set[int] = set()
    for op in recorded.declarations(node):
        if op.carrier.owner in dropped or op.within.value.data in lost:
            lost.add(op.number.value.data)
            dropped.add(op)
    for op in dropped:
        op.detach()
        op.drop_all_references()
