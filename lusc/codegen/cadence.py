"""Finds which blocks run in each cycle, as far as that does not depend on the inputs.

It follows only the integers and flags that carriers are computed from, cycle after cycle, until
they repeat. Whatever comes from an input, a float or a tensor is unknown, and a branch on that may
go either way.
"""

import operator
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from lusc.codegen.ir.ops import Block, Branch, Compute, Load, Op, Routine
from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.values import BOOL, Value

_MOST_STEPS = 400_000
"""A counter that never repeats is given up on after a fraction of a second."""

_Number = int | None
"""`None` is unknown."""


def _quotient(x: int, y: int) -> _Number:
    return abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1) if y else None


_SIGNED: dict[Prim, Callable[..., Any]] = {
    Prim.ADD: operator.add,
    Prim.SUB: operator.sub,
    Prim.MUL: operator.mul,
    Prim.DIV: _quotient,
    Prim.REM: lambda x, y: x - y * (_quotient(x, y) or 0),
    Prim.MAX: max,
    Prim.MIN: min,
    Prim.EQ: operator.eq,
    Prim.NE: operator.ne,
    Prim.LT: operator.lt,
    Prim.LE: operator.le,
    Prim.NOT: operator.invert,
    Prim.AND: operator.and_,
    Prim.OR: operator.or_,
    Prim.XOR: operator.xor,
    Prim.CONVERT: int,
    Prim.GUARD: lambda _, x: x,
}
_UNSIGNED: dict[Prim, Callable[..., Any]] = {
    Prim.ULT: operator.lt,
    Prim.ULE: operator.le,
    Prim.UDIV: _quotient,
    Prim.UREM: _SIGNED[Prim.REM],
    Prim.UCONVERT: int,
}


@dataclass(frozen=True)
class CycleKinds:
    """Cycles, each as the blocks that may run in it."""

    opening: frozenset[frozenset[Block]]
    """Those that come before the pattern settles."""
    period: Counter[frozenset[Block]]
    """How often each comes in the pattern that then repeats, or among the first cycles."""
    repeats: bool
    """Whether the pattern was seen to repeat, so that no other cycle can come."""


def cadence_of(reset: Routine, cycle: Routine) -> CycleKinds:
    guards = [op for op in cycle.ops if isinstance(op, Branch) and op.carrier]
    follower = _PartialRun(cycle, [guard.condition for guard in guards], guards)
    followed = [n for n, value in enumerate(cycle.state) if value in follower.needed]
    starts = [reset.body.yields[n] for n in followed]
    state = _PartialRun(reset, starts, ()).run({}, starts)
    olds = [cycle.state[n] for n in followed]
    news = [cycle.body.yields[n] for n in followed]
    first_seen: dict[tuple[_Number, ...], int] = {}
    cycles: list[frozenset[Block]] = []
    kinds: dict[frozenset[Block], frozenset[Block]] = {}
    while state not in first_seen and follower.steps < _MOST_STEPS:
        first_seen[state] = len(cycles)
        state = follower.run(dict(zip(olds, state, strict=True)), news)
        entered = frozenset(follower.entered)
        cycles.append(kinds.setdefault(entered, entered))
    settled = first_seen.get(state, 0)
    return CycleKinds(frozenset(cycles[:settled]), Counter(cycles[settled:]), state in first_seen)


class _PartialRun:
    """Runs the part of a routine that some values and branches depend on."""

    def __init__(self, routine: Routine, wanted: Iterable[Value], kept: Iterable[Op]) -> None:
        self.needed: set[Value] = set()
        self.entered: list[Block] = []
        self.steps = 0
        self._body = routine.body
        self._known: dict[Value, _Number] = {}
        ops = self._slice(routine, list(wanted), kept)
        self._ops = {block: [op for op in block.ops if op in ops] for block in routine.body.walk()}
        self._constants = {
            value: int(value.number)
            for value in self.needed
            if value.dtype.kind in "ib" and value.number is not None
        }

    def _slice(self, routine: Routine, pending: list[Value], kept: Iterable[Op]) -> set[Op]:
        parents = {x: op for op in routine.ops for block in op.blocks() for x in block.ops}
        sources: dict[Value, tuple[Op | None, list[Value]]] = {
            old: (None, [new]) for old, new in zip(routine.state, routine.body.yields, strict=True)
        }
        for op in routine.ops:
            if isinstance(op, Compute | Load):
                sources[op.result] = op, list(op.reads())
            elif isinstance(op, Branch):
                for result, *yields in zip(
                    op.results, op.then.yields, op.otherwise.yields, strict=True
                ):
                    sources[result] = op, yields
        ops: set[Op] = set()

        def keep(op: Op | None) -> None:
            while op is not None and op not in ops:
                ops.add(op)
                pending.extend(op.reads())
                op = parents.get(op)

        for op in kept:
            keep(op)
        while pending:
            value = pending.pop()
            if value not in self.needed and value.is_scalar and value.dtype.kind in "ib":
                self.needed.add(value)
                op, operands = sources.get(value, (None, []))
                keep(op)
                pending += operands
        return ops

    def run(self, state: dict[Value, _Number], results: list[Value]) -> tuple[_Number, ...]:
        self._known = self._constants | state
        self.entered = []
        self._enter(self._body)
        return tuple(map(self._known.get, results))

    def _enter(self, block: Block) -> None:
        known = self._known
        self.entered.append(block)
        self.steps += 1 + len(self._ops[block])
        for op in self._ops[block]:
            if isinstance(op, Compute):
                known[op.result] = _computed(op, [known.get(x) for x in op.operands])
            elif isinstance(op, Load):
                table = op.view.base.data
                shift = known.get(op.view.shift) if op.view.shift else 0
                if table is not None and shift is not None:
                    known[op.result] = int(table.take(shift + op.view.offset, mode="clip"))
            elif isinstance(op, Branch):
                self._branch(op)

    def _branch(self, op: Branch) -> None:
        condition = self._known.get(op.condition)
        arms = op.blocks() if condition is None else [op.then if condition else op.otherwise]
        for arm in arms:
            self._enter(arm)
        for number, result in enumerate(op.results):
            if result in self.needed:
                yields = (arm.yields[number] for arm in arms)
                # A placeholder stands for an absent value, which no guard that runs will read.
                given = {self._known.get(x) for x in yields if len(arms) < 2 or not x.placeholder}
                self._known[result] = given.pop() if len(given) == 1 else None


def _computed(op: Compute, operands: list[Any]) -> _Number:
    if op.kind is Prim.SELECT:
        condition, first, second = operands
        if condition is None and first != second:
            return None
        return first if condition else second
    if None in operands:
        deciding = {Prim.AND: 0, Prim.OR: 1}.get(op.kind) if op.result.dtype == BOOL else None
        return deciding if deciding in operands else None
    if op.kind in _UNSIGNED:
        modulus = 1 << 8 * op.operands[0].dtype.itemsize
        number = _UNSIGNED[op.kind](*(x % modulus for x in operands))
    else:
        number = _SIGNED[op.kind](*operands) if op.kind in _SIGNED else None
    if number is None:
        return None
    if op.result.dtype == BOOL:
        return number & 1
    half = 1 << 8 * op.result.dtype.itemsize - 1
    return (number + half) % (2 * half) - half
