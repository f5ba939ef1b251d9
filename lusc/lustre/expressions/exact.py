"""Arithmetic on literals, which neither rounds nor wraps."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from lusc.arrays.tensor import Tensor, constant
from lusc.lustre.core.conversions import joint_default
from lusc.lustre.core.terms import Flow, Numeral, Quoted, Term, exact_value
from lusc.lustre.core.types import DataType

_MOST_BITS = 4096
"""Past this, a number goes the way of floats, so that a chain of squares cannot run away."""
_MOST_FRACTIONS = 4096
"""A longer table is computed in `real`."""


def _truncated(x: int, y: int) -> int:
    return abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1)


def _euclidean(x: int, y: int) -> int:
    return (x - x % abs(y)) // y


_Functions = dict[str, Callable[..., Any]]
_RING: _Functions = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_ON_INTEGERS = _RING | {"/": _truncated, "div": _euclidean, "mod": lambda x, y: x % abs(y)}
_ON_FRACTIONS = _RING | {"/": lambda x, y: Fraction(x) / y}
_ORDER: _Functions = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def exact_result(sign: str, left: Term, right: Term, extent: range) -> Term | None:
    """Applies an operator to two numerals, or returns None if that cannot be done exactly."""
    if not (isinstance(left, Numeral) and isinstance(right, Numeral)):
        return None
    if left.numbers.dtype != object or right.numbers.dtype != object:
        return None
    default = joint_default([left, right])
    is_real = DataType(default).kind == "f"
    is_truncated = left.is_truncated or right.is_truncated
    function = _ORDER.get(sign) or (_ON_FRACTIONS if is_real else _ON_INTEGERS).get(sign)
    size = left.numbers.size * right.numbers.size
    if function is None or (is_real and (is_truncated or size > _MOST_FRACTIONS)):
        return None
    if left.numbers.shape != right.numbers.shape and min(left.numbers.size, right.numbers.size) > 1:
        return None
    try:
        numbers = np.asarray(np.frompyfunc(function, 2, 1)(left.numbers, right.numbers), object)
    except ZeroDivisionError:
        return None
    if sign in _ORDER:
        return Flow(constant(numbers, bool), extent)
    if not all(map(_is_small, numbers.flat if is_real else (numbers.min(), numbers.max()))):
        return None
    if sign == "/" and not is_real:
        is_truncated = is_truncated or bool(np.any(left.numbers % right.numbers))
    return Numeral(numbers, extent, default, is_truncated)


def _is_small(number: int | Fraction) -> bool:
    return max(number.numerator.bit_length(), number.denominator.bit_length()) <= _MOST_BITS


def negated(numeral: Numeral, extent: range) -> Numeral | None:
    """Returns None for `-0.0`, which only a float can hold."""
    numbers = numeral.numbers
    if numbers.dtype != object or (numeral.type.kind == "f" and np.any(numbers == 0)):
        return None
    return Numeral(np.asarray(-numbers, object), extent, numeral.default, numeral.is_truncated)


def with_exact_value(result: Tensor, sign: str, operands: Sequence[Flow]) -> Tensor:
    """Notes on a folded scalar what the literals behind its typed operands make of it."""
    values = [exact_value(x.tensor) for x in operands]
    function = (_ON_FRACTIONS if result.kind == "f" else _ON_INTEGERS).get(sign)
    if None in values or function is None or result.array is None:
        return result
    try:
        exact = function(*values) if len(values) == 2 else function(0, *values)
    except ZeroDivisionError:
        return result
    quoted = Quoted(result.dtype, result.shape, result.array)
    return replace(quoted, exact=exact) if _is_small(exact) else result


def compares_otherwise(sign: str, operands: Sequence[Flow], result: Tensor) -> bool:
    """Tells whether the literals behind two typed scalars compare otherwise than they do."""
    values = [exact_value(x.tensor) for x in operands]
    return None not in values and _ORDER[sign](*values) != result.item("a comparison")
