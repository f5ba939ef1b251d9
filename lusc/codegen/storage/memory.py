"""The layout of `N_state`: an array of state for each element type, then one arena of scratch.

The arena is a union with an array of each type, so any element is reached through its declared
type. No byte is read as another type than it was last written as. A C compiler may still reorder
the accesses of two types, so `arena.h` has a fence for where bytes change hands.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from xdsl.ir import Attribute

from lus.base.multiples import round_up
from lusc.codegen import c
from lusc.codegen.ir.values import BOOL, I8, I64, DType
from lusc.codegen.storage.packing import Claim, pack
from lusc.codegen.targets import Target

STATE = c.Name("state")
SCRATCH = c.Name("lus_scratch")
"""The arena, where it is apart from the state."""

_STATE_ALIGNMENT = 64
"""A cache line. The same on every host with vectors, so that their states are laid out alike."""


@dataclass(eq=False)
class Buffer:
    """A stretch of `N_state` that holds state or scratch."""

    dtype: DType
    size: int
    first: int = 0
    last: int = 0
    """For scratch, the times between which it is in use."""
    is_fenced: bool = False
    """Whether a fence comes before it is filled. If not, its bytes never have another type."""
    origin: Attribute | None = None
    offset: int = 0
    """In elements, from the start of the array for its type."""
    start: int = 0
    """In bytes, from the start of `N_state`."""
    pointer: c.Later = field(default_factory=c.Later)
    element: c.Later = field(default_factory=c.Later)
    """Its first element."""

    @property
    def bytes(self) -> int:
        return self.size * self.dtype.itemsize

    def touch(self, time: int) -> None:
        self.first = min(self.first, time)
        self.last = max(self.last, time)

    def alignment(self, widest: int) -> int:
        """Its alignment in bytes. Bytes may be a user's struct, so they are aligned like any."""
        wanted = min(widest, 1 << (self.bytes.bit_length() - 1)) if self.size else 1
        return max(wanted, self.dtype.itemsize)

    def settle(self, array: c.Expr, array_start: int) -> None:
        """Fills in where it is, once its array has a place."""
        self.start = array_start + self.offset * self.dtype.itemsize
        self.pointer.value = array + self.offset
        self.element.value = array[self.offset]


@dataclass(frozen=True)
class MemoryMap:
    """The members of `N_state`, and its sizes."""

    members: list[c.Statement]
    state_bytes: int
    ram_bytes: int
    arena: "Arena | None" = None
    """Where the scratch is apart. `ram_bytes` counts it too."""


@dataclass(frozen=True)
class Arena:
    """The members of `N_scratch`, which other nodes may fill with anything between calls."""

    members: Sequence[c.Statement]
    bytes: int
    flags: range
    """The bytes of `bool` tensors that may be copied before they are written."""


def plan(
    state: Sequence[Buffer],
    scratch: Sequence[Sequence[Buffer]],
    target: Target,
    for_users: bool,
    is_apart: bool = False,
) -> MemoryMap:
    """Gives each buffer its place.

    `scratch` has a list for each routine. `for_users`: some state is an external node's. The
    scalar states of one type lie side by side, in their order.
    """
    struct = _Struct()
    has_lines = target.vector_bytes and not target.spares_memory
    widest = _STATE_ALIGNMENT if has_lines else target.alignment
    for dtype, buffers in _by_type(state).items():
        size = 0
        for buffer in sorted(buffers, key=lambda buffer: -buffer.alignment(widest)):
            size = round_up(size, buffer.alignment(widest))
            buffer.offset = size // dtype.itemsize
            size += buffer.bytes
        struct.add_array(f"state_{dtype.name}", buffers, size, widest)
    state_bytes = struct.size
    buffers = [buffer for each in scratch for buffer in each]
    size = _share(scratch, target.alignment)
    arena = _arena_apart(buffers, size) if is_apart else None
    if buffers and not is_apart:
        struct.add_arena(buffers, size, target.alignment)
    if for_users or not struct.size:
        unused = Buffer(I64 if for_users else I8, 1)
        struct.add_array("unused", [unused], unused.bytes, 1)
    struct.pad_to(struct.natural_alignment)
    return MemoryMap(struct.members, state_bytes, struct.size + (size if arena else 0), arena)


def _arena_apart(buffers: Sequence[Buffer], size: int) -> Arena:
    for buffer in buffers:
        buffer.settle(c.Member(SCRATCH, _name(buffer.dtype), "->"), 0)
    flags = [b for b in buffers if b.dtype == BOOL and b.size > 1 and not b.is_fenced]
    start = min((buffer.start for buffer in flags), default=0)
    stop = max((buffer.start + buffer.bytes for buffer in flags), default=0)
    arrays = [_array(_name(dtype), dtype, size) for dtype in _by_type(buffers) or [I8]]
    return Arena(arrays, size, range(start, stop))


def _by_type(buffers: Iterable[Buffer]) -> dict[DType, list[Buffer]]:
    found: dict[DType, list[Buffer]] = {}
    for buffer in sorted(buffers, key=lambda buffer: (-buffer.dtype.itemsize, buffer.dtype.name)):
        found.setdefault(buffer.dtype, []).append(buffer)
    return found


def _share(routines: Sequence[Sequence[Buffer]], widest: int) -> int:
    """Gives the buffers their offsets in the arena, and gives its size.

    The fenced ones come first. Then each type has a part of its own for the few that are not.
    """
    fenced = [[buffer for buffer in each if buffer.is_fenced] for each in routines]
    others = [_by_type(buffer for buffer in each if not buffer.is_fenced) for each in routines]
    dtypes = _by_type(buffer for each in routines for buffer in each)
    size = 0
    for part in (fenced, *([each.get(dtype, []) for each in others] for dtype in dtypes)):
        alignments = (buffer.alignment(widest) for each in part for buffer in each)
        start = size = round_up(size, max(alignments, default=1))
        for buffers in part:
            packing = pack([Claim(b.bytes, b.alignment(widest), b.first, b.last) for b in buffers])
            for buffer, offset in zip(buffers, packing.offsets, strict=True):
                buffer.offset = (start + offset) // buffer.dtype.itemsize
            size = max(size, start + packing.size)
    return round_up(max(size, 1), max((dtype.itemsize for dtype in dtypes), default=1))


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

    def add_array(self, name: str, buffers: Sequence[Buffer], size: int, widest: int) -> None:
        start = self._add(_array(name, buffers[0].dtype, size), buffers, size, widest)
        for buffer in buffers:
            buffer.settle(c.Member(STATE, name, "->"), start)

    def add_arena(self, buffers: Sequence[Buffer], size: int, widest: int) -> None:
        dtypes = _by_type(buffers)
        arrays = " ".join(c.text(_array(_name(dtype), dtype, size) for dtype in dtypes).split())
        start = self._add(c.Declare(f"union {{ {arrays} }}", "scratch"), buffers, size, widest)
        for buffer in buffers:
            buffer.settle(c.Member(c.Member(STATE, "scratch", "->"), _name(buffer.dtype)), start)

    def _add(self, member: c.Declare, buffers: Sequence[Buffer], size: int, widest: int) -> int:
        """Gives the byte at which the member starts."""
        self.pad_to(max(buffer.alignment(widest) for buffer in buffers))
        self.members.append(member)
        self.size += size
        widths = (buffer.dtype.itemsize for buffer in buffers)
        self.natural_alignment = max(self.natural_alignment, *widths)
        return self.size - size


def _name(dtype: DType) -> str:
    """A type's array in the arena. The bare name may be a keyword, or a user's macro."""
    return f"as_{dtype.name}"


def _array(name: str, dtype: DType, size: int) -> c.Declare:
    return c.Declare(c.storage_type(dtype), f"{name}[{size // dtype.itemsize}]")
