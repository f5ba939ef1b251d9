"""Opens output files by their suffixes."""

import codecs
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from typing import IO, Any, TextIO

from lusc.files import Transaction
from lusc.support.ports import Interface, Port
from lusc.traces.chunk import Sink, size_of
from lusc.traces.csv_writer import CsvWriter
from lusc.traces.feed import Feed
from lusc.traces.jsonl import JsonWriter
from lusc.traces.npy import NpyWriter, NpzWriter
from lusc.traces.wav import WavWriter

FORMATS = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".npy": "npy",
    ".npz": "npz",
    ".wav": "wav",
    ".vcd": "vcd",
}
OF_ONE_PORT = ("npy", "wav")
TEXT_WRITERS: dict[str, Callable[[TextIO, Sequence[Port]], Sink]] = {
    "csv": CsvWriter,
    "tsv": partial(CsvWriter, delimiter="\t"),
    "jsonl": JsonWriter,
}


@dataclass
class Creator:
    interface: Interface
    feed: Feed
    files: Transaction
    sample_rate: int | None = None
    channels: int | None = None
    shares: Mapping[str, Fraction] = field(default_factory=dict[str, Fraction])
    """By label, the exact share of all cycles on which an output ticks, where that is known."""

    def sink(self, path: str, format: str, ports: Sequence[Port]) -> Sink:
        file = self.files.open(path)
        scratch = partial(self.files.scratch, path)
        match format:
            case "npy":
                return NpyWriter(file, ports[0], scratch)
            case "npz":
                return NpzWriter(file, ports, scratch)
            case "wav":
                port = ports[0]
                channels = self._channels_of(port)
                return WavWriter(
                    file, port, channels, partial(self._rate, port, channels), scratch()
                )
            case "vcd":
                from lusc.traces.vcd import VcdWriter

                return VcdWriter(as_text(file), self.interface.name, ports)
            case _:
                return TEXT_WRITERS[format](as_text(file), ports)

    def _channels_of(self, port: Port) -> int:
        """Unless told, a port that has the input's channels for its last axis keeps them."""
        counts = (
            [self.channels] if self.channels else [wav.channels for wav in self.feed.recordings]
        )
        return next((count for count in counts if port.shape[-1:] == (count,)), 1)

    def _rate(self, port: Port, channels: int, ticks: int) -> Fraction:
        """In ticks a second: such that the output lasts as long as the input."""
        if self.sample_rate is not None:
            return Fraction(self.sample_rate * channels, size_of(port))
        source = min(self.feed.recordings, key=lambda recording: len(recording.port.clock))
        source_rate = Fraction(source.rate, source.frames_per_tick)
        if port.label in self.shares and not source.port.clock:
            return source_rate * self.shares[port.label]
        if ticks and source.taken:
            return source_rate * ticks / source.taken
        return Fraction(source.rate * channels, size_of(port))


def as_text(file: IO[bytes]) -> TextIO:
    """Unlike a `TextIOWrapper`, it neither buffers nor closes the file."""
    writer: Any = codecs.getwriter("utf-8")(file, "backslashreplace")
    return writer
