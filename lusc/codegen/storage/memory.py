"""The layout of `N_state`: an array of state for each element type, then one of scratch.

Keeping the types apart means that no byte is ever read as another type than it was written as.
"""

import heapq
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from lusc.codegen import c
from lusc.codegen.ir.values import I8, I64, DType
from lusc.codegen.targets import Target

STATE = c.Name("state")

_STATE_ALIGNMENT = 64
"""The same on every target with vectors, so that their states are laid out alike."""


@dataclass(eq=False)
class Buffer:
    """A stretch of `N_state` that holds state or scratch."""

    dtype: DType
    size: int
    first: int = 0
    last: int = 0
    """For scratch, the times between which it is in use."""
    offset: int = 0
    """In elements, from the start of the array for its type."""
    start: int = 0
    """In bytes, from the start of `N_state`."""
    pointer: c.Later = field(default_factory=c.Later)
    element: c.Later = field(default_factory=c.Later)
    """Its first element."""

    def touch(self, time: int) -> None:
        self.first = min(self.first, time)
        self.last = max(self.last, time)

    def alignment(self, widest: int) -> int:
        """Its alignment in elements. Bytes may be a user's struct, so they are aligned like any."""
        size = self.size * self.dtype.itemsize
        wanted = min(widest, 1 << (size.bit_length() - 1)) if size else 1
        return max(1, wanted // self.dtype.itemsize)


@dataclass(frozen=True)
class MemoryMap:
    """The members of `N_state`, and its sizes."""

    members: list[c.Statement]
    state_bytes: int
    ram_bytes: int


def _round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


def plan(
    state: Sequence[Buffer], scratch: Sequence[Sequence[Buffer]], target: Target, for_users: bool
) -> MemoryMap:
    """Gives each buffer its place.

    `scratch` has a list for each routine. `for_users`: some state is an external node's.
    """
    struct = _Struct()
    widest = _STATE_ALIGNMENT if target.vector_bytes else target.alignment
    for name, buffers in _by_type(state).items():
        size = 0
        for buffer in sorted(buffers, key=lambda buffer: -buffer.alignment(widest)):
            buffer.offset = _round_up(size, buffer.alignment(widest))
            size = buffer.offset + buffer.size
        struct.add(f"state_{name}", buffers, size, widest)
    state_bytes = struct.size
    routines = [_by_type(buffers) for buffers in scratch]
    for name, buffers in _by_type(buffer for each in scratch for buffer in each).items():
        size = max(_share(each.get(name, ()), target.alignment) for each in routines)
        struct.add(f"scratch_{name}", buffers, size, target.alignment)
    if for_users or not struct.size:
        struct.add("unused", [Buffer(I64 if for_users else I8, 1)], 1, 1)
    struct.pad_to(struct.natural_alignment)
    return MemoryMap(struct.members, state_bytes, struct.size)


def _by_type(buffers: Iterable[Buffer]) -> dict[str, list[Buffer]]:
    found: dict[str, list[Buffer]] = {}
    for buffer in sorted(buffers, key=lambda buffer: (-buffer.dtype.itemsize, buffer.dtype.name)):
        found.setdefault(buffer.dtype.name, []).append(buffer)
    return found


class _Struct:
    """Builds `N_state` with all its padding spelled out, so every compiler gives it one size."""

    def __init__(self) -> None:
        self.members: list[c.Statement] = []
        self.size = 0
        self.natural_alignment = 1

    def pad_to(self, alignment: int) -> None:
        if gap := -self.size % alignment:
            self.members.append(c.Declare("uint8_t", f"padding_{len(self.members)}[{gap}]"))
            self.size += gap

    def add(self, name: str, buffers: Sequence[Buffer], count: int, widest: int) -> None:
        dtype = buffers[0].dtype
        self.pad_to(dtype.itemsize * max(buffer.alignment(widest) for buffer in buffers))
        self.members.append(c.Declare(c.storage_type(dtype), f"{name}[{count}]"))
        for buffer in buffers:
            buffer.start = self.size + buffer.offset * dtype.itemsize
        self.size += count * dtype.itemsize
        self.natural_alignment = max(self.natural_alignment, dtype.itemsize)
        array = c.Member(STATE, name, "->")
        for buffer in buffers:
            buffer.pointer.value = array + buffer.offset
            buffer.element.value = array[buffer.offset]


def _share(buffers: Sequence[Buffer], widest: int) -> int:
    """Puts each buffer in the first gap that fits it. Gives the size that this takes."""
    gaps = [(0, 2**63)]
    size = 0
    in_use: list[tuple[int, int, int]] = []
    for buffer in sorted(buffers, key=lambda buffer: (buffer.first, -buffer.size)):
        while in_use and in_use[0][0] < buffer.first:
            _release(gaps, *heapq.heappop(in_use)[1:])
        # Whole multiples of the alignment leave no slivers for later searches to pass over.
        alignment = buffer.alignment(widest)
        length = _round_up(buffer.size, alignment)
        for place, (start, stop) in enumerate(gaps):
            buffer.offset = _round_up(start, alignment)
            if (end := buffer.offset + length) <= stop:
                left = (start, buffer.offset), (end, stop)
                gaps[place : place + 1] = [gap for gap in left if gap[0] < gap[1]]
                heapq.heappush(in_use, (buffer.last, buffer.offset, end))
                break
        size = max(size, buffer.offset + buffer.size)
    return size


def _release(gaps: list[tuple[int, int]], start: int, stop: int) -> None:
    low = high = bisect_left(gaps, (start,))
    if high < len(gaps) and gaps[high][0] == stop:
        stop = gaps[high][1]
        high = high + 1
    if low and gaps[low - 1][1] == start:
        start = gaps[low - 1][0]
        low = low - 1
    gaps[low:high] = [(start, stop)]
