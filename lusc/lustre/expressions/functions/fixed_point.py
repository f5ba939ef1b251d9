"""Integer arithmetic that saturates or rounds, where the operators wrap or truncate."""

from collections.abc import Callable

import numpy as np

from lus.diagnostics import Code
from lusc.arrays import arithmetic as a
from lusc.arrays.dtypes import DType
from lusc.arrays.refusals import Unsupported
from lusc.arrays.tensor import Tensor, constant
from lusc.lustre.core.conversions import INTEGERS, ORDERED
from lusc.lustre.core.statics import as_type, type_of
from lusc.lustre.core.terms import Term
from lusc.lustre.expressions.arithmetic import shift_right
from lusc.lustre.expressions.functions.casts import converted
from lusc.lustre.expressions.functions.registry import BuiltInCall, built_in


def saturated(x: Tensor, dtype: DType) -> Tensor:
    """Converts to the nearest value of an integer type. Floats round, with ties to even."""
    if x.kind == "f":
        return converted(a.real("roundeven")(x), dtype)
    low, high = a.extremes(dtype)
    least, greatest = a.extremes(x.dtype)
    x = a.maximum(x, low) if low > least else x
    return converted(a.minimum(x, high) if high < greatest else x, dtype)


def _add(x: Tensor, y: Tensor) -> Tensor:
    low, high = a.extremes(x.dtype)
    if x.kind == "u":
        return a.add(a.minimum(x, a.subtract(high, y)), y)
    lowest = a.subtract(low, a.minimum(y, 0))
    return a.add(a.clamp(x, lowest, a.subtract(high, a.maximum(y, 0))), y)


def _subtract(x: Tensor, y: Tensor) -> Tensor:
    low, high = a.extremes(x.dtype)
    if x.kind == "u":
        return a.subtract(a.maximum(x, y), y)
    lowest = a.add(low, a.maximum(y, 0))
    return a.subtract(a.clamp(x, lowest, a.add(high, a.minimum(y, 0))), y)


def _wide_product(x: Tensor, y: Tensor) -> Tensor:
    if x.dtype.itemsize == 8:
        raise Unsupported("the operands may have at most 32 bits")
    wide = np.dtype(f"{x.kind}{2 * x.dtype.itemsize}")
    return a.multiply(converted(x, wide), converted(y, wide))


def _shift_rounding(x: Tensor, count: Tensor) -> Tensor:
    """Divides by `2^count` to the nearest, with ties upwards. It adds the last bit shifted out."""
    last = a.and_(shift_right(x, a.subtract(count, 1)), 1)
    return a.add(shift_right(x, count), a.where(a.compare("eq", count, 0), 0, last))


def _multiply_fractions(x: Tensor, y: Tensor) -> Tensor:
    """Multiplies Q7, Q15 or Q31 numbers, or unsigned fractions, and rounds to the nearest."""
    product = _wide_product(x, y)
    bits = 8 * x.dtype.itemsize - (x.kind == "i")
    return saturated(_shift_rounding(product, constant(bits, product.dtype)), x.dtype)


def _register(name: str, function: Callable[[Tensor, Tensor], Tensor]) -> None:
    built_in(name, by_element=2)(
        lambda call: call.uniform(call.terms(2), function, INTEGERS, folds=False)
    )


_register("add_sat", _add)
_register("sub_sat", _subtract)
_register("mul_sat", lambda x, y: saturated(_wide_product(x, y), x.dtype))
_register("mul_round", _multiply_fractions)
_register("shift_round", _shift_rounding)


@built_in("saturate")
def _saturate(call: BuiltInCall) -> Term:
    written = call.static("int16")
    type = type_of(call.env, as_type(call.env, written))
    if type.kind not in INTEGERS:
        raise call.env.error(Code.TYPE, f"`saturate` gives integers, not {type}", written)
    return call.typed(call.terms(1), lambda x: saturated(x, type.dtype), ORDERED)
