"""The first and last steps of the commands that turn one program into some text."""

import gc
import re
import sys
from argparse import Namespace, _ActionsContainer  # pyright: ignore[reportPrivateUsage]
from collections.abc import Mapping, Sequence
from functools import cache
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from lus.base.decoding import decoded
from lusc.cli.overwriting import program_files, require_unread
from lusc.cli.usage import constants_of
from lusc.support.collector import collector_paused

if TYPE_CHECKING:
    from xdsl.dialects.builtin import ModuleOp

    from lusc.support.checked import Checked

STANDARD_STREAM = Path("-")
STDIN_NAME = "<stdin>"
_LUSTRE_START = re.compile(
    r"(?:\s|//.*)*+(?:--|[(/]\*|(?:node|function|external|const|type|include|open)\b(?!\.))"
)
"""A comment or a declaration with which no IR starts."""


def read_stdin() -> tuple[str, str]:
    """Returns the program on standard input, and a name that says which language it is in."""
    text = decoded(sys.stdin.buffer.read())
    return text, f"{STDIN_NAME}.lus" if _LUSTRE_START.match(text) else STDIN_NAME


@cache
@collector_paused()
def _import_compiler() -> None:
    """Imports the compiler, and tells the garbage collector never to search what that made."""
    import_module("lusc.pipeline")
    gc.freeze()


def check_path(
    path: Path, constants: Mapping[str, str], with_files: Sequence[Path] = ()
) -> "Checked":
    """Checks a file.

    `-` is standard input, whose includes and weights are in the current folder.
    """
    _import_compiler()
    from lusc.pipeline import check_file, check_text

    if path == STANDARD_STREAM:
        return check_text(*read_stdin(), constants=constants, with_files=with_files)
    return check_file(path, constants, with_files)


def checked_program(args: Namespace) -> "Checked":
    """Checks the file of `add_source`, shows its warnings and raises its errors."""
    from lusc.views.diagnostics import show

    checked = check_path(args.file, constants_of(args), args.with_files)
    checked.require()
    show(checked.diagnostics)
    return checked


def checked_module(args: Namespace, output: Path | None = None) -> "ModuleOp":
    """The clocked IR of a file, none of whose parts may be `output`."""
    checked = checked_program(args)
    require_unread(output, chain([args.file], program_files(checked)))
    return checked.module


def emit(text: str, path: Path | None) -> None:
    """Writes text to a file, or to standard output where there is no path or it is `-`."""
    from lusc.files import atomic_write

    if path is None or path == STANDARD_STREAM:
        sys.stdout.write(text)
    else:
        atomic_write(path, text)


def add_fast_convolution(parser: _ActionsContainer) -> None:
    parser.add_argument(
        "--no-fast-convolution",
        dest="fast_convolution",
        action="store_false",
        help="sum each convolution term by term, never by FFT or by Winograd's method",
    )
