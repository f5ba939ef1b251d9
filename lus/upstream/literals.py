"""From the text of numbers to their bytes, refusing whatever does not fit its type."""

import math
import re
import struct
from collections.abc import Sequence
from itertools import accumulate, islice
from typing import cast

from xdsl.dialects.builtin import (
    AnyFloat,
    ComplexType,
    IndexType,
    IntegerType,
    Signedness,
    f16,
    f32,
    f64,
    i1,
    i8,
    i16,
    i32,
    i64,
)
from xdsl.ir import Attribute

from lus.base.limits import NESTING
from lus.base.types import index
from lus.upstream.elements import float_from_bits, is_unsigned, pack, size_of, width_of

_NUMBER = re.compile(
    r"(-?(?:0x[0-9a-fA-F]{1,1000}|[0-9]{1,1000}(?:\.[0-9]*)?(?:[eE][+-]?[0-9]+)?)|true|false)"
)
_COMMENT = re.compile(r"//[^\n]*")
_STRUCT_CODES = {f16: "e", f32: "f", f64: "d", i8: "b", i16: "h", i32: "i", i64: "q", index: "q"}
_BITS_OF_BYTE = [bytes(0xFF * (byte >> bit & 1) for bit in range(8)) for byte in range(256)]


class BadLiteral(Exception):
    """A fault in a literal, `offset` characters into its text."""

    def __init__(self, message: str, offset: int = 0) -> None:
        self.message = message
        self.offset = offset


class DeepLiteral(BadLiteral):
    """A list that is nested past the limit."""


def part_of(element: Attribute) -> Attribute:
    """Returns the type of a complex number's parts, and any other type as it is."""
    return element.element_type if isinstance(element, ComplexType) else element


def require_storable(element: Attribute) -> None:
    part = part_of(element)
    if not isinstance(part, IntegerType | IndexType | AnyFloat):
        raise BadLiteral(f"a number cannot have the type {element}")
    if not 0 < width_of(part) <= 64:
        raise BadLiteral(f"literals of the type {element} are not supported")


def has_hex_form(element: Attribute) -> bool:
    """Whether we know how MLIR lays these elements out in a `"0x…"` string."""
    return element == i1 or width_of(part_of(element)) in (8, 16, 32, 64)


def read_float(text: str, type: AnyFloat) -> float:
    if text in ("true", "false"):
        raise BadLiteral(f"`{text}` is an i1, not {type}")
    if text.startswith("-0x"):
        raise BadLiteral("a float in hex gives the bits, so it takes no minus sign")
    if text.startswith("0x"):
        if int(text, 16).bit_length() > type.bitwidth:
            raise BadLiteral(f"{text} has more bits than {type}")
        return float_from_bits(int(text, 16), type)
    value = float(text)
    if not math.isfinite(value) or not math.isfinite(type.round(value)):
        raise BadLiteral(f"{text} is too large for {type}; write an infinity as its bits, in hex")
    return value


def read_integer(text: str, type: Attribute) -> int:
    if text in ("true", "false"):
        if width_of(type) != 1:
            raise BadLiteral(f"`{text}` is an i1, not {type}")
        return int(text == "true")
    if "x" not in text and not text.lstrip("-").isdigit():
        raise BadLiteral(f"{text} is a float, but {type} holds integers")
    value = int(text, 16 if "x" in text else 10)
    width = width_of(type)
    signed = not isinstance(type, IntegerType) or type.signedness.data is Signedness.SIGNED
    bits = (~value if value < 0 else value).bit_length() + (signed or value < 0)
    if bits > width or (value < 0 and is_unsigned(type)):
        raise BadLiteral(f"{text} does not fit {type}")
    return value


def read_element(text: str, type: Attribute) -> bytes:
    if isinstance(type, AnyFloat):
        return pack(read_float(text, type), type)
    return pack(read_integer(text, type), type)


def read_list(text: str, shape: Sequence[int], element: Attribute) -> bytes:
    """Reads what stands between `dense<` and `>`: nested lists, or one element for all."""
    text = _COMMENT.sub(lambda comment: " " * len(comment[0]), text)
    pieces = _NUMBER.split(text)
    numbers = pieces[1::2]
    outline = "".join("0".join(pieces[::2]).split())
    one = "(0,0)" if isinstance(element, ComplexType) else "0"
    is_empty = not outline and 0 in shape
    if not (outline == one or is_empty or outline == _outline(shape, one, len(outline))):
        raise _explain(text, outline, shape, element)
    part = part_of(element)
    data = _read_in_bulk(numbers, part)
    if data is not None:
        return data
    known: dict[str, bytes] = {}
    for position, number in enumerate(numbers):
        if number not in known:
            try:
                known[number] = read_element(number, part)
            except BadLiteral as fault:
                offset = next(islice(_NUMBER.finditer(text), position, None)).start()
                raise BadLiteral(fault.message, offset) from None
    return b"".join(map(known.__getitem__, numbers))


def _outline(shape: Sequence[int], one: str, longest: int) -> str | None:
    """Writes the brackets and commas of a list of this shape, unless they pass `longest`."""
    for size in reversed(shape):
        if size * len(one) > longest:
            return None
        one = f"[{','.join([one] * size)}]"
    return one


def _read_in_bulk(numbers: Sequence[str], type: Attribute) -> bytes | None:
    """Packs numbers in one call, or gives None unless all are plain decimals in range."""
    code = _STRUCT_CODES.get(type)
    if code is None:
        return None
    try:
        values = list(map(float if isinstance(type, AnyFloat) else int, numbers))
        if math.inf in values or -math.inf in values:
            return None
        return struct.pack(f"<{len(values)}{code}", *values)
    except (ValueError, OverflowError, struct.error):
        return None


def _explain(text: str, outline: str, shape: Sequence[int], element: Attribute) -> BadLiteral:
    """Says why a list does not have the shape of its type."""
    steps = (1 if bracket == "[" else -1 for bracket in re.findall(r"[\[\]]", outline))
    if max(accumulate(steps), default=0) > NESTING:
        return DeepLiteral(f"this list is nested more than {NESTING} deep")
    blanked = _NUMBER.sub(lambda number: " " * len(number[0]), text)
    if stray := re.search(r"[^\s\[\](),]", blanked):
        return BadLiteral("expected a number", stray.start())
    if isinstance(element, ComplexType) != ("(" in outline) and "0" in outline:
        form = "`(re, im)`" if isinstance(element, ComplexType) else "as one number"
        return BadLiteral(f"an element of the type {element} is written {form}")
    count = outline.count("(" if isinstance(element, ComplexType) else "0")
    if count != math.prod(shape):
        wanted = f"its type has the shape {list(shape)}"
        return BadLiteral(f"this list has {count} element{'s' * (count != 1)}, but {wanted}")
    return BadLiteral(f"the brackets and commas of this list do not make the shape {list(shape)}")


def read_hex(text: str) -> bytes:
    try:
        if text.startswith("0x"):
            return bytes.fromhex(text[2:])
    except ValueError:
        pass
    raise BadLiteral('expected "0x" and pairs of hex digits')


def read_blob(data: bytes, count: int, element: Attribute) -> bytes:
    """Reads MLIR's layout of `count` elements, or of one for all. It packs eight `i1` a byte."""
    if not has_hex_form(element):
        raise BadLiteral(f"write elements of the type {element} as a list, not in hex")
    if element == i1 and data in (b"\x00", b"\xff"):
        return data
    wanted = (count + 7) // 8 if element == i1 else count * size_of(element)
    if len(data) != wanted and (element == i1 or len(data) != size_of(element)):
        raise BadLiteral(f"this holds {len(data)} bytes, but its type takes {wanted}")
    return b"".join(map(_BITS_OF_BYTE.__getitem__, data))[:count] if element == i1 else data


def write_blob(data: bytes, element: Attribute) -> bytes:
    if element != i1:
        return data
    digits = data[::-1].translate(b"0" + b"1" * 255)
    return int(digits, 2).to_bytes((len(data) + 7) // 8, "little")


def write_element(data: bytes, type: Attribute) -> str:
    """Writes an element as text that reads back as the same bytes."""
    if isinstance(type, ComplexType):
        half = len(data) // 2
        part = type.element_type
        return f"({write_element(data[:half], part)},{write_element(data[half:], part)})"
    if type == i1:
        return "true" if data[0] else "false"
    if not isinstance(type, AnyFloat):
        return str(int.from_bytes(data, "little", signed=not is_unsigned(type)))
    value = cast(float, type.unpack(data, 1)[0])
    if not math.isfinite(value):
        return f"0x{data[::-1].hex().upper()}"
    texts = (f"{value:.{digits}e}" for digits in range(6, 17))
    return next(text for text in texts if type.round(float(text)) == value)
