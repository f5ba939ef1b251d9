"""What the operators compute, where lusc/arrays has no one function for it."""

from functools import reduce

import numpy as np

from lus.diagnostics import Code, Error
from lusc.arrays import algebra
from lusc.arrays import arithmetic as a
from lusc.arrays.dtypes import BOOL
from lusc.arrays.layout import row
from lusc.arrays.tensor import Tensor, constant
from lusc.lustre.core.environment import Environment
from lusc.lustre.core.terms import Flow
from lusc.lustre.expressions.faults import protected
from lusc.lustre.expressions.few import scalars_of

add = a.by_kind(f="arith.addf", iu="arith.addi", c="complex.add")
subtract = a.by_kind(f="arith.subf", iu="arith.subi", c="complex.sub")
multiply = a.by_kind(f="arith.mulf", iu="arith.muli", c="complex.mul")
shift_left = a.by_kind(iu="arith.shli")
shift_right = a.by_kind(i="arith.shrsi", u="arith.shrui")


def matmul(x: Tensor, y: Tensor) -> Tensor:
    """Multiplies as NumPy does, and term by term where a vector is a few scalars."""
    if x.shape != y.shape or not (scalars_of(x) or scalars_of(y)):
        return algebra.matmul(x, y)
    left, right = (scalars_of(v) or [row(v, n) for n in range(v.size)] for v in (x, y))
    return reduce(add, map(multiply, left, right))


def divide(env: Environment, sign: str, dividend: Flow, divisor: Flow) -> Tensor:
    """`/` truncates integers. `div` and `mod` are Euclidean: the remainder is never negative."""
    x = dividend.tensor
    y = divisor.tensor
    if x.kind in "fc":
        return a.by_kind(f="arith.divf", c="complex.div")(x, y)
    if y.array is None or np.any(y.array == 0) or (x.kind == "i" and np.any(y.array == -1)):
        y = protected(env, divisor, 1)
    try:
        return _divide_integers(sign, x, y)
    except Error:  # Both are constants.
        message = "division by zero" if np.any(y.array == 0) else "this division overflows"
        raise env.error(Code.FAULT, message, divisor) from None


def _divide_integers(sign: str, x: Tensor, y: Tensor) -> Tensor:
    if sign == "/" or x.kind == "u":
        return a.remainder(x, y) if sign == "mod" else a.divide(x, y)
    rest = a.remainder(x, y)
    is_short = a.compare("lt", rest, 0)
    if sign == "mod":
        return a.where(is_short, a.add(rest, a.absolute(y)), rest)
    quotient = a.divide(x, y)
    step = a.where(a.compare("lt", y, 0), constant(1, x.dtype), -1)
    return a.where(is_short, a.add(quotient, step), quotient)


def compare(relation: str, x: Tensor, y: Tensor) -> Tensor:
    if x.kind == "c":
        return a.by_kind(BOOL, c="complex.eq" if relation == "eq" else "complex.neq")(x, y)
    return a.compare(relation, x, y)
