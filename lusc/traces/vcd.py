"""Value change dumps, for GTKWave. A cycle lasts one microsecond, and absent is `z`.

A `real` has no `z`. So a float on a subclock is there twice: as a real, which is NaN while
absent, and as its bits.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from heapq import merge
from operator import itemgetter
from typing import Any, NamedTuple, TextIO

import numpy as np
from vcd import VCDWriter

from lus.arrays import Array
from lus.base.names import UniqueNames
from lusc.runtime.machine import Stream
from lusc.support.ports import Port
from lusc.support.values import kind_of
from lusc.traces.chunk import Chunk


class _Signal(NamedTuple):
    """One way to show a port, with a variable for each element."""

    port: Port
    view: Callable[[Array], Array]
    absent: object
    variables: list[Any]


class VcdWriter:
    def __init__(
        self, file: TextIO, node: str, ports: Sequence[Port], time: str | None = None
    ) -> None:
        self._writer = VCDWriter(file, timescale="1 us", date="", check_values=False)
        self._scope = (_word(node),)
        self._end = 0
        self._names = UniqueNames()
        names = [self._names.take(_word(port.label)) for port in ports]
        self._time = time and self._writer.register_var(
            self._scope, self._names.take(_word(time)), "string"
        )
        self._signals = [
            signal
            for port, name in zip(ports, names, strict=True)
            for signal in self._signals_of(port, name)
        ]

    def _signals_of(self, port: Port, name: str) -> Iterator[_Signal]:
        kind = kind_of(port.dtype)
        bits = 8 * port.dtype.itemsize
        if kind in "bi":
            type = "wire" if kind == "b" or port.unsigned else "integer"  # which is signed
            size = 1 if kind == "b" else bits
            yield _Signal(port, np.asarray, "z", self._declare(port, name, type, size))
            return
        parts = {"_re": np.real, "_im": np.imag} if kind == "c" else {"": np.asarray}
        for suffix, part in parts.items():
            real = self._names.take(name + suffix) if suffix else name
            yield _Signal(port, part, np.nan, self._declare(port, real, "real", 64))
            if port.clock:
                wires = self._declare(
                    port, self._names.take(f"{real}_bits"), "wire", bits // len(parts)
                )
                yield _Signal(port, lambda values, part=part: _bits(part(values)), "z", wires)

    def _declare(self, port: Port, name: str, type: str, size: int) -> list[Any]:
        """A tensor is a scope, so that a viewer folds its elements away."""
        if not port.shape:
            return [self._writer.register_var(self._scope, name, type, size)]
        names = (f"{name}_{element}" for element in range(port.size))
        return [self._writer.register_var((*self._scope, name), n, type, size) for n in names]

    def write(self, chunk: Chunk) -> None:
        changes = [_changes(signal, chunk.streams[signal.port.label]) for signal in self._signals]
        if chunk.times:
            words = ("T".join(text.split(" ", 1)).replace(" ", "") for text in chunk.times.texts)
            changes.append((cycle, self._time, word) for cycle, word in enumerate(words))
        for cycle, variable, value in merge(*changes, key=itemgetter(0)):
            self._writer.change(variable, chunk.start + cycle, value)
        self._end = chunk.start + chunk.cycles

    def finish(self) -> None:
        self._writer.close(self._end)


def _changes(signal: _Signal, stream: Stream) -> Iterator[tuple[int, Any, Any]]:
    """In order of time. The writer drops those of the first cycle that change nothing."""
    on_ticks = signal.view(stream.values)
    present = stream.present
    values = np.zeros((len(present), len(signal.variables)), on_ticks.dtype)
    values[present] = on_ticks.reshape(len(on_ticks), len(signal.variables))
    differs = np.ones(values.shape, bool)
    differs[1:] = (_bits(values[1:]) != _bits(values[:-1])) | (present[1:] != present[:-1])[:, None]
    cycles, elements = np.nonzero(differs)
    changed = zip(cycles.tolist(), elements.tolist(), values[differs].tolist(), strict=True)
    for cycle, element, value in changed:
        yield cycle, signal.variables[element], value if present[cycle] else signal.absent


def _bits(values: Array) -> Array:
    return values.view(f"u{values.itemsize}")


def _word(name: str) -> str:
    """What a VCD reader takes for one plain name."""
    return re.sub(r"\W|^(?=\d|$)", "_", name, flags=re.ASCII)
