"""The log-mel front end, the resampler and the pitch shifter."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import signal

from samples.recording import RATE, synthesize
from tests.samples.models import mel_bank, spectra
from tests.samples.running import assert_close, load, on_both_backends, run


def tone(hz, count, rate=RATE):
    return (0.5 * np.sin(2 * np.pi * hz * np.arange(count) / rate)).astype(np.float32)


def voice(count):
    return synthesize(use_espeak=False).samples[RATE - 500 :][:count]


@on_both_backends
def test_log_mel(backend):
    x = voice(160 * 50)
    bank = mel_bank(40, np.fft.rfftfreq(400, 1 / RATE), 20, 8000)
    expected = np.log(np.abs(spectra(x, 400, 160)) ** 2 @ bank.T + 1e-6)
    assert_close(run("log_mel", backend, x=x.reshape(-1, 160))["features"], expected, 1e-4)


@on_both_backends
def test_resampler(backend):
    x = np.random.default_rng(0).normal(size=600).astype(np.float32)
    taps = 2 * signal.firwin(96, 0.3, window="hann", scale=False)
    out = run("resampler", backend, x=x)
    assert out["tick"].tolist() == [True, True, False] * 200
    assert_close(out["y"], signal.upfirdn(taps, x.astype(float), 2, 3)[:400])


def test_the_resampler_keeps_what_fits_and_drops_what_would_alias():
    def gain(hz):
        return run("resampler", "native", x=tone(hz, 4896, 48_000))["y"][64:].std() * 8**0.5

    assert gain(1000) == pytest.approx(1, abs=0.001) and gain(20_000) < 0.001


def vocoder(x, semitones):
    """In radians, and with the phase measured at the middle of each frame."""
    bins, hop, length = np.arange(513), 256, 1024
    centring, per_bin = (-1.0) ** bins, 2 * np.pi * hop / length
    y, last_phase, rotation = np.zeros(len(x) + length), np.zeros(513), np.zeros(513)
    for n, spectrum in enumerate(spectra(x, length, hop)):
        deviation = np.angle(np.exp(1j * (np.angle(spectrum) - last_phase - per_bin * bins)))
        last_phase = np.angle(spectrum)
        peak = bins - 2 + sliding_window_view(np.pad(np.abs(spectrum[1:-1]), 3), 5).argmax(1)
        shift = (bins + deviation / per_bin)[peak] * (2 ** (semitones[n] / 12) - 1)
        rotation = rotation[peak] + per_bin * shift
        target = bins + np.rint(shift).astype(int)
        kept = (target >= 0) & (target < 513)
        moved = np.zeros(513, complex)
        np.add.at(moved, target[kept], (spectrum * centring * np.exp(1j * rotation))[kept])
        grain = np.fft.irfft(moved * centring) * signal.get_window("hann", length) / 1.5
        y[n * hop :][:length] += grain
    return y[: len(x)]


def shift(backend, x, semitones, mute=False):
    hops = x.reshape(-1, 256)
    semitones, mute = (np.broadcast_to(v, len(hops)) for v in (np.float32(semitones), mute))
    return run("pitch_shifter", backend, x=hops, semitones=semitones, mute=mute)["y"].ravel()


@on_both_backends
def test_the_pitch_shifter_follows_its_controls(backend):
    x, semitones = voice(256 * 30), np.linspace(-5, 7, 30).astype(np.float32)
    mute = (np.arange(30) >= 14) & (np.arange(30) < 17)
    before = vocoder(x[: 256 * 14], semitones.astype(float))
    after = vocoder(x[256 * 17 :], semitones[17:].astype(float))
    actual = shift(backend, x, semitones, mute)
    assert_close(actual, np.concatenate([before, np.zeros(256 * 3), after]), 1e-4)
    assert not actual[256 * 14 : 256 * 17].any()


@pytest.mark.parametrize("rate", [RATE, 44_100])
@pytest.mark.parametrize("semitones", [-12, -5, -0.5, 1, 7, 12])
def test_a_tone_moves_by_the_interval(semitones, rate):
    y = shift("native", tone(440, 256 * 72, rate), semitones)[2048:]
    frequencies, powers = signal.periodogram(y, rate, "hann", 2**18)
    near = np.abs(frequencies / (440 * 2 ** (semitones / 12)) - 1) < 0.01
    assert near[powers.argmax()]
    assert y.std() == pytest.approx(0.5 / 2**0.5, rel=0.1)


def test_muting_stops_the_work():
    work = {work.clock: work for work in load("pitch_shifter").compile().work}
    assert work["base"].multiply_adds == 0 and work["base"].other_operations <= 256
    assert work["base on not mute"].other_operations > 10_000


def test_no_shift_is_only_a_delay():
    x = voice(256 * 40)
    assert_close(shift("native", x, 0)[768:], x[:-768])
