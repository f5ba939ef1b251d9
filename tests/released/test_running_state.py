"""Streams that the first release saved go on, once `migrations/snapshots.py` has converted them."""

import os
import pickle
import shutil
import subprocess
import sys
from random import Random

import numpy as np
import pytest

import lusc
from lusc.codegen import targets
from tests.lusc.runtime.remembering import CYCLES, EVERY_MEMORY, EXTERNALS
from tests.properties.generator import generate
from tests.properties.modes import FIRST_SEED, PROGRAMS
from tests.properties.traces import random_inputs
from tests.released.stored import STOPPED_AT, V1, assert_goes_on_as_released
from tests.support import ROOT, tool

BACKENDS = ["reference", "native"]
CONVERTER = ROOT / "migrations" / "snapshots.py"
# The best target of this machine among those that the release has.
VECTOR_TARGET = next(each.name for each in targets.runnable() if not each.byte_dot)

SAVE = """
import pickle, sys
import lusc
from lusc.codegen import targets

lusc.__version__ = "0.1.0"  # which it would read from today's installation
jobs, protocol = pickle.load(sys.stdin.buffer)
saved = []
for text, target, options, cycles in jobs:
    targets.runnable = lambda: [targets.target(target)]
    node = lusc.loads(text).instantiate(backend="native" if target else "reference", **options)
    for inputs in cycles:
        node.step(inputs)
    saved.append((pickle.loads(pickle.dumps(node)), node.snapshot()))
sys.stdout.buffer.write(pickle.dumps({"saved": saved, "note": b"kept"}, protocol))
"""


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """Runs Python with the first release's code."""
    folder = tmp_path_factory.mktemp("released")
    command = [tool("git"), "archive", "e8435a8", "lus", "clocks", "scheduler", "lusc"]
    archive = subprocess.run(command, cwd=ROOT, capture_output=True)
    if archive.returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("this needs the project's history")
    subprocess.run([tool("tar"), "-x"], cwd=folder, input=archive.stdout, check=True)
    path = os.pathsep.join([str(folder), str(ROOT)])

    def run(*arguments, status=0, stdin=b""):
        ended = subprocess.run(
            [sys.executable, *arguments],
            cwd=folder,
            env=os.environ | {"PYTHONPATH": path},
            input=stdin,
            capture_output=True,
        )
        assert ended.returncode == status, ended.stderr.decode()
        return ended

    return run


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_running_pickle(released, backend, tmp_path):
    released(CONVERTER, V1 / f"running-{backend}.pickle", tmp_path / "new")
    instance = pickle.loads((tmp_path / "new").read_bytes())
    assert instance.backend == backend
    assert_goes_on_as_released(instance, STOPPED_AT)


@pytest.mark.parametrize(
    "backend, program",
    [("reference", "written.mlir"), ("native", "written.mlir"), ("native", "program.pickle")],
)
def test_a_snapshot(released, backend, program, tmp_path):
    released(CONVERTER, V1 / f"{backend}.snapshot", tmp_path / "new", "--program", V1 / program)
    for form, other in ("written", "native"), ("written", "reference"), ("generic", "reference"):
        instance = lusc.load(V1 / f"{form}.mlir").instantiate(backend=other)
        instance.restore((tmp_path / "new").read_bytes())
        assert_goes_on_as_released(instance, STOPPED_AT)


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_refusal_names_the_converter(backend):
    instance = lusc.load(V1 / "written.mlir").instantiate(backend="reference")
    with pytest.raises(lusc.Error, match=r"python migrations/snapshots\.py OLD NEW"):
        instance.restore((V1 / f"{backend}.snapshot").read_bytes())
    with pytest.raises(lusc.Error, match=r"python migrations/snapshots\.py OLD NEW"):
        pickle.loads((V1 / f"running-{backend}.pickle").read_bytes())


def assert_streams_go_on(released, folder, streams, protocol):
    """Each stream is a text, a target or `None`, options, all its cycles, and where to stop."""
    jobs = [
        (text, target, options, cycles[:stop]) for text, target, options, cycles, stop in streams
    ]
    old = released("-c", SAVE, stdin=pickle.dumps((jobs, protocol))).stdout
    (folder / "old").write_bytes(old)
    released(CONVERTER, folder / "old", folder / "new")
    new = pickle.loads((folder / "new").read_bytes())
    assert new["note"] == b"kept"
    for (text, _, options, cycles, stop), (unpickled, snapshot) in zip(
        streams, new["saved"], strict=True
    ):
        steady = lusc.loads(text).instantiate(backend="reference", **options)
        expected = [steady.step(inputs) for inputs in cycles][stop:]
        steady.restore(snapshot)
        for node in steady, unpickled:
            np.testing.assert_equal([node.step(x) for x in cycles[stop:]], expected, text)


def test_every_kind_of_memory_in_a_pickle_of_many_things(released, tmp_path):
    streams = [
        (EVERY_MEMORY, target, {"externals": EXTERNALS}, CYCLES, stop)
        for target in (None, "portable", VECTOR_TARGET)
        for stop in (2, 25)
    ]
    assert_streams_go_on(released, tmp_path, streams, protocol=2)


def test_random_programs(released, tmp_path):
    streams = []
    for seed in range(FIRST_SEED, FIRST_SEED + PROGRAMS // 20):
        written = generate(Random(seed))
        ports = lusc.loads(str(written)).interface()
        labels = [port.label for port in ports.inputs]
        rows = random_inputs(ports, written.cycles, written.seed)
        cycles = [dict(zip(labels, row, strict=True)) for row in rows]
        for target in None, VECTOR_TARGET:
            streams.append((str(written), target, {}, cycles, len(cycles) // 2))
    assert_streams_go_on(released, tmp_path, streams, protocol=5)


@pytest.mark.parametrize("name", ["top.mlir", "model.mlir", "model.safetensors"])
def test_the_converter_replaces_no_part_of_the_program(released, tmp_path, name):
    for part in V1.glob("model.*"):
        shutil.copy(part, tmp_path)
    (tmp_path / "top.mlir").write_text('lus.include "model.mlir"')
    arguments = V1 / "native.snapshot", tmp_path / name, "--program", tmp_path / "top.mlir"
    assert b"write to another file" in released(CONVERTER, *arguments, status=1).stderr


def test_what_the_converter_refuses(released, tmp_path):
    new, damaged = tmp_path / "new", tmp_path / "damaged"
    whole = (V1 / "running-native.pickle").read_bytes()
    damaged.write_bytes(whole[:-50] + bytes([whole[-50] ^ 1]) + whole[-49:])
    calls = {
        "give the --program": [V1 / "native.snapshot", new, "--program", V1 / "echo.mlir"],
        "is damaged": [damaged, new],
        "write to another file": [damaged, damaged],
    }
    for words, arguments in calls.items():
        message = released(CONVERTER, *arguments, status=1).stderr.decode()
        assert message.startswith("error: ") and words in message
    assert not new.exists()
    today = subprocess.run([sys.executable, CONVERTER, damaged, new], capture_output=True)
    assert today.stderr.startswith(b"error: run this under lusc 0.1.0")
