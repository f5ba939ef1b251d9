"""`when` and `merge`."""

from collections.abc import Sequence
from functools import partial

from lus.diagnostics import Code, Error
from lusc.arrays.tensor import Tensor, constant
from lusc.lustre.core.conversions import of_one_shape, uniform
from lusc.lustre.core.environment import Environment, evaluate_each, rule
from lusc.lustre.core.guards import FaultGuard
from lusc.lustre.core.sampling import (
    CaseValue,
    branch_positions,
    carrier_of,
    case_of,
    case_values,
    merge,
    sample,
)
from lusc.lustre.core.terms import Flow, Term
from lusc.lustre.expressions.tuples import columns
from lusc.lustre.syntax import tree


@rule(tree.WhenExpr)
def _when(env: Environment, written: tree.WhenExpr) -> list[Term]:
    try:
        carrier, case = case_of(env, written.sampler)
    except Error as problem:
        env.report(problem)
        env.within(guard=None).evaluate(written.operand)
        raise Error([]) from None
    terms = _above(env, carrier, case.value).evaluate(written.operand)

    def build(flows: list[Flow]) -> Tensor:
        return sample(env, flows[0], carrier, case.value, written.extent).tensor

    return [uniform(env, [term], written.extent, "`when`", build, folds=False) for term in terms]


def _above(env: Environment, carrier: Flow, value: CaseValue) -> Environment:
    """Returns the place of what `when` samples, with the guard brought to that faster clock."""
    if (guard := env.guard) is None:
        return env

    def taken() -> Tensor:
        here = Flow(guard.as_a_whole().taken(), carrier.extent)
        never = Flow(constant(False), carrier.extent)
        branches = [here if case == value else never for case in case_values(carrier.type)]
        return merge(env, carrier, branches, carrier.extent).tensor

    return env.within(guard=FaultGuard(taken))


def _below(env: Environment, carrier: Flow, value: CaseValue) -> Environment:
    """Returns the place of a branch of `merge`, with the guard brought to that slower clock."""
    if (guard := env.guard) is None:
        return env

    def taken() -> Tensor:
        here = Flow(guard.as_a_whole().taken(), carrier.extent)
        return sample(env, here, carrier, value, carrier.extent).tensor

    return env.within(guard=FaultGuard(taken))


@rule(tree.MergeExpr)
def _merge(env: Environment, written: tree.MergeExpr) -> list[Term]:
    carrier = carrier_of(env, written.carrier)
    arms = [written.arms[position].value for position in _positions(env, written, carrier)]
    places = [_below(env, carrier, value) for value in case_values(carrier.type)]
    groups = evaluate_each(*zip(places, arms, strict=True))

    def build(terms: Sequence[Term], flows: list[Flow]) -> Tensor:
        flows = of_one_shape(env, terms, flows, "`merge`")
        return merge(env, carrier, flows, written.extent).tensor

    return [
        uniform(env, terms, written.extent, "`merge`", partial(build, terms), folds=False)
        for terms in columns(env, "`merge`", arms, groups)
    ]


def _positions(env: Environment, written: tree.MergeExpr, carrier: Flow) -> Sequence[int]:
    labels = [arm.label for arm in written.arms if arm.label]
    count = len(carrier.type.labels)
    for label in labels:
        if label.text == "_":
            raise env.error(Code.TYPE, "a merge names each case, since each has its clock", label)
    if labels:
        return branch_positions(env, carrier, labels, written.keyword)
    if len(written.arms) != count:
        message = f"{written.carrier.text} has {count} cases, but this has {len(written.arms)}"
        raise env.error(Code.TYPE, message, written.keyword)
    return range(count)
