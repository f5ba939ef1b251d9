"""A `lus.delay` stores each value once, and its ring reads the same on every back end."""

import numpy as np
import pytest

import lusc


def line(ticks, type, init="%zero", more=""):
    zero = "dense<0.0>" if "tensor" in type else "0.0"
    return lusc.loads(f"""
    lus.node @main(%x: {type}, %n: i32, %r: i1) -> (%y: {type}) {{
      %zero = arith.constant {zero} : {type}
      %y = lus.delay {ticks} {init} %x {more} : {type}
      lus.yield(%y : {type})
    }}""")


@pytest.mark.parametrize(("type", "size"), [("f32", 4), ("tensor<3xf32>", 12)])
@pytest.mark.parametrize(("init", "more"), [("%zero", ""), ("%x", "by %n every %r")])
def test_nothing_but_the_ring_grows_with_the_length(type, size, init, more):
    code = line(100_000, type, init, more).compile()
    assert 0 < code.ram_bytes - 100_000 * size < 200
    assert code.constant_bytes < 200


@pytest.mark.parametrize("backends", [("native", "reference"), ("reference", "native")])
@pytest.mark.parametrize("init", ["%zero", "%x"])
def test_a_snapshot_holds_the_ring_at_any_position(backends, init):
    program = line(4, "tensor<2xf32>", init, "by %n")
    running, restored = (program.instantiate(backend=each) for each in backends)
    x = np.arange(1, 25, dtype=np.float32).reshape(12, 2)
    start = x[0] if init == "%x" else [0, 0]
    for tick in range(12):
        late = 1 + tick * 3 % 4
        inputs = {"x": x[tick], "n": late, "r": False}
        restored.restore(running.snapshot())
        for instance in (running, restored):
            wanted = x[tick - late] if tick >= late else start
            np.testing.assert_array_equal(instance.step(inputs)["y"], wanted)
        assert restored.snapshot() == running.snapshot()
