import subprocess
import sys
from pathlib import Path

import pytest

from lusc.passes import PASSES
from tests.cli import lusc

SOURCE = """
lus.node @delay(%x_1: i32) -> (i32) {
  %zero = arith.constant 0 : i32
  %last = lus.pre %x_1 : i32
  %y = lus.arrow %zero %last : i32
  lus.yield(%y : i32)
}
lus.node @main(%c: i1, %x: i32) -> (%y: i32) {
  %s = lus.when %c %x : i32
  %late = lus.instance @delay(%y) : (i32) -> (i32)
  %y = arith.addi %s, %late : i32
  lus.yield(%y : i32)
}
"""
BAD = SOURCE.replace("%s, %late", "%s, %x")
TRACE = '{"c": true, "x": 1}\n{"c": false, "x": 2}\n{"c": true, "x": 3}\n'


def opt(*arguments, text=SOURCE, status=0):
    return lusc("opt", *arguments, stdin=text, status=status)


def test_without_passes_it_prints_what_it_read():
    printed = opt().out
    assert "%last = lus.pre %x_1 : i32" in printed
    assert opt(text=printed).out == printed == opt(text=opt("--print-op-generic").out).out


def test_the_passes_are_what_lower_does(tmp_path):
    (path := tmp_path / "a.mlir").write_text(SOURCE)
    assert opt(path, "-p", "lus-check,lus-lower").out == lusc("lower", path).out


@pytest.mark.parametrize("name", [name for name in PASSES if "lower" not in name])
def test_what_a_pass_prints_is_the_same_program(name, tmp_path):
    opt("-p", f"lus-check,{name}", "-o", path := tmp_path / "after.mlir")
    arguments = ["--input", "-", "--format", "csv", "--backend", "reference"]
    out = lusc("run", path, *arguments, stdin=TRACE, status=0).out
    assert [row.strip('"') for row in out.splitlines()] == ["y", "1", "", "4"]


def test_printing_and_timing_between_passes():
    result = opt("-p", "lus-check,lus-inline", "--print-between-passes", "--time-passes")
    before, _, after = result.out.rpartition("builtin.module")
    assert "IR after lus-check" in before and "lus.instance" in before
    assert "lus.instance" not in after
    assert [line.split(":")[0] for line in result.err.splitlines()] == ["lus-check", "lus-inline"]


def test_stock_passes_follow_lowering():
    doubled = SOURCE.replace("%y = arith", "%dead = arith.muli %s, %s : i32\n  %y = arith")
    assert "arith.muli" in opt("-p", "lus-check,lus-lower", text=doubled).out
    result = opt("-p", "lus-check,lus-lower,canonicalize,cse", text=doubled)
    assert "arith.muli" not in result.out and not result.err


def test_a_stock_pass_before_lowering_draws_a_warning():
    assert "knows nothing of clocks" in opt("-p", "cse").err


def test_errors_are_ours():
    assert "error[clock-mismatch]" in opt("-p", "lus-check", text=BAD, status=1).err
    assert "run lus-check first" in opt("-p", "lus-lower", status=1).err
    opt("-p", "lus-check", "--parsing-diagnostics", text=BAD, status=1)
    assert "error[syntax]" in opt("--parsing-diagnostics", text="lus.node (").out


def test_split_input_keeps_line_numbers():
    text = f"{SOURCE}// -----\n{BAD}"
    out = opt("-p", "lus-check", "--split-input-file", "--verify-diagnostics", text=text).out
    good, bad = out.split("// -----\n")
    line = text.splitlines().index("  %y = arith.addi %s, %x : i32") + 1
    assert "lus.subclock" in good and f"<stdin>:{line}:" in bad


def test_every_pass_is_listed():
    listed = opt("--list-passes").out
    assert all(name in listed for name in (*PASSES, "canonicalize"))


def test_stock_xdsl_opt_finds_the_dialect_and_its_passes():
    program = Path(sys.executable).with_name("xdsl-opt")
    done = subprocess.run(
        [program, "-p", "lus-check,lus-lower"], input=SOURCE, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "func.func @main_step" in done.stdout and "scf.if %c" in done.stdout
