"""Has the parts of a concatenation made where they belong in it, so that joining copies nothing.

An elementwise part is fused into its copy anyway. This is for those that a kernel, a reduction, a
Fourier transform or the user's code makes, and that lie in one piece in the result.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from lusc.codegen.ir.ops import Block, Nest, Routine
from lusc.codegen.ir.patterns import copied_part
from lusc.codegen.ir.values import Value
from lusc.codegen.storage.coalesce import Coalesced
from lusc.codegen.storage.liveness import Interval, Liveness


class Lodging(NamedTuple):
    """A place inside another buffer."""

    host: Coalesced
    offset: int


class _Guest(NamedTuple):
    """A part that could be made in place, and the nest that would then be needless."""

    group: Coalesced
    copy: Nest
    offset: int


class Joins:
    """Finds the buffers that can lie inside others, unless that would take more memory."""

    def __init__(
        self, routine: Routine, liveness: Liveness, groups: Mapping[Value, Coalesced]
    ) -> None:
        self.lodgings: dict[Coalesced, Lodging] = {}
        self.needless: set[Nest] = set()
        """The copies whose elements are in place."""
        self._liveness = liveness
        self._groups = groups
        self._lodged_until: dict[Coalesced, int] = {}
        self._spans: dict[Coalesced, Interval] = {}
        self._in_use = np.zeros(liveness.times[routine.body][1] + 3, np.int64)
        """The bytes of scratch at each time."""
        for group in dict.fromkeys(groups.values()):
            if group.intervals and not group.members[0].is_scalar:
                first, last = self._spans[group] = group.intervals[0][0], group.intervals[-1][1]
                self._in_use[first] += _scratch_bytes(group)
                self._in_use[last + 1] -= _scratch_bytes(group)
        np.cumsum(self._in_use, out=self._in_use)
        self._peak = self._in_use.max()
        for block in routine.body.walk():
            for chain in _chains(block):
                self._join(chain, block)

    def span(self, group: Coalesced) -> Interval:
        """The times between which a buffer is in use, by those inside it too."""
        return self._spans.get(group) or (group.intervals[0][0], group.intervals[-1][1])

    def _join(self, chain: Sequence[Nest], block: Block) -> None:
        results = [nest.defines()[0] for nest in chain]
        host = self._groups[results[0]]
        if host in self.lodgings or any(self._groups[value] is not host for value in results):
            return
        own = {span for value in results for span in self._liveness.intervals(value)}
        found = (self._guest(nest, host, own, block) for nest in chain)
        guests = list({guest.group: guest for guest in found if guest}.values())
        if not guests:
            return
        first = min(self._spans[each][0] for each in (host, *(x.group for x in guests)))
        last = max(self._spans[each][1] for each in (host, *(x.group for x in guests)))
        after = self._in_use[first : last + 1] + _scratch_bytes(host)
        for group in (host, *(guest.group for guest in guests)):
            start, end = self._spans[group]
            after[start - first : end + 1 - first] -= _scratch_bytes(group)
        if after.max() > self._peak:
            return
        self._in_use[first : last + 1] = after
        self._spans[host] = first, last
        for guest in guests:
            self.lodgings[guest.group] = Lodging(host, guest.offset)
            self.needless.add(guest.copy)
        self._lodged_until[host] = max(self._spans[guest.group][1] for guest in guests)

    def _guest(
        self, nest: Nest, host: Coalesced, own: set[Interval], block: Block
    ) -> _Guest | None:
        """The part that a nest copies, if the host holds only this concatenation while it lives."""
        part = copied_part(nest)
        group = self._groups.get(part) if part else None
        if group is None or group is host or group.pinned or group in self.lodgings:
            return None
        liveness = self._liveness
        copied_at = liveness.times[nest][0]
        if any(liveness.home[value] is not block for value in group.members):
            return None  # The host may be an output, which must not be written outside its guard.
        if group.intervals[-1][0] > copied_at:
            return None  # It may later be updated in place.
        first, last = self._spans[group]
        if last >= liveness.times[block][1]:
            return None  # The yields are moved in an order that does not know of it.
        # An op may still be reading its operands while it writes, so neighbours in time clash too.
        others = (span for span in host.between((first - 1, last + 2)) if span not in own)
        if any(others) or first - 1 <= self._lodged_until.get(host, -1):
            return None
        return _Guest(group, nest, nest.writes[0].target.offset)


def _scratch_bytes(group: Coalesced) -> int:
    value = group.members[0]
    return 0 if group.pinned else value.size * value.dtype.itemsize


def _chains(block: Block) -> Iterator[list[Nest]]:
    """Runs of nests that fill one tensor from front to back, each keeping what came before."""
    unfinished: dict[Value, list[Nest]] = {}
    for op in block.ops:
        if not isinstance(op, Nest) or len(op.writes) > 1:
            continue
        target = op.writes[0].target
        if target.shift or not target.is_contiguous or target.is_whole:
            continue
        chain = unfinished.pop(op.kept, None) if op.kept else []
        filled = chain[-1].writes[0].target.extent[1] + 1 if chain else 0
        if chain is None or target.offset != filled:
            continue
        chain.append(op)
        if target.offset + target.size == target.base.size:
            yield chain
        else:
            unfinished[target.base] = chain
