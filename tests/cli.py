"""Calls the command line in this process, which saves a second a call."""

import io
import sys
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest import mock

from lusc.cli.main import main

COMMAND = [sys.executable, "-m", "lusc"]
"""For the few tests that need a process of their own."""


class Result(NamedTuple):
    status: int
    out: str
    err: str


def text_stream(data=b""):
    """In memory, and with a `.buffer` as the standard streams have."""
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", write_through=True)


def written(stream):
    return stream.buffer.getvalue().decode()


def lusc(*arguments, stdin="", status=None):
    """Runs `lusc ARGUMENTS…`. With `status`, any other exit status fails the test."""
    source = text_stream(stdin.encode() if isinstance(stdin, str) else stdin)
    out, err = text_stream(), text_stream()
    with mock.patch("sys.stdin", source), redirect_stdout(out), redirect_stderr(err):
        result = Result(main([str(argument) for argument in arguments]), written(out), written(err))
    assert status in (None, result.status), f"exit status {result.status}\n{result.err}"
    return result
