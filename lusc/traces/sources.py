"""The two kinds of input file: a row for each cycle, or one port's values on its ticks."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from lus.arrays import Array
from lus.diagnostics import Code, Diagnostic, Error, Severity, Span, error
from lusc.runtime.machine import Stream
from lusc.support.ports import Port
from lusc.support.values import Misfit, fit
from lusc.traces.lines import Lines

Warn = Callable[[Diagnostic], None]
ENDLESS = sys.maxsize
"""The length of a source that makes its values up."""


def warning(message: str, span: Span, help: str | None = None) -> Diagnostic:
    return Diagnostic(Code.INPUT, message, span, help=help, severity=Severity.WARNING)


def port_named(name: str, ports: Iterable[Port]) -> Port | None:
    """People pad a label, add its `%`, and change its case."""
    by_label, bare = {port.label: port for port in ports}, name.strip().removeprefix("%")
    if found := by_label.get(name) or by_label.get(bare):
        return found
    alike = [port for label, port in by_label.items() if label.casefold() == bare.casefold()]
    return alike[0] if len(alike) == 1 else None


def quoted(text: str) -> str:
    return f"`{text}`" if len(text) <= 40 else f"`{text[:39]}…`"


def listing(names: Sequence[str]) -> str:
    return ", ".join(names[:8]) + (", …" if len(names) > 8 else "")


class Row(NamedTuple):
    line: int
    values: Sequence[Any]
    """For each port: None, a Python number, or a tensor's elements as a flat list."""


class RowSource(ABC):
    """A text file. A bad row is reported only after those before it have been taken."""

    def __init__(self, lines: Lines, ports: Sequence[Port], warn: Warn) -> None:
        self.name, self.lines, self.ports = lines.name, lines, ports
        self._warn = warn
        self._parsed = self._parse()
        self._waiting: list[Row] = []
        self._taken: list[Row] = []
        self._failure: Error | None = None
        self._has_warned_of_blank = False
        self._can_be_all_absent = all(port.clock for port in ports)

    @abstractmethod
    def _parse(self) -> Iterator[Row | None]:
        """Something for each line, even if only None, so that reading can pause after any."""

    def hint(self, port: Port) -> str | None:
        """Why this port's value may have been missed."""
        return None

    def ready(self, wanted: int) -> int:
        """How many cycles can be taken now, up to `wanted`; 0 only at the end."""
        try:
            while len(self._waiting) < wanted and self._failure is None:
                if self._waiting and self.lines.would_wait():
                    break
                if row := next(self._parsed):
                    self._waiting.append(row)
        except StopIteration:
            pass
        except Error as failure:
            self._failure = failure
        if self._failure is not None and not self._waiting:
            raise self._failure
        return min(wanted, len(self._waiting))

    def take(self, cycles: int) -> dict[str, Stream]:
        self._taken, self._waiting = self._waiting[:cycles], self._waiting[cycles:]
        columns = zip(*(row.values for row in self._taken), strict=True)
        return {
            port.label: _stream(column, port)
            for port, column in zip(self.ports, columns, strict=True)
        }

    def place(self, row: int) -> Span:
        """Of a row among those last taken."""
        return Span(self.name, self._taken[row].line)

    def _blank(self, line: int) -> Row | None:
        """A cycle in which all is absent, if there can be one."""
        if self._can_be_all_absent:
            return Row(line, [None] * len(self.ports))
        if not self._has_warned_of_blank:
            self._has_warned_of_blank = True
            always = next(port.label for port in self.ports if not port.clock)
            message = f"blank rows such as this one are skipped: every cycle has a %{always}"
            self._warn(warning(message, Span(self.name, line)))
        return None

    def _misfit(self, label: str, misfit: Misfit, line: int) -> Error:
        return error(Code.INPUT, f"%{label}: {misfit}", Span(self.name, line), misfit.help)


def _stream(column: Sequence[Any], port: Port) -> Stream:
    values = [value for value in column if value is not None]
    if len(values) == len(column):
        present = np.ones(len(column), bool)
    else:
        present = np.array([value is not None for value in column])
    elements = list(chain.from_iterable(values)) if port.shape else values
    return Stream(np.array(elements, port.dtype).reshape(len(values), *port.shape), present)


class TickSource(ABC):
    """An array or a recording, whose length is known, or an endless supply."""

    def __init__(self, name: str, port: Port, total: int) -> None:
        self.name, self.port, self.total = name, port, total
        self.taken = 0

    @abstractmethod
    def _read(self, ticks: int) -> Array:
        """The next ticks' elements in row-major order, as the file has them."""

    def ready(self, wanted: int) -> int:
        return min(wanted, self.total - self.taken)

    def take(self, ticks: int) -> Array:
        try:
            values = fit(self._read(ticks).reshape(ticks, *self.port.shape), self.port)
        except Misfit as misfit:
            where = "" if misfit.tick is None else f", tick {self.taken + misfit.tick}"
            raise self.error(f"%{self.port.label}{where}: {misfit}", misfit.help) from None
        self.taken += ticks
        return values

    def error(self, message: str, help: str | None = None) -> Error:
        return error(Code.INPUT, message, Span(self.name), help)


Source = RowSource | TickSource
