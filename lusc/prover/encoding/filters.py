"""Finds the float arithmetic that a block of cycles may regroup: see docs/blocks.md.

It takes in more than the compiler does: all linear ops that are joined to a loop that decays.
"""

from collections.abc import Mapping, Sequence
from math import isfinite
from typing import Any

import networkx as nx
import numpy as np

from lusc.prover.logic import terms as t
from lusc.prover.logic.floats import Format
from lusc.prover.logic.terms import Role, Sort, Term

_Factors = list[tuple[Term, float]]
_LARGEST_LOOP = 200
"""A loop of more terms is taken to decay."""


class LinearOps:
    def __init__(self) -> None:
        self._factors: dict[Term, _Factors] = {}
        """For the result of each linear op, the factor of each operand that is no constant."""
        self._formats: dict[Term, Format] = {}

    def note(self, name: str, format: Format, operands: Sequence[Term], result: Term) -> None:
        factors = _factors_of(name, format, operands)
        if factors and not result.is_constant:
            self._factors[result] = [(x, factor) for x, factor in factors if not x.is_constant]
            self._formats[result] = format

    def regrouped(self, nexts: Mapping[Term, Term]) -> dict[Term, Term]:
        """Maps each result that may be regrouped to a term that a proof takes to be any float."""
        graph: nx.DiGraph[Term] = nx.DiGraph()
        delays = {state: [(term, 1.0)] for state, term in nexts.items() if self._factors}
        factors = self._factors | delays
        for result, operands in factors.items():
            graph.add_edges_from((x, result) for x, _ in operands if x in factors)
        loops = (list(loop) for loop in nx.strongly_connected_components(graph) if len(loop) > 1)
        decaying = {loop[0] for loop in loops if _decays(loop, factors, nexts)}
        groups = (g for g in nx.weakly_connected_components(graph) if not g.isdisjoint(decaying))
        return {x: self._rough(x) for group in groups for x in group if x in self._formats}

    def _rough(self, nominal: Term) -> Term:
        format = self._formats[nominal]
        anything = t.variable(Role.OPAQUE, Sort.INT, ~format.infinity, format.nan)
        return t.ite(t.variable(Role.ROUGH, Sort.BOOL), anything, nominal)


def _factors_of(name: str, format: Format, operands: Sequence[Term]) -> _Factors:
    match name, *operands:
        case "addf" | "subf", x, y:
            return [(x, 1.0), (y, 1.0 if name == "addf" else -1.0)]
        case "negf", x:
            return [(x, -1.0)]
        case "mulf" | "fma", x, y, *addends if x.is_constant or y.is_constant:
            factor, stream = (x, y) if x.is_constant else (y, x)
            return [(stream, format.value_of(factor.value)), *((z, 1.0) for z in addends)]
        case "divf", x, y if y.is_constant and format.value_of(y.value):
            return [(x, 1 / format.value_of(y.value))]
        case _:
            return []


def _decays(loop: list[Term], factors: Mapping[Term, _Factors], nexts: Mapping[Term, Term]) -> bool:
    """Tells whether all poles of a loop lie inside the unit circle."""
    if len(loop) > _LARGEST_LOOP:
        return True
    states = [term for term in loop if term in nexts]
    rows: dict[Term, Any] = dict(zip(states, np.eye(len(states)), strict=True))
    with np.errstate(all="ignore"):
        for term in filter(set(loop).__contains__, factors):  # Each comes after its operands.
            if term not in rows:
                rows[term] = sum(rows[x] * factor for x, factor in factors[term] if x in rows)
    matrix = np.array([rows[nexts[state]] for state in states])
    return all(map(isfinite, matrix.flat)) and max(abs(np.linalg.eigvals(matrix))) < 1
