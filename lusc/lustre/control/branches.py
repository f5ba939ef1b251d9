"""Runs each of several blocks on a subclock of its own, and merges what they define.

A branch reads outer variables through `when`. It has its own copy of each variable that any branch
defines, so two branches may compute them in different orders.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from lus.base import limits
from lus.base.cases import Case
from lus.diagnostics import Code, Error, Label
from lusc.lustre.control.last import LAST, first_value_help, read
from lusc.lustre.control.survey import Targets
from lusc.lustre.core.body import Steps, StreamVariable, label_for
from lusc.lustre.core.environment import Environment
from lusc.lustre.core.frames import NameFrame
from lusc.lustre.core.sampling import case_values, merge, sample
from lusc.lustre.core.terms import Flow, Term
from lusc.lustre.syntax import tree
from lusc.lustre.syntax.walking import names_read
from lusc.lustre.variables import claim, define, name_after, new_variable


@dataclass(frozen=True)
class Fork:
    """A carrier that divides the ticks of `clock` among its cases."""

    env: Environment
    carrier: Flow
    clock: Steps
    keyword: tree.Lexeme

    def branch(
        self, position: int, title: tree.Lexeme, text: Iterable[tree.Phrase]
    ) -> "BranchFrame":
        """Opens the branch of a case, in which `text` will be elaborated."""
        if len(self.clock) >= limits.CLOCK_DEPTH:
            message = f"clocks are nested more than {limits.CLOCK_DEPTH} deep here"
            raise self.env.runaway(message, self.keyword.extent)
        return BranchFrame(self, position, title, names_read(text))

    def join(self, flows: Sequence[Flow]) -> Flow:
        """Merges a flow for each case."""
        return merge(self.env, self.carrier, flows, self.keyword.extent)


class BranchFrame(NameFrame):
    """The names that a branch sees. An outer variable is sampled when it is first asked for."""

    def __init__(
        self, fork: Fork, position: int, title: tree.Lexeme, uses: Mapping[str, range]
    ) -> None:
        super().__init__(fork.env.names)
        self.title = title
        self._fork = fork
        self._uses = uses
        self._case = Case(fork.env.value(fork.carrier), case_values(fork.carrier.type)[position])
        self.env = fork.env.within(names=self, clock=(*fork.clock, self._case))

    def find(self, name: str) -> StreamVariable | Term | None:
        found = super().find(name)
        if name in self.values or not isinstance(found, StreamVariable) or found.type is None:
            return found
        use = self._uses.get(name, self.title.extent)
        copy = self._copy(found)
        copy.value = self.env.value(self.sample(read(self.env, found, use)))
        copy.defined_at = found.defined_at or found.name.extent
        name_after(copy.value, copy)
        self.values[name] = copy
        return copy

    def sample(self, flow: Flow) -> Flow:
        """Brings a flow from outside onto the clock of this branch."""
        if flow.tensor.array is not None:
            return flow
        fork = self._fork
        inside = sample(self.env, flow, fork.carrier, self._case.value, fork.keyword.extent)
        return replace(inside, extent=flow.extent)

    def add_own(self, variable: StreamVariable) -> StreamVariable:
        """Gives the branch a copy of an outer variable to define."""
        self.values[variable.name.text] = copy = self._copy(variable)
        return copy

    def restarted_by(self, flag: Flow) -> Environment:
        """Returns the place of the branch, with its memories reset where an outer flag holds."""
        return self.env.within(resets=(*self.env.resets, self.env.value(self.sample(flag))))

    def _copy(self, variable: StreamVariable) -> StreamVariable:
        name = variable.name.text
        own = f"{name.removeprefix(LAST)}.last" if name.startswith(LAST) else name
        label = label_for(f"{self.title.text}.{own}")
        return new_variable(variable.name, variable.type, self.env.clock, label)


class SharedVariables:
    """The outer variables that the branches of one statement define."""

    def __init__(self, env: Environment, defined: Sequence[Targets], kind: str) -> None:
        """Claims the variables. `kind` is what messages call a branch."""
        self._env = env
        self._kind = kind
        self._targets: Targets = {}
        self._outer: dict[str, StreamVariable] = {}
        self._copies: dict[str, list[StreamVariable]] = {}
        for targets in defined:
            for name, target in targets.items():
                if self._targets.setdefault(name, target) is target:
                    self._outer[name] = _claimed(env, target)
                    self._copies[name] = []

    @property
    def clock(self) -> Steps:
        """The statement runs on the clock of what it defines, and else on that of its block."""
        sound = (variable for variable in self._outer.values() if variable.type is not None)
        return next((variable.clock for variable in sound), self._env.clock)

    def enter(self, branch: BranchFrame, defined: Targets) -> None:
        """Gives the next branch its copies. One that it does not define keeps its last value."""
        for name, variable in self._outer.items():
            copy = branch.add_own(variable)
            self._copies[name].append(copy)
            if name not in defined and copy.type is not None:
                self._complete(branch, copy)

    def join(self, fork: Fork) -> None:
        """Defines the outer variables, once every branch has been entered in order."""
        env = self._env
        for name, variable in self._outer.items():
            if variable.type is not None:
                places = [(c, c.defined_at or c.name.extent) for c in self._copies[name]]
                define(env, variable, fork.join([read(env, *place) for place in places]))

    def _complete(self, branch: BranchFrame, copy: StreamVariable) -> None:
        env = branch.env
        name = copy.name.text
        copy.defined_at = branch.title.extent
        if isinstance(last := branch.find(LAST + name), StreamVariable):
            define(env, copy, read(env, last, branch.title.extent))
        elif not env.body.has_gaps:
            message = f"{name} has no equation in the {self._kind} {branch.title.text}"
            labels = [Label(env.span(self._targets[name]), f"another {self._kind} defines it")]
            help = f"define it here too, or let it keep its value:\n{first_value_help(name, copy)}"
            env.report(env.error(Code.UNDEFINED, message, branch.title, help, labels))


def _claimed(env: Environment, target: tree.NameExpr) -> StreamVariable:
    """Claims a variable, or reports why not and returns one that causes no further error."""
    try:
        return claim(env, target)
    except Error as problem:
        env.report(problem)
        return new_variable(tree.Lexeme(target.extent, target.text), None, env.clock)
