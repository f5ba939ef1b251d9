"""`switch`: a branch for each case of a bool or an enumeration."""

from collections.abc import Sequence

from lus.diagnostics import Error
from lusc.arrays.arithmetic import compare, where
from lusc.arrays.tensor import constant
from lusc.lustre.control.branches import Fork, SharedVariables
from lusc.lustre.control.last import read
from lusc.lustre.control.survey import targets_of
from lusc.lustre.core.body import Steps, StreamVariable
from lusc.lustre.core.conversions import settled
from lusc.lustre.core.environment import Environment, rule
from lusc.lustre.core.sampling import branch_positions, case_values, require_cases
from lusc.lustre.core.terms import Flow
from lusc.lustre.core.types import INT, Enumeration
from lusc.lustre.syntax import tree
from lusc.lustre.variables import define, new_variable


@rule(tree.SwitchStmt)
def _switch(env: Environment, statement: tree.SwitchStmt) -> None:
    defined = [targets_of(branch.body) for branch in statement.branches]
    shared = SharedVariables(env, defined, "branch")
    try:
        fork, positions = _fork(env, statement, shared.clock)
    except Error as problem:
        env.report(problem)
        fork = _by_position(env, statement, shared.clock)
        positions = range(len(defined))
    for case, position in enumerate(positions):
        written = statement.branches[position]
        branch = fork.branch(case, written.label, written.body)
        shared.enter(branch, defined[position])
        branch.env.elaborate(written.body)
    shared.join(fork)


def _fork(env: Environment, statement: tree.SwitchStmt, clock: Steps) -> tuple[Fork, Sequence[int]]:
    """Returns the fork, and for each of its cases the position of the branch."""
    written = statement.subject
    subject = require_cases(env, settled(env, env.scalar().single(written)))
    labels = [branch.label for branch in statement.branches]
    positions = branch_positions(env, subject, labels, statement.keyword)
    if sorted(positions) != list(range(len(labels))):  # `_` stands for several cases, or none.
        return _by_position(env, statement, clock, subject, positions), range(len(labels))
    defines = any(targets_of(branch.body) for branch in statement.branches)
    variable = env.names.find(written.text) if isinstance(written, tree.NameExpr) else None
    if isinstance(variable, StreamVariable) and not defines:
        clock = variable.clock
    elif not isinstance(variable, StreamVariable) or variable.clock != clock:
        subject = _as_variable(env, subject, clock)
    return Fork(env, subject, clock, statement.keyword), positions


def _by_position(
    env: Environment,
    statement: tree.SwitchStmt,
    clock: Steps,
    subject: Flow | None = None,
    positions: Sequence[int] = (),
) -> Fork:
    """Forks on the number of the branch. Without a subject, that only serves to find errors."""
    extent = statement.subject.extent
    number = constant(max(positions, key=positions.count, default=0), INT)
    if subject is not None:
        usual = number.item("position")
        with env.building(extent, [subject]):
            for value, position in zip(case_values(subject.type), positions, strict=True):
                if position != usual:
                    holds = compare("eq", subject.tensor, value)
                    number = where(holds, constant(position, INT), number)
    labels = tuple(branch.label.text for branch in statement.branches)
    carrier = _as_variable(env, Flow(number, extent, Enumeration("case", labels)), clock)
    return Fork(env, carrier, clock, statement.keyword)


def _as_variable(env: Environment, flow: Flow, clock: Steps) -> Flow:
    """Holds an expression to a clock, under its own text for a name."""
    text = env.quote(flow).strip("`")
    name = tree.Lexeme(flow.extent, text if text.isidentifier() else f"({text})")
    variable = new_variable(name, flow.type, clock, "switch.case")
    define(env, variable, flow)
    return read(env, variable, flow.extent)
