"""One cycle of a node as actions on variables, each on a clock and in no order yet.

A variable is assigned at most once a cycle. State moves along a chain of them, each of which
falls back on the one before: as it came in, after each reset, and as it goes out. A reset is then
just an assignment on the clock `on %r`, whether or not the op ticks.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from xdsl.dialects.builtin import i1
from xdsl.ir import Attribute, Operation, OpResult, SSAValue

from clocks import recorded
from clocks.clock import Clock
from clocks.recorded import NodeClocks, is_static
from lus.analysis.state import state_path
from lus.base.names import given_name
from lus.base.regions import inputs_of, nested_ops
from lus.builder import Builder, Values
from lus.ops import FbyOp, InstanceOp, MergeOp, NodeOp, OnClockOp, StatefulOp, WhenOp, WindowOp
from scheduler.state_labels import StatePart, label_of
from scheduler.zeros import has_zero, unspecified


@dataclass(eq=False, slots=True)
class Variable:
    type: Attribute
    name: str | None = None
    fallback: "Variable | None" = None
    """What it equals in a cycle that does not assign it."""
    label: str = ""
    """For state as it comes in: what it holds. See `state_labels`."""


Emit = Callable[[Builder, Values], Values]
"""Adds ops that compute the written values from the read ones."""


@dataclass(eq=False, slots=True)
class Action:
    op: Operation
    clock: Clock
    reads: Sequence[Variable]
    writes: Sequence[Variable]
    emit: Emit
    after: Sequence["Action"] = ()
    """What must come first although no variable says so."""


@dataclass
class State:
    """What one op remembers."""

    op: Operation
    incoming: Sequence[Variable]
    initial: Emit
    initial_reads: Sequence[SSAValue] = ()
    """Static values."""
    current: Sequence[Variable] = ()
    """After the resets."""
    outgoing: Sequence[Variable] = ()
    resets: list[Action] = field(default_factory=list)


@dataclass(frozen=True)
class Callee:
    """A lowered node, as its callers need to know it."""

    init: str
    step: str
    state_types: Sequence[Attribute]
    state_labels: Sequence[str]
    calls_out: bool
    """Its `init` reaches an external node, and so matters even where there is no state."""


def state_types(op: FbyOp | WindowOp) -> list[Attribute]:
    """Unless it starts from a static value, a delay must also know its first tick."""
    return [op.result.type] if is_static(op.init) else [i1, op.result.type]


def _same(_: Builder, values: Values) -> Values:
    return values


class Cycle:
    def __init__(
        self,
        node: NodeOp,
        clocks: NodeClocks,
        callees: Mapping[str, Callee],
        window_function: Callable[[WindowOp], str],
    ) -> None:
        self.actions: list[Action] = []
        self.states: list[State] = []
        self.statics: dict[SSAValue, Variable] = {}
        """The static values that were asked for."""
        self._clocks, self._callees, self._window_function = clocks, callees, window_function
        self._variables: dict[SSAValue, Variable] = {}
        self._late_reads: list[tuple[Action, Sequence[SSAValue | Variable]]] = []
        for op in recorded.equations(node):
            if (clock := clocks.of_op(op)) is not None:
                self._add(op, clock)
        # Only now is it known which results are merely other names for a state.
        for action, reads in self._late_reads:
            action.reads = [r if isinstance(r, Variable) else self.variable(r) for r in reads]

    def variable(self, value: SSAValue) -> Variable:
        aliases: list[SSAValue] = []
        while value not in self._variables:
            if isinstance(value, OpResult) and isinstance(value.op, WhenOp | OnClockOp):
                aliases.append(value)
                value = value.op.value
            else:
                self._variables[value] = Variable(value.type, given_name(value))
                if is_static(value):
                    self.statics[value] = self._variables[value]
        variable = self._variables[value]
        for alias in aliases:
            self._variables[alias] = variable
        return variable

    def _define(self, op: Operation) -> list[Variable]:
        return [self.variable(result) for result in op.results]

    def _act(
        self,
        op: Operation,
        clock: Clock,
        reads: Sequence[SSAValue | Variable],
        writes: Sequence[Variable],
        emit: Emit = _same,
    ) -> Action:
        action = Action(op, clock, (), writes, emit)
        self.actions.append(action)
        self._late_reads.append((action, reads))
        return action

    def _add(self, op: Operation, clock: Clock) -> None:
        match op:
            case WhenOp() | OnClockOp():
                pass
            case MergeOp():
                self._act(op, clock.on(op.carrier, True), [op.if_true], self._define(op))
                self._act(op, clock.on(op.carrier, False), [op.if_false], self._define(op))
            case FbyOp():
                state, self._variables[op.result] = self._recall(op, clock)
                self._act(op, clock, [op.value], state.outgoing)
            case WindowOp():
                state, rows = self._recall(op, clock)
                self._variables[op.result] = state.outgoing[0]
                advance = _call(self._window_function(op), [op.result.type])
                self._act(op, clock, [rows, op.value], state.outgoing, advance)
            case InstanceOp():
                self._add_instance(op, clock)
            case _:
                inputs = inputs_of(op)
                self._act(op, clock, inputs, self._define(op), mover(op, inputs))

    def _recall(self, op: FbyOp | WindowOp, clock: Clock) -> tuple[State, Variable]:
        """The op's state, and the variable that holds it as the op sees it: `init` at first."""
        type, name = op.result.type, given_name(op.result)
        if is_static(op.init):
            kept = Variable(type, name, label=label_of(op))
            state = self._remember(op, [kept], op.resets, _same, [op.init])
            return state, state.current[0]
        first = [Variable(i1, name and f"{name}.first", label=label_of(op, StatePart.FIRST))]
        flag = self._remember(op, first, op.resets, lambda b, _: [b.constant(True, i1)])
        self._act(op, clock, [], flag.outgoing, lambda b, _: [b.constant(False, i1)])
        last = Variable(type, name and f"{name}.last", label=label_of(op))
        state = self._remember(op, [last], (), _blank(type))
        seen = Variable(type, name)
        self._act(op, clock, [flag.current[0], op.init, state.current[0]], [seen], _choose)
        return state, seen

    def _add_instance(self, op: InstanceOp, clock: Clock) -> None:
        callee = self._callees[op.callee_name]
        states = [
            Variable(type, "state", label=state_path(label_of(op), inner))
            for type, inner in zip(callee.state_types, callee.state_labels, strict=True)
        ]
        state = State(op, (), _same)
        if states or callee.calls_out:
            state = self._remember(op, states, op.resets, _call(callee.init, callee.state_types))
        step = _call(callee.step, [*callee.state_types, *op.result_types])
        writes = [*state.outgoing, *self._define(op)]
        self._act(op, clock, [*state.current, *op.data], writes, step).after = state.resets

    def _remember(
        self,
        op: StatefulOp,
        variables: Sequence[Variable],
        resets: Sequence[SSAValue],
        initial: Emit,
        initial_reads: Sequence[SSAValue] = (),
    ) -> State:
        state = State(op, variables, initial, initial_reads, variables)
        for reset in resets:
            clock = (self._clocks.of_value(reset) or self._clocks.base).on(reset)
            state.current = _successors(state.current)
            state.resets.append(self._act(op, clock, initial_reads, state.current, initial))
        state.outgoing = _successors(state.current)
        self.states.append(state)
        return state


def _successors(variables: Sequence[Variable]) -> list[Variable]:
    return [Variable(variable.type, variable.name, variable) for variable in variables]


def _call(callee: str, result_types: Sequence[Attribute]) -> Emit:
    return lambda b, values: b.call(callee, values, result_types)


def _blank(type: Attribute) -> Emit:
    return lambda b, _: [b.zero(type) if has_zero(type) else unspecified(b, type)]


def _choose(b: Builder, values: Values) -> Values:
    is_first, init, last = values
    return b.if_(is_first, lambda _: init, lambda _: last)


def mover(op: Operation, inputs: Sequence[SSAValue]) -> Emit:
    """Takes an ordinary op out of its node. `inputs` are its operands and captured values."""

    def move(b: Builder, values: Values) -> Values:
        op.detach()
        recorded.forget(op)
        if any(old is not new for old, new in zip(inputs, values, strict=True)):
            renamed = dict(zip(inputs, values, strict=True))
            for user in (op, *nested_ops(op)):
                user.operands = [renamed.get(operand, operand) for operand in user.operands]
        b.block.add_op(op)
        return op.results

    return move
