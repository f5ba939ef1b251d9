"""Interval arithmetic on integers, which folds index arithmetic and removes needless checks."""

from collections.abc import Callable, Sequence
from functools import partial

from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.values import DType, Value, is_integer

Bounds = tuple[int, int]


def limits(dtype: DType) -> Bounds:
    half = 1 << (8 * dtype.itemsize - 1)
    return -half, half - 1


def known_bounds(value: Value) -> Bounds:
    """The bounds recorded for an integer, or else those of its type."""
    return value.bounds or limits(value.dtype)


def _product(a: Bounds, b: Bounds) -> Bounds:
    corners = [x * y for x in a for y in b]
    return min(corners), max(corners)


def _quotient(a: Bounds, b: Bounds) -> Bounds | None:
    return (a[0] // b[1], a[1] // b[0]) if a[0] >= 0 and b[0] > 0 else None


def _remainder(a: Bounds, b: Bounds) -> Bounds | None:
    return (0, min(a[1], b[1] - 1)) if a[0] >= 0 and b[0] > 0 else None


def _rescaled(x: Bounds, multiplier: Bounds, shift: Bounds, point: int = 31) -> Bounds | None:
    """Unless the shift to the left might wrap."""
    raised = max(map(abs, x)) << max(shift[1], 0)
    most = (raised * max(map(abs, multiplier)) >> (point - min(shift[1], 0))) + 2
    return (-most, most) if raised <= 2 ** (62 - point) else None


def _less(a: Bounds, b: Bounds) -> Bounds:
    return int(a[1] < b[0]), int(a[0] < b[1])


def _equal(a: Bounds, b: Bounds) -> Bounds:
    return int(a[0] == a[1] == b[0] == b[1]), int(a[0] <= b[1] and b[0] <= a[1])


def _negated(truth: Bounds) -> Bounds:
    return 1 - truth[1], 1 - truth[0]


def _unsigned(a: Bounds) -> Bounds:
    """The bounds in the order that unsigned comparison sees, whatever the width."""
    return (a[0] % 2**64, a[1] % 2**64) if a[0] >= 0 or a[1] < 0 else (0, 2**64 - 1)


_RULES: dict[Prim, Callable[..., Bounds | None]] = {
    Prim.ADD: lambda a, b: (a[0] + b[0], a[1] + b[1]),
    Prim.SUB: lambda a, b: (a[0] - b[1], a[1] - b[0]),
    Prim.MUL: _product,
    Prim.DIV: _quotient,
    Prim.UDIV: _quotient,
    Prim.REM: _remainder,
    Prim.UREM: lambda a, b: _remainder(a, b) or ((0, b[1] - 1) if b[0] > 0 else None),
    Prim.AND: lambda a, b: (0, b[1]) if b[0] >= 0 else None,
    Prim.MAX: lambda a, b: (max(a[0], b[0]), max(a[1], b[1])),
    Prim.MIN: lambda a, b: (min(a[0], b[0]), min(a[1], b[1])),
    Prim.UMIN: lambda a, b: (0, b[1]) if b[0] >= 0 else None,
    Prim.CONVERT: lambda a: a,
    Prim.RESCALE_TWICE: _rescaled,
    Prim.RESCALE_ONCE: _rescaled,
    Prim.RESCALE_WIDE: partial(_rescaled, point=15),
    Prim.LT: _less,
    Prim.LE: lambda a, b: _negated(_less(b, a)),
    Prim.ULT: lambda a, b: _less(_unsigned(a), _unsigned(b)),
    Prim.ULE: lambda a, b: _negated(_less(_unsigned(b), _unsigned(a))),
    Prim.EQ: _equal,
    Prim.NE: lambda a, b: _negated(_equal(a, b)),
}
_WITH_ITSELF = {Prim.EQ: 1, Prim.LE: 1, Prim.ULE: 1, Prim.NE: 0, Prim.LT: 0, Prim.ULT: 0}


def bounds_of(kind: Prim, operands: Sequence[Value], dtype: DType) -> Bounds | None:
    """What is known of a primitive's result. A truth value is 0 or 1."""
    if kind is Prim.RESCALE_FLOAT:
        return -(2**20), 2**20 - 1
    if kind is Prim.SELECT:
        operands = operands[1:]
    if dtype.kind not in "ib" or not all(is_integer(value.dtype) for value in operands):
        return None
    known = [known_bounds(value) for value in operands]
    if kind is Prim.SELECT:
        return min(low for low, _ in known), max(high for _, high in known)
    if kind in _WITH_ITSELF and operands[0] is operands[1]:
        return _WITH_ITSELF[kind], _WITH_ITSELF[kind]
    bounds = _RULES[kind](*known) if kind in _RULES else None
    low, high = limits(dtype)
    return bounds if bounds and low <= bounds[0] and bounds[1] <= high else None
