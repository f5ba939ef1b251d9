"""The rules for equations and properties."""

from lus.diagnostics import Code, Error
from lus.ops import AssumeOp, CheckOp
from lusc.lustre.core.body import StreamVariable
from lusc.lustre.core.environment import Environment, rule
from lusc.lustre.core.sampling import block_condition
from lusc.lustre.syntax import tree
from lusc.lustre.variables import claim, define


@rule(tree.EquationStmt)
def _equation(env: Environment, equation: tree.EquationStmt) -> None:
    variables: list[StreamVariable | None] = []
    for target in equation.targets:
        try:
            variables.append(claim(env, target))
        except Error as problem:
            env.report(problem)
            variables.append(None)
    ranks = tuple(len(each.type.shape) if each and each.type else 0 for each in variables)
    terms = env.within(ranks=ranks).evaluate(equation.value)
    if len(terms) != len(variables):
        named = f"{len(variables)} variable{'s' * (len(variables) != 1)}"
        message = (
            f"this equation defines {named}, but {env.quote(equation.value)} gives {len(terms)}"
        )
        raise env.error(Code.TYPE, message, equation.value)
    for variable, term in zip(variables, terms, strict=True):
        try:
            if variable is not None:
                define(env, variable, term)
        except Error as problem:
            env.report(problem)


@rule(tree.PropertyStmt)
def _property(env: Environment, statement: tree.PropertyStmt) -> None:
    is_assumption = statement.keyword.text == "assert"
    role = "an assumption" if is_assumption else "a property"
    holds = block_condition(env, statement.condition, role)
    name = statement.name or env.text(statement.condition)
    op = (AssumeOp if is_assumption else CheckOp)(name, env.value(holds))
    env.add(op, statement.extent, [holds])


@rule(tree.RequireStmt)
def _requirement(env: Environment, statement: tree.RequireStmt) -> None:
    if statement not in env.body.statements:  # Those were checked before the ports were typed.
        message = "`require` stands directly between a node's `let` and `tel`"
        raise env.error(Code.SYNTAX, message, statement)


@rule(tree.MainStmt)
def _main(env: Environment, _: tree.MainStmt) -> None:
    env.body.is_main = True


@rule(tree.BrokenStmt)
def _broken(env: Environment, _: tree.BrokenStmt) -> None:
    env.body.has_gaps = True
    raise Error([])
