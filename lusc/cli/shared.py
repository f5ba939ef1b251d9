"""The first and last steps of the commands that turn one program into some text."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from lusc.cli.usage import UsageError

if TYPE_CHECKING:
    from xdsl.dialects.builtin import ModuleOp


def checked_module(path: Path) -> "ModuleOp":
    """The clocked IR of a file. Its warnings are shown; its errors are raised."""
    from lusc.pipeline import check_file
    from lusc.views.diagnostics import show

    checked = check_file(path)
    checked.require()
    show(checked.diagnostics)
    return checked.module


def emit(text: str, path: Path | None, source: Path | None) -> None:
    """Writes to standard output where there is no path, or it is `-`."""
    from lusc.files import atomic_write, same_file

    if path is None or str(path) == "-":
        sys.stdout.write(text)
    elif source is not None and same_file(path, source):
        raise UsageError(f"the output {path} would replace the program")
    else:
        atomic_write(path, text)
