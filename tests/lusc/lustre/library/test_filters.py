"""The part `filters`, against SciPy and NumPy."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import signal

from tests.lusc.lustre.library.bench import Bench, assert_close, hard_signal, on_both_backends

TAPS = np.random.default_rng(1).standard_normal(9)
SECTIONS = signal.cheby1(6, 1, 0.3, output="sos")
B, A = [0.5, -1.0, 0.25], [2.0, -1.0, 0.5]
X = hard_signal(240, 2, 2).copy()
TICKS = np.float32(np.linspace(-1, 7, len(X)))


def filtered(b, a):
    return lambda x: signal.lfilter(b, a, x, axis=0)


def by_sections(sections):
    return lambda x: signal.sosfilt(sections, x, axis=0)


def moving(count, reduce, before=0.0):
    def apply(x):
        padded = np.concatenate([np.full((count - 1, *x.shape[1:]), before), x])
        return reduce(sliding_window_view(padded, count, axis=0), axis=-1)

    return apply


def rms(x, axis):
    return np.sqrt(np.mean(x * x, axis))


def by_channel(function):
    return lambda x: np.apply_along_axis(function, 0, x)


@by_channel
def delayed(x):
    time = np.arange(len(x))
    return np.interp(time - np.clip(TICKS, 0, 6), np.append(-1, time), np.append(0, x))


@by_channel
def adapted(x):
    recent, weights, errors = np.zeros(5), np.zeros(5), []
    for sample, desired in zip(x, signal.lfilter(TAPS, 1, x), strict=True):
        recent = np.append(sample, recent[:-1])
        errors.append(desired - weights @ recent)
        weights = weights + 0.5 * errors[-1] * recent / (recent @ recent + 0.1)
    return errors


USES = {
    "fir(x, taps)": filtered(TAPS, 1),
    "fir(x, [2.0])": filtered([2], 1),
    "fir(x, taps[:3])": filtered(TAPS[:3], 1),
    "biquad(x, b, a)": filtered(B, A),
    "sos(x, sections)": by_sections(SECTIONS),
    "sos(x, f32(low_pass<<2>>(900.0, 8000.0)))": by_sections(
        signal.butter(4, 900, fs=8000, output="sos")
    ),
    "sos(x, f32(high_pass<<1>>(900.0, 8000.0)))": filtered(*signal.butter(2, 900, "high", fs=8000)),
    "one_pole(x, 0.9)": filtered([0.1], [1, -0.9]),
    "dc_blocker(x, 0.95)": filtered([1, -1], [1, -0.95]),
    "comb<<3>>(x, 0.7)": filtered([1], [1, 0, 0, -0.7]),
    "damped_comb<<3>>(x, 0.5, 0.2)": filtered([0, 0, 0, 1, -0.2], [1, -0.2, 0, -0.5 * 0.8]),
    "allpass<<3>>(x, 0.6)": filtered([-0.6, 0, 0, 1], [1, 0, 0, -0.6]),
    "fractional_delay<<6>>(x, ticks)": delayed,
    "moving_sum<<1>>(x)": moving(1, np.sum),
    "moving_mean<<7>>(x)": moving(7, np.mean),
    "moving_mean<<70>>(x)": moving(70, np.mean),
    "moving_mean<<150>>(x)": moving(150, np.mean),
    "moving_rms<<37>>(x)": moving(37, rms),
    "moving_max<<1>>(x)": moving(1, np.max),
    "moving_max<<11>>(x - 20.0)": lambda x: moving(11, np.max, -np.inf)(x - 20),
    "nlms<<5>>(x, fir(x, taps), 0.5, 0.1)": adapted,
}
NAMES = {use: f"y{number}" for number, use in enumerate(USES)}


def bench(type, x):
    outputs = {name: (type, use) for use, name in NAMES.items()}
    constants = {"taps": TAPS, "sections": SECTIONS, "b": B, "a": A}
    inputs = {"x": x, "ticks": TICKS}
    return Bench("filters", f"x: {type}; ticks: f32", outputs, inputs, **constants)


BENCHES = {"scalar": bench("f32", X[:, 0, 0]), "channels": bench("f32[2, 2]", X)}


@on_both_backends
@pytest.mark.parametrize("shape", BENCHES)
@pytest.mark.parametrize("use", USES)
def test_a_filter_is_scipys(use, shape, backend):
    expected = USES[use](np.float64(BENCHES[shape].inputs["x"]))
    assert_close(BENCHES[shape].outputs(backend)[NAMES[use]], expected)


def test_moving_statistics_do_not_drift_and_forget_what_has_left():
    x = 1000 + np.random.default_rng(2).standard_normal(1_000_000, np.float32)
    x[[500, 600, -400]] = [np.nan, np.inf, 1e15]
    x[-300:] = 0.001
    out = BENCHES["scalar"].run("native", {"x": x, "ticks": np.zeros_like(x)})
    for use in ("moving_mean<<150>>(x)", "moving_rms<<37>>(x)", "moving_max<<11>>(x - 20.0)"):
        expected = USES[use](np.float64(x[-2000:]))
        np.testing.assert_allclose(out[NAMES[use]][-1000:], expected[-1000:], rtol=1e-6)
