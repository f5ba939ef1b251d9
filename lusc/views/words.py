"""Arithmetic on periodic words, a run at a time."""

from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from itertools import chain, cycle, groupby, islice
from math import lcm
from typing import NamedTuple

from lus.ops.periodic import Run, Word

MOST_RUNS = 50_000
"""Two words whose common period changes digit more often than this are not combined."""


class _Overlap(NamedTuple):
    first: bool
    second: bool
    length: int
    is_prefix: bool


def constant(bit: bool) -> Word:
    return Word((), (Run(bit, 1),))


def delayed(first: bool, word: Word) -> Word:
    return Word((Run(first, 1), *word.prefix), word.period)


def negated(word: Word) -> Word:
    def flipped(runs: Iterable[Run]) -> tuple[Run, ...]:
        return tuple(Run(not bit, length) for bit, length in runs)

    return Word(flipped(word.prefix), flipped(word.period))


def density(word: Word, bit: bool) -> Fraction:
    """The share of `bit` in the long run."""
    matching = sum(run.length for run in word.period if run.bit == bit)
    return Fraction(matching, _length(word.period))


def combined(first: Word, second: Word, rule: Callable[[bool, bool], bool | None]) -> Word | None:
    """The word of `rule` over each pair of digits. Where it gives `None` the tick is dropped."""
    overlaps = list(islice(_overlaps(first, second), MOST_RUNS + 1))
    prefix = _runs((o for o in overlaps if o.is_prefix), rule)
    period = _runs((o for o in overlaps if not o.is_prefix), rule)
    if len(overlaps) > MOST_RUNS:
        return None
    # A stream that stops ticking has subclocks of rate 0, whatever digits we give it.
    return Word(prefix, period or (Run(False, 1),))


def _length(runs: Iterable[Run]) -> int:
    return sum(run.length for run in runs)


def _overlaps(first: Word, second: Word) -> Iterator[_Overlap]:
    """The stretches over which neither word changes, up to the end of one common period."""
    prefix_end = max(first.prefix_length, second.prefix_length)
    end = prefix_end + lcm(_length(first.period), _length(second.period))
    firsts = _run_ends(first, end)
    seconds = _run_ends(second, end)
    a, a_end = next(firsts)
    b, b_end = next(seconds)
    at = 0
    while at < end:
        if a_end == at:
            a, a_end = next(firsts)
        if b_end == at:
            b, b_end = next(seconds)
        stop = min(a_end, b_end, prefix_end if at < prefix_end else end)
        yield _Overlap(a, b, stop - at, at < prefix_end)
        at = stop


def _run_ends(word: Word, horizon: int) -> Iterator[tuple[bool, int]]:
    steady = [Run(word.period[0].bit, horizon)] if len(word.period) == 1 else cycle(word.period)
    end = 0
    for bit, length in chain(word.prefix, steady):
        end += length
        yield bit, end


def _runs(
    overlaps: Iterable[_Overlap], rule: Callable[[bool, bool], bool | None]
) -> tuple[Run, ...]:
    bits = ((rule(overlap.first, overlap.second), overlap.length) for overlap in overlaps)
    kept = (Run(bit, length) for bit, length in bits if bit is not None)
    return tuple(Run(bit, _length(runs)) for bit, runs in groupby(kept, lambda run: run.bit))
