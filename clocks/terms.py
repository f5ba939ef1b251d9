"""Clocks while they are being inferred, and their unification.

A term is a chain of `On` that ends in `BASE` or a variable. So unifying two terms binds at most
one variable, as its last act, and a failure leaves nothing half done.
"""

from dataclasses import dataclass

from xdsl.ir import Operation, SSAValue

from clocks.clock import Clock
from lus.base import limits
from lus.base.cases import Case


class Base:
    pass


BASE = Base()


@dataclass(eq=False, slots=True)
class On:
    parent: "Term"
    case: Case[SSAValue]
    origin: Operation
    """The op that speaks of this subclock."""


@dataclass(eq=False, slots=True)
class ClockVariable:
    link: "ClockVariable | None" = None
    binding: On | Base | None = None
    cause: Operation | None = None
    """The op that settled `binding`."""

    def root(self) -> "ClockVariable":
        variable = self
        while variable.link is not None:
            variable.link = variable.link.link or variable.link
            variable = variable.link
        return variable


Term = Base | On | ClockVariable


class TooDeep(Exception):
    """A clock is nested past the limit."""


def head(term: Term) -> Term:
    """The term itself, or what its variable stands for."""
    if isinstance(term, ClockVariable):
        root = term.root()
        return root.binding or root
    return term


def unify(left: Term, right: Term, cause: Operation) -> bool:
    while (left := head(left)) is not (right := head(right)):
        if isinstance(left, ClockVariable):
            return _bind(left, right, cause)
        if isinstance(right, ClockVariable):
            return _bind(right, left, cause)
        if isinstance(left, Base) or isinstance(right, Base):
            return False
        if left.case != right.case:
            return False
        left, right = left.parent, right.parent
    return True


def _bind(variable: ClockVariable, term: Term, cause: Operation) -> bool:
    if isinstance(term, ClockVariable):
        variable.link = term
    elif _chain(term)[1] is variable:
        return False
    else:
        variable.binding = term
        variable.cause = cause
    return True


def _chain(term: Term) -> tuple[list[On], Term]:
    links: list[On] = []
    while isinstance(term := head(term), On):
        if len(links) == limits.CLOCK_DEPTH:
            raise TooDeep
        links.append(term)
        term = term.parent
    return links, term


class Resolver:
    """Turns terms into clocks. What stayed unconstrained is `base`."""

    def __init__(self) -> None:
        self.base = Clock()
        self._known: dict[On, Clock] = {}

    def __call__(self, term: Term) -> Clock:
        term = head(term)
        if not isinstance(term, On):
            return self.base
        if term not in self._known:
            clock = self.base
            for link in reversed(_chain(term)[0]):
                clock = clock.on(link.case)
            self._known[term] = clock
        return self._known[term]
