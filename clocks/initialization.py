"""Warns where the first value of a `lus.pre`, or of a Lustre `current`, can show."""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence

from xdsl.ir import Operation, SSAValue

from clocks.held import Hold, late_holds
from lus.analysis.symbols import callee_of, is_declaration
from lus.base.locations import span_of, use_span
from lus.base.names import op_name
from lus.base.spelled import (
    phrases_for,
    spelled,
    spelled_case_value,
    spelled_in_code,
    spelled_op,
    spelled_symbol,
)
from lus.base.types import index
from lus.diagnostics import Code, Diagnostic, Label, Severity
from lus.ops import (
    ArrowOp,
    AssertionOp,
    CompositeOp,
    CurrentOp,
    DelayOp,
    FbyOp,
    InstanceOp,
    LusOp,
    MergeOp,
    NodeOp,
    OnClockOp,
    PreOp,
    StatefulOp,
    SubclockOp,
    WhenOp,
    WindowOp,
    YieldOp,
)
from lus.upstream.faults import DIVISIONS, index_operands

_Source = PreOp | Hold
_Sources = dict[SSAValue, _Source]
"""Unset values, each with where that comes from."""


def uninitialized(node: NodeOp, symbols: Mapping[str, Operation]) -> Iterator[Diagnostic]:
    delays: _Sources = {op.result: op for op in node.block.ops if isinstance(op, PreOp)}
    holds: _Sources = {hold.value: hold for hold in late_holds(node)}
    # A `->` hides only a first tick, so what is unset for longer is followed on its own.
    for sources in (delays, holds):
        if sources:
            yield from _shown(node, symbols, sources)


def _shown(node: NodeOp, symbols: Mapping[str, Operation], unset: _Sources) -> Iterator[Diagnostic]:
    users = _uses_by_equation(node)
    followed: dict[Operation, set[SSAValue]] = defaultdict(set)
    queue = deque(unset)
    warned = set[Operation]()
    while queue:
        value = queue.popleft()
        source = unset[value]
        for op, uses in users[value].items():
            is_harmless = isinstance(source, Hold) and source.is_harmless_in(op, value)
            if isinstance(op, SubclockOp) or op in warned or is_harmless:
                continue
            is_ordinary = not isinstance(op, LusOp) or isinstance(op, CompositeOp)
            role = (
                _hazard_within(op, uses, symbols, followed[op])
                if is_ordinary
                else _hazard(op, value)
            )
            if role:
                if not isinstance(op, YieldOp):
                    warned.add(op)
                yield _warning(op, value, role, source)
            elif not isinstance(op, ArrowOp) or value is op.first or isinstance(source, Hold):
                queue += (result for result in op.results if result not in unset)
                unset |= {result: source for result in op.results if result not in unset}


_Use = tuple[Operation, int]
"""An op, and the position of one of its operands."""


def _uses_by_equation(node: NodeOp) -> dict[SSAValue, dict[Operation, list[_Use]]]:
    """Where each equation uses each value, be it inside a region."""
    found: dict[SSAValue, dict[Operation, list[_Use]]] = defaultdict(dict)
    for equation in node.block.ops:
        for op in equation.walk():
            for position, value in enumerate(op.operands):
                found[value].setdefault(equation, []).append((op, position))
    return found


def _hazard(op: Operation, value: SSAValue) -> str | None:
    """How a lus op shows an unset value, if it does."""
    if isinstance(op, StatefulOp) and value in op.resets:
        return "a reset"
    match op:
        case YieldOp():
            return "an output"
        case WhenOp() | MergeOp() | CurrentOp() if value is op.carrier:
            return "a carrier"
        case OnClockOp() if value in op.carriers:
            return "a carrier"
        case AssertionOp():
            return "a condition"
        case DelayOp() if value is op.amount:
            return "a number of ticks"
        case FbyOp() | PreOp() | DelayOp() if value is op.value:
            return f"the delayed operand of {spelled_op(op)}"
        case MergeOp() | CurrentOp() | WindowOp() | DelayOp():
            return f"an operand of {spelled_op(op)}"
        case InstanceOp():
            return f"an input of {spelled_symbol(op.callee_name, op)}"
        case _:
            return None


def _hazard_within(
    top: Operation, uses: Sequence[_Use], symbols: Mapping[str, Operation], followed: set[SSAValue]
) -> str | None:
    """Follows a value through an ordinary op's regions and callees, up to what was `followed`."""
    work = list(uses)
    while work:
        op, position = work.pop()
        callee = symbols.get(callee_of(op) or "")
        if role := _sensitive(op, position, callee):
            return role
        for reached in _flows(op, position, callee, top):
            if reached not in followed:
                followed.add(reached)
                work += ((use.operation, use.index) for use in reached.uses)
    return None


def _sensitive(op: Operation, position: int, callee: Operation | None) -> str | None:
    if callee is not None and is_declaration(callee) and (name := callee_of(op)):
        return f"an operand of the external {spelled_symbol(name, op)}"
    if op.name in DIVISIONS and position == 1:
        return "an integer divisor"
    is_index = position >= len(op.operands) - len(index_operands(op))
    return "an index" if is_index else None


def _flows(
    op: Operation, position: int, callee: Operation | None, top: Operation
) -> list[SSAValue]:
    """The values, inside `top` and its callees, that an operand passes on to."""
    reached: list[SSAValue] = [] if op is top else list(op.results)
    entry = (callee or op).regions[0].first_block if (callee or op).regions else None
    if entry is not None:
        reached += _argument_for(op, position, entry.args)
    parent = op.parent_op()
    if op is not top and op.next_op is None and parent is not None:
        if parent is not top:
            reached += parent.results
        if op_name(parent) in ("scf.for", "scf.while"):
            blocks = (block for region in parent.regions for block in region.blocks)
            carried = position - (op.name == "scf.condition") + (parent.name == "scf.for")
            reached += (block.args[carried] for block in blocks if 0 <= carried < len(block.args))
    return reached


def _argument_for(op: Operation, position: int, arguments: Sequence[SSAValue]) -> list[SSAValue]:
    if op.name == "scf.for":  # Three bounds make one counter.
        position = max(position - 2, 0)
    elif all(argument.type == index for argument in arguments) and op.name.startswith("tensor."):
        return []
    return list(arguments[position : position + 1])


def _warning(op: Operation, value: SSAValue, role: str, source: _Source) -> Diagnostic:
    if isinstance(source, PreOp):
        start = span_of(source)
        state = "unset on its first tick"
        cause = "there is no earlier tick at first, so this gives zero"
        help = phrases_for(op).first_value.format(spelled_in_code(value))
    else:
        start = span_of(source.memory)
        state = f"unset until {spelled(source.case.carrier)} is {spelled_case_value(source.case)}"
        cause = "there is nothing to hold at first, so this gives zero"
        help = phrases_for(op).first_held
    return Diagnostic(
        Code.UNINITIALIZED,
        f"{spelled(value)} is {state}, but is used as {role}",
        use_span(op, value),
        state,
        (Label(start, cause),) if start else (),
        help=help,
        severity=Severity.WARNING,
    )
