"""Opens input files, tells their formats by content, and shares a node's inputs out among them."""

import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple

from lus.diagnostics import Code, Span, error
from lusc.support.ports import Interface, Port
from lusc.traces.carriers import derive_help
from lusc.traces.columns import NamedColumns
from lusc.traces.csv_header import find_header
from lusc.traces.csv_reader import CsvReader
from lusc.traces.jsonl import JsonReader
from lusc.traces.lines import BLOCK_BYTES, Lines
from lusc.traces.npy import NpyReader, open_npz
from lusc.traces.rows import RowSource, Source
from lusc.traces.sources import Warn, listing
from lusc.traces.wav_reader import Channel, WavReader

STANDARD_STREAM = "-"


class Binding(NamedTuple):
    """A file, and the ports that were named for it, if any."""

    path: str
    ports: tuple[Port, ...] = ()


class _Format(IntEnum):
    """Those that say most about their ports choose first."""

    NPZ = 0
    CSV = 1
    JSONL = 2
    NPY = 3
    WAV = 4


_MAGIC = {
    b"\x93NUM": _Format.NPY,
    b"PK\x03\x04": _Format.NPZ,
    b"PK\x05\x06": _Format.NPZ,
    **dict.fromkeys([b"RIFF", b"RIFX", b"RF64", b"fLaC", b"OggS"], _Format.WAV),
}
_MAGIC_BYTES = 4
_BINARY_SUFFIXES = (".npy", ".npz", ".wav")
_CSV_SUFFIXES = (".csv", ".tsv")
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")


class _File(NamedTuple):
    name: str
    format: _Format
    content: Any
    """`Lines`, or a binary file in which one can seek."""


@dataclass
class Opener:
    interface: Interface
    stack: ExitStack
    """Closes all that is opened."""
    warn: Warn
    channel: Channel = None
    decimal: str | None = None
    """The decimal mark of CSV files, if the user has stated it."""
    named: NamedColumns = field(default_factory=NamedColumns)
    own_times: Mapping[str, str] = field(default_factory=dict)
    """By a file's name, the time column that was given in its turn."""

    def sources(self, bindings: Sequence[Binding], others: Sequence[Source] = ()) -> list[Source]:
        """Those of the files, after `others`. Between them they hold every input once."""
        sources = list(others)
        for path, ports in (binding for binding in bindings if binding.ports):
            sources += self._named_readers(path, ports)
        unnamed = missing_inputs(self.interface, sources)
        files = [self._open(binding.path) for binding in bindings if not binding.ports]
        files.sort(key=lambda file: file.format)
        for file in files:
            ports = (
                unnamed if file.format <= _Format.CSV else missing_inputs(self.interface, sources)
            )
            is_last = file is files[-1] and (file.format != _Format.CSV or len(files) == 1)
            if self.interface.inputs and not ports:
                raise error(Code.INPUT, "other files hold all the inputs", Span(file.name))
            sources += self._readers(file, ports, is_named=False, is_last=is_last)
        self._require_each_once(sources)
        return sources

    def _named_readers(self, path: str, ports: Sequence[Port]) -> Sequence[Source]:
        """A file of one stream is read once for each port that was named for it."""
        file = self._open(path)
        if file.format < _Format.NPY or len(ports) == 1:
            return self._readers(file, ports, is_named=True, is_last=True)
        if path == STANDARD_STREAM or not Path(path).is_file():
            raise error(Code.INPUT, "a pipe can feed only one input", Span(file.name))
        files = [file, *(self._open(path) for _ in ports[1:])]
        return [
            source
            for file, port in zip(files, ports, strict=True)
            for source in self._readers(file, [port], is_named=True, is_last=True)
        ]

    def _readers(
        self, file: _File, ports: Sequence[Port], is_named: bool, is_last: bool
    ) -> Sequence[Source]:
        name, format, content = file
        if format is _Format.NPZ:
            return open_npz(name, content, ports, is_named, self._scratch)
        named = replace(self.named, own_time=self.own_times.get(name))
        if format is _Format.CSV:
            advise = partial(derive_help, self.interface)
            header = find_header(content, ports, is_last, named, advise)
            return [CsvReader(content, header, self.warn, self.decimal)]
        if format is _Format.JSONL:
            return [JsonReader(content, ports, is_last, self.warn, named)]
        if len(ports) != 1:
            labels = listing([port.spelled for port in ports]) or "none"
            help = f"name it, as in `--input {ports[0].label}={name}`" if ports else None
            message = f"this file holds one input, but those left for it are {labels}"
            raise error(Code.INPUT, message, Span(name), help)
        if format is _Format.NPY:
            size = os.fstat(content.fileno()).st_size
            return [NpyReader(name, content, size, ports[0], self._scratch)]
        recording = WavReader(name, content, ports[0], self.channel)
        self.stack.callback(recording.close)
        return [recording]

    def _open(self, path: str) -> _File:
        is_piped = path == STANDARD_STREAM
        suffix = Path(path).suffix.lower()
        if is_piped and sys.stdin is None:
            raise error(Code.INPUT, "standard input is closed")
        name = name_of_file(path)
        file: Any = sys.stdin.buffer if is_piped else self._read(Path(path))
        head = _head(file)
        format = _MAGIC.get(head[:_MAGIC_BYTES])
        if format is None and suffix in _BINARY_SUFFIXES:
            raise error(Code.INPUT, f"this does not begin as a {suffix} file does", Span(name))
        if format is None:
            lines = Lines(name, head, file)
            return _File(name, _text_format(suffix, lines.peek()), lines)
        if is_piped or not file.seekable():
            copy = self._scratch()
            copy.write(head)
            shutil.copyfileobj(file, copy)
            file = copy
        file.seek(0)
        return _File(name, format, file)

    def _read(self, path: Path) -> IO[bytes]:
        return self.stack.enter_context(path.open("rb"))

    def _scratch(self) -> IO[bytes]:
        return self.stack.enter_context(TemporaryFile())

    def _require_each_once(self, sources: Sequence[Source]) -> None:
        holders: dict[str, Source] = {}
        for source in sources:
            for port in _ports_of(source):
                first = holders.setdefault(port.label, source)
                if first is not source and not (_is_time(port, first) and _is_time(port, source)):
                    message = f"both {first.name} and {source.name} hold {port.spelled}"
                    help = f"say which is meant, as in `--input {port.label}={source.name}`"
                    raise error(Code.INPUT, message, Span(source.name), help)
        if missing := [port for port in missing_inputs(self.interface, sources) if port.size]:
            message = (
                f"no input file holds {listing([self.named.wanted(port) for port in missing])}"
            )
            span = Span(sources[-1].name) if sources else None
            helps = [f"add `--input {missing[0].label}=FILE`", derive_help(self.interface, missing)]
            raise error(Code.INPUT, message, span, ", or ".join(filter(None, helps)))
        for port in self.named.headers:
            if port.label in holders and not isinstance(holders[port.label], RowSource):
                holder = holders[port.label].name
                message = f"{port.spelled} comes from {holder}, which has no columns for --column"
                raise error(Code.INPUT, message)


def name_of_file(path: str) -> str:
    return "<stdin>" if path == STANDARD_STREAM else path


def _is_time(port: Port, source: Source) -> bool:
    """Every log has its time, so an input that reads that may be in several."""
    return isinstance(source, RowSource) and port in source.time_inputs


def missing_inputs(interface: Interface, sources: Sequence[Source]) -> list[Port]:
    held = {port.label for source in sources for port in _ports_of(source)}
    return [port for port in interface.inputs if port.label not in held]


def _ports_of(source: Source) -> Sequence[Port]:
    return source.inputs if isinstance(source, RowSource) else [source.port]


def _text_format(suffix: str, first_line: str) -> _Format:
    if suffix in _CSV_SUFFIXES and not first_line.startswith('{"'):
        return _Format.CSV
    is_json = suffix in _JSON_SUFFIXES or first_line[:1] in ("{", "[", "")
    return _Format.JSONL if is_json else _Format.CSV


def _head(file: Any) -> bytes:
    """Enough to tell the format, but never more than a pipe has been sent in whole lines."""
    head = file.read1(BLOCK_BYTES)
    while 0 < len(head) < _MAGIC_BYTES and b"\n" not in head and (more := file.read1(BLOCK_BYTES)):
        head += more
    return head
