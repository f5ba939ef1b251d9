"""Blocks through periodic clocks, resets, ports on subclocks and long delays."""

import numpy as np
import pytest
from scipy import signal

from tests.lusc.transforms.blocks.racing import (
    assert_like_the_interpreter,
    load,
    run_in_pieces,
    takes_blocks,
)

CYCLES = 1100
CUTS = [301, 302]
HEAD = """
open filters; open rates;
const h = [f32((i * 7) mod 5 - 2) for i in 0 .. 23];
"""
NODES = {
    "a counter for a clock": """(t: bool; y: f32 when t); var n: int;
        let n = 2 fby (if n = 4 then 0 else n + 1); t = n = 1; y = h @ (window<<24>>(x) when t); tel""",
    "two rates, and back up": """(y: f32); var a: bool; b: bool when a; u: f32 when a; v: f32 when b;
        let (a, u) = decimate<<2>>(x, h); (b, v) = decimate<<3>>(u, h);
        y = fir(merge(a; merge(b; v; 0.0); 1.0), h); tel""",
    "a hold after a prefix": """(y: f32); var t: bool;
        let t = periodic("000(10110)"); y = current fir(x when t, h); tel""",
    "feedback on a periodic clock": """(t: bool; y: f32 when t); var u: f32 when t;
        let (t, u) = decimate<<4>>(x, h); y = max(u, (0.0 fby y) - 1.0); tel""",
    "feedback across two clocks": """(y: f32); var t: bool; u: f32 when t;
        let (t, u) = decimate<<4>>(x, h); y = merge(t; u; ((0.0 fby y) - 1.0) when not t); tel""",
    "an output that an input clocks": """(t: bool; y: f32 when t);
        let t = c; y = fir(x, h) when t; tel""",
    "an input's clock within a periodic one": """(t: bool; k: bool when t; y: f32 when k); var u: f32 when t;
        let (t, u) = decimate<<2>>(x, h); k = c when t; y = (u when k) + (0.0 fby (u when k)); tel""",
    "a reset of a decimator": """(t: bool; y: f32 when t);
        let (t, y) = (restart decimate<<3>> every r)(x, h); tel""",
    "a reset of lines": """(y: f32); var u: f32;
        let reset u = comb<<40>>(x, -1.0); y = delay<<7>>(u) + (2.0 fby u); every r; tel""",
    "lines of several lengths": """(y: f32);
        let y = comb<<3>>(comb<<32>>(comb<<47>>(comb<<300>>(x, -1.0), 1.0), -1.0), -1.0); tel""",
    "a line of rows": """(y: f32[2]); let y = comb<<70>>([x, 2.0 * x], [1.0, -1.0]); tel""",
    "taps of a window": """(y: f32); var w: f32[300];
        let w = window<<300>>(0.0 fby (x - w[0])); y = w[1] + w[299] + w[280] + h @ w[100:124]; tel""",
    "a delay after its window": """(y: f32); var old: f32[200];
        let old = 1.0 fby window<<200>>(y); y = x - old[0]; tel""",
    "a delay after a filter's window": """(y: f32); let y = h @ (1.0 fby window<<24>>(x)); tel""",
}  # fmt: skip


def inputs(seed=0):
    random = np.random.default_rng(seed)
    return {
        "x": random.integers(-9, 9, CYCLES).astype(np.float32),
        "c": random.random(CYCLES) < 0.4,
        "r": np.isin(np.arange(CYCLES), [130, 800]),
    }


def program_of(name):
    return load(f"{HEAD} node main(x: f32; c, r: bool) returns {NODES[name]}")


@pytest.mark.parametrize("name", NODES)
def test_blocks_give_the_results_and_the_state_of_the_interpreter(name):
    native, reference = assert_like_the_interpreter(program_of(name), inputs(), CUTS)
    snapshots = native.snapshot(), reference.snapshot()
    reference.restore(snapshots[0])
    native.restore(snapshots[1])
    more = {name: values[:300] for name, values in inputs(1).items()}
    np.testing.assert_equal(*(run_in_pieces(each, more) for each in (native, reference)))


def test_inputs_on_subclocks():
    text = f"""{HEAD} node main(c: bool; u: f32 when c; x: f32) returns (y: f32);
        let y = fir(merge(c; u; x when not c), h); tel"""
    given = inputs()
    sampled = {"c": given["c"], "u": (inputs(1)["x"], given["c"]), "x": given["x"]}
    assert_like_the_interpreter(load(text), sampled, CUTS)


@pytest.mark.parametrize(
    ("call", "row", "up", "down"),
    [("decimate<<4>>", "", 1, 4), ("resample<<3, 2>>", "[3]", 3, 2), ("resample_down<<5, 7>>", "", 5, 7)],
)  # fmt: skip
def test_resamplers_agree_with_scipy_and_with_single_steps(call, row, up, down):
    random = np.random.default_rng(up)
    taps, x = (random.normal(size=size).astype(np.float32) for size in (96, 1400))
    text = f"""open rates; const h: f32[96] = 0.0^96;
        node main(x: f32) returns (t: bool; y: f32{row} when t); let (t, y) = {call}(x, h); tel"""
    program = load(text, h=taps)
    assert takes_blocks(program)
    instance = program.instantiate("main", "native")
    in_blocks = run_in_pieces(instance, {"x": x}, [5])
    instance.reset()
    np.testing.assert_equal(in_blocks, run_in_pieces(instance, {"x": x}, range(50, 1400, 50)))
    expected = signal.upfirdn(taps.astype(float), x, up, down)[: 1400 * up // down]
    np.testing.assert_allclose(in_blocks["y"][0].ravel(), expected, atol=2e-5, rtol=0)


def test_a_reset_reaches_a_filter_that_runs_as_a_matrix():
    text = """open filters; node main(x: f32; r: bool) returns (y: f32);
        let y = (restart sos every r)(x, f32(low_pass<<4>>(0.1, 1.0))); tel"""
    program = load(text)
    assert takes_blocks(program)
    x = np.random.default_rng(0).normal(size=CYCLES).astype(np.float32)
    y = program.instantiate("main", "native").run({"x": x, "r": inputs()["r"]})["y"].values
    sections = signal.butter(8, 0.2, output="sos")
    expected = np.concatenate([signal.sosfilt(sections, part) for part in np.split(x, [130, 800])])
    np.testing.assert_allclose(y, expected, atol=1e-5, rtol=0)
