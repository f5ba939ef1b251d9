"""Looks for counterexamples: by bounded search, which finds the shortest, and at random."""

from collections import Counter
from itertools import count

from lusc.prover.engines.counterexamples import Polisher, shortened
from lusc.prover.engines.knowledge import Knowledge
from lusc.prover.engines.messages import Lifetime, Searched, Unprovable
from lusc.prover.engines.simulation import Simulator
from lusc.prover.engines.solver import Script, Turns, Undecided, Unrolling, all_hold, holds
from lusc.prover.logic.evaluation import Trace
from lusc.prover.logic.system import System

_MOST_OFFERS = 24
"""Of traces for one goal. If so many do not replay, the model is too far from the program."""
_RANDOM_EFFORT = 3_000_000
"""In operations."""
_EARLY_CYCLES = 3
_LONGEST_RUN = 20_000
_LIFETIME_EFFORT = 30_000
"""In operations, over all the cycles in which the assumptions are tried."""
_LONGEST_LIFETIME = 256


def search_in_order(known: Knowledge, system: System, polisher: Polisher) -> Turns[None]:
    """Tries every run of one cycle, then of two, and so on."""
    run = Unrolling(Script(system), from_start=True)
    simulator = Simulator(system)
    offers = Counter[int]()
    cleared = set(system.goals)

    def wanted(cycle: int) -> list[int]:
        goals = (g for g in system.goals if g not in known.proved and offers[g] < _MOST_OFFERS)
        return [goal for goal in goals if cycle + 1 < known.refuted.get(goal, cycle + 2)]

    # Without a state, each later cycle is like the second.
    while (goals := wanted(len(run.cycles))) and (system.states or len(run.cycles) < 2):
        cycle = run.extend()
        while goals and (yield from run.allows(f"(not {all_hold(goals, [cycle])})")):
            broken = run.broken(goals, cycle)
            trace = run.trace()
            for goal in broken:
                offers[goal] += 1
                cleared.discard(goal)
                yield from polisher.offer(goal, simulator.failure(goal, trace) or trace, simulator)
            goals = [goal for goal in goals if goal not in broken]
        run.add(all_hold(goals, [cycle]))
        yield Searched(frozenset(cleared.intersection(goals)), cycle + 1)


def search_at_random(
    known: Knowledge, system: System, polisher: Polisher, settles: bool
) -> Turns[None]:
    """Reaches depths, and tries functions, that the solver cannot.

    Runs whose inputs settle are over soon, unless they leave a timer running.
    """
    simulator = Simulator(system, known.job.simple_values)
    offers = Counter[int]()
    effort = _RANDOM_EFFORT
    for number in count():
        goals = {goal for goal in known.open_goals(system) if offers[goal] < _MOST_OFFERS}
        if effort <= 0 or not goals:
            return
        trace: Trace = []
        effort -= 10 * simulator.cost
        length = 1000 << number // 50 if settles else 20 << number % 11
        for row, _, broken in simulator.wander(min(length, _LONGEST_RUN), settles=settles):
            trace.append(row)
            effort -= simulator.cost
            for goal in goals.intersection(broken):
                goals.remove(goal)
                offers[goal] += 1
                yield from polisher.offer(goal, shortened(goal, trace[:], simulator), simulator)
            if len(trace) % 32 == 0:
                yield None
            if effort <= 0 or not goals:
                break
        yield None


def solve_at(goal: int, cycles: int, script: Script, polisher: Polisher) -> Turns[None]:
    """Looks for a counterexample that is known to have so many cycles."""
    run = Unrolling(script, from_start=True)
    for _ in range(cycles):
        run.extend()
    if (yield from run.allows(f"(not {holds(goal, cycles - 1)})")):
        simulator = Simulator(script.system)
        trace = run.trace()
        yield from polisher.offer(goal, simulator.failure(goal, trace) or trace, simulator)


def rule_out_proofs(known: Knowledge, covering: Script) -> Turns[None]:
    """Finds the goals that fail early once rounding may differ, which no engine need try."""
    run = Unrolling(covering, from_start=True)
    for _ in range(_EARLY_CYCLES):
        cycle = run.extend()
        for goal in known.provable_goals(covering.system):
            if (yield from run.allows(f"(not {holds(goal, cycle)})")):
                yield Unprovable(goal)


def measure_lifetime(assumptions: System) -> Turns[None]:
    """Finds out whether the assumptions rule out all runs, or all beyond some length."""
    simulator = Simulator(assumptions)
    longest = max(2, min(_LONGEST_LIFETIME, _LIFETIME_EFFORT // simulator.cost))
    longest = longest if assumptions.states else 2
    if not any(len(list(simulator.wander(longest))) == longest for _ in range(8)):
        run = Unrolling(Script(assumptions), from_start=True)
        try:
            for cycle in range(longest):
                run.extend()
                if not (yield from run.allows()):
                    yield Lifetime(cycle)
                    return
                if cycle == 0:
                    yield Lifetime(None, is_final=False)
        except Undecided:
            pass
    yield Lifetime(None)
