import re
import subprocess
import sys
from pathlib import Path

import pytest

from lusc import loads
from lusc.universe import PASSES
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


@pytest.mark.parametrize("passes", ["cse", "canonicalize", "lus-check,dce"])
def test_a_stock_pass_before_lowering_is_refused(passes):
    result = opt("-p", passes, status=1)
    assert "knows nothing of clocks" in result.err and not result.out


USERS_PASS = """
from xdsl.dialects import arith
from xdsl.passes import ModulePass

class Subtract(ModulePass):
    "Subtracts instead."
    name = "subtract"

    def apply(self, ctx, module):
        for op in [op for op in module.walk() if isinstance(op, arith.AddiOp)]:
            new = arith.SubiOp(*op.operands)
            op.parent.insert_op_before(new, op)
            op.result.replace_all_uses_with(new.result)
            op.parent.erase_op(op)
"""


def test_a_users_pass_runs_and_its_clocks_are_inferred_again(tmp_path):
    (path := tmp_path / "mine.py").write_text(USERS_PASS)
    assert "Subtracts instead." in opt("--load", path, "--list-passes").out
    refused = opt("--load", path, "-p", "lus-check,subtract,lus-lower", status=1)
    assert "stale" in refused.err and "lus-infer-clocks" in refused.err
    lowered = opt("--load", path, "-p", "lus-check,subtract,lus-infer-clocks,lus-lower").out
    expected = opt("-p", "lus-check,lus-lower", text=SOURCE.replace("addi", "subi")).out
    assert re.sub(r"%\w+", "%", lowered) == re.sub(r"%\w+", "%", expected)


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("x = (", "SyntaxError"),
        ("x = 1", "defines no pass"),
        (USERS_PASS.replace('"subtract"', '"cse"'), "already a pass `cse`"),
        (USERS_PASS.replace("SubiOp", "SubtractOp"), "mine.py:11"),
        (None, "FileNotFoundError"),
    ],
)
def test_a_faulty_file_of_passes_gets_an_error(code, said, tmp_path):
    if code is not None:
        (tmp_path / "mine.py").write_text(code)
    assert said in opt("--load", tmp_path / "mine.py", "-p", "subtract", status=1).err


def test_stock_xdsl_opt_does_not_canonicalize_a_node():
    program = Path(sys.executable).with_name("xdsl-opt")
    done = subprocess.run(
        [program, "-p", "canonicalize"], input=SOURCE, capture_output=True, text=True
    )
    assert done.returncode and "knows nothing of clocks" in done.stderr and not done.stdout


TIED = """
lus.node @main(%c: i1, %x: i32, %z: i32) -> (%y: i32) {
  %s = lus.when %c %x : i32
  %tie = arith.addi %s, %z : i32
  %unused = arith.muli %tie, %tie : i32
  lus.yield(%z : i32)
}
"""


@pytest.mark.parametrize("passes", ["dce", "cse,lus-check", "lus-check,dce,cse"])
def test_stock_xdsl_opt_keeps_the_clock_that_an_unused_op_decides(passes):
    program = Path(sys.executable).with_name("xdsl-opt")
    done = subprocess.run([program, "-p", passes], input=TIED, capture_output=True, text=True)
    if passes.startswith("lus-check"):
        assert "arith.addi" not in done.stdout
        ports = loads(done.stdout).interface()
        assert ports.clock_text(ports.outputs[0]) == "base on %c"
    else:
        assert done.returncode and "run lus-check first" in done.stderr and not done.stdout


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
