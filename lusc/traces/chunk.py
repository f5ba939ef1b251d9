"""What passes from readers through a node to writers and views."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np

from lus.base.names import UniqueNames
from lusc.runtime.machine import Stream
from lusc.runtime.presence import first_cycles
from lusc.support.ports import Port
from lusc.traces.times import Times

T = TypeVar("T")

# Enough to hide what a chunk costs in Python, and few enough to keep memory small.
_MOST_CYCLES = 2**14
_MOST_ELEMENTS = 2**18


@dataclass(frozen=True)
class Chunk:
    """Some consecutive cycles of some ports, by label."""

    start: int
    cycles: int
    streams: Mapping[str, Stream]
    times: Times | None = None
    """Of each cycle, if a log sets the cycles."""

    def first(self, cycles: int) -> "Chunk":
        streams = {label: first_cycles(stream, cycles) for label, stream in self.streams.items()}
        return Chunk(self.start, cycles, streams, self.times and self.times[:cycles])

    def after(self, cycles: int) -> "Chunk":
        streams = {
            label: Stream(s.values[np.count_nonzero(s.present[:cycles]) :], s.present[cycles:])
            for label, s in self.streams.items()
        }
        times = self.times and self.times[cycles:]
        return Chunk(self.start + cycles, self.cycles - cycles, streams, times)


class Sink(Protocol):
    def write(self, chunk: Chunk) -> None: ...

    def finish(self) -> None: ...


def chunk_length(ports: Iterable[Port]) -> int:
    """A power of two, so that chunks end where a filter's blocks do."""
    fitting = _MOST_ELEMENTS // max(1, sum(port.size for port in ports))
    return min(_MOST_CYCLES, 1 << max(0, fitting.bit_length() - 1))


def time_label(header: str | None, ports: Iterable[Port]) -> str | None:
    """What to call the time among some ports: as its log does, unless a port has that name."""
    return header and UniqueNames(*(port.label for port in ports)).take(header)


def by_cycle(on_ticks: list[T], stream: Stream, absent: T) -> list[T]:
    """Spreads an item for each tick of `stream` over its cycles."""
    if len(on_ticks) == len(stream.present):
        return on_ticks
    items = [absent] * len(stream.present)
    for cycle, item in zip(np.flatnonzero(stream.present).tolist(), on_ticks, strict=True):
        items[cycle] = item
    return items


def element_labels(port: Port) -> list[str]:
    """A tensor's elements count in row-major order, whatever its rank."""
    return [f"{port.label}[{n}]" for n in range(port.size)] if port.shape else [port.label]
