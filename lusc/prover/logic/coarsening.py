"""Linear stand-ins for the operations that are not linear. Each can give the true result."""

from collections.abc import Iterable, Sequence
from math import inf

from lusc.prover.logic import terms as t
from lusc.prover.logic.floats import FloatOp
from lusc.prover.logic.terms import Role, Sort, Term
from lusc.prover.logic.walking import is_linear, rebuilt, subterms

_MOST_MARKS = 12
"""Of the constants that the program compares with."""


def coarsened(roots: Iterable[Term]) -> dict[Term, Term]:
    """Maps each subterm to a linear term."""
    new: dict[Term, Term] = {}
    terms = subterms(roots)
    compared = {x.value for term in terms if term.op == "<=" for x in term.args if x.is_constant}
    marks = sorted(compared)
    for term in terms:
        args = tuple(new[arg] for arg in term.args)
        if is_linear(term):
            new[term] = rebuilt(term, args)
        elif term.op == "float" and term.value.result:
            new[term] = _float(term.value, args, marks)
        else:
            new[term] = t.variable(Role.OPAQUE, term.sort, term.low, term.high)
    return new


def _float(op: FloatOp, args: Sequence[Term], marks: Sequence[int]) -> Term:
    """Keeps what is cheap to say of a result: whether it can be NaN, and its sign or direction."""
    assert op.result is not None
    free = t.variable(Role.OPAQUE, Sort.INT, ~op.result.infinity, op.result.infinity)
    if op.source is None:
        return _with_sign(free, _is_negative(args[0]))
    infinity = op.source.infinity
    x, y = args[0], args[-1]
    infinite = [t.not_(t.between(~infinity + 1, arg, infinity - 1)) for arg in args]
    zero = [t.between(-1, arg, 0) for arg in args]
    is_nan = t.any_of(t.less(t.constant(infinity), arg) for arg in args)
    differ = t.not_(t.equal(_is_negative(x), _is_negative(y)))
    result = free
    match op.name:
        case "add":
            is_invalid = t.all_of([*infinite, differ])
            result = _moved_from(_moved_from(free, x, y), y, x)
        case "mul":
            is_invalid = t.and_(t.any_of(infinite), t.any_of(zero))
            result = _with_sign(free, differ)
        case "div":
            is_invalid = t.or_(t.all_of(infinite), t.all_of(zero))
            result = _with_sign(free, differ)
        case "fma":
            maybe = t.variable(Role.OPAQUE, Sort.BOOL)
            is_invalid = t.and_(t.any_of(infinite[:2]), maybe)
        case "sqrt":
            is_invalid = t.less(x, t.constant(-1))
            result = _with_sign(free, _is_negative(x))
        case _:
            is_invalid = t.FALSE
            result = _with_sign(free, _is_negative(x))
    result = _in_order(result, op, args, marks)
    return t.ite(t.or_(is_nan, is_invalid), t.constant(op.result.nan), result)


def _in_order(result: Term, op: FloatOp, args: Sequence[Term], marks: Sequence[int]) -> Term:
    """Orders the result of a sum, product or quotient with a constant by those of some marks."""
    assert op.source is not None
    streams = [arg for arg in args if not arg.is_constant]
    numbers = [op.source.value_of(arg.value) for arg in args if arg.is_constant]
    is_monotonic = op.name in ("add", "mul", "convert") or (
        op.name == "div" and args[1].is_constant
    )
    if not is_monotonic or len(streams) != 1 or not all(0 < abs(n) < inf for n in numbers):
        return result
    falls = op.name != "add" and any(number < 0 for number in numbers)
    usual = range(op.source.least_normal + 1, op.source.infinity)
    for mark in [mark for mark in marks if max(mark, ~mark) in usual][:_MOST_MARKS]:
        image = t.constant(op(*(arg.value if arg.is_constant else mark for arg in args)))
        below = t.at_most(streams[0], t.constant(mark))
        above = t.at_most(t.constant(mark), streams[0])
        if falls:
            below, above = above, below
        strays = t.or_(t.and_(below, t.less(image, result)), t.and_(above, t.less(result, image)))
        result = t.ite(strays, image, result)
    return result


def _is_negative(x: Term) -> Term:
    return t.less(x, t.ZERO)


def _with_sign(x: Term, is_negative: Term) -> Term:
    return t.ite(t.equal(_is_negative(x), is_negative), x, t.subtract(t.constant(-1), x))


def _moved_from(total: Term, x: Term, addend: Term) -> Term:
    """Keeps a sum on the side of `x` to which `addend` takes it. `0.0 + -0.0` is `0.0`."""
    is_beyond = t.ite(t.less(addend, t.constant(-1)), t.less(x, total), t.less(total, x))
    return t.ite(is_beyond, x, total)
