"""Arithmetic, comparisons, logic and casts."""

from functools import partial, reduce
from math import inf
from typing import Literal

import ml_dtypes
import numpy as np

from lusc.arrays import arithmetic as a
from lusc.arrays.dtypes import BOOL, FLOAT, INT64, DType
from lusc.arrays.layout import broadcast, reshape
from lusc.arrays.tensor import Tensor, full
from lusc.importers.onnx.protos import dtype_for
from lusc.importers.onnx.registry import Flag, Node, rule, rules

_MATH = {
    **{name: name.lower() for name in ("Ceil", "Floor", "Sqrt", "Exp", "Expm1", "Log", "Log1p")},
    **{
        name: name.lower()
        for stem in ("sin", "cos", "tan")
        for name in (stem.title(), f"{stem.title()}h", f"A{stem}", f"A{stem}h")
    },
    "Round": "roundeven",
}
_RELATIONS = {
    "Equal": "eq",
    "Less": "lt",
    "LessOrEqual": "le",
    "Greater": "gt",
    "GreaterOrEqual": "ge",
}
_LOGIC = {"And": a.and_, "Or": a.or_, "Xor": a.xor, "Not": a.invert}

rules({name: a.real(function) for name, function in _MATH.items()})
rules({name: partial(a.compare, relation) for name, relation in _RELATIONS.items()})
rules(_LOGIC | {f"Bitwise{name}": function for name, function in _LOGIC.items()})
rules(
    {
        "Add": a.add,
        "Sub": a.subtract,
        "Mul": a.multiply,
        "Div": a.divide,
        "Neg": a.negate,
        "Abs": a.absolute,
        "Where": a.where,
        "Identity": lambda x: x,
        "Reciprocal": lambda x: a.divide(1, x),
        "IsNaN": lambda x: a.compare("ne", x, x),
        "Erf": lambda x: a.astype(a.real("erf")(_real(x)), x.dtype),
        "Max": lambda *xs: reduce(a.maximum, xs),
        "Min": lambda *xs: reduce(a.minimum, xs),
    }
)
rules(
    {
        "Sum": lambda *xs: reduce(a.add, xs),
        "Mean": lambda *xs: a.divide(reduce(a.add, xs), len(xs)),
    },
    widens=True,
)


def _real(x: Tensor) -> Tensor:
    return x if x.kind == "f" else a.astype(x, np.float64)


@rule("Sign")
def sign(x: Tensor) -> Tensor:
    rest = x if x.kind == "u" else a.where(a.compare("lt", x, 0), -1, x)
    return a.where(a.compare("gt", x, 0), 1, rest)


@rule("IsInf")
def is_inf(x: Tensor, *, detect_negative: Flag = 1, detect_positive: Flag = 1) -> Tensor:
    sides = [-inf] * detect_negative + [inf] * detect_positive
    tests = [a.compare("eq", x, side) for side in sides]
    return reduce(a.or_, tests) if tests else full(x.shape, False, BOOL)


@rule("Pow", widens=True)
def power(x: Tensor, y: Tensor) -> Tensor:
    shape = a.common_shape(x.shape, y.shape)
    exponent = y.item("exponent") if y.array is not None and y.size == 1 else None
    if exponent in (1, 2, 3):
        return broadcast(reduce(a.multiply, [x] * int(exponent or 0)), shape)
    if exponent == 0.5 and x.kind == "f":
        root = a.where(a.compare("eq", x, -inf), inf, a.absolute(a.sqrt(x)))  # as C's pow
        return broadcast(root, shape)
    if x.kind != "f" and y.kind != "f":
        working = x.dtype if x.dtype == y.dtype else INT64
        whole = a.by_kind(i="math.ipowi")(a.astype(x, working), a.astype(y, working))
        return a.astype(whole, x.dtype)
    base = _real(x)
    if not _holds(base.dtype, y):
        if y.kind != "f":
            return _whole_power(x, y)
        base = a.astype(base, y.dtype)
    return a.astype(a.real("powf")(base, a.astype(y, base.dtype)), x.dtype)


def _holds(dtype: DType, y: Tensor) -> bool:
    """Tells whether a cast to this float surely changes nothing."""
    if y.array is None:
        return np.can_cast(a.widened(y).dtype, dtype) and (y.kind == "f" or y.dtype.itemsize < 8)
    return np.array_equal(y.array.astype(dtype).astype(y.dtype), y.array)


def _whole_power(x: Tensor, y: Tensor) -> Tensor:
    """A large odd exponent is even as a float, so the sign is found apart."""
    magnitude = a.real("powf")(a.absolute(x), a.astype(y, x.dtype))
    return a.where(a.compare("ne", a.and_(y, 1), 0), a.real("copysign")(magnitude, x), magnitude)


@rule("Mod")
def modulo(x: Tensor, y: Tensor, *, fmod: Flag = 0) -> Tensor:
    if x.kind == "i":  # The same remainder, without the overflow of the least integer by -1.
        y = a.where(a.compare("eq", y, -1), 1, y)
    rest = a.remainder(x, y)
    if fmod or x.kind == "u":
        return rest
    signs_differ = a.xor(a.compare("lt", rest, 0), a.compare("lt", y, 0))
    floored = a.where(a.and_(signs_differ, a.compare("ne", rest, 0)), a.add(rest, y), rest)
    return a.real("copysign")(floored, y) if x.kind == "f" else floored


@rule("BitShift")
def shift(x: Tensor, y: Tensor, *, direction: Literal["LEFT", "RIGHT"]) -> Tensor:
    if direction == "LEFT":
        return a.by_kind(iu="arith.shli")(x, y)
    return a.by_kind(i="arith.shrsi", u="arith.shrui")(x, y)


@rule("Clip")
def clip(
    x: Tensor,
    low: Tensor | None = None,
    high: Tensor | None = None,
    *,
    node: Node,
    min: float | None = None,
    max: float | None = None,
) -> Tensor:
    """An open bound is the largest float, so no infinity passes it."""
    largest = _largest(x.dtype, node) if x.kind == "f" else None
    for limit, bound, sign in ((a.maximum, low or min, -1), (a.minimum, high or max, 1)):
        if isinstance(bound, Tensor):
            x = limit(x, reshape(bound, ()))
        elif bound is not None:
            x = limit(x, bound)
        elif largest is not None:
            x = limit(x, sign * largest)
    return x


def _largest(dtype: DType, node: Node) -> float:
    """Gives the bound that stands in for one left out.

    Before opset 11 the bounds were attributes, whose defaults are those of `float`.
    """
    is_too_wide = node.opset < 11 and dtype.itemsize > FLOAT.itemsize
    return float(ml_dtypes.finfo(FLOAT if is_too_wide else dtype).max)


# `saturate` and `round_mode` bear only on 8-bit floats, which are refused as results.
@rule("Cast")
def cast(x: Tensor, *, to: int, saturate: int = 1, round_mode: str = "up") -> Tensor:
    return a.astype(x, dtype_for(to))


@rule("CastLike")
def cast_like(x: Tensor, like: Tensor, *, saturate: int = 1, round_mode: str = "up") -> Tensor:
    return a.astype(x, like.dtype)


@rule("BitCast")
def bit_cast(x: Tensor, *, to: int) -> Tensor:
    return a.reinterpret(x, dtype_for(to))
