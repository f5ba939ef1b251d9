"""What holds for every sample."""

import re
import runpy
import shlex
import shutil

import numpy as np
import pytest
import soundfile

from samples.recording import RATE, synthesize
from tests.cli import lusc
from tests.mlir_runner import mlir_opt, run_traces
from tests.samples.running import COMMANDS, SAMPLES, load
from tests.support import tool

PROGRAMS = list(COMMANDS)


def test_all_check_without_a_warning():
    lusc("check", "--strict", SAMPLES, status=0)


@pytest.mark.parametrize("name", PROGRAMS)
def test_mlir_opt_accepts_the_lowered_text(name):
    assert "_step(" in mlir_opt(load(name).lower())


def random_cycle(random, ports):
    values = []
    for port in ports:
        value = random.random(port.shape) * (2 if port.dtype.kind in "bi" else 1)
        present = all(values[c.port] == c.polarity for c in port.clock)
        value = np.asarray(value if port.dtype.kind == "f" else np.floor(value)).astype(port.dtype)
        values.append(value if present else None)
    return values


def test_the_lowered_text_gives_the_interpreters_trace_on_mlir_runner():
    """MLIR recomputes the static tables on each cycle, so the traces are short."""
    random, jobs = np.random.default_rng(0), []
    for name in PROGRAMS:
        interface = load(name).interface()
        length = 500 if name == "speech_gate" else 8
        cycles = [random_cycle(random, interface.inputs) for _ in range(length)]
        jobs.append((load(name).lower(interface.name), interface.name, cycles))
    for name, (_, _, cycles), rows in zip(PROGRAMS, jobs, run_traces(jobs), strict=True):
        instance = load(name).instantiate(backend="reference")
        labels = [port.label for port in instance.interface.inputs]
        for cycle, row in zip(cycles, rows, strict=True):
            ours = instance.step(dict(zip(labels, cycle, strict=True)))
            for (label, value), theirs in zip(ours.items(), row, strict=True):
                assert (value is None) == (theirs is None), (name, label)
                assert value is None or np.allclose(value, theirs, 1e-4, 1e-4), (name, label)


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_command_at_its_top_is_in_the_index_and_runs(name, tmp_path, monkeypatch):
    tool("cc")
    command = COMMANDS[name]
    assert command in (SAMPLES / "README.md").read_text()
    shutil.copytree(SAMPLES, tmp_path / "samples")
    soundfile.write(tmp_path / "recording.wav", synthesize(use_espeak=False).samples, RATE)
    monkeypatch.chdir(tmp_path)
    result = lusc(*shlex.split(command)[1:], status=0)
    outputs = re.findall(r"--output \w+=(\S+)", command)
    assert all((tmp_path / file).stat().st_size for file in outputs) if outputs else result.out


def test_the_data_files_are_what_their_script_makes(tmp_path):
    runpy.run_path(str(SAMPLES / "data/make.py"))["main"](tmp_path)
    kept = {path.name for path in (SAMPLES / "data").glob("*.*")} - {"make.py"}
    assert {path.name for path in tmp_path.iterdir()} == kept
    for name in kept:
        made, saved = tmp_path / name, SAMPLES / "data" / name
        if name.endswith(".npz"):  # A zip file says which system wrote it.
            np.testing.assert_equal(dict(np.load(made)), dict(np.load(saved)))
        else:
            assert made.read_bytes() == saved.read_bytes(), name
