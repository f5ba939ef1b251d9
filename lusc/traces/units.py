"""Units, as loggers write them in a header or in a row below it."""

import re
from collections.abc import Sequence
from enum import Enum, auto

_NANOSECONDS = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 10**9),
    **dict.fromkeys(["ms", "msec", "millis", "milliseconds"], 10**6),
    **dict.fromkeys(["us", "µs", "μs", "usec", "micros", "microseconds"], 10**3),
    **dict.fromkeys(["ns", "nsec", "nanos", "nanoseconds"], 1),
}
_LAST_WORD = re.compile(r"(?:^|[ _/(\[])([^\W\d_]+)[)\]]?$")
_SYMBOL = (
    r"[pnuµμmcdhkMG]?(?:m|s|g|A|K|V|W|J|N|T|G|C|F|H|S|L|l|Hz|Pa|Ω|[Oo]hms?|bar|rad|mol|lx|Wh|Ah|Nm)"
    r"|[°%‰][CF]?|dB\w*|(?i:deg(?:rees?)? ?[CF]?|min|h|rpm|psi|pp[mb]|ft|kt|mph|lux|gauss|px|lsb"
    r"|(?:milli|micro|nano)?sec(?:ond)?s?|(?:met(?:er|re)|volt|amp|radian|count|unit|bit)s?"
    r"|bool(?:ean)?|flag|unitless|a\.u\.|utc)"
)
_FACTOR = rf"(?:{_SYMBOL})(?:(?:\^|\*\*)?-?[0-9]|⁻?[¹²³])?"
_is_unit = re.compile(
    rf"\[[^\d\]].*\]|\([^\d)].*\)|(?:1/)?{_FACTOR}(?:[ */·.]{_FACTOR})*"
).fullmatch
_starts_as_number = re.compile(r"[-+−(\[$€£]*[.,]?[0-9](?!/|\]$)").match


def time_unit(text: str) -> int | None:
    """The nanoseconds in the unit that ends a text such as `ms`, `t_us` or `Time (s)`."""
    word = _LAST_WORD.search(text)
    return _NANOSECONDS.get(word[1].lower()) if word else None


class Likeness(Enum):
    """How much a first row looks like one of units."""

    DATA = auto()
    WORDS = auto()
    """It has no number, but no unit that is known either."""
    UNITS = auto()


def likeness(cells: Sequence[str], values: Sequence[str]) -> Likeness:
    """Judges a row, of whose `cells` some are `values` of their ports."""
    cells = [cell.lstrip("# ") for cell in cells]
    known = sum(bool(_is_unit(cell)) for cell in cells)
    pure_numbers = {"1"} if known > 1 else set()  # the unit of a flag or a ratio
    if set(values) - pure_numbers or any(map(_starts_as_number, set(cells) - pure_numbers)):
        return Likeness.DATA
    return Likeness.UNITS if known else Likeness.WORDS
