"""Opens output files by their suffixes."""

import codecs
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import IO, Any, TextIO

from lus.diagnostics import Code, error
from lusc.files import Transaction
from lusc.support.ports import Interface, Port
from lusc.support.values import kind_of
from lusc.traces.chunk import Sink
from lusc.traces.csv_writer import CsvWriter
from lusc.traces.feed import Feed
from lusc.traces.jsonl import JsonWriter
from lusc.traces.npy import NpyWriter, NpzWriter
from lusc.traces.pace import Pace, WordShare
from lusc.traces.wav_writer import MOST_BITS, WavWriter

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
TEXT_WRITERS: dict[str, Callable[[TextIO, Sequence[Port], str | None], Sink]] = {
    "csv": CsvWriter,
    "tsv": partial(CsvWriter, delimiter="\t"),
    "jsonl": JsonWriter,
}


@dataclass
class Creator:
    interface: Interface
    feed: Feed
    files: Transaction
    sample_rate: int | None
    channels: int | None
    bits: int | None
    shares: Mapping[str, WordShare]
    """By label, for the ports that go to WAV files."""

    def sink(self, path: str, format: str, ports: Sequence[Port]) -> Sink:
        file = self.files.open(path)
        scratch = partial(self.files.scratch, path)
        time = self.feed.time_header
        match format:
            case "npy":
                return NpyWriter(file, ports[0], scratch)
            case "npz":
                return NpzWriter(file, ports, scratch, time)
            case "wav":
                port = ports[0]
                rate = self.sample_rate or Pace(port, self.shares[port.label], self.feed.timing)
                channels = self._channels_of(port)
                return WavWriter(file, port, channels, self._bits_of(port), rate, scratch())
            case "vcd":
                from lusc.traces.vcd import VcdWriter

                return VcdWriter(as_text(file), self.interface.name, ports, time)
            case _:
                return TEXT_WRITERS[format](as_text(file), ports, time)

    def _channels_of(self, port: Port) -> int:
        """Unless told, a port that has the input's channels for its last axis keeps them."""
        counts = (
            [self.channels] if self.channels else [wav.channels for wav in self.feed.recordings]
        )
        return next((count for count in counts if port.shape[-1:] == (count,)), 1)

    def _bits_of(self, port: Port) -> int | None:
        """Integers come in as they are stored, so they keep their level only at the same depth."""
        if kind_of(port.dtype) != "i":
            return None
        widest = min(8 * port.dtype.itemsize, MOST_BITS)
        if self.bits:
            return min(self.bits, widest)
        depths = {
            min(wav.bits, widest)
            for wav in self.feed.recordings
            if wav.bits and kind_of(wav.port.dtype) == "i"
        }
        if len(depths) > 1:
            message = (
                f"the recordings have {min(depths)} and {max(depths)} bits, "
                f"so it is open which level {port.spelled} has"
            )
            raise error(Code.INPUT, message, help="give its depth with --output-bits")
        return max(depths, default=widest)


def as_text(file: IO[bytes]) -> TextIO:
    """Unlike a `TextIOWrapper`, it neither buffers nor closes the file."""
    writer: Any = codecs.getwriter("utf-8")(file, "backslashreplace")
    return writer
