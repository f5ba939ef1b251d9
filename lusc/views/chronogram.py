"""A run as a table in the terminal: value by value when short, and as an overview when long."""

import shutil
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import TextIO

from lusc.support.ports import Interface, Port
from lusc.traces.chunk import Chunk, by_cycle
from lusc.views import terminal
from lusc.views.glyphs import ABSENT, for_stream, spell_at
from lusc.views.overview import overview
from lusc.views.summary import Summary
from lusc.views.terminal import Line, Piece, visible

LONGEST_EXACT = 100
_GAP = "  "
_LIVE_CELL_WIDTH = 11


class Chronogram:
    """A trace as text, in which time runs to the right and each port has a row."""

    def __init__(
        self,
        stream: TextIO,
        interface: Interface,
        ports: Sequence[Port],
        cycles_per_second: Fraction | None = None,
        time: str | None = None,
    ) -> None:
        self._stream = stream
        self._ports = ports
        self._summary = Summary(interface, ports, cycles_per_second)
        self._titles = _titles(ports, time)
        self._cells: list[list[Piece]] = [[] for _ in self._titles[1:]]
        self._time = time
        self._first_and_last: list[str] = []

    def write(self, chunk: Chunk) -> None:
        self._summary.add(chunk)
        if chunk.times:
            first = self._first_and_last[:1] or chunk.times.texts[:1]
            self._first_and_last = first + chunk.times.texts[-1:]
        if self._summary.cycles <= LONGEST_EXACT:
            for cells, more in zip(self._cells, _rows(self._ports, chunk), strict=True):
                cells += more

    def finish(self) -> None:
        width = _terminal_width()
        is_short = self._summary.cycles <= LONGEST_EXACT
        exact = _exact(self._titles, range(self._summary.cycles), self._cells, width)
        lines = list(exact if is_short else overview(self._summary, width))
        if self._time and not is_short:
            first, last = self._first_and_last
            lines.insert(1, [(visible(self._time), "bold"), (f" from {first} to {last}", "")])
        terminal.write(for_stream(lines, self._stream), self._stream)


def write_exactly(stream: TextIO, ports: Sequence[Port], chunk: Chunk) -> None:
    """Shows every cycle of one chunk."""
    cycles = range(chunk.start, chunk.start + chunk.cycles)
    lines = _exact(_titles(ports, None), cycles, _rows(ports, chunk), _terminal_width())
    terminal.write(for_stream(lines, stream), stream)


def _terminal_width() -> int:
    return max(60, shutil.get_terminal_size((100, 24)).columns)


def _exact(
    titles: Sequence[Piece], cycles: range, cells: Sequence[Sequence[Piece]], width: int
) -> Iterator[Line]:
    """Lays out every cycle, in as many blocks, one below the other, as the width calls for."""
    numbers = [(str(cycle), "dim") for cycle in cycles]
    margin = _padded(titles, to_left=True)
    blocks = [[margin]]
    room = width - _width(margin)
    for column in map(_padded, zip(numbers, *cells, strict=True)):
        if _width(column) > room and len(blocks[-1]) > 1:
            blocks.append([margin])
            room = width - _width(margin)
        blocks[-1].append(column)
        room -= _width(column)
    for number, block in enumerate(blocks):
        if number:
            yield []
        yield from map(list, zip(*block, strict=True))


class LiveTable:
    """A trace as a table, a row a cycle, so that each can be shown as soon as it has run."""

    def __init__(self, stream: TextIO, ports: Sequence[Port], time: str | None = None) -> None:
        self._stream = stream
        self._ports = ports
        titles = _titles(ports, time)
        least = [0, *[_LIVE_CELL_WIDTH] * bool(time), *(_live_width(port) for port in ports)]
        self._widths = [max(terminal.width(t), n) for (t, _), n in zip(titles, least, strict=True)]
        self._show([titles])

    def write(self, chunk: Chunk) -> None:
        numbers = [(str(chunk.start + row), "dim") for row in range(chunk.cycles)]
        self._show(list(zip(numbers, *_rows(self._ports, chunk), strict=True)))

    def finish(self) -> None:
        pass

    def _show(self, rows: Sequence[Sequence[Piece]]) -> None:
        lines = (
            [
                (text.rjust(n) + _GAP, style)
                for (text, style), n in zip(row, self._widths, strict=True)
            ]
            for row in rows
        )
        terminal.write(for_stream(lines, self._stream), self._stream)
        self._stream.flush()


def _live_width(port: Port) -> int:
    if port.enum and not port.shape:
        return max(map(len, port.enum))
    return 1 if port.dtype.kind == "b" else _LIVE_CELL_WIDTH * min(port.size, 2)


def _titles(ports: Sequence[Port], time: str | None) -> list[Piece]:
    counts = [(visible(title), "dim") for title in ("cycle", time) if title]
    return [*counts, *((visible(port.label), "bold") for port in ports)]


def _rows(ports: Sequence[Port], chunk: Chunk) -> list[list[Piece]]:
    """The cells of the time, if there is one, and of each port."""
    times: list[list[Piece]] = [[(t, "dim") for t in chunk.times.texts]] if chunk.times else []
    return times + [_cells(port, chunk) for port in ports]


def _cells(port: Port, chunk: Chunk) -> list[Piece]:
    stream = chunk.streams[port.label]
    texts = [spell_at(value, port) for value in stream.values]
    return by_cycle([(t, "green" if t == "T" else "") for t in texts], stream, (ABSENT, "dim"))


def _padded(column: Sequence[Piece], to_left: bool = False) -> list[Piece]:
    widest = max(terminal.width(text) for text, _ in column)
    fills = [" " * (widest - terminal.width(text)) for text, _ in column]
    return [
        (text + fill if to_left else _GAP + fill + text, style)
        for (text, style), fill in zip(column, fills, strict=True)
    ]


def _width(column: Sequence[Piece]) -> int:
    return terminal.width(column[0][0])
