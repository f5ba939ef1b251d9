"""Asks z3's Spacer for an invariant, one goal at a time."""

from collections.abc import Iterator, Sequence
from threading import Event, Thread
from time import process_time
from typing import Any, NamedTuple

import z3

from lusc.prover.engines.certificates import Certificate, is_sound
from lusc.prover.engines.counterexamples import Polisher
from lusc.prover.engines.knowledge import Knowledge
from lusc.prover.engines.messages import CoverKey, Proved
from lusc.prover.engines.search import solve_at
from lusc.prover.engines.solver import Script, Turns, all_hold, holds
from lusc.prover.logic.smtlib import name_of
from lusc.prover.logic.terms import Term

_OPENING_SECONDS = 0.3
"""For each of a few attempts, while the first lemmas are awaited."""
_MOST_OPENINGS = 5
_FIRST_TRY_SECONDS = 2.5
_GROWTH = 1.7
_MOST_ROUNDS = 20
_AS_WRITTEN = {
    "engine": "spacer",
    "xform.slice": False,
    "xform.inline_linear": False,
    "xform.inline_eager": False,
}
"""With these, the invariant is over the very states that were given."""


class _Style(NamedTuple):
    is_guided: bool
    """Global guidance finds sums of many counters, but gets lost in long counts."""
    takes_all_lemmas: bool
    """The first few, ranges and equations, nearly always help. More may slow Spacer down."""


_STYLES = (_Style(False, False), _Style(True, False), _Style(False, True))


def _attempts(known: Knowledge, view: CoverKey) -> Iterator[tuple[_Style, float]]:
    for _ in range(_MOST_OPENINGS):
        if view not in known.first_lemmas:
            yield _STYLES[0], _OPENING_SECONDS
    for number in range(_MOST_ROUNDS):
        for style in _STYLES:
            yield style, _FIRST_TRY_SECONDS * _GROWTH**number


def ask_spacer(
    known: Knowledge, view: CoverKey, script: Script, goal: int, polisher: Polisher
) -> Turns[None]:
    """Tries again and again, each time for longer, and in another style."""
    system = script.system
    for attempt, (style, seconds) in enumerate(_attempts(known, view)):
        if goal not in known.provable_goals(system):
            return
        lemmas = (
            known.lemmas_of(view) if style.takes_all_lemmas else known.first_lemmas.get(view, ())
        )
        facts = known.facts(system)
        engine = z3.Fixedpoint(ctx=z3.Context())
        engine.set(**_AS_WRITTEN)
        engine.set("spacer.global", style.is_guided)
        engine.set("spacer.random_seed", attempt)
        (query,) = engine.parse_string(_clauses(script, goal, lemmas, facts))
        answer = _answer(engine, query, seconds)
        if answer == z3.unsat:
            claim = Certificate([goal], 0, lemmas, _invariant(engine, script))
            if (yield from is_sound(script, claim, facts)):
                yield Proved(frozenset([goal]))
        elif answer == z3.sat:
            rules = engine.get_rule_names_along_trace()
            cycles = sum(name in ("first", "later", "fails", "fails_first") for name in rules)
            nominal = known.job.tasks[view.task].nominal
            yield from solve_at(goal, max(cycles, 1), Script(nominal), polisher)
            return
        yield None


def _answer(engine: z3.Fixedpoint, query: Any, seconds: float) -> z3.CheckSatResult:
    """Runs a query for some seconds of processor time, so a busy machine loses no attempt."""
    is_over = Event()
    end = process_time() + seconds

    def watch() -> None:
        while not is_over.wait(0.05):
            if process_time() > end:
                engine.ctx.interrupt()

    watcher = Thread(target=watch, daemon=True)
    watcher.start()
    try:
        answer = engine.query(query)
    except z3.Z3Exception:  # That is how it takes an interrupt.
        return z3.unknown
    finally:
        is_over.set()
        watcher.join()
    # After an interrupt that came too late, the answer could not be read.
    return answer if process_time() <= end else z3.unknown


def _clauses(script: Script, goal: int, lemmas: Sequence[Term], facts: Sequence[int]) -> str:
    """Writes the system as Horn clauses, whose one unknown is the set of states between cycles."""

    def reached(cycle: int) -> str:
        return f"(reached {' '.join(name for name, _ in script.state_names(cycle))})"

    def rules(cycle: int, given: str, step: str, failure: str) -> str:
        body = f"{given} {script.relation(cycle)} {all_hold(facts, [cycle])}"
        goes_on = f"survives_{cycle} {holds(goal, cycle)}"
        return (
            f"(rule (=> (and {body} {goes_on}) {reached(cycle + 1)}) {step})"
            f"(rule (=> (and {body} (not {holds(goal, cycle)})) broken) {failure})"
        )

    names = (*script.names(0), *script.names(1))
    before = f"{reached(1)} {script.state_limits(1)} {script.formula(lemmas, 1)}"
    return "".join(
        [
            f"(declare-rel reached ({' '.join(sort for _, sort in script.state_names(1))}))",
            "(declare-rel broken ())",
            *(f"(declare-var {name} {sort})" for name, sort in names),
            rules(0, "", "first", "fails_first"),
            rules(1, before, "later", "fails"),
            "(query broken)",
        ]
    )


def _invariant(engine: z3.Fixedpoint, script: Script) -> str:
    """Gives Spacer's invariant in SMT-LIB, over the names of the states."""
    rules = (rule for rule in engine.get_rules() if isinstance(rule, z3.QuantifierRef))
    heads: Iterator[Any] = (rule.body().arg(1) for rule in rules)
    reached = next((head.decl() for head in heads if head.num_args()), None)
    if reached is None:
        return "true"
    states = enumerate(script.system.states)
    constants = [z3.Const(name_of(state), reached.domain(n)) for n, state in states]
    return z3.substitute_vars(engine.get_cover_delta(-1, reached), *constants).sexpr()
