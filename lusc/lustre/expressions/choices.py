"""`if` and `case`. Every branch runs on every tick."""

from collections.abc import Sequence
from functools import partial, reduce

from lus.diagnostics import Error
from lusc.arrays import arithmetic as a
from lusc.arrays.tensor import Tensor, constant
from lusc.lustre.core.conversions import mismatch, require_broadcast, settled, uniform
from lusc.lustre.core.environment import Environment, evaluate_each, rule
from lusc.lustre.core.sampling import branch_positions, case_values, require_cases
from lusc.lustre.core.terms import Flow, Term
from lusc.lustre.core.types import BOOLEAN
from lusc.lustre.expressions.faults import as_a_whole, guarded, unguarded
from lusc.lustre.expressions.tuples import columns
from lusc.lustre.syntax import tree


@rule(tree.IfExpr)
def _if(env: Environment, written: tree.IfExpr) -> list[Term]:
    branches = [written.if_true, written.if_false]
    try:
        # One condition serves all the values, so it has no more axes than the least of them.
        place = env.within(ranks=tuple(sorted(env.ranks)[:1]), is_condition=True)
        condition = settled(env, place.single(written.condition))
        if condition.type.kind != "b":
            raise mismatch(env, condition, "a condition is bool", BOOLEAN)
    except Error as problem:
        env.report(problem)
        evaluate_each(*((unguarded(env), branch) for branch in branches))
        raise Error([]) from None
    flag = condition.tensor
    if flag.array is not None and not flag.shape and (env.is_repeated or env.constant_role):
        # The other branch need not make sense for these sizes, and so a recursion can end.
        return env.evaluate(written.if_true if flag.array else written.if_false)
    if_true = guarded(env, lambda: flag)
    if_false = guarded(env, partial(a.invert, flag))
    groups = evaluate_each((if_true, written.if_true), (if_false, written.if_false))
    pairs = columns(env, "`if`", branches, groups)
    return [_chosen(env, condition, pair, written.extent, "`if`") for pair in pairs]


def _chosen(
    env: Environment, condition: Flow, pair: Sequence[Term], extent: range, what: str
) -> Term:
    def build(flows: list[Flow]) -> Tensor:
        require_broadcast(env, [condition, *flows])
        with env.building(extent, [condition, *flows]):
            return a.where(condition.tensor, flows[0].tensor, flows[1].tensor)

    return uniform(env, pair, extent, what, build, folds=condition.tensor.array is not None)


@rule(tree.CaseExpr)
def _case(env: Environment, written: tree.CaseExpr) -> list[Term]:
    subject = require_cases(env, settled(env, as_a_whole(env).scalar().single(written.subject)))
    labels = [arm.label for arm in written.arms if arm.label]
    positions = branch_positions(env, subject, labels, written.keyword)
    tests: list[list[Tensor]] = [[] for _ in written.arms]
    with env.building(written.subject.extent, [subject]):
        for position, value in zip(positions, case_values(subject.type), strict=True):
            tests[position].append(a.compare("eq", subject.tensor, value))
        never = constant(False)
        flags = [reduce(a.or_, each) if each else never for each in tests]
    values = [arm.value for arm in written.arms]
    places = [guarded(env, lambda flag=flag: flag) for flag in flags]
    groups = evaluate_each(*zip(places, values, strict=True))
    results: list[Term] = []
    for *others, result in columns(env, "`case`", values, groups):
        for flag, other in zip(flags, others, strict=False):
            condition = Flow(flag, subject.extent)
            result = _chosen(env, condition, (other, result), written.extent, "`case`")
        results.append(result)
    return results
