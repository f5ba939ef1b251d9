"""Calls: of nodes, of types, which convert, and of built-in functions, in that order of hiding."""

from lus.diagnostics import Code, Error
from lusc.lustre.catalogue import part_with
from lusc.lustre.core.environment import Environment, rule
from lusc.lustre.core.statics import type_of
from lusc.lustre.core.terms import Term
from lusc.lustre.core.types import BUILT_IN_TYPES
from lusc.lustre.expressions.functions import BUILT_INS, BuiltInCall
from lusc.lustre.expressions.functions.casts import cast
from lusc.lustre.expressions.instances import instantiate
from lusc.lustre.expressions.tuples import arguments_of
from lusc.lustre.syntax import tree


@rule(tree.CallExpr)
def _call(env: Environment, call: tree.CallExpr) -> list[Term]:
    name = call.callee.text
    if (node := env.names.find_node(name)) is not None:
        return instantiate(env, call, node)
    if type := env.names.find_type(name) or BUILT_IN_TYPES.get(name):
        (operand,) = BuiltInCall(env, call, is_cast=True).terms(1)
        return [cast(env, operand, type, call.extent)]
    if name in BUILT_INS:
        result = BUILT_INS[name](BuiltInCall(env, call))
        return result if isinstance(result, list) else [result]
    if not env.body.program.damage.explains_missing(name):
        help = (part := part_with(name)) and f"the standard library has it: write `open {part};`"
        help = help or env.suggestion(name, "node", [*BUILT_INS, *BUILT_IN_TYPES])
        help = help or "define it, or bring it in with `include` or `open`"
        env.report(env.error(Code.UNDEFINED, f"there is no node {name}", call.callee, help))
    arguments_of(env, [x for x in call.arguments if not isinstance(x, tree.StringExpr)])
    raise Error([])


@rule(tree.CastExpr)
def _cast(env: Environment, written: tree.CastExpr) -> list[Term]:
    return [cast(env, env.single(written.operand), type_of(env, written.type), written.extent)]
