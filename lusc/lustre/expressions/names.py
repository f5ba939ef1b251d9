"""Names, literals and tuples."""

from dataclasses import replace

from lus.diagnostics import Code, Error
from lusc.arrays.dtypes import FLOAT
from lusc.arrays.tensor import constant
from lusc.lustre.core.body import StreamVariable
from lusc.lustre.core.conversions import settled
from lusc.lustre.core.environment import Environment, rule
from lusc.lustre.core.statics import unsupported
from lusc.lustre.core.terms import Flow, Numeral, Term
from lusc.lustre.expressions.tuples import arguments_of
from lusc.lustre.syntax import tree

_VELUS_BOOLEANS = {"True": True, "False": False}


@rule(tree.NameExpr)
def _name(env: Environment, name: tree.NameExpr) -> list[Term]:
    found = env.names.find(name.text)
    if isinstance(found, StreamVariable):
        if found.type is None:
            raise Error([])
        if env.constant_role:
            message = f"{env.constant_role} must be a constant, but {name.text} is a stream"
            raise env.error(Code.TYPE, message, name)
        return [env.flow(found.value, found.type, name.extent)]
    if found is not None:
        return [replace(found, extent=name.extent)]
    if name.text in _VELUS_BOOLEANS:
        return [Flow(constant(_VELUS_BOOLEANS[name.text]), name.extent)]
    if env.body.program.damage.explains_missing(name.text):
        raise Error([])
    help = env.suggestion(name.text, "value")
    if env.names.find_node(name.text) is not None:
        help = f"to use the node, write `{name.text}(…)`"
    raise env.error(Code.UNDEFINED, f"there is no variable or constant {name.text}", name, help)


@rule(tree.NumberExpr)
def _number(env: Environment, number: tree.NumberExpr) -> list[Term]:
    numeral = Numeral.of(number.value, number.extent)
    return [settled(env, numeral, FLOAT) if number.is_single else numeral]


@rule(tree.BooleanExpr)
def _boolean(_: Environment, boolean: tree.BooleanExpr) -> list[Term]:
    return [Flow(constant(boolean.value), boolean.extent)]


@rule(tree.StringExpr)
def _string(env: Environment, string: tree.StringExpr) -> list[Term]:
    raise env.error(Code.TYPE, "a string is no value", string)


@rule(tree.TupleExpr)
def _tuple(env: Environment, written: tree.TupleExpr) -> list[Term]:
    if len(written.items) == 1:
        return env.evaluate(written.items[0])
    return arguments_of(env, written.items)


@rule(tree.UnsupportedExpr)
def _unsupported(env: Environment, written: tree.UnsupportedExpr) -> list[Term]:
    raise unsupported(env, written.feature, written)
