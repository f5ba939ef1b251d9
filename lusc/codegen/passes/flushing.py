"""Chooses, for each op, whether the processor flushes its subnormal results to zero.

A recurrence that decays would circle among the subnormals for ever, which some processors do a
hundred times slower. So what fades is flushed, unless that would show. All else is exact.
"""

from collections.abc import Sequence

from lusc.codegen.ir.ops import (
    Block,
    Compute,
    ExternalCall,
    Fft,
    Flush,
    Loop,
    Op,
    Pin,
    Routine,
)
from lusc.codegen.ir.primitives import EXTREMES, ROUNDINGS, Prim
from lusc.codegen.ir.values import F32, F64, Value
from lusc.codegen.passes.dataflow import Dataflow
from lusc.codegen.passes.magnitudes import is_float
from lusc.codegen.passes.slack import Slack

_NEVER_FLUSHED = EXTREMES | ROUNDINGS | {Prim.SELECT, Prim.GUARD, Prim.BITCAST, Prim.UCONVERT}
_NEVER_FLUSHED |= {Prim.NEG, Prim.FABS, Prim.COPYSIGN, Prim.SQRT, Prim.LOG, Prim.LOG2}
"""These move bits, or never give a subnormal."""
_CHECKABLE = (Prim.ADD, Prim.SUB, Prim.MUL)
"""Their operands tell whether a result of zero is true, or may be a flushed one."""
_MOST_CHECKED = 4


def place_flushes(routines: Sequence[Routine]) -> bool:
    """Adds the switches, and tells whether the routines expect flushing to be on at their start.

    The cycle comes first. Each routine leaves the mode as it finds it.
    """
    cycle = _Placer(routines[0])
    placers = [cycle, *(_Placer(routine, cycle.slack.amplifying) for routine in routines[1:])]
    is_on = bool(placers[0].first_wish(routines[0].body))
    for placer, routine in zip(placers, routines, strict=True):
        placer.place(routine.body, is_on)
    return is_on


class _Placer:
    """Finds which mode each op of a routine wants, and adds the switches between them."""

    def __init__(self, routine: Routine, amplifying: set[int] | None = None) -> None:
        self._flow = Dataflow(routine)
        self.slack = Slack(routine, self._flow, amplifying)
        self._wishes = {op: wish for op in routine.ops if (wish := self._wish(op)) is not None}
        for block in routine.body.walk():
            self._spare_switches(block)
        self._is_mixed = len(set(self._wishes.values())) > 1

    def _wish(self, op: Op) -> bool | None:
        """Whether an op wants flushing on. `None` where either mode will do."""
        if isinstance(op, ExternalCall):
            return False
        parts = self._flow.parts.get(op, [op])
        risky = (x for x in parts if _may_underflow(x) and not self.slack.is_offset(x))
        results = [part.defines()[0] for part in risky]
        if not all(map(self.slack.may_flush, results)):
            return False
        return None if self.slack.fading.isdisjoint(results) else True

    def _spare_switches(self, block: Block) -> None:
        """Lets a few exact ops among flushed ones check their own results, which is cheaper."""
        wishes = {op: self._wishes[op] for op in block.ops if op in self._wishes}
        exact = [op for op, wish in wishes.items() if not wish]
        checkable = [op for op in exact if isinstance(op, Compute) and op.kind in _CHECKABLE]
        if any(wishes.values()) and len(checkable) == len(exact) <= _MOST_CHECKED:
            for op in checkable:
                op.is_unflushed = True
                del self._wishes[op]

    def first_wish(self, body: Block) -> bool | None:
        wishes = (self._wishes.get(op) for block in body.walk() for op in block.ops)
        return next((wish for wish in wishes if wish is not None), None)

    def place(self, block: Block, outside: bool) -> None:
        ops: list[Op] = []
        is_on = outside
        for op in block.ops:
            wish = self.first_wish(op.body) if isinstance(op, Loop) else self._wishes.get(op)
            if wish is not None and wish != is_on:
                is_on = wish
                ops.append(Flush(is_on))
            for inner in op.blocks():
                self.place(inner, is_on)
            if op in self._wishes and (self._is_mixed or is_on != outside):
                ops += [*_pins(list(op.reads())), op, *_pins(op.defines())]
            else:
                ops.append(op)
        block.ops = ops if is_on == outside else [*ops, Flush(outside)]


def _may_underflow(op: Op) -> bool:
    if not isinstance(op, Compute):
        return isinstance(op, Fft) and is_float(op.result)
    if op.kind is Prim.CONVERT:
        return op.operands[0].dtype == F64 and is_float(op.result)
    return is_float(op.result) and op.kind not in _NEVER_FLUSHED


def _pins(values: Sequence[Value]) -> list[Pin]:
    variables = (x for x in dict.fromkeys(values) if x.is_scalar and x.data is None)
    return [Pin(x) for x in variables if x.dtype in (F32, F64)]
