"""Counts the arithmetic that a tick of each clock costs."""

from collections import Counter
from collections.abc import Iterable
from math import log2, prod

from lus.base.cases import Case, cases_of, on_base
from lusc.codegen.cadence import CycleKinds
from lusc.codegen.generated import CycleWork, Work
from lusc.codegen.ir.contraction import Contraction
from lusc.codegen.ir.ops import Block, Branch, CarrierName, Compute, Fft, Loop, Nest, Op
from lusc.codegen.ir.primitives import MULTIPLY_ADDS, Prim
from lusc.codegen.ir.values import Value
from lusc.codegen.passes.multiply_add import form_multiply_adds

_MULTIPLY_ADDS = MULTIPLY_ADDS | {Prim.EXACT_FMA}

Cost = tuple[int, int]
"""Multiply-adds, and other operations."""

_Clock = tuple[Case[Value], ...]
"""Its cases. Names would not do: each instance has its own."""


def tally_of(body: Block) -> "Tally":
    """A branch counts as its dearer arm, and a loop of unknown length as one turn.

    It pairs the products and sums that are still apart, so it comes after `body` is emitted.
    """
    form_multiply_adds(body)
    tally = Tally()
    tally.charge(body, ())
    return tally


def work_by_clock(tally: "Tally") -> tuple[Work, ...]:
    by_name: dict[str, Counter[Cost]] = {}
    for clock, cost in tally.totals.items():
        if any(cost) or not clock:
            by_name.setdefault(tally.name(clock), Counter())[cost] += 1
    return tuple(
        Work(name + _share(copies, costs.total()), *cost)
        for name, costs in by_name.items()
        for cost, copies in costs.items()
    )


def work_of_cycles(tally: "Tally", cadence: CycleKinds) -> CycleWork:
    """Gives the work of the worst cycle and of the mean one."""
    kinds = {*cadence.opening, *cadence.period}
    costs = {kind: tally.dearest({tally.clocks[block] for block in kind}) for kind in kinds}
    worst = max(costs.values(), key=sum) if cadence.repeats else tally.dearest(tally.totals)
    total = _sum([_sum([costs[kind]], times) for kind, times in cadence.period.items()])
    mean = total[0] / cadence.period.total(), total[1] / cadence.period.total()
    if not cadence.repeats:
        return CycleWork(worst, mean, "about")
    is_open = any(arms <= kind for kind in cadence.period for arms in tally.choices)
    return CycleWork(worst, mean, "at most" if is_open else "exact")


def _share(copies: int, namesakes: int) -> str:
    if namesakes == 1:
        return ""
    return f" (each of {copies})" if copies == namesakes else f" ({copies} of {namesakes})"


def _sum(costs: list[Cost], times: int = 1) -> Cost:
    return times * sum(cost[0] for cost in costs), times * sum(cost[1] for cost in costs)


class Tally:
    """Adds up the cost of a routine's ops by clock."""

    def __init__(self) -> None:
        self.totals: dict[_Clock, Cost] = {}
        self.clocks: dict[Block, _Clock] = {}
        self.guarded: set[Block] = set()
        """The blocks that run once in each tick of a subclock."""
        self.choices: list[set[Block]] = []
        """The two blocks of each guard."""
        self._names: dict[_Clock, CarrierName] = {}
        """Of the last carrier of each clock whose last case is the true one."""
        self._case_texts: dict[_Clock, str] = {}
        self._yielded: dict[tuple[Value, Case[Value]], Value] = {}
        """What a guard's result is on each of its two clocks."""

    def name(self, clock: _Clock) -> str:
        return on_base(self._step_text(clock[:n], case) for n, case in enumerate(clock))

    def dearest(self, ticking: Iterable[_Clock]) -> Cost:
        """The most that a cycle costs in which these may tick. A carrier's cases exclude others."""
        below: dict[_Clock, dict[Value, Cost]] = {}

        def with_subclocks(clock: _Clock) -> Cost:
            return _sum([self.totals[clock], *below.get(clock, {}).values()])

        deepest_first = sorted(filter(None, ticking), key=len, reverse=True)
        for clock in deepest_first:
            cases = below.setdefault(clock[:-1], {})
            rivals = cases.get(clock[-1].carrier, (0, 0)), with_subclocks(clock)
            cases[clock[-1].carrier] = max(rivals, key=lambda cost: (sum(cost), cost))
        return with_subclocks(())

    def _step_text(self, outer: _Clock, case: Case[Value]) -> str:
        carrier = self._names[(*outer, Case(case.carrier))].text
        if text := self._case_texts.get((*outer, case)):
            return text + "".join(carrier.partition(" of ")[1:])
        return case.text(carrier)

    def charge(self, block: Block, clock: _Clock) -> None:
        self.totals.setdefault(clock, (0, 0))
        self.clocks[block] = clock
        cost = self._total(block.ops, clock)
        self.totals[clock] = _sum([self.totals[clock], cost])

    def _total(self, ops: Iterable[Op], clock: _Clock, times: int = 1) -> Cost:
        return _sum([self._cost(op, clock) for op in ops], times)

    def _cost(self, op: Op, clock: _Clock) -> Cost:
        self.clocks.update(dict.fromkeys(op.blocks(), clock))
        match op:
            case Compute():
                return (1, 0) if op.kind in _MULTIPLY_ADDS else (0, int(not op.fault))
            case Contraction():
                epilogue = self._total(op.epilogue.body, clock, op.target.footprint)
                products = op.kernel.products if op.kernel else None
                pool = self._cost(op.pool, clock) if op.pool else (0, 0)
                return _sum([(prod(op.sizes) if products is None else products, 0), epilogue, pool])
            case Nest():
                return self._total(op.body, clock, prod(op.sizes))
            case Fft():
                return 0, op.rows * round(2.5 * op.length * log2(op.length))
            case Loop():
                return self._total(op.body.ops, clock, op.trips or 1)
            case Branch(carrier=None):
                return max(self._total(block.ops, clock) for block in op.blocks())
            case Branch(carrier=CarrierName() as name):
                self._guard(op, name, clock)
        return 0, 0

    def _guard(self, op: Branch, name: CarrierName, clock: _Clock) -> None:
        carrier = op.condition if name.case is None else name.case.carrier
        # A clock may have several guards, and its carrier gets to the later ones as a result.
        for step in clock:
            carrier = self._yielded.get((carrier, step), carrier)
        self.choices.append(set(op.blocks()))
        key = (*clock, Case(carrier))
        self._names[key] = min(self._names.get(key, name), name, key=lambda name: name.depth)
        self.clocks.update((inner, clock) for inner in op.otherwise.walk() if name.case is not None)
        # The other block of a numbered case only passes values on.
        steps = cases_of(carrier) if name.case is None else [name.case.over(carrier)]
        for block, step in zip(op.blocks(), steps, strict=False):
            self._case_texts[(*clock, step)] = name.case_text
            self.guarded.add(block)
            self.charge(block, (*clock, step))
            for result, value in zip(op.results, block.yields, strict=True):
                self._yielded[result, step] = self._yielded.get((value, step), value)
