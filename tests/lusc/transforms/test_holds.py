"""A `current` and the delays that repeat it, as one memory."""

import numpy as np
import pytest

import lusc
from lusc.transforms.holds import ShareHolds
from tests.cli import lusc as command
from tests.lusc.transforms.rewritten import after, assert_same_results, is_left_alone

RANDOM = np.random.default_rng(0)
CYCLES = 60
INPUTS = {
    "c": RANDOM.random(CYCLES) < 0.5,
    "r": RANDOM.random(CYCLES) < 0.1,
    "x": RANDOM.integers(-9, 9, (CYCLES, 4)).astype(np.float32),
}
PROGRAM = """
!t = tensor<4xf32>
lus.node @learner(%c: i1, %r: i1, %x: !t) -> (%y: !t) {{
  %one = arith.constant dense<1.0> : !t
  %again = arith.constant dense<1.0> : !t
  %two = arith.constant dense<2.0> : !t
  %step = lus.when %c %x : !t
  %new = arith.addf %old, %step : !t
  {}
  %y = arith.mulf %w, %x : !t
  lus.yield(%y : !t)
}}
lus.node @main(%c: i1, %r: i1, %x: !t) -> (%y: !t) {{
  %y = lus.instance @learner(%c, %r, %x) : (i1, i1, !t) -> (!t)
  lus.yield(%y : !t)
}}"""
SAMPLED = "%old = lus.when %c %w : !t "
SHARED = {
    "result": SAMPLED + "%w = lus.fby %one %h : !t %h = lus.current %c %again %new : !t",
    "own start": SAMPLED + "%w = lus.fby %one %h : !t %h = lus.current %c %w %new : !t",
    "late start": SAMPLED + "%w = lus.fby %x %h : !t %h = lus.current %c %x %new : !t",
    "update": "%old = lus.fby %one %new : !t %w = lus.current %c %one %new : !t",
    "both, reset": """%old = lus.fby %one %new every %r : !t %w = lus.fby %one %h every %r : !t
                      %h = lus.current %c %one %new every %r : !t""",
}
APART = {
    "starts": SAMPLED + "%w = lus.fby %one %h : !t %h = lus.current %c %two %new : !t",
    "resets": "%old = lus.fby %one %new every %r : !t %w = lus.current %c %one %new : !t",
    "lagging": "%old = lus.fby %one %new : !t %w = lus.current %c %one %old : !t",
}


def part(start, stop):
    return {name: values[start:stop] for name, values in INPUTS.items()}


@pytest.mark.parametrize("name", SHARED)
def test_one_memory_gives_the_same(name):
    text = PROGRAM.format(SHARED[name])
    rewritten = after(text, ShareHolds())
    assert (rewritten.count("lus.fby"), rewritten.count("lus.current")) == (1, 0)
    assert_same_results(text, rewritten, INPUTS)


@pytest.mark.parametrize("name", APART)
def test_memories_that_may_differ_stay_apart(name):
    assert is_left_alone(PROGRAM.format(APART[name]), ShareHolds())


@pytest.mark.parametrize("name", SHARED)
def test_snapshots_and_names_serve_both_back_ends(name):
    program = lusc.loads(PROGRAM.format(SHARED[name]))
    native, reference = (program.instantiate(backend=each) for each in ("native", "reference"))
    expected = program.instantiate(backend="reference").run(INPUTS)["y"].values
    np.testing.assert_equal(native.state(), reference.state())
    for start in range(0, CYCLES, 4):
        runner, heir = (native, reference) if start % 8 else (reference, native)
        found = runner.run(part(start, start + 4))["y"].values
        np.testing.assert_array_equal(found, expected[start : start + 4])
        heir.restore(runner.snapshot())
        np.testing.assert_equal(heir.state(), runner.state())


@pytest.mark.parametrize("backend", ["native", "reference"])
@pytest.mark.parametrize("entry", ["y/w", "y/old"])
@pytest.mark.parametrize("cycles", [0, 9])
def test_to_set_one_name_is_to_set_both(backend, entry, cycles):
    instance = lusc.loads(PROGRAM.format(SHARED["update"])).instantiate(backend=backend)
    instance.run(part(0, cycles))
    instance.set_state(instance.state() | {entry: np.full(4, 50)})
    outputs = instance.run({"c": [False, True], "r": [False] * 2, "x": np.ones((2, 4))})
    assert outputs["y"].values[:, 0].tolist() == [50, 51]
    with pytest.raises(lusc.Error, match="are one state"):
        instance.set_state({"y/w": np.zeros(4), "y/old": np.full(4, 2)})


def test_it_takes_the_ram_of_the_form_with_a_merge(tmp_path):
    def ram(holding):
        path = tmp_path / "held.mlir"
        path.write_text(PROGRAM.format(holding).replace("<4x", "<4096x"))
        report = command("compile", path, "-o", tmp_path, "--no-blocks", status=0).out
        return next(line for line in report.splitlines() if line.startswith("RAM"))

    merged = "%same = lus.when not %c %w : !t %h = lus.merge %c %new %same : !t"
    assert ram(SHARED["result"]) == ram(f"{SAMPLED} %w = lus.fby %one %h : !t {merged}")
