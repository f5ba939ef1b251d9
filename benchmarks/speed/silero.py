"""The Silero voice activity detector, as its makers ship it."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import lusc
from benchmarks.speed.peers import Signal, Stepper, reading
from benchmarks.speed.racing import Peer, Row, Setting, Unavailable, race, seconds_of
from samples.models import fetch
from samples.recording import RATE, synthesize

CONTEXT, HOP = 64, 512
STEPS = 128

_GATED = """
lus.include "silero.mlir"

!frame = tensor<1x576xf32>
!chance = tensor<1x1xf32>

lus.node @main(%on: i1, %x: !frame) -> (%y: !chance) {
  %heard = lus.when %on %x : !frame
  %y = lus.instance @silero(%heard) : (!frame) -> (!chance)
  lus.yield(%y : !chance)
}
"""


def streaming(setting: Setting) -> list[Row]:
    frames, model = _frames(), _model()
    program = lusc.load(_import(model, setting.folder))
    ours = setting.instantiate(program)
    state = {"state": np.zeros((2, 1, 128), np.float32)}
    theirs = Stepper(model, "input", state, sr=np.array(RATE, np.int64))
    peers = [
        Peer("ONNX Runtime, a step a call", lambda: [theirs.step(x) for x in frames], 3.5),
        reading(setting, program.compile().constant_bytes, STEPS),
    ]
    inputs = {"input": frames}
    return race(setting, "Silero VAD", STEPS, lambda: ours.run(inputs)["output"].values, peers)


def gated(setting: Setting) -> list[Row]:
    _import(_model(), setting.folder)
    ours = setting.instantiate(lusc.loads(_GATED, folder=setting.folder))
    frames = np.tile(_frames(), (8, 1, 1))
    off, on = ({"on": np.full(len(frames), flag), "x": frames} for flag in (False, True))
    running = Peer("a cycle in which it runs", lambda: ours.run(on), 100, same_result=False)
    return race(setting, "Silero VAD, gated off", len(frames), lambda: ours.run(off), [running])


def build_times(setting: Setting) -> list[Row]:
    """From the ONNX file to a first result, by the command line."""
    model, folder = _model(), setting.folder
    np.save(folder / "input.npy", _frames()[:1])

    def run() -> None:
        _lusc(folder, "run", "silero.mlir", "--backend", "native", "--input", "input=input.npy")

    def import_and_run() -> None:
        _import(model, folder)
        run()

    cold = seconds_of(import_and_run)
    cached, again = (min(seconds_of(job) for _ in range(3)) for job in (run, import_and_run))
    return [
        Row("Silero VAD, import and first run", "the limit", cold, 20, 1),
        Row("Silero VAD, run from the cache", "the limit", cached, 3, 1),
        Row("Silero VAD, import again and run", "the first time", again, cold, None),
    ]


def _model() -> Path:
    try:
        return fetch.silero()
    except fetch.Unreachable as problem:
        raise Unavailable(problem) from None


def _import(model: Path, folder: Path) -> Path:
    ports = "--state", "state=stateN", "--shape", f"input=1x{CONTEXT + HOP}", "--fix", f"sr={RATE}"
    ports += "--shape", "state=2x1x128"
    _lusc(folder, "import", str(model), "-o", "silero.mlir", "--name", "silero", *ports)
    return folder / "silero.mlir"


def _lusc(folder: Path, *arguments: str) -> None:
    environment = os.environ | {"LUSC_CACHE_DIR": str(folder / "cache")}
    command = [sys.executable, "-m", "lusc", *arguments]
    ended = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr


def _frames() -> Signal:
    audio = synthesize(use_espeak=False).samples
    return sliding_window_view(audio, CONTEXT + HOP)[::HOP][:STEPS, None].copy()
