"""Sequences without end, and the one way in which a layer moves along them.

A layer computes each position in the first cycle that decides it. Its value on a tick has a fixed
number of rows, and ends with its newest position. Where fewer positions are new, the rows before
them are stale, and no result that counts reads them. So are those before position 0: a layer that
has to wait for its first position runs from the start all the same, and needs no clock for that.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lusc.arrays.layout import along, broadcast, concat, replaced
from lusc.arrays.tensor import Tensor
from lusc.transforms.streaming.beats import Beat
from lusc.transforms.streaming.cadence import Cadence, least


@dataclass(frozen=True, eq=False)
class Supply:
    """A value of the streamed node, which brings the newest positions of a sequence."""

    rows: Tensor
    axis: int
    beat: Beat
    arrived: Cadence
    """One past the newest position, after no cycle, one cycle, and so on. It may be negative."""

    @property
    def count(self) -> int:
        return self.rows.shape[self.axis]

    @cached_property
    def is_even(self) -> bool:
        """Whether every tick moves on by all of its rows."""
        return set(self.arrived.steps().listed) <= {0, self.count}


class Mirror(NamedTuple):
    """Before `edge`, a supply's positions reflect those after it, or else repeat that one."""

    edge: int
    reflects: bool


@dataclass(frozen=True)
class SequenceFlow:
    """A sequence: a `head` that no input decides, such as padding, and then a supply's positions.

    Padding and slicing change only this record, so they cost no op and no cycle.
    """

    supply: Supply
    intact: int
    """How many positions the imported model has that the end of its sequence does not touch."""
    shift: int = 0
    """Position p is the supply's p + shift."""
    head: Tensor | None = None
    mirror: Mirror | None = None
    """A flow with a mirror has no head, and starts before the edge."""

    @property
    def axis(self) -> int:
        return self.supply.axis

    @property
    def known(self) -> int:
        """How many positions the head has."""
        return self.head.shape[self.axis] if self.head else 0

    @property
    def arrived(self) -> Cadence:
        return self.supply.arrived + -self.shift

    @property
    def decided(self) -> Cadence:
        """How many positions there are after each number of cycles, the head included."""
        return self.arrived.at_least(self.known)

    def shape(self, count: int) -> list[int]:
        return replaced(self.supply.rows.shape, self.axis, count)

    def behind(self, front: Tensor) -> "SequenceFlow":
        """Puts positions before the first."""
        count = front.shape[self.axis]
        head = concat([front, self.head], self.axis) if self.head else front
        return SequenceFlow(self.supply, self.intact + count, self.shift - count, head)

    def padded(self, count: int, fill: Tensor) -> "SequenceFlow":
        """Pads the front with a scalar. A negative count drops positions."""
        if count <= 0:
            return self.without(-count)
        return self.behind(broadcast(fill, self.shape(count)))

    def without(self, count: int) -> "SequenceFlow":
        """Drops the first positions."""
        is_left = self.head and count < self.known
        head = along(self.head, self.axis, slice(count, None)) if self.head and is_left else None
        shift = self.shift + count
        mirror = self.mirror if self.mirror and shift < self.mirror.edge else None
        return SequenceFlow(self.supply, max(self.intact - count, 0), shift, head, mirror)

    def cut(self, length: int) -> "SequenceFlow":
        """Notes that the model keeps only so many positions. A stream has no end to cut."""
        return replace(self, intact=min(self.intact, length))


@dataclass(frozen=True)
class Reach:
    """What a step of a layer reads, how far apart steps are, and how many positions each gives."""

    taps: int = 1
    dilation: int = 1
    stride: int = 1
    yields: int = 1

    def span(self, steps: int = 1) -> int:
        """Counts the positions from the first that some steps read to the last."""
        return (steps - 1) * self.stride + (self.taps - 1) * self.dilation + 1

    def steps_in(self, count: int) -> int:
        return max((count - self.span()) // self.stride + 1, 0)

    def steps_by(self, arrived: Cadence) -> Cadence:
        return (arrived + (self.stride - self.span())) // self.stride


@dataclass(frozen=True)
class Batch:
    """The steps that a layer takes at once."""

    steps: int
    dilation: int
    """From tap to tap in the rows that it is given, which may lack those that no tap reads."""
    beat: Beat
    stale: Cadence | None
    """For each cycle, how many of the first steps do not count. None for the steps of a head."""


Compute = Callable[[Sequence[Tensor], Batch], Sequence[Tensor]]
"""From the rows that a batch of steps reads of each source, to those of each result."""


def steps_taken(flows: Sequence[SequenceFlow], reach: Reach) -> tuple[int, Cadence]:
    """Returns how many steps the heads alone allow, and how many there are after each cycle."""
    early = reach.steps_in(min(flow.known for flow in flows))
    taken = reach.steps_by(least([flow.arrived for flow in flows]))
    for flow in flows:
        taken = _waiting_for_mirror(flow, taken) if flow.mirror else taken
    if len(flows) > 1 and any(flow.head for flow in flows):
        # The head of a late source may meet the first positions of an early one.
        exact = reach.steps_by(least([flow.decided for flow in flows])).at_least(early)
        if exact != taken.at_least(early):
            return early, exact
    return early, taken


def _waiting_for_mirror(flow: SequenceFlow, taken: Cadence) -> Cadence:
    """Holds a layer's steps back until the position has come that its first one mirrors."""
    assert flow.mirror is not None
    edge, reflects = flow.mirror
    needed = edge + (edge - flow.shift) * reflects + 1
    arrived = flow.supply.arrived
    ready = arrived.at_least(needed - 1)
    waits = int(np.sum(ready.first(len(ready.listed) + 1) < needed))
    early = int(taken.first(waits)[-1])
    if early <= 0:
        return taken
    caught_up = taken.zero_until(waits)
    # To catch up in one tick would make every tick that large. Then it stays behind.
    is_bunched = max(caught_up.steps().listed) > max(taken.steps().listed)
    return taken + -early if is_bunched else caught_up
