"""One use of a composite: its types, and its attributes read as Python values."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseArrayBase,
    FloatAttr,
    IntegerAttr,
    StringAttr,
    f32,
    i1,
    i64,
)
from xdsl.ir import Attribute

from lus.base.types import FLOATS, element_of, is_tensor, shape_of
from lus.diagnostics import Code, Error, error


def to_attributes(**values: Any) -> dict[str, Attribute]:
    """Makes attributes of strings, booleans, integers, f32s and lists. `None` is left out."""
    return {name: _to_attribute(value) for name, value in values.items() if value is not None}


def _to_attribute(value: Any) -> Attribute:
    if isinstance(value, str):
        return StringAttr(value)
    if isinstance(value, Sequence):
        return ArrayAttr([_to_attribute(item) for item in value])
    if isinstance(value, float):
        return FloatAttr(value, f32)
    return IntegerAttr(int(value), i1 if isinstance(value, bool) else i64)


def _to_python(attribute: Attribute) -> Any:
    match attribute:
        case StringAttr():
            return attribute.data
        case IntegerAttr():
            return bool(attribute.value.data) if attribute.type == i1 else attribute.value.data
        case FloatAttr():
            return attribute.value.data
        case ArrayAttr():
            return [_to_python(item) for item in attribute]
        case DenseArrayBase():
            return list(cast(Any, attribute).get_values())
        case _:
            return attribute


_GREATEST_F32 = (2 - 2**-23) * 2**127


def _are_integers(value: Any, count: int) -> bool:
    return isinstance(value, list) and len(value) == count and all(type(n) is int for n in value)


@dataclass(frozen=True)
class Use:
    """The operand types and attributes that a composite is given at one place.

    Each method that reads an attribute raises an `Error` that says what it should be.
    """

    name: str
    operands: Sequence[Attribute]
    attributes: Mapping[str, Attribute]
    declared: Attribute | None = None
    """The result type as written, for what the operands leave open."""

    def error(self, message: str, help: str | None = None, code: Code = Code.TYPE) -> Error:
        return error(code, f"{self.name} {message}", help=help)

    def float_operand(self) -> Attribute:
        """Returns the type of the only operand, which must hold floats."""
        (type,) = self.operands
        if element_of(type) not in FLOATS:
            raise self.error(f"takes floats, not {type}", "convert integers with `arith.sitofp`")
        return type

    def shape(self, operand: int = 0) -> tuple[int, ...]:
        """Returns the shape of an operand, which must have an axis."""
        type = self.operands[operand]
        if not is_tensor(type) or not shape_of(type):
            raise self.error(f"takes a tensor with at least one axis, not {type}")
        return shape_of(type)

    def string(self, name: str, example: str, default: str | None = None) -> str:
        value = self._read(name, f'"{example}"', default)
        if not isinstance(value, str):
            raise self._misread(name, f'a string such as "{example}"')
        return value

    def choice(self, name: str, choices: Collection[str], code: Code = Code.TYPE) -> str:
        value = self.string(name, next(iter(choices)))
        if value not in choices:
            help = f"the choices are {', '.join(choices)}"
            raise self.error(f"has no {name} {self.attributes[name]}", help, code)
        return value

    def flag(self, name: str) -> bool:
        value = self._read(name, "true", False)
        if not isinstance(value, bool):
            raise self._misread(name, "true or false")
        return value

    def axis(self) -> int:
        """Reads `axis`, an axis of the first operand: the last by default, and never negative."""
        rank = len(self.shape())
        return self.integer("axis", -rank, rank - 1, default=-1) % rank

    def integer(self, name: str, low: int, high: int, default: int) -> int:
        value = self._read(name, str(default), default)
        if type(value) is not int or not low <= value <= high:
            raise self._misread(name, f"an integer from {low} to {high}")
        return value

    def pair(self, name: str, example: str, default: list[int] | None = None) -> tuple[int, int]:
        value = self._read(name, example, default)
        if not _are_integers(value, 2):
            raise self._misread(name, f"two integers, as {example}")
        return value[0], value[1]

    def integers_along(self, name: str, count: int | None, low: int, high: int) -> tuple[int, ...]:
        """Reads an integer for each of the `count` indices of `axis`, or with no axis just one."""
        values = self._along(name, "1", count)
        if not all(type(n) is int and low <= n <= high for n in values):
            raise self.error(f"needs `{name}` to hold integers from {low} to {high}")
        return values

    def floats_along(self, name: str, count: int | None) -> tuple[float, ...]:
        """Reads floats as `integers_along` reads integers."""
        values = self._along(name, "0.5", count)
        if not all(type(x) is float and abs(x) <= _GREATEST_F32 for x in values):
            raise self.error(f"needs `{name}` to hold floats that are finite in f32")
        return values

    def _along(self, name: str, example: str, count: int | None) -> tuple[Any, ...]:
        value = self._read(name, example, None)
        if not isinstance(value, list):
            return (value,) * (1 if count is None else count)
        if count is None:
            raise self.error(f"needs an `axis` for the list `{name}`", "write {axis = -1}")
        if len(value) != count:
            raise self.error(f"has {len(value)} of `{name}` for an axis of {count}")
        return tuple(value)

    def sizes(self, name: str, count: int, required: bool = False) -> tuple[int, ...]:
        """Reads a positive integer for each spatial axis; ones by default."""
        value = self._read(name, str([2] * count), None if required else [1] * count)
        if not _are_integers(value, count) or min(value, default=1) < 1:
            raise self._misread(name, f"a positive integer for each spatial axis, as {[2] * count}")
        return tuple(value)

    def pairs(self, name: str, count: int) -> tuple[tuple[int, int], ...]:
        """Reads two integers for each spatial axis; zeros by default."""
        example = str([[1, 1]] * count)
        value = self._read(name, example, [[0, 0]] * count)
        if _are_integers(value, 2 * count):  # `array<i64: …>` cannot nest.
            value = [value[i : i + 2] for i in range(0, len(value), 2)]
        is_list = isinstance(value, list) and len(value) == count
        if not is_list or not all(_are_integers(pair, 2) for pair in value):
            raise self._misread(name, f"a [before, after] for each spatial axis, as {example}")
        return tuple((before, after) for before, after in value)

    def _read(self, name: str, example: str, default: Any) -> Any:
        if name in self.attributes:
            return _to_python(self.attributes[name])
        if default is None:
            raise self.error(f"needs the attribute `{name}`", f"write {{{name} = {example}}}")
        return default

    def _misread(self, name: str, expected: str) -> Error:
        value = _to_python(self.attributes[name])
        shown = value if type(value) is int else self.attributes[name]
        return self.error(f"needs `{name}` to be {expected}, not {shown}".replace(" : i64", ""))
