"""Applies guards to the operands that could fault."""

from collections.abc import Callable

from lus.ops import ArrowOp
from lusc.arrays.arithmetic import where
from lusc.arrays.tensor import Tensor, constant, full
from lusc.lustre.core.environment import Environment
from lusc.lustre.core.guards import FaultGuard
from lusc.lustre.core.terms import Flow


def guarded(
    env: Environment, condition: Callable[[], Tensor], is_after_first: bool = False
) -> Environment:
    """Returns the place of an operand that is only used where the condition holds."""
    is_after_first = is_after_first or (env.guard is not None and env.guard.is_after_first)
    return env.within(guard=FaultGuard(condition, env.guard, is_after_first))


def unguarded(env: Environment) -> Environment:
    """Returns the place of what feeds a delay or an instance, which runs on every tick."""
    return env if env.guard is None else env.within(guard=None)


def as_a_whole(env: Environment) -> Environment:
    """Returns the place of an operand whose elements are not those of the result."""
    return with_one_guard(env).within(ranks=(), is_condition=False)


def with_more_axes(env: Environment, count: int) -> Environment:
    """Returns the place of an operand that has `count` axes more than the result, or fewer."""
    return as_a_whole(env).within(ranks=tuple(max(rank + count, 0) for rank in env.ranks))


def with_one_guard(env: Environment) -> Environment:
    """Returns the same place, under a guard that is one flag for all elements."""
    return env if env.guard is None else env.within(guard=env.guard.as_a_whole())


def arrow(env: Environment, first: Flow, rest: Flow, extent: range) -> Tensor:
    op = ArrowOp(env.value(first), env.value(rest), env.resets)
    return env.flow(env.add(op, extent, [first, rest])[0], rest.type, extent).tensor


def protected(env: Environment, operand: Flow, harmless: int) -> Tensor:
    """Returns the operand, but with a harmless number wherever the guard does not hold."""
    env.body.may_fault = True
    if env.guard is None:
        return operand.tensor
    safe = where(env.guard.taken(), operand.tensor, constant(harmless, operand.tensor.dtype))
    if not env.guard.is_after_first:
        return safe
    # This changes no value, but shows the initialization check that no unset one is used.
    first = Flow(full(safe.shape, harmless, safe.dtype), operand.extent)
    return arrow(env, first, Flow(safe, operand.extent), operand.extent)
