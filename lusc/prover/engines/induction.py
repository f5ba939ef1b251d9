"""k-induction over all open goals of a system at once, with the lemmas found so far."""

from collections.abc import Sequence

from lusc.prover.engines.certificates import Certificate, is_sound
from lusc.prover.engines.knowledge import Knowledge
from lusc.prover.engines.messages import CoverKey, Proved
from lusc.prover.engines.solver import IDLE, Script, Turns, Undecided, Unrolling, all_hold
from lusc.prover.logic.terms import Term

_DEEPEST = 100


def induce(known: Knowledge, view: CoverKey, script: Script) -> Turns[None]:
    """Goes deeper and deeper, and starts again when there is a new lemma or verdict."""

    def situation() -> tuple[Sequence[Term], Sequence[int]]:
        return known.lemmas_of(view), known.provable_goals(script.system)

    while known.provable_goals(script.system):
        lemmas, goals = began_with = situation()
        turns = _deepen(script, lemmas, goals, known.facts(script.system))
        while situation() == began_with:
            try:
                yield next(turns, IDLE)
            except Undecided:
                continue


def _deepen(
    script: Script, lemmas: Sequence[Term], goals: Sequence[int], facts: Sequence[int]
) -> Turns[None]:
    run = Unrolling(script, from_start=False)
    for depth in range(_DEEPEST):
        cycle = run.extend()
        run.add(script.formula(lemmas, cycle))
        run.add(all_hold(facts, [cycle]))
        if inductive := (yield from _inductive_among(goals, run)):
            # If this fails, so does a goal early in some run, which is for the search to find.
            if (yield from is_sound(script, Certificate(inductive, depth, lemmas), facts)):
                yield Proved(frozenset(inductive))
            return


def _inductive_among(goals: Sequence[int], run: Unrolling) -> Turns[list[int]]:
    """Finds the most goals that hold in the last cycle if they all did in those before."""
    *before, last = run.cycles
    left = list(goals)
    while left and (
        yield from run.allows(all_hold(left, before), f"(not {all_hold(left, [last])})")
    ):
        broken = run.broken(left, last)
        left = [goal for goal in left if goal not in broken]
    return left
