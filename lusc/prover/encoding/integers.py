"""The scalar ops on integers and truth values. An integer is held as its signed value."""

from collections.abc import Callable, Sequence
from functools import partial, reduce

from xdsl.dialects.builtin import i1
from xdsl.ir import Attribute, Operation

from lus.base.types import element_of
from lus.upstream.attributes import integer_of
from lusc.prover.encoding.context import DIVISION_BY_ZERO, OVERFLOW, EncodingContext, bits_of
from lusc.prover.logic import terms as t
from lusc.prover.logic.terms import Role, Sort, Term

_ON_FLAGS: dict[str, Callable[[Term, Term], Term]] = {
    "andi": t.and_,
    "ori": t.or_,
    "xori": lambda x, y: t.not_(t.equal(x, y)),
    "maxui": t.or_,
    "minui": t.and_,
}
_RING = {"addi": t.add, "subi": t.subtract, "muli": t.multiply}
_BITWISE = {"andi": "bvand", "ori": "bvor", "xori": "bvxor"}
_DIVISIONS = ("divsi", "divui", "remsi", "remui", "floordivsi", "ceildivsi", "ceildivui")
_ORDERS: list[Callable[[Term, Term], Term]] = [
    t.less,
    t.at_most,
    lambda x, y: t.less(y, x),
    lambda x, y: t.at_most(y, x),
]
"""In the order of `arith.cmpi`'s predicates, which have them signed and then unsigned."""


def signed(x: Term) -> Term:
    """Reads an integer as signed. A true `i1` is -1."""
    return t.ite(x, t.constant(-1), t.ZERO) if x.sort is Sort.BOOL else x


class IntegerRules:
    def __init__(self, context: EncodingContext) -> None:
        self._context = context
        self._by_zero: dict[tuple[str, Term], Term] = {}

    def unsigned(self, x: Term, type: Attribute) -> Term:
        if x.sort is Sort.BOOL:
            return t.ite(x, t.ONE, t.ZERO)
        span = t.constant(1 << bits_of(type))
        if self._context.is_ideal:
            return t.ite(t.less(x, t.ZERO), t.modulo(x, span), x)
        return t.ite(t.less(x, t.ZERO), t.add(x, span), x)

    def fitted(self, x: Term, type: Attribute) -> Term:
        """Makes an exact result a value of its type."""
        if element_of(type) == i1:
            return t.equal(t.modulo(x, t.constant(2)), t.ONE)
        return x if self._context.is_ideal else t.wrap(x, bits_of(type))

    def apply(self, op: Operation, operands: Sequence[Term]) -> list[Term] | None:
        """Gives an op's results for one element, or `None` if it is not modelled."""
        name = op.name.partition(".")[2]
        type = element_of(op.operands[0].type)
        if name == "cmpi":
            return [self._compare(integer_of(op, "predicate"), type, *operands)]
        if type == i1 and name in _ON_FLAGS:
            return [_ON_FLAGS[name](*operands)]
        is_unsigned = name.endswith(("ui", "ui_extended"))
        numbers = [self.unsigned(x, type) if is_unsigned else signed(x) for x in operands]
        if name in _DIVISIONS:
            return [self._divide(name, type, *numbers)]
        if name.endswith("_extended"):
            return self._extended(name, type, *numbers)
        if name in ("shli", "shrsi", "shrui"):
            return [self._shift(name, type, numbers[0], self.unsigned(operands[1], type))]
        exact = self._exact(name, bits_of(type), *numbers)
        return None if exact is None else [self.fitted(exact, op.results[0].type)]

    def _exact(self, name: str, bits: int, x: Term, y: Term = t.ZERO) -> Term | None:
        match name:
            case "addi" | "subi" | "muli":
                return _RING[name](x, y)
            case "xori" if y.value == -1:
                return t.subtract(y, x)
            case "andi" | "ori" | "xori":
                return t.bitwise(_BITWISE[name], t.wrap(x, bits), t.wrap(y, bits))
            case "maxsi" | "maxui":
                return t.ite(t.at_most(x, y), y, x)
            case "minsi" | "minui":
                return t.ite(t.at_most(x, y), x, y)
            case "absi":
                return t.absolute(x)
            case "extsi" | "extui" | "trunci" | "index_cast" | "index_castui":
                return x
            case "ctpop":
                shifted = (t.floor_divide(x, t.constant(1 << n)) for n in range(bits))
                return reduce(t.add, (t.modulo(each, t.constant(2)) for each in shifted))
            case "ctlz":
                tests = [t.between(0, x, (1 << n) - 1) for n in range(bits)]
                return reduce(t.add, (t.ite(test, t.ONE, t.ZERO) for test in tests))
            case "cttz":
                rests = [t.modulo(x, t.constant(2 << n)) for n in range(bits)]
                return reduce(t.add, (t.ite(t.equal(r, t.ZERO), t.ONE, t.ZERO) for r in rests))
            case _:
                return None

    def _compare(self, predicate: int, type: Attribute, x: Term, y: Term) -> Term:
        if predicate < 2:
            return t.not_(t.equal(x, y)) if predicate else t.equal(x, y)
        is_unsigned, order = divmod(predicate - 2, len(_ORDERS))
        read = partial(self.unsigned, type=type) if is_unsigned else signed
        return _ORDERS[order](read(x), read(y))

    def _shift(self, name: str, type: Attribute, x: Term, amount: Term) -> Term:
        def by(places: int) -> Term:
            move = t.multiply if name == "shli" else t.floor_divide
            return self.fitted(move(x, t.constant(1 << places)), type)

        bits = bits_of(type)
        result = by(bits)
        if self._context.is_ideal:
            result = self._context.variable(Role.OPAQUE, type)
        for places in range(int(max(amount.low, 0)), int(min(amount.high + 1, bits))):
            result = t.ite(t.equal(amount, t.constant(places)), by(places), result)
        return result

    def _extended(self, name: str, type: Attribute, x: Term, y: Term) -> list[Term]:
        bits = bits_of(type)
        exact = t.add(x, y) if name == "addui_extended" else t.multiply(x, y)
        high = t.floor_divide(exact, t.constant(1 << bits))
        low = self.fitted(t.wrap(exact, bits), type)
        return [low, t.less(t.ZERO, high) if name == "addui_extended" else self.fitted(high, type)]

    def _divide(self, name: str, type: Attribute, x: Term, y: Term) -> Term:
        context = self._context
        is_zero = t.equal(y, t.ZERO)
        result = self.fitted(_divided(name, x, y, t.ite(is_zero, t.ONE, t.absolute(y))), type)
        if context.is_ideal:  # As in SMT-LIB, equal dividends give equal results.
            anything = self._by_zero.setdefault((name, x), context.variable(Role.OPEN, type))
            return t.ite(is_zero, anything, result)
        checked = context.unless(is_zero, DIVISION_BY_ZERO, result, type)
        if name.endswith("divsi"):
            lowest = t.constant(t.signed_range(bits_of(type))[0])
            overflows = t.and_(t.equal(x, lowest), t.equal(y, t.constant(-1)))
            checked = context.unless(overflows, OVERFLOW, checked, type)
        assert isinstance(checked, Term)
        return checked


def _divided(name: str, x: Term, y: Term, size: Term) -> Term:
    """Derives every kind of division from the floor of `x / size`, where `size` is that of `y`."""
    rest = t.modulo(x, size)
    is_inexact = t.not_(t.equal(rest, t.ZERO))
    is_negative = t.less(y, t.ZERO)
    if name.startswith("floor"):
        goes_up = t.and_(is_inexact, is_negative)
    elif name.startswith("ceil"):
        goes_up = t.and_(is_inexact, t.not_(is_negative))
    else:
        goes_up = t.and_(is_inexact, t.less(x, t.ZERO))
    if name.startswith("rem"):
        return t.ite(goes_up, t.subtract(rest, size), rest)
    floor = t.floor_divide(x, size)
    quotient = t.ite(goes_up, t.add(floor, t.ONE), floor)
    return t.ite(is_negative, t.negate(quotient), quotient)
