"""Blocks against single steps, both measured against SciPy in `longdouble`."""

import numpy as np
import pytest
from scipy import signal

import lusc
from tests.lusc.transforms.blocks.filters import cascade
from tests.lusc.transforms.blocks.test_blocks import has_block

CYCLES = 20_000
HUM = 0.125
"""As a share of half the sample rate."""
BLOCKER = [1, -1], [1, -0.995]
HIGH_PASS = signal.butter(2, 0.2, "high")
NOTCH = signal.iirnotch(HUM, 2)
LOW_PASS = [("transposed", row[:3], row[3:]) for row in signal.butter(8, 0.2, output="sos")]


def signals():
    time = np.arange(CYCLES)
    noise = np.random.default_rng(0).normal(0, 2, CYCLES).round()
    hum = np.sin(np.pi * HUM * time)
    return {
        "24-bit counts": 8e6 + noise,
        "pascals": 101_325 + noise / 7,
        "a constant": np.full(CYCLES, 0.7),
        "a ramp": 100 * time + noise,
        "an exact ramp": 1.0 * time,
        "a sawtooth": 1.0 * (time % 4096),
        "pure hum": 1000 * hum,
        "pure hum on an offset": 2048 + 1000 * hum,
        "a pure highest tone": 1000 * (-1) ** time,
        "loud hum": (1e6 * hum).round() + noise,
        "hum": 100 * hum + noise,
        "a loud highest tone": 1e6 * (-1) ** time + noise,
        "a highest tone": 50 * (-1) ** time + noise,
    }


def both_ways(text):
    return [lusc.loads(text).instantiate(backend="native", blocks=each) for each in (True, False)]


def respond(instance, x):
    instance.reset()
    return instance.run({"x": x})["y0"].values


FILTERS = {
    "DC blocker": ("f32", ("df1", *BLOCKER)),
    "DC blocker in f64": ("f64", ("df1", *BLOCKER)),
    "transposed DC blocker": ("f32", ("transposed", *BLOCKER)),
    "high-pass in direct form I": ("f32", ("df1", *HIGH_PASS)),
    "notch in direct form II": ("f64", ("df2", *NOTCH)),
    "lattice notch": ("f32", ("lattice", *NOTCH)),
    "state-variable high-pass": ("f32", ("state_variable", 0.3, 1.0, "high")),
    "what a smoother leaves": ("f32", ("smoother", 0.01, "high")),
    "what a quick smoother leaves": ("f32", ("smoother", 0.0243, "high")),
    "third difference first": ("f32", ("fir", [1, -3, 3, -1]), ("transposed", *NOTCH)),
    "pre-emphasis first": ("f32", ("fir", [1, -0.999]), ("transposed", *NOTCH)),
    "difference last": ("f32", ("transposed", *NOTCH), ("fir", [1, -1])),
    "low-pass cascade": ("f32", *LOW_PASS),
    "low-pass cascade in f64": ("f64", *LOW_PASS),
    "narrow low-pass cascade": (
        "f32",
        *[("df1", row[:3], row[3:]) for row in signal.butter(8, 0.033, output="sos")],
    ),
    "window after a slow pole": ("f32", ("smoother", 1e-3), ("window", [1] * 8 + [-1] * 8)),
}


@pytest.mark.skipif(np.finfo(np.longdouble).eps > 1e-18, reason="no wider float to compare with")
@pytest.mark.parametrize("name", FILTERS)
def test_blocks_have_at_most_16_times_the_error_of_steps(name):
    text, exact = cascade(*FILTERS[name])
    instances = both_ways(text)
    for kind, x in signals().items():
        x = x.astype({"f32": np.float32, "f64": np.float64}[FILTERS[name][0]])
        settled = slice(CYCLES // 2, None)
        expected = exact(x)[settled]
        in_blocks, in_steps = (
            abs(respond(each, x)[settled] - expected).max() for each in instances
        )
        assert in_blocks <= 16 * in_steps, kind


@pytest.mark.parametrize("name", ["DC blocker", "transposed DC blocker", "lattice notch"])
def test_a_filter_that_rejects_something_still_gets_a_block(name):
    assert has_block(cascade(*FILTERS[name])[0])


def test_a_filter_that_passes_its_signal_is_not_stepped():
    x = np.random.default_rng(1).normal(size=1024).astype(np.float32)
    in_blocks, in_steps = (respond(each, x) for each in both_ways(cascade("f32", *LOW_PASS)[0]))
    assert (in_blocks != in_steps).reshape(4, 256).any(axis=1).all()


def test_a_filter_that_would_round_much_more_gets_no_block():
    assert not has_block(cascade("f32", ("df2", *signal.butter(2, 0.003, "high")))[0])


@pytest.mark.parametrize(
    ("type", "taps"), [("f32", 9), ("f32", 24), ("f32", 64), ("f32", 203), ("f64", 37)]
)
def test_a_fir_gives_the_bits_of_single_steps(type, taps):
    random = np.random.default_rng(taps)
    text, _ = cascade(type, ("window", random.normal(size=taps)))
    assert has_block(text)
    x = random.normal(size=1024).astype(np.float32)
    np.testing.assert_array_equal(*(respond(each, x) for each in both_ways(text)))
