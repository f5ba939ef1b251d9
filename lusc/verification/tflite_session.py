"""A TensorFlow Lite model under tflite-micro or LiteRT.

They run in a process of their own, since they trust a model and its input, and may crash on either.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.util import find_spec
from math import prod
from pathlib import Path
from typing import IO, Any

import numpy as np

from lus.arrays import Array
from lus.diagnostics import Error, Span
from lusc.importers.tflite.flatbuffer import parse
from lusc.importers.tflite.records import GraphRecord, OpRecord
from lusc.support import packages
from lusc.verification import tflite_worker
from lusc.verification.session import ModelSession, RuntimeFailure
from lusc.verification.tflite_worker import LITERT, MICRO

_PACKAGES = {MICRO: "tflite-micro", LITERT: "ai-edge-litert"}
_SPARE_ARENA_BYTES = 2**20


class TfliteSession(ModelSession):
    def __init__(self, path: Path) -> None:
        self._data = path.read_bytes()
        try:
            graphs = parse(self._data)
        except Error as problem:
            raise Error(replace(d, span=Span(str(path))) for d in problem.diagnostics) from None
        main = graphs[0]
        self.inputs = {name: x.type for name, x in zip(main.input_names, main.inputs, strict=True)}
        self.outputs = main.output_names
        self._arena_bytes = _arena_bytes(graphs)
        self._worker: _Worker | None = None
        self._is_loaded = False
        ops = [op for graph in graphs for op in graph.ops]
        self.runtime = _runtime_for(ops)
        self.is_hybrid = any(map(_is_hybrid, ops))
        self._load()

    def reset(self) -> None:
        # A runtime's own reset does not run the model's initializer again.
        self._is_loaded = False

    def run(self, given: Mapping[str, Array], wanted: Sequence[str]) -> list[Array]:
        if not self._is_loaded:
            self._load()
        results = self._ask("run", [np.array(given[name]) for name in self.inputs])
        return [results[self.outputs.index(name)] for name in wanted]

    def _load(self) -> None:
        package = _PACKAGES[self.runtime]
        if find_spec(package.replace("-", "_")) is None:
            raise packages.missing(package, "--against")
        self._ask("load", self.runtime, self._data, len(self.outputs), self._arena_bytes)
        self._is_loaded = True

    def _ask(self, verb: str, *arguments: Any) -> Any:
        worker = self._worker = self._worker or _Worker()
        try:
            return worker.ask(verb, *arguments)
        except ChildProcessError as failure:
            self._worker = self._worker if worker.is_alive else None
            raise RuntimeFailure(self.runtime, verb, str(failure)) from None


def _runtime_for(ops: Sequence[OpRecord]) -> str:
    """Picks tflite-micro, unless floats are all that it would compute, or a layer is hybrid."""
    results = [x for op in ops for x in op.outputs]
    is_integer = any(x.is_quantized or x.type in ("int8", "int16") for x in results)
    is_micro = is_integer or any(op.name.startswith("Signal") for op in ops)
    return MICRO if is_micro and not any(map(_is_hybrid, ops)) else LITERT


def _is_hybrid(op: OpRecord) -> bool:
    types = {x.type for x in op.inputs if x}
    return "float32" in types and not types.isdisjoint(["int8", "int4"])


def _arena_bytes(graphs: Sequence[GraphRecord]) -> int:
    """Allows for every tensor at once, and for as many wide sums."""
    tensors = {x for graph in graphs for op in graph.ops for x in (*op.inputs, *op.outputs) if x}
    return _SPARE_ARENA_BYTES + sum(512 + 16 * prod(x.shape) for x in tensors)


class _Worker:
    """The child process. What it prints is kept, as the reason for a failure."""

    def __init__(self) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [sys.executable, "-P", tflite_worker.__file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        )
        weakref.finalize(self, _stop, self._process, self._log)

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def ask(self, *request: Any) -> Any:
        """Returns the answer to a request, or raises `ChildProcessError`."""
        process = self._process
        assert process.stdin is not None and process.stdout is not None
        start = self._log.seek(0, os.SEEK_END)
        try:
            pickle.dump(request, process.stdin)
            process.stdin.flush()
            answer, failure = pickle.load(process.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            answer = None
            failure = f"its process ended with the status {process.wait()}"
        if failure is None:
            return answer
        self._log.seek(start)
        printed = self._log.read().decode(errors="replace").strip().splitlines()
        raise ChildProcessError("; ".join([*printed[-2:], failure]))


def _stop(process: subprocess.Popen[bytes], log: IO[bytes]) -> None:
    process.kill()
    process.communicate()
    log.close()
