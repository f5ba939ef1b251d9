"""The scalar ops on floats, as the ideal reading has them: on rationals, with no NaN."""

from collections.abc import Sequence
from fractions import Fraction

from xdsl.ir import Operation

from lus.upstream.attributes import integer_of
from lusc.prover.encoding.context import EncodingContext
from lusc.prover.encoding.floats import by_predicate
from lusc.prover.encoding.integers import IntegerRules, signed
from lusc.prover.logic import terms as t
from lusc.prover.logic.terms import Role, Term

_ZERO = t.constant(Fraction(0))
_HALF = t.constant(Fraction(1, 2))


def _ceiling(x: Term) -> Term:
    return t.negate(t.floor(t.negate(x)))


def _truncated(x: Term) -> Term:
    return t.ite(t.less(x, _ZERO), _ceiling(x), t.floor(x))


def _half_away(x: Term) -> Term:
    return t.ite(t.less(x, _ZERO), _ceiling(t.subtract(x, _HALF)), t.floor(t.add(x, _HALF)))


def _half_even(x: Term) -> Term:
    up = t.floor(t.add(x, _HALF))
    is_even = t.equal(t.modulo(up, t.constant(2)), t.ZERO)
    return t.ite(is_even, up, _ceiling(t.subtract(x, _HALF)))


_TO_WHOLE = {
    "floor": t.floor,
    "ceil": _ceiling,
    "trunc": _truncated,
    "round": _half_away,
    "roundeven": _half_even,
}
_PLAIN = {
    "addf": t.add,
    "subf": t.subtract,
    "mulf": t.multiply,
    "negf": t.negate,
    "absf": t.absolute,
    "fma": lambda x, y, z: t.add(t.multiply(x, y), z),
    "copysign": lambda x, y: t.ite(t.less(y, _ZERO), t.negate(t.absolute(x)), t.absolute(x)),
    **dict.fromkeys(("maximumf", "maxnumf"), lambda x, y: t.ite(t.at_most(x, y), y, x)),
    **dict.fromkeys(("minimumf", "minnumf"), lambda x, y: t.ite(t.at_most(x, y), x, y)),
    **dict.fromkeys(("extf", "truncf"), lambda x: x),
    **dict.fromkeys(("isnan", "isinf"), lambda _: t.FALSE),
    "isfinite": lambda _: t.TRUE,
    "sitofp": lambda x: t.to_real(signed(x)),
}


class RealRules:
    def __init__(self, context: EncodingContext, integers: IntegerRules) -> None:
        self._context = context
        self._integers = integers
        self._by_zero: dict[Term, Term] = {}

    def apply(self, op: Operation, operands: Sequence[Term]) -> list[Term] | None:
        """Gives an op's results for one element, or `None` if it is not modelled."""
        name = op.name.partition(".")[2]
        type = op.results[0].type
        match name, *operands:
            case _ if name in _PLAIN:
                return [_PLAIN[name](*operands)]
            case _, x if name in _TO_WHOLE:
                return [t.to_real(_TO_WHOLE[name](x))]
            case "cmpf", x, y:
                order = (t.less(x, y), t.equal(x, y), t.less(y, x))
                return [by_predicate(integer_of(op, "predicate"), *order, is_nan=t.FALSE)]
            case "divf", x, y:
                is_zero = t.equal(y, _ZERO)
                anything = self._by_zero.setdefault(x, self._context.variable(Role.OPEN, type))
                return [t.ite(is_zero, anything, t.quotient(x, t.ite(is_zero, t.like(1, y), y)))]
            case "uitofp", x:
                return [t.to_real(self._integers.unsigned(x, op.operands[0].type))]
            case "fptosi" | "fptoui", x:
                whole = t.floor(x) if x.op == "to_real" else _truncated(x)
                if name == "fptoui":
                    whole = t.ite(t.less(whole, t.ZERO), t.ZERO, whole)
                return [self._integers.fitted(whole, type)]
            case _:
                return None
