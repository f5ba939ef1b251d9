"""A progress bar on standard error, which appears only once a run has proved long."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

PATIENCE_SECONDS = 0.5
_SECONDS_PER_FRAME = 0.1

Advance = Callable[[int, float | None], None]
"""Takes the cycles done and their share of the whole, if that is known."""


@contextmanager
def progress_bar(is_wanted: bool = True) -> Iterator[Advance]:
    is_shown = is_wanted and sys.stderr.isatty()
    due = time.monotonic() + PATIENCE_SECONDS
    bar: Any = None

    def advance(cycles: int, share: float | None) -> None:
        nonlocal bar, due
        if not is_shown or time.monotonic() < due:
            return
        if bar is None:
            bar = stack.enter_context(_new_bar())
            bar.add_task("", total=None if share is None else 1)
        bar.update(bar.task_ids[0], description=f"{cycles:,} cycles", completed=share, refresh=True)
        due = time.monotonic() + _SECONDS_PER_FRAME

    with ExitStack() as stack:
        yield advance


def _new_bar() -> Any:
    from rich.console import Console
    from rich.progress import Progress

    return Progress(
        console=Console(file=sys.stderr), transient=True, auto_refresh=False, redirect_stdout=False
    )
