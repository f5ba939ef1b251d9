"""Joins logs on their times. One sets the cycles, and the others' rows land on those."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Sequence

import numpy as np

from lus.base.shortening import quoted
from lus.diagnostics import Code, Error, Span, error
from lusc.runtime.machine import Stream
from lusc.support.ports import Port
from lusc.traces.logs import Log, TimedRows
from lusc.traces.rows import Cells, RowSource
from lusc.traces.sources import Problem, Warn, warning
from lusc.traces.times import TimeKind, Times

_ROWS_TO_SKIP = 2**12


class Join:
    """Logs, as one source of rows. `carriers` are the labels of the inputs that decide a clock."""

    def __init__(self, sources: Sequence[RowSource], carriers: Collection[str], warn: Warn) -> None:
        leader = _leading(sources, carriers)
        self.name = leader.name
        self.time_header = leader.time_header or "time"
        self._leader = Log(leader)
        self._followers = [_Follower(source, leader) for source in sources if source is not leader]
        self._carriers = carriers
        self._warn = warn

    def ready(self, wanted: int) -> int:
        rows = self._leader.ahead(wanted)
        return min(wanted, len(rows.lines)) if rows else 0

    def take(self, cycles: int, problems: list[Problem]) -> tuple[Times, dict[str, Cells]]:
        times, lines, values = self._leader.take(cycles)
        found: dict[str, Cells] = {}
        for follower in self._followers:
            streams = follower.land(times, problems)
            for port in follower.source.inputs:
                is_flag = port.label in self._carriers and port.dtype.kind == "b"
                found[port.label] = Cells(
                    follower.source, streams[port.label], follower.lines, is_flag
                )
        for label, stream in values.streams.items():  # Last, since all may hold the time.
            found[label] = Cells(self._leader.source, stream, lines)
        return times, found

    def next_place(self) -> Span:
        return Span(self.name, int(self._leader.take(1).lines[0]))

    def confirm(self) -> None:
        self._leader.source.confirm()

    def finish(self, is_cut_short: bool) -> None:
        """`is_cut_short` says that `--cycles` ended the run, and not the end of a log."""
        for follower in self._followers:
            follower.finish(self._warn, is_cut_short)


def _leading(sources: Sequence[RowSource], carriers: Collection[str]) -> RowSource:
    """Chooses the first log with an input on `base`. A flag says less, and a carrier least."""

    def claim(port: Port) -> int:
        if port.clock:
            return 0
        if port.label in carriers:
            return 1
        return 2 if port.dtype.kind == "b" else 3

    def best_claim(source: RowSource) -> int:
        return max((claim(p) for p in source.inputs if p not in source.time_inputs), default=0)

    leader = max(sources, key=best_claim)
    if len(sources) > 1 and all(port.clock for port in leader.inputs):
        help = "the file with the inputs on `base` sets the cycles, and needs a time column"
        raise error(Code.INPUT, "no log has an input on `base`", Span(leader.name), help)
    return leader


class _Follower:
    """A log each of whose rows lands on the first cycle at or after its time."""

    def __init__(self, source: RowSource, leader: RowSource) -> None:
        self.source = source
        self.lines = np.empty(0, int)
        """For each of the latest cycles, the line of its row, or 0."""
        self._leader = leader
        self._log = Log(source)
        self._has_begun = False
        self._early = 0
        self._landed = 0

    def land(self, cycles: Times, problems: list[Problem]) -> dict[str, Stream]:
        """Spreads the rows that are due over the next cycles."""
        self.lines = np.zeros(len(cycles.texts), int)
        parts: list[Sequence[Stream]] = []
        ports = self.source.inputs
        streams = [Stream(np.empty((0, *p.shape), p.dtype), self.lines > 0) for p in ports]
        try:
            while rows := self._due(cycles):
                places = self._places(rows, cycles, problems)
                parts.append([rows.values.first(len(places)).streams[p.label] for p in ports])
                for stream, part in zip(streams, parts[-1], strict=True):
                    stream.present[places] = part.present
                if len(places) < len(rows.lines):
                    break
        except Error as failure:  # The bad row could belong to any cycle after the last good one.
            problems.append((int(np.flatnonzero(self.lines).max(initial=-1)) + 1, failure))
        self._has_begun = True
        return {
            port.label: Stream(
                np.concatenate([piece.values for piece in pieces]), pieces[0].present
            )
            for port, pieces in zip(ports, zip(streams, *parts, strict=True), strict=True)
        }

    def finish(self, warn: Warn, is_cut_short: bool) -> None:
        """Counts the rows that no cycle took."""
        late = 0
        reads_on = not (is_cut_short and self.source.lines.is_live)  # A pipe may never end.
        while reads_on and (rows := self._log.ahead(_ROWS_TO_SKIP)):
            late += len(self._log.take(len(rows.lines)).lines)
        if total := self._early + late:
            counts = {"before the first cycle": self._early, "after the last cycle": late}
            where = " and ".join(f"{count:,} {when}" for when, count in counts.items() if count)
            message = f"{total:,} row{' is' if total == 1 else 's are'} left out: {where}"
            help = f"that is all of them: has {self._leader.name} the same unit and start of time?"
            warn(warning(message, Span(self.source.name), None if self._landed else help))

    def _due(self, cycles: Times) -> TimedRows | None:
        """Takes more of the rows that lie within these cycles."""
        while rows := self._log.ahead(
            max(len(cycles.texts), _ROWS_TO_SKIP * (not self._has_begun))
        ):
            self._require_comparable(rows, cycles)
            own = rows.times.billionths
            first, last = cycles.billionths[0], cycles.billionths[-1]
            early = 0 if self._has_begun else bisect_left(own, first, key=self._as_leaders)
            if not early:
                due = bisect_right(own, last, key=self._as_leaders)
                return self._log.take(due) if due else None
            self._early += len(self._log.take(early).lines)
        return None

    def _places(self, rows: TimedRows, cycles: Times, problems: list[Problem]) -> list[int]:
        """Finds the cycle of each row, up to one that finds its cycle taken."""
        places: list[int] = []
        for time, line in zip(rows.times.billionths, rows.lines.tolist(), strict=True):
            place = bisect_left(cycles.billionths, self._as_leaders(time))
            if self.lines[place]:
                problems.append((place, self._crowded(line, place, cycles)))
                break
            self.lines[place] = line
            places.append(place)
        self._landed += len(places)
        return places

    def _as_leaders(self, time: int) -> int:
        """Converts a time to the leader's unit, if both logs state theirs."""
        own = self.source.time_unit
        leaders = self._leader.time_unit
        if own and leaders and self._log.kind is TimeKind.NUMBER:
            return (2 * time * own + leaders) // (2 * leaders)
        return time

    def _require_comparable(self, rows: TimedRows, cycles: Times) -> None:
        if rows.times.kind is not cycles.kind:
            message = (
                f"{quoted(rows.times.texts[0])} is {rows.times.kind.value}, "
                f"but {self._leader.name} has {cycles.kind.value}, {quoted(cycles.texts[0])}"
            )
            help = "it is open how they line up: write the times of all logs in one way"
            raise error(Code.INPUT, message, Span(self.source.name, int(rows.lines[0])), help)

    def _crowded(self, line: int, place: int, cycles: Times) -> Error:
        message = (
            f"two rows land on one cycle, at {quoted(cycles.texts[place])}: "
            f"this one and that of line {self.lines[place]}"
        )
        help = f"{self._leader.name} sets the cycles, and each takes one row of another log at most"
        return error(Code.INPUT, message, Span(self.source.name, line), help)
