"""Long runs, and the ways in which one can be stopped. Each needs a process of its own."""

import os
import pty
import resource
import signal
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
import soundfile

from tests.cli import COMMAND, lusc
from tests.support import ROOT, tool

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits and devices")

ENDLESS = ["run", ROOT / "samples/counter.mlir", "--backend", "reference", "--cycles", "1000000000"]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}

DELAY = """
lus.node @main(%x: f32) -> (%y: f32, %loud: i1) {
  %zero = arith.constant 0.0 : f32
  %y = lus.fby %zero %x : f32
  %loud = arith.cmpf ogt, %x, %zero : f32
  lus.yield(%y : f32, %loud : i1)
}
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def run_under(limit, size, *arguments):
    return subprocess.run(
        [*COMMAND, *arguments],
        preexec_fn=lambda: resource.setrlimit(limit, (size, size)),
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
        timeout=300,
        **PIPES,
    )


def test_an_hour_of_audio_passes_through_less_memory_than_it_takes(folder):
    tool("cc")
    (folder / "p.mlir").write_text(DELAY)
    with soundfile.SoundFile("in.wav", "w", 16000, 1) as recording:
        for minute in range(60):
            recording.write(np.full(60 * 16000, minute == 59, np.int16))
    cap = 200 * 2**20
    steps = [
        ["-i", "in.wav", "-o", "y=y.npy"],
        ["-i", "y.npy", "-o", "y=y.wav", "--sample-rate", "16000"],
    ]
    first, second = (run_under(resource.RLIMIT_DATA, cap, "run", "p.mlir", *step) for step in steps)
    assert (first.stderr, second.stderr) == ("", "")
    assert "at 3540.00–3600.00 s" in first.stdout
    assert (folder / "y.wav").stat().st_size > cap
    assert soundfile.read("y.wav", start=3540 * 16000, frames=3)[0].tolist() == [0, 0, 2**-15]
    for path in list(folder.iterdir()):
        path.unlink()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_the_old_file(folder, stop):
    (folder / "out.csv").write_text("old")
    command = [*COMMAND, *ENDLESS, "-o", "out.csv", "-o", "out.npz", "--format", "jsonl"]
    listen = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(command, preexec_fn=listen, **PIPES) as process:
        assert process.stdout.readline() == '{"n": 0}\n'
        process.send_signal(stop)
        _, err = process.communicate(timeout=60)
    assert (process.returncode, err) == (128 + stop, "")
    assert [(path.name, path.read_text()) for path in folder.iterdir()] == [("out.csv", "old")]


def test_a_closed_pipe_ends_the_run_quietly(folder):
    with subprocess.Popen(
        [*COMMAND, *ENDLESS, "-o", "out.npy", "--format", "csv"], **PIPES
    ) as process:
        assert process.stdout.readline() == "n\n"
        process.stdout.close()
        assert (process.wait(timeout=60), process.stderr.read()) == (141, "")
    assert list(folder.iterdir()) == []


@pytest.mark.parametrize("name", ["out.vcd", "out.npz"])
def test_a_disk_that_fills_on_the_way_leaves_nothing(folder, name):
    ended = run_under(resource.RLIMIT_FSIZE, 20_000, *ENDLESS, "-o", name)
    assert ended.returncode == 1 and "Traceback" not in ended.stderr
    assert "File too large" in ended.stderr and name in ended.stderr
    assert list(folder.iterdir()) == []


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "npy", "npz", "wav", "vcd"])
def test_one_full_disk_keeps_every_output_from_appearing(folder, suffix):
    (folder / f"full.{suffix}").symlink_to("/dev/full")
    outputs = ["-o", "good.csv", "-o", f"full.{suffix}", "--sample-rate", 8000]
    err = lusc(*ENDLESS[:-1], 5000, *outputs, status=1).err
    assert "No space left" in err and f"full.{suffix}" in err
    assert [path.name for path in folder.iterdir()] == [f"full.{suffix}"]


def test_a_long_run_shows_its_progress_on_a_terminal():
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(
        ["timeout", "60", *COMMAND, *ENDLESS], stderr=theirs, env=environment
    ) as process:
        os.close(theirs)
        seen = b""
        with suppress(OSError):
            while b" cycles " not in seen:
                seen += os.read(ours, 4096)
        process.terminate()
    os.close(ours)
    assert b" cycles " in seen
