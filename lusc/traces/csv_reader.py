"""Reads CSV: a header of labels, then a row a cycle, in which an empty cell is absent.

This file says what each row means. `csv_blocks.py` reads the plain rows of a long file faster.
"""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from lus.diagnostics import Code, Error, Span, error
from lusc.support.ports import Port
from lusc.support.values import Misfit
from lusc.traces.cells import absent_cells, cell_reader
from lusc.traces.columns import TIME
from lusc.traces.csv_header import CsvHeader
from lusc.traces.decimals import DecimalMarks
from lusc.traces.lines import Lines
from lusc.traces.rows import Row, RowBatch, RowSource
from lusc.traces.sources import Warn, warning
from lusc.traces.times import is_date, read_time
from lusc.traces.units import Likeness, likeness, time_unit

if TYPE_CHECKING:
    from lusc.traces.csv_blocks import BlockParser

LONG_FILE_BYTES = 2**18
"""A shorter file is read row by row in less time than it takes to load Arrow."""
_BLOCK_BYTES = 2**18
_SHORTEST_BLOCK = 2**11
_TWO_CELLS = re.compile(r'\s*"[^"]*"\s*,')


class _CellCount(NamedTuple):
    """How many cells a row has, with and without the empty ones at its end."""

    width: int
    filled: int

    @classmethod
    def of(cls, cells: Sequence[str]) -> "_CellCount":
        filled = len(cells)
        while filled and not cells[filled - 1]:
            filled -= 1
        return cls(len(cells), filled)


class CsvReader(RowSource):
    def __init__(self, lines: Lines, header: CsvHeader, warn: Warn, decimal: str | None) -> None:
        """`decimal` is the decimal mark, if the user has stated it."""
        super().__init__(lines, list(header.columns), warn)
        self._note_time(header.names, header.columns)
        self._columns = header.columns
        self._may_meet_units = True
        self._header = _CellCount.of(header.names)
        self._first_row = _CellCount(0, 0)
        self._empty_line = 0
        """Of a row of empty cells, which is harmless if only such rows follow."""
        # With one column there is no delimiter to see, and a comma can only be in a number.
        self._delimiter = ";" if self._header.width == 1 else header.delimiter
        self._marks = DecimalMarks("," if header.delimiter == ";" else ".", decimal)
        self._fields = [
            (port, at, self._reader(port), absent_cells(port))
            for port, at in header.columns.items()
        ]

    def confirm(self) -> None:
        """Reads on until the decimal mark is proven, if a cell that was taken needs that."""
        last_taken = self.taken_lines.max(initial=0)
        while (doubt := self._marks.doubt()) and doubt.line <= last_taken:
            if self._failure is not None or self.lines.is_exhausted:
                self._refuse_doubt()
            self._withhold()
            self.ready(1)

    def _parse(self) -> Iterator[Row | RowBatch | None]:
        lines = self.lines
        records = self._records()
        declined_until = 0
        while True:
            parsed = None
            if lines.number >= declined_until and self._takes_blocks():
                text, count = lines.ahead(_BLOCK_BYTES)
                declined_until = lines.number + count
                parsed = self._batch(text, count)
            if parsed is None:
                if (record := next(records, None)) is None:
                    break
                parsed = self._row(*record)
            if lines.would_wait():  # No guess may be answered, and proof cannot be waited for.
                self._refuse_doubt()
            yield parsed
        self._refuse_doubt()
        if self._empty_line:
            self._blank(self._empty_line)
        if self._header.width == 1 and "," in self._marks.proven:
            message = "the header has one column, so commas are taken as decimal commas"
            self._warn(warning(message, Span(self.name), "`--decimal comma` says so"))

    def _takes_blocks(self) -> bool:
        is_long = self.lines.known_bytes >= LONG_FILE_BYTES
        return is_long and self._first_row.width > 0 and not self._empty_line

    @cached_property
    def _block_parser(self) -> "BlockParser":
        from lusc.traces.csv_blocks import BlockParser

        widths = self._first_row.width, self._header.width
        return BlockParser(self._columns, self._delimiter, *widths, self._marks)

    def _batch(self, text: str, count: int) -> RowBatch | None:
        """Takes the `count` lines that are ahead, unless they must be read row by row."""
        may_have_row_names = self._header.width == 1 and '"' in text and '",' in text
        if len(text) < _SHORTEST_BLOCK or "\0" in text or may_have_row_names:
            return None
        first = self.lines.number + 1
        streams = self._block_parser.parse(text, first, count)
        if streams is None:
            return None
        is_filled = np.any([stream.present for stream in streams.values()], axis=0)
        if not (self._can_be_all_absent or is_filled.all()):
            return None
        self.lines.skip_ahead()
        return RowBatch(np.arange(first, first + count), streams)

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        """Each record's cells, and the line on which it begins."""
        lines = self.lines
        texts = map(str.strip, lines) if self._delimiter == " " else lines
        if self._header.width == 1:
            texts = map(self._lone_cell, lines)
        reader = csv.reader(texts, delimiter=self._delimiter, skipinitialspace=True)
        while True:
            first = lines.number + 1
            try:
                if (cells := next(reader, None)) is None:
                    return
                if lines.is_exhausted:
                    raise csv.Error("a quote is never closed")
            except csv.Error as problem:
                span = Span(self.name, first)
                raise error(Code.INPUT, f"this is not CSV: {problem}", span) from None
            yield first, [cell.strip() for cell in cells]

    def _lone_cell(self, text: str) -> str:
        """R writes `"1",5` for a 5 in a row named 1, and gives the names no header."""
        if _TWO_CELLS.match(text):
            raise self._uneven(2, "the header has 1", self.lines.number, "name every column")
        return text

    def _row(self, line: int, cells: list[str]) -> Row | None:
        if not any(cells):
            has_all_cells = max(len(cells), 1) >= self._header.width
            if has_all_cells and not self._can_be_all_absent:
                self._empty_line = self._empty_line or line
            return None if self._empty_line else self._blank(line)
        if self._empty_line:
            raise self._empty_row(self._empty_line)
        if self._may_meet_units and self._skips_units(cells, line):
            return None
        if not len(cells) == self._header.width == self._first_row.width:
            self._require_aligned(_CellCount.of(cells), line)
        return Row(line, self._values(cells, line))

    def _skips_units(self, cells: list[str], line: int) -> bool:
        """Looks at the first row, which may state the columns' units."""
        self._may_meet_units = False
        fields = [
            (port, cells[at])
            for port, columns, _, absent in self._fields
            for at in columns
            if at < len(cells) and cells[at] not in absent
        ]
        values = [cell for port, cell in fields if _is_value(cell, port)]
        looks = likeness(cells, values)
        if looks is Likeness.DATA or (self._can_be_all_absent and not fields):
            return False
        if looks is Likeness.WORDS and (fields or TIME not in self._columns):
            if len(fields) < 2:  # One word is as likely a mistake in a row of data.
                return False
            message = "this row holds no value, so it is skipped as a row of units"
            self._warn(warning(message, Span(self.name, line)))
        stated = (time_unit(cell) for port, cell in fields if port is TIME)
        self.time_unit = next(stated, None) or self.time_unit
        return True

    def _require_aligned(self, row: _CellCount, line: int) -> None:
        """Refuses a row that has lost or gained a cell. Spare delimiters at its end are none."""
        header = self._header
        first = self._first_row = self._first_row if self._first_row.width else row
        lost = "it has lost a cell or its end; an absent value is an empty cell"
        gained = "with decimal commas, separate the cells with semicolons"
        if row.width < header.filled:
            raise self._uneven(row.width, f"the header has {header.filled}", line, lost)
        if row.filled > header.width:
            help = gained if self._delimiter == "," else None
            raise self._uneven(row.width, f"the header has {header.width}", line, help)
        if row.width - first.width == row.filled - first.filled != 0:
            help = "give every row as many cells as the header"
            raise self._uneven(row.width, f"the first row has {first.width}", line, help)

    def _uneven(self, count: int, other: str, line: int, help: str | None) -> Error:
        message = f"this row has {count} cell{'s' * (count != 1)}, but {other}"
        return error(Code.INPUT, message, Span(self.name, line), help)

    def _values(self, cells: list[str], line: int) -> list[Any]:
        values = []
        for port, columns, read, absent in self._fields:
            try:
                if port.shape:
                    own = [cells[at] for at in columns]
                    values.append(None if absent.issuperset(own) else self._tensor(own, read, line))
                elif (cell := cells[columns[0]]) in absent:
                    values.append(None)
                else:
                    values.append(read(cell, line))
            except Misfit as misfit:
                if (doubt := self._marks.doubt()) and doubt.line == line:
                    self._refuse_doubt()  # as for `1,200` at an integer port
                raise self._misfit(port.label, misfit, line) from None
        return values

    def _reader(self, port: Port) -> Callable[[str, int], Any]:
        """Makes the function from a cell and its line to a value."""
        read = cell_reader(port)
        with_point = self._marks.with_point
        if port is TIME:  # The marks in a date say nothing about those in numbers.
            return lambda cell, line: cell if is_date(cell) else with_point(cell, line)
        return lambda cell, line: read(with_point(cell, line))

    def _tensor(self, cells: list[str], read: Callable[[str, int], Any], line: int) -> list[Any]:
        if "" in cells:
            raise Misfit(f"element {cells.index('')} is empty, but others are not")
        return [read(cell, line) for cell in cells]

    def _empty_row(self, line: int) -> Error:
        always = next(port.spelled for port in self.ports if not port.clock)
        message = f"this row is empty, but {always} is on `base` and has a value in every cycle"
        return error(Code.INPUT, message, Span(self.name, line), "fill the row in, or remove it")

    def _refuse_doubt(self) -> None:
        if doubt := self._marks.doubt():
            self._withhold()
            help = "say which mark is the decimal one, with `--decimal point` or `--decimal comma`"
            raise error(Code.INPUT, str(doubt), Span(self.name, doubt.line), help)


def _is_value(cell: str, port: Port) -> bool:
    try:
        (read_time if port is TIME else cell_reader(port))(cell)
    except Misfit:
        return False
    return True
