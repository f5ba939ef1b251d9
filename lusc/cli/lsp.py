"""`lusc lsp`: the language server, on standard input and output."""

import os
import signal
import sys
from argparse import ArgumentParser, Namespace
from importlib.util import find_spec

from lus.diagnostics import Code, error
from lusc.cli.usage import add_further_files


def add_arguments(parser: ArgumentParser) -> None:
    add_further_files(parser)
    parser.add_argument("--stdio", action="store_true", help="the default, which some editors name")


def execute(args: Namespace) -> int:
    if find_spec("pygls") is None:
        help = "install lusc with its extra `lsp`, or run `pip install pygls`"
        raise error(Code.UNSUPPORTED, "the language server needs the package `pygls`", help=help)
    # Whatever else is printed, even by C, goes to standard error.
    protocol = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    # There is nothing to clean up, and unwinding would wait for the thread that reads the input.
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        signal.signal(getattr(signal, name, signal.SIGTERM), signal.SIG_DFL)

    from lusc.editor.server import serve

    return 0 if serve(sys.stdin.buffer, protocol, args.with_files) else 1
