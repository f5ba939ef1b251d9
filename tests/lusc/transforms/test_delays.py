"""A delay that was moved through its window keeps its meaning and its name."""

import numpy as np

import lusc

COMB = """
node main(x: f32; r: bool) returns (y: f32);
var recent, old: f32[100];
let
  reset recent = window<<100>>(y); old = 2.0 fby recent; every r;
  y = x - old[0] + sum(old[97:99]) * 0.0;
tel
"""


def test_a_cycle_copies_no_window():
    (work,) = (
        lusc.loads(COMB.replace("100", "5000"), name="comb.lus").compile(target="portable").work
    )
    assert work.other_operations < 100


def test_its_state_can_be_read_and_set_by_name():
    program = lusc.loads(COMB, name="comb.lus")
    instances = [program.instantiate(backend=each) for each in ("native", "reference")]
    random = np.random.default_rng(0)
    for name in ("old", "recent", "old"):
        inputs = {"x": random.integers(9, size=150).astype(np.float32), "r": np.arange(150) == 120}
        rows = random.integers(9, size=100).astype(np.float32)
        np.testing.assert_equal(*(each.run(inputs)["y"].values for each in instances))
        np.testing.assert_equal(*(dict(each.state()) for each in instances))
        for each in instances:
            each.set_state({name: rows})
        np.testing.assert_equal(*(dict(each.state()) for each in instances))
