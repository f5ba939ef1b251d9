"""The part `fixed`, against Python's unbounded integers."""

import numpy as np
import pytest
from scipy import signal

from tests.lusc.lustre.library.bench import Bench, assert_close, hard_signal, on_both_backends

RANDOM = np.random.default_rng(5)
SECTIONS = np.array([signal.butter(2, 0.1, kind, output="sos")[0] for kind in ("high", "low")])


def saturated(x, bits):
    return np.clip(x, -(2**bits), 2**bits - 1)


def rounded(x, shift):
    return (x + (1 << shift >> 1)) >> shift


def samples(bits):
    """Every pair of extremes, a full-scale square wave, and noise."""
    ends = [-(2**bits), 1 - 2**bits, -1, 0, 1, 2 ** (bits - 1), 2**bits - 1]
    square = np.repeat([[ends[0], ends[-1]], [ends[-1], ends[0]]] * 2, 12, axis=0)
    pairs = [(a, b) for a in ends for b in ends]
    return np.concatenate([pairs, square, RANDOM.integers(ends[0], ends[-1], (60, 2))])


def fir(x, taps, bits):
    return saturated(rounded(np.convolve(x, np.array(taps, object))[: len(x)], bits), bits)


def sos(x, sections, bits):
    for b0, b1, b2, a0, a1, a2 in sections.tolist():
        dropped = 2 * (sum(map(abs, (b0, b1, b2, a1, a2))) >= 2**32)
        xs, ys = [0, 0, *x], [0, 0]
        for n in range(2, len(xs)):
            terms = [b0 * xs[n], b1 * xs[n - 1], b2 * xs[n - 2], -a1 * ys[-1], -a2 * ys[-2]]
            total = rounded(sum(t >> dropped for t in terms), a0.bit_length() - 1 - dropped)
            ys.append(min(max(total, -(2**bits)), 2**bits - 1))
        x = ys[2:]
    return x


class Format:
    """Runs each node on two channels, `x`, and on the first alone."""

    def __init__(self, bits):
        one = 2**bits
        q = f"q{bits}"
        soft = [one // 2, -one // 3, one // 2, 7, one // 5]
        loud = [-one, -one, one - 1, -one, -one, -one, 12345]
        sections = np.int64(np.round(SECTIONS * one / 2))
        self.meanings = {
            "q_add(x, y)": lambda x, y: saturated(x + y, bits),
            "q_sub(x, y)": lambda x, y: saturated(x - y, bits),
            "q_mul(x, y)": lambda x, y: saturated(rounded(x * y, bits), bits),
            "q_neg(x)": lambda x, y: saturated(-x, bits),
            "q_abs(x)": lambda x, y: saturated(abs(x), bits),
            f"to_{q}(from_{q}(x) * 1.5)": lambda x, y: saturated(
                np.round(np.float64(x) * 1.5), bits
            ),
            f"fir_{q}(x, soft)": lambda x, y: fir(x, soft, bits),
            f"fir_{q}(x, loud)": lambda x, y: fir(x, loud, bits),
            f"sos_{q}(x, sections)": lambda x, y: sos(x, sections, bits),
        }
        if bits == 15:
            self.meanings["q31_to_q15(q15_to_q31(x))"] = lambda x, y: x
        else:
            self.meanings["q15_to_q31(q31_to_q15(x))"] = lambda x, y: (
                saturated(rounded(x, 16), 15) << 16
            )
        self.x = samples(bits)
        uses = {}
        for number, use in enumerate(self.meanings):
            uses[f"both{number}"] = (f"{q}[2]", use.replace("y)", "reverse(x))"))
            uses[f"first{number}"] = (q, use.replace("(x", "(x[0]").replace("y)", "x[1])"))
        inputs = {"x": self.x}
        self.bench = Bench(
            "fixed", f"x: {q}[2]", uses, inputs, soft=soft, loud=loud, sections=sections
        )


FORMATS = {bits: Format(bits) for bits in (15, 31)}
USES = [(bits, use) for bits, format in FORMATS.items() for use in format.meanings]


@on_both_backends
@pytest.mark.parametrize(("bits", "use"), USES)
def test_it_rounds_and_saturates_as_it_says(bits, use, backend):
    format = FORMATS[bits]
    number = list(format.meanings).index(use)
    x, y = format.x.astype(object).T
    out = format.bench.outputs(backend)
    meaning = format.meanings[use]
    assert out[f"first{number}"].tolist() == list(meaning(x, y))
    assert out[f"both{number}"].T.tolist() == [list(meaning(x, y)), list(meaning(y, x))]


@pytest.mark.parametrize(("bits", "tolerance"), [(15, 5e-3), (31, 1e-7)])
def test_sections_are_in_scipys_layout(bits, tolerance):
    x = np.int64(np.float64(hard_signal(200, 2)) / 20 * 2**bits)
    number = list(FORMATS[bits].meanings).index(f"sos_q{bits}(x, sections)")
    y = FORMATS[bits].bench.run("native", {"x": x})[f"both{number}"]
    assert_close(y, signal.sosfilt(SECTIONS, x, axis=0), tolerance)


REALS = np.float32([-np.inf, -1e9, -40, -0.375, -0.125, 0, 0.125, 0.375, 0.6, 31, 64, 1e30])
QUANTIZERS = Bench(
    "fixed",
    "x: f32",
    {
        "signed": ("int8", "quantize<<int8>>(x, 0.25, 3)"),
        "unsigned": ("uint8[2]", "quantize<<uint8>>(x^2, [0.25, 0.5], [3, 128])"),
        "back": ("f32", "dequantize<<f32>>(signed, 0.25, 3)"),
        "both_back": ("real[2]", "dequantize(unsigned, [0.25, 0.5], [3, 128])"),
        "of_nan": ("q15", "to_q15(x * 0.0 / 0.0)"),
    },
    {"x": REALS},
)


@on_both_backends
def test_quantize_and_dequantize(backend):
    out = QUANTIZERS.outputs(backend)
    signed = np.clip(np.round(REALS / 0.25) + 3, -128, 127)
    unsigned = np.clip(np.round(REALS[:, None] / [0.25, 0.5]) + np.array([3, 128]), 0, 255)
    assert out["signed"].tolist() == signed.tolist()
    assert out["unsigned"].tolist() == unsigned.tolist()
    assert out["back"].tolist() == ((signed - 3) * 0.25).tolist()
    assert out["both_back"].tolist() == ((unsigned - [3, 128]) * [0.25, 0.5]).tolist()
    assert not out["of_nan"].any()
