"""How large and how small each float of a routine can be, whatever the inputs and the state."""

from collections.abc import Callable, Iterable
from math import inf, sqrt

import numpy as np

from lus.arrays import Array
from lus.base.multiples import ceil_div
from lusc.codegen.ir.ops import Compute
from lusc.codegen.ir.primitives import MAXIMA, MULTIPLY_ADDS, Prim
from lusc.codegen.ir.values import Value, is_half
from lusc.codegen.passes.dataflow import Dataflow

PRODUCTS = MULTIPLY_ADDS | {Prim.MUL, Prim.ROUNDED_MUL, Prim.EXACT_FMA}
SUMS = frozenset((Prim.ADD, Prim.SUB))

Interval = tuple[float, float]
"""The lowest and the highest value."""

_ANY = -inf, inf
_ELEMENTS_AT_ONCE = 2**18
"""Of a constant, since a copy of a whole one may be hundreds of megabytes."""
_CEILINGS: dict[Prim, float] = {Prim.ATAN: 2.0, Prim.ATAN2: 4.0}
_CEILINGS |= dict.fromkeys((Prim.SIN, Prim.COS, Prim.TANH, Prim.SIGMOID, Prim.ERF), 1.0)


def is_float(value: Value) -> bool:
    return value.dtype.kind == "f" or is_half(value.dtype)


@np.errstate(invalid="ignore")  # A signalling NaN would warn.
def _extremes(data: Array) -> tuple[float, float, float]:
    """Gives the least magnitude, and the lowest and highest number, which any NaN stands for."""
    numbers = data.astype(np.float32) if is_half(data.dtype) else data
    least = np.fmin.reduce(np.abs(numbers), initial=inf)
    return float(least), float(numbers.min()), float(numbers.max())


class Magnitudes:
    """Bounds for a routine's values, which are given with their sources first."""

    def __init__(self, flow: Dataflow, state: set[Value], values: Iterable[Value]) -> None:
        self._flow = flow
        self._intervals: dict[Value, Interval] = {}
        self.least: dict[Value, float] = {}
        """For constants, and what is loaded from them: the least magnitude."""
        for value in filter(is_float, values):
            sources = flow.sources[value]
            if value.data is not None and value.size:
                self._add_constant(value, value.data)
            elif op := flow.computation(value):
                self._intervals[value] = self._computed(op)
            elif sources and value not in flow.makers and value not in state:
                self._intervals[value] = self._hull(sources)
                self.least[value] = min(self.least.get(x, 0.0) for x in sources)

    def greatest(self, value: Value) -> float:
        return max(map(abs, self._intervals.get(value, _ANY)))

    def _add_constant(self, value: Value, data: Array) -> None:
        pieces = np.array_split(data, ceil_div(data.size, _ELEMENTS_AT_ONCE))
        least, low, high = np.array(list(map(_extremes, pieces))).T
        self.least[value] = float(least.min())
        if not np.isnan(low).any():
            self._intervals[value] = float(low.min()), float(high.max())

    def _hull(self, values: Iterable[Value]) -> Interval:
        lows, highs = zip(*(self._intervals.get(x, _ANY) for x in values), strict=True)
        return min(lows), max(highs)

    def _computed(self, op: Compute) -> Interval:
        if extreme := self._extreme(op):
            intervals = (self._intervals.get(x, _ANY) for x in op.operands[-2:])
            lows, highs = zip(*intervals, strict=True)
            return extreme(lows), extreme(highs)
        if op.kind is Prim.SELECT:
            return self._hull(op.operands[1:])
        ceiling = self._ceiling(op)
        return 0.0 if op.kind in (Prim.FABS, Prim.SQRT) else -ceiling, ceiling

    def _extreme(self, op: Compute) -> Callable[[Iterable[float]], float] | None:
        """`max` or `min`, if the op takes that of its last two operands."""
        if op.kind in (Prim.MAX, Prim.MAXNUM, Prim.MIN, Prim.MINNUM):
            return max if op.kind in MAXIMA else min
        test = self._flow.computation(op.operands[0]) if op.kind is Prim.SELECT else None
        if test is None or test.kind not in (Prim.LT, Prim.LE):
            return None
        compared = [x if x.number is None else x.number for x in test.operands]
        chosen = [x if x.number is None else x.number for x in op.operands[1:]]
        if chosen == compared:
            return min
        return max if chosen == compared[::-1] else None

    def _ceiling(self, op: Compute) -> float:
        first = op.operands[0]
        sizes = [self.greatest(x) for x in op.operands]
        if op.kind in (Prim.CONVERT, Prim.UCONVERT) and not is_float(first):
            return 1.0 if first.dtype.kind == "b" else 256.0**first.dtype.itemsize
        if op.kind in SUMS or op.kind in (Prim.NEG, Prim.FABS, Prim.CONVERT):
            return sum(sizes)
        if op.kind in PRODUCTS:
            return (0.0 if 0 in sizes[:2] else sizes[0] * sizes[1]) + sum(sizes[2:])
        if op.kind is Prim.DIV and 0 < (divisor := self.least.get(op.operands[1], 0.0)) < inf:
            return sizes[0] / divisor
        return sqrt(sizes[0]) if op.kind is Prim.SQRT else _CEILINGS.get(op.kind, inf)
