"""How far each value may be off, as a flush to zero would put it, before any result shows it.

An output that a decaying recurrence feeds may fade to zero a little early. No other output may be
off at all. From there the slack goes backwards: a large factor shrinks it, an offset such as that
of `log(x + 1e-6)` widens it, and any op that is not known to be gentle leaves none.
"""

from math import inf, prod, sqrt

import ml_dtypes
import numpy as np

from lusc.codegen.ir.ops import Compute, ExternalCall, Op, Routine
from lusc.codegen.ir.primitives import COMPARISONS, EXTREMES, MULTIPLY_ADDS, Prim
from lusc.codegen.ir.values import DType, Value, is_half, is_integer
from lusc.codegen.passes.dataflow import Dataflow

HEADROOM = 2.0**24
"""How much a fading signal may be scaled up after a flush."""

_PRODUCTS = MULTIPLY_ADDS | {Prim.MUL, Prim.ROUNDED_MUL, Prim.EXACT_FMA}
_SUMS = frozenset((Prim.ADD, Prim.SUB))
_CHOICES = EXTREMES | {Prim.SELECT, Prim.GUARD}
_KEEP_SIZE = _SUMS | _CHOICES | {Prim.NEG, Prim.FABS, Prim.CONVERT, Prim.UCONVERT}
_ODD = {Prim.SIN, Prim.TAN, Prim.TANH, Prim.SINH, Prim.ASIN, Prim.ATAN, Prim.ASINH}
_ODD |= {Prim.ERF, Prim.EXPM1, Prim.LOG1P}
"""Near zero, these give about their operand."""
_FLAT = frozenset((Prim.EXP, Prim.EXP2, Prim.COS, Prim.COSH, Prim.SIGMOID, Prim.ERFC, Prim.ACOS))
"""Near zero, these give about 1."""
_BOUNDED = frozenset(
    (
        Prim.SIN,
        Prim.COS,
        Prim.TANH,
        Prim.SIGMOID,
        Prim.ERF,
        Prim.ATAN,
        Prim.ATAN2,
        Prim.LOG,
        Prim.LOG2,
    )
)


def is_float(value: Value) -> bool:
    return value.dtype.kind == "f" or is_half(value.dtype)


def least_normal(dtype: DType) -> float:
    """The least normal number of the type that the arithmetic is done in."""
    return float(np.finfo(np.float64 if dtype.itemsize == 8 else np.float32).smallest_normal)


class Slack:
    """The analysis of one routine."""

    def __init__(self, routine: Routine, flow: Dataflow) -> None:
        self._flow = flow
        self.fading: set[Value] = set()
        """The values in a decaying recurrence, and those computed from them."""
        self._sizes: dict[Value, float] = {}
        self._least: dict[Value, float] = {}
        """For constants, and what is loaded from them: the least magnitude."""
        self._slack: dict[Value, float] = {}
        self._outputs = set(flow.outputs)
        self._state = set(routine.state)
        components = flow.components()
        decays = [
            not self._state.isdisjoint(part) and self._may_shrink(part) for part in components
        ]
        for part, is_decaying in zip(components, decays, strict=True):
            self._look_forwards(part, is_decaying)
        for part, is_decaying in reversed(list(zip(components, decays, strict=True))):
            self._look_backwards(part, is_decaying)

    def may_flush(self, value: Value) -> bool:
        return self._slack.get(value, inf) >= least_normal(value.dtype)

    def is_offset(self, op: Op) -> bool:
        """Whether it adds a constant so large that the sum is normal, or else zero."""
        if not isinstance(op, Compute) or op.kind not in _SUMS | _PRODUCTS:
            return False
        terms = op.operands if op.kind in _SUMS else op.operands[2:]
        return any(self._least.get(term, 0.0) >= 2.0**-60 for term in terms)

    def _may_shrink(self, loop: list[Value]) -> bool:
        """A running sum or a delay line does not, nor one whose factors are all 1 or more."""
        for op in filter(None, map(self._flow.computation, filter(is_float, loop))):
            factors = [x.number for x in op.operands[:2] if x.number is not None]
            grows = op.kind in _PRODUCTS and any(abs(factor) >= 1 for factor in factors)
            if op.kind not in _KEEP_SIZE and not grows:
                return True
        return False

    def _look_forwards(self, part: list[Value], is_decaying: bool) -> None:
        sources = self._flow.sources
        if is_decaying or any(x in self.fading for value in part for x in sources[value]):
            self.fading.update(filter(is_float, part))
        for value in filter(is_float, part):
            if value.data is not None and value.size:
                magnitudes = np.abs(
                    value.data.astype(float) if is_half(value.dtype) else value.data
                )
                self._sizes[value] = float(np.fmax.reduce(magnitudes, initial=0))
                self._least[value] = float(np.fmin.reduce(magnitudes, initial=inf))
                continue
            self._sizes[value] = self._size(value)
            if value not in self._flow.makers and value not in self._state and sources[value]:
                self._least[value] = min(self._least.get(x, 0.0) for x in sources[value])

    def _size(self, value: Value) -> float:
        """Roughly how large it gets, if inputs and state are of order 1."""
        sizes = [self._sizes.get(x, 1.0) for x in self._flow.sources[value] if is_float(x)]
        op = self._flow.computation(value)
        if op is None or op.kind in _KEEP_SIZE or op.kind is Prim.SQRT:
            return max(sizes, default=1.0)
        if op.kind in _PRODUCTS:
            return max([0.0 if 0 in sizes[:2] else prod(sizes[:2]), *sizes[2:]])
        if op.kind is Prim.DIV and (divisor := self._least.get(op.operands[1])):
            return sizes[0] / divisor
        return 1.0 if op.kind in _BOUNDED else inf

    def _look_backwards(self, part: list[Value], is_decaying: bool) -> None:
        members = set(part)
        pending = dict.fromkeys(filter(is_float, part))
        while pending:
            value, _ = pending.popitem()
            slack = inf
            if value in self._outputs:
                slack = least_normal(value.dtype) * HEADROOM if value in self.fading else 0.0
            for user in self._flow.users[value]:
                allowed = self._through(user, value)
                after = self._slack.get(user, inf)
                if user in members and allowed < after < inf:
                    # Round a loop, gains would multiply for ever. In one that decays, they cancel.
                    allowed = after if is_decaying and allowed * HEADROOM >= after else 0.0
                slack = min(slack, allowed)
            if slack < self._slack.get(value, inf):
                self._slack[value] = slack
                sources = filter(is_float, self._flow.sources[value])
                pending.update(dict.fromkeys(x for x in sources if x in members))

    def _through(self, result: Value, x: Value) -> float:
        """The slack that the making of `result` leaves to its operand `x`."""
        op = self._flow.makers.get(result)
        slack = self._slack.get(result, inf)
        if not isinstance(op, Compute):
            return 0.0 if isinstance(op, ExternalCall) else slack
        others = [operand for operand in op.operands if operand is not x]
        if op.kind in COMPARISONS:
            return self._unseen_beside(others[0]) if others and not self._is_clamp(op) else inf
        if op.kind in _PRODUCTS:
            return self._through_product(op, x, slack)
        if op.kind in _SUMS and others:
            return max(slack, self._unseen_beside(others[0]))
        if op.kind is Prim.SELECT:
            return max(slack, self._floor(op, x))
        if op.kind is Prim.DIV and x is not op.operands[1] and op.operands[1] in self._least:
            return slack * self._least[op.operands[1]] if self._least[op.operands[1]] else 0.0
        if op.kind in _FLAT or (op.kind is Prim.CONVERT and is_integer(result.dtype)):
            return 2.0**-60
        if op.kind is Prim.CONVERT:
            return max(slack, float(ml_dtypes.finfo(result.dtype).smallest_subnormal) * 2.0**-24)
        return slack if op.kind in _KEEP_SIZE or op.kind in _ODD else 0.0

    def _through_product(self, op: Compute, x: Value, slack: float) -> float:
        first, second, *addends = op.operands
        if x in addends and x not in (first, second):
            return slack
        slack = max([slack, *map(self._unseen_beside, addends)])
        if first is second and x not in addends:
            # Whatever is small enough for a flush to matter has a square of zero.
            limits = np.finfo(x.dtype)
            return sqrt(limits.smallest_subnormal) * float(limits.eps)
        gain = self._sizes.get(second if x is first else first, 1.0)
        return 0.0 if gain == inf else slack / max(gain, 1.0 if x in addends else 1 / HEADROOM)

    def _unseen_beside(self, other: Value) -> float:
        """What is lost in rounding next to a constant, or else zero."""
        return self._least.get(other, 0.0) * float(np.finfo(other.dtype).eps) / 8

    def _is_clamp(self, comparison: Compute) -> bool:
        """Whether it only chooses between its own operands, as a maximum does."""

        def key(value: Value) -> object:
            return value if value.number is None else value.number

        def chooses(op: Compute | None) -> bool:
            compared = set(map(key, comparison.operands))
            return bool(
                op and op.kind is Prim.SELECT and set(map(key, op.operands[1:])) == compared
            )

        users = list(map(self._flow.computation, self._flow.users[comparison.result]))
        return bool(users) and comparison.result not in self._outputs and all(map(chooses, users))

    def _floor(self, select: Compute, x: Value) -> float:
        """The slack of an `x` that is chosen only where it exceeds a positive constant."""
        condition, chosen, other = select.operands
        test = self._flow.computation(condition)
        if test is None or test.kind not in (Prim.LT, Prim.LE) or chosen is other:
            return 0.0
        limit, tested = test.operands if x is chosen else test.operands[::-1]
        return self._unseen_beside(limit) if tested is x and (limit.number or 0) > 0 else 0.0
