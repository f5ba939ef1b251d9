"""Finds invariants of a system's states, for k-induction and Spacer to build on.

Each round supposes the strongest lemmas of one kind that random runs allow. It then weakens them
by every state that the solver can reach from one that meets them, until there is none (Houdini).
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import combinations, product
from math import floor
from typing import Any, NamedTuple

from lusc.prover.engines.knowledge import Knowledge
from lusc.prover.engines.messages import CoverKey, Lemmas
from lusc.prover.engines.regions import AffineHull, Bounds, Form, term_of
from lusc.prover.engines.simulation import Simulator, constants_in
from lusc.prover.engines.solver import Script, Turns, Unrolling, all_hold
from lusc.prover.logic import terms as t
from lusc.prover.logic.evaluation import Calculator, Valuation
from lusc.prover.logic.system import System
from lusc.prover.logic.terms import Sort, Term
from lusc.prover.logic.walking import rebuilt, subterms

_SIMULATION_EFFORT = 120_000
"""In operations."""
_MOST_PAIRED = 12
"""Of numbers whose differences are bounded. Half as many also have their sums bounded."""
_MOST_IN_EQUATIONS = 40
_MOST_MODES = 12
"""An integer with no more values than this is taken for a mode."""
_MOST_TESTS = 150
_MOST_GUARDED_BOUNDS = 12_000
_MOST_CASES = 300
_FEW_CONSTANTS = 16
_LIMITS_OF_TYPES = {2**bits - less for bits in (31, 32, 63, 64) for less in (0, 1)}
_OPPOSED = ((1, -1), (-1, 1))
_ONWARD_CYCLES = 6
"""How far each state that the solver finds is followed, which saves asking for the next."""


class _Sample(NamedTuple):
    truths: frozenset[Term]
    """The literals that hold in a state."""
    point: Sequence[Any]
    values: dict[Form, Any]


class _Vocabulary:
    """What lemmas may speak of: tests, and sums of the numeric states."""

    def __init__(
        self, system: System, tests: Sequence[Term], has_numbers: bool, has_pairs: bool
    ) -> None:
        self.literals = [literal for test in tests for literal in (test, t.not_(test))]
        self.numbers = [x for x in system.states if x.sort is not Sort.BOOL and has_numbers]
        self.forms: list[Form] = [((n, k),) for n in range(len(self.numbers)) for k in (1, -1)]
        self.groups = [
            [n for n, x in enumerate(self.numbers) if x.sort is sort and not system.needs_bits]
            for sort in (Sort.INT, Sort.REAL)
        ]
        for group in self.groups:
            if has_pairs and len(group) <= _MOST_PAIRED:
                signs = product((1, -1), repeat=2) if 2 * len(group) <= _MOST_PAIRED else _OPPOSED
                pairs = product(combinations(group, 2), signs)
                self.forms += [((n, j), (m, k)) for (n, m), (j, k) in pairs]
        self.thresholds = _thresholds(system)
        self._calculator = Calculator(self.literals)
        self._terms: dict[tuple[Callable[..., Term], Form, Any], Term] = {}

    def sample(self, state: Valuation) -> _Sample:
        truths = self._calculator.run(state)
        point = [state[x] for x in self.numbers]
        values = {form: sum(point[n] * k for n, k in form) for form in self.forms}
        return _Sample(frozenset(x for x in self.literals if truths[x]), point, values)

    def relation(self, compare: Callable[..., Term], form: Form, number: Any) -> Term:
        key = (compare, form, number)
        if key not in self._terms:
            left = term_of(form, self.numbers)
            right = t.like(floor(number) if left.sort is Sort.INT else number, left)
            self._terms[key] = compare(left, right)
        return self._terms[key]


def _thresholds(system: System) -> list[Any]:
    """Lists the numbers near the program's own, at which a bound may come to rest."""
    own = [number for number in constants_in(system) if abs(number) not in _LIMITS_OF_TYPES]
    offsets = range(-3, 4) if len(own) <= _FEW_CONSTANTS else range(-1, 2)
    return sorted({sign * c + offset for c in own for sign in (1, -1) for offset in offsets})


class _Region:
    """What is true of all the states that it has taken in."""

    def __init__(self, words: _Vocabulary, first: _Sample) -> None:
        self._words = words
        self._truths = first.truths
        self._bounds = Bounds(words.forms, words.thresholds)
        self._hulls = [AffineHull(g) for g in words.groups if 0 < len(g) <= _MOST_IN_EQUATIONS]

    def take(self, sample: _Sample, is_guess: bool) -> None:
        self._truths &= sample.truths
        self._bounds.take(sample.values, is_guess)
        for hull in self._hulls:
            hull.take(sample.point)

    def facts(self) -> list[Term]:
        words = self._words
        equations = (each for hull in self._hulls for each in hull.equations())
        return [
            *(literal for literal in words.literals if literal in self._truths),
            *(words.relation(t.at_most, *bound) for bound in self._bounds.telling()),
            *(words.relation(t.equal, *equation) for equation in equations),
        ]


class _Guess:
    """Lemmas that say of each guard what holds where it does."""

    def __init__(self, words: _Vocabulary, guards: Sequence[Term], old: set[Term]) -> None:
        self._words = words
        self._guards = [t.TRUE, *guards]
        self._old = old
        self._regions: dict[Any, _Region] = {}
        self.is_hopeless = False

    def take(self, state: Valuation, is_guess: bool) -> None:
        sample = self._words.sample(state)
        for key in (t.TRUE, *self._keys(sample)):
            if key not in self._regions:
                self._regions[key] = _Region(self._words, sample)
            self._regions[key].take(sample, is_guess)

    def _keys(self, sample: _Sample) -> list[Any]:
        return [guard for guard in self._guards if guard in sample.truths]

    def lemmas(self) -> list[Term]:
        if not self._regions:
            return [t.FALSE]
        always = self._regions[t.TRUE].facts()
        known = self._old.union(always)
        found = [*always, *self._guarded(known)]
        return [x for x in dict.fromkeys(found) if x is not t.TRUE and x not in self._old]

    def _guarded(self, known: set[Term]) -> Iterator[Term]:
        done: set[Term] = set()
        for guard in self._guards[1:]:
            if guard in self._regions and guard not in known:
                done.add(t.not_(guard))  # An implication is stated in one direction only.
                facts = self._regions[guard].facts()
                news = [x for x in facts if x not in known and x not in done and x is not guard]
                yield t.implies(guard, t.all_of(news))


class _GuessByCases(_Guess):
    """One lemma, with a case for each combination of the guards that can occur."""

    def _keys(self, sample: _Sample) -> list[Any]:
        self.is_hopeless = len(self._regions) > _MOST_CASES
        return [sample.truths.intersection(self._guards)]

    def _guarded(self, known: set[Term]) -> Iterator[Term]:
        regions = (region for key, region in self._regions.items() if key is not t.TRUE)
        yield t.any_of(t.all_of(x for x in each.facts() if x not in known) for each in regions)


def find_lemmas(known: Knowledge, view: CoverKey, script: Script) -> Turns[None]:
    system = script.system
    # A lone goal may be supposed of the past, since only its first failure matters.
    supposed = system.goals if len(system.goals) == 1 else []
    simulator = Simulator(system)
    states = _random_states(simulator, supposed)
    lemmas: list[Term] = []
    runs = [Unrolling(script, from_start) for from_start in (True, False)]
    for run in runs:
        cycle = run.extend()
        run.add(f"(and survives_{cycle} {all_hold(supposed, [cycle])})")
    for guess in _rounds(system, lemmas):
        for number, state in enumerate(states):
            guess.take(state, is_guess=False)
            if number % 32 == 0:
                yield None
        for run in runs:
            (cycle,) = run.cycles
            while known.provable_goals(system) and not guess.is_hopeless:
                claimed = guess.lemmas()
                before = script.formula(claimed if cycle else [], cycle)
                after = script.formula(claimed, cycle + 1)
                if not (yield from run.allows(before, f"(not {after})")):
                    break
                state = run.values(system.states, cycle + 1)
                guess.take(state, is_guess=True)
                for onward in _visited(simulator, supposed, _ONWARD_CYCLES, state):
                    guess.take(onward, is_guess=False)
        if not known.provable_goals(system):
            return
        if not guess.is_hopeless and (found := guess.lemmas()):
            lemmas += found
            runs[1].add(script.formula(found, 1))
            yield Lemmas(view, list(lemmas))


def _visited(
    simulator: Simulator, supposed: Sequence[int], cycles: int, start: Valuation | None = None
) -> Iterator[Valuation]:
    for _, state, broken in simulator.wander(cycles, start):
        if not state or (supposed and broken):
            return
        yield state


def _random_states(simulator: Simulator, supposed: Sequence[int]) -> list[Valuation]:
    cycles = min(600, _SIMULATION_EFFORT // simulator.cost)
    lengths = (5, 10, 20, 60) * (1 + cycles // 95)
    states = (state for length in lengths for state in _visited(simulator, supposed, length))
    return list({tuple(state.values()): state for state in states}.values())


def _rounds(system: System, lemmas: list[Term]) -> Iterator[_Guess]:
    """Yields guesses, the cheap ones first. `lemmas` grows in between."""
    flags = [x for x in system.states if x.sort is Sort.BOOL]
    yield _Guess(_Vocabulary(system, flags, has_numbers=True, has_pairs=False), [], set())
    controls = [x for x in (*flags, *_mode_tests(system, lemmas)) if _is_open(x, lemmas)]
    controls = controls[:_MOST_TESTS]
    in_goals = _comparisons(system, system.later.holds.values())
    telling = list(dict.fromkeys([*controls, *in_goals]))[:_MOST_TESTS]
    tests = list(dict.fromkeys([*telling, *_comparisons(system, system.later.roots())]))
    tests = tests[:_MOST_TESTS]

    def guess(
        kind: type[_Guess], chosen: Sequence[Term], numbers: bool, pairs: bool
    ) -> list[_Guess]:
        words = _Vocabulary(system, chosen, numbers, pairs)
        is_affordable = len(words.literals) * len(words.forms) <= _MOST_GUARDED_BOUNDS
        return [kind(words, words.literals, set(lemmas))] if is_affordable else []

    yield from guess(_Guess, controls, numbers=True, pairs=False)
    yield from guess(_Guess, tests, numbers=False, pairs=False)
    yield from guess(_GuessByCases, telling, numbers=True, pairs=True)
    yield from guess(_Guess, tests, numbers=True, pairs=True)
    if len(tests) > len(telling):
        yield from guess(_GuessByCases, tests, numbers=True, pairs=True)


def _is_open(test: Term, lemmas: Sequence[Term]) -> bool:
    return test not in lemmas and t.not_(test) not in lemmas


def _mode_tests(system: System, lemmas: Sequence[Term]) -> Iterator[Term]:
    """Yields `x = k` for each value of each integer that the lemmas keep in a short range."""
    bounds = {x.args[0]: x.args[1].value for x in lemmas if x.op == "<=" and x.args[1].is_constant}
    for x in system.states:
        if x.sort is Sort.INT and x in bounds and t.negate(x) in bounds:
            values = range(-bounds[t.negate(x)], bounds[x] + 1)
            if 1 < values.stop - values.start <= _MOST_MODES:
                yield from (t.equal(x, t.constant(value)) for value in values)


def _comparisons(system: System, roots: Iterable[Term]) -> Iterator[Term]:
    """Yields the program's own comparisons of states, as the next cycle or the last makes them."""
    terms = subterms(roots)
    kept = {term: state for state, term in system.later.nexts.items() if not term.is_constant}
    for of_states in ({state: state for state in system.states}, kept):
        for term in terms:
            is_expressible = term.op != "variable" and all(x in of_states for x in term.args)
            if is_expressible:
                own = rebuilt(term, tuple(of_states[x] for x in term.args))
                of_states.setdefault(term, own)
                if own.op in ("=", "<=") and own.args[0].sort is not Sort.BOOL:
                    yield own
