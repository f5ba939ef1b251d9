"""A text file with a time column, whose times are read and held to their order."""

from typing import NamedTuple

import numpy as np

from lus.arrays import Array
from lus.base.shortening import quoted
from lus.diagnostics import Code, Error, error
from lusc.support.values import Misfit
from lusc.traces.chunk import Chunk
from lusc.traces.columns import TIME
from lusc.traces.rows import RowSource
from lusc.traces.times import TimeKind, Times, read_time


class TimedRows(NamedTuple):
    times: Times
    lines: Array
    values: Chunk
    """With a cycle for each row."""

    def first(self, rows: int) -> "TimedRows":
        return TimedRows(self.times[:rows], self.lines[:rows], self.values.first(rows))

    def after(self, rows: int) -> "TimedRows":
        return TimedRows(self.times[rows:], self.lines[rows:], self.values.after(rows))


class Log:
    """A bad time is reported only after the rows before it have been taken."""

    def __init__(self, source: RowSource) -> None:
        self.source = source
        self._waiting: TimedRows | None = None
        self._failure: Error | None = None
        self._latest: tuple[TimeKind, int, str] | None = None

    @property
    def kind(self) -> TimeKind:
        return self._latest[0] if self._latest else TimeKind.NUMBER

    def ahead(self, wanted: int) -> TimedRows | None:
        """Shows the next rows, of which there are at least one and about `wanted`, or none."""
        if self._waiting is None and self._failure is None:
            self._waiting = self._read(wanted)
        if self._waiting is None and self._failure is not None:
            raise self._failure
        return self._waiting

    def take(self, rows: int) -> TimedRows:
        """Takes some of the rows that `ahead` showed."""
        waiting = self._waiting
        assert waiting is not None
        self._waiting = waiting.after(rows) if rows < len(waiting.lines) else None
        return waiting.first(rows)

    def _read(self, wanted: int) -> TimedRows | None:
        if not (count := self.source.ready(wanted)):
            return None
        streams = self.source.take(count)
        column = streams.pop(TIME.label)
        timed = count if column.present.all() else int(np.argmin(column.present))
        if timed < count:
            self._failure = error(Code.INPUT, "this row has no time", self.source.place(timed))
        times = self._times(column.values[:timed].tolist())
        rows = TimedRows(times, self.source.taken_lines, Chunk(0, count, streams))
        return rows.first(len(times.texts)) if times.texts else None

    def _times(self, cells: list[str]) -> Times:
        """Reads up to the first time that is bad."""
        billionths: list[int] = []
        texts: list[str] = []
        latest = self._latest
        try:
            for time in map(read_time, cells):
                if latest and (time[0] is not latest[0] or time[1] < latest[1]):
                    raise _out_of_order(time, latest)
                latest = time
                billionths.append(time[1])
                texts.append(time[2])
        except Misfit as misfit:
            span = self.source.place(len(texts))
            self._failure = error(Code.INPUT, str(misfit), span, misfit.help)
        self._latest = latest
        return Times(self.kind, billionths, texts)


def _out_of_order(time: tuple[TimeKind, int, str], before: tuple[TimeKind, int, str]) -> Misfit:
    kind, _, text = time
    earlier_kind, _, earlier = before
    if kind is not earlier_kind:
        return Misfit(
            f"{quoted(text)} is {kind.value}, but the row before has {earlier_kind.value}"
        )
    return Misfit(f"time runs backwards, from {quoted(earlier)} to {quoted(text)}")
