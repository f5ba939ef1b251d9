"""Text files, which hold a row for each cycle, and the way from their rows to arrays."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from lus.arrays import Array
from lus.diagnostics import Code, Error, Span, error
from lusc.runtime.machine import Stream
from lusc.support.ports import Port
from lusc.support.values import Misfit
from lusc.traces.carriers import Derived
from lusc.traces.chunk import Chunk
from lusc.traces.columns import TIME
from lusc.traces.lines import Lines
from lusc.traces.sources import TickSource, Warn, warning
from lusc.traces.units import time_unit


class Row(NamedTuple):
    line: int
    values: Sequence[Any]
    """For each port: None, a Python number, or a tensor's elements as a flat list."""


class RowBatch(NamedTuple):
    """Many rows, as arrays."""

    lines: Array
    streams: dict[str, Stream]


class RowSource(ABC):
    """A text file. A bad row is reported only after those before it have been taken."""

    def __init__(self, lines: Lines, ports: Sequence[Port], warn: Warn) -> None:
        self.name = lines.name
        self.lines = lines
        self.ports = ports
        """Those of the node that it holds, and `TIME` if it is a log."""
        self.inputs = [port for port in ports if port is not TIME]
        self.time_header: str | None = None
        self.time_unit: int | None = None
        """In nanoseconds, if the file states it."""
        self.time_inputs: list[Port] = []
        """Those that read the time column itself."""
        self._warn = warn
        self._parsed = self._parse()
        # What is parsed but not taken: the batches, and after them the rows.
        self._batches: list[RowBatch] = []
        self._rows: list[Row] = []
        self._waiting = 0
        self.taken_lines: Array = np.empty(0, int)
        self._failure: Error | None = None
        self._has_warned_of_blank = False
        self._can_be_all_absent = all(port.clock for port in ports)

    @abstractmethod
    def _parse(self) -> Iterator[Row | RowBatch | None]:
        """Parses the rows. Each line gives something, if only None, so that reading can pause."""

    def hint(self, port: Port) -> str | None:
        """Why this port's value may have been missed."""
        return None

    def confirm(self) -> None:
        """Raises if the rest of the file, which no cycle needs, casts doubt on what was taken."""
        return

    def ready(self, wanted: int) -> int:
        """How many cycles can be taken now, up to `wanted`; 0 only at the end."""
        try:
            while self._waiting < wanted and self._failure is None:
                if self._waiting and self.lines.would_wait():
                    break
                parsed = next(self._parsed)
                if isinstance(parsed, Row):
                    self._rows.append(parsed)
                    self._waiting += 1
                elif parsed is not None:
                    self._batch_rows()
                    self._batches.append(parsed)
                    self._waiting += len(parsed.lines)
        except StopIteration:
            pass
        except Error as failure:
            self._failure = failure
        if self._failure is not None and not self._waiting:
            raise self._failure
        return min(wanted, self._waiting)

    def take(self, cycles: int) -> dict[str, Stream]:
        self._batch_rows()
        lines, streams = _joined(self._batches)
        self.taken_lines = lines[:cycles]
        self._waiting -= cycles
        self._batches = []
        if not self._waiting:
            return streams
        whole = Chunk(0, len(lines), streams)
        self._batches = [RowBatch(lines[cycles:], dict(whole.after(cycles).streams))]
        return dict(whole.first(cycles).streams)

    def place(self, row: int) -> Span:
        """Tells where in the file a row stands, among those last taken."""
        return Span(self.name, int(self.taken_lines[row]))

    def next_place(self) -> Span:
        """Takes a row that is `ready`, to tell where it stands."""
        self.take(1)
        return self.place(0)

    def _note_time(self, names: Sequence[str], columns: Mapping[Port, Sequence[int]]) -> None:
        if TIME in columns:
            self.time_header = names[columns[TIME][0]].lstrip("#% ") or "time"
            self.time_unit = time_unit(self.time_header)
            self.time_inputs = [port for port in self.inputs if columns.get(port) == columns[TIME]]

    def _batch_rows(self) -> None:
        if not self._rows:
            return
        columns = zip(*(row.values for row in self._rows), strict=True)
        streams = {
            port.label: _stream(column, port)
            for port, column in zip(self.ports, columns, strict=True)
        }
        self._batches.append(RowBatch(np.array([row.line for row in self._rows]), streams))
        self._rows = []

    def _withhold(self) -> None:
        """Drops the rows that wait, since they may have been misread."""
        self._batches = []
        self._rows = []
        self._waiting = 0

    def _blank(self, line: int) -> Row | None:
        """A cycle in which all is absent, if there can be one."""
        if self._can_be_all_absent:
            return Row(line, [None] * len(self.ports))
        if not self._has_warned_of_blank:
            self._has_warned_of_blank = True
            always = next(port.spelled for port in self.ports if not port.clock)
            message = f"blank rows such as this one are skipped: every cycle has a {always}"
            self._warn(warning(message, Span(self.name, line)))
        return None

    def _misfit(self, label: str, misfit: Misfit, line: int) -> Error:
        name = next(port.spelled for port in self.ports if port.label == label)
        return error(Code.INPUT, f"{name}: {misfit}", Span(self.name, line), misfit.help)


class Cells(NamedTuple):
    """What a text file holds for a port in some cycles."""

    source: RowSource
    stream: Stream
    lines: Array
    """Of each cycle's row, or 0 where a log has none."""
    is_false_between: bool = False
    """Whether the port is a carrier that is false where there is no row."""

    def place(self, cycle: int) -> Span:
        line = int(self.lines[cycle])
        return Span(self.source.name, line) if line else Span(self.source.name)


Source = RowSource | TickSource | Derived


def _joined(batches: Sequence[RowBatch]) -> RowBatch:
    if len(batches) == 1:
        return batches[0]
    streams = {
        label: Stream(
            np.concatenate([batch.streams[label].values for batch in batches]),
            np.concatenate([batch.streams[label].present for batch in batches]),
        )
        for label in batches[0].streams
    }
    return RowBatch(np.concatenate([batch.lines for batch in batches]), streams)


def _stream(column: Sequence[Any], port: Port) -> Stream:
    values = [value for value in column if value is not None]
    if len(values) == len(column):
        present = np.ones(len(column), bool)
    else:
        present = np.array([value is not None for value in column])
    elements = list(chain.from_iterable(values)) if port.shape else values
    return Stream(np.array(elements, port.dtype).reshape(len(values), *port.shape), present)
