"""Finds the float arithmetic that a block of cycles may regroup: see docs/blocks.md.

It takes in more than the compiler does: all linear ops that are joined to a loop that decays,
on any clock and under any reset. A factor that no input or state decides counts as static.
"""

from collections.abc import Collection, Mapping, Sequence
from math import isfinite, nan
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from lusc.prover.logic import terms as t
from lusc.prover.logic.floats import Format
from lusc.prover.logic.terms import Role, Sort, Term
from lusc.prover.logic.walking import subterms

_Factors = list[tuple[Term, float]]
"""Operands, each with its factor, which is NaN if it is not known."""
_LARGEST_LOOP = 200
"""A loop of more terms is taken to decay."""
_SLOWEST = 1 - 1e-9
"""Of the poles that decay. An integrator's may come out just under 1."""


class _Op(NamedTuple):
    name: str
    format: Format
    operands: Sequence[Term]


class LinearOps:
    def __init__(self) -> None:
        self._ops: dict[Term, _Op] = {}
        """By result."""
        self._merges: dict[Term, Sequence[Term]] = {}
        """For each result of a branch on a clock, the values that it may have."""

    def note(self, name: str, format: Format, operands: Sequence[Term], result: Term) -> None:
        if not result.is_constant:
            self._ops[result] = _Op(name, format, operands)

    def note_merge(self, sides: Sequence[Term], result: Term) -> None:
        if result not in sides:
            self._merges[result] = sides

    def regrouped(self, nexts: Mapping[Term, Term]) -> dict[Term, Term]:
        """Maps each result that may be regrouped to a term that a proof takes to be any float."""
        if not self._ops:
            return {}
        terms = subterms([*self._ops, *nexts.values()])
        streams: set[Term] = set()
        for term in terms:
            if term.role in (Role.STATE, Role.INPUT) or not streams.isdisjoint(term.args):
                streams.add(term)
        linear = {x: found for x, op in self._ops.items() if (found := _factors_of(op, streams))}
        choices = {x: sides for x in terms if x not in self._ops and (sides := self._sides_of(x))}
        choices |= {state: [term] for state, term in nexts.items()}

        graph: nx.DiGraph[Term] = nx.DiGraph()
        graph.add_edges_from((x, result) for result in linear for x, _ in linear[result])
        graph.add_edges_from((x, result) for result in choices for x in choices[result])
        graph.remove_nodes_from([x for x in graph if x not in linear and x not in choices])
        loops = (loop for loop in nx.strongly_connected_components(graph) if len(loop) > 1)
        decaying = {
            next(iter(loop))
            for loop in loops
            if not loop.isdisjoint(linear) and _decays(loop, linear, choices)
        }
        groups = (g for g in nx.weakly_connected_components(graph) if not g.isdisjoint(decaying))
        return {x: self._rough(x) for group in groups for x in group if x in linear}

    def _sides_of(self, term: Term) -> Sequence[Term]:
        """Looks through what a clock or a reset makes of a value."""
        if term in self._merges:
            return self._merges[term]
        may_be_reset = term.op == "ite" and term.args[2].role is Role.STATE
        return term.args[1:] if may_be_reset else ()

    def _rough(self, nominal: Term) -> Term:
        format = self._ops[nominal].format
        anything = t.variable(Role.OPAQUE, Sort.INT, ~format.infinity, format.nan)
        return t.ite(t.variable(Role.ROUGH, Sort.BOOL), anything, nominal)


def _factors_of(op: _Op, streams: Collection[Term]) -> _Factors:
    def value(x: Term) -> float:
        return op.format.value_of(x.value) if x.is_constant else nan

    match op.name, *op.operands:
        case "addf" | "subf", x, y:
            return [(x, 1.0), (y, 1.0 if op.name == "addf" else -1.0)]
        case "negf", x:
            return [(x, -1.0)]
        case "mulf" | "fma", x, y, *addends if x not in streams or y not in streams:
            pairs = (pair for pair in ((x, y), (y, x)) if pair[1] not in streams)
            return [*((z, value(factor)) for z, factor in pairs), *((z, 1.0) for z in addends)]
        case "divf", x, y if y not in streams and value(y):
            return [(x, 1 / value(y))]
        case _:
            return []


def _decays(
    loop: set[Term], linear: Mapping[Term, _Factors], choices: Mapping[Term, Sequence[Term]]
) -> bool:
    """Tells whether all poles of a loop may lie inside the unit circle.

    A choice counts as the mean of its sides. Between ticks that keeps such poles inside.
    """
    if len(loop) > _LARGEST_LOOP:
        return True
    factors: dict[Term, _Factors] = {}
    for term in loop:
        sides = [x for x in choices.get(term, ()) if x in loop]
        operands = linear.get(term) or [(x, 1 / len(sides)) for x in sides]
        factors[term] = [(x, factor) for x, factor in operands if x in loop]
    states = [term for term in loop if term.role is Role.STATE]
    rows: dict[Term, Any] = dict(zip(states, np.eye(len(states)), strict=True))
    order = nx.DiGraph((x, term) for term in loop - set(states) for x, _ in factors[term])
    if not nx.is_directed_acyclic_graph(order):
        return True
    with np.errstate(all="ignore"):
        for term in nx.topological_sort(order):
            if term not in rows:
                rows[term] = sum(rows[x] * factor for x, factor in factors[term])
    matrix = np.array([rows[choices[state][0]] for state in states])
    return not all(map(isfinite, matrix.flat)) or max(abs(np.linalg.eigvals(matrix))) < _SLOWEST
