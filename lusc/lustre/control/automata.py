"""Automata.

A tick starts in the state that the tick before chose. That state's `unless` may replace it, the
state that results runs, and its `until` chooses the next. `then` restarts the state that it enters.
"""

from collections.abc import Callable, Sequence
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from lus.base.suggest import did_you_mean
from lus.diagnostics import Code, Error, Label
from lusc.arrays.arithmetic import invert, where
from lusc.arrays.tensor import constant
from lusc.lustre.control.blocks import elaborate_block
from lusc.lustre.control.branches import BranchFrame, Fork, SharedVariables
from lusc.lustre.control.last import delayed, read
from lusc.lustre.control.survey import targets_of
from lusc.lustre.core.body import StreamVariable, label_for
from lusc.lustre.core.conversions import conformed
from lusc.lustre.core.environment import Environment, rule
from lusc.lustre.core.guards import FaultGuard
from lusc.lustre.core.terms import Flow
from lusc.lustre.core.types import BOOLEAN, INT, DataType, Enumeration
from lusc.lustre.syntax import tree
from lusc.lustre.variables import define, new_variable


class _Exit(NamedTuple):
    """A transition, with its condition elaborated."""

    holds: Flow
    target: Flow
    restarts: Flow


_Field = Callable[[_Exit], Flow]
_TARGET: _Field = attrgetter("target")
_RESTARTS: _Field = attrgetter("restarts")


@rule(tree.AutomatonStmt)
def _automaton(env: Environment, statement: tree.AutomatonStmt) -> None:
    _Automaton(env, statement).elaborate()


class _Automaton:
    def __init__(self, env: Environment, statement: tree.AutomatonStmt) -> None:
        self._env = env
        self._statement = statement
        self._states = statement.states
        self._extent = statement.keyword.extent
        self._defined = [targets_of(state.body, state.variables) for state in self._states]
        self._shared = SharedVariables(env, self._defined, "state")
        self._positions = _positions(env, self._states)
        names = tuple(state.name.text for state in self._states)
        self._type = DataType(INT, (), Enumeration("state", names, is_states=True))
        self._never = Flow(constant(False), self._extent)
        self._has_strong = any(state.unless for state in self._states)
        self._strongly_restarted = _restarted([t for s in self._states for t in s.unless])
        self._weakly_restarted = _restarted([t for s in self._states for t in s.until])

    def elaborate(self) -> None:
        env = self._env
        env.require_memory(self._statement.keyword)
        start = self._variable("the state", "state.start", self._type)
        # An `unless` has run before it enters its target, so the target's own `unless` restarts
        # a tick after its body. After an `until`, the two restart together.
        body_due = self._flag("body", bool(self._weakly_restarted))
        is_restarted = bool(self._weakly_restarted or self._strongly_restarted)
        unless_due = self._flag("unless", self._has_strong and is_restarted)

        active = self._read(start)
        restart = self._read(body_due)
        entered = self._never
        if self._has_strong:
            active, restart, entered = self._preempt(active, restart, self._read(unless_due))
        fork = self._fork(active)
        branches, exits = self._run(fork, restart)

        def chosen(field: _Field, defaults: Sequence[Flow]) -> Flow:
            return self._chosen(fork, exits, field, defaults)

        following = chosen(_TARGET, self._themselves()) if any(exits) else active
        define(env, start, delayed(env, self._initial(), following, self._extent))
        if body_due is not None:
            due = chosen(_RESTARTS, [self._never] * len(branches))
            define(env, body_due, delayed(env, self._never, due, self._extent))
        if unless_due is not None:
            if any(exits):
                entered = chosen(_RESTARTS, [branch.sample(entered) for branch in branches])
            define(env, unless_due, delayed(env, self._never, entered, self._extent))

    def _preempt(self, start: Flow, body_due: Flow, unless_due: Flow) -> tuple[Flow, Flow, Flow]:
        """Takes the strong transitions.

        Returns the state that runs, whether it restarts, and whether an `unless` is why.
        """
        fork = self._fork(start)
        branches: list[BranchFrame] = []
        exits: list[list[_Exit]] = []
        for position, state in enumerate(self._states):
            branch = fork.branch(position, state.name, state.unless)
            place = self._place(branch, unless_due) if state.unless else branch.env
            branches.append(branch)
            exits.append(self._exits(place, state.unless))
        active = self._variable("the state", "state.active", self._type)
        define(self._env, active, self._chosen(fork, exits, _TARGET, self._themselves()))
        entered = self._never
        if self._strongly_restarted:
            entered = self._chosen(fork, exits, _RESTARTS, [self._never] * len(branches))
        restart = entered
        if self._weakly_restarted:
            restart = self._chosen(fork, exits, _RESTARTS, [b.sample(body_due) for b in branches])
        return self._read(active), restart, entered

    def _run(self, fork: Fork, restart: Flow) -> tuple[list[BranchFrame], list[list[_Exit]]]:
        """Elaborates each state's equations, and the conditions of its weak transitions."""
        branches: list[BranchFrame] = []
        exits: list[list[_Exit]] = []
        for position, state in enumerate(self._states):
            text = [*state.variables, *state.body, *state.until]
            branch = fork.branch(position, state.name, text)
            self._shared.enter(branch, self._defined[position])
            inside = elaborate_block(self._place(branch, restart), state.variables, state.body)
            branches.append(branch)
            exits.append(self._exits(inside, state.until))
        self._shared.join(fork)
        return branches, exits

    def _place(self, branch: BranchFrame, restart: Flow) -> Environment:
        name = branch.title.text
        is_restarted = name in self._strongly_restarted or name in self._weakly_restarted
        return branch.restarted_by(restart) if is_restarted else branch.env

    def _exits(self, env: Environment, transitions: Sequence[tree.Transition]) -> list[_Exit]:
        """Each condition is guarded by those before it, as in a chain of `if`."""
        exits: list[_Exit] = []
        for transition in transitions:
            target = self._named(transition.target)
            try:
                holds = conformed(env, env.single(transition.condition), BOOLEAN, "a condition")
            except Error as problem:
                env.report(problem)
                continue
            restarts = Flow(constant(transition.restarts), transition.target.extent)
            exits.append(_Exit(holds, target, restarts))
            env = env.within(guard=FaultGuard(partial(invert, holds.tensor), env.guard))
        return exits

    def _chosen(
        self, fork: Fork, exits: Sequence[Sequence[_Exit]], field: _Field, defaults: Sequence[Flow]
    ) -> Flow:
        """Returns a field of the first exit that holds in the current state, or its default."""
        pairs = zip(exits, defaults, strict=True)
        return fork.join([_first(self._env, each, field, default) for each, default in pairs])

    def _initial(self) -> Flow:
        statement = self._statement
        otherwise = self._named(statement.initial or self._states[0].name)
        return _first(self._env, self._exits(self._env, statement.choices), _TARGET, otherwise)

    def _named(self, name: tree.Lexeme) -> Flow:
        """Returns a state as a constant. For one that is missing, it reports that."""
        if name.text not in self._positions and not self._env.body.has_gaps:
            help = did_you_mean(name.text, self._positions)
            message = f"this automaton has no state {name.text}"
            self._env.report(self._env.error(Code.UNDEFINED, message, name, help))
        position = constant(self._positions.get(name.text, 0), INT, label_for(name.text))
        return Flow(position, name.extent, self._type.enumeration)

    def _themselves(self) -> list[Flow]:
        return [self._named(state.name) for state in self._states]

    def _fork(self, state: Flow) -> Fork:
        return Fork(self._env, state, self._shared.clock, self._statement.keyword)

    def _variable(self, title: str, label: str, type: DataType) -> StreamVariable:
        return new_variable(tree.Lexeme(self._extent, title), type, self._shared.clock, label)

    def _flag(self, part: str, is_needed: bool) -> StreamVariable | None:
        return self._variable("the restart", f"restart.{part}", BOOLEAN) if is_needed else None

    def _read(self, variable: StreamVariable | None) -> Flow:
        return self._never if variable is None else read(self._env, variable, self._extent)


def _positions(env: Environment, states: Sequence[tree.AutomatonState]) -> dict[str, int]:
    positions: dict[str, int] = {}
    for position, state in enumerate(states):
        first = positions.setdefault(state.name.text, position)
        if first != position:
            labels = [Label(env.span(states[first].name), "first defined here")]
            message = f"the state {state.name.text} is defined twice"
            env.report(env.error(Code.SYNTAX, message, state.name, labels=labels))
    return positions


def _restarted(transitions: Sequence[tree.Transition]) -> set[str]:
    return {transition.target.text for transition in transitions if transition.restarts}


def _first(env: Environment, exits: Sequence[_Exit], field: _Field, default: Flow) -> Flow:
    result = default
    for exit in reversed(exits):
        value = field(exit)
        with env.building(exit.holds.extent, [exit.holds, value, result]):
            tensor = where(exit.holds.tensor, value.tensor, result.tensor)
        result = Flow(tensor, exit.holds.extent, default.enumeration)
    return result
