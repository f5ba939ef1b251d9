"""Times as logs write them, read into whole billionths, so that no comparison is ever rounded."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Context, Decimal, InvalidOperation
from enum import Enum
from functools import lru_cache
from typing import Self

from lus.base.shortening import quoted
from lusc.support.values import Misfit

BILLION = 10**9
_DIGITS = 9
_MOST_WHOLE_DIGITS = 30
_EXACT = Context(prec=_MOST_WHOLE_DIGITS + _DIGITS + 1)
_LAST_PLACE = Decimal(1).scaleb(-_DIGITS)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SECOND = timedelta(seconds=1)

_is_plain = re.compile(rf"(0|[1-9][0-9]{{0,29}})(?:\.([0-9]{{1,{_DIGITS}}}))?").fullmatch
_is_json = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?").fullmatch
_is_iso = re.compile(
    r"(?:(?P<day>[0-9]{4}[-/][0-9]{2}[-/][0-9]{2}|[0-9]{8}(?=T))(?:[Tt /]|$))?"
    r"(?:(?P<clock>[0-9]{1,2}:[0-9]{2}:[0-9]{2}|(?<=T)[0-9]{6})(?:[.,](?P<part>[0-9]{1,30}))?"
    r"|(?P<minute>[0-9]{1,2}:[0-9]{2}))?"
    r" ?(?P<zone>[Zz]|UTC|[-+][0-9]{2}(?::?[0-9]{2})?)?"
).fullmatch


class TimeKind(Enum):
    """Only times of one kind can be compared."""

    NUMBER = "a number"
    ZONED = "a date with a time zone"
    LOCAL = "a date without a time zone"
    OF_DAY = "a time of day"


@dataclass(frozen=True)
class Times:
    """The times of some rows."""

    kind: TimeKind
    billionths: list[int]
    """Of a number's own unit. For a date, nanoseconds since 1970."""
    texts: list[str]
    """As they were written, but that a number is always one that JSON takes."""

    def __getitem__(self, rows: slice) -> Self:
        return type(self)(self.kind, self.billionths[rows], self.texts[rows])


def read_time(text: str) -> tuple[TimeKind, int, str]:
    """Reads one row's part of `Times`. Digits past the ninth decimal are rounded."""
    if plain := _is_plain(text):
        return TimeKind.NUMBER, int(plain[1] + (plain[2] or "").ljust(_DIGITS, "0")), text
    try:
        if (iso := _is_iso(text)) and (iso["day"] or iso["clock"]):
            day, clock, part, minute, zone = iso.groups()
            kind, seconds = _whole_seconds(day, clock or minute, zone)
            tenths = int((part or "")[: _DIGITS + 1].ljust(_DIGITS + 1, "0"))
            return kind, seconds * BILLION + (tenths + 5) // 10, text.replace(",", ".")
        return _read_number(text)
    except (ValueError, InvalidOperation):
        help = "a time is a number, such as 12.5, or ISO 8601, such as 2024-03-31T12:00:00.5Z"
        raise Misfit(f"{quoted(text)} is not a time", help=help) from None


def is_date(text: str) -> bool:
    """Tells a cell that is meant as a date or a time of day from one that is meant as a number."""
    return ":" in text or "T" in text


def _read_number(text: str) -> tuple[TimeKind, int, str]:
    number = Decimal(text.replace("−", "-"))
    if "_" in text or not number.is_finite():
        raise ValueError(text)
    rounded = number.quantize(_LAST_PLACE, context=_EXACT)
    spelled = text if _is_json(text) else f"{rounded.normalize(_EXACT):f}"
    return TimeKind.NUMBER, int(rounded.scaleb(_DIGITS, _EXACT)), spelled


@lru_cache(maxsize=16)
def _whole_seconds(day: str | None, clock: str | None, zone: str | None) -> tuple[TimeKind, int]:
    if zone and not (day and clock):
        raise ValueError("a zone needs a date and a time")
    date = (day or "1970-01-01").replace("/", "-")
    hour = "0" * (clock is not None and clock[1] == ":") + (clock or "00:00")
    offset = zone if zone and zone[0] in "+-" else "Z"
    moment = datetime.fromisoformat(f"{date}T{hour}{offset}")
    kind = TimeKind.ZONED if zone else TimeKind.LOCAL if day else TimeKind.OF_DAY
    return kind, (moment - _EPOCH) // _SECOND
