"""The part `rates`, against `scipy.signal.upfirdn` and NumPy."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import signal

from tests.lusc.lustre.library.bench import Bench, assert_close, hard_signal, on_both_backends
from tests.lusc.lustre.sources import program

TAPS = np.random.default_rng(3).standard_normal(23)
X = hard_signal(120, 2).copy()

# Each use, with its factors up and down and the samples that come at once.
RESAMPLERS = {
    "decimate<<1>>": (1, 1, None),
    "decimate<<3>>": (1, 3, None),
    "interpolate<<4>>": (4, 1, 4),
    "interpolate<<30>>": (30, 1, 30),
    "resample<<5, 3>>": (5, 3, 5),
    "resample<<4, 6>>": (4, 6, 4),
    "resample_down<<2, 3>>": (2, 3, None),
    "resample_down<<5, 8>>": (5, 8, None),
    "resample_down<<4, 6>>": (4, 6, None),
}
NAMES = {use: f"y{number}" for number, use in enumerate(RESAMPLERS)}


def bench(type, x):
    uses = {}
    for use, (_, _, count) in RESAMPLERS.items():
        rows = f"[{count}]" if count else ""
        clock = "" if use.startswith("interpolate") else f" when {NAMES[use]}_tick"
        uses[NAMES[use]] = (type + rows + clock, f"{use}(x, taps)")
    uses |= {
        "frames": (f"{type}[7] when hop", "frame<<7, 3>>(x)"),
        "added": (f"{type}[3]", "overlap_add<<3>>(window<<7>>(x))"),
        "whole": (f"{type}[5]", "overlap_add<<5>>(window<<5>>(x))"),
        "slid": (f"{type}[7]", "slide<<7>>(added)"),
        "samples": (type, "serialize(hop, frames[4:])"),
        "gaps": (type, "serialize(hop, frames[5:])"),
    }
    return Bench("rates", f"x: {type}", uses, {"x": x}, taps=TAPS)


BENCHES = {"scalar": bench("f32", X[:, 0]), "channels": bench("f32[2]", X)}
on_both_shapes = pytest.mark.parametrize("shape", BENCHES)


def windows(x, count):
    padded = np.concatenate([np.zeros((count - 1, *x.shape[1:])), x])
    return np.moveaxis(sliding_window_view(padded, count, axis=0), -1, 1)


@on_both_backends
@on_both_shapes
@pytest.mark.parametrize("use", RESAMPLERS)
def test_a_resampler_is_upfirdn(use, shape, backend):
    x = BENCHES[shape].inputs["x"]
    up, down, _ = RESAMPLERS[use]
    padded = np.concatenate([x, 0 * x])
    expected = signal.upfirdn(TAPS, padded, up, down, axis=0)[: len(x) * up // down]
    assert_close(BENCHES[shape].outputs(backend)[NAMES[use]].reshape(-1, *x.shape[1:]), expected)


@on_both_backends
@on_both_shapes
def test_frames_and_back_to_samples(shape, backend):
    x = BENCHES[shape].inputs["x"]
    out = BENCHES[shape].outputs(backend)
    assert out["hop"].tolist() == [False, False, True] * 40
    assert np.array_equal(out["frames"], windows(x, 7)[2::3])
    assert np.array_equal(out["samples"], windows(x, 3)[:, 0])
    gaps = windows(x, 2)[:, 0].copy()
    gaps[1::3] = gaps[0] = 0
    assert np.array_equal(out["gaps"], gaps)


@on_both_backends
@on_both_shapes
def test_overlap_add(shape, backend):
    x = BENCHES[shape].inputs["x"]
    out = BENCHES[shape].outputs(backend)
    total = np.zeros((3 * len(x) + 7, *x.shape[1:]))
    for number, frame in enumerate(windows(x, 7)):
        total[3 * number :][:7] += frame
    assert_close(np.concatenate(out["added"]), total[:-7])
    assert_close(out["slid"], windows(total[:-7], 7)[2::3])
    assert np.array_equal(out["whole"], windows(x, 5))


@pytest.mark.parametrize("target", ["sse2", "cortex-m4"])
def test_holding_a_frame_takes_one_copy_of_it(target):
    """A copy of the window's whole ring on every tick would need scratch memory."""
    source = """open rates; node main(x: f32) returns (y: f32);
        let y = serialize(frame<<256, 256>>(x)); tel"""
    held = program(source)
    assert held.compile(target=target).scratch_bytes < 256 * 4
    ramp = np.arange(1, 801, dtype="float32")
    late = held.instantiate().run({"x": ramp})["y"].values
    np.testing.assert_array_equal(late, np.maximum(ramp - 255, 0))


def test_resampling_keeps_no_count_that_it_does_not_use():
    source = """open rates; node main(x: f32) returns (c: bool; y: f32 when c);
        let (c, y) = resample_down<<2, 3>>(x, [1, 2, 3, 4]); tel"""
    # At most two samples, and a place in each of two periodic words.
    assert program(source).compile(target="cortex-m4").state_bytes <= 2 * 4 + 2 * 4
