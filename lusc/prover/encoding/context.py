"""What the rules of all ops share: the reading of numbers, and the record of what can go wrong."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from fractions import Fraction
from math import inf, isfinite, prod
from typing import NamedTuple

from xdsl.dialects.builtin import i1
from xdsl.ir import Attribute

from lus.arrays import Array, dtype_of
from lus.base.types import element_of, shape_of
from lus.diagnostics import Span
from lusc.prover.encoding.values import (
    FORMATS,
    Symbolic,
    VastTensor,
    elements_of,
    is_vast,
    packed,
)
from lusc.prover.logic import terms as t
from lusc.prover.logic.terms import Role, Sort, Term

DIVISION_BY_ZERO = "division by zero"
OVERFLOW = "overflow in a division"
OUT_OF_RANGE = "index out of range"
UNMODELLED = "a fault in an op that is not modelled"


class Stop(NamedTuple):
    """One place, in one instance, at which a run may stop."""

    message: str
    span: Span | None
    when: Term


def bits_of(type: Attribute) -> int:
    return 1 if element_of(type) == i1 else 8 * dtype_of(type).itemsize


@dataclass
class EncodingContext:
    is_ideal: bool
    guard: Term = t.TRUE
    """Whether the op at hand runs in this cycle."""
    span: Span | None = None
    """Where the op at hand is written."""
    stops: list[Stop] = field(default_factory=list)
    poisons: dict[Term, Term] = field(default_factory=dict)
    """For each variable that is the result of a fault, when that happens."""

    def variable(self, role: Role, type: Attribute) -> Term:
        """Makes any scalar of a type. A complex number is a token that no op looks into."""
        element = element_of(type)
        if element == i1:
            return t.variable(role, Sort.BOOL)
        if element in FORMATS:
            if self.is_ideal:
                return t.variable(role, Sort.REAL)
            return t.variable(role, Sort.INT, ~FORMATS[element].infinity, FORMATS[element].nan)
        bounds = (-inf, inf) if self.is_ideal else t.signed_range(bits_of(type))
        return t.variable(role, Sort.INT, *bounds)

    def any_value(self, type: Attribute, role: Role = Role.OPAQUE) -> Symbolic:
        if is_vast(type):
            return VastTensor(shape_of(type), lambda _: self.variable(Role.OPAQUE, type))
        return packed([self.variable(role, type) for _ in range(prod(shape_of(type)))], type)

    def literal(self, array: Array, type: Attribute) -> Symbolic:
        """Makes a constant. An ideal float is its shortest decimal."""

        def term_of(number: Array) -> Term:
            if number.dtype.kind in "bi":
                return t.constant(number.item())
            if element_of(type) in FORMATS and not self.is_ideal:
                return t.constant(FORMATS[element_of(type)].code_of(float(number)))
            if element_of(type) in FORMATS and isfinite(number):
                return t.constant(Fraction(str(number)))
            return self.variable(Role.OPAQUE, type)

        def read(index: Sequence[Term]) -> Term:
            place = tuple(n.value for n in index)
            sizes = zip(index, array.shape, strict=True)
            is_known = all(n.is_constant and 0 <= n.value < size for n, size in sizes)
            return term_of(array[place]) if is_known else self.variable(Role.OPAQUE, type)

        if is_vast(type):
            return VastTensor(shape_of(type), read)
        return packed(map(term_of, array.reshape(-1)), type)

    def choose(self, condition: Term, x: Symbolic, y: Symbolic, type: Attribute) -> Symbolic:
        if condition.is_constant or x is y:
            return x if condition.value else y
        if is_vast(type):
            return self.any_value(type)
        pairs = zip(elements_of(x), elements_of(y), strict=True)
        return packed([t.ite(condition, *pair) for pair in pairs], type)

    def choose_each(
        self,
        condition: Term,
        xs: Sequence[Symbolic],
        ys: Sequence[Symbolic],
        types: Sequence[Attribute],
    ) -> list[Symbolic]:
        return [self.choose(condition, *row) for row in zip(xs, ys, types, strict=True)]

    @contextmanager
    def under(self, condition: Term) -> Iterator[None]:
        """Has what follows run only where a condition holds."""
        outer = self.guard
        self.guard = t.and_(outer, condition)
        try:
            yield
        finally:
            self.guard = outer

    def roughly(self, nominal: Symbolic, type: Attribute) -> Symbolic:
        """Makes a value that a proof takes to be any, and a search to be `nominal`."""
        if self.is_ideal:
            return nominal
        return self.choose(t.variable(Role.ROUGH, Sort.BOOL), self.any_value(type), nominal, type)

    def stop(self, message: str, when: Term) -> None:
        self.stops.append(Stop(message, self.span, t.and_(self.guard, when)))

    def may_stop(self) -> None:
        self.stop(UNMODELLED, t.variable(Role.OPAQUE, Sort.BOOL))

    def unless(self, when: Term, message: str, result: Symbolic, type: Attribute) -> Symbolic:
        """Gives the result of an op that has none `when` it faults."""
        if when is t.FALSE:
            return result
        if self.is_ideal:
            return self.choose(when, self.any_value(type, Role.OPEN), result, type)
        self.stop(message, when)
        poison = self.any_value(type, Role.POISON)
        self.poisons |= dict.fromkeys(elements_of(poison), self.stops[-1].when)
        return self.choose(when, poison, result, type)
