"""Writes CSV: a header of labels, then a row a cycle, in which an empty cell is absent."""

import csv
from collections.abc import Callable, Sequence
from typing import Any, TextIO

from lusc.runtime.machine import Stream
from lusc.support.ports import Port
from lusc.support.values import enum_names, widened
from lusc.traces.chunk import Chunk, by_cycle, element_labels, time_label

_STARTS_FORMULA = ("=", "+", "-", "@", "\t", "\r", "#")


class CsvWriter:
    def __init__(
        self, file: TextIO, ports: Sequence[Port], time: str | None = None, delimiter: str = ","
    ) -> None:
        self._file = file
        self._delimiter = delimiter
        self._ports = [port for port in ports if port.size]
        labels = [_as_text(label) for port in self._ports for label in element_labels(port)]
        if label := time_label(time, ports):
            labels.insert(0, _as_text(label))
        csv.writer(file, delimiter=delimiter, lineterminator="\n").writerow(labels)
        file.flush()

    def write(self, chunk: Chunk) -> None:
        columns = [self._cells(port, chunk.streams[port.label]) for port in self._ports]
        if chunk.times:
            columns.insert(0, chunk.times.texts)
        rows = zip(*columns, strict=True) if columns else [()] * chunk.cycles
        # A lone empty cell is quoted, since many readers drop a blank line.
        self._file.write("".join([(self._delimiter.join(row) or '""') + "\n" for row in rows]))
        self._file.flush()

    def finish(self) -> None:
        pass

    def _cells(self, port: Port, stream: Stream) -> list[str]:
        if port.enum:
            cells = list(map(str, enum_names(stream.values, port)))
        else:
            spell = _SPELLINGS.get(port.dtype.kind, repr)
            cells = list(map(spell, widened(stream.values).ravel().tolist()))
        size = port.size
        if size > 1:
            cells = [self._delimiter.join(cells[n : n + size]) for n in range(0, len(cells), size)]
        return by_cycle(cells, stream, self._delimiter * (size - 1))


_SPELLINGS: dict[str, Callable[[Any], str]] = {
    "b": ("false", "true").__getitem__,
    "c": lambda number: f"{number.real!r}{number.imag:+}j",
}


def _as_text(label: str) -> str:
    """Spells a label so that a spreadsheet takes it for text.

    A spreadsheet would compute `-x`. It leaves `%-x` alone, and that names the same port.
    """
    return f"%{label}" if label.startswith(_STARTS_FORMULA) else label
