"""ONNX Runtime, Faust, and one plain read of the weights."""

import ctypes
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from benchmarks.speed.racing import Peer, Setting
from lusc.runtime.toolchain import require_compiler

Signal = NDArray[np.float32]
HERE = Path(__file__).parent
_NATIVE = ("-O3", "-march=native", "-fPIC")


def session(model: Path | bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


class Stepper:
    """A model of one input, called a step at a time. Its outputs after the first are its state."""

    def __init__(
        self, model: Path | bytes, port: str, state: Mapping[str, Any], **fixed: Any
    ) -> None:
        self._session, self._port, self._state = session(model), port, list(state)
        self._outputs = [output.name for output in self._session.get_outputs()]
        self._feeds = {**state, **fixed}

    def step(self, value: Signal) -> Any:
        self._feeds[self._port] = value
        result, *state = self._session.run(self._outputs, self._feeds)
        self._feeds.update(zip(self._state, state, strict=False))
        return result


def reading(setting: Setting, size: int, steps: int) -> Peer:
    """The floor for code that takes one step at a time."""
    code = _library(setting.folder, "reading", HERE / "reading.c", ())
    weights = np.ones(size + 64, np.uint8)
    aligned = weights[-weights.ctypes.data % 64 :]
    return Peer(
        f"reading its {size / 1e3:,.0f} kB of weights",
        lambda: code.read_often(aligned.ctypes, ctypes.c_size_t(size), steps),
        same_result=False,
    )


def faust(setting: Setting, process: str, x: Signal, goal: float) -> list[Peer]:
    if shutil.which("faust") is None:
        print("  left out: Faust is not installed", file=sys.stderr)
        return []
    (setting.folder / "filter.dsp").write_text(f'import("stdfaust.lib"); process = {process};')
    variants = [
        ("Faust", (), (), goal),
        ("Faust, fast-math", (), ("-ffast-math",), goal),
        ("Faust -vec, fast-math", ("-vec",), ("-ffast-math",), None),
    ]
    peers: list[Peer] = []
    for number, (name, options, flags, wanted) in enumerate(variants):
        translate = [
            "faust",
            "-lang",
            "c",
            "-cn",
            "Filter",
            *options,
            "filter.dsp",
            "-o",
            "filter.c",
        ]
        subprocess.run(translate, cwd=setting.folder, check=True)
        code = _library(setting.folder, f"faust{number}", HERE / "faust.c", ("-I.", *flags))
        peers.append(Peer(name, lambda code=code: _filtered(code, x), wanted))
    return peers


def _filtered(code: ctypes.CDLL, x: Signal) -> Signal:
    """Gives the first channel, if `x` has a row for each of two."""
    y = np.empty_like(x)
    code.run_filter(x.shape[-1], x.ctypes, y.ctypes)
    return np.atleast_2d(y)[0]


def _library(folder: Path, name: str, source: Path, flags: Sequence[str]) -> ctypes.CDLL:
    """Linked apart: linking with fast-math would change this process's floating-point mode."""
    compiler = require_compiler()
    compiler.run([*_NATIVE, *flags, "-c", str(source), "-o", f"{name}.o"], folder)
    compiler.run([f"{name}.o", "-o", f"{name}.so", *compiler.library_flags], folder)
    return ctypes.CDLL(str(folder / f"{name}.so"))
