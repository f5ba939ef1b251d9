"""Terms, and the functions that build them. Equal terms are one object.

Integers are those of mathematics, and each term knows bounds on its value. A machine's arithmetic
is the exact result and then `wrap`, which the bounds often show to be needless.
"""

import operator
from collections.abc import Callable, Iterable
from enum import StrEnum
from fractions import Fraction
from functools import reduce
from itertools import count
from math import floor as floor_of
from math import inf
from threading import Lock
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from lusc.prover.logic.floats import TRUNCATED_BITS, FloatOp

Number = bool | int | Fraction
Bound = int | float
"""An integer, or an infinity."""


class Sort(StrEnum):
    BOOL = "Bool"
    INT = "Int"
    REAL = "Real"


class Role(StrEnum):
    """What a variable stands for. All but a state take a new value in each cycle."""

    STATE = "state"
    INPUT = "input"
    OPEN = "open"
    """What the ideal reading leaves open: an unset `pre`, or a quotient by zero."""
    OPAQUE = "opaque"
    """A value that the program fixes, but that is not modelled."""
    CHOICE = "choice"
    """Whether a back end rounds otherwise than the interpreter: it fuses, or it flushes."""
    ROUGH = "rough"
    """Whether an opaque value replaces one that may be regrouped or approximated."""
    POISON = "poison"
    """The result of an op that has faulted."""


class Symbol(NamedTuple):
    number: int
    role: Role


class Term:
    """An operator over `args`. `value` is a constant's number, a `Symbol`, or a parameter."""

    __slots__ = ("__weakref__", "args", "high", "low", "op", "sort", "value")

    def __init__(
        self, op: str, args: tuple["Term", ...], value: Any, sort: Sort, low: Bound, high: Bound
    ) -> None:
        self.op = op
        self.args = args
        self.value = value
        self.sort = sort
        self.low = low
        self.high = high

    @property
    def is_constant(self) -> bool:
        return self.op == "constant"

    @property
    def role(self) -> Role | None:
        return self.value.role if self.op == "variable" else None


_known: WeakValueDictionary[object, Term] = WeakValueDictionary()
_lock = Lock()
_numbers = count()


def intern(
    op: str, args: tuple[Term, ...], value: Any, sort: Sort, low: Bound = -inf, high: Bound = inf
) -> Term:
    """Gives the one term with these parts, and simplifies nothing."""
    key = (op, value, sort, *map(id, args))
    with _lock:
        term = _known.get(key)
        if term is None:
            term = _known[key] = Term(op, args, value, sort, low, high)
    return term


def constant(number: Number) -> Term:
    if isinstance(number, bool):
        return intern("constant", (), number, Sort.BOOL)
    if isinstance(number, int):
        return intern("constant", (), number, Sort.INT, number, number)
    return intern("constant", (), number, Sort.REAL)


TRUE = constant(True)
FALSE = constant(False)
ZERO = constant(0)
ONE = constant(1)


def variable(role: Role, sort: Sort, low: Bound = -inf, high: Bound = inf) -> Term:
    return intern("variable", (), Symbol(next(_numbers), role), sort, low, high)


def like(number: Number, term: Term) -> Term:
    """Gives a constant of a term's sort."""
    return constant(Fraction(number) if term.sort is Sort.REAL else int(number))


def wrapped(number: int, bits: int) -> int:
    half = 1 << bits - 1
    return (number + half) % (2 * half) - half


MEANINGS: dict[str, Callable[..., Any]] = {
    "not": operator.not_,
    "and": operator.and_,
    "or": operator.or_,
    "ite": lambda condition, x, y: x if condition else y,
    "=": operator.eq,
    "<=": operator.le,
    "+": operator.add,
    "*": operator.mul,
    "/": operator.truediv,
    "div": operator.floordiv,
    "mod": operator.mod,
    "to_int": floor_of,
    "to_real": Fraction,
    "bvand": operator.and_,
    "bvor": operator.or_,
    "bvxor": operator.xor,
}
"""By each operator's name in SMT-LIB. `wrap` and `float` take their meaning from a parameter."""


def meaning(op: str, value: Any) -> Callable[..., Any]:
    if op == "wrap":
        return lambda number: wrapped(number, value)
    return value if op == "float" else MEANINGS[op]


def _apply(
    op: str, args: tuple[Term, ...], sort: Sort, bounds: Iterable[Bound] = (), value: Any = None
) -> Term:
    for arg in args:
        if arg.op != "constant":
            return intern(op, args, value, sort, *bounds)
    return constant(meaning(op, value)(*(arg.value for arg in args)))


def not_(x: Term) -> Term:
    return x.args[0] if x.op == "not" else _apply("not", (x,), Sort.BOOL)


def _are_opposite(x: Term, y: Term) -> bool:
    return (x.op == "not" and x.args[0] is y) or (y.op == "not" and y.args[0] is x)


def _connective(op: str, neutral: Term, absorbing: Term, x: Term, y: Term) -> Term:
    if x is absorbing or y is absorbing or _are_opposite(x, y):
        return absorbing
    if x is neutral or x is y:
        return y
    return x if y is neutral else intern(op, (x, y), None, Sort.BOOL)


def and_(x: Term, y: Term) -> Term:
    return _connective("and", TRUE, FALSE, x, y)


def or_(x: Term, y: Term) -> Term:
    return _connective("or", FALSE, TRUE, x, y)


def all_of(terms: Iterable[Term]) -> Term:
    return reduce(and_, terms, TRUE)


def any_of(terms: Iterable[Term]) -> Term:
    return reduce(or_, terms, FALSE)


def implies(x: Term, y: Term) -> Term:
    return or_(not_(x), y)


def ite(condition: Term, x: Term, y: Term) -> Term:
    if condition.is_constant:
        return x if condition.value else y
    if condition.op == "not":
        return ite(condition.args[0], y, x)
    if x.op == "ite" and x.args[0] is condition:
        x = x.args[1]
    if x.op == "+" and x.args[0].op == "ite" and x.args[0].args[0] is condition:
        x = add(x.args[0].args[1], x.args[1])
    if y.op == "ite" and y.args[0] is condition:
        y = y.args[2]
    if x is y:
        return x
    if y.op == "wrap" and _rules_out_wrap(condition, y):
        y = y.args[0]
    if x.sort is Sort.BOOL and x.is_constant:
        return or_(condition, y) if x.value else and_(not_(condition), y)
    if y.sort is Sort.BOOL and y.is_constant:
        return implies(condition, x) if y.value else and_(condition, x)
    return intern("ite", (condition, x, y), None, x.sort, min(x.low, y.low), max(x.high, y.high))


def _rules_out_wrap(condition: Term, result: Term) -> bool:
    """Tells whether `result` is a count that cannot wrap unless it is at a limit: `limit <= n`."""
    (exact,) = result.args
    if condition.op != "<=" or exact.op != "+" or exact.args[0] is not condition.args[1]:
        return False
    highest = _sum_of(_sum_of(condition.args[0].high, -1), exact.args[1].high)
    return result.low <= exact.low and highest <= result.high


def _is_choice_of_constants(x: Term) -> bool:
    return x.op == "ite" and x.args[1].is_constant and x.args[2].is_constant


def equal(x: Term, y: Term) -> Term:
    if x is y:
        return TRUE
    if x.high < y.low or y.high < x.low:
        return FALSE
    if x.is_constant:
        x, y = y, x
    if y.is_constant and y.sort is Sort.BOOL:
        return x if y.value else not_(x)
    if y.is_constant and _is_choice_of_constants(x):
        return ite(x.args[0], equal(x.args[1], y), equal(x.args[2], y))
    return _apply("=", (x, y), Sort.BOOL)


def at_most(x: Term, y: Term) -> Term:
    if x is y or x.high <= y.low:
        return TRUE
    if x is ZERO and y.op == "ite" and y.args[1].high < 0 <= y.args[2].low:
        return not_(y.args[0])  # So a Euclidean division comes down to one `div` or `mod`.
    return FALSE if x.low > y.high else _apply("<=", (x, y), Sort.BOOL)


def less(x: Term, y: Term) -> Term:
    return not_(at_most(y, x))


def between(low: int, x: Term, high: int) -> Term:
    return and_(at_most(constant(low), x), at_most(x, constant(high)))


def _sum_of(x: Bound, y: Bound) -> Bound:
    """Adds bounds. Python cannot add an infinity to an integer that is too large for a float."""
    if isinstance(x, float):
        return x
    return y if isinstance(y, float) else x + y


def _product_of(x: Bound, y: Bound) -> Bound:
    if isinstance(x, int) and isinstance(y, int):
        return x * y
    if x == 0 or y == 0:
        return 0
    return inf if (x > 0) == (y > 0) else -inf


def add(x: Term, y: Term) -> Term:
    if x.is_constant:
        x, y = y, x
    if y.is_constant and x.op == "+" and x.args[1].is_constant:
        x, y = x.args[0], constant(x.args[1].value + y.value)
    if y.is_constant and y.value == 0:
        return x
    return _apply("+", (x, y), x.sort, (_sum_of(x.low, y.low), _sum_of(x.high, y.high)))


def multiply(x: Term, y: Term) -> Term:
    if y.is_constant or (_is_choice_of_constants(y) and not x.is_constant):
        x, y = y, x
    if x.is_constant and x.value in (0, 1):
        return y if x.value else x
    if _is_choice_of_constants(x):  # This keeps the product linear.
        return ite(x.args[0], multiply(x.args[1], y), multiply(x.args[2], y))
    corners = [_product_of(a, b) for a in (x.low, x.high) for b in (y.low, y.high)]
    return _apply("*", (x, y), x.sort, (min(corners), max(corners)))


def negate(x: Term) -> Term:
    return multiply(like(-1, x), x)


def subtract(x: Term, y: Term) -> Term:
    return add(x, negate(y))


def absolute(x: Term) -> Term:
    return ite(less(x, like(0, x)), negate(x), x)


def quotient(x: Term, y: Term) -> Term:
    """Divides rationals. `y` is never zero."""
    if y.is_constant:
        return multiply(constant(1 / y.value), x)
    return _apply("/", (x, y), Sort.REAL)


def floor_divide(x: Term, y: Term) -> Term:
    """Divides integers. `y` is always positive."""
    if y is ONE:
        return x
    if y.is_constant and isinstance(x.low, int) and isinstance(x.high, int):
        return _apply("div", (x, y), Sort.INT, (x.low // y.value, x.high // y.value))
    return _apply("div", (x, y), Sort.INT, (min(x.low, 0), max(x.high, 0)))


def modulo(x: Term, y: Term) -> Term:
    """Gives what `floor_divide` leaves over."""
    if x.low >= 0 and x.high < y.low:
        return x
    if y is ONE:
        return ZERO
    return _apply("mod", (x, y), Sort.INT, (0, _sum_of(y.high, -1)))


def floor(x: Term) -> Term:
    return x.args[0] if x.op == "to_real" else _apply("to_int", (x,), Sort.INT)


def to_real(x: Term) -> Term:
    return _apply("to_real", (x,), Sort.REAL)


def signed_range(bits: int) -> tuple[int, int]:
    return -(1 << bits - 1), (1 << bits - 1) - 1


def width(x: Term) -> int:
    """Counts the bits that hold a bounded integer, with its sign."""
    return 1 + max((~end if end < 0 else end).bit_length() for end in (int(x.low), int(x.high)))


def wrap(x: Term, bits: int) -> Term:
    """Keeps the low bits of an integer, and reads them as signed."""
    low, high = signed_range(bits)
    if low <= x.low and x.high <= high:
        return x
    return _apply("wrap", (x,), Sort.INT, (low, high), bits)


def bitwise(op: str, x: Term, y: Term) -> Term:
    """Applies `bvand`, `bvor` or `bvxor` to bounded integers."""
    if x.is_constant:
        x, y = y, x
    if op == "bvand" and y.is_constant and y.value >= 0 and y.value & (y.value + 1) == 0:
        return modulo(x, constant(y.value + 1))
    low, high = signed_range(max(width(x), width(y)))
    masks = [each.high for each in (x, y) if each.low >= 0]
    if op == "bvand" and masks:
        return _apply(op, (x, y), Sort.INT, (0, min(masks)))
    return _apply(op, (x, y), Sort.INT, (0 if len(masks) == 2 else low, high))


def rounding(op: FloatOp, *args: Term) -> Term:
    bounds = (~op.result.infinity, op.result.nan) if op.result else signed_range(TRUNCATED_BITS)
    return _apply("float", args, Sort.INT, bounds, op)
