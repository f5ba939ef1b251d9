"""Follows each entry of a node's state through lowering, to the variables that hold it.

`label_state` puts each op's name on it. Whatever then replaces or moves such an op passes the label
on, and `@f_step` ends up with one for each of its state operands. Unlabelled IR gains none.
"""

from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import Operation

from lus.analysis.state import state_names, state_path
from lus.analysis.state_parts import StatePart
from lus.analysis.symbols import nodes_of

_LABEL = "lus.state_label"


def label_state(module: ModuleOp) -> None:
    for node in nodes_of(module).values():
        if not node.is_external:
            for op, name in state_names(node).items():
                op.attributes[_LABEL] = StringAttr(name)


def label_of(op: Operation, part: StatePart = StatePart.VALUE) -> str:
    """Empty if the op has none."""
    label = op.attributes.get(_LABEL)
    return label.data + part if isinstance(label, StringAttr) else ""


def pass_label(source: Operation, heir: Operation, part: StatePart = StatePart.VALUE) -> None:
    if label := label_of(source, part):
        heir.attributes[_LABEL] = StringAttr(label)


def label_derived(source: Operation, flag: Operation, equal_to: Operation | None = None) -> None:
    if label := label_of(source, StatePart.DERIVED):
        flag.attributes[_LABEL] = StringAttr(label + (label_of(equal_to) if equal_to else ""))


def nest_label(instance: Operation, inlined: Operation) -> None:
    if label := label_of(inlined):
        inlined.attributes[_LABEL] = StringAttr(state_path(label_of(instance), label))
