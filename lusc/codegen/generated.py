"""What `generate` gives back."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from xdsl.ir import Attribute

from lus.diagnostics import Diagnostic, Span
from lusc.support.ports import Interface


@dataclass(frozen=True)
class Parameter:
    """One parameter of an external routine."""

    role: Literal["state", "input", "output"]
    type: Attribute
    """Its type in the program. A node's state is a `tensor<Nxi8>`, where N may be 0."""
    c_type: str
    """Such as `float`, `const float *`, `float *` or `void *`."""
    unsigned: bool = False
    """Whether it is an unsigned port of an external node."""


@dataclass(frozen=True)
class External:
    """A C routine that the user supplies."""

    name: str
    """As lowered: `f`, `f_init` or `f_step`; for a kernel, the composite's name."""
    kind: Literal["function", "reset", "step", "kernel"]
    symbol: str
    parameters: tuple[Parameter, ...]
    returns: Attribute | None
    """The lone scalar result of a function, which comes back by value."""
    c_result: str
    """The C type of that result, or `void`."""


@dataclass(frozen=True)
class Work:
    """The cost of one tick of a clock, its subclocks apart."""

    clock: str
    multiply_adds: int
    other_operations: int


@dataclass(frozen=True)
class CycleWork:
    """The cost of a whole cycle, over all clocks: multiply-adds, and other operations."""

    worst: tuple[int, int]
    mean: tuple[float, float]
    mean_is: Literal["exact", "at most", "about"]
    """A clock that inputs decide counts as ticking. A long pattern is followed only in part."""


@dataclass(frozen=True)
class StoredArray:
    """A constant or a buffer."""

    role: str
    """`constant`, `scratch`, or `state` and the entry's name."""
    type_text: str
    """As it is stored, such as `f32[512]`."""
    bytes: int
    span: Span | None


@dataclass(frozen=True)
class SlowPart:
    """Something that takes one cycle at a time, or one element."""

    lacks: Literal["block", "vectors"]
    reason: str
    span: Span | None = None
    """`None` for the whole node."""


@dataclass(frozen=True)
class ProfileSite:
    """What the statements after a `LUS_SITE` in the C are for."""

    clock: str
    span: Span | None
    ticks_of: int | None
    """If it is passed once in each tick of a subclock, a number that tells that from namesakes."""


@dataclass(frozen=True)
class StoredState:
    """Where one state operand of the step function lies in `N_state`."""

    dtype: np.dtype[Any]
    size: int
    """In elements of `dtype`, of which a complex number has two."""
    starts: tuple[int, ...]
    """In bytes. Its elements are in order, in equal shares: a complex scalar's parts lie apart."""
    ring_position: int | None
    """For a ring, the place of the `int32_t` that says which element is the oldest."""


@dataclass(frozen=True)
class Generated:
    """A node's C source and header, with its interface and what it needs of the machine."""

    name: str
    """The `N` of `N.h`, `N.c`, `N_state`, `N_reset`, `N_step` and `N_run`."""
    header: str
    source: str
    """It includes `N.h` and standard headers only."""
    binary: tuple[memoryview, ...]
    """The pieces of `N.c.bin`, which must lie beside `N.c`. None if that holds every constant."""
    interface: Interface
    state_bytes: int
    """How much of `N_state`, from its start, carries over from one cycle to the next."""
    state: Mapping[str, StoredState]
    """By label. Empty unless the step function has `tags.STATE_LABELS`."""
    ram_bytes: int
    """The state, then the scratch memory: `sizeof(N_state)`, unless the scratch is apart."""
    alignment: int
    """The alignment at which `N_state` is fastest. Its type's own is enough to be right."""
    constant_bytes: int
    work: tuple[Work, ...]
    faults: tuple[Diagnostic, ...]
    """Fault number `n` is `faults[n - 1]`."""
    externals: tuple[External, ...]
    stack_bytes: int = 0
    """A bound on the stack of any one call in an optimized build, besides that of externals."""
    cycle_work: CycleWork | None = None
    """Only with `Options.for_users`."""
    largest_constants: tuple[StoredArray, ...] = ()
    largest_buffers: tuple[StoredArray, ...] = ()
    slow_parts: tuple[SlowPart, ...] = ()
    """Only with `Options.for_users`."""
    sites: tuple[ProfileSite, ...] = ()
    """By number. Empty without `Options.marks_sites`."""

    @property
    def scratch_bytes(self) -> int:
        return self.ram_bytes - self.state_bytes
