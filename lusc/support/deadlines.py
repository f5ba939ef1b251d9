"""Cuts short work that does not look at the clock."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from threading import TIMEOUT_MAX, Lock, Timer, get_ident
from time import monotonic


class _Interruption(BaseException):
    """No `Exception`, so that the work cannot take it for a failure of its own."""


@contextmanager
def cut_short_at(deadline: float) -> Iterator[None]:
    """Ends a block with `TimeoutError` at a time of `monotonic`, as Ctrl-C would end it.

    Unlike an alarm signal, this works in any thread. It waits for a call into C to return.
    """
    thread = ctypes.c_ulong(get_ident())
    is_settled = Lock()

    def interrupt() -> None:
        if is_settled.acquire(blocking=False):
            ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(_Interruption))

    timer = Timer(min(deadline - monotonic(), TIMEOUT_MAX), interrupt)
    timer.daemon = True
    try:
        try:
            timer.start()
            yield
        finally:
            timer.cancel()
            if not is_settled.acquire(blocking=False):
                timer.join()  # An interruption that is under way must arrive here, not later.
    except _Interruption:
        raise TimeoutError from None
