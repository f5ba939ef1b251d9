"""Lines up the operands of what distributes over tuples."""

from collections.abc import Sequence

from lus.diagnostics import Code
from lusc.lustre.core.environment import Environment, evaluate_each
from lusc.lustre.core.terms import Term
from lusc.lustre.syntax import tree


def columns(
    env: Environment, what: str, written: Sequence[tree.Expression], groups: Sequence[list[Term]]
) -> list[tuple[Term, ...]]:
    """Returns the first term of each operand, then the second, and so on."""
    for expression, group in zip(written, groups, strict=True):
        if len(group) != len(groups[0]):
            first = f"{env.quote(written[0])} gives {len(groups[0])}"
            message = f"{what} needs as many values on each side: {first}"
            message += f", but {env.quote(expression)} gives {len(group)}"
            raise env.error(Code.TYPE, message, expression)
    return list(zip(*groups, strict=True))


def singles(env: Environment, written: Sequence[tree.Expression]) -> list[Term]:
    """Evaluates expressions that must give one value each."""
    groups = evaluate_each(*((env, expression) for expression in written))
    for expression, group in zip(written, groups, strict=True):
        if len(group) != 1:
            message = f"one value is needed here, but {env.quote(expression)} gives {len(group)}"
            raise env.error(Code.TYPE, message, expression)
    return [group[0] for group in groups]


def arguments_of(env: Environment, written: Sequence[tree.Expression]) -> list[Term]:
    """Evaluates expressions, and lists the terms of all."""
    places = [env] * len(written)
    if len(env.ranks) == len(written):
        places = [env.within(ranks=(rank,)) for rank in env.ranks]
    return [term for group in evaluate_each(*zip(places, written, strict=True)) for term in group]
