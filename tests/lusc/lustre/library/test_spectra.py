"""The floating-point nodes of the part `spectra`, against SciPy, NumPy and closed forms."""

import numpy as np
import pytest
from scipy import fft, signal

from tests.lusc.lustre.library.bench import Bench, assert_close, hard_signal, on_both_backends
from tests.lusc.lustre.sources import blamed, program

PLAIN = ["boxcar", "bartlett", "triang", "cosine", "hann", "hamming", "blackman"]
PLAIN += ["blackmanharris", "nuttall", "flattop"]
SHAPED = [("tukey", 0.3), ("tukey", 0.0), ("tukey", 1.5), ("gaussian", 2.5), ("kaiser", 8.6)]
WINDOWS = [*((name,) for name in PLAIN), *SHAPED, ("kaiser", 600.0)]


@pytest.mark.parametrize("length", [1, 2, 9, 16])
def test_windows_are_those_of_scipy(length):
    calls = [f"{name}<<{length}>>({', '.join(map(str, rest))})" for name, *rest in WINDOWS]
    source = f"""open spectra; const table = [{", ".join(calls)}];
        node main() returns (w: real[{len(calls)}, {length}]); let w = table; tel"""
    rows = program(source).instantiate(backend="reference").step({})["w"]
    for row, window in zip(rows, WINDOWS, strict=True):
        expected = signal.get_window(window, length)
        np.testing.assert_allclose(row, expected, rtol=1e-11, atol=1e-14, err_msg=str(window))


def spectra(x, taper, hop):
    """The frames start from zeros. Time comes first, then the bins, then any channels."""
    padded = np.concatenate([np.zeros((len(taper) - hop, *x.shape[1:])), x])
    frames = np.lib.stride_tricks.sliding_window_view(padded, len(taper), axis=0)[::hop]
    return np.moveaxis(np.fft.rfft(frames * taper), -1, 1)


def triangles(bands, length, rate, low, high):
    def mel(hz):
        return 2595 * np.log10(1 + hz / 700)

    corners = np.linspace(mel(low), mel(high), bands + 2)
    bins = mel(np.fft.rfftfreq(length, 1 / rate))
    return np.array([np.interp(bins, corners[n : n + 3], [0, 1, 0]) for n in range(bands)])


X = hard_signal(480, 2).copy()
SOURCE = """
    open spectra;
    node analysis<<type T>>(x: T) returns (a: bool; bins: complex<T>[33] when a; y: T[16] when a;
                                           b: bool; odd: complex<T>[13] when b; z: T[10] when b);
    let
      (a, bins) = stft<<16>>(x, hann<<64>>());
      y = istft<<16>>(bins, hann<<64>>());
      (b, odd) = stft<<10>>(x, kaiser<<25>>(5.0));
      z = istft<<10>>(odd, kaiser<<25>>(5.0));
    tel
    node main(x: {T}) returns (a: bool; bins: {Z}[33] when a; y: {T}[16] when a;
                               b: bool; odd: {Z}[13] when b; z: {T}[10] when b);
    let (a, bins, y, b, odd, z) = analysis(x); tel
"""


@on_both_backends
@pytest.mark.parametrize(
    ("types", "x"),
    [({"T": "f32", "Z": "complex<f32>"}, X[:, 0]), ({"T": "real[2]", "Z": "complex<f64>[2]"}, X)],
)
def test_the_transform_and_its_inverse(types, x, backend):
    tolerance = 1e-5 if x.ndim == 1 else 1e-13
    x = x if x.ndim == 1 else np.float64(x)
    outputs = program(SOURCE.format(**types)).instantiate(backend=backend).run({"x": x})
    for bins, samples, taper, hop in [
        ("bins", "y", signal.get_window("hann", 64), 16),
        ("odd", "z", signal.get_window(("kaiser", 5), 25), 10),
    ]:
        assert_close(outputs[bins].values, spectra(x, taper, hop), tolerance)
        late = np.concatenate([np.zeros((len(taper) - hop, *x.shape[1:])), x])[: len(x)]
        assert_close(outputs[samples].values.reshape(x.shape), late, tolerance)


BINS = np.complex64(spectra(hard_signal(4000, 2), signal.get_window("hann", 400), 160))
POWER = np.abs(np.complex128(BINS)) ** 2
ENERGY = np.einsum("mk,tk...->tm...", triangles(24, 400, 16000, 60, 7600), POWER)
MEL = "<<24>>(power_spectrum({}), 16000, 60, 7600)"
FEATURES = Bench(
    "spectra",
    "z: complex<f32>[201, 2]",
    {
        "power": ("f32[201, 2]", "power_spectrum(z)"),
        "energy": ("f32[24, 2]", "mel" + MEL.format("z")),
        "levels": ("f32[24]", "log_mel" + MEL.format("z[:, 0]")),
        "cepstrum": ("f32[13, 2]", "mfcc<<13>>(log_mel" + MEL.format("z") + ")"),
        "normal": ("f32[24, 2]", "pcen(energy, 0.025, 0.98, 2.0, 0.5)"),
        "taps": ("real[11]", "symmetric(hamming<<10>>())"),
        "bank": ("real[5, 16]", "mel_bank<<5, 31>>(8000, 0, 4000)"),
    },
    {"z": BINS},
)


@on_both_backends
def test_features(backend):
    outputs = FEATURES.outputs(backend)
    levels = np.log(ENERGY + 1e-6)
    start = 0.975 * ENERGY[:1]
    mean, _ = signal.lfilter([0.025], [1, -0.975], ENERGY, axis=0, zi=start)
    np.testing.assert_allclose(outputs["power"], POWER, rtol=1e-5, atol=1e-30)
    np.testing.assert_allclose(outputs["energy"], ENERGY, rtol=1e-5, atol=1e-30)
    assert_close(outputs["levels"], levels[..., 0])
    assert_close(outputs["cepstrum"], fft.dct(levels, norm="ortho", axis=1)[:, :13])
    assert_close(outputs["normal"], np.sqrt(ENERGY / (1e-6 + mean) ** 0.98 + 2) - np.sqrt(2))
    assert_close(outputs["taps"][0], signal.windows.hamming(11), 1e-14)
    assert_close(outputs["bank"][0], triangles(5, 31, 8000, 0, 4000), 1e-13)


def test_a_mel_bank_costs_what_it_holds():
    source = """open spectra; node main(power: f32[257]) returns (y: f32[40]);
        let y = log_mel<<40>>(power, 16000, 125, 7500); tel"""
    held = np.count_nonzero(triangles(40, 512, 16000, 125, 7500))
    for target in ("cortex-m4", "cortex-m55", "portable"):
        code = program(source).compile(target=target)
        assert 4 * held <= code.constant_bytes < 5.5 * held
        assert code.work[0].multiply_adds < 1.5 * held


@pytest.mark.parametrize(
    "call",
    [
        "istft<<8>>(z, hann<<8>>())",
        "istft<<9>>(z, boxcar<<8>>())",
        "mel<<8>>(abs(z), 16000, 0, 9000)",
        "mel<<8>>(abs(z), 16000, 500, 500)",
        "mfcc<<8>>(abs(z))",
        "power_spectrum(abs(z))",
    ],
)
def test_a_use_that_makes_no_sense_is_refused_where_it_stands(call):
    source = f"open spectra; node main(z: complex<f32>[5]) returns (y: f32[8]); let y = {call}; tel"
    assert blamed(source) == [("type", call)]


@pytest.mark.parametrize("call", ["mel<<4>>(p, 16000, 60, 7600)", "log_mel<<4>>(p, 8000, 0, 4000)"])
def test_a_single_bin_has_no_mel_bands(call):
    source = f"open spectra; node main(p: f32[1]) returns (y: f32[4]); let y = {call}; tel"
    assert blamed(source) == [("type", call)]
