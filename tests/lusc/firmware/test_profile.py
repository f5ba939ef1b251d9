import json
import re
import subprocess

import pytest

import lusc
from tests import cli
from tests.machines import MICROCONTROLLERS, compile_for
from tests.support import tool

GATED = """\
const w: f32[64, 64] = [[f32(i - j) / 99.0 for j in 0 .. 63] for i in 0 .. 63];
node main(x: f32[64]; go: bool) returns (y: f32[64] when go; count: i32);
var slow: f32[64] when go;
let
  count = 0 fby (count + 1);
  slow = w @ (x when go);
  y = slow;
tel
"""
TIMED = """
#include "board.h"
#include "main.h"
static main_state state;
static float x[64], y[64];
int main(void) {
  bool has;
  int32_t count;
  main_reset(&state);
  count_start();
  main_step(&state, x, true, y, &has, &count);
  report("counted", count_stop());
  return 0;
}
"""


@pytest.fixture
def gated(tmp_path):
    """The arguments for a run of 10 cycles, 3 of them on the subclock."""
    (tmp_path / "gated.lus").write_text(GATED)
    rows = (json.dumps({"x": [0] * 64, "go": cycle in (1, 2, 7)}) for cycle in range(10))
    (tmp_path / "in.jsonl").write_text("\n".join(rows))
    return "profile", tmp_path / "gated.lus", "--input", tmp_path / "in.jsonl"


@pytest.mark.parametrize("target", MICROCONTROLLERS)
def test_instructions_are_those_that_the_boards_timer_counts(target, gated, tmp_path):
    code = lusc.load(gated[1]).compile(target=target)
    for name, text in {"main.h": code.header, "main.c": code.source, "timed.c": TIMED}.items():
        (tmp_path / name).write_text(text)
    command = compile_for(target, [tmp_path / "main.c", tmp_path / "timed.c"], tmp_path / "timed")
    said = subprocess.run(command, input="", capture_output=True, text=True, timeout=120).stderr
    counted, stack = (int(re.search(rf"{label}=(\d+)", said)[1]) for label in ("counted", "stack"))

    found = json.loads(cli.lusc(*gated, "--target", target, "--format=json", status=0).out)
    assert found["worst_cycle"] == pytest.approx(counted, abs=40)
    assert 0 < found["stack_bytes"] < min(stack, found["max_stack_bytes"])
    base, slow, *_ = found["clocks"]
    assert (base["ticks"], slow["clock"], slow["ticks"]) == (10, "base on go", 3)
    assert base["total"] / 10 < counted / 10 and slow["total"] / 3 == pytest.approx(
        counted, rel=0.1
    )
    assert sum(clock["total"] for clock in found["clocks"]) == found["total"]
    dearest = found["lines"][0]
    assert dearest["line"] == 6 and dearest["total"] > 0.9 * slow["total"]


def test_the_host_gives_time(gated):
    tool("cc")
    out = cli.lusc(*gated, status=0).out
    assert "on host: 10 cycles\n" in out and re.search(r"time +[\d.,]+ nanoseconds a cycle", out)
    assert re.search(r"base on go +3 ", out) and "gated.lus:6" in out


def test_a_missing_tool_is_named(gated, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    error = cli.lusc(*gated, "--target", "cortex-m4", status=1).err
    assert "qemu-system-arm" in error and "install gcc-arm-none-eabi" in error


def test_a_fault_is_located_and_externals_must_be_linked(tmp_path):
    tool("arm-none-eabi-gcc"), tool("qemu-system-arm")
    (path := tmp_path / "a.mlir").write_text("""func.func private @less(i32) -> i32
lus.node @main(%x: i32) -> (%y: i32) {
  %d = func.call @less(%x) : (i32) -> i32
  %y = arith.divsi %x, %d : i32
  lus.yield(%y : i32)
}""")
    (tmp_path / "less.c").write_text('#include "main.h"\nint32_t less(int32_t x) { return x - 1; }')
    arguments = "profile", path, "--target", "cortex-m4", "--set", "x=1"
    assert "calls less" in cli.lusc(*arguments, status=2).err
    error = cli.lusc(*arguments, "--link", tmp_path / "less.c", status=1).err
    assert "division by zero" in error and "a.mlir:4" in error and "at cycle 0" in error
