"""The fixed-point front end, against the real numbers that it stands for.

tests/lusc/importers/tflite/test_signal.py holds it to the bits of tflite-micro.
"""

import math
from dataclasses import replace

import numpy as np
import pytest

import lusc
from tests.lus.composites.running import Case, check, on_every_backend, results


def parts(bins, dtype):
    return np.round(np.stack([bins.real, bins.imag], -1)).astype(dtype)


def transform_cases(rng):
    for dtype, shape in (np.int16, [2, 120]), (np.int32, [16]):
        top = np.iinfo(dtype).max // 2
        x = rng.integers(-top, top, shape).astype(dtype)
        bins = parts(np.fft.rfft(x) / shape[-1], dtype)
        yield Case("fixed_rfft", [x], bins, tolerance=4)
        samples = np.fft.irfft(bins[..., 0] + 1j * bins[..., 1])
        yield Case("fixed_irfft", [bins], np.round(samples).astype(dtype), tolerance=4)


def bank_cases(rng):
    bands = [np.int16([1, 0, 3]), np.int16([3, 0, 2])]
    for bins, weights, wide in (np.uint32, np.int16, np.int64), (np.float32,) * 3:
        x = (rng.integers(0, 16, 6) * 2**28).astype(bins)
        w = rng.integers(-99, 99, 5).astype(weights)
        sums = np.array([x[1:4].astype(wide) @ w[:3], 0, x[3:5].astype(wide) @ w[3:]], wide)
        yield Case("filter_bank", [x.view(np.int32) if bins is np.uint32 else x, w, *bands], sums)


def cases():
    rng = np.random.default_rng(0)
    yield from transform_cases(rng)
    yield from bank_cases(rng)
    x = np.int16([[-32768, 32767, 100], [7, -7, 0]])
    halves = np.int16([4, 4, 1])
    windowed = np.int16([[-32768, 32767, 50], [14, -14, 0]])
    yield Case("fixed_window", [x, halves], windowed, {"shift": 1})
    yield Case("fixed_headroom", [x[1]], np.int32(12))
    yield Case("fixed_energy", [x[:, 1:]], np.int32([32767**2 + 100**2, 49]))

    wide = rng.integers(0, 2**62, 99) >> rng.integers(0, 62, 99)
    roots = [(math.isqrt(4 * int(n)) + 1) // 2 for n in wide]
    yield Case("fixed_sqrt", [wide], np.uint32(roots).view(np.int32))
    yield Case("fixed_sqrt", [np.int64(13)], np.int32(4))
    levels = np.int32([1, 2, 1000, 2**29])
    logarithms = np.round(64 * np.log(levels * 2.0)).astype(np.int16)
    yield Case("fixed_log", [levels], logarithms, {"shift": 1, "scale": 64}, tolerance=1)

    pair = [np.int32([100, 100]), np.int32([40, 800])]
    factors = {"gains": [4, 8], "decays": [12, 8], "bits": 4, "extra_bits": 1}
    yield Case("fixed_noise", pair, np.int32([80, 500]), factors)
    yield Case("fixed_noise", pair, np.int32([80, 200]), factors | {"clamp": True})
    yield Case("fixed_denoise", pair, np.int32([80, 25]), {"floor": 4096, "extra_bits": 1})
    gains = np.zeros(125, np.int16)
    gains[4 * 5 - 2 :][:3] = 40, 16, 64  # 40 is a quarter of the way from 2**5 to 2**6.
    gains[4 * 9 - 2] = 4096
    yield Case("fixed_pcan", [*pair, gains], np.int32([4800**2 >> 20, 99 * 64]))


@on_every_backend
def test_each_composite_computes_what_it_stands_for(backend):
    check(list(cases()), backend)


def test_mlir_rounds_the_transforms_as_we_do():
    some = list(transform_cases(np.random.default_rng(1)))
    ours = results(some, "reference")
    check([replace(c, expected=y, tolerance=0) for c, y in zip(some, ours, strict=True)], "mlir")


@pytest.mark.parametrize("backend", ["reference", "native"])
def test_a_band_beyond_the_bins_is_a_fault(backend):
    operands = [np.float32([1, 2]), np.float32([1, 1]), np.int16([1]), np.int16([2])]
    with pytest.raises(lusc.Error, match="out of range"):
        results([Case("filter_bank", operands, np.float32([0]))], backend)


@pytest.mark.parametrize(
    ("name", "shapes", "message"),
    [
        ("fixed_rfft", [[14]], "no prime factor above 5, not 14"),
        ("fixed_rfft", [[0]], "at least 4"),
        ("fixed_irfft", [[9]], "bins of two parts"),
        ("fixed_window", [[8], [4]], "a vector of 8 weights"),
        ("fixed_energy", [[8]], "a last axis of 2"),
        ("fixed_log", [[8]], r"takes elements of \(i32\)"),
        ("filter_bank", [[8]] * 4, "cannot weigh"),
    ],
)
def test_a_wrong_use_is_explained(name, shapes, message):
    case = Case(name, [np.zeros(shape, np.int16) for shape in shapes], np.int16([0]))
    with pytest.raises(lusc.Error, match=message):
        results([case], "reference")
