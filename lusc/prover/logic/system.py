"""Transition systems: what the engines are asked about."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf

from lusc.prover.logic import terms as t
from lusc.prover.logic.coarsening import coarsened
from lusc.prover.logic.terms import Role, Sort, Term
from lusc.prover.logic.walking import is_linear, substituted, subterms

_MOST_REFINEMENTS = 12
_MOST_EXCUSES = 200
"""Of the flags that are tried."""


@dataclass(frozen=True)
class Step:
    """One cycle, as terms over the states before it and its other variables."""

    nexts: Mapping[Term, Term]
    """By state."""
    assumed: Term
    holds: Mapping[int, Term]
    """By the number of each goal."""
    faults: Mapping[Term, Term]
    """By the poison of each op that can fault: whether it does, which ends the run."""

    def roots(self) -> Iterator[Term]:
        yield from self.nexts.values()
        yield self.assumed
        yield from self.holds.values()
        yield from self.faults.values()

    @property
    def survives(self) -> Term:
        return t.not_(t.any_of(self.faults.values()))

    def substituted(self, replacements: Mapping[Term, Term]) -> "Step":
        return self.mapped(substituted(self.roots(), replacements))

    def mapped(self, new: Mapping[Term, Term]) -> "Step":
        return Step(
            {state: new[term] for state, term in self.nexts.items()},
            new[self.assumed],
            {goal: new[term] for goal, term in self.holds.items()},
            {poison: new[term] for poison, term in self.faults.items()},
        )

    def cut_to(self, goals: Collection[int], cone: Collection[Term]) -> "Step":
        return Step(
            {state: term for state, term in self.nexts.items() if state in cone},
            self.assumed,
            {goal: self.holds[goal] for goal in goals},
            {poison: term for poison, term in self.faults.items() if poison in cone},
        )


@dataclass(frozen=True)
class System:
    """The first cycle, which reads no state, and every later one.

    Apart like this, the flag of a `->` is a constant, and no lemma has to except the start.
    """

    first: Step
    later: Step

    @classmethod
    def of(cls, starts: Mapping[Term, Term], step: Step) -> "System":
        return cls(step.substituted(starts), step)

    def step(self, cycle: int) -> Step:
        return self.later if cycle else self.first

    @property
    def states(self) -> list[Term]:
        return list(self.later.nexts)

    @property
    def goals(self) -> list[int]:
        return list(self.later.holds)

    @cached_property
    def terms(self) -> list[Term]:
        return subterms([*self.first.roots(), *self.later.roots()])

    @cached_property
    def is_linear(self) -> bool:
        return all(map(is_linear, self.terms))

    @cached_property
    def needs_bits(self) -> bool:
        """Whether a solver had better see its integers as bit vectors."""
        numbers = (term for term in (*self.terms, *self.states) if term.sort is not Sort.BOOL)
        is_finite = all(-inf < term.low and term.high < inf for term in numbers)
        return is_finite and not self.is_linear

    def cone(self, goals: Collection[int]) -> set[Term]:
        """Finds all that some goals and the assumptions depend on, in any cycle."""
        steps = (self.first, self.later)
        work = [term for s in steps for term in (s.assumed, *(s.holds[goal] for goal in goals))]
        found: set[Term] = set()
        while work:
            term = work.pop()
            if term not in found:
                found.add(term)
                work += term.args
                if term in self.later.nexts:
                    work += [step.nexts[term] for step in steps]
                elif term in self.later.faults:
                    work += [step.faults[term] for step in steps]
        return found

    def cut_to(self, goals: Collection[int]) -> "System":
        cone = self.cone(goals)
        return System(self.first.cut_to(goals, cone), self.later.cut_to(goals, cone))

    def substituted(self, replacements: Mapping[Term, Term]) -> "System":
        if not replacements:
            return self
        return System(self.first.substituted(replacements), self.later.substituted(replacements))

    def fixing(self, roles: Collection[Role], value: Term) -> "System":
        """Gives all flags of some roles one value."""
        return self.substituted({term: value for term in self.terms if term.role in roles})

    def coarse(self) -> "System":
        """Gives a linear system that has all the runs of this one, and more."""
        new = coarsened([*self.first.roots(), *self.later.roots()])
        return System(self.first.mapped(new), self.later.mapped(new)).cut_to(self.goals)

    def without_excused_runs(self) -> "System":
        """Makes an assumption of each flag that excuses all goals for good, as `sofar(a) => b` has.

        No run matters once such a flag has fallen, so the engines need not follow it.
        """
        system = self
        for flag in [state for state in self.states if state.sort is Sort.BOOL][:_MOST_EXCUSES]:
            for fallen in (t.FALSE, t.TRUE):
                if flag in system.later.nexts and system._excuses(flag, fallen):
                    first, later = (
                        replace(
                            step,
                            assumed=t.and_(step.assumed, t.not_(t.equal(step.nexts[flag], fallen))),
                        )
                        for step in (system.first, system.later)
                    )
                    system = System(first, later.substituted({flag: t.not_(fallen)}))
                    system = system.cut_to(self.goals)
        return system

    def _excuses(self, flag: Term, fallen: Term) -> bool:
        """Tells whether a flag keeps a value, and all goals hold in a cycle that ends with it."""

        def become(roots: Collection[Term], given: Term, wanted: Term) -> bool:
            if given.is_constant:
                return given is not fallen or all(root is wanted for root in roots)
            new = substituted(roots, {given: fallen})
            return all(new[root] is wanted for root in roots)

        following = self.later.nexts[flag]
        if flag not in following.args or not become([following], flag, fallen):
            return False
        steps = (self.first, self.later)
        return all(become(step.holds.values(), step.nexts[flag], t.TRUE) for step in steps)

    def merged(self) -> "System":
        """Keeps one of the states that are always equal, and none that is constant.

        It supposes so of all that start alike, and parts those that one cycle tells apart.
        """
        starts = self.first.nexts
        same = _representatives({state: (start, start) for state, start in starts.items()})
        for _ in range(_MOST_REFINEMENTS):
            nexts = self.later.substituted(same).nexts
            finer = _representatives({state: (same[state], nexts[state]) for state in starts})
            if finer == same:
                break
            same = finer
        else:
            same = _representatives({s: (starts[s], self.later.nexts[s]) for s in starts})
        first, later = (
            replace(step, nexts={s: term for s, term in step.nexts.items() if same[s] is s})
            for step in (self.first, self.later)
        )
        return System(first, later.substituted(same))


def _representatives(keys: Mapping[Term, tuple[Term, Term]]) -> dict[Term, Term]:
    """Maps each state to the first with its key, or to the constant that its key has twice."""
    firsts: dict[object, Term] = {}
    return {
        state: now
        if now.is_constant and now is then
        else firsts.setdefault((now, then, state.low, state.high), state)
        for state, (now, then) in keys.items()
    }
