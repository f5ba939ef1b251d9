"""NumPy's files: `.npy` holds a port's values on its ticks, and `.npz` one such array a port.

Only the header is left to NumPy, which could not read a part of an array. Nothing is unpickled.
"""

import shutil
import warnings
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO

import numpy as np
from numpy.lib import format as npy_format

from lus.arrays import Array
from lus.base.shortening import quoted
from lus.diagnostics import Code, Error, Span, error
from lusc.support.ports import Port
from lusc.support.values import BFLOAT16, widened
from lusc.traces.chunk import Chunk, time_label
from lusc.traces.sources import TickSource, listing, port_named
from lusc.traces.spool import Spool
from lusc.traces.times import BILLION, TimeKind

Scratch = Callable[[], IO[bytes]]
"""Makes a temporary file, which its maker closes."""


class NpyReader(TickSource):
    def __init__(self, name: str, file: IO[bytes], size: int, port: Port, scratch: Scratch) -> None:
        """`size` is that of `file`, in bytes."""
        with _decoding(name):
            is_first_version = npy_format.read_magic(file) == (1, 0)
            read_header = (
                npy_format.read_array_header_1_0
                if is_first_version
                else npy_format.read_array_header_2_0
            )
            shape, is_fortran, dtype = read_header(file)
        super().__init__(name, port, shape[0] if shape else 0)
        # NumPy stores a bf16 as two opaque bytes.
        self._dtype = BFLOAT16 if port.dtype == BFLOAT16 and dtype.str[1:] == "V2" else dtype
        self._require_fit(shape)
        start = file.tell()
        self._file = file
        self._is_by_element = is_fortran and port.size > 1
        if self._is_by_element and isinstance(file, zipfile.ZipExtFile):
            self._file = scratch()  # to seek back in an archive is to unpack it all again
            with _decoding(name):
                shutil.copyfileobj(file, self._file)
            self._file.seek(0)
        self._start = self._file.tell()
        self._require_whole(size - start)

    def _require_whole(self, data_bytes: int) -> None:
        stated = self.total * self.port.size * self._dtype.itemsize
        if data_bytes < stated:
            raise self.error(f"the file is cut short: it should hold {self.total} ticks")
        if data_bytes > stated:
            message = f"{data_bytes - stated:,} bytes follow the {self.total} ticks of the array"
            help = "its writer was cut off, or saved several arrays to one file; join them into one"
            raise self.error(message, help)

    def confirm(self) -> None:
        """An archive compares a member with its checksum only on reaching its end."""
        with _decoding(self.name):
            while isinstance(self._file, zipfile.ZipExtFile) and self._file.read(2**20):
                pass

    def _require_fit(self, shape: tuple[int, ...]) -> None:
        port = self.port
        if self._dtype.kind not in "biufc" and self._dtype != BFLOAT16:
            what = "pickled objects" if self._dtype.hasobject else str(self._dtype)
            raise self.error(f"the array for {port.spelled} holds {what}, not plain numbers")
        is_same = [n for n in shape[1:] if n != 1] == [n for n in port.shape if n != 1]
        if not shape or shape[0] < 0 or not (is_same or shape == (0,)):
            wanted = ", ".join(["ticks", *map(str, port.shape)]) + ("" if port.shape else ",")
            message = f"{port.spelled} needs an array of the shape ({wanted}), not {shape}"
            raise self.error(message, f"the port's type is {port.type_text}")

    def _read(self, ticks: int) -> Array:
        size = self.port.size
        if not self._is_by_element:
            return self._elements(ticks * size)
        starts = (element * self.total + self.taken for element in range(size))
        by_element = np.stack([self._elements(ticks, start) for start in starts])
        return by_element.reshape(*reversed(self.port.shape), ticks).T

    def _elements(self, count: int, start: int | None = None) -> Array:
        with _decoding(self.name):
            if start is not None:
                self._file.seek(self._start + start * self._dtype.itemsize)
            data = self._file.read(count * self._dtype.itemsize)
        if len(data) < count * self._dtype.itemsize:
            raise self.error(f"the file is cut short: it should hold {self.total} ticks")
        if self._dtype.kind == "b":
            return np.frombuffer(data, np.uint8) != 0
        return np.frombuffer(data, self._dtype)


def open_npz(
    name: str, file: IO[bytes], ports: Sequence[Port], is_named: bool, scratch: Scratch
) -> list[NpyReader]:
    """A reader for each of `ports` that has an array. A port named for it takes a lone array."""
    with _decoding(name):
        archive = zipfile.ZipFile(file)
    keys = [member[:-4] for member in archive.namelist() if member.endswith(".npy")]
    if not keys:
        help = "a trace is JSON Lines, CSV, .npy, .npz or WAV; save a spreadsheet as CSV"
        raise error(Code.INPUT, "this archive holds no NumPy array", Span(name), help)
    found = {port: key for key in keys if (port := port_named(key, ports))}
    found |= {port: port.label for port in ports if port.label in keys}
    if is_named and len(keys) == len(ports) == 1:
        found = {ports[0]: keys[0]}
    if not found or (is_named and len(found) < len(ports)):
        missing = listing([port.spelled for port in ports if port not in found]) or "any input"
        message = f"there is no array for {missing} among {listing([quoted(k) for k in keys])}"
        raise error(Code.INPUT, message, Span(name))
    readers = []
    for port, key in found.items():
        rivals = [other for other in keys if port_named(other, ports) is port]
        if keys.count(key) > 1 or (key != port.label and len(rivals) > 1):
            message = f"there are several arrays for {port.spelled}: {listing(rivals)}"
            raise error(Code.INPUT, message, Span(name))
        entry = archive.getinfo(f"{key}.npy")
        with _decoding(name):
            member = archive.open(entry)
        readers.append(NpyReader(name, member, entry.file_size, port, scratch))
    return readers


@contextmanager
def _decoding(name: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # about headers from Python 2
            yield
    except Error:
        raise
    except Exception as problem:  # Damage fails in many ways, in zipfile, zlib, ast and NumPy.
        reason = str(problem).partition("\n")[0][:120] or type(problem).__name__
        raise error(Code.INPUT, f"this NumPy file is damaged: {reason}", Span(name)) from None


class NpyWriter:
    def __init__(self, file: IO[bytes], port: Port, scratch: Scratch) -> None:
        self._file = file
        self._port = port
        self._spool = Spool(scratch(), widened(np.empty(0, port.dtype)).dtype)

    def write(self, chunk: Chunk) -> None:
        self._spool.append(chunk.streams[self._port.label].values)

    def finish(self) -> None:
        self.save(self._file)

    def save(self, file: IO[bytes]) -> None:
        _save(file, self._spool, self._spool.dtype.str, self._port.shape)


class _TimeArray:
    """The times of all cycles: as dates, else as integers if all are whole, else as floats."""

    def __init__(self, scratch: Scratch) -> None:
        self._exact: Spool | None = Spool(scratch(), np.dtype("<i8"))
        self._rounded = Spool(scratch(), np.dtype("<f8"))
        self._descr = "<i8"

    def write(self, chunk: Chunk) -> None:
        assert chunk.times is not None
        numbers = chunk.times.billionths
        self._rounded.append(np.array([number / BILLION for number in numbers]))
        if chunk.times.kind is not TimeKind.NUMBER:
            self._descr = "<m8[ns]" if chunk.times.kind is TimeKind.OF_DAY else "<M8[ns]"
        elif any(number % BILLION for number in numbers):
            self._exact = None
        else:
            numbers = [number // BILLION for number in numbers]
        if self._exact is not None and max(-numbers[0], numbers[-1]) < 2**63:
            self._exact.append(np.array(numbers, np.int64))
        else:
            self._exact = None

    def save(self, file: IO[bytes]) -> None:
        if self._exact is None:
            _save(file, self._rounded, "<f8", ())
        else:
            _save(file, self._exact, self._descr, ())


def _save(file: IO[bytes], spool: Spool, descr: str, shape: tuple[int, ...]) -> None:
    header = {"descr": descr, "fortran_order": False, "shape": (spool.ticks, *shape)}
    npy_format.write_array_header_1_0(file, header)
    spool.copy_to(file)


class NpzWriter:
    def __init__(
        self, file: IO[bytes], ports: Sequence[Port], scratch: Scratch, time: str | None = None
    ) -> None:
        self._file = file
        self._arrays: dict[str, NpyWriter | _TimeArray] = {}
        if label := time_label(time, ports):
            self._arrays[label] = _TimeArray(scratch)
        self._arrays |= {port.label: NpyWriter(file, port, scratch) for port in ports}

    def write(self, chunk: Chunk) -> None:
        for array in self._arrays.values():
            array.write(chunk)

    def finish(self) -> None:
        with zipfile.ZipFile(self._file, "w") as archive:
            for label, array in self._arrays.items():
                undated = zipfile.ZipInfo(f"{label}.npy")
                with archive.open(undated, "w", force_zip64=True) as member:
                    array.save(member)
