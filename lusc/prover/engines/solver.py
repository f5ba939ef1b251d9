"""A z3 session in SMT-LIB, over the cycles of a system."""

from collections.abc import Generator, Iterable, Sequence
from time import monotonic
from typing import TypeVar

import z3

from lusc.prover.logic import terms as t
from lusc.prover.logic.evaluation import Trace, Valuation
from lusc.prover.logic.smtlib import (
    NOW,
    BitWriter,
    IntegerWriter,
    at,
    conjunction,
    name_of,
    read_values,
)
from lusc.prover.logic.system import Step, System
from lusc.prover.logic.terms import Role, Term
from lusc.prover.logic.walking import variables_in

T = TypeVar("T")
Turns = Generator[object, None, T]
"""Work that gives way now and then: it yields a message for the prover, `None` or `IDLE`."""
IDLE = object()
"""Yielded where nothing is left to do until something new is known."""

_FIRST_TRY_SECONDS = 1.0
_NO_TIMEOUT = 2**32 - 1
_BIT_BLASTING = (
    "(check-sat-using (then simplify propagate-values solve-eqs elim-uncnstr fpa2bv simplify"
    " (or-else qfbv smt)))"
)


class Undecided(Exception):
    """The solver gave up on a query."""


def holds(goal: int, cycle: int) -> str:
    return f"g{goal}_{cycle}"


def all_hold(goals: Iterable[int], cycles: Iterable[int]) -> str:
    goals = list(goals)
    return conjunction(holds(goal, cycle) for cycle in cycles for goal in goals)


class Script:
    """The text of a system."""

    def __init__(self, system: System) -> None:
        self.system = system
        self.writer = BitWriter() if system.needs_bits else IntegerWriter()
        self._texts: dict[Term, str] = {}
        self._inputs = [_inputs_of(system.first), _inputs_of(system.later)]
        self._relations = [self._relation(0), self._relation(1)]

    def inputs(self, cycle: int) -> list[Term]:
        return self._inputs[bool(cycle)]

    def names(self, cycle: int) -> list[tuple[str, str]]:
        """Lists what a cycle brings in, with each sort."""
        sort = self.writer.sort_of
        return [
            *((at(name_of(x), cycle), sort(x)) for x in self.inputs(cycle)),
            *((holds(goal, cycle), "Bool") for goal in self.system.goals),
            (f"survives_{cycle}", "Bool"),
            *self.state_names(cycle + 1),
        ]

    def state_names(self, cycle: int) -> list[tuple[str, str]]:
        return [(at(name_of(x), cycle), self.writer.sort_of(x)) for x in self.system.states]

    def state_limits(self, cycle: int) -> str:
        return at(conjunction(map(self.writer.limits, self.system.states)), cycle)

    def relation(self, cycle: int) -> str:
        """Says what a cycle computes, and that its assumptions hold."""
        return at(self._relations[bool(cycle)], cycle)

    def formula(self, terms: Iterable[Term], cycle: int) -> str:
        terms = list(terms)
        for term in terms:
            if term not in self._texts:
                self._texts[term] = self.writer.formula(term)
        return at(conjunction(self._texts[term] for term in terms), cycle)

    def _relation(self, cycle: int) -> str:
        step = self.system.step(cycle)
        roots = [step.assumed, step.survives, *step.holds.values(), *step.nexts.values()]

        def body(texts: Sequence[str]) -> str:
            assumed, survives, *rest = texts
            goals = (f"(= g{goal}{NOW} {x})" for goal, x in zip(step.holds, rest, strict=False))
            pairs = zip(step.nexts.items(), rest[len(step.holds) :], strict=True)
            nexts = (self.writer.assignment(state, term, text) for (state, term), text in pairs)
            limits = map(self.writer.limits, self.inputs(cycle))
            return conjunction([assumed, f"(= survives{NOW} {survives})", *goals, *nexts, *limits])

        return self.writer.using(roots, body)


def _inputs_of(step: Step) -> list[Term]:
    return [x for x in variables_in(step.roots()) if x.role is not Role.STATE]


def declarations(names: Iterable[tuple[str, str]]) -> str:
    return "".join(f"(declare-const {name} {sort})" for name, sort in names)


class Unrolling:
    """A solver that holds some cycles in a row: from the start, or from any state."""

    def __init__(self, script: Script, from_start: bool) -> None:
        self.script = script
        self._context = z3.Context()
        self._seconds = _FIRST_TRY_SECONDS
        self._is_asking = False
        self._waiting: list[str] = []
        """Formulas over bits go in anew with each query, which is then simplified as a whole."""
        self.cycles = range(0) if from_start else range(1, 1)
        if not from_start:
            self._say(declarations(script.state_names(1)))
            self.add(script.state_limits(1))

    def extend(self) -> int:
        """Adds a cycle, and gives its number."""
        cycle = self.cycles.stop
        if self.cycles:
            self.add(f"survives_{cycle - 1}")
        self._forget_question()
        self._say(declarations(self.script.names(cycle)))
        self.add(self.script.relation(cycle))
        self.cycles = range(self.cycles.start, cycle + 1)
        return cycle

    def add(self, formula: str) -> None:
        self._forget_question()
        if self.script.system.needs_bits:
            self._waiting.append(formula)
        else:
            self._say(f"(assert {formula})")

    def allows(self, *formulas: str, patience: float = float("inf")) -> Turns[bool]:
        """Tells whether some formulas can hold too. It gives way while that takes long."""
        self._forget_question()
        self._say(f"(push)(assert {conjunction([*self._waiting, *formulas])})")
        self._is_asking = True
        check = _BIT_BLASTING if self.script.system.needs_bits else "(check-sat)"
        while True:
            seconds = min(self._seconds, patience)
            began = monotonic()
            answer = self._say(f"(set-option :timeout {int(1000 * seconds)}){check}").strip()
            self._say(f"(set-option :timeout {_NO_TIMEOUT})")  # It would cancel a `push` too.
            yield None
            if answer in ("sat", "unsat"):
                return answer == "sat"
            if seconds >= patience or monotonic() - began < seconds / 2:
                raise Undecided
            self._seconds *= 3

    def values(self, variables: Sequence[Term], cycle: int) -> Valuation:
        """Reads the model of the last `allows`."""
        return dict(zip(variables, self._read([name_of(x) for x in variables], cycle), strict=True))

    def broken(self, goals: Iterable[int], cycle: int) -> list[int]:
        goals = list(goals)
        values = self._read([holds(goal, cycle) for goal in goals], cycle)
        return [goal for goal, value in zip(goals, values, strict=True) if not value]

    def trace(self) -> Trace:
        return [self.values(self.script.inputs(cycle), cycle) for cycle in self.cycles]

    def _read(self, names: Sequence[str], cycle: int) -> list[t.Number]:
        try:
            return (
                read_values(self._say(at(f"(get-value ({' '.join(names)}))", cycle)))
                if names
                else []
            )
        except ValueError:
            raise Undecided from None

    def _forget_question(self) -> None:
        if self._is_asking:
            self._is_asking = False
            self._say("(pop)")

    def _say(self, text: str) -> str:
        return z3.Z3_eval_smtlib2_string(self._context.ref(), text)
