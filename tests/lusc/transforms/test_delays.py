"""A delay that was moved through its window keeps its meaning and its name."""

import numpy as np
import pytest

import lusc
from tests.machines import compile_for, run

COMB = """
node main(x: f32; r: bool) returns (y: f32);
var recent, old: f32[100];
let
  {}
  y = x - old[0] + sum(old[97:99]) * 0.0;
tel
"""
BY_FBY = COMB.format("reset recent = window<<100>>(y); old = 2.0 fby recent; every r;")
BY_PRE = COMB.format("recent = window<<100>>(y); old = pre recent;")
BY_ARROW = COMB.format("recent = window<<100>>(y); reset old = 2.0^100 -> pre recent; every r;")
in_each_form = pytest.mark.parametrize(
    "text", [BY_FBY, BY_PRE, BY_ARROW], ids=["fby", "pre", "arrow"]
)


@in_each_form
def test_a_cycle_copies_no_window(text):
    program = lusc.loads(text.replace("100", "5000"), name="comb.lus")
    (work,) = program.compile(target="portable").work
    assert work.other_operations < 100


@in_each_form
def test_its_state_can_be_read_and_set_by_name(text):
    program = lusc.loads(text, name="comb.lus")
    instances = [program.instantiate(backend=each) for each in ("native", "reference")]
    lines = [name for name, value in instances[1].state().items() if value.shape]
    assert len(lines) == 2
    random = np.random.default_rng(0)
    for name in lines * 2:
        inputs = {"x": random.integers(9, size=150).astype(np.float32), "r": np.arange(150) == 120}
        rows = random.integers(9, size=100).astype(np.float32)
        np.testing.assert_equal(*(each.run(inputs)["y"].values for each in instances))
        np.testing.assert_equal(*(dict(each.state()) for each in instances))
        for each in instances:
            each.set_state({name: rows})
        np.testing.assert_equal(*(dict(each.state()) for each in instances))


WRITING = r"""
#include <stdio.h>
#include "main.h"
static main_state state;
static float y[3], rows[100];
int main(void) {
  main_reset(&state);
  for (int n = 0; n < 130; n++) main_step(&state, (float)n, false, y);
  if (main_named_state_write(&state, "recent", rows, sizeof rows)) return 1;
  if (main_named_state_read(&state, "old", rows, sizeof rows)) return 1;
  for (int n = 0; n < 3; n++) main_step(&state, 1, false, y + n);
  fwrite(rows, sizeof rows, 1, stdout);
  fwrite(y, sizeof y, 1, stdout);
  return 0;
}
"""


def test_it_keeps_its_rows_when_c_writes_its_window_by_name(tmp_path):
    program = lusc.loads(BY_FBY, name="comb.lus")
    code = program.compile(target="portable")
    for name, content in {"main.h": code.header, "main.c": code.source, "use.c": WRITING}.items():
        (tmp_path / name).write_text(content)
    sources = [tmp_path / "main.c", tmp_path / "use.c"]
    written = run(compile_for("portable", sources, tmp_path / "use", ["-O0"], sanitize=True))

    reference = program.instantiate(backend="reference")
    reference.run({"x": np.arange(130), "r": [False] * 130})
    reference.set_state({"recent": np.zeros(100)})
    old = reference.state()["old"]
    y = reference.run({"x": [1] * 3, "r": [False] * 3})["y"].values
    np.testing.assert_array_equal(np.frombuffer(written, np.float32), [*old, *y])
