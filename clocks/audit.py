"""Checks recorded clocks against the ops, so that nothing trusts records that a pass left stale.

This infers nothing: it goes over each op once, and asks whether the rules hold as recorded.
"""

from collections.abc import Callable, Iterable
from functools import cache

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import BlockArgument, Operation, OpResult

from clocks import recorded
from clocks.clock import Clock
from clocks.recorded import NodeClocks, stale
from clocks.rules import Demand, DemandRole, Ports, demands
from clocks.signatures import Signature, signature_of, stated_signature
from clocks.terms import ClockVariable, On, Term
from lus.analysis.statics import Purity, static_ops
from lus.analysis.symbols import nodes_of
from lus.base.names import op_name
from lus.base.spelled import spelled, spelled_symbol
from lus.ops import InstanceOp, LusOp, NodeOp, SubclockOp, WhenOp, YieldOp
from lus.ops.attributes import Side
from lus.ops.several import SeveralOp

_OWN_CLOCK = ClockVariable()
"""Stands, in an op's demands, for the clock that is recorded on it."""


def audit_module(module: ModuleOp) -> None:
    """Raises an `Error` at the first op of a clocked module that its records do not fit."""
    nodes = nodes_of(module)
    purity = Purity(module)
    clocks = {name: NodeClocks(node) for name, node in nodes.items() if not node.is_external}

    @cache
    def signature(name: str) -> Signature:
        return signature_of(nodes[name], clocks.get(name))

    def callee_signature(op: InstanceOp) -> Signature:
        if op.callee_name not in nodes or signature(op.callee_name).escapes:
            raise stale(op, f"{spelled_symbol(op.callee_name, op)} cannot be instantiated")
        return signature(op.callee_name)

    for name, its_clocks in clocks.items():
        audit_node(nodes[name], its_clocks, purity, callee_signature)


def audit_node(
    node: NodeOp,
    clocks: NodeClocks,
    purity: Purity,
    signature_of: Callable[[InstanceOp], Signature],
) -> None:
    """As `audit_module`, for one node."""
    noted = [op for op in node.block.ops if op.attributes or isinstance(op, LusOp)]
    for op in noted:
        if isinstance(op, SeveralOp) and len(op.results) > 1:
            raise stale(op, f"this {op.name} has not been split into one for each value")
    _audit_statics(node, [op for op in noted if recorded.STATIC in op.attributes], purity)
    # Where no value can be on a subclock, an ordinary op without a record has nothing to break.
    has_subclocks = any(isinstance(op, SubclockOp | WhenOp) for op in noted)
    for op in node.block.ops if has_subclocks else noted:
        if isinstance(op, SubclockOp):
            within = clocks.numbered(op.within.value.data, op)
            _require(op, [Demand(op.carrier, _OWN_CLOCK, DemandRole.OPERAND)], within, clocks)
        elif not isinstance(op, YieldOp) and (clock := clocks.of_op(op)) is not None:
            _require(op, demands(op, _OWN_CLOCK, signature_of), clock, clocks)
    if node.input_clocks is not None and (stated := stated_signature(node)):
        ports = Ports.inside(node)
        _require(node, ports.demands(stated, Side.INPUT, DemandRole.PINNED), clocks.base, clocks)
        outputs = ports.demands(stated, Side.OUTPUT, DemandRole.OUTPUT)
        _require(node.terminator, outputs, clocks.base, clocks)
    for value in node.inputs if has_subclocks else ():
        clock = clocks.of_value(value)
        if clock and not all(isinstance(case.carrier, BlockArgument) for case in clock.steps):
            raise stale(node, f"the input {spelled(value)} is on `{clock}`")


def _audit_statics(node: NodeOp, marked: list[Operation], purity: Purity) -> None:
    if not marked:
        return
    static = static_ops(node, lambda op: recorded.STATIC in op.attributes and purity.holds_for(op))
    for op in marked:
        if op not in static:
            raise stale(op, f"this {op_name(op)} is recorded as static, but is not")


def _require(op: Operation, demanded: Iterable[Demand], own: Clock, clocks: NodeClocks) -> None:
    def resolve(term: Term) -> Clock:
        if isinstance(term, On):
            return resolve(term.parent).on(term.case)
        return own if term is _OWN_CLOCK else clocks.base

    for value, term, *_ in demanded:
        if not isinstance(value, OpResult | BlockArgument):
            raise stale(op, f"an operand of this {op_name(op)} was erased")
        found = clocks.of_value(value)
        if found is not None and found is not (wanted := resolve(term)):
            fault = f"{spelled(value)} is on `{found}`"
            raise stale(op, f"{fault}, but this {op_name(op)} is recorded with it on `{wanted}`")
