"""Joins input files into chunks of cycles, and holds each port to its clock."""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction

import numpy as np

from lus.arrays import Array
from lus.diagnostics import Code, Span, error
from lusc.runtime.machine import Stream
from lusc.runtime.presence import carriers_first, ticks_of, wrong_presence
from lusc.support.ports import Interface, Port
from lusc.traces.carriers import Derived, derive_help, false_on, without_fillers
from lusc.traces.chunk import Chunk
from lusc.traces.joining import Join
from lusc.traces.rows import Cells, RowSource, Source
from lusc.traces.sources import ENDLESS, Problem, TickSource
from lusc.traces.timing import StatedRate, Timing
from lusc.traces.wav_reader import WavReader

_FILLER_HELP = "leave it out, write null or an empty cell, or pass `--ignore-off-clock`"


class Feed:
    def __init__(
        self,
        interface: Interface,
        sources: Sequence[Source],
        cycles: int | None,
        stated: Sequence[StatedRate] = (),
        join: Join | None = None,
        ignores_off_clock: bool = False,
    ) -> None:
        """Without `cycles`, it lasts as long as the sources, which must all end together.

        With a `join`, which then has all the text files, only its leader must.
        """
        self._interface = interface
        self._cycles = cycles
        self._join = join
        self._ignores_off_clock = ignores_off_clock
        self._texts = [source for source in sources if isinstance(source, RowSource)]
        self._rows: Sequence[RowSource | Join] = [join] if join else self._texts
        self._derived = {s.port.label: s for s in sources if isinstance(s, Derived)}
        self._ticks = {s.port.label: s for s in sources if isinstance(s, TickSource)}
        self._finite = [source for source in self._ticks.values() if source.total != ENDLESS]
        self._pacers = [*self._rows, *(s for s in self._finite if not s.port.clock)]
        self.recordings = [source for source in sources if isinstance(source, WavReader)]
        self.timing = Timing(self.recordings, stated)
        self.time_header = join.time_header if join else None
        """What the chunks' times are called, if they have any."""
        self.done = 0

    @property
    def is_endless(self) -> bool:
        return self._cycles is None and not self._pacers

    @property
    def is_live(self) -> bool:
        """Whether another program may be waiting for the answer to each cycle."""
        return any(source.lines.is_live for source in self._texts)

    @property
    def cycles_per_second(self) -> Fraction | None:
        return self.timing.cycles_per_second

    def progress(self) -> float | None:
        """From 0 to 1, if that can be known."""
        totals = [self._cycles, *(s.total for s in self._pacers if isinstance(s, TickSource))]
        if total := next(filter(None, totals), None):
            return self.done / total
        return next(filter(None, (source.lines.progress() for source in self._texts)), None)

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
        if self._join:
            self._join.finish(is_cut_short=self.done == self._cycles)

    def _take(self, cycles: int) -> tuple[Chunk, list[Problem]]:
        problems: list[Problem] = []
        times = None
        if self._join:
            times, rows = self._join.take(cycles, problems)
        else:
            rows = {
                label: Cells(source, stream, source.taken_lines)
                for source in self._texts
                for label, stream in source.take(cycles).items()
            }
        streams: dict[int, Stream] = {}
        for position in carriers_first(self._interface):
            port = self._interface.inputs[position]
            ticks = ticks_of(port, streams, cycles)
            if not port.size:  # it has no cell or sample in which to be seen
                empty = np.zeros((np.count_nonzero(ticks), *port.shape), port.dtype)
                streams[position] = Stream(empty, ticks)
            elif port.label in rows:
                streams[position] = self._on_clock(port, rows[port.label], ticks, problems)
            elif port.label in self._derived:
                streams[position] = self._derive(port, rows, ticks, problems)
            else:
                streams[position] = self._on_ticks(self._ticks[port.label], ticks, problems)
        labelled = {self._interface.inputs[n].label: stream for n, stream in streams.items()}
        return Chunk(self.done, cycles, labelled, times), problems

    def _on_clock(self, port: Port, cells: Cells, ticks: Array, problems: list[Problem]) -> Stream:
        stream = cells.stream
        if cells.is_false_between:
            stream = false_on(stream, ticks & (cells.lines == 0))
        if np.array_equal(stream.present, ticks):
            return stream
        stream = without_fillers(stream, ticks, self._ignores_off_clock)
        for row in np.flatnonzero(stream.present != ticks)[:1].tolist():
            is_given = bool(stream.present[row])
            what = wrong_presence(self._interface, port, is_given)
            help = _FILLER_HELP if is_given else self._absence_help(port, cells, row)
            message = f"at cycle {self.done + row}, {what}"
            problems.append((row, error(Code.INPUT, message, cells.place(row), help)))
        return stream

    def _absence_help(self, port: Port, cells: Cells, row: int) -> str | None:
        if self._join and not cells.lines[row]:
            return f"no row of this log lands on that cycle, which {self._join.name} sets"
        derivable = None if cells.stream.present.any() else derive_help(self._interface, [port])
        return "; ".join(filter(None, [cells.source.hint(port), derivable])) or None

    def _derive(
        self, port: Port, rows: Mapping[str, Cells], ticks: Array, problems: list[Problem]
    ) -> Stream:
        derived = self._derived[port.label]
        shown = {label: cells.stream for label, cells in rows.items()}
        stream = derived.stream(shown, ticks)
        for row in np.flatnonzero(stream.present != ticks)[:1].tolist():
            message = f"at cycle {self.done + row}, no input is present that tells {port.spelled}"
            cells = next(rows[each.label] for each, _ in derived.inputs if each.label in rows)
            problems.append((row, error(Code.INPUT, message, cells.place(row))))
        return stream

    def _on_ticks(self, source: TickSource, ticks: Array, problems: list[Problem]) -> Stream:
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
            f"{ended.port.spelled} in {ended.name}" if isinstance(ended, TickSource) else ended.name
        )
        if self._cycles is not None:
            message = f"{name} ends after {self.done} cycles, but --cycles asks for {self._cycles}"
            raise error(Code.INPUT, message, Span(ended.name))
        help = f"give all inputs the same length, or pass `--cycles {self.done}`"
        for source in self._rows:
            if source.ready(1):
                message = f"this trace goes on, but {name} ends after {self.done} cycles"
                raise error(Code.INPUT, message, source.next_place(), help)
        for source in self._finite:
            if source.ready(1) and source.port.size:
                message = (
                    f"{source.port.spelled} has {source.total} values, but its clock "
                    f"`{self._interface.clock_text(source.port)}` has ticked {source.taken} times "
                    f"when {name} ends"
                )
                on_ticks = "the file holds the values on the port's ticks only"
                raise source.error(message, on_ticks if source.port.clock else help)
