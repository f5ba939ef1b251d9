"""The columns that the user has named: those of `--column`, and the time."""

import csv
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from xdsl.dialects.builtin import i64

from lus.base.shortening import quoted
from lus.diagnostics import Code, Span, error
from lusc.support.ports import Port
from lusc.traces.sources import listing


class _TimePort(Port):
    dtype = np.dtype(object)  # pyright: ignore[reportAssignmentType]

    @property
    def spelled(self) -> str:
        return "time"


TIME = _TimePort(" time", i64)
"""Readers take a log's time column for one more port, whose values are texts."""


def plain_header(name: str) -> str:
    """Without padding, or the `#` or `%` with which a logger starts its header."""
    return name.strip().lstrip("#%").strip().casefold()


class _Names:
    """The names of a file's columns, to be looked up as a user types them."""

    def __init__(self, names: Sequence[str], span: Span) -> None:
        self._span = span
        self._exact: dict[str, list[int]] = {}
        self._alike: dict[str, list[int]] = {}
        self.most_pieces = 1 + max((name.count(",") for name in names), default=0)
        for column, name in enumerate(names):
            self._exact.setdefault(name, []).append(column)
            self._alike.setdefault(plain_header(name), []).append(column)

    def column(self, header: str) -> int | None:
        found = self._exact.get(header.strip()) or self._alike.get(plain_header(header), [])
        if len(found) > 1 and header.strip():
            message = f"columns {found[0] + 1} and {found[1] + 1} are both {quoted(header)}"
            raise error(Code.INPUT, message, self._span)
        return found[0] if len(found) == 1 else None

    def columns(self, text: str, count: int) -> list[int] | None:
        """Reads a list of `count` headers, which may have commas of their own."""
        if '"' in text and "\n" not in text and "\r" not in text:
            listed = [self.column(name) for name in next(csv.reader([text], skipinitialspace=True))]
            if len(listed) == count and None not in listed:
                return [column for column in listed if column is not None]
        readings = self._readings(text.split(","), count)
        if len(readings) > 1:
            message = f"{quoted(text)} lists this file's columns in more than one way"
            raise error(Code.INPUT, message, self._span, "put each header in double quotes")
        return readings[0] if readings else None

    def _readings(self, pieces: Sequence[str], count: int) -> list[list[int]]:
        """Finds up to two ways to join the pieces into `count` headers."""
        by_start: dict[int, list[list[int]]] = {0: [[]]}
        for _ in range(count):
            longer: dict[int, list[list[int]]] = {}
            for start, readings in by_start.items():
                for end in range(start + 1, min(start + self.most_pieces, len(pieces)) + 1):
                    if (column := self.column(",".join(pieces[start:end]))) is not None:
                        longer.setdefault(end, []).extend([*r, column] for r in readings[:2])
            by_start = longer
        return by_start.get(len(pieces), [])


@dataclass(frozen=True)
class NamedColumns:
    headers: Mapping[Port, str] = field(default_factory=dict)
    """For a port, the header of each element, with commas between them."""
    times: Sequence[str] = ()
    """What a time column may be called. Each file has one of them."""
    own_time: str | None = None
    """The one that was given in this file's turn, which settles a choice."""

    def covers(self, port: Port) -> bool:
        return port is TIME or port in self.headers

    def find(
        self, names: Sequence[str], ports: Sequence[Port], span: Span, nests: bool = False
    ) -> dict[Port, list[int]]:
        """Gives the columns of the ports that it covers. If a file `nests`, one holds a tensor."""
        if not (self.headers or self.times):
            return {}
        lookup = _Names(names, span)
        found: dict[Port, list[int]] = {}
        for port in filter(self.covers, ports):
            if port is TIME:
                columns = self._time_column(lookup, span)
            else:
                whole = lookup.columns(self.headers[port], 1) if nests else None
                columns = whole or lookup.columns(self.headers[port], port.size)
            if columns:
                found[port] = columns
        return found

    def wanted(self, port: Port) -> str:
        """Spells a port for a message that says that it has no column."""
        if port is TIME:
            return f"the time ({' or '.join(map(quoted, dict.fromkeys(self.times)))})"
        return f"{port.spelled} (`{self.headers[port]}`)" if port in self.headers else port.spelled

    def _time_column(self, lookup: _Names, span: Span) -> list[int]:
        found = {n: name for name in self.times if (n := lookup.column(name)) is not None}
        if self.own_time and (own := lookup.column(self.own_time)) is not None:
            return [own]
        if len(found) > 1:
            message = f"the time could be any of {listing([quoted(x) for x in found.values()])}"
            raise error(Code.INPUT, message, span, "give one --time for each --input, in order")
        return list(found)
