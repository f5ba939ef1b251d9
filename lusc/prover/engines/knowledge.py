"""What an engine knows so far, from its own work and from the others."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from lusc.prover.engines.messages import CoverKey, Job, Lemmas, Proved, Refuted, Unprovable
from lusc.prover.logic.system import System
from lusc.prover.logic.terms import Term


@dataclass
class Knowledge:
    job: Job
    proved: set[int] = field(default_factory=set)
    unprovable: set[int] = field(default_factory=set)
    refuted: dict[int, int] = field(default_factory=dict)
    """By goal, the length of its shortest counterexample."""
    lemmas: dict[CoverKey, Sequence[Term]] = field(default_factory=dict)
    first_lemmas: dict[CoverKey, Sequence[Term]] = field(default_factory=dict)
    version: int = 0
    """It grows with each piece of news."""

    def learn(self, message: object) -> None:
        match message:
            case Proved(goals):
                self.proved |= goals
            case Refuted(goal, trace):
                self.refuted[goal] = len(trace)
            case Unprovable(goal):
                self.unprovable.add(goal)
            case Lemmas(view, lemmas):
                self.lemmas[view] = lemmas
                self.first_lemmas.setdefault(view, lemmas)
            case _:
                return
        self.version += 1

    def open_goals(self, system: System) -> list[int]:
        return [g for g in system.goals if g not in self.proved and g not in self.refuted]

    def provable_goals(self, system: System) -> list[int]:
        return [goal for goal in self.open_goals(system) if goal not in self.unprovable]

    def lemmas_of(self, view: CoverKey) -> list[Term]:
        """Lists a system's lemmas, with those of the coarser ones, which hold of it too."""
        views = (view._replace(level=level) for level in range(view.level + 1))
        return [lemma for each in views for lemma in self.lemmas.get(each, ())]

    def facts(self, system: System) -> list[int]:
        return [goal for goal in system.goals if goal in self.proved]
