"""Unary and binary operators. They work by element, and broadcast as in NumPy."""

from collections.abc import Callable
from functools import partial, reduce

from lus.diagnostics import Code, Error
from lusc.arrays import algebra
from lusc.arrays import arithmetic as a
from lusc.arrays.layout import reshape
from lusc.arrays.tensor import Tensor
from lusc.lustre.core.conversions import (
    ANY,
    INTEGERS,
    NUMBERS,
    ORDERED,
    joint_default,
    require_broadcast,
    unified,
    uniform,
)
from lusc.lustre.core.environment import Environment, rule
from lusc.lustre.core.terms import Flow, Numeral, Term
from lusc.lustre.core.types import DataType
from lusc.lustre.expressions import arithmetic, exact
from lusc.lustre.expressions.faults import as_a_whole, guarded, with_one_guard
from lusc.lustre.expressions.tuples import columns
from lusc.lustre.syntax import tree

_BITS = "biu"
_ARITHMETIC: dict[str, tuple[Callable[[Tensor, Tensor], Tensor], str]] = {
    "+": (arithmetic.add, NUMBERS),
    "-": (arithmetic.subtract, NUMBERS),
    "*": (arithmetic.multiply, NUMBERS),
    "@": (arithmetic.matmul, ORDERED),
    "and": (a.and_, "b"),
    "or": (a.or_, "b"),
    "xor": (a.xor, "b"),
    "=>": (lambda x, y: a.or_(a.invert(x), y), "b"),
    "land": (a.and_, _BITS),
    "lor": (a.or_, _BITS),
    "lxor": (a.xor, _BITS),
    "lsl": (arithmetic.shift_left, INTEGERS),
    "lsr": (arithmetic.shift_right, INTEGERS),
}
_DIVISIONS = {"/": NUMBERS, "div": INTEGERS, "mod": INTEGERS}
_RELATIONS = {"=": "eq", "<>": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_OF_WHOLE_VALUES = ("@", "=", "<>")


@rule(tree.UnaryExpr)
def _unary(env: Environment, written: tree.UnaryExpr) -> list[Term]:
    sign = written.operator.text
    operand = env.single(written.operand)
    if (
        sign == "-"
        and isinstance(operand, Numeral)
        and (result := exact.negated(operand, written.extent))
    ):
        return [result]

    def build(flows: list[Flow]) -> Tensor:
        result = (a.negate if sign == "-" else a.invert)(flows[0].tensor)
        return exact.with_exact_value(result, sign, flows)

    kinds = {"-": NUMBERS, "not": "b", "lnot": _BITS}[sign]
    return [uniform(env, [operand], written.extent, f"`{sign}`", build, kinds, sign == "-")]


@rule(tree.BinaryExpr)
def _binary(env: Environment, written: tree.BinaryExpr) -> list[Term]:
    """Walks a chain such as `a + b + c` in a loop, since it may be as long as the program."""
    chain = [written]
    while isinstance(left := chain[-1].left, tree.BinaryExpr):
        if chain[-1].operator.text in _OF_WHOLE_VALUES:
            break
        chain.append(left)
    terms: list[Term] | None = None
    try:
        terms = _inside(env, chain[-1]).evaluate(chain[-1].left)
    except Error as problem:
        env.report(problem)
    for link in reversed(chain):
        try:
            right = _right_side(env, link, terms).evaluate(link.right)
            terms = None if terms is None else [_apply(env, link, terms, right)]
        except Error as problem:
            env.report(problem)
            terms = None
    if terms is None:
        raise Error([])
    return terms


def _inside(env: Environment, written: tree.BinaryExpr) -> Environment:
    sign = written.operator.text
    if sign == "@":
        return as_a_whole(env)
    return with_one_guard(env) if sign in _OF_WHOLE_VALUES else env


def _right_side(env: Environment, written: tree.BinaryExpr, left: list[Term] | None) -> Environment:
    sign = written.operator.text
    match left:
        case [Flow(tensor=flag)] if sign in ("and", "or", "=>") and flag.kind == "b":
            return guarded(env, partial(a.invert, flag) if sign == "or" else lambda: flag)
    return _inside(env, written)


def _apply(env: Environment, written: tree.BinaryExpr, left: list[Term], right: list[Term]) -> Term:
    sign = written.operator.text
    if sign in ("=", "<>") and left:
        pairs = columns(env, f"`{sign}`", [written.left, written.right], [left, right])
        return _equality(env, written, pairs)
    for side, terms in ((written.left, left), (written.right, right)):
        if len(terms) != 1:
            message = f"`{sign}` takes one value a side, but {env.quote(side)} gives {len(terms)}"
            raise env.error(Code.TYPE, message, side)
    if sign in _RELATIONS:
        return comparison(env, sign, left[0], right[0], written.extent)
    return operation(env, sign, left[0], right[0], written.extent)


def operation(env: Environment, sign: str, left: Term, right: Term, extent: range) -> Term:
    """Applies an operator whose result has the type of its operands."""
    if result := exact.exact_result(sign, left, right, extent):
        return result
    kinds = _DIVISIONS.get(sign) or _ARITHMETIC[sign][1]
    if sign == "/" and not (isinstance(left, Flow) or isinstance(right, Flow)):
        # What is written as a division of integers never becomes one of floats.
        kinds = INTEGERS if DataType(joint_default([left, right])).kind in INTEGERS else kinds

    def build(flows: list[Flow]) -> Tensor:
        x, y = flows
        if sign != "@":
            require_broadcast(env, flows)
        if sign in _DIVISIONS:
            result = arithmetic.divide(env, sign, x, y)
        else:
            result = _ARITHMETIC[sign][0](x.tensor, y.tensor)
        return exact.with_exact_value(result, sign, flows)

    return uniform(env, [left, right], extent, f"`{sign}`", build, kinds)


def comparison(env: Environment, sign: str, left: Term, right: Term, extent: range) -> Flow:
    """Compares element by element."""
    if isinstance(result := exact.exact_result(sign, left, right, extent), Flow):
        return result
    flows = unified(env, [left, right], f"`{sign}`", ANY if sign in ("=", "<>") else ORDERED)
    require_broadcast(env, flows)
    with env.building(extent, flows):
        x, y = (flow.tensor for flow in flows)
        result = arithmetic.compare(_RELATIONS[sign], x, y)
        if not env.constant_role and exact.compares_otherwise(sign, flows, result):
            # Left unfolded, it can be read either way: see `lusc prove --ideal`.
            unknown = env.body.emitter.wrap(env.body.emitter.value(x), x.dtype)
            result = arithmetic.compare(_RELATIONS[sign], unknown, y)
        return Flow(result, extent)


def _equality(env: Environment, written: tree.BinaryExpr, pairs: list[tuple[Term, ...]]) -> Term:
    """Tuples are equal if all their elements are. So are tensors, where a scalar is needed."""
    sign = written.operator.text
    results = [comparison(env, sign, x, y, written.extent).tensor for x, y in pairs]
    for pair in pairs:
        _require_one_reading(env, pair)
    if len(results) == 1 and not (env.is_scalar and results[0].shape):
        left, right = pairs[0]
        if env.is_condition and left.type.shape and left.type.shape == right.type.shape:
            raise _two_readings(env, written)
        return Flow(results[0], written.extent)
    if any(result.shape for result in results):
        env.body.whole_comparison = written.extent
    job, combine = ("min", a.and_) if sign == "=" else ("max", a.or_)
    with env.building(written.extent):
        scalars = [reshape(algebra.reduce(job, x, range(x.rank)), ()) for x in results]
        return Flow(reduce(combine, scalars), written.extent)


def _require_one_reading(env: Environment, pair: tuple[Term, ...]) -> None:
    """Refuses `(a = b) = mask`, where the inner `=` was taken whole and would now be broadcast."""
    inner = env.body.whole_comparison
    low, high = sorted(pair, key=lambda term: len(term.type.shape))
    if inner and inner.start in low.extent and len(low.type.shape) < len(high.type.shape):
        message = f"{env.quote(inner)} compares whole tensors, but {env.quote(high)} is {high.type}"
        help = "give it a variable: a `bool` for the whole, or a tensor to go by element"
        raise env.error(Code.TYPE, message, inner, help)


def _two_readings(env: Environment, written: tree.BinaryExpr) -> Error:
    """The same text chooses one branch whole in JKind, and by element in NumPy."""
    whole = "all" if written.operator.text == "=" else "any"
    message = f"{env.quote(written)} compares tensors, so this `if` has two meanings"
    help = f"write `{whole}(…)` to choose one branch whole, or a variable for it to go by element"
    return env.error(Code.TYPE, message, written, help)
