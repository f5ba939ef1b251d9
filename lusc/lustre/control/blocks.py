"""`reset … every` and local blocks."""

from collections.abc import Sequence

from lus.diagnostics import Error
from lusc.lustre.control.last import LocalFrame, declare_lasts
from lusc.lustre.core.environment import Environment, rule
from lusc.lustre.core.sampling import block_condition
from lusc.lustre.syntax import tree
from lusc.lustre.variables import declare, require_defined


@rule(tree.ResetStmt)
def _reset(env: Environment, statement: tree.ResetStmt) -> None:
    try:
        flag = block_condition(env, statement.condition, "a reset's condition")
        env = env.within(resets=(*env.resets, env.value(flag)))
    except Error as problem:
        env.report(problem)
    env.elaborate(statement.body)


@rule(tree.LocalStmt)
def _local(env: Environment, statement: tree.LocalStmt) -> None:
    elaborate_block(env, statement.variables, statement.body)


def elaborate_block(
    env: Environment, declarations: Sequence[tree.VariableDecl], body: tree.Stmts
) -> Environment:
    """Elaborates statements with variables of their own. Returns the place that sees those."""
    env = env.within(names=LocalFrame(env.names))
    variables = declare(env, declarations)
    declare_lasts(env, body)
    env.elaborate(body)
    require_defined(env, variables)
    return env
