"""Reads thousands of CSV rows at once, with Arrow's parser.

It gives just what reading row by row would, or declines the block. So it reports no error: the
rows of a declined block go through `CsvReader`, which knows every spelling, and every line.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute, csv

from lus.arrays import Array
from lusc.runtime.machine import Stream
from lusc.support.ports import Port
from lusc.support.values import Misfit, kind_of, overflow_bound
from lusc.traces.cells import ABSENT, absent_cells, cell_reader
from lusc.traces.columns import TIME
from lusc.traces.decimals import MAYBE_THOUSANDS, DecimalMarks
from lusc.traces.times import is_date

_compute: Any = compute  # Its functions are made as it is imported.
_LONGEST_ABSENT = max(map(len, ABSENT))
_MOST_PARSED_COLUMNS = 16


class _Declined(Exception):
    pass


class BlockParser:
    """For rows of `width` cells, of which those from `named` on must be empty."""

    def __init__(
        self,
        columns: Mapping[Port, Sequence[int]],
        delimiter: str,
        width: int,
        named: int,
        marks: DecimalMarks,
    ) -> None:
        self._delimiter = delimiter
        self._marks = marks
        self._columns = {port: np.array(places) for port, places in columns.items()}
        self._width = width
        self._named = named

    def parse(self, text: str, first_line: int, rows: int) -> dict[str, Stream] | None:
        """Each port's stream, if each of the `rows` lines of `text` is a plain row."""
        try:
            is_wide = self._width > _MOST_PARSED_COLUMNS and '"' not in text
            cells, grid = self._split(text) if is_wide else self._parsed(text, rows)
            if self._delimiter == " " and not _lengths(cells).all():
                raise _Declined  # Several spaces are one delimiter.
            if self._width > self._named and _lengths(cells)[grid[:, self._named :]].any():
                raise _Declined
            return {
                port.label: self._stream(port, _picked(cells, grid[:, columns]), text, first_line)
                for port, columns in self._columns.items()
            }
        except (_Declined, Misfit, pa.ArrowInvalid):
            return None

    def _parsed(self, text: str, rows: int) -> tuple[Any, Array]:
        """All the cells, and by row and column where each is among them."""
        if self._delimiter != " " and '"' in text and ' "' in text:
            raise _Declined  # Arrow sees no quote behind padding.
        # A quote that is left open swallows this last row, which shows in the count.
        data = f"{text}\n{self._delimiter * (self._width - 1)}\n".encode()
        # Arrow's threads can outlive Python, so they must not hold its memory.
        copy = pa.BufferOutputStream()
        copy.write(data)
        names = [str(column) for column in range(self._width)]
        table = csv.read_csv(
            copy.getvalue(),
            csv.ReadOptions(column_names=names, block_size=len(data), use_threads=False),
            csv.ParseOptions(delimiter=self._delimiter, ignore_empty_lines=False),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
        if table.num_rows != rows + 1:
            raise _Declined
        columns = table.slice(0, rows).columns
        cells = pa.concat_arrays([chunk for column in columns for chunk in column.chunks])
        return cells, np.arange(len(cells)).reshape(self._width, rows).T

    def _split(self, text: str) -> tuple[Any, Array]:
        """`_parsed` for text without quotes, at no cost for each column."""
        rows = _compute.split_pattern(pa.array(text.split("\n")), self._delimiter)
        if (rows.value_lengths().to_numpy() != self._width).any():
            raise _Declined
        return rows.values, np.arange(len(rows) * self._width).reshape(-1, self._width)

    def _stream(self, port: Port, cells: Any, text: str, first_line: int) -> Stream:
        """`cells` are the port's, row after row."""
        if " " in text:
            cells = _compute.ascii_trim(cells, " ")
        is_given = _are_given(cells, port).reshape(-1, port.size)
        present = is_given[:, 0].copy()
        if (is_given != present[:, None]).any():
            raise _Declined
        if not present.all():
            cells = cells.take(np.flatnonzero(is_given))
        if not (port is TIME and len(cells) and is_date(cells[0].as_py())):
            cells = self._with_points(cells, text, first_line + np.flatnonzero(present))
        convert = _by_spelling if port.enum else _CONVERSIONS[kind_of(port.dtype)]
        values = convert(cells, port)
        return Stream(values.reshape(-1, *port.shape), present)

    def _with_points(self, cells: Any, text: str, lines: Array) -> Any:
        """`DecimalMarks.with_point` for all the cells, which come from these `lines`."""
        marks = self._marks
        if "." in text and "." not in (marks.stated, *marks.proven):
            self._note(".", cells, lines)
        can_have_commas = "," in text and (self._delimiter != "," or '"' in text)
        if not can_have_commas:
            return cells
        if "," not in (marks.stated, *marks.proven):
            self._note(",", cells, lines)
        return _compute.replace_substring(cells, ",", ".")

    def _note(self, mark: str, cells: Any, lines: Array) -> None:
        """Passes on the first cell that leaves a mark in doubt, and the first that proves it."""
        has_mark = _flags(_compute.match_substring(cells, mark))
        if not has_mark.any():
            return
        if self._marks.stated:
            raise _Declined  # This mark separates thousands.
        is_doubtful = _flags(_compute.match_substring_regex(cells, MAYBE_THOUSANDS))
        for kind in (has_mark & is_doubtful, has_mark & ~is_doubtful):
            for place in np.flatnonzero(kind)[:1].tolist():
                line = lines[place * len(lines) // len(cells)]
                self._marks.with_point(cells[place].as_py(), int(line))


def _picked(cells: Any, places: Array) -> Any:
    places = places.ravel()
    is_run = (np.diff(places) == 1).all()
    return cells.slice(places[0], len(places)) if is_run else cells.take(places)


def _are_given(cells: Any, port: Port) -> Array:
    """Which cells are not absent. To save time, only the short ones are looked up."""
    is_given = _lengths(cells) > _LONGEST_ABSENT
    short = np.flatnonzero(~is_given)
    is_given[short] = ~_flags(
        _compute.is_in(cells.take(short), pa.array(sorted(absent_cells(port))))
    )
    return is_given


def _flags(array: Any) -> Array:
    return array.to_numpy(zero_copy_only=False)


def _lengths(cells: Any) -> Array:
    return _compute.binary_length(cells).to_numpy()


def _by_spelling(cells: Any, port: Port) -> Array:
    """Python reads each distinct cell once, which is quick where there are few."""
    coded = cells.dictionary_encode()
    values = list(map(cell_reader(port), coded.dictionary.to_pylist()))
    return np.array(values, port.dtype)[coded.indices.to_numpy()]


def _integers(cells: Any, port: Port) -> Array:
    if not _compute.all(_compute.ascii_is_decimal(_compute.ascii_ltrim(cells, "-"))).as_py():
        # Such as `3.0`, which pandas writes in a column with gaps, or `0x10`, which Arrow takes.
        if not _flags(_compute.match_substring_regex(cells, r"^-?[0-9]+(\.0*)?$")).all():
            return _by_spelling(cells, port)
        cells = _compute.list_element(_compute.split_pattern(cells, "."), 0)
    return cells.cast(pa.from_numpy_dtype(port.dtype)).to_numpy()


def _floats(cells: Any, port: Port) -> Array:
    values = cells.cast(pa.float64()).to_numpy()
    is_plain = np.abs(values) < overflow_bound(port.dtype)
    if not is_plain.all():
        # `inf` is a value, but `1e999` is a misfit.
        _by_spelling(cells.take(np.flatnonzero(~is_plain)), port)
    return values.astype(port.dtype)


def _texts(cells: Any, _: Port) -> Array:
    return _compute.utf8_trim_whitespace(cells).to_numpy(zero_copy_only=False)


_CONVERSIONS = {"b": _by_spelling, "c": _by_spelling, "i": _integers, "f": _floats, "O": _texts}
