"""Mathematical functions, which work by element and broadcast."""

from collections.abc import Callable
from functools import partial

from lusc.arrays import arithmetic as a
from lusc.arrays.computing import composite
from lusc.arrays.dtypes import BOOL, DType
from lusc.arrays.layout import reshape
from lusc.arrays.tensor import Tensor
from lusc.lustre.core.conversions import FLOATS, INTEGERS, ORDERED, unified
from lusc.lustre.core.terms import Flow, Numeral, Pending, Term
from lusc.lustre.core.types import INT, REAL, DataType
from lusc.lustre.expressions.functions.casts import complex_of, converted, part_of
from lusc.lustre.expressions.functions.registry import BuiltInCall, built_in

_ON_FLOATS = """rsqrt cbrt erf erfc exp2 expm1 log2 log10 log1p sin cos tan asin acos atan
sinh cosh tanh asinh acosh atanh"""
_ROUNDINGS = {"floor": "floor", "ceil": "ceil", "round": "roundeven", "trunc": "trunc"}


def _keeps_type(name: str, count: int, kinds: str, function: Callable[..., Tensor]) -> None:
    built_in(name, by_element=count)(lambda call: call.uniform(call.terms(count), function, kinds))


def _gives(name: str, count: int, kinds: str, function: Callable[..., Tensor]) -> None:
    built_in(name, by_element=count)(lambda call: call.typed(call.terms(count), function, kinds))


def _sign(x: Tensor) -> Tensor:
    positive = a.where(a.compare("gt", x, 0), 1, x)
    return positive if x.kind == "u" else a.where(a.compare("lt", x, 0), -1, positive)


def _sigmoid(x: Tensor) -> Tensor:
    return reshape(composite("sigmoid", [reshape(x, x.shape or [1])]), x.shape)


for _name in _ON_FLOATS.split():
    _keeps_type(_name, 1, FLOATS, a.real(_name))
for _name in ("sqrt", "exp", "log"):
    _keeps_type(_name, 1, "fc", a.by_kind(f=f"math.{_name}", c=f"complex.{_name}"))
for _name in ("isnan", "isinf", "isfinite"):
    _gives(_name, 1, FLOATS, a.by_kind(BOOL, f=f"math.{_name}"))
for _name in ("re", "im", "angle"):
    _gives(_name, 1, "c", partial(part_of, name=_name))
_keeps_type("atan2", 2, FLOATS, a.real("atan2"))
_keeps_type("copysign", 2, FLOATS, a.real("copysign"))
_keeps_type("pow", 2, FLOATS, a.real("powf"))
_keeps_type("fmod", 2, FLOATS, a.remainder)
_keeps_type("sigmoid", 1, FLOATS, _sigmoid)
_keeps_type("sign", 1, ORDERED, _sign)
_keeps_type("clamp", 3, ORDERED, a.clamp)
_keeps_type("conj", 1, "c", a.by_kind(c="complex.conj"))
_gives("complex", 2, FLOATS, complex_of)


@built_in("abs", by_element=1)
def _abs(call: BuiltInCall) -> Term:
    terms = call.terms(1)
    if terms[0].type.kind == "c":
        return call.typed(terms, partial(part_of, name="abs"), "c")
    return call.uniform(terms, a.absolute, ORDERED)


@built_in(*_ROUNDINGS, by_element=1)
def _rounded(call: BuiltInCall) -> Term:
    """Gives a float, or an integer where one is needed. JKind's `floor` of a `real` is an `int`."""
    env = call.env
    (operand,) = call.terms(1)
    function = a.real(_ROUNDINGS[call.name])
    if isinstance(operand, Numeral):
        whole = call.uniform([operand], function, FLOATS)
        assert isinstance(whole, Numeral)
        if abs(whole.numbers).max() < 2**63:
            return Numeral(whole.numbers.astype("i8").astype(object), call.extent, INT)
        return whole

    def build(dtype: DType) -> Flow:
        is_integer = DataType(dtype).kind in INTEGERS
        flows = unified(env, [operand], call.what, FLOATS, None if is_integer else dtype)
        with env.building(call.extent, flows):
            whole = function(flows[0].tensor)
            return Flow(converted(whole, dtype) if is_integer else whole, call.extent)

    if isinstance(operand, Flow):
        unified(env, [operand], call.what, FLOATS)
    is_jkinds = call.name == "floor" and operand.type.dtype == REAL
    default = INT if is_jkinds else operand.type.dtype
    return Pending(build, call.extent, default, operand.type.shape)
