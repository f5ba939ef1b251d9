"""Numbers written as text, in the ways that people and spreadsheets write them."""

import re
from collections.abc import Callable
from decimal import Decimal, InvalidOperation
from typing import Any

from lus.base.shortening import quoted
from lusc.support.ports import Port
from lusc.support.values import Misfit, does_not_fit, integer_range, kind_of, overflow_bound

# A wrong guess here cannot pass unseen, since the clocks say which cells must be absent.
ABSENT = frozenset(["", "_", "-", "NA", "N/A", "n/a", "#N/A", "<NA>", "null", "NULL", "None"])
NANS = frozenset(["nan", "NaN", "NAN", "-nan"])
_FLAGS = {
    **dict.fromkeys(["true", "t", "1", "1.0", "yes", "y", "on"], True),
    **dict.fromkeys(["false", "f", "0", "0.0", "no", "n", "off"], False),
}
_SIGNS = str.maketrans({"−": "-", "∞": "inf"})
_IMAGINARY_UNIT = re.compile(r"i(?=\)?$)")
_WIDEST_INTEGER = 19


def cell_reader(port: Port) -> Callable[[str], Any]:
    """From a stripped cell with a decimal point to a Python number that fits the port."""
    match kind_of(port.dtype):
        case "i" if port.enum:
            numbers = {name: number for number, name in enumerate(port.enum)}
            return lambda text: numbers[text] if text in numbers else _numbered(text, port)
        case "O":  # a time, which `logs.py` reads
            return str
        case "b":
            return lambda text: _flag(text, port)
        case "i":
            allowed = integer_range(port.dtype)
            return lambda text: _integer(text, allowed, port)
        case kind:
            bound = overflow_bound(port.dtype)
            read = _real if kind == "f" else _complex
            return lambda text: read(text, bound, port)


def absent_cells(port: Port) -> frozenset[str]:
    """The cells that give a port no value. An enumeration may have a `None` of its own."""
    is_filler = bool(port.clock) and kind_of(port.dtype) in "bi"  # It can be no such value.
    return (ABSENT | NANS if is_filler else ABSENT).difference(port.enum)


def _numbered(text: str, port: Port) -> int:
    try:
        return _integer(text, range(len(port.enum)), port)
    except Misfit:
        raise does_not_fit(quoted(text), port) from None


def _flag(text: str, port: Port) -> bool:
    if (flag := _FLAGS.get(text.lower())) is not None:
        return flag
    try:
        return bool(_integer(text, range(2), port))
    except Misfit:
        raise does_not_fit(quoted(text), port) from None


def _integer(text: str, allowed: range, port: Port) -> int:
    number = _number(text, Decimal)
    is_whole = number.is_finite() and (not number or 0 <= number.adjusted() <= _WIDEST_INTEGER)
    if not is_whole or (whole := int(number)) != number or whole not in allowed:
        raise does_not_fit(quoted(text), port)
    return whole


def _real(text: str, bound: float, port: Port) -> float:
    number = _number(text, float)
    if abs(number) >= bound and _infinities(text) < 1:
        raise does_not_fit(quoted(text), port)
    return number


def _complex(text: str, bound: float, port: Port) -> complex:
    number = _number(text, lambda text: complex(_IMAGINARY_UNIT.sub("j", text.replace(" ", ""))))
    if (abs(number.real) >= bound) + (abs(number.imag) >= bound) > _infinities(text):
        raise does_not_fit(quoted(text), port)
    return number


def _infinities(text: str) -> int:
    return text.translate(_SIGNS).lower().count("inf")


def _number(text: str, parse: Callable[[str], Any]) -> Any:
    try:
        if "_" not in text:
            return parse(text if text.isascii() else text.translate(_SIGNS))
    except (ValueError, InvalidOperation):
        pass
    help = "write it plainly, as in 1234.5, with no unit and no separator of thousands"
    raise Misfit(f"{quoted(text)} is not a number", help=help if re.search(r"\d", text) else None)
