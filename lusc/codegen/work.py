"""Counts the arithmetic that a tick of each clock costs."""

from collections import Counter
from math import log2, prod
from typing import NamedTuple

from lusc.codegen.generated import Work
from lusc.codegen.ir.ops import Block, Compute, Fft, If, Loop, Nest, Op
from lusc.codegen.ir.patterns import product_of
from lusc.codegen.ir.values import Value
from lusc.codegen.passes.multiply_add import form_multiply_adds

_MULTIPLY_ADDS = ("fma", "fms", "fnma", "exact_fma")

Cost = tuple[int, int]
"""Multiply-adds, and other operations."""


class _Clock(NamedTuple):
    name: str
    carriers: tuple[Value, ...] = ()
    """They tell apart the clocks that two instances of a node call by one name."""


def work_of(body: Block) -> tuple[Work, ...]:
    """A branch counts as its dearer arm, and a loop of unknown length as one turn.

    It pairs the products and sums that are still apart, so it comes after `body` is emitted.
    """
    form_multiply_adds(body)
    totals: dict[_Clock, Cost] = {}
    _charge(body, _Clock("base"), totals)
    rows = Counter(
        (name, cost) for (name, carriers), cost in totals.items() if any(cost) or not carriers
    )
    return tuple(
        Work(name if copies == 1 else f"{name} (each of {copies})", *cost)
        for (name, cost), copies in rows.items()
    )


def _sum(costs: list[Cost], times: int = 1) -> Cost:
    return times * sum(cost[0] for cost in costs), times * sum(cost[1] for cost in costs)


def _charge(block: Block, clock: _Clock, totals: dict[_Clock, Cost]) -> None:
    totals.setdefault(clock, (0, 0))
    cost = _sum([_cost(op, clock, totals) for op in block.ops])
    totals[clock] = _sum([totals[clock], cost])


def _cost(op: Op, clock: _Clock, totals: dict[_Clock, Cost]) -> Cost:
    def of(block: Block) -> Cost:
        return _sum([_cost(inner, clock, totals) for inner in block.ops])

    match op:
        case Compute():
            return (1, 0) if op.kind in _MULTIPLY_ADDS else (0, int(not op.fault))
        case Nest() if product_of(op):
            return prod(op.sizes), 0
        case Nest():
            return _sum([_cost(inner, clock, totals) for inner in op.body], prod(op.sizes))
        case Fft():
            return 0, op.rows * round(2.5 * op.length * log2(op.length))
        case Loop():
            return _sum([of(op.body)], op.trips or 1)
        case If(clocks=None):
            return max(map(of, op.blocks()))
        case If(clocks=(first, second)):
            # A callee names its clocks from its own base, so only the last step is taken from it.
            for block, name in zip(op.blocks(), (first, second), strict=True):
                step = name[name.rfind(" on ") :]
                _charge(block, _Clock(clock.name + step, (*clock.carriers, op.condition)), totals)
    return 0, 0
