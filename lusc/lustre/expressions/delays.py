"""`pre`, `fby` and `->`."""

from collections.abc import Callable, Sequence
from functools import partial

from xdsl.ir import Operation

from lus.ops import ArrowOp, FbyOp, PreOp
from lusc.arrays.tensor import Tensor, constant
from lusc.lustre.core.conversions import of_one_shape, uniform
from lusc.lustre.core.environment import Environment, evaluate_each, rule
from lusc.lustre.core.terms import Flow, Term
from lusc.lustre.expressions.faults import arrow, guarded, unguarded, with_one_guard
from lusc.lustre.expressions.tuples import columns
from lusc.lustre.syntax import tree


def stream_op(
    env: Environment,
    terms: Sequence[Term],
    extent: range,
    what: str,
    make: Callable[..., Operation],
) -> Term:
    """Adds `make(*values)`, whose operands and result all have one type."""

    def build(flows: list[Flow]) -> Tensor:
        flows = of_one_shape(env, terms, flows, what)
        (result,) = env.add(make(*map(env.value, flows)), extent, flows)
        return env.flow(result, flows[0].type, extent).tensor

    return uniform(env, terms, extent, what, build, folds=False)


@rule(tree.PreExpr)
def _pre(env: Environment, written: tree.PreExpr) -> list[Term]:
    env.require_memory(written.keyword)
    terms = unguarded(env).evaluate(written.operand)
    return [stream_op(env, [term], written.extent, "`pre`", PreOp) for term in terms]


@rule(tree.FbyExpr)
def _fby(env: Environment, written: tree.FbyExpr) -> list[Term]:
    env.require_memory(written.keyword)
    sides = [written.first, written.rest]
    groups = evaluate_each((unguarded(env), written.first), (unguarded(env), written.rest))
    make = partial(FbyOp, resets=env.resets)
    pairs = columns(env, "`fby`", sides, groups)
    return [stream_op(env, pair, written.extent, "`fby`", make) for pair in pairs]


@rule(tree.ArrowExpr)
def _arrow(env: Environment, written: tree.ArrowExpr) -> list[Term]:
    env.require_memory(written.keyword)

    def is_first(flag: bool) -> Tensor:
        first, rest = (Flow(constant(value), written.extent) for value in (flag, not flag))
        return arrow(env, first, rest, written.extent)

    at_first = guarded(with_one_guard(env), partial(is_first, True))
    afterwards = guarded(with_one_guard(env), partial(is_first, False), is_after_first=True)
    groups = evaluate_each((at_first, written.first), (afterwards, written.rest))
    make = partial(ArrowOp, resets=env.resets)
    pairs = columns(env, "`->`", [written.first, written.rest], groups)
    return [stream_op(env, pair, written.extent, "`->`", make) for pair in pairs]
