"""Walks over terms: what they are made of, and what they become when parts are replaced."""

from collections.abc import Callable, Iterable, Mapping

from lusc.prover.logic import terms as t
from lusc.prover.logic.terms import Term

_BUILDERS: dict[str, Callable[..., Term]] = {
    "not": t.not_,
    "and": t.and_,
    "or": t.or_,
    "ite": t.ite,
    "=": t.equal,
    "<=": t.at_most,
    "+": t.add,
    "*": t.multiply,
    "/": t.quotient,
    "div": t.floor_divide,
    "mod": t.modulo,
    "to_int": t.floor,
    "to_real": t.to_real,
}


def rebuilt(term: Term, args: tuple[Term, ...]) -> Term:
    if args == term.args:
        return term
    if term.op in _BUILDERS:
        return _BUILDERS[term.op](*args)
    if term.op == "wrap":
        return t.wrap(args[0], term.value)
    return t.rounding(term.value, *args) if term.op == "float" else t.bitwise(term.op, *args)


def subterms(roots: Iterable[Term]) -> list[Term]:
    """Lists all that the roots are made of, each after its own parts."""
    done: dict[Term, None] = {}
    stack = list(roots)[::-1]
    while stack:
        missing = [arg for arg in stack[-1].args if arg not in done]
        if missing:
            stack += missing
        else:
            done[stack.pop()] = None
    return list(done)


def variables_in(roots: Iterable[Term]) -> list[Term]:
    return [term for term in subterms(roots) if term.op == "variable"]


def substituted(roots: Iterable[Term], replacements: Mapping[Term, Term]) -> dict[Term, Term]:
    """Maps each subterm to what the replacements make of it."""
    new: dict[Term, Term] = {}
    for term in subterms(roots):
        new[term] = replacements.get(term) or rebuilt(term, tuple([new[x] for x in term.args]))
    return new


def is_linear(term: Term) -> bool:
    """Tells whether a term's own operator belongs to linear arithmetic."""
    if term.op == "*":
        return term.args[0].is_constant
    if term.op in ("/", "div", "mod"):
        return term.args[1].is_constant
    return term.op not in ("float", "bvand", "bvor", "bvxor")
