"""Joins input files into chunks of cycles, and holds each port to its clock."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np

from lus.arrays import Array
from lus.diagnostics import Code, Error, Span, error
from lusc.runtime.machine import Stream
from lusc.runtime.presence import carriers_first, ticks_of, wrong_presence
from lusc.support.ports import Interface, Port
from lusc.traces.chunk import Chunk, size_of
from lusc.traces.rows import RowSource, Source
from lusc.traces.sources import ENDLESS, TickSource
from lusc.traces.timing import StatedRate, Timing
from lusc.traces.wav_reader import WavReader

_Problem = tuple[int, Error]
"""An error, and the cycle of the chunk at which it arises."""


class Feed:
    def __init__(
        self,
        interface: Interface,
        sources: Sequence[Source],
        cycles: int | None,
        stated: Sequence[StatedRate] = (),
    ) -> None:
        """Without `cycles`, it lasts as long as the sources, which must all end together."""
        self._interface = interface
        self._cycles = cycles
        self._rows = [source for source in sources if isinstance(source, RowSource)]
        self._ticks = {s.port.label: s for s in sources if isinstance(s, TickSource)}
        self._finite = [source for source in self._ticks.values() if source.total != ENDLESS]
        self._pacers: list[Source] = [*self._rows, *(s for s in self._finite if not s.port.clock)]
        self.recordings = [source for source in sources if isinstance(source, WavReader)]
        self.timing = Timing(self.recordings, stated)
        self.done = 0

    @property
    def is_endless(self) -> bool:
        return self._cycles is None and not self._pacers

    @property
    def is_live(self) -> bool:
        """Whether another program may be waiting for the answer to each cycle."""
        return any(source.lines.is_live for source in self._rows)

    @property
    def cycles_per_second(self) -> Fraction | None:
        return self.timing.cycles_per_second

    def progress(self) -> float | None:
        """From 0 to 1, if that can be known."""
        totals = [self._cycles, *(s.total for s in self._pacers if isinstance(s, TickSource))]
        if total := next(filter(None, totals), None):
            return self.done / total
        return next(filter(None, (source.lines.progress() for source in self._rows)), None)

    def chunks(self, length: int) -> Iterator[Chunk]:
        """Every cycle before a bad one is delivered first."""
        while self._cycles is None or self.done < self._cycles:
            wanted = length if self._cycles is None else min(length, self._cycles - self.done)
            cycles = min((source.ready(wanted) for source in self._pacers), default=wanted)
            if cycles == 0:
                self._require_all_ended()
                break
            chunk, problems = self._take(cycles)
            if problems:
                good, failure = min(problems, key=lambda problem: problem[0])
                if good:
                    yield chunk.first(good)
                raise failure
            self.done += cycles
            if self.done == self._cycles:
                for source in (*self._rows, *self._finite):
                    source.confirm()
            yield chunk
        self.timing.confirm(self.done)

    def _take(self, cycles: int) -> tuple[Chunk, list[_Problem]]:
        rows = {label: (s, given) for s in self._rows for label, given in s.take(cycles).items()}
        streams: dict[int, Stream] = {}
        problems: list[_Problem] = []
        for position in carriers_first(self._interface):
            port = self._interface.inputs[position]
            ticks = ticks_of(port, streams, cycles)
            if not size_of(port):  # it has no cell or sample in which to be seen
                empty = np.zeros((np.count_nonzero(ticks), *port.shape), port.dtype)
                streams[position] = Stream(empty, ticks)
            elif port.label in rows:
                source, streams[position] = rows[port.label]
                problems += self._against_clock(source, port, streams[position].present, ticks)
            else:
                streams[position] = self._on_ticks(self._ticks[port.label], ticks, problems)
        inputs = self._interface.inputs
        return Chunk(self.done, cycles, {inputs[n].label: s for n, s in streams.items()}), problems

    def _against_clock(
        self, source: RowSource, port: Port, present: Array, ticks: Array
    ) -> list[_Problem]:
        if np.array_equal(present, ticks):
            return []
        row = int(np.argmax(present != ticks))
        what = wrong_presence(self._interface, port, present[row])
        help = "leave it out, or write null or an empty cell" if present[row] else source.hint(port)
        message = f"at cycle {self.done + row}, {what}"
        return [(row, error(Code.INPUT, message, source.place(row), help))]

    def _on_ticks(self, source: TickSource, ticks: Array, problems: list[_Problem]) -> Stream:
        wanted = int(np.count_nonzero(ticks))
        there = source.ready(wanted)
        if there < wanted:
            row = int(np.flatnonzero(ticks)[there])
            what = wrong_presence(self._interface, source.port, is_given=False)
            help = f"the file holds only {source.total} tick{'s' * (source.total != 1)}"
            problems.append((row, source.error(f"at cycle {self.done + row}, {what}", help)))
            ticks = ticks & (np.arange(len(ticks)) < row)
        return Stream(source.take(there), ticks)

    def _require_all_ended(self) -> None:
        ended = next(source for source in self._pacers if not source.ready(1))
        name = (
            ended.name if isinstance(ended, RowSource) else f"{ended.port.spelled} in {ended.name}"
        )
        if self._cycles is not None:
            message = f"{name} ends after {self.done} cycles, but --cycles asks for {self._cycles}"
            raise error(Code.INPUT, message, Span(ended.name))
        help = f"give all inputs the same length, or pass `--cycles {self.done}`"
        for source in self._rows:
            if source.ready(1):
                source.take(1)
                message = f"this trace goes on, but {name} ends after {self.done} cycles"
                raise error(Code.INPUT, message, source.place(0), help)
        for source in self._finite:
            if source.ready(1) and size_of(source.port):
                message = (
                    f"{source.port.spelled} has {source.total} values, but its clock "
                    f"`{self._interface.clock_text(source.port)}` has ticked {source.taken} times "
                    f"when {name} ends"
                )
                on_ticks = "the file holds the values on the port's ticks only"
                raise source.error(message, on_ticks if source.port.clock else help)
