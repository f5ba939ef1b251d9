"""Checks a proof again with plain queries, in fresh solvers. No goal is valid without this."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from lusc.prover.engines.solver import Script, Turns, Unrolling, all_hold
from lusc.prover.logic.smtlib import at
from lusc.prover.logic.terms import Term


class Certificate(NamedTuple):
    """Claims that goals hold in every cycle.

    The invariant holds after each cycle, until a goal fails. Given the invariant, the goals hold
    after `depth` cycles in which they did.
    """

    goals: Collection[int]
    depth: int
    lemmas: Sequence[Term]
    invariant: str = "true"
    """In SMT-LIB. The invariant is this and the lemmas."""


def is_sound(script: Script, claim: Certificate, facts: Collection[int]) -> Turns[bool]:
    """Tells whether a claim is right. `facts` are goals that have passed this check before."""

    def invariant(cycle: int) -> str:
        return f"(and {script.formula(claim.lemmas, cycle)} {at(claim.invariant, cycle)})"

    def keeps_invariant(run: Unrolling, cycle: int) -> Turns[bool]:
        goes_on = (f"survives_{cycle}", all_hold(claim.goals, [cycle]))
        return not (yield from run.allows(*goes_on, f"(not {invariant(cycle + 1)})"))

    def keeps_goals(run: Unrolling, cycle: int) -> Turns[bool]:
        return not (yield from run.allows(f"(not {all_hold(claim.goals, [cycle])})"))

    start = Unrolling(script, from_start=True)
    later = Unrolling(script, from_start=False)
    later.add(invariant(1))
    for count in range(claim.depth + 1):
        for run in (start, later):
            cycle = run.extend()
            run.add(all_hold(facts, [cycle]))
            if count == 0 and not (yield from keeps_invariant(run, cycle)):
                return False
            if (run is start or count == claim.depth) and not (yield from keeps_goals(run, cycle)):
                return False
            if count < claim.depth:  # Both checks above have shown this much, or suppose it.
                run.add(all_hold(claim.goals, [cycle]))
                run.add(f"(=> survives_{cycle} {invariant(cycle + 1)})")
    return True
