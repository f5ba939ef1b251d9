"""Lays out ranges of bytes so that those in use at the same time never overlap.

The least size is the most bytes that are in use at once. Reaching it is NP-hard in general, but a
few tries of a greedy rule nearly always do. Their work is bounded, so the time is near linear.
"""

import heapq
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from lus.base.multiples import round_up

_MOST_TRIES = 64
_WORK_A_CLAIM = 64
_FREE_WORK = 200_000
"""Work is counted in the rivals that are looked at."""


class Claim(NamedTuple):
    """Bytes that are needed from one time to another, both included."""

    size: int
    alignment: int
    first: int
    last: int


class Packing(NamedTuple):
    """Where each claim starts, and the bytes that they take together."""

    size: int
    offsets: list[int]


def pack(claims: Sequence[Claim]) -> Packing:
    """The smallest layout that is found."""
    # Whole multiples of the alignment leave no slivers for later searches to pass over.
    whole = [claim._replace(size=round_up(claim.size, claim.alignment)) for claim in claims]
    least = _most_in_use(whole)
    best = _measured(claims, _in_order_of_time(whole))
    tries = _largest_first(whole, least)
    while best.size > least and (offsets := next(tries, None)):
        best = min(best, _measured(claims, offsets), key=lambda packing: packing.size)
    return best


def _measured(claims: Sequence[Claim], offsets: list[int]) -> Packing:
    ends = (offset + claim.size for claim, offset in zip(claims, offsets, strict=True))
    return Packing(max(ends, default=0), offsets)


def _most_in_use(claims: Sequence[Claim]) -> int:
    changes = [(claim.first, claim.size) for claim in claims]
    changes += [(claim.last + 1, -claim.size) for claim in claims]
    return max(accumulate(change for _, change in sorted(changes)), default=0)


def _by_start(claims: Sequence[Claim]) -> list[int]:
    return sorted(range(len(claims)), key=lambda n: (claims[n].first, -claims[n].size))


def _in_order_of_time(claims: Sequence[Claim]) -> list[int]:
    """Puts each claim, as it starts, in the first gap that fits it."""
    offsets = [0] * len(claims)
    gaps = [(0, 2**63)]
    in_use: list[tuple[int, int, int]] = []
    for number in _by_start(claims):
        claim = claims[number]
        while in_use and in_use[0][0] < claim.first:
            _release(gaps, *heapq.heappop(in_use)[1:])
        for place, (start, stop) in enumerate(gaps):
            offset = round_up(start, claim.alignment)
            if (end := offset + claim.size) <= stop:
                left = (start, offset), (end, stop)
                gaps[place : place + 1] = [gap for gap in left if gap[0] < gap[1]]
                heapq.heappush(in_use, (claim.last, offset, end))
                offsets[number] = offset
                break
    return offsets


def _release(gaps: list[tuple[int, int]], start: int, stop: int) -> None:
    low = high = bisect_left(gaps, (start,))
    if high < len(gaps) and gaps[high][0] == stop:
        stop = gaps[high][1]
        high = high + 1
    if low and gaps[low - 1][1] == start:
        start = gaps[low - 1][0]
        low = low - 1
    gaps[low:high] = [(start, stop)]


def _largest_first(claims: Sequence[Claim], least: int) -> Iterator[list[int]]:
    """Layouts that place the largest claims first. Each tries earlier those that stuck out."""
    allowed = _FREE_WORK + _WORK_A_CLAIM * len(claims)
    if (rivals := _rivals(claims, allowed)) is None:
        return
    work = len(claims) + sum(map(len, rivals))
    ranks = [float(claim.size) for claim in claims]
    for _ in range(min(_MOST_TRIES, allowed // work)):
        placed: dict[int, tuple[int, int]] = {}
        for number in sorted(range(len(claims)), key=lambda n: -ranks[n]):
            claim = claims[number]
            taken = sorted(placed[rival] for rival in rivals[number] if rival in placed)
            offset = _lowest_gap(claim, taken)
            placed[number] = offset, offset + claim.size
            if offset + claim.size > least:
                ranks[number] *= 1.7
        yield [placed[number][0] for number in range(len(claims))]


def _rivals(claims: Sequence[Claim], allowed: int) -> list[list[int]] | None:
    """For each claim, those in use along with it. `None` if there are too many in all."""
    rivals: list[list[int]] = [[] for _ in claims]
    in_use: list[int] = []
    for number in _by_start(claims):
        in_use = [other for other in in_use if claims[other].last >= claims[number].first]
        allowed -= 2 * len(in_use)
        if allowed < 0:
            return None
        for other in in_use:
            rivals[other].append(number)
        rivals[number] += in_use
        in_use.append(number)
    return rivals


def _lowest_gap(claim: Claim, taken: Sequence[tuple[int, int]]) -> int:
    offset = 0
    for start, stop in taken:
        if offset + claim.size <= start:
            break
        offset = max(offset, round_up(stop, claim.alignment))
    return offset
