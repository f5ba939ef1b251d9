"""Lowers a copy of a node, with the few changes that a proof needs."""

from collections.abc import Sequence
from typing import TypeGuard

from xdsl.dialects.builtin import ArrayAttr, IntegerAttr, ModuleOp, StringAttr, UnitAttr, i64
from xdsl.ir import Attribute, BlockArgument, Operation, SSAValue

from clocks import recorded
from lus.analysis.symbols import nodes_of, postorder
from lus.analysis.top_node import extract
from lus.base import tags
from lus.base.names import given_name, meaning_of
from lus.base.spelled import is_ir
from lus.ops import FbyOp, NodeOp, PreOp
from lus.ops.port_attributes import ENUM, RANGE, UNSIGNED, enum_in, range_in
from lusc import pipeline
from lusc.transforms.watching import expose
from scheduler.passes import ExpandSugar


def lowered_for_proof(module: ModuleOp, name: str, is_ideal: bool) -> ModuleOp:
    """Gives step functions in which the node's variables are further outputs.

    With `is_ideal`, the op that gives an unset delay its first value has the attribute `UNSET`.
    So a reset leaves it open again.
    """
    copy = extract(module, name)
    nodes = nodes_of(copy)
    _expose_variables(nodes, name)
    bodies = [node for node in nodes.values() if is_ideal and not node.is_external]
    for node in bodies:
        _share_pres(node)
    for stage in pipeline.lowering():
        stage.transform(copy)
        if isinstance(stage, ExpandSugar):
            for node in bodies:
                _mark_unset(node)
    return copy


def _expose_variables(nodes: dict[str, NodeOp], name: str) -> None:
    node = nodes[name]
    ports = {*node.header.input_labels, *node.header.output_labels}
    streams = (x for op in node.block.ops for x in op.results if not recorded.is_static(x))
    declared = (x for x in streams if is_ir(node) or meaning_of(x).is_declared)
    variables = {label: x for x in declared if (label := given_name(x)) and label not in ports}
    expose(nodes, name, list(variables), {x: _shown_as(x) for x in variables.values()})


def _shown_as(value: SSAValue) -> dict[str, Attribute]:
    meaning = meaning_of(value)
    if meaning.cases:
        return {ENUM: ArrayAttr(map(StringAttr, meaning.cases))}
    return {UNSIGNED: UnitAttr()} if meaning.is_unsigned else {}


def _share_pres(node: NodeOp) -> None:
    """Makes one `pre x` of all, so that it has one first value, as in the model checkers."""
    is_changed = True
    while is_changed:
        is_changed = False
        firsts: dict[object, PreOp] = {}
        same = _equal_expressions(node)
        for op in [op for op in node.block.ops if isinstance(op, PreOp)]:
            first = firsts.setdefault((same.get(op.value, op.value), recorded.number_of(op)), op)
            if first is not op and not _carries_a_clock(op):
                op.result.replace_all_uses_with(first.result)
                node.block.erase_op(op)
                is_changed = True


def _equal_expressions(node: NodeOp) -> dict[SSAValue, SSAValue]:
    """Maps each result of plain arithmetic to the first that is written alike."""

    def is_plain(op: object) -> TypeGuard[Operation]:
        return isinstance(op, Operation) and op.name.startswith(("arith.", "math."))

    def sources(op: Operation) -> list[Operation]:
        return [x.owner for x in op.operands if is_plain(x.owner)]

    firsts: dict[object, Operation] = {}
    same: dict[SSAValue, SSAValue] = {}
    for op in postorder(filter(is_plain, node.block.ops), sources):
        operands = tuple(same.get(x, x) for x in op.operands)
        details = (*op.properties.values(), op.attributes.get(tags.LITERAL), *op.result_types)
        first = firsts.setdefault((op.name, operands, details), op)
        same.update(zip(op.results, first.results, strict=True))
    return same


def _carries_a_clock(op: PreOp) -> bool:
    return any(use.operation.name == "lus.subclock" for use in op.result.uses)


def _mark_unset(node: NodeOp) -> None:
    for delay in list(node.block.ops):
        if isinstance(delay, FbyOp) and tags.UNSET in delay.attributes:
            assert isinstance(delay.init.owner, Operation)
            start = delay.init.owner.clone()
            start.attributes[tags.UNSET] = UnitAttr()
            if bounds := _bounds_of(delay.value, node):
                start.attributes[RANGE] = ArrayAttr(IntegerAttr(end, i64) for end in bounds)
            node.block.insert_op_before(start, delay)
            delay.operands[0] = start.results[0]


def _bounds_of(value: SSAValue, node: NodeOp) -> Sequence[int] | None:
    """Gives the range of an enumeration, or of an input that states one."""
    stated = {}
    if isinstance(value, BlockArgument):
        stated = node.header.attributes.get(node.header.input_labels[value.index], {})
    cases = meaning_of(value).cases or enum_in(stated)
    return (0, len(cases) - 1) if cases else range_in(stated)
