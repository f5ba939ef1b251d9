"""`lusc run --save-state` and `--load-state`."""

from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import save_file

from tests.cli import lusc

PROGRAM = """
lus.node @main(%x: f32) -> (%sum: f32, %late: f32, %third: i1, %z: complex<f64>, %h: bf16) {
  %before = lus.fby %x %sum : f32
  %sum = arith.addf %before, %x : f32
  %late = lus.delay 3 %x %sum : f32
  %third = lus.kperiodic "1(001)"
  %wide = arith.extf %x : f32 to f64
  %minus = arith.negf %wide : f64
  %pair = complex.create %wide, %minus : complex<f64>
  %z = lus.fby %pair %pair : complex<f64>
  %narrow = arith.truncf %x : f32 to bf16
  %h = lus.fby %narrow %narrow : bf16
  lus.yield(%sum : f32, %late : f32, %third : i1, %z : complex<f64>, %h : bf16)
}
"""
BOTH = ("--load-state", "s.safetensors", "--save-state", "s.safetensors")


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("p.mlir").write_text(PROGRAM)


def run(xs, *flags, backend="reference", status=0):
    Path("x.csv").write_text("".join(f"{x}\n" for x in ["x", *xs]))
    arguments = ["run", "p.mlir", "-i", "x.csv", "--format", "jsonl", "--backend", backend]
    return lusc(*arguments, *flags, status=status)


@pytest.mark.parametrize("cut", [0, 2, 5])
def test_a_run_in_three_parts_equals_the_whole(cut):
    xs = [3, 1, 4, 1, 5, 9, 2, 6, 5]
    first = run(xs[:cut], "--save-state", "s.safetensors")
    second = run(xs[cut:7], *BOTH, backend="native")
    assert first.out + second.out + run(xs[7:], *BOTH).out == run(xs).out


def test_the_file_is_plain_safetensors_and_may_hold_a_part():
    save_file({"before": np.array(100.0)}, "s.safetensors")
    run([1, 2], *BOTH)
    with safe_open("s.safetensors", "numpy") as saved:
        assert saved.get_tensor("before") == 103
        assert saved.get_tensor("late").tolist() == [1, 101, 103]


def test_a_run_that_fails_leaves_the_file():
    run([1], "--save-state", "s.safetensors")
    before = Path("s.safetensors").read_bytes()
    run([2, "oops"], *BOTH, status=1)
    assert Path("s.safetensors").read_bytes() == before


def test_a_file_that_does_not_fit_is_named():
    save_file({"befor": np.array(1.0)}, "s.safetensors")
    result = run([1], *BOTH, status=1)
    assert "no state `befor`" in result.err and "s.safetensors" in result.err and not result.out
    Path("s.safetensors").write_bytes(b"x,y\n")
    assert "no safetensors file" in run([1], *BOTH, status=1).err


@pytest.mark.parametrize(
    "flags",
    [
        ["--save-state", "x.csv"],
        ["--save-state", "p.mlir"],
        ["--save-state", "y.csv", "-o", "y.csv"],
        ["--load-state", "s.npz", "-o", "s.npz"],
    ],
)
def test_no_file_is_replaced_by_one_of_another_kind(flags):
    Path("s.npz").touch()
    assert "would" in run([1], *flags, status=2).err
