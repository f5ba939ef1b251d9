"""Ultimately periodic words such as `00(101)`. A run like `0^159` is counted, never expanded."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple, Self

MAX_LENGTH = 2**62

_WORD = re.compile(r"([^()]*)\(([^()]*)\)\s*")
_RUN = re.compile(r"([01])(?:\s*\^\s*([0-9]+))?|(\S)")


class Run(NamedTuple):
    bit: bool
    length: int


@dataclass(frozen=True)
class Word:
    prefix: tuple[Run, ...]
    period: tuple[Run, ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        """Raises a `ValueError` that speaks to users."""
        parts = _WORD.fullmatch(text)
        if parts is None:
            raise ValueError("a periodic word ends with its period in parentheses")
        word = cls(_runs(parts[1]), _runs(parts[2]))
        if not word.period:
            raise ValueError("the period of a word cannot be empty")
        if word.ends[-1] > MAX_LENGTH:
            raise ValueError("a periodic word is at most 2^62 digits long")
        return word

    @cached_property
    def runs(self) -> tuple[Run, ...]:
        return self.prefix + self.period

    @cached_property
    def ends(self) -> list[int]:
        """The position after each of `runs`."""
        return list(accumulate(run.length for run in self.runs))

    @cached_property
    def prefix_length(self) -> int:
        return sum(run.length for run in self.prefix)

    def place(self, tick: int) -> int:
        """Where a tick's digit is in the prefix and one period."""
        start = self.prefix_length
        return tick if tick < start else start + (tick - start) % (self.ends[-1] - start)

    def __getitem__(self, tick: int) -> bool:
        return self.runs[bisect_right(self.ends, self.place(tick))].bit


def _runs(text: str) -> tuple[Run, ...]:
    runs: list[Run] = []
    for match in _RUN.finditer(text):
        digit, repeat, stray = match.groups()
        if stray:
            raise ValueError(f"a periodic word holds 0, 1 and runs like 0^3, not {stray!r}")
        # Twenty digits are past MAX_LENGTH already, and int() refuses thousands.
        bit = digit == "1"
        length = int(repeat.lstrip("0")[:20] or 0) if repeat else 1
        if runs and runs[-1].bit == bit:
            length += runs.pop().length
        if length:
            runs.append(Run(bit, length))
    return tuple(runs)
