"""Counts that grow in a repeating pattern, such as the positions that a layer has by each cycle."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import groupby
from math import gcd, lcm

import numpy as np

from lus.arrays import Array
from lusc.arrays.refusals import TooLarge

LONGEST = 2**22
"""How many cycles a pattern may take to come round once."""


@dataclass(frozen=True)
class Cadence:
    """Endless integers. After those `listed`, each is `gain` more than one `period` before.

    `listed` and `period` are as short as can be, so equal sequences compare equal.
    """

    listed: tuple[int, ...]
    period: int = 1
    gain: int = 0

    @property
    def lead(self) -> int:
        """How many come before the pattern starts."""
        return len(self.listed) - self.period

    @property
    def rate(self) -> Fraction:
        return Fraction(self.gain, self.period)

    @property
    def only(self) -> int | None:
        """The number, if it never changes."""
        return self.listed[0] if len(self.listed) == 1 and not self.gain else None

    def first(self, count: int) -> Array:
        if count > 2 * LONGEST:
            raise TooLarge(f"its pattern in time takes more than {LONGEST:,} cycles to come round")
        places = np.arange(count)
        rounds = np.maximum(places - self.lead, 0) // self.period
        return np.array(self.listed)[places - rounds * self.period] + rounds * self.gain

    def __add__(self, amount: int) -> "Cadence":
        return Cadence(tuple(n + amount for n in self.listed), self.period, self.gain)

    def __mul__(self, factor: int) -> "Cadence":
        return Cadence(tuple(n * factor for n in self.listed), self.period, self.gain * factor)

    def __floordiv__(self, divisor: int) -> "Cadence":
        period = self.period * divisor // gcd(self.gain, divisor)
        return _shortest(self.first(self.lead + period + 1) // divisor, period)

    def __sub__(self, other: "Cadence") -> "Cadence":
        return combined(np.subtract, self, other)

    def rest(self) -> "Cadence":
        """Leaves out the first."""
        return _shortest(self.first(len(self.listed) + 2)[1:], self.period)

    def steps(self) -> "Cadence":
        """Returns the difference from each to the next."""
        return self.rest() - self

    def nonzero(self) -> "Cadence":
        return combined(lambda numbers: (numbers != 0).astype(int), self)

    def at_least(self, floor: int) -> "Cadence":
        """Raises those below a floor, in a cadence that grows."""
        rounds = max(-((self.listed[self.lead] - floor) // self.gain), 0)
        numbers = self.first(len(self.listed) + rounds * self.period + 1)
        return _shortest(np.maximum(numbers, floor), self.period)

    def zero_until(self, place: int) -> "Cadence":
        numbers = self.first(max(place, self.lead) + self.period + 1)
        numbers[:place] = 0
        return _shortest(numbers, self.period)

    def on(self, ticks: "Cadence") -> "Cadence":
        """Keeps those at whose place `ticks` is not 0."""
        lead = max(self.lead, ticks.lead)
        period = lcm(self.period, ticks.period)
        is_kept = ticks.first(lead + 2 * period) != 0
        kept_in_period = int(is_kept[lead : lead + period].sum())
        return _shortest(self.first(len(is_kept))[is_kept], kept_in_period)

    def paced(self) -> "Cadence":
        """Follows as closely as it can from 0, by steps of at most 1. The rate is at most 1."""
        count = len(self.listed) + self.period + 1
        while True:
            places = np.arange(count)
            slack = np.minimum(self.first(count) - places, 0)
            numbers = np.minimum.accumulate(slack) + places
            if numbers[-1] - numbers[-1 - self.period] == self.gain:
                return _shortest(numbers, self.period)
            count *= 2

    def word(self) -> str:
        """Spells zeros and ones as `lus.kperiodic` takes them."""
        return f"{_runs(self.listed[: self.lead])}({_runs(self.listed[self.lead :])})"


ALWAYS = Cadence((1,))


def combined(function: Callable[..., Array], *cadences: Cadence) -> Cadence:
    """Applies a function place by place. It must keep patterns, as sums and minima of a rate do."""
    lead = max(cadence.lead for cadence in cadences)
    period = lcm(*(cadence.period for cadence in cadences))
    return _shortest(function(*(each.first(lead + period + 1) for each in cadences)), period)


def least(cadences: Sequence[Cadence]) -> Cadence:
    """Takes the least at each place, of cadences that have one rate."""
    return combined(lambda *numbers: np.min(numbers, axis=0), *cadences)


def _shortest(numbers: Array, period: int) -> Cadence:
    """Makes a cadence of numbers whose last `period` steps repeat for ever."""
    steps = np.diff(numbers)
    pattern = steps[-period:]
    divisors = np.flatnonzero(period % np.arange(1, period + 1) == 0) + 1
    period = next(int(n) for n in divisors if np.array_equal(pattern[n:], pattern[:-n]))
    strays = np.flatnonzero(steps[period:] != steps[:-period])
    lead = int(strays[-1]) + 1 if strays.size else 0
    gain = int(numbers[lead + period] - numbers[lead])
    return Cadence(tuple(numbers[: lead + period].tolist()), period, gain)


def _runs(digits: Sequence[int]) -> str:
    runs = [(digit, len(list(run))) for digit, run in groupby(digits)]
    words = (f"{digit}^{length} " if length > 3 else str(digit) * length for digit, length in runs)
    return "".join(words).strip()
