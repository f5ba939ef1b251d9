"""Sets of states with simple descriptions, each of which grows to take in a new state."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import reduce
from math import gcd, inf, lcm
from typing import Any

from lusc.prover.logic import terms as t
from lusc.prover.logic.terms import Term

Form = tuple[tuple[int, int], ...]
"""A sum of numeric states: the position and the factor of each."""
Point = Sequence[Any]

_PATIENT_MOVES = 6
"""After so many, a bound passes over more and more thresholds."""
_LARGEST_FACTOR = 64


def term_of(form: Form, numbers: Sequence[Term]) -> Term:
    return reduce(t.add, (t.multiply(t.like(k, numbers[n]), numbers[n]) for n, k in form))


class Bounds:
    """An upper bound for each of some forms. It is the greatest value seen, or a threshold."""

    def __init__(self, forms: Sequence[Form], thresholds: Sequence[Any]) -> None:
        self.most: dict[Form, Any] = dict.fromkeys(forms, -inf)
        self._thresholds = thresholds
        self._moves = dict.fromkeys(forms, 0)

    def take(self, values: dict[Form, Any], is_guess: bool) -> None:
        """Takes in a state, by the value of each form. Only a solver's guess counts as a move."""
        most = self.most
        for form, value in values.items():
            if value > most[form]:
                self._moves[form] += is_guess
                skipped = (1 << max(self._moves[form] - _PATIENT_MOVES, 0)) - 1
                place = bisect_left(self._thresholds, value) + skipped
                most[form] = self._thresholds[place] if place < len(self._thresholds) else inf

    def telling(self) -> Iterator[tuple[Form, Any]]:
        """Yields the finite bounds, without those on pairs that the ranges imply."""
        for form, most in self.most.items():
            if most < inf and (len(form) == 1 or most < sum(self.most[(part,)] for part in form)):
                yield form, most


class AffineHull:
    """The linear equations that all states so far meet, over some of the numbers."""

    def __init__(self, positions: Sequence[int]) -> None:
        self._positions = positions
        self._rows: list[list[int]] | None = None
        """Each has a factor for each position, and then a constant. Their sum is zero."""

    def take(self, point: Point) -> None:
        values = [*(point[n] for n in self._positions), 1]
        if self._rows is None:
            size = len(self._positions)
            units = ([int(n == m) for m in range(size)] + [-values[n]] for n in range(size))
            self._rows = list(map(_primitive, units))
            return
        errors = [sum(k * x for k, x in zip(row, values, strict=True) if k) for row in self._rows]
        wrong = [n for n, error in enumerate(errors) if error]
        if wrong:
            _, chosen = min((sum(map(bool, self._rows[n])), n) for n in wrong)
            pivot = self._rows[chosen]
            for n in wrong:
                pairs = zip(self._rows[n], pivot, strict=True)
                self._rows[n] = _primitive([x * errors[chosen] - y * errors[n] for x, y in pairs])
            del self._rows[chosen]

    def equations(self) -> Iterator[tuple[Form, int]]:
        for *factors, constant in self._rows or ():
            if max(map(abs, factors)) <= _LARGEST_FACTOR:
                pairs = zip(self._positions, factors, strict=True)
                yield tuple((n, k) for n, k in pairs if k), -constant


def _primitive(row: Sequence[int | Fraction]) -> list[int]:
    scale = lcm(*(x.denominator for x in row))
    whole = [int(x * scale) for x in row]
    divisor = gcd(*whole) or 1
    return [x // divisor for x in whole]
