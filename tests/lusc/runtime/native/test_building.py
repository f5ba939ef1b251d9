import os
import resource
import subprocess
import sys

import numpy as np
import pytest

import lusc
from lusc import pipeline
from lusc.codegen import targets
from lusc.runtime import toolchain
from lusc.runtime.native import NativeMachine, build, building
from tests.cli import COMMAND
from tests.support import ROOT, tool

SCALE = """
lus.node @main(%x: f32) -> (%y: f32) {
  %w = lus.weights "w.npy" : tensor<f32>
  %k = tensor.extract %w[] : tensor<f32>
  %y = arith.mulf %k, %x : f32
  lus.yield(%y : f32)
}
"""
CALLS = """
func.func private @NAME(f32) -> f32
lus.node @main(%x: f32) -> (%y: f32) {
  %y = func.call @NAME(%x) : (f32) -> f32
  lus.yield(%y : f32)
}
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("LUSC_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.chdir(tmp_path)
    np.save("w.npy", np.float32(3))
    return tmp_path


def result(text=SCALE, x=2.0, **options):
    machine = NativeMachine(build(lusc.loads(text).module, "main", **options), {})
    return machine.step([np.float32(x)])[0]


def failure(*arguments, **options):
    with pytest.raises(lusc.Error) as raised:
        result(*arguments, **options)
    return str(raised.value)


def script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return str(path)


def test_a_hit_neither_lowers_nor_compiles(monkeypatch):
    assert result() == 6
    monkeypatch.delattr(pipeline, "compile_node")
    monkeypatch.delattr(toolchain.Compiler, "run")
    assert result() == 6


def test_new_weights_ops_and_compilers_are_misses(folder, monkeypatch):
    assert result() == 6
    np.save("w.npy", np.float32(4))
    assert result() == 8
    assert result(SCALE.replace("mulf", "addf")) == 6
    monkeypatch.setenv("CC", script(folder / "other", 'touch "$0.ran"; exec cc "$@"'))
    assert result() == 8 and (folder / "other.ran").exists()


def test_a_damaged_entry_is_rebuilt_and_spares_running_code(folder):
    running = lusc.loads(SCALE).instantiate(backend="native")
    [entry] = (folder / "cache").iterdir()
    entry.write_bytes(b"")
    building._loaded.clear()  # as in another process
    assert (
        running.step({"x": 1})["y"]
        == lusc.loads(SCALE).instantiate(backend="native").step({"x": 1})["y"]
        == 3
    )
    assert entry.stat().st_size > 0


def test_a_cache_that_cannot_be_written_only_costs_time(folder):
    (folder / "cache").write_text("a file")
    assert result() == 6


def test_two_builds_at_once(folder):
    command = [*COMMAND, "run", ROOT / "samples" / "counter.mlir", "--cycles=2", "--backend=native"]
    both = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    first, second = (process.communicate(timeout=120)[0] for process in both)
    assert [process.returncode for process in both] == [0, 0] and first == second != b""
    assert len(list((folder / "cache").iterdir())) == 1


@pytest.mark.parametrize(
    "body, message",
    [
        ("echo no luck; exit 3", "failed with status 3\n  note: no luck"),
        ("true", "wrote no output"),
    ],
)
def test_a_failing_compiler(folder, monkeypatch, body, message):
    monkeypatch.setenv("CC", script(folder / "my cc", body))
    assert message in failure()
    assert not (folder / "cache").exists()


@pytest.mark.parametrize("name", ["/no/such/cc", "'unclosed"])
def test_a_missing_compiler_is_not_replaced_by_another(monkeypatch, name):
    monkeypatch.setenv("CC", name)
    assert toolchain.find_compiler() is None
    assert name in failure()


def test_cc_may_have_arguments(folder, monkeypatch):
    monkeypatch.setenv("CC", f"{tool('gcc')} -DGAIN=5")
    (folder / "f.c").write_text("float f(float x) { return GAIN * x; }")
    assert result(CALLS.replace("NAME", "f"), link=["f.c"]) == 10


def test_zig_serves_where_there_is_no_other_compiler(folder, monkeypatch):
    pytest.importorskip("ziglang")
    program, x = (
        lusc.load(ROOT / "samples" / "speech_gate.lus"),
        np.sin(np.arange(4000, dtype="f4") ** 2),
    )
    x[:1000] = 0
    expected = program.instantiate(backend="reference").run({"x": x})["y"].values
    monkeypatch.setenv("PATH", str(folder))
    assert toolchain.find_compiler().is_zig
    y = program.instantiate(backend="native").run({"x": x})["y"].values
    assert expected.any() and np.allclose(y, expected, atol=1e-5)
    (folder / "f.c").write_text("#include <math.h>\nfloat f(float x) { return powf(x, x); }")
    assert result(CALLS.replace("NAME", "f"), link=["f.c"]) == 4


@pytest.mark.parametrize("target", targets.runnable(), ids=lambda target: target.name)
def test_each_target_that_this_machine_runs(target):
    assert result(target=target.name) == 6


def test_an_edit_to_a_header_of_a_linked_file_takes_effect(folder):
    (folder / "-f.c").write_text('#include "gain.h"\nfloat f(float x) { return GAIN * x; }')
    for gain in 2, 7:
        (folder / "gain.h").write_text(f"#define GAIN {gain}\n")
        assert result(CALLS.replace("NAME", "f"), link=["-f.c"]) == 2 * gain


def test_a_linked_file_that_is_missing_or_wrong(folder):
    assert "cannot link f.c" in failure(CALLS.replace("NAME", "f"), link=["f.c"])
    (folder / "f.c").write_text("float f(float x) { return x }")
    assert "f.c:1:" in failure(CALLS.replace("NAME", "f"), link=["f.c"])


@pytest.mark.parametrize("name", ["f", "getpid"])
def test_an_unbound_external_is_named_even_if_the_process_has_such_a_symbol(name):
    message = failure(CALLS.replace("NAME", name))
    assert message.startswith("<string>:2:") and f"@{name} is bound to nothing" in message


@pytest.mark.skipif(
    sys.platform != "linux", reason="other loaders look in the library first anyway"
)
def test_a_linked_definition_wins_over_the_c_library(folder):
    (folder / "f.c").write_text("float getpid(float x) { return -x; }")
    assert result(CALLS.replace("NAME", "getpid"), link=["f.c"]) == -2


def test_math_functions_need_no_binding():
    assert result(CALLS.replace("NAME", "cbrtf"), x=8) == 2


def test_a_failed_write_in_the_build_folder_names_the_file(folder):
    (folder / "scale.mlir").write_text(SCALE)
    ended = subprocess.run(
        [*COMMAND, "run", "scale.mlir", "--set", "x=1", "--cycles", "1"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
        text=True,
    )
    assert ended.returncode == 1
    assert "File too large" in ended.stderr and "main.h" in ended.stderr
