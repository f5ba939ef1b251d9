"""What a port may say of itself after its type, as in `%pixels: tensor<64xi8> {unsigned}`.

These attributes tell the world outside how to read a port's bits. No op in the node sees them.
The IR carries them whole, by label, so a new one needs only a rule here and a field of
`lusc.support.ports.Port`.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping

from xdsl.dialects.builtin import (
    ArrayAttr,
    DictionaryAttr,
    FloatAttr,
    IntegerAttr,
    StringAttr,
    UnitAttr,
    i8,
    i16,
    i32,
    i64,
)
from xdsl.ir import Attribute

from lus.base.suggest import did_you_mean
from lus.base.types import ELEMENT_BYTES, element_of

UNSIGNED = "unsigned"
SCALE = "scale"
ZERO_POINT = "zero_point"
ENUM = "enum"
RANGE = "range"

_INTEGERS = (i8, i16, i32, i64)
_ENUM_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_F32_RANGE = (2**-149, (2 - 2**-23) * 2**127)

PortAttributes = Mapping[str, Mapping[str, Attribute]]
"""By label. A port that has none may be left out."""

Objection = tuple[str, str | None]
"""A message and its help."""


def _check_unsigned(stated: Mapping[str, Attribute], type: Attribute) -> Iterator[Objection]:
    if not isinstance(stated[UNSIGNED], UnitAttr):
        yield "`unsigned` takes no value", "write `{unsigned}`, or nothing for a signed port"
    if element_of(type) not in _INTEGERS:
        yield f"{type} cannot be unsigned", "only ports of i8, i16, i32 and i64 elements can"


def _check_scale(stated: Mapping[str, Attribute], type: Attribute) -> Iterator[Objection]:
    scale = stated[SCALE]
    least, greatest = _F32_RANGE
    if not isinstance(scale, FloatAttr) or not least <= scale.value.data <= greatest:
        yield "`scale` must be a positive float that f32 can hold", "write `{scale = 0.5}`"
    if element_of(type) not in _INTEGERS:
        yield f"{type} cannot have a scale", "only ports of i8, i16, i32 and i64 elements can"


def _check_zero_point(stated: Mapping[str, Attribute], type: Attribute) -> Iterator[Objection]:
    zero_point = stated[ZERO_POINT]
    if SCALE not in stated:
        yield "`zero_point` needs a `scale`", "write `{scale = 0.5, zero_point = -128}`"
    elif element_of(type) in _INTEGERS:
        count = 256 ** ELEMENT_BYTES[element_of(type)]
        least = 0 if UNSIGNED in stated else -count // 2
        greatest = least + count - 1
        if (
            not isinstance(zero_point, IntegerAttr)
            or not least <= zero_point.value.data <= greatest
        ):
            yield f"`zero_point` must be an integer from {least} to {greatest}", None


def _check_enum(stated: Mapping[str, Attribute], type: Attribute) -> Iterator[Objection]:
    names = enum_in(stated)
    if not names:
        yield "`enum` must list names", 'write `{enum = ["Off", "On"]}`, for the values 0 and 1'
    for name, count in Counter(names).items():
        if not _ENUM_NAME.fullmatch(name):
            yield (
                f"{name!r} cannot be a name in `enum`",
                "use letters, digits and `_`, and no digit first",
            )
        if count > 1:
            yield f"`enum` has the name {name} twice", None
    if SCALE in stated:
        yield "an enumeration cannot have a scale", None
    if element_of(type) not in _INTEGERS:
        yield f"{type} cannot be an enumeration", "only ports of i8, i16, i32 and i64 elements can"
    elif len(names) > 256 ** ELEMENT_BYTES[element_of(type)] // 2:
        yield f"{element_of(type)} is too narrow for {len(names)} names", None


def _check_range(stated: Mapping[str, Attribute], type: Attribute) -> Iterator[Objection]:
    if range_in(stated) is None:
        yield "`range` must list the least and the greatest value", "write `{range = [0, 9]}`"
    if element_of(type) not in _INTEGERS:
        yield f"{type} cannot have a range", "only ports of i8, i16, i32 and i64 elements can"


_RULES: dict[str, Callable[[Mapping[str, Attribute], Attribute], Iterator[Objection]]] = {
    UNSIGNED: _check_unsigned,
    SCALE: _check_scale,
    ZERO_POINT: _check_zero_point,
    ENUM: _check_enum,
    RANGE: _check_range,
}


def objections(attributes: Mapping[str, Attribute], type: Attribute) -> Iterator[Objection]:
    """What is wrong with the attributes of one port of this type."""
    for name in attributes:
        if name in _RULES:
            yield from _RULES[name](attributes, type)
        else:
            help = did_you_mean(name, _RULES) or f"the port attributes are: {', '.join(_RULES)}"
            yield f"there is no port attribute `{name}`", help


def quantization_in(attributes: Mapping[str, Attribute]) -> tuple[float, int] | tuple[None, None]:
    """Returns the scale and the zero point that a port's valid attributes state, if any."""
    scale = attributes.get(SCALE)
    zero_point = attributes.get(ZERO_POINT)
    if not isinstance(scale, FloatAttr):
        return None, None
    return scale.value.data, zero_point.value.data if isinstance(zero_point, IntegerAttr) else 0


def enum_in(attributes: Mapping[str, Attribute]) -> tuple[str, ...]:
    """Returns the names that a port gives its values 0, 1 and so on, if it lists any."""
    stated = attributes.get(ENUM)
    items: tuple[Attribute, ...] = stated.data if isinstance(stated, ArrayAttr) else ()
    names = tuple(item.data for item in items if isinstance(item, StringAttr))
    return names if len(names) == len(items) else ()


def range_in(attributes: Mapping[str, Attribute]) -> tuple[int, int] | None:
    """Returns the least and the greatest value that a port is meant to have, if it states them."""
    stated = attributes.get(RANGE)
    match stated.data if isinstance(stated, ArrayAttr) else ():
        case (IntegerAttr() as low, IntegerAttr() as high) if low.value.data <= high.value.data:
            return low.value.data, high.value.data
    return None


def packed(attributes: PortAttributes) -> DictionaryAttr | None:
    """The attributes of all ports as one, or None if there are none."""
    entries = {label: DictionaryAttr(each) for label, each in attributes.items() if each}
    return DictionaryAttr(entries) if entries else None


def unpacked(attribute: Attribute | None) -> dict[str, Mapping[str, Attribute]]:
    """The inverse of `packed`. It skips what is malformed, which a node's verifier reports."""
    entries = attribute.data.items() if isinstance(attribute, DictionaryAttr) else ()
    return {label: each.data for label, each in entries if isinstance(each, DictionaryAttr)}
