"""Where the results of `lusc run` go: checked before anything is built, and opened after."""

import sys
from argparse import Namespace
from collections.abc import Sequence
from itertools import chain, combinations
from pathlib import Path
from typing import NamedTuple, TextIO

from lusc.cli.overwriting import c_files, require_unread
from lusc.cli.rating import word_shares
from lusc.cli.tracing import bindings
from lusc.cli.usage import UsageError
from lusc.files import Transaction, same_file
from lusc.program import Program
from lusc.support.ports import Interface, Port
from lusc.support.values import kind_of
from lusc.traces.chunk import Sink
from lusc.traces.feed import Feed
from lusc.traces.reading import STANDARD_STREAM, Binding
from lusc.traces.wav_writer import can_hold
from lusc.traces.writing import FORMATS, OF_ONE_PORT, TEXT_WRITERS, Creator, as_text
from lusc.views import plot
from lusc.views.chronogram import Chronogram, LiveTable
from lusc.views.summary import Summary

_STANDARD_OUTPUT = (STANDARD_STREAM, "/dev/stdout")
_VIEWS = ("table", "vcd")
"""The formats that show the inputs too."""


class _Output(NamedTuple):
    path: str
    format: str
    ports: Sequence[Port]


class Outputs:
    def __init__(
        self, args: Namespace, program: Program, interface: Interface, sources: Sequence[Path]
    ) -> None:
        self._args = args
        self._program = program
        self._interface = interface
        self._visible = (*interface.inputs, *interface.outputs)
        asked = [self._output(each) for each in bindings("--output", args.output, self._visible)]
        self._files = [output for output in asked if output.path not in _STANDARD_OUTPUT]
        self._shown = [output for output in asked if output.path in _STANDARD_OUTPUT]
        if len(self._shown) > 1:
            raise UsageError("standard output can be written only once")
        if not self._shown and self._shows_by_default():
            self._shown = [self._output(Binding(STANDARD_STREAM))]
        if args.plot is not None and _suffix(args.plot)[1:] not in plot.FORMATS:
            raise UsageError(f"--plot writes .{', .'.join(plot.FORMATS)}, not {args.plot!r}")
        self._require_distinct(sources)

    def _output(self, binding: Binding) -> _Output:
        path, ports = binding
        format = FORMATS.get(_suffix(path), self._args.format)
        if format is None and path not in _STANDARD_OUTPUT:
            raise UsageError(f"end {path!r} in one of {' '.join(FORMATS)}, or pass --format")
        format = format or "table"
        ports = ports or (self._visible if format in _VIEWS else self._interface.outputs)
        if format in OF_ONE_PORT and len(ports) != 1:
            example = f"`--output {ports[0].label if ports else 'PORT'}={path}`"
            raise UsageError(f"a .{format} file holds one port: name it, as in {example}")
        if format == "wav" and not can_hold(ports[0]):
            raise UsageError(f"a WAV file cannot hold {ports[0].spelled}, a {ports[0].type_text}")
        return _Output(path, format, ports)

    def _shows_by_default(self) -> bool:
        if self._args.format is not None:
            return all(output.format != self._args.format for output in self._files)
        saved = {port.label for output in self._files for port in output.ports}
        return not self._files or any(port.label not in saved for port in self._interface.outputs)

    def _require_distinct(self, sources: Sequence[Path]) -> None:
        args = self._args
        inputs = [each.path for each in bindings("--input", args.input, self._interface.inputs)]
        written = [output.path for output in self._files] + ([args.plot] if args.plot else [])
        if args.save_state in ("", *_STANDARD_OUTPUT):
            raise UsageError("--save-state needs the name of a file")
        for path in written if args.load_state else ():
            require_unread(path, [args.load_state])
        written += [args.save_state] if args.save_state else []
        for path in written:
            require_unread(path, chain([args.file], sources, inputs, c_files(args.link)))
        for first, second in combinations(written, 2):
            if same_file(first, second):
                raise UsageError(f"two outputs would both be written to {second}")

    def to_files(self, feed: Feed, files: Transaction) -> list[Sink]:
        args = self._args
        audio = [output.ports[0] for output in self._files if output.format == "wav"]
        if audio and not (feed.recordings or feed.cycles_per_second or args.sample_rate):
            raise UsageError("no input is a recording, so a WAV output needs --sample-rate")
        if args.output_bits and all(kind_of(port.dtype) != "i" for port in audio):
            raise UsageError("--output-bits is for WAV outputs of integer ports, and there is none")
        if args.output_channels not in (None, 1) and all(
            port.shape[-1:] != (args.output_channels,) for port in audio
        ):
            raise UsageError(f"no WAV output has a last axis of {args.output_channels}")
        shares = word_shares(self._program.module, self._interface.name) if audio else {}
        told = args.sample_rate, args.output_channels, args.output_bits
        creator = Creator(self._interface, feed, files, *told, shares)
        sinks = [
            self._table(as_text(files.open(path)), ports, feed)
            if format == "table"
            else creator.sink(path, format, ports)
            for path, format, ports in self._files
        ]
        if args.plot is not None:
            summary = Summary(self._interface, self._visible, feed.cycles_per_second)
            labels = {port.label for port in (*audio, *(wav.port for wav in feed.recordings))}
            sinks.append(plot.Plot(files.open(args.plot), _suffix(args.plot)[1:], summary, labels))
        return sinks

    def to_standard_output(self, feed: Feed) -> list[Sink]:
        return [
            self._table(sys.stdout, ports, feed)
            if format == "table"
            else TEXT_WRITERS[format](sys.stdout, ports, feed.time_header)
            for _, format, ports in self._shown
        ]

    def leaves_terminal_free(self, feed: Feed) -> bool:
        """Whether a progress bar would be in nobody's way."""
        streams_rows = any(output.format != "table" for output in self._shown)
        return not feed.is_live and not (streams_rows and sys.stdout.isatty())

    def _table(self, stream: TextIO, ports: Sequence[Port], feed: Feed) -> Sink:
        if feed.is_live:
            return LiveTable(stream, ports, feed.time_header)
        return Chronogram(stream, self._interface, ports, feed.cycles_per_second, feed.time_header)


def _suffix(path: str) -> str:
    return Path(path).suffix.lower()
