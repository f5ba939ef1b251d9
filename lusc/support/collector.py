"""Python's garbage collector, which the compiler's big graphs only slow down."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Turns the garbage collector off for a block or a call.

    IR is all cycles and none of it garbage, so collecting while it grows only costs time.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def give_memory_back() -> None:
    """Frees what lies in cycles, and has glibc return the room, which it would otherwise keep."""
    import ctypes

    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
