"""The scalar ops on floats, with every result that some back end or target may give."""

from collections.abc import Sequence
from fractions import Fraction
from math import isfinite
from typing import NamedTuple

from xdsl.ir import Attribute, Operation

from lus.base.types import element_of
from lus.upstream.attributes import integer_of
from lusc.prover.encoding.context import EncodingContext, bits_of
from lusc.prover.encoding.filters import LinearOps
from lusc.prover.encoding.integers import IntegerRules, signed
from lusc.prover.encoding.values import FORMATS
from lusc.prover.logic import terms as t
from lusc.prover.logic.floats import FloatOp, Format
from lusc.prover.logic.terms import Role, Sort, Term

_MINUS_ZERO = t.constant(-1)


class _Product(NamedTuple):
    x: Term
    y: Term
    when: Term = t.TRUE


def by_predicate(predicate: int, less: Term, equal: Term, greater: Term, is_nan: Term) -> Term:
    """Gives the result of an `arith.cmpf`, from how its operands lie unless one is a NaN."""
    is_unordered, relation = divmod(predicate, 7)
    if predicate in (0, 15):
        return t.constant(predicate == 15)
    if predicate in (7, 14):
        return is_nan if predicate == 14 else t.not_(is_nan)
    ordered = [equal, greater, t.not_(less), less, t.not_(greater), t.not_(equal)][relation - 1]
    return t.or_(is_nan, ordered) if is_unordered else t.and_(t.not_(is_nan), ordered)


def _choice() -> Term:
    return t.variable(Role.CHOICE, Sort.BOOL)


def _is_nan(x: Term, format: Format) -> Term:
    return t.at_most(t.constant(format.nan), x)


def _is_negative(x: Term) -> Term:
    return t.less(x, t.ZERO)


def _flipped(x: Term) -> Term:
    return t.subtract(_MINUS_ZERO, x)


def _negated(x: Term, format: Format) -> Term:
    return t.ite(_is_nan(x, format), x, _flipped(x))


def _magnitude(x: Term) -> Term:
    return t.ite(_is_negative(x), _flipped(x), x)


def _less(x: Term, y: Term) -> Term:
    """Compares floats that are not NaN. The two zeros are equal."""
    are_zeros = t.and_(t.equal(x, _MINUS_ZERO), t.equal(y, t.ZERO))
    return t.and_(t.less(x, y), t.not_(are_zeros))


def _flushed(x: Term, greatest: int) -> Term:
    """Lets a float whose size is at most the code `greatest` become zero."""
    if x.is_constant and x.value in (0, -1):
        return x
    flushes = t.and_(t.between(~greatest, x, greatest), _choice())
    return t.ite(flushes, t.ite(_is_negative(x), _MINUS_ZERO, t.ZERO), x)


def _rounded(name: str, source: Format, result: Format, *operands: Term) -> Term:
    read = (_flushed(x, source.least_normal - 1) for x in operands)
    # A processor may flush what would have rounded up to the least normal number.
    return _flushed(t.rounding(FloatOp(name, source, result), *read), result.least_normal)


def _is_exact(format: Format, x: Term, y: Term, product: Term) -> bool:
    """Tells whether a product is of constants and loses nothing, so that fusing it is no change."""
    if not (x.is_constant and y.is_constant and product.is_constant):
        return False
    a, b, c = (format.value_of(each.value) for each in (x, y, product))
    if not (isfinite(a) and isfinite(b)):
        return True
    return isfinite(c) and Fraction(a) * Fraction(b) == c


class FloatRules:
    def __init__(self, context: EncodingContext, integers: IntegerRules) -> None:
        self._context = context
        self._integers = integers
        self._products: dict[Term, list[_Product]] = {}
        """For a term, the products that it may be. A sum may take one in unrounded."""
        self.linear = LinearOps()

    def apply(self, op: Operation, operands: Sequence[Term]) -> list[Term] | None:
        """Gives an op's results for one element, or `None` if it is not modelled."""
        name = op.name.partition(".")[2]
        source = element_of(op.operands[0].type)
        target = element_of(op.results[0].type)
        if name == "bitcast" and source in FORMATS and target in FORMATS:
            return list(operands) if source == target else None
        if source not in FORMATS or (target not in FORMATS and name.startswith(("fpto", "bit"))):
            return [self._across(name, source, target, operands[0])]
        format = FORMATS[source]
        if name == "cmpf":
            x, y = operands
            less = _less(x, y)
            greater = _less(y, x)
            is_nan = t.or_(_is_nan(x, format), _is_nan(y, format))
            equal = t.not_(t.or_(less, greater))
            return [by_predicate(integer_of(op, "predicate"), less, equal, greater, is_nan)]
        if name in ("extf", "truncf"):
            return [_rounded("convert", format, FORMATS[target], *operands)]
        result = self._exact(name, format, *operands) or self._arithmetic(name, format, operands)
        if result is None:
            return None
        if format.bits < 32 and name in ("addf", "subf", "mulf", "divf", "fma", "sqrt"):
            result = self._roughly(result, target)  # These are computed in a wider type.
        self.linear.note(name, format, operands, result)
        return [result]

    def note_merge(self, test: Term, x: Term, y: Term, result: Term) -> None:
        """Follows two values out of a branch, whose ends the compiler may put elsewhere."""
        self.linear.note_merge((x, y), result)
        for side, is_taken in ((x, test), (y, t.not_(test))) if result not in (x, y) else ():
            products = self._products_of(side)
            self._note_products(
                result, [p._replace(when=t.and_(is_taken, p.when)) for p in products]
            )

    def _roughly(self, nominal: Term, type: Attribute) -> Term:
        rough = self._context.roughly(nominal, type)
        assert isinstance(rough, Term)
        return rough

    def _exact(self, name: str, format: Format, x: Term, y: Term = t.ZERO, *_: Term) -> Term | None:
        infinity = t.constant(format.infinity)
        match name:
            case "negf":
                result = _negated(x, format)
                self._note_products(result, self._negated_products(x, format))
                return result
            case "absf":
                return _magnitude(x)
            case "copysign":  # The sign of a NaN is not modelled.
                flips = t.ite(_is_nan(y, format), _choice(), _is_negative(y))
                return t.ite(flips, _negated(_magnitude(x), format), _magnitude(x))
            case "maximumf" | "minimumf" | "maxnumf" | "minnumf":
                takes_y = t.at_most(x, y) if name.startswith("max") else t.at_most(y, x)
                for_nan_x, for_nan_y = (y, x) if name.endswith("numf") else (x, y)
                chosen = t.ite(_is_nan(y, format), for_nan_y, t.ite(takes_y, y, x))
                return t.ite(_is_nan(x, format), for_nan_x, chosen)
            case "isnan":
                return _is_nan(x, format)
            case "isinf":
                return t.equal(_magnitude(x), infinity)
            case "isfinite":
                return t.less(_magnitude(x), infinity)
            case "isnormal":
                return t.between(format.least_normal, _magnitude(x), format.infinity - 1)
            case "floor" | "ceil" | "trunc" | "round" | "roundeven":
                return t.rounding(FloatOp(name, format, format), x)
            case _:
                return None

    def _arithmetic(self, name: str, format: Format, operands: Sequence[Term]) -> Term | None:
        match name, *operands:
            case "addf", x, y:
                return self._sum(format, x, y, self._products_of(y))
            case "subf", x, y:
                return self._sum(format, x, _negated(y, format), self._negated_products(y, format))
            case "mulf", x, y:
                result = _rounded("mul", format, format, x, y)
                if not _is_exact(format, x, y, result):  # The compiler may not see a constant.
                    self._note_products(result, [_Product(x, y)])
                return result
            case "fma", x, y, z:
                product = _rounded("mul", format, format, x, y)
                apart = _rounded("add", format, format, product, z)
                return t.ite(_choice(), apart, _rounded("fma", format, format, x, y, z))
            case "divf" | "sqrt", *_:
                return _rounded(name.removesuffix("f"), format, format, *operands)
            case _:
                return None

    def _note_products(self, x: Term, products: Sequence[_Product]) -> None:
        if products:
            self._products[x] = list(dict.fromkeys([*self._products_of(x), *products]))

    def _products_of(self, x: Term) -> list[_Product]:
        return self._products.get(x, [])

    def _negated_products(self, x: Term, format: Format) -> list[_Product]:
        return [p._replace(x=_negated(p.x, format)) for p in self._products_of(x)]

    def _sum(self, format: Format, x: Term, y: Term, in_y: Sequence[_Product]) -> Term:
        total = _rounded("add", format, format, x, y)
        for products, addend in ((self._products_of(x), y), (in_y, x)):
            for product in products:
                fused = _rounded("fma", format, format, product.x, product.y, addend)
                total = t.ite(t.and_(product.when, _choice()), fused, total)
        return total

    def _across(self, name: str, source: Attribute, target: Attribute, x: Term) -> Term:
        """Converts between a float and an integer."""
        integers = self._integers
        if name in ("sitofp", "uitofp"):
            number = signed(x) if name == "sitofp" else integers.unsigned(x, source)
            result = t.rounding(FloatOp("convert", None, FORMATS[target]), number)
            return self._roughly(result, target) if FORMATS[target].bits < 32 else result
        format = FORMATS[source if source in FORMATS else target]
        sign = t.constant(-(1 << format.bits - 1))
        recoded = t.ite(_is_negative(x), t.add(_flipped(x), sign), x)
        if source not in FORMATS:
            is_number = t.between(~format.infinity, recoded, format.infinity)
            return t.ite(is_number, recoded, t.constant(format.nan))
        if name == "bitcast":
            any_bits = self._context.variable(Role.OPAQUE, target)
            return t.ite(_is_nan(x, format), any_bits, recoded)
        low, high = t.signed_range(bits_of(target))
        if name == "fptoui":
            low, high = 0, high - low
        whole = t.wrap(t.rounding(FloatOp("truncate", format, None), x), bits_of(target) + 1)
        too_low = t.at_most(x, t.constant(format.code_of(float(low))))
        too_high = t.at_most(t.constant(format.code_of(float(high + 1))), x)
        saturated = t.ite(too_low, t.constant(low), t.ite(too_high, t.constant(high), whole))
        return integers.fitted(t.ite(_is_nan(x, format), t.ZERO, saturated), target)
