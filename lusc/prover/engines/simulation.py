"""Runs a system on given or random inputs."""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from math import inf
from random import Random

from lusc.prover.logic import terms as t
from lusc.prover.logic.evaluation import Calculator, Trace, Valuation, plain_value
from lusc.prover.logic.system import Step, System
from lusc.prover.logic.terms import Number, Role, Sort, Term

_TRIES = 8
"""For inputs that meet the assumptions of one cycle."""
_LONGEST_PRELUDE = 8
"""In cycles, before the inputs of a run settle."""


def constants_in(system: System) -> list[int | Fraction]:
    numbers = (x.value for x in system.terms if x.is_constant and x.sort is not Sort.BOOL)
    return sorted({0, *numbers})


class Simulator:
    def __init__(
        self, system: System, usual: Mapping[Term, Sequence[Number]] | None = None
    ) -> None:
        """`usual` has values that an input should often take."""
        self.system = system
        self._usual = usual or {}
        self._calculators = [Calculator(step.roots()) for step in (system.first, system.later)]
        self._constants = constants_in(system)
        self._random = Random(0)
        self.cost = 20 + len(self._calculators[1])
        """Of a cycle, in operations."""

    def inputs(self, cycle: int) -> list[Term]:
        return [x for x in self._calculators[bool(cycle)].variables if x.role is not Role.STATE]

    def play(self, trace: Trace) -> Iterator[tuple[Step, Valuation]]:
        """Yields the values of each cycle, until an assumption breaks or a fault has happened."""
        state: Valuation = {}
        for cycle, row in enumerate(trace):
            step = self.system.step(cycle)
            values = self._calculators[bool(cycle)].run(row | state)
            if not values[step.assumed]:
                return
            yield step, values
            if any(values[fault] for fault in step.faults.values()):
                return
            state = {x: values[term] for x, term in step.nexts.items()}

    def failure(self, goal: int, trace: Trace) -> Trace | None:
        """Gives a trace up to the first cycle in which a goal fails, if it does."""
        for cycle, (step, values) in enumerate(self.play(trace)):
            if not values[step.holds[goal]]:
                return trace[: cycle + 1]
        return None

    def wander(
        self, cycles: int, start: Valuation | None = None, settles: bool = False
    ) -> Iterator[tuple[Valuation, Valuation, Sequence[int]]]:
        """Makes a random run, and yields each cycle's inputs, next state and broken goals.

        Each run has habits of its own, since a timer needs inputs that stay as they are. If it
        `settles`, they soon stay for good, and it ends when a state comes round again.
        """
        random = self._random
        inputs = [self.inputs(0), self.inputs(1)]
        odds = random.choice([(0.5,), (0.1,), (0.9,), (0, 1, 0.5), (0, 1, 0.02, 0.98), (0, 1)])
        biases = {x: random.choice(odds) for x in (*inputs[0], *inputs[1])}
        restlessness = random.choice([0, 0.02, 0.1])
        change = 1 if settles else random.choice([1, 1, 0.2, 0.01])
        is_tame = random.random() < 0.7
        last_change = random.randint(1, _LONGEST_PRELUDE) if settles else inf
        seen: set[tuple[Number, ...]] = set()
        state = start or {}
        row: Valuation = {}
        for cycle in range(1, cycles + 1) if start else range(cycles):
            step = self.system.step(cycle)
            if random.random() < restlessness:
                biases = {x: random.choice(odds) for x in biases}
            if cycle > last_change:
                change = 0
                if (key := tuple(state.values())) in seen:
                    return
                seen.add(key)
            for attempt in range(_TRIES):
                row = {
                    x: row[x]
                    if x in row and random.random() > change + attempt / 3
                    else self._draw(x, biases[x] if attempt < 2 else 0.6**attempt, is_tame)
                    for x in inputs[bool(cycle)]
                }
                values = self._calculators[bool(cycle)].run(row | state)
                if values[step.assumed]:
                    break
            else:
                return
            state = {x: values[term] for x, term in step.nexts.items()}
            broken = [goal for goal, term in step.holds.items() if not values[term]]
            is_stopped = any(values[fault] for fault in step.faults.values())
            yield row, {} if is_stopped else state, broken
            if is_stopped or any(map(_is_huge, state.values())):
                return

    def _draw(self, variable: Term, bias: float, is_tame: bool) -> Number:
        random = self._random
        if variable.sort is Sort.BOOL:
            return random.random() < bias
        kind = random.random()
        if kind < 0.4:
            return plain_value(
                variable, int(random.choice(self._constants)) + random.randint(-1, 1)
            )
        if kind < 0.7 and variable in self._usual:
            return random.choice(self._usual[variable])
        is_finite = -inf < variable.low and variable.high < inf
        if is_finite and (variable.high - variable.low < 256 or not is_tame):
            return random.randint(int(variable.low), int(variable.high))
        return plain_value(variable, random.randint(-2, 12))


def _is_huge(number: t.Number) -> bool:
    return max(abs(number.numerator), number.denominator).bit_length() > 200
