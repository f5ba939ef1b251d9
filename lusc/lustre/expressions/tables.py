"""Tells the comprehensions that can be computed for all their counters at once."""

from lusc.lustre.core.body import StreamVariable
from lusc.lustre.core.environment import Environment
from lusc.lustre.core.terms import known_array
from lusc.lustre.core.types import BUILT_IN_TYPES
from lusc.lustre.expressions.functions import BY_ELEMENT
from lusc.lustre.syntax import tree


def formula_size(env: Environment, item: tree.Expression, counter: str) -> int:
    """Counts the operations in an item made of constant scalars by element, or else returns 0."""
    waiting = [item]
    for expression in waiting:  # It grows as we go.
        match expression:
            case tree.NumberExpr() | tree.BooleanExpr():
                pass
            case tree.NameExpr(text=name) if name == counter or _is_scalar_constant(env, name):
                pass
            case tree.TupleExpr(items=[inner]) | tree.UnaryExpr(operand=inner):
                waiting.append(inner)
            case tree.BinaryExpr() if expression.operator.text != "@":
                waiting += [expression.left, expression.right]
            case tree.IfExpr():
                waiting += [expression.condition, expression.if_true, expression.if_false]
            case tree.CallExpr() if _works_by_element(env, expression):
                waiting += expression.arguments
            case _:
                return 0
    return len(waiting)


def _is_scalar_constant(env: Environment, name: str) -> bool:
    found = env.names.find(name)
    if found is None or isinstance(found, StreamVariable):
        return False
    return known_array(found) is not None and not found.type.shape


def _works_by_element(env: Environment, call: tree.CallExpr) -> bool:
    name = call.callee.text
    if call.statics or call.restart or env.names.find_node(name) is not None:
        return False
    if type := env.names.find_type(name) or BUILT_IN_TYPES.get(name):
        return not type.shape
    return name in BY_ELEMENT and len(call.arguments) == BY_ELEMENT[name]
