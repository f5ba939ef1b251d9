"""Turns the equations of a node into the actions and states of one cycle."""

from collections.abc import Callable, Mapping, Sequence

from xdsl.dialects.builtin import i1
from xdsl.ir import Attribute, Operation, OpResult, SSAValue

from clocks import recorded
from clocks.clock import Clock
from clocks.recorded import NodeClocks, is_static
from lus.analysis.state import state_path
from lus.analysis.state_parts import StatePart
from lus.base.cases import Case
from lus.base.names import given_name
from lus.base.regions import inputs_of, nested_ops
from lus.base.tags import UNSET
from lus.builder import Builder, Values
from lus.ops import (
    AssertionOp,
    DelayOp,
    FbyOp,
    InstanceOp,
    MergeOp,
    NodeOp,
    OnClockOp,
    StatefulOp,
    WhenOp,
    WindowOp,
)
from scheduler import stops
from scheduler.actions import Action, Callee, Emit, State, Variable, false, same, true
from scheduler.delay_lines import POSITION, DelayLine
from scheduler.resets import ResetFlags
from scheduler.state_labels import label_of
from scheduler.zeros import has_zero, unspecified


class Cycle:
    """A node's actions and states. With `takes_reset`, a flag from the caller resets them all."""

    def __init__(
        self,
        node: NodeOp,
        clocks: NodeClocks,
        callees: Mapping[str, Callee],
        window_function: Callable[[WindowOp], str],
        takes_reset: bool = False,
    ) -> None:
        self.actions: list[Action] = []
        self.states: list[State] = []
        self.statics: dict[SSAValue, Variable] = {}
        """The static values that were asked for."""
        self._callees = callees
        self._window_function = window_function
        self._variables: dict[SSAValue, Variable] = {}
        self._late_reads: list[tuple[Action, Sequence[SSAValue | Variable]]] = []
        self._case_tests: dict[tuple[Clock, frozenset[Case[SSAValue]]], Action] = {}
        self.resets = ResetFlags(clocks, self._act, self._variables, takes_reset)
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
        emit: Emit = same,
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
                after = [self._require_case(op, clock)] if op.is_enumerated else []
                for case, value in op.branches:
                    self._act(op, clock.on(case), [value], self._define(op)).after = after
            case AssertionOp():
                self._act(op, clock, op.operands, [], stops.assertion(op))
            case DelayOp():
                self._add_delay(op, clock)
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

    def _require_case(self, op: MergeOp, clock: Clock) -> Action:
        """The action that faults where the carrier has no case. Like merges share one."""
        key = (clock, frozenset(op.cases))
        if key not in self._case_tests:
            self._case_tests[key] = self._act(op, clock, [op.carrier], [], stops.has_case(op))
        return self._case_tests[key]

    def _add_delay(self, op: DelayOp, clock: Clock) -> None:
        line = DelayLine(op)
        name = given_name(op.result)
        kept = Variable(op.line_type, name and f"{name}.line", label=label_of(op))
        if is_static(op.init):
            state = self._remember(op, [kept], self.resets.of(op), line.filled, [op.init])
            ring = state.current[0]
        else:
            is_first = self._first_tick(op, clock, name and f"{name}.first")
            state = self._remember(op, [kept], None, _blank(kept.type))
            ring = Variable(kept.type, kept.name)
            self._act(op, clock, [is_first, op.init, kept], [ring], line.started)
        # A reset makes all rows equal, so any position will do after it.
        newest = Variable(POSITION, name and f"{name}.at", label=label_of(op, StatePart.NEWEST))
        (oldest,) = self._remember(op, [newest], None, _blank(POSITION)).outgoing
        self._act(op, clock, [newest], [oldest], line.oldest)
        amounts = [] if op.amount is None else [op.amount]
        read = self._act(op, clock, [ring, oldest, *amounts], self._define(op), line.read)
        # Otherwise the ring would have to be copied, for the read to find it as it was.
        self._act(op, clock, [ring, oldest, op.value], state.outgoing, line.write).after = [read]

    def _recall(self, op: FbyOp | WindowOp, clock: Clock) -> tuple[State, Variable]:
        """The op's state, and the variable that holds it as the op sees it: `init` at first."""
        type = op.result.type
        name = given_name(op.result)
        if is_static(op.init):
            kept = Variable(type, name, label=label_of(op), is_unset=UNSET in op.attributes)
            state = self._remember(op, [kept], self.resets.of(op), same, [op.init])
            return state, state.current[0]
        is_first = self._first_tick(op, clock, name and f"{name}.first")
        last = Variable(type, name and f"{name}.last", label=label_of(op))
        state = self._remember(op, [last], None, _blank(type))
        seen = Variable(type, name)
        self._act(op, clock, [is_first, op.init, state.current[0]], [seen], _choose)
        return state, seen

    def _first_tick(self, op: StatefulOp, clock: Clock, name: str | None) -> Variable:
        """Adds a flag that is true from the start, or a reset, until the op has ticked."""
        first = Variable(i1, name, label=label_of(op, StatePart.FIRST))
        flag = self._remember(op, [first], self.resets.of(op), true)
        self._act(op, clock, [], flag.outgoing, false)
        return flag.current[0]

    def _reset_argument(self, op: InstanceOp, clock: Clock) -> SSAValue | Variable | None:
        """Gives the flag by which an instance resets itself, where it takes one."""
        callee = self._callees[op.callee_name]
        if not callee.resetting_step or self.resets.of(op) is None:
            return None
        flag = self.resets.argument_for(op, clock)
        # A reset while it is idle can wait for its next tick, unless an external would notice.
        if flag is None and not callee.calls_out:
            return self._first_tick(op, clock, "first")
        return flag

    def _add_instance(self, op: InstanceOp, clock: Clock) -> None:
        callee = self._callees[op.callee_name]
        states = [
            Variable(type, "state", label=state_path(label_of(op), inner))
            for type, inner in zip(callee.state_types, callee.state_labels, strict=True)
        ]
        for position in callee.unset_states:
            states[position].is_unset = True
        state = State(op, (), same)
        step_name = callee.step
        arguments: list[SSAValue | Variable] = list(op.data)
        if states or callee.calls_out:
            reset = None
            if callee.resetting_step and (flag := self._reset_argument(op, clock)):
                step_name = callee.resetting_step
                arguments.append(flag)
            else:
                reset = self.resets.of(op)
            state = self._remember(op, states, reset, _call(callee.init, callee.state_types))
        step = _call(step_name, [*callee.state_types, *op.result_types])
        writes = [*state.outgoing, *self._define(op)]
        self._act(op, clock, [*state.current, *arguments], writes, step).after = state.resets

    def _remember(
        self,
        op: StatefulOp,
        variables: Sequence[Variable],
        reset: SSAValue | None,
        initial: Emit,
        initial_reads: Sequence[SSAValue] = (),
    ) -> State:
        state = State(op, variables, initial, initial_reads, variables)
        if reset is not None:
            clock = self.resets.clock_of(reset).on(Case(reset))
            state.current = _successors(state.current)
            state.resets.append(self._act(op, clock, initial_reads, state.current, initial))
        state.outgoing = _successors(state.current)
        self.states.append(state)
        return state


def state_types(op: Operation) -> list[Attribute]:
    """What a delay or a window keeps. Unless it starts from a static value, a flag comes first."""
    assert isinstance(op, FbyOp | WindowOp | DelayOp)
    kept = [op.line_type, POSITION] if isinstance(op, DelayOp) else [op.result.type]
    return kept if is_static(op.init) else [i1, *kept]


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
