"""What a node remembers between cycles, by name: the same whoever runs it, and however.

There is one entry for each op with a memory in each instance. Its name is the path of instances
and then the op, each called after its first result: `left/stage/before`. An op whose result has
no name is called after the equation that it is part of, so that edits elsewhere do not rename it.
"""

from collections import Counter
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp, StringAttr, i1, i8, i64
from xdsl.ir import Attribute, BlockArgument, Operation, OpResult, SSAValue

from lus.analysis.symbols import reachable
from lus.base import tags
from lus.base.names import LABEL, UniqueNames, given_name
from lus.base.regions import inputs_of
from lus.base.types import tensor
from lus.ops import (
    ArrowOp,
    CurrentOp,
    DelayOp,
    FbyOp,
    InstanceOp,
    KPeriodicOp,
    NodeOp,
    PreOp,
    StatefulOp,
    WindowOp,
)

_StartedOp = FbyOp | WindowOp | DelayOp | CurrentOp
"""Those that have an `init`."""


@dataclass(frozen=True)
class StateEntry:
    """The memory of one op in one instance. Before the op's first tick it may hold nothing."""

    name: str
    op: Operation
    type: Attribute
    init: SSAValue | None = None
    """The op's first value, if it takes one. An instance's input is followed to its argument."""

    @property
    def is_unsigned(self) -> bool:
        return tags.UNSIGNED_STATE in self.op.attributes


def state_entries(module: ModuleOp, node: str) -> list[StateEntry]:
    """In the order in which the ops are written, with each instance's own in its place."""
    found: dict[str, list[StateEntry]] = {}
    for each in reachable(module, node):
        if isinstance(each, NodeOp):
            found[each.sym_name.data] = _entries_of(each, found)
    return found[node]


def state_names(node: NodeOp) -> dict[Operation, str]:
    """A different name for each of a node's own ops with a memory, instances included."""
    ops = [op for op in node.block.ops if isinstance(op, StatefulOp | PreOp)]
    names = UniqueNames()
    found = {op: names.take(name) for op in ops if (name := _own_name(op))}
    equations = _equations(node) if len(found) < len(ops) else {}
    wishes = {op: _made_up_name(op, equations.get(op)) for op in ops if op not in found}
    # Were one of several alike to keep the plain name, an edit could hand its state to another.
    counts = Counter(wishes.values())
    wishes |= {op: _with_arguments(wish, op) for op, wish in wishes.items() if counts[wish] > 1}
    return {op: found.get(op) or names.take(wishes[op]) for op in ops}


def state_path(outer: str, inner: str) -> str:
    """Either may be empty: the top node has no name, nor have an external node's bytes."""
    return f"{outer}/{inner}" if outer and inner else outer or inner


def _entries_of(node: NodeOp, callees: dict[str, list[StateEntry]]) -> list[StateEntry]:
    if node.is_external:
        return [StateEntry("", node, tensor([node.state_bytes], i8))] if node.state_bytes else []
    entries: list[StateEntry] = []
    for op, name in state_names(node).items():
        if isinstance(op, InstanceOp):
            entries += (_in_instance(entry, op, name) for entry in callees[op.callee_name])
        else:
            init = op.init if isinstance(op, _StartedOp) else None
            entries.append(StateEntry(name, op, _kept_by(op), init))
    return entries


def _in_instance(entry: StateEntry, instance: InstanceOp, name: str) -> StateEntry:
    init = instance.data[entry.init.index] if isinstance(entry.init, BlockArgument) else entry.init
    return StateEntry(state_path(name, entry.name), entry.op, entry.type, init)


def _kept_by(op: Operation) -> Attribute:
    if isinstance(op, ArrowOp):
        return i1  # whether the next tick is the first
    if isinstance(op, KPeriodicOp):
        return i64  # the place of the next digit in the prefix and one period
    if isinstance(op, DelayOp):
        return op.line_type  # the last N operands, oldest first
    return op.results[0].type  # a fby's next result; a window's or a current's last


def _own_name(op: Operation) -> str | None:
    if isinstance(stated := op.attributes.get(tags.STATE_NAME), StringAttr):
        return stated.data
    return _lasting_name(op.results[0]) if op.results else None


def _lasting_name(value: SSAValue) -> str | None:
    """A number is no name: printing hands those out, and any edit moves them."""
    name = (given_name(value) or "").partition("#")[0]
    return name if name and not name.isdigit() else None


def _made_up_name(op: Operation, equation: str | None) -> str:
    """Joins the equation's name, the kind of op and what it delays, as in `y.pre.x`."""
    kind = op.name.removeprefix("lus.")
    if isinstance(op, InstanceOp):
        callee = op.callee_name.partition("<")[0]  # without its static arguments
        kind = callee if LABEL.fullmatch(callee) else kind
    operand = _lasting_name(op.value) if isinstance(op, _StartedOp | PreOp) else None
    return ".".join(filter(None, [equation, kind, None if operand == equation else operand]))


def _with_arguments(name: str, op: Operation) -> str:
    """Tells alike instances apart by their arguments, as in `y.f.x` and `y.f.z`."""
    arguments = op.data if isinstance(op, InstanceOp) else ()
    return ".".join(filter(None, [name, *map(_lasting_name, arguments)]))


def _equations(node: NodeOp) -> dict[Operation, str]:
    """Gives each op the name of the first value or output that it reaches through unnamed ones."""
    named = [(_own_name(op), inputs_of(op)) for op in node.block.ops]
    outputs = zip(node.output_labels, node.outputs, strict=False)
    named += ((label.data, [value]) for label, value in outputs)
    found: dict[Operation, str] = {}
    for name, operands in named:
        pending = list(operands)
        while name and pending:
            value = pending.pop()
            if isinstance(value, OpResult) and value.op not in found and not _own_name(value.op):
                found[value.op] = name
                pending += inputs_of(value.op)
    return found
