"""What a port may say of itself after its type, as in `%pixels: tensor<64xi8> {unsigned}`.

These attributes tell the world outside how to read a port's bits. No op in the node sees them.
The IR carries them whole, by label, so a new one needs only a rule here and a field of
`lusc.support.ports.Port`.
"""

from collections.abc import Callable, Iterator, Mapping

from xdsl.dialects.builtin import DictionaryAttr, UnitAttr, i8, i16, i32, i64
from xdsl.ir import Attribute

from lus.base.suggest import did_you_mean
from lus.base.types import element_of

UNSIGNED = "unsigned"

PortAttributes = Mapping[str, Mapping[str, Attribute]]
"""By label. A port that has none may be left out."""

Objection = tuple[str, str | None]
"""A message and its help."""


def _check_unsigned(value: Attribute, type: Attribute) -> Iterator[Objection]:
    if not isinstance(value, UnitAttr):
        yield "`unsigned` takes no value", "write `{unsigned}`, or nothing for a signed port"
    if element_of(type) not in (i8, i16, i32, i64):
        yield f"{type} cannot be unsigned", "only ports of i8, i16, i32 and i64 elements can"


_RULES: dict[str, Callable[[Attribute, Attribute], Iterator[Objection]]] = {
    UNSIGNED: _check_unsigned,
}


def objections(attributes: Mapping[str, Attribute], type: Attribute) -> Iterator[Objection]:
    """What is wrong with the attributes of one port of this type."""
    for name, value in attributes.items():
        if name in _RULES:
            yield from _RULES[name](value, type)
        else:
            help = did_you_mean(name, _RULES) or f"the port attributes are: {', '.join(_RULES)}"
            yield f"there is no port attribute `{name}`", help


def packed(attributes: PortAttributes) -> DictionaryAttr | None:
    """The attributes of all ports as one, or None if there are none."""
    entries = {label: DictionaryAttr(each) for label, each in attributes.items() if each}
    return DictionaryAttr(entries) if entries else None


def unpacked(attribute: Attribute | None) -> dict[str, Mapping[str, Attribute]]:
    """The inverse of `packed`. It skips what is malformed, which a node's verifier reports."""
    entries = attribute.data.items() if isinstance(attribute, DictionaryAttr) else ()
    return {label: each.data for label, each in entries if isinstance(each, DictionaryAttr)}
