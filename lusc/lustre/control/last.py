"""`last x`, which is a variable of its own under that very name, on the clock of `x`.

So a branch samples it like any other, and it follows `x` through every state.
"""

from lus.diagnostics import Code, Error, Label
from lus.ops import FbyOp
from lusc.lustre.control.survey import stated_lasts
from lusc.lustre.core.body import StreamVariable
from lusc.lustre.core.conversions import conformed
from lusc.lustre.core.environment import Environment, rule
from lusc.lustre.core.frames import NameFrame
from lusc.lustre.core.sampling import find_variable
from lusc.lustre.core.terms import Flow, Term
from lusc.lustre.syntax import tree
from lusc.lustre.variables import define, new_variable

LAST = "last "


class LocalFrame(NameFrame):
    """A block's own variables. One that hides an outer `x` hides its `last x` too."""

    def find(self, name: str) -> StreamVariable | Term | None:
        if name.removeprefix(LAST) in self.values:
            return self.values.get(name)
        return super().find(name)


def declare_lasts(env: Environment, body: tree.Stmts) -> None:
    """Adds `last x` for each variable of the innermost frame that is given a first value."""
    stated = stated_lasts(body)
    declared: list[tree.LastStmt] = []
    for name, variable in list(env.names.values.items()):
        if not isinstance(variable, StreamVariable) or variable.declaration is None:
            continue
        first = variable.declaration.last
        place = variable.name.extent
        if first is not None:
            declared.append(tree.LastStmt(place, tree.NameExpr(place, name), first))
        if first is not None or name in stated:
            title = tree.Lexeme(place, LAST + name)
            last = new_variable(title, variable.type, variable.clock, f"{variable.label}.last")
            env.names.values[LAST + name] = last
    env.elaborate(declared)


def delayed(env: Environment, first: Flow, rest: Flow, extent: range) -> Flow:
    """Returns `first fby rest`, under the resets of the place."""
    op = FbyOp(env.value(first), env.value(rest), resets=env.resets)
    return env.flow(env.add(op, extent, [first, rest])[0], rest.type, extent)


def read(env: Environment, variable: StreamVariable, extent: range) -> Flow:
    if variable.type is None:
        raise Error([])
    return env.flow(variable.value, variable.type, extent)


def first_value_help(name: str, variable: StreamVariable) -> str:
    return f"give it a first value, by declaring it as `last {name}: {variable.type} = …`"


@rule(tree.LastStmt)
def _first_value(env: Environment, statement: tree.LastStmt) -> None:
    name = statement.variable
    env.require_memory(tree.Lexeme(statement.extent, "last"))
    current = read(env, find_variable(env, name, "what `last` keeps"), name.extent)
    last = env.names.find(LAST + name.text)
    if not isinstance(last, StreamVariable):
        message = f"the first value of `last {name.text}` cannot be given in a branch or a state"
        raise env.error(Code.SYNTAX, message, name, f"move this to where {name.text} is declared")
    if last.defined_at is not None:
        labels = [Label(env.span(last.defined_at), "first defined here")]
        raise env.error(Code.SYNTAX, f"`last {name.text}` is defined twice", name, labels=labels)
    last.defined_at = name.extent
    first = conformed(env, env.single(statement.value), current.type, name.text)
    define(env, last, delayed(env, first, current, statement.extent))


@rule(tree.LastExpr)
def _last(env: Environment, written: tree.LastExpr) -> list[Term]:
    env.require_memory(tree.Lexeme(written.extent, "last"))
    name = written.variable
    last = env.names.find(LAST + name.text)
    if isinstance(last, StreamVariable):
        return [read(env, last, written.extent)]
    variable = find_variable(env, name, "what `last` keeps")
    if variable.type is None or env.body.has_gaps:
        raise Error([])
    message = f"`last {name.text}` has no value on the first tick"
    raise env.error(Code.UNDEFINED, message, written, first_value_help(name.text, variable))
