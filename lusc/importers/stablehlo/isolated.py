"""jaxlib in a process of its own, since MLIR's readers can crash or hang on damaged input."""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from tempfile import TemporaryFile
from typing import IO

from lus.diagnostics import Code, Error, Span, error
from lusc.importers.stablehlo.formats import unwrap
from lusc.importers.stablehlo.source import HloProgram

_SECONDS = 120
_BYTES_A_SECOND = 100_000
_SOUND_MODEL = b"func.func @main(%x: tensor<f32>) -> tensor<f32> { return %x : tensor<f32> }"
_ANSWER = b"\0answer\0\n"
"""Starts the child's answer, since a library may print as it loads."""
_SIGNALS = {number.value: number.name for number in signal.Signals}
_CRASHES = ("SIGABRT", "SIGBUS", "SIGFPE", "SIGILL", "SIGSEGV", "SIGTRAP")


class _NoAnswer(Exception):
    """The child gave neither a model nor a diagnostic. Its text says how it ended."""


class _Crashed(_NoAnswer):
    """In a way that damaged input can cause."""


def parse_isolated(data: bytes, file: str, shapes: Mapping[str, Sequence[int]]) -> HloProgram:
    try:
        return _ask_child(data, file, shapes)
    except _NoAnswer as failure:
        raise _explain(failure, file) from None


def _explain(failure: _NoAnswer, file: str) -> Error:
    """Blames the file only if jaxlib crashed on it, and does read a model that is sound."""
    try:
        _ask_child(_SOUND_MODEL, file, {})
    except _NoAnswer as general:
        help = "this is not the file's fault; try `pip install --upgrade jaxlib`"
        return error(Code.UNSUPPORTED, f"cannot use jaxlib: {general}", help=help)
    if isinstance(failure, _Crashed):
        message = f"jaxlib cannot read this as StableHLO ({failure}); is it damaged?"
        return error(Code.INPUT, message, Span(file))
    return error(Code.UNSUPPORTED, f"jaxlib did not finish reading this: {failure}", Span(file))


def _ask_child(data: bytes, file: str, shapes: Mapping[str, Sequence[int]]) -> HloProgram:
    # Through files, since pipes would hold several copies of the weights in memory.
    with TemporaryFile() as question, TemporaryFile() as reply:
        pickle.dump((unwrap(data), file, dict(shapes)), question)
        question.seek(0)
        child = _run_child(question, reply, _SECONDS + len(data) / _BYTES_A_SECOND)
        reply.seek(0)
        if child.returncode or not any(line.endswith(_ANSWER) for line in reply):
            raise _ending(child)
        answer: HloProgram | Error = pickle.load(reply)
    if isinstance(answer, Error):
        raise answer
    return answer


def _run_child(
    question: IO[bytes], reply: IO[bytes], seconds: float
) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            stdin=question,
            stdout=reply,
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            timeout=seconds,
        )
    except subprocess.TimeoutExpired as late:
        raise _Crashed(f"no answer in {late.timeout:.0f} s") from None
    except OSError as failure:
        raise _NoAnswer(f"its process did not start: {failure.strerror}") from None


def _ending(child: subprocess.CompletedProcess[bytes]) -> _NoAnswer:
    if child.returncode >= 0:
        last_line = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        return _NoAnswer(last_line or f"its process ended with the status {child.returncode}")
    name = _SIGNALS.get(-child.returncode, f"signal {-child.returncode}")
    if name in _CRASHES:
        return _Crashed(f"it crashed with {name}")
    return _NoAnswer(f"its process was stopped by {name}, perhaps for lack of memory")


def _serve() -> None:
    from lusc.importers.stablehlo.parse import parse_payload

    payload, file, shapes = pickle.load(sys.stdin.buffer)
    try:
        answer = parse_payload(payload, file, shapes)
    except Error as failure:
        answer = failure
    sys.stdout.buffer.write(_ANSWER)
    pickle.dump(answer, sys.stdout.buffer, protocol=5)  # which copies no array


if __name__ == "__main__":
    _serve()
