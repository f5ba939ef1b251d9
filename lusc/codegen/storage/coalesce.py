"""Gives one buffer to values that would be copied into each other, unless both are live at once.

This is what updates state in place. Each pair that it cannot join costs a copy.
"""

from bisect import bisect_left, insort
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product

from lusc.codegen.ir.contraction import Contraction
from lusc.codegen.ir.ops import Branch, Loop, Nest, Output, Routine
from lusc.codegen.ir.patterns import overwritable
from lusc.codegen.ir.values import Value
from lusc.codegen.storage.liveness import Interval, Liveness

Pair = tuple[Value, Value]


@dataclass(eq=False)
class Coalesced:
    """Values that share a buffer, or a C variable."""

    members: list[Value]
    intervals: list[Interval] = field(default_factory=list)
    pinned: Value | None = None
    """The state or the port whose memory they use."""

    def overlaps(self, interval: Interval) -> bool:
        return any(self.between(interval))

    def between(self, interval: Interval) -> Iterator[Interval]:
        """Those of its intervals that overlap this one, the latest first."""
        for number in reversed(range(bisect_left(self.intervals, (interval[1] + 1,)))):
            if self.intervals[number][1] < interval[0]:
                return
            yield self.intervals[number]


def coalesce(routine: Routine, liveness: Liveness) -> dict[Value, Coalesced]:
    groups = {value: Coalesced([value], liveness.intervals(value)) for value in liveness.home}
    for value in (*routine.state, *routine.outputs):
        groups.setdefault(value, Coalesced([value])).pinned = value
    for one, other in _wishes(routine, liveness):
        if one in groups and other in groups and (one.dtype, one.size) == (other.dtype, other.size):
            _join(groups, groups[one], groups[other])
    for block in routine.body.walk():
        for op in block.ops:
            if not isinstance(op, Output) or op.count:
                continue
            if not op.value.is_scalar and op.value in groups:
                # An output on a subclock must not be written outside its guard.
                homes = {liveness.home.get(member) for member in groups[op.value].members}
                if block is routine.body or homes == {block}:
                    _join(groups, groups[op.port], groups[op.value])
    return groups


def _join(groups: dict[Value, Coalesced], *pair: Coalesced) -> None:
    small, large = sorted(pair, key=lambda group: len(group.intervals))
    if small is large or (small.pinned and large.pinned):
        return
    if any(map(large.overlaps, small.intervals)):
        return
    for interval in small.intervals:
        insort(large.intervals, interval)
    large.members += small.members
    large.pinned = large.pinned or small.pinned
    groups.update(dict.fromkeys(small.members, large))


def _wishes(routine: Routine, liveness: Liveness) -> Iterator[Pair]:
    """The most pressing first. An idle branch must copy nothing, so it comes before a busy one."""
    loops: list[Pair] = []
    unchanged: list[tuple[int, Pair]] = []
    computed: list[Pair] = []
    reused: list[Pair] = []
    for block in routine.body.walk():
        for op in block.ops:
            time = liveness.times[op][1]
            if kept := op.updated():
                unchanged.append((time, (kept, op.defines()[0])))
            elif isinstance(op, Nest) and not op.reduced:
                spent = overwritable(op)
                sources = [load.view.base for load in op.loads if load.view.base in spent]
                reused += product(op.defines(), sources)
            elif isinstance(op, Contraction):
                spent = op.overwritable()
                reused += product(op.defines(), (value for value in op.reads() if value in spent))
            elif isinstance(op, Loop):
                columns = zip(op.carried, op.results, op.inits, op.body.yields, strict=True)
                for carried, result, init, following in columns:
                    unchanged.append((time, (carried, following)))
                    # A float stays a local of its loop, since the state's may be in memory.
                    if not (carried.is_scalar and carried.dtype.kind == "f"):
                        loops.append((carried, result))
                        unchanged.append((time, (carried, init)))
            elif isinstance(op, Branch):
                for arm in op.blocks():
                    for pair in zip(op.results, arm.yields, strict=True):
                        if liveness.home.get(pair[1]) is arm:
                            computed.append(pair)
                        else:
                            unchanged.append((time, pair))
    yield from loops
    yield from zip(routine.state, routine.body.yields, strict=True)
    yield from (pair for _, pair in sorted(unchanged, key=lambda entry: -entry[0]))
    yield from computed
    yield from reused
