"""Computes terms in exact arithmetic, with no solver."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any

from lusc.prover.logic.terms import Number, Role, Sort, Term, meaning
from lusc.prover.logic.walking import subterms

Valuation = dict[Term, Any]
"""Each value is a `Number`, or `None` where it is not known."""

Trace = list[Valuation]
"""For each cycle, the variables that are no states. One that is left out has its `plain_value`."""


def plain_value(variable: Term, wish: int = 0) -> Number:
    """Gives the value nearest to `wish` that a variable can take. A flag is false."""
    if variable.sort is Sort.INT:
        return int(min(max(wish, variable.low), variable.high))
    return False if variable.sort is Sort.BOOL else Fraction(wish)


class Calculator:
    """Computes some terms, again and again."""

    def __init__(self, roots: Iterable[Term]) -> None:
        terms = subterms(roots)
        self.variables = [term for term in terms if term.op == "variable"]
        self._start: Valuation = {term: term.value for term in terms if term.is_constant}
        self._start |= {variable: plain_value(variable) for variable in self.variables}
        self._steps = [(t, meaning(t.op, t.value), t.args) for t in terms if t.args]

    def __len__(self) -> int:
        return len(self._steps)

    def run(self, given: Mapping[Term, Any]) -> Valuation:
        """Gives the value of every subterm."""
        values = {**self._start, **given}
        read = values.__getitem__
        for term, function, args in self._steps:
            values[term] = function(*map(read, args))
        return values

    def run_warily(self, given: Mapping[Term, Any]) -> Valuation:
        """As `run`, but what depends on an opaque value or on a fault is `None`."""
        values = {**self._start, **given}
        values |= {v: None for v in self.variables if v.role in (Role.OPAQUE, Role.POISON)}
        for term, function, args in self._steps:
            operands = [values[arg] for arg in args]
            values[term] = _despite(term.op, operands) if None in operands else function(*operands)
        return values


def _despite(op: str, operands: list[Any]) -> Any:
    """Gives the result that holds whatever the unknown operands are, if there is one."""
    if op == "ite":
        condition, x, y = operands
        if condition is None:
            return x if x == y else None
        return x if condition else y
    if op == "and" and False in operands:
        return False
    return True if op == "or" and True in operands else None
