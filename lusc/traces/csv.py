"""CSV: a header of labels, then a row a cycle, in which an empty cell is absent."""

import csv
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TextIO

from lus.diagnostics import Code, Error, Span, error
from lusc.runtime.machine import Stream
from lusc.support.ports import Port
from lusc.support.values import Misfit, widened
from lusc.traces.cells import DecimalMarks, cell_reader
from lusc.traces.chunk import Chunk, by_cycle, element_labels, size_of
from lusc.traces.csv_header import find_header
from lusc.traces.lines import Lines
from lusc.traces.sources import Row, RowSource, Warn, warning

# A wrong guess here cannot pass unseen, since the clocks say which cells must be absent.
_ABSENT = {"", "_", "-", "NA", "N/A", "n/a", "#N/A", "<NA>", "null", "NULL", "None"}
_STARTS_FORMULA = ("=", "+", "-", "@", "\t", "\r", "#")


class CsvReader(RowSource):
    def __init__(self, lines: Lines, ports: Sequence[Port], needs_all: bool, warn: Warn) -> None:
        header = find_header(lines, ports, needs_all)
        super().__init__(lines, list(header.columns), warn)
        self._names = header.names
        # With one column there is no delimiter to see, and a comma can only be in a number.
        self._delimiter = ";" if len(header.names) == 1 else header.delimiter
        self._marks = DecimalMarks(customary="," if header.delimiter == ";" else ".")
        self._fields = [(port, at, cell_reader(port)) for port, at in header.columns.items()]

    def _parse(self) -> Iterator[Row | None]:
        unsure = 0  # an empty row is harmless if only such rows follow
        for line, cells in self._records():
            if any(cells):
                if unsure:
                    raise self._empty_row(unsure)
                yield Row(line, self._values(cells, line))
            else:
                has_all_cells = max(len(cells), 1) >= len(self._names)
                if has_all_cells and not self._can_be_all_absent:
                    unsure = unsure or line
                yield None if unsure else self._blank(line)
        if unsure:
            self._blank(unsure)
        self._settle_decimal_marks()

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        lines = self.lines
        texts = (line.strip() for line in lines) if self._delimiter == " " else lines
        first = lines.number + 1
        try:
            for cells in csv.reader(texts, delimiter=self._delimiter, skipinitialspace=True):
                if lines.is_exhausted:
                    raise csv.Error("a quote is never closed")
                yield first, [cell.strip() for cell in cells]
                first = lines.number + 1
        except csv.Error as problem:
            raise error(Code.INPUT, f"this is not CSV: {problem}", Span(self.name, first)) from None

    def _values(self, cells: list[str], line: int) -> list[Any]:
        if len(cells) != len(self._names):
            cells = self._evened(cells, line)
        values = []
        for port, columns, read in self._fields:
            try:
                if port.shape:
                    values.append(self._tensor([cells[at] for at in columns], read, line))
                elif (cell := cells[columns[0]]) in _ABSENT:
                    values.append(None)
                else:
                    values.append(read(self._marks.with_point(cell, line)))
            except Misfit as misfit:
                raise self._misfit(port.label, misfit, line) from None
        return values

    def _tensor(self, cells: list[str], read: Callable[[str], Any], line: int) -> list[Any] | None:
        if _ABSENT.issuperset(cells):
            return None
        if "" in cells:
            raise Misfit(f"element {cells.index('')} is empty, but others are not")
        return [read(self._marks.with_point(cell, line)) for cell in cells]

    def _evened(self, cells: list[str], line: int) -> list[str]:
        """Programs add and drop a row's last empty cells. Between spaces, any could be lost."""
        width = len(self._names)
        if any(cells[width:]) or self._delimiter == " ":
            message = f"this row has {len(cells)} cells, but the header has {width}"
            help = "with decimal commas, separate the cells with semicolons"
            span = Span(self.name, line)
            raise error(Code.INPUT, message, span, help if self._delimiter == "," else None)
        return cells + [""] * (width - len(cells))

    def _empty_row(self, line: int) -> Error:
        always = next(port.label for port in self.ports if not port.clock)
        message = f"this row is empty, but %{always} is on `base` and has a value in every cycle"
        return error(Code.INPUT, message, Span(self.name, line), "fill the row in, or remove it")

    def _settle_decimal_marks(self) -> None:
        if doubt := self._marks.doubt():
            help = "write numbers with a decimal point and no separator of thousands"
            span = Span(self.name, doubt.line)
            if "," in doubt.cell or self._marks.proven:
                raise error(Code.INPUT, str(doubt), span, help)
            self._warn(warning(f"{doubt}; the point is taken as a decimal point", span))
        if len(self._names) == 1 and "," in self._marks.proven:
            message = "the header has one column, so commas are taken as decimal commas"
            self._warn(warning(message, Span(self.name)))


class CsvWriter:
    def __init__(self, file: TextIO, ports: Sequence[Port], delimiter: str = ",") -> None:
        self._file, self._delimiter = file, delimiter
        self._ports = [port for port in ports if size_of(port)]
        labels = [_as_text(label) for port in self._ports for label in element_labels(port)]
        csv.writer(file, delimiter=delimiter, lineterminator="\n").writerow(labels)
        file.flush()

    def write(self, chunk: Chunk) -> None:
        columns = [self._cells(port, chunk.streams[port.label]) for port in self._ports]
        rows = zip(*columns, strict=True) if columns else [()] * chunk.cycles
        # A lone empty cell is quoted, since many readers drop a blank line.
        self._file.write("".join([(self._delimiter.join(row) or '""') + "\n" for row in rows]))
        self._file.flush()

    def finish(self) -> None:
        pass

    def _cells(self, port: Port, stream: Stream) -> list[str]:
        spell = _SPELLINGS.get(port.dtype.kind, repr)
        cells, size = list(map(spell, widened(stream.values).ravel().tolist())), size_of(port)
        if size > 1:
            cells = [self._delimiter.join(cells[n : n + size]) for n in range(0, len(cells), size)]
        return by_cycle(cells, stream, self._delimiter * (size - 1))


_SPELLINGS: dict[str, Callable[[Any], str]] = {
    "b": ("false", "true").__getitem__,
    "c": lambda number: f"{number.real!r}{number.imag:+}j",
}


def _as_text(label: str) -> str:
    """A spreadsheet would compute `-x`. It leaves `%-x` alone, and that names the same port."""
    return f"%{label}" if label.startswith(_STARTS_FORMULA) else label
