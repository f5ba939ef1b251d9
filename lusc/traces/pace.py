"""The rate at which an output ticks, for a file that must state it."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from lus.arrays import Array
from lusc.support.ports import Port
from lusc.traces.chunk import Chunk
from lusc.traces.timing import Timing, is_within

_FEWEST_PERIODS = 4


class WordShare(NamedTuple):
    """The share of all cycles that the periodic words in a clock let through."""

    share: Fraction
    is_whole: bool
    """Whether the clock has no other carrier."""


class Pace:
    """Watches a port's ticks, since a counter or an input can make a clock periodic too."""

    def __init__(self, port: Port, words: WordShare, timing: Timing) -> None:
        self._port = port
        self._words = words
        self._ticks = _Rhythm()
        self._source_ticks = _Rhythm()
        # Time is taken from the nearest clock around the port's that has a known rate.
        recordings = sorted(timing.recordings, key=lambda wav: len(wav.port.clock))
        around = [wav for wav in recordings if is_within(port.clock, wav.port.clock)]
        base_rate = timing.cycles_per_second
        if around or base_rate is None:
            source = around[-1] if around else recordings[0]
            self._source = source.port
            self._source_rate = source.ticks_per_second
        else:
            self._source = None
            self._source_rate = base_rate

    def see(self, chunk: Chunk) -> None:
        present = chunk.streams[self._port.label].present
        if self._source is not None:
            source_present = chunk.streams[self._source.label].present
            if is_within(self._port.clock, self._source.clock):
                present = present[source_present]
            else:
                self._source_ticks.see(source_present)
        self._ticks.see(present)

    def ticks_per_second(self) -> Fraction:
        share = None if self._words.is_whole else self._ticks.share()
        return self._source_rate * (share or self._words.share) / (self._source_ticks.share() or 1)


class _Rhythm:
    """Tells a clock that spreads its ticks evenly from one that opens and closes."""

    def __init__(self) -> None:
        self._ticks = _Events()
        self._rests = _Events()

    def see(self, present: Array) -> None:
        self._ticks.see(present)
        self._rests.see(~present)

    def share(self) -> Fraction | None:
        """Of the cycles on which it ticks, or None for a gate."""
        if share := self._ticks.even_share():
            return share
        return 1 - share if (share := self._rests.even_share()) else None


class _Events:
    """The gaps between the true elements of a stream of flags."""

    def __init__(self) -> None:
        self._cycles = 0
        self._count = 0
        self._first = 0
        self._last = 0
        self._extreme_gaps: set[int] = set()

    def see(self, flags: Array) -> None:
        cycles = self._cycles + np.flatnonzero(flags)
        self._cycles += len(flags)
        if not len(cycles):
            return
        if not self._count:
            self._first = int(cycles[0])
        gaps = np.diff(cycles, prepend=self._last) if self._count else np.diff(cycles)
        if len(gaps):
            known = [*self._extreme_gaps, int(gaps.min()), int(gaps.max())]
            self._extreme_gaps = {min(known), max(known)}
        self._count += len(cycles)
        self._last = int(cycles[-1])

    def even_share(self) -> Fraction | None:
        """Their share of the cycles, if they come singly, at even gaps, up to the end."""
        if self._count <= _FEWEST_PERIODS:
            return None
        least = min(self._extreme_gaps)
        most = max(self._extreme_gaps)
        if least < 2 or most - least > 1 or self._cycles - self._last > most:
            return None
        return Fraction(self._count - 1, self._last - self._first)
