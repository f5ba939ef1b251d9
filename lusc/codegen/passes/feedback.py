"""Follows a tiny change of the state once round a feedback loop.

What stands for such a change is left to a subclass: `growth.py` has a bound, and an exact form.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace

from lus.arrays import Array
from lusc.codegen.ir.contraction import Contraction
from lusc.codegen.ir.ops import Branch, Compute, Load, Nest, Op, Slide, Write
from lusc.codegen.ir.patterns import combiner_of
from lusc.codegen.ir.primitives import EXTREMES, Prim
from lusc.codegen.ir.values import Value
from lusc.codegen.passes.magnitudes import PRODUCTS, SUMS, is_float

ODD = {Prim.SIN, Prim.TAN, Prim.TANH, Prim.SINH, Prim.ASIN, Prim.ATAN, Prim.ASINH}
ODD |= {Prim.EXPM1, Prim.LOG1P}
"""Near zero, these give their operand."""


class Untraceable(Exception):
    """The loop holds an op whose gain is not known."""


class Round(ABC):
    """One pass over a loop's ops. A value that the state does not reach has no change."""

    def __init__(self, members: set[Value], changes: dict[Value, Array]) -> None:
        self._members = members
        self.changes = changes

    def follow(self, op: Op) -> None:
        match op:
            case Compute():
                self._keep(op.result, self._computed(op))
            case Load():
                self._keep(op.result, self.loaded(op))
            case Nest():
                self._follow_nest(op, [x for x in op.body if x.result in self._members])
            case Contraction() if not any(factor.is_padded for factor in op.factors):
                self._follow_contraction(op)
            case Slide():
                self._keep(op.result, self.slid(op))
            case Branch():
                for result, *arms in zip(
                    op.results, op.then.yields, op.otherwise.yields, strict=True
                ):
                    if result in self._members:
                        self._keep(result, self._either(result, arms))
            case _:
                raise Untraceable

    def _keep(self, value: Value, change: Array | None) -> None:
        if change is not None:
            self.changes[value] = change

    def _follow_nest(self, nest: Nest, body: Sequence[Op]) -> None:
        self.enter(nest.body)
        for op in body:
            self.follow(op)
        for write in nest.writes:
            if write.target.base in self._members:
                is_summed = write.accumulator is not None
                if is_summed and combiner_of(nest, write) is not Prim.ADD:
                    raise Untraceable
                self._keep(write.target.base, self.stored(write, nest.kept))

    def _follow_contraction(self, op: Contraction) -> None:
        summation = op.summation()
        self.enter([*summation.body, *op.epilogue.body])
        for part in summation.body:
            self.follow(part)
        # The epilogue sees each finished sum at every point of the loops, and stores it as often.
        sums = replace(op.target, base=Value(op.epilogue.total.dtype, op.target.base.size))
        self._keep(sums.base, self.stored(replace(summation.writes[0], target=sums), None))
        for part in Load(sums, op.epilogue.total), *op.epilogue.body:
            if part.result in self._members:
                self.follow(part)
        self._keep(op.target.base, self.stored(Write(op.target, op.epilogue.result), None))
        if op.pool:
            self.follow(op.pool)

    def _computed(self, op: Compute) -> Array | None:
        changes = [self.changes.get(x) for x in op.operands]
        if not is_float(op.result) or all(change is None for change in changes):
            return None
        if op.kind in EXTREMES or op.kind is Prim.SELECT:
            return self._either(op.result, op.operands[-2:])
        if op.kind in ODD or op.kind is Prim.CONVERT:
            return changes[0]
        if op.kind in SUMS:
            return self._sum(changes, [1, 1 if op.kind is Prim.ADD else -1])
        if op.kind in PRODUCTS:
            signs = [-1 if op.kind is Prim.FNMA else 1, -1 if op.kind is Prim.FMS else 1]
            return self._sum([self._product(*op.operands[:2]), *changes[2:]], signs)
        if changes[0] is None or any(change is not None for change in changes[1:]):
            raise Untraceable
        return self.through(op, changes[0])

    def _sum(self, changes: Sequence[Array | None], signs: Sequence[int]) -> Array | None:
        pairs = zip(changes, signs, strict=False)
        terms = [x if sign > 0 else self.negated(x) for x, sign in pairs if x is not None]
        return sum(terms[1:], terms[0]) if terms else None

    def _product(self, x: Value, y: Value) -> Array | None:
        pairs = (x, y), (y, x)
        terms = [self.changes[a] * self.factor(b) for a, b in pairs if a in self.changes]
        return self._sum(terms, [1, 1])

    def _either(self, result: Value, choices: Sequence[Value]) -> Array | None:
        """A choice of something from outside the loop, as by a reset or a limit, adds no gain."""
        changes = [self.changes[x] for x in choices if x in self.changes]
        return self.chosen(result, *changes) if len(changes) == 2 else next(iter(changes), None)

    def through(self, op: Compute, change: Array) -> Array:
        """Any other op, of which only the first operand changes."""
        if op.kind is Prim.NEG:
            return self.negated(change)
        if op.kind is Prim.DIV:
            return change / self.divisor(op.operands[1])
        raise Untraceable

    @abstractmethod
    def enter(self, body: Sequence[Op]) -> None:
        """Takes in the scalar code that is about to be followed."""

    @abstractmethod
    def negated(self, change: Array) -> Array: ...

    @abstractmethod
    def factor(self, value: Value) -> Array: ...

    @abstractmethod
    def divisor(self, value: Value) -> Array: ...

    @abstractmethod
    def chosen(self, result: Value, first: Array, second: Array) -> Array: ...

    @abstractmethod
    def loaded(self, op: Load) -> Array | None: ...

    @abstractmethod
    def stored(self, write: Write, kept: Value | None) -> Array | None:
        """The change of the whole tensor, after one more write to it."""

    @abstractmethod
    def slid(self, op: Slide) -> Array | None: ...
