"""The fixed-point front end and the functions that it is made of, against tflite-micro."""

import os
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from samples.recording import synthesize
from tests.lusc.importers.tflite.harness import Sketch, run_micro, schema
from tests.lusc.importers.tflite.test_signal import loud_and_soft, signal
from tests.lusc.lustre.library.bench import on_both_backends
from tests.lusc.lustre.sources import blamed, program


def hard_frames(length):
    """Speech, noise at every level, the extremes, and clipped tones."""
    speech = (synthesize(use_espeak=False).samples * 2**15).astype("int16")
    spoken = speech[14_000:][: 30 * length].reshape(-1, length)
    phases = np.outer(np.linspace(0.01, 3, 10), np.arange(length))
    tones = np.clip(40000 * np.sin(phases), -(2**15), 2**15 - 1).astype("int16")
    noise = loud_and_soft(np.random.default_rng(0), [length], "int16")
    return np.concatenate([spoken, noise, tones])


def bank_tables(bands, length, rate, low, high, rounded):
    """Between each two corners, a bin's weight in the falling triangle and in the rising one."""
    mels = np.log1p(np.fft.rfftfreq(length, 1 / rate) / 700)
    corners = np.linspace(np.log1p(low / 700), np.log1p(high / 700), bands + 2)
    runs = [np.flatnonzero((a < mels) & (mels <= b)) for a, b in pairwise(corners)]
    falling = [
        (b - mels[run]) / (b - a) for run, (a, b) in zip(runs, pairwise(corners), strict=True)
    ]
    falling = np.concatenate(falling)
    widths = [len(run) for run in runs]
    firsts = np.cumsum([0, *widths[:-1]])
    return (
        rounded(4096 * falling),
        rounded(4096 * (1 - falling)),
        runs[0][0] + firsts,
        firsts,
        widths,
    )


def gain_table(bits):
    def gain(noise):
        return round(2**21 * (noise / 2**bits + 80) ** -0.95)

    table = [gain(0), gain(1)]
    for octave in 2 ** np.arange(1, 32):
        start, middle, end = (gain(octave * n) for n in (1, 1.5, 2))
        slope = 4 * (middle - start) - (end - start)
        table += [start, slope, end - start - slope, 0]
    return table[:-1]


def front_end(samples, length, bands, *range_hz, is_classic=False):
    """The Signal ops as tflite-micro's example sets them up, or with `microfrontend`'s tables."""
    m = Sketch()
    lost_bits = length.bit_length() - 7
    x = m.input([samples], "int16", None)
    hann = np.round(4096 * np.sin(np.pi * (np.arange(samples) + 0.5) / samples) ** 2)
    hann[17] += is_classic  # It is 53.49995, which single precision takes for a tie.
    [x] = signal(m, "Window", [x, m.constant(hann, "int16")], ([samples], "int16"), shift=12)
    x, places = signal(m, "FftAutoScale", [x], ([samples], "int16"), ([], "int32"))
    options = {"T": schema.TensorType.INT16, "fft_length": length}
    [x] = signal(m, "Rfft", [x], ([length + 2], "int16"), **options)
    bins = length // 2 + 1
    [x] = signal(m, "Energy", [x], ([bins], "uint32"), start_index=0, end_index=bins)
    tables = bank_tables(bands, length, *range_hz, np.round if is_classic else np.floor)
    tables = [m.constant(table, "int16") for table in tables]
    [x] = signal(m, "FilterBank", [x, *tables], ([bands], "uint64"), num_channels=bands)
    channels = [bands], "uint32"
    [x] = signal(m, "FilterBankSquareRoot", [x, places], channels)
    options = {
        "num_channels": bands,
        "smoothing": 409,
        "one_minus_smoothing": 2**14 - 409,
        "alternate_smoothing": 983,
        "alternate_one_minus_smoothing": 2**14 - 983,
        "smoothing_bits": 10,
        "min_signal_remaining": 819,
        "clamping": False,
        "spectral_subtraction_bits": 14,
    }
    x, noise = signal(m, "FilterBankSpectralSubtraction", [x], channels, channels, **options)
    gains = m.constant(gain_table(10 - lost_bits), "int16")
    [x] = signal(m, "PCAN", [x, noise, gains], channels, snr_shift=9 - lost_bits)
    options = {"input_correction_bits": lost_bits, "output_scale": 64}
    return m.finish(*signal(m, "FilterBankLog", [x], ([bands], "int16"), **options))


def classic_features(frames):
    """As pymicro-wakeword scales and quantizes the levels."""
    [levels] = run_micro(front_end(480, 512, 40, 16000, 125, 7500, is_classic=True), [frames])
    return np.int8(np.minimum(np.round(levels / 25.6 / np.float32(26 / 255)) - 128, 127))


def run(call, result, frames, backend="native"):
    source = f"""open spectra; node main(x: int16[{frames.shape[1]}]) returns (y: {result});
        let y = {call}; tel"""
    return program(source).instantiate(backend=backend).run({"x": frames})["y"].values


@on_both_backends
def test_features_are_the_levels_of_tflite_micro_in_8_bits(backend):
    frames = hard_frames(480)
    [levels] = run_micro(front_end(480, 512, 40, 16000, 125, 7500), [frames])
    expected = np.clip(np.floor(levels / 666 * 256 + 0.5) - 128, -128, 127)
    assert len(np.unique(expected)) > 100  # The frames do not just saturate it.
    np.testing.assert_array_equal(run("micro_features(x)", "int8[40]", frames, backend), expected)


def test_classic_features():
    frames = hard_frames(480)
    ours = run("micro_features_classic(x)", "int8[40]", frames, "reference")
    np.testing.assert_array_equal(ours, classic_features(frames))


def test_levels_at_another_size():
    frames = hard_frames(256)
    [levels] = run_micro(front_end(256, 256, 13, 8000, 100, 3800), [frames])
    ours = run("micro_levels<<13>>(x, 8000, 100, 3800)", "int16[13]", frames, "reference")
    np.testing.assert_array_equal(ours, levels)


def test_features_are_those_of_the_published_model():
    path = Path(os.environ.get("LUSC_TEST_DATA", ""), "tflite", "audio_preprocessor.tflite")
    if not path.exists():
        pytest.skip("LUSC_TEST_DATA has no audio_preprocessor.tflite")
    frames = hard_frames(480)
    [expected] = run_micro(path.read_bytes(), [frames[:, None]])
    np.testing.assert_array_equal(run("micro_features(x)", "int8[40]", frames), expected)


@pytest.mark.parametrize(
    ("call", "blame"),
    [
        ("fixed_log(int(n))", "int(n)"),
        ("fixed_log(n, shift = 40)", None),
        ("fixed_log(n, shift = 0.5)", None),
        ("fixed_log(n, shift = n[0])", "n"),
        ("fixed_log(n, n)", None),
        ("fixed_rfft(int16(n))", None),
        ("filter_bank(n, [int16(n)])", "[int16(n)]"),
        ("filter_bank(n, [[1, 2]])", None),
    ],
)
def test_a_wrong_call_is_an_error_at_its_place(call, blame):
    source = f"node main(n: uint32[7]) returns (y: int16[7]); let y = {call}; tel"
    assert blamed(source) == [("type", blame or call)]
