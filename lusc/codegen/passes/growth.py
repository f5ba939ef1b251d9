"""Tells the feedback loops that cannot amplify a tiny value from those that might.

There are two proofs. No path round the loop has a gain above 1, which covers combs and gates. Or
its factors are static and no pole lies outside the unit circle, which covers biquads and matrices.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from lus.arrays import Array
from lusc.codegen.ir.ops import Block, Compute, Load, Op, Routine, Slide, Write
from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.values import Value
from lusc.codegen.passes.dataflow import Dataflow
from lusc.codegen.passes.feedback import Round, Untraceable
from lusc.codegen.passes.magnitudes import Magnitudes, is_float
from lusc.codegen.passes.poles import ExactRound

_UNITY = 1 + 2e-7
"""Weights that are meant to add up to 1 may have been rounded."""


class Growth:
    """The analysis of a node's cycle."""

    def __init__(self, cycle: Routine, flow: Dataflow, magnitudes: Magnitudes) -> None:
        self._magnitudes = magnitudes
        self._following = dict(zip(cycle.state, cycle.body.yields, strict=True))
        self._ops = list(_in_order(cycle.body))
        self._numbers = {x: n for n, op in enumerate(self._ops) for x in op.defines()}
        self._destinations = _destinations(self._following, flow)

    def may_amplify(self, loop: Sequence[Value]) -> bool:
        """`loop` is all the values that feed one another through some state."""
        following = {x: self._following[x] for x in loop if x in self._following and is_float(x)}
        ops = [self._ops[n] for n in sorted({self._numbers[x] for x in loop if x in self._numbers})]
        members = set(loop)
        with np.errstate(all="ignore"):
            with suppress(Untraceable):
                bound = _BoundingRound(members, following, self._magnitudes)
                for op in ops:
                    bound.follow(op)
                if all(bound.changes.get(x, 0) <= _UNITY for x in following.values()):
                    return False
            with suppress(Untraceable):
                exact = ExactRound(members, following, self._destinations, ops)
                for op in ops:
                    exact.follow(op)
                return not exact.largest_pole() <= _UNITY
        return True


def _in_order(block: Block) -> Iterator[Op]:
    """Each op after those inside it."""
    for op in block.ops:
        for inner in op.blocks():
            yield from _in_order(inner)
        yield op


def _destinations(following: dict[Value, Value], flow: Dataflow) -> dict[Value, Value]:
    """For the values that become state as they are, or by way of choices: that state."""
    found: dict[Value, Value] = {}
    pending = [(value, state) for state, value in following.items()]
    while pending:
        value, state = pending.pop()
        op = flow.computation(value)
        if value not in found and value not in following:
            found[value] = state
            if op is None or op.kind is Prim.SELECT:
                pending += ((source, state) for source in flow.sources[value])
    return found


class _BoundingRound(Round):
    """A change is one number: the most that any element moves, if the state moves by up to 1."""

    def __init__(
        self, members: set[Value], following: dict[Value, Value], magnitudes: Magnitudes
    ) -> None:
        super().__init__(members, dict.fromkeys(following, np.ones(())))
        self._magnitudes = magnitudes
        self._sources: dict[Value, Value] = {}

    def enter(self, body: Sequence[Op]) -> None:
        self._sources = {op.result: op.view.base for op in body if isinstance(op, Load)}

    def negated(self, change: Array) -> Array:
        return change

    def factor(self, value: Value) -> Array:
        return np.array(self._magnitudes.greatest(self._sources.get(value, value)))

    def divisor(self, value: Value) -> Array:
        return np.array(self._magnitudes.least.get(value, 0.0))

    def through(self, op: Compute, change: Array) -> Array:
        return change if op.kind is Prim.FABS else super().through(op, change)

    def chosen(self, result: Value, first: Array, second: Array) -> Array:
        return np.maximum(first, second)

    def loaded(self, op: Load) -> Array | None:
        return self.changes.get(op.view.base)

    def stored(self, write: Write, kept: Value | None) -> Array:
        change = self._of(write.value)
        if write.start is not None:
            change = self._of(write.start) + change * (write.target.size / write.target.footprint)
        return np.maximum(change, np.maximum(self._of(kept), self._of(write.target.base)))

    def slid(self, op: Slide) -> Array:
        return np.maximum(self._of(op.kept), self._of(op.newest))

    def _of(self, value: Value | None) -> Array:
        return self.changes.get(value, np.zeros(())) if value else np.zeros(())
