"""Picks the command, and turns each way in which it can end into an exit status.

A command is a module with `add_arguments(parser)` and `execute(args) -> int`. Only the chosen
one is imported, and it imports the compiler inside `execute`, so that `--help` is instant.
"""

import atexit
import gc
import io
import os
import signal
import sys
import warnings
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from importlib import import_module
from keyword import iskeyword
from types import ModuleType

from lus.diagnostics import Code, Diagnostic, Error, Span
from lusc.cli.usage import UsageError

COMMANDS = {
    "check": "check the types, clocks and causality of files or folders",
    "prove": "prove a node's checks and that it cannot fault, or find the inputs that break them",
    "clocks": "show the source with each value's clock and rate",
    "graph": "draw a node's dataflow graph, grouped by clock",
    "run": "run a node over a trace",
    "verify": "compare native code with the reference interpreter or a model's own runtime",
    "compile": "write a node as C, and report its RAM, constants and work",
    "profile": "run a node here or on an emulated Cortex-M, and show where the time goes",
    "lower": "print the step functions as upstream MLIR",
    "opt": "run named passes, as xdsl-opt does",
    "import": "turn an ONNX, TensorFlow Lite or StableHLO model into a node",
    "lsp": "serve diagnostics, clocks and definitions to an editor",
}

FAILURE = 1
WRONG_CALL = 2
# A shell reports this plus the signal's number for a program that a signal ended.
_BY_SIGNAL = 128
INTERRUPTED = _BY_SIGNAL + 2
PIPE_CLOSED = _BY_SIGNAL + 13


def main(argv: Sequence[str] | None = None) -> int:
    """Runs one command line and returns its exit status."""
    if argv is None:
        argv = sys.argv[1:]
        _escape_what_cannot_be_encoded()
        _unwind_on_signals()
        warnings.formatwarning = _as_note
        atexit.register(gc.freeze)  # Else Python ends by searching every object for garbage.
    try:
        status = _dispatch(argv)
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        _drop_unwritten_output()
        return PIPE_CLOSED
    except Error as error:
        return _fail(error.diagnostics)
    except MemoryError:
        return _fail([Diagnostic(Code.LIMIT, "out of memory")])
    except OSError as error:
        _drop_unwritten_output()
        place = Span(os.fsdecode(error.filename)) if error.filename else None
        return _fail([Diagnostic(Code.INPUT, error.strerror or str(error), place)])


def parse_arguments(argv: Sequence[str]) -> Namespace:
    """Parses a command line. It exits as argparse does on `--help` and on a wrong call."""
    parser = ArgumentParser(
        prog="lusc",
        description="Checks, runs and compiles clocked stream programs, in Lustre or in lus IR.",
        epilog="Exit status: 0 for success, 1 when a program or its data is at fault, "
        "2 for a wrong call. `lusc COMMAND --help` describes a command.",
    )
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, summary in COMMANDS.items():
        description = f"{summary[0].upper()}{summary[1:]}."
        subparser = commands.add_parser(name, help=summary, description=description)
        if argv and argv[0] == name:
            command = _import_command(name)
            command.add_arguments(subparser)
            subparser.set_defaults(execute=command.execute, parser=subparser)
            return subparser.parse_intermixed_args(argv[1:])
    if parser.parse_args(argv).version:
        return Namespace(execute=_show_version, parser=parser)
    parser.print_help(sys.stderr)
    parser.exit(WRONG_CALL)


def _dispatch(argv: Sequence[str]) -> int:
    try:
        args = parse_arguments(argv)
        try:
            return args.execute(args)
        except UsageError as error:
            return args.parser.error(str(error))
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else WRONG_CALL


def _import_command(name: str) -> ModuleType:
    return import_module(f"lusc.cli.{name}_" if iskeyword(name) else f"lusc.cli.{name}")


def _show_version(_: Namespace) -> int:
    from importlib.metadata import version

    print(f"lusc {version('xdsl-lus')}")
    return 0


def _fail(diagnostics: Sequence[Diagnostic]) -> int:
    from lusc.views.diagnostics import show

    show(diagnostics)
    return FAILURE


def _as_note(message: Warning | str, *_: object, **__: object) -> str:
    """A Python warning without the line of our source that gave it."""
    return f"note: {message}\n"


def _escape_what_cannot_be_encoded() -> None:
    """Makes output escape what its encoding lacks.

    An ASCII locale, or a file name that is not UTF-8, must not end in a traceback.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _unwind_on_signals() -> None:
    """Makes a signal to stop act as Ctrl-C does, so that half-written files are removed."""
    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number is not None and signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, lambda number, _: sys.exit(_BY_SIGNAL + number))


def _drop_unwritten_output() -> None:
    """Discards what a dead standard output holds, or Python would try it again at exit."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
