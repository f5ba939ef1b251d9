"""What a node remembers between cycles, by name: the same whoever runs it, and however.

There is one entry for each op with a memory in each instance. Its name is the path of instances
and then the op, each called after its first result: `left/stage/before`.
"""

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp, i1, i8, i64
from xdsl.ir import Attribute, Operation

from lus.analysis.symbols import reachable
from lus.base.names import LABEL, UniqueNames, given_name
from lus.base.types import tensor
from lus.ops import ArrowOp, DelayOp, InstanceOp, KPeriodicOp, NodeOp, PreOp, StatefulOp


@dataclass(frozen=True)
class StateEntry:
    """The memory of one op in one instance. Before the op's first tick it may hold nothing."""

    name: str
    op: Operation
    type: Attribute


def state_entries(module: ModuleOp, node: str) -> list[StateEntry]:
    """In the order in which the ops are written, with each instance's own in its place."""
    found: dict[str, list[StateEntry]] = {}
    for each in reachable(module, node):
        if isinstance(each, NodeOp):
            found[each.sym_name.data] = _entries_of(each, found)
    return found[node]


def state_names(node: NodeOp) -> dict[Operation, str]:
    """A different name for each of a node's own ops with a memory, instances included."""
    names = UniqueNames()
    ops = (op for op in node.block.ops if isinstance(op, StatefulOp | PreOp))
    return {op: names.take(_natural_name(op)) for op in ops}


def state_path(outer: str, inner: str) -> str:
    """Either may be empty: the top node has no name, nor have an external node's bytes."""
    return f"{outer}/{inner}" if outer and inner else outer or inner


def _entries_of(node: NodeOp, callees: dict[str, list[StateEntry]]) -> list[StateEntry]:
    if node.is_external:
        return [StateEntry("", node, tensor([node.state_bytes], i8))] if node.state_bytes else []
    entries: list[StateEntry] = []
    for op, name in state_names(node).items():
        if isinstance(op, InstanceOp):
            inner = callees[op.callee_name]
            entries += (StateEntry(state_path(name, e.name), e.op, e.type) for e in inner)
        else:
            entries.append(StateEntry(name, op, _kept_by(op)))
    return entries


def _kept_by(op: Operation) -> Attribute:
    if isinstance(op, ArrowOp):
        return i1  # whether the next tick is the first
    if isinstance(op, KPeriodicOp):
        return i64  # the place of the next digit in the prefix and one period
    if isinstance(op, DelayOp):
        return op.line_type  # the last N operands, oldest first
    return op.results[0].type  # a fby's next result; a window's or a current's last


def _natural_name(op: Operation) -> str:
    if op.results and (name := given_name(op.results[0])):
        return name.partition("#")[0]
    if isinstance(op, InstanceOp) and LABEL.fullmatch(op.callee_name):
        return op.callee_name
    return op.name.removeprefix("lus.")
