import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from safetensors.numpy import load_file
from scipy import signal
from scipy.special import expit

from samples.recording import RATE, synthesize
from tests.samples.models import mel_bank, spectra
from tests.samples.running import SAMPLES, assert_close, load, run
from tests.support import tool


def excess_over_noise(x):
    filtered = signal.lfilter(*signal.butter(2, 120, "highpass", fs=RATE), x.astype(float))
    bank = mel_bank(12, np.fft.rfftfreq(256, 1 / RATE), 150, 4000)
    levels = 10 * np.log10(np.abs(spectra(filtered, 256, 160)) ** 2 @ bank.T + 1e-4)
    noise, excess = levels[0], []
    for level in levels:
        excess.append(np.maximum(level - noise, 0))
        noise = np.minimum(0.95 * noise + 0.05 * level, noise + 0.05)
    return np.array(excess)


def decisions(excess):
    loud, active = [False] * 30, [False]
    for mean in excess.mean(1):
        loud.append(mean > (4 if loud[-1] else 7))
        active.append(any(loud[-30:]) if active[-1] else all(loud[-4:]))
    return np.array(active[1:])


def voices(excess, active):
    weights, h = load_file(SAMPLES / "data/speech_gate.safetensors"), np.zeros(8)
    for features, is_active in zip(excess, active, strict=True):
        (xr, xz, xn), (hr, hz, hn) = (
            np.split(weights[key] @ v, 3) for key, v in (("input", features), ("recurrent", h))
        )
        z = expit(xz + hz)
        h = ((1 - z) * np.tanh(xn + expit(xr + hr) * hn) + z * h) * is_active
        if is_active:
            yield h


def check_against_numpy(x, backend):
    excess = excess_over_noise(x)
    active = decisions(excess)
    speech = np.concatenate([np.zeros(159, bool), active.repeat(160)])[: len(x)]
    steps = np.zeros(len(x) + 1)
    for n, is_open in enumerate(speech):
        steps[n + 1] = min(steps[n] + 1, 64) if is_open else max(steps[n] - 1, 0)
    out = run("speech_gate", backend, x=x)
    assert out["active"].tolist() == active.tolist()
    assert np.array_equal(out["speech"], speech)
    assert_close(out["y"], x * steps[1:] / 64, 1e-7)
    assert_close(out["voice"], list(voices(excess, active)), 1e-3)
    return speech


def segments(speech):
    return np.flatnonzero(np.diff(speech, prepend=False, append=False)).reshape(-1, 2) / RATE


def assert_marks(speech, utterances):
    """It may open a little late, and stays open through its release of 0.3 s."""
    found = segments(speech)
    assert len(found) == len(utterances), found
    lateness = found - utterances
    assert (lateness > 0).all() and (lateness < [0.3, 0.4]).all(), found


def test_agrees_with_numpy_natively():
    recording = synthesize(use_espeak=False)
    assert_marks(check_against_numpy(recording.samples, "native"), recording.utterances)


def test_agrees_with_numpy_in_the_interpreter():
    """Two short bursts, so that the layer is reset once."""
    x = synthesize(use_espeak=False).samples
    burst = x[RATE - 6000 : RATE + 2000]
    assert len(segments(check_against_numpy(np.tile(burst, 2)[3000:], "reference"))) == 2


@pytest.mark.parametrize("noise_db", [-90, -50, -35])
@pytest.mark.parametrize("volume", [0.25, 2])
def test_finds_synthesized_speech_in_noise(noise_db, volume):
    tool("espeak-ng")
    x, utterances = synthesize(use_espeak=True, noise_db=noise_db, seed=1)
    assert_marks(run("speech_gate", "native", x=volume * x)["speech"], utterances)


def test_steady_noise_and_clicks_are_no_speech():
    noise = np.random.default_rng(0).normal(size=20 * RATE)
    rumble = signal.lfilter([0.01], [1, -0.98], noise)
    clicks = 0.001 * noise + 0.9 * (np.arange(len(noise)) % 7001 == 7000)
    for x in (0.1 * noise, rumble, clicks, 0 * noise + 0.5):
        assert not run("speech_gate", "native", x=np.float32(x))["speech"].any()


def test_fits_a_small_microcontroller():
    generated = load("speech_gate").compile(target="cortex-m4")
    assert generated.ram_bytes <= 8 * 1024 and generated.constant_bytes <= 16 * 1024


def test_agrees_with_numpy_on_a_real_recording():
    """`speech.wav` holds two readings, and digital silence around them."""
    path = Path(os.environ.get("LUSC_TEST_DATA", ""), "speech.wav")
    if "LUSC_TEST_DATA" not in os.environ or not path.exists():
        pytest.skip("LUSC_TEST_DATA names no folder with speech.wav")
    x, _ = soundfile.read(path, dtype="float32")
    sounding = np.convolve(x != 0, np.ones(160), "same") > 0
    assert_marks(check_against_numpy(x, "native"), segments(sounding))


@pytest.mark.parametrize("voice", ["espeak-ng", "plain"])
def test_the_demo_shows_both_utterances(voice, tmp_path):
    folder = tmp_path / "bin"
    folder.mkdir()
    for program in ["cc", "as", "ld"] + ["espeak-ng"] * (voice == "espeak-ng"):
        (folder / program).symlink_to(tool(program))
    command = [sys.executable, SAMPLES / "demo.py", tmp_path]
    environment = os.environ | {"PATH": str(folder), "CC": "cc"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    [found] = (line for line in done.stdout.splitlines() if line.startswith("Found"))
    assert found.count(" to ") == 2
    assert not soundfile.read(tmp_path / "gated.wav")[0][:RATE].any()
