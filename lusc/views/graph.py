"""A node's dataflow graph: a box for each port and equation, in a group for each clock."""

from itertools import count

from xdsl.dialects.builtin import FloatAttr, IntegerAttr, ModuleOp, SymbolRefAttr
from xdsl.ir import Operation, OpResult, SSAValue

from clocks.clock import Clock
from clocks.recorded import NodeClocks, equations
from lus import ops
from lus.base.locations import Part
from lus.base.names import op_name
from lus.base.regions import inputs_of
from lus.base.shortening import shortened
from lus.base.spelled import (
    expression_of,
    is_ir,
    is_named,
    notation_of,
    spelled,
    spelled_case,
    spelled_case_value,
    spelled_symbol,
    written_operator,
    written_part,
)
from lus.base.types import is_tensor
from lusc.support.ports import Port
from lusc.views.drawing import Arrow, Drawing, DrawnBox, Group, Shape, Stroke
from lusc.views.rates import Rates

_SHAPES: dict[type[Operation], Shape] = {
    ops.FbyOp: Shape.STATE,
    ops.DelayOp: Shape.STATE,
    ops.PreOp: Shape.STATE,
    ops.ArrowOp: Shape.STATE,
    ops.CurrentOp: Shape.STATE,
    ops.WindowOp: Shape.STATE,
    ops.KPeriodicOp: Shape.STATE,
    ops.WhenOp: Shape.CLOCKING,
    ops.MergeOp: Shape.CLOCKING,
    ops.OnClockOp: Shape.CLOCKING,
    ops.InstanceOp: Shape.INSTANCE,
}

_CARRIER = (Stroke.CARRIER, "")
_INIT = (Stroke.DATA, "init")
# How the arrows into an op's first operands look.
_ROLES: dict[type[Operation], list[tuple[Stroke, str]]] = {
    ops.FbyOp: [_INIT, (Stroke.DELAYED, "")],
    ops.DelayOp: [_INIT, (Stroke.DELAYED, ""), (Stroke.DATA, "by")],
    ops.PreOp: [(Stroke.DELAYED, "")],
    ops.ArrowOp: [(Stroke.DATA, "first")],
    ops.CurrentOp: [_CARRIER, _INIT],
    ops.WindowOp: [_INIT],
    ops.WhenOp: [_CARRIER],
    ops.MergeOp: [_CARRIER, (Stroke.DATA, "true"), (Stroke.DATA, "false")],
}
_LONGEST_LABEL = 48


def dataflow(module: ModuleOp, node: ops.NodeOp) -> Drawing:
    """Builds the graph of a node, which must be clocked and have a body."""
    return _Builder(module, node).build()


class _Builder:
    def __init__(self, module: ModuleOp, node: ops.NodeOp) -> None:
        self._node = node
        self._clocks = NodeClocks(node)
        self._rates = Rates(module)
        self._numbers = count()
        self._root = Group(next(self._numbers), spelled_symbol(node.sym_name.data, node))
        self._groups: dict[Clock, Group] = {}
        self._boxes: dict[SSAValue, DrawnBox] = {}
        self._arrows: list[Arrow] = []
        self._attributes = node.header.attributes
        labels = node.header.input_labels + node.header.output_labels
        self._positions = {label: position for position, label in enumerate(labels)}

    def build(self) -> Drawing:
        node = self._node
        clocks = self._clocks
        header = node.header
        for label, value in zip(header.input_labels, node.inputs, strict=True):
            group = self._group(clocks.of_value(value))
            self._boxes[value] = self._port(group, label, value)
        drawn = (op for op in equations(node) if clocks.of_op(op) is not None)
        placed = [
            (op, *self._place(op))
            for op in drawn
            if not (isinstance(op, ops.OnClockOp) and op.is_declaration)
        ]
        for op, box, group in placed:
            # A declared clock already shows as the group.
            is_declared = isinstance(op, ops.OnClockOp) and not is_ir(op)
            for position, value in enumerate(op.operands[:1] if is_declared else inputs_of(op)):
                self._connect(value, box, group, *_role(op, position))
        for label, value in zip(header.output_labels, node.outputs, strict=True):
            group = self._group(clocks.of_value(value))
            box = self._port(group, label, value)
            self._connect(value, box, group, Stroke.DATA, "")
        return Drawing(self._root, self._arrows)

    def _port(self, group: Group, label: str, value: SSAValue) -> DrawnBox:
        port = Port.of(
            label, value.type, (), self._attributes.get(label, {}), notation_of(self._node)
        )
        # The IR has an enumeration's cases, but only the source has its name.
        written = written_part(self._node, (Part.TYPE, self._positions[label]))
        type_text = written if written and port.enum else port.type_text
        return self._box(group, Shape.PORT, port.spelled, type_text)

    def _place(self, op: Operation) -> tuple[DrawnBox, Group]:
        is_sampling = isinstance(op, ops.WhenOp)
        clock = self._clocks.of_value(op.result) if is_sampling else self._clocks.of_op(op)
        group = self._group(clock)
        names = ", ".join(spelled(result) for result in op.results if is_named(result))
        box = self._box(group, _SHAPES.get(type(op), Shape.OP), names, _title(op))
        self._boxes |= dict.fromkeys(op.results, box)
        return box, group

    def _connect(
        self, value: SSAValue, box: DrawnBox, group: Group, stroke: Stroke, label: str
    ) -> None:
        # A static value belongs to no clock: a small copy at each use saves long arrows.
        source = self._boxes.get(value)
        if source is None:
            if isinstance(value, OpResult) and _is_implied(value):
                return
            source = self._box(group, Shape.STATIC, _static_text(value))
        elif not label and isinstance(value, OpResult) and len(value.op.results) > 1:
            label = spelled(value) if is_named(value) else ""
        self._arrows.append(Arrow(source, box, stroke, label))

    def _box(self, group: Group, shape: Shape, *lines: str) -> DrawnBox:
        box = DrawnBox(
            next(self._numbers),
            shape,
            tuple(shortened(line, _LONGEST_LABEL) for line in lines if line),
        )
        group.boxes.append(box)
        return box

    def _group(self, clock: Clock | None) -> Group:
        if clock is None or clock.parent is None:
            return self._root
        if clock not in self._groups:
            parent = self._group(clock.parent)
            self._groups[clock] = Group(next(self._numbers), self._rates.describe(clock))
            parent.groups.append(self._groups[clock])
        return self._groups[clock]


def _is_implied(value: OpResult) -> bool:
    """Whether a static tensor stands for no text of its own, like the zeros of a Lustre window."""
    if is_named(value) or not is_tensor(value.type):
        return False
    users = (use.operation for use in value.uses)
    return expression_of(value.op) in map(expression_of, users)


def _role(op: Operation, position: int) -> tuple[Stroke, str]:
    if isinstance(op, ops.StatefulOp) and position >= len(op.data):
        return Stroke.RESET, "reset"
    if isinstance(op, ops.OnClockOp) and position:
        return _CARRIER
    if isinstance(op, ops.MergeOp) and op.is_enumerated and position:
        return Stroke.DATA, spelled_case_value(op.cases[position - 1])
    roles = _ROLES.get(type(op), [])
    return roles[position] if position < len(roles) else (Stroke.DATA, "")


def _title(op: Operation) -> str:
    match op:
        case ops.InstanceOp():
            return spelled_symbol(op.callee_name, op)
        case ops.WhenOp() if not is_ir(op):
            return f"when {spelled_case(op.case)}"
        case ops.OnClockOp() if not is_ir(op):
            return "="
        case _ if not is_ir(op) and not isinstance(op, ops.KPeriodicOp):
            return written_operator(op) or ""
        case ops.CompositeOp():
            return op.composite.data
        case ops.KPeriodicOp():
            return op.text.data
        case ops.AssertionOp():
            return f'{op.name.removeprefix("lus.")} "{op.label.data}"'
        case ops.DelayOp():
            return f"delay {op.ticks}" if op.amount is None else f"delay up to {op.ticks}"
        case ops.WhenOp() if op.case.is_enumerated:
            return f"when = {op.case.value}"
        case ops.WhenOp() if not op.case.value:
            return "when not"
    if isinstance(callee := op.properties.get("callee"), SymbolRefAttr):
        return f"call {callee}"
    return op_name(op).removeprefix("lus.")


def _static_text(value: SSAValue) -> str:
    if not is_ir(value) and is_named(value):
        return spelled(value)
    literal = value.op.properties.get("value") if isinstance(value, OpResult) else None
    if isinstance(literal, FloatAttr):
        return f"{literal.value.data:g}"
    if isinstance(literal, IntegerAttr):
        return str(literal).partition(" ")[0]
    return spelled(value).strip("`")
