"""How far each value may be off, as a flush to zero would put it, before any result shows it.

An output that a decaying recurrence feeds may fade to zero a little early. No other output may be
off at all. From there the slack goes backwards: a large factor shrinks it, an offset such as that
of `log(x + 1e-6)` widens it, and a factor without a bound, a loop that might amplify, or any op
that is not known to be gentle leaves none.
"""

from itertools import chain
from math import inf, sqrt

import ml_dtypes
import numpy as np

from lusc.codegen.ir.ops import Compute, ExternalCall, Op, Routine
from lusc.codegen.ir.primitives import COMPARISONS, EXTREMES, Prim
from lusc.codegen.ir.values import DType, Value, is_integer
from lusc.codegen.passes.dataflow import Dataflow
from lusc.codegen.passes.feedback import ODD
from lusc.codegen.passes.growth import Growth
from lusc.codegen.passes.magnitudes import PRODUCTS, SUMS, Magnitudes, is_float

HEADROOM = 2.0**24
"""How much a fading signal may be scaled up after a flush."""

_CHOICES = EXTREMES | {Prim.SELECT, Prim.GUARD}
_KEEP_SIZE = SUMS | _CHOICES | {Prim.NEG, Prim.FABS, Prim.CONVERT, Prim.UCONVERT}
_FLAT = frozenset((Prim.EXP, Prim.EXP2, Prim.COS, Prim.COSH, Prim.SIGMOID, Prim.ERFC, Prim.ACOS))
"""Near zero, these give about 1."""


def least_normal(dtype: DType) -> float:
    """The least normal number of the type that the arithmetic is done in."""
    return float(np.finfo(np.float64 if dtype.itemsize == 8 else np.float32).smallest_normal)


class Slack:
    """The analysis of one routine. That of a block takes its `amplifying` from the cycle's."""

    def __init__(
        self, routine: Routine, flow: Dataflow, amplifying: set[int] | None = None
    ) -> None:
        self._flow = flow
        self.fading: set[Value] = set()
        """The values in a decaying recurrence, and those computed from them."""
        self._slack: dict[Value, float] = {}
        self._outputs = set(flow.outputs)
        self._positions = {value: n for n, value in enumerate(routine.state)}
        components = flow.components()
        self._magnitudes = Magnitudes(flow, set(routine.state), chain.from_iterable(components))
        self._least = self._magnitudes.least
        if amplifying is None:
            growth = Growth(routine, flow, self._magnitudes)
            loops = (part for part in components if len(part) > 1 and self._state_in(part))
            amplifying = {n for x in filter(growth.may_amplify, loops) for n in self._state_in(x)}
        self.amplifying = amplifying
        """The positions of the state in which a tiny value might grow."""
        decays = list(map(self._decays, components))
        for part, is_decaying in zip(components, decays, strict=True):
            if is_decaying or any(x in self.fading for value in part for x in flow.sources[value]):
                self.fading.update(filter(is_float, part))
        for part, is_decaying in reversed(list(zip(components, decays, strict=True))):
            if self._state_in(part) & amplifying:
                self._slack.update(dict.fromkeys(part, 0.0))
            else:
                self._look_backwards(part, is_decaying)

    def may_flush(self, value: Value) -> bool:
        return self._slack.get(value, inf) >= least_normal(value.dtype)

    def is_offset(self, op: Op) -> bool:
        """Whether it adds a constant so large that the sum is normal, or else zero."""
        if not isinstance(op, Compute) or op.kind not in SUMS | PRODUCTS:
            return False
        terms = op.operands if op.kind in SUMS else op.operands[2:]
        return any(self._least.get(term, 0.0) >= 2.0**-60 for term in terms)

    def _state_in(self, part: list[Value]) -> set[int]:
        return {self._positions[x] for x in part if x in self._positions and is_float(x)}

    def _decays(self, part: list[Value]) -> bool:
        state = self._state_in(part)
        return bool(state) and state.isdisjoint(self.amplifying) and self._may_shrink(part)

    def _may_shrink(self, loop: list[Value]) -> bool:
        """A running sum or a delay line does not, nor one whose factors are all 1 or more."""
        for op in filter(None, map(self._flow.computation, filter(is_float, loop))):
            factors = [x.number for x in op.operands[:2] if x.number is not None]
            grows = op.kind in PRODUCTS and any(abs(factor) >= 1 for factor in factors)
            if op.kind not in _KEEP_SIZE and not grows:
                return True
        return False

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
                if not is_decaying and user in members and self._doubles(user, members):
                    allowed = min(allowed, after / 2)
                if user in members and allowed < after < inf:
                    # Round a loop, gains would multiply for ever. In one that decays, they cancel.
                    allowed = after if is_decaying and allowed * HEADROOM >= after else 0.0
                slack = min(slack, allowed)
            if slack < self._slack.get(value, inf):
                self._slack[value] = slack
                sources = filter(is_float, self._flow.sources[value])
                pending.update(dict.fromkeys(x for x in sources if x in members))

    def _doubles(self, value: Value, loop: set[Value]) -> bool:
        """Whether it is a sum of two values of the loop."""
        op = self._flow.computation(value)
        return op is not None and op.kind in SUMS and loop.issuperset(op.operands)

    def _through(self, result: Value, x: Value) -> float:
        """The slack that the making of `result` leaves to its operand `x`."""
        op = self._flow.makers.get(result)
        slack = self._slack.get(result, inf)
        if not isinstance(op, Compute):
            return 0.0 if isinstance(op, ExternalCall) else slack
        others = [operand for operand in op.operands if operand is not x]
        if op.kind in COMPARISONS:
            return self._unseen_beside(others[0]) if others and not self._is_clamp(op) else inf
        if op.kind in PRODUCTS:
            return self._through_product(op, x, slack)
        if op.kind in SUMS and others:
            return max(slack, self._unseen_beside(others[0]))
        if op.kind is Prim.SELECT:
            return max(slack, self._floor(op, x))
        if op.kind is Prim.DIV and x is not op.operands[1] and op.operands[1] in self._least:
            return slack * self._least[op.operands[1]] if self._least[op.operands[1]] else 0.0
        if op.kind in _FLAT or (op.kind is Prim.CONVERT and is_integer(result.dtype)):
            return 2.0**-60
        if op.kind is Prim.CONVERT:
            return max(slack, float(ml_dtypes.finfo(result.dtype).smallest_subnormal) * 2.0**-24)
        return slack if op.kind in _KEEP_SIZE or op.kind in ODD or op.kind is Prim.ERF else 0.0

    def _through_product(self, op: Compute, x: Value, slack: float) -> float:
        first, second, *addends = op.operands
        if x in addends and x not in (first, second):
            return slack
        slack = max([slack, *map(self._unseen_beside, addends)])
        if first is second and x not in addends:
            # Whatever is small enough for a flush to matter has a square of zero.
            limits = np.finfo(x.dtype)
            return sqrt(limits.smallest_subnormal) * float(limits.eps)
        gain = self._magnitudes.greatest(second if x is first else first)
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
