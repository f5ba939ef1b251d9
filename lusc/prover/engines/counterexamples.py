"""Makes a trace that breaks a goal into one that a person can read, and `lusc run` replay."""

from collections.abc import Iterator
from functools import cached_property

from lusc.prover.engines.messages import Job, Refuted, Unprovable
from lusc.prover.engines.simulation import Simulator
from lusc.prover.engines.solver import Script, Turns, Undecided, Unrolling, all_hold, holds
from lusc.prover.logic import terms as t
from lusc.prover.logic.evaluation import Trace, plain_value
from lusc.prover.logic.smtlib import conjunction
from lusc.prover.logic.terms import Role, Sort, Term

_EFFORT = 600_000
"""In operations, for each of shortening and tidying."""
_PATIENCE_SHARE = 0.05
"""Of the time allowed: for each query that only makes a trace cleaner."""
_LEAST_PATIENCE_SECONDS = 1.0
_MODEST = 30_000
"""An unbounded input should stay within this, so that it fits a machine's integers."""


class Polisher:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._patience = max(_PATIENCE_SHARE * job.seconds, _LEAST_PATIENCE_SECONDS)

    @cached_property
    def _whole(self) -> Simulator:
        return Simulator(self._job.whole)

    @cached_property
    def _script(self) -> Script:
        return Script(self._job.whole)

    def offer(self, goal: int, trace: Trace, part: Simulator) -> Turns[None]:
        """Yields a finding for a trace of the part of the system that the goal depends on."""
        cone = self._job.whole.cone([goal])
        trace = [{x: value for x, value in row.items() if x in cone} for row in trace]
        # The values of an opaque goal are left as drawn, in the hope that the next ones replay.
        is_opaque = goal in self._opaque_goals
        if not is_opaque:
            trace = self._tidied(trace, part)
        filled = self._filled(goal, trace)
        if filled is None and not is_opaque:
            try:
                if (filled := (yield from self._solved(goal, trace))) is None:
                    yield Unprovable(goal, is_preempted=True)
                    return
            except Undecided:
                pass
        yield Refuted(goal, filled or trace)

    @cached_property
    def _opaque_goals(self) -> set[int]:
        whole = self._job.whole
        opaque = {term for term in whole.terms if term.role is Role.OPAQUE}
        return {
            goal for goal in whole.goals if opaque and not opaque.isdisjoint(whole.cone([goal]))
        }

    def _filled(self, goal: int, trace: Trace) -> Trace | None:
        """Gives the other inputs plain values with which nothing else stops the run, if any do."""
        others = [x for n in range(2) for x in self._whole.inputs(n) if x.role is Role.INPUT]
        for choice in range(2):
            plain = {x: self._simple_values(x)[: choice + 1][-1] for x in others}
            filled = [plain | row for row in trace]
            if self._is_clean(goal, filled):
                return filled
        return None

    def _is_clean(self, goal: int, trace: Trace) -> bool:
        cycles = list(self._whole.play(trace))
        others = set(self._job.whole.goals) - self._opaque_goals - {goal}
        are_kept = all(values[step.holds[other]] for step, values in cycles for other in others)
        is_modest = all(abs(row[x]) <= _most(x) for row in trace for x in row if _is_wild(x))
        return len(cycles) == len(trace) and are_kept and is_modest

    def _solved(self, goal: int, trace: Trace) -> Turns[Trace | None]:
        run = Unrolling(self._script, from_start=True)
        for _ in trace:
            run.extend()
        *before, last = run.cycles
        faults = self._job.faults - {goal}
        checks = set(self._job.whole.goals) - faults - {goal}
        run.add(all_hold([goal, *faults], before))
        run.add(f"(not {holds(goal, last)})")
        if not (yield from run.allows(patience=self._patience)):
            return None
        best = run.trace()
        wishes = [all_hold(faults, [last]), all_hold(checks, before), all_hold(checks, [last])]
        for wish in (*wishes, *self._modesty(trace)):
            try:
                if (yield from run.allows(wish, patience=self._patience)):
                    best = run.trace()
                    run.add(wish)
            except Undecided:
                break
        return self._tidied(best, self._whole)

    def _modesty(self, trace: Trace) -> Iterator[str]:
        """Yields wishes under which an ideal counterexample is also one of a machine."""
        for role in (Role.OPEN, Role.INPUT):
            yield conjunction(
                self._script.formula(map(_is_modest, filter(_is_wild, inputs)), cycle)
                for cycle in range(len(trace))
                for inputs in [[x for x in self._script.inputs(cycle) if x.role is role]]
            )

    def _simple_values(self, variable: Term) -> list[t.Number]:
        plain = [plain_value(variable), plain_value(variable, 1)]
        return list(self._job.simple_values.get(variable, plain))

    def _tidied(self, trace: Trace, simulator: Simulator) -> Trace:
        """Gives each input the simplest values with which the same goals fail at the same time."""

        def outcome(trace: Trace) -> list[list[bool]]:
            return [
                [values[x] for x in step.holds.values()] for step, values in simulator.play(trace)
            ]

        wanted = outcome(trace)
        tries = _EFFORT // (simulator.cost * len(trace))
        variables = dict.fromkeys(
            x for row in trace for x in row if x.role in (Role.INPUT, Role.OPEN)
        )
        spans = [range(len(trace)), *(range(n, n + 1) for n in range(len(trace)))]
        for span, x in ((span, x) for span in spans for x in variables):
            for value in self._simple_values(x):
                if tries <= 0:
                    return trace
                if all(trace[n].get(x, value) == value for n in span):
                    break
                tries -= 1
                changed = [row | {x: value} if n in span else row for n, row in enumerate(trace)]
                if outcome(changed) == wanted:
                    trace = changed
                    break
        return trace


def _is_wild(variable: Term) -> bool:
    """Tells whether a variable could have a value that no real run has."""
    is_unbounded = variable.sort is not Sort.BOOL and variable.high - variable.low == float("inf")
    return variable.role is Role.OPEN or (variable.role is Role.INPUT and is_unbounded)


def _most(variable: Term) -> int:
    return 0 if variable.role is Role.OPEN else _MODEST


def _is_modest(x: Term) -> Term:
    if x.sort is Sort.BOOL:
        return t.not_(x)
    return t.and_(t.at_most(t.like(-_most(x), x), x), t.at_most(x, t.like(_most(x), x)))


def shortened(goal: int, trace: Trace, simulator: Simulator) -> Trace:
    """Leaves out stretches of cycles, long ones first, as long as the goal still fails."""
    effort = _EFFORT
    size = len(trace) // 2
    while size and effort > 0:
        start = 0
        while start + size < len(trace) and effort > 0:
            effort -= simulator.cost * len(trace)
            shorter = simulator.failure(goal, trace[:start] + trace[start + size :])
            trace = shorter or trace
            start += 0 if shorter else size
        size //= 2
    return trace
