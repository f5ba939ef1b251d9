"""How to turn a value into one of the type that an op wants."""

from xdsl.dialects.builtin import i1
from xdsl.ir import Attribute

from lus.base.types import ELEMENT_BYTES, FLOATS, INTEGERS, element_of, index, is_tensor, shape_of

_RULE = "nothing is cast or broadcast implicitly"


def conversion_help(name: str, given: Attribute, wanted: Attribute) -> str:
    if not is_tensor(given) and is_tensor(wanted) and element_of(wanted) == given:
        return f"{_RULE}: spread it with `tensor.splat %{name} : {wanted}`"
    same_shape = (is_tensor(given), shape_of(given)) == (is_tensor(wanted), shape_of(wanted))
    if same_shape and (cast := _cast(element_of(given), element_of(wanted))):
        return f"{_RULE}: correct the type, or write `arith.{cast} %{name} : {given} to {wanted}`"
    return f"{_RULE}: correct the type, or convert the value"


def _cast(source: Attribute, target: Attribute) -> str | None:
    numbers = INTEGERS | FLOATS
    if source not in numbers or target not in numbers or target == i1:
        return None
    growth = ELEMENT_BYTES[target] - ELEMENT_BYTES[source]
    if source in FLOATS and target in FLOATS:
        return ("extf" if growth > 0 else "truncf") if growth else None
    if index in (source, target):
        return "index_cast" if source in INTEGERS and target in INTEGERS else None
    if source == i1:
        return "uitofp" if target in FLOATS else "extui"
    if source in FLOATS or target in FLOATS:
        return "fptosi" if source in FLOATS else "sitofp"
    return "extsi" if growth > 0 else "trunci"
