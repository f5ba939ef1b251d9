"""Reductions, over one axis if it is given and else over all."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from math import inf

from lusc.arrays import algebra
from lusc.arrays import arithmetic as a
from lusc.arrays.computing import composite
from lusc.arrays.layout import axis_of, reshape, squeeze
from lusc.arrays.tensor import Tensor, constant
from lusc.lustre.core.conversions import FLOATS, NUMBERS, ORDERED
from lusc.lustre.core.terms import Term
from lusc.lustre.core.types import INT
from lusc.lustre.expressions.arithmetic import add
from lusc.lustre.expressions.few import scalars_of
from lusc.lustre.expressions.functions.casts import converted
from lusc.lustre.expressions.functions.registry import BuiltInCall, built_in

Reduction = Callable[[Tensor, Sequence[int]], Tensor]
"""It keeps the axes, with size 1."""


def _over(reduction: Reduction, axis: int | None, x: Tensor) -> Tensor:
    axes = range(x.rank) if axis is None else [axis_of(axis, x.rank)]
    return squeeze(reduction(x, axes), *axes)


def _register(name: str, reduction: Reduction, kinds: str) -> None:
    @built_in(name)
    def apply(call: BuiltInCall) -> Term:
        axis = call.axis(position=1)
        return call.uniform(call.terms(1), partial(_over, reduction, axis), kinds)


def _total(x: Tensor, axes: Sequence[int]) -> Tensor:
    if scalars := scalars_of(x):
        return reshape(reduce(add, scalars), [1])
    return algebra.total(x, axes)


def _mean(x: Tensor, axes: Sequence[int]) -> Tensor:
    if scalars := scalars_of(x):
        return reshape(a.divide(reduce(add, scalars), x.size), [1])
    return algebra.mean(x, axes)


_register("sum", _total, NUMBERS)
_register("product", partial(algebra.reduce, "mul"), NUMBERS)
_register("mean", _mean, FLOATS)
_register("all", partial(algebra.reduce, "min"), "b")
_register("any", partial(algebra.reduce, "max"), "b")


@built_in("min", "max", by_element=2)
def _extreme(call: BuiltInCall) -> Term:
    """Reduces one operand, and compares several by element."""
    axis = call.axis()
    terms = call.terms(1, inf if axis is None else None)
    if len(terms) == 1:
        return call.uniform(
            terms, partial(_over, partial(algebra.reduce, call.name), axis), ORDERED
        )
    function = a.minimum if call.name == "min" else a.maximum
    return call.uniform(terms, lambda *xs: reduce(function, xs), ORDERED)


@built_in("argmin", "argmax")
def _position(call: BuiltInCall) -> Term:
    axis = call.axis(position=1)

    def build(x: Tensor) -> Tensor:
        x = reshape(x, [x.size]) if axis is None else x
        along = axis_of(axis or 0, x.rank)
        return converted(squeeze(algebra.position_of(call.name[3:], x, along), along), INT)

    return call.typed(call.terms(1), build, ORDERED)


@built_in("softmax")
def _softmax(call: BuiltInCall) -> Term:
    axis = call.axis(position=1)

    def build(x: Tensor) -> Tensor:
        return composite("softmax", [x], axis=axis_of(-1 if axis is None else axis, x.rank))

    return call.uniform(call.terms(1), build, FLOATS)


@built_in("#")
def _at_most_one(call: BuiltInCall) -> Term:
    def build(*flags: Tensor) -> Tensor:
        count = reduce(a.add, (converted(flag, INT) for flag in flags))
        return a.compare("le", count, constant(1, INT))

    return call.typed(call.terms(1, inf), build, "b")
