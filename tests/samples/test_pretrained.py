"""Silero VAD and DTLN, unmodified, against ONNX Runtime over whole recordings.

DTLN needs LUSC_TEST_DATA to name a folder with dtln_1.onnx and dtln_2.onnx. A speech.wav there
takes the place of synthesized speech.
"""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from numpy.lib.stride_tricks import sliding_window_view

import lusc
from samples.models import fetch
from samples.recording import RATE, synthesize
from tests.cli import lusc as command
from tests.lusc.importers.onnx.harness import BACKENDS, session_of
from tests.support import ROOT, tool

SAMPLES = ROOT / "samples" / "models"
DATA = Path(os.environ["LUSC_TEST_DATA"]) if os.environ.get("LUSC_TEST_DATA") else None
DTLN_STATES = {
    "dtln_1": {"input_3": "tf_op_layer_stack_2"},
    "dtln_2": {"input_5": "tf_op_layer_stack_5"},
}
DTLN_LAG = 384


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("models")


@pytest.fixture(scope="module")
def silero(folder):
    try:
        model = fetch.silero()
    except fetch.Unreachable as problem:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(problem))
    options = "--shape input=1x576 --shape state=2x1x128 --fix sr=16000 --state state=stateN"
    command(
        "import",
        model,
        "-o",
        folder / "silero.mlir",
        "--name",
        "silero",
        *options.split(),
        status=0,
    )
    return session_of(model)


@pytest.fixture(scope="module")
def dtln(folder):
    if DATA is None or not (DATA / "dtln_1.onnx").exists():
        pytest.skip("LUSC_TEST_DATA names no folder with the DTLN models")
    for name, state in DTLN_STATES.items():
        lusc.import_model(DATA / f"{name}.onnx", folder / f"{name}.mlir", name=name, state=state)
    return [session_of(DATA / f"{name}.onnx") for name in DTLN_STATES]


@pytest.fixture(scope="module")
def spoken():
    tool("espeak-ng")
    return synthesize(use_espeak=True, noise_db=-70)


@pytest.fixture(scope="module")
def speech(request):
    if DATA and (DATA / "speech.wav").exists():
        samples = soundfile.read(DATA / "speech.wav", dtype="float32")[0]
    else:
        samples = request.getfixturevalue("spoken").samples
    return np.pad(samples, (0, -len(samples) % 512))


def program(folder, sample, *models):
    files = [folder / f"{model}.mlir" for model in models]
    return lusc.load(SAMPLES / f"{sample}.mlir", with_files=files)


def frames(samples, length, hop):
    return sliding_window_view(np.pad(samples, (length - hop, 0)), length)[::hop]


def probabilities(session, samples, rate=RATE):
    state, found = np.zeros((2, 1, 128), np.float32), []
    for frame in frames(samples, 576 * rate // RATE, 512 * rate // RATE):
        output, state = session.run(
            None, {"input": frame[None], "state": state, "sr": np.array(rate)}
        )
        found.append(output.item())
    return np.array(found)


def denoised(sessions, samples):
    (first, second), output = sessions, np.zeros(len(samples) + 512, np.float32)
    state_1 = state_2 = np.zeros((1, 2, 128, 2), np.float32)
    for n, frame in enumerate(frames(samples, 512, 128)):
        spectrum = np.fft.rfft(frame.astype(float))[None, None]
        mask, state_1 = first.run(
            None, {"input_2": np.float32(np.abs(spectrum)), "input_3": state_1}
        )
        masked = np.float32(np.fft.irfft(spectrum * mask))
        cleaned, state_2 = second.run(None, {"input_4": masked, "input_5": state_2})
        output[128 * n : 128 * n + 512] += cleaned[0, 0]
    return output[: len(samples)]


def with_noise(clean, decibels=5):
    noise = np.random.default_rng(0).normal(0, clean.std() / 10 ** (decibels / 20), len(clean))
    return np.float32(clean + noise)


def si_snr(estimate, clean):
    estimate, clean = estimate - estimate.mean(), clean - clean.mean()
    target = clean * (estimate @ clean) / (clean @ clean)
    return 10 * np.log10((target @ target) / np.sum((estimate - target) ** 2))


def test_the_glue_checks_without_the_models():
    command("check", "--strict", SAMPLES, status=0)


@pytest.mark.parametrize("backend", BACKENDS)
def test_silero_agrees_with_onnxruntime(folder, silero, speech, backend):
    vad = program(folder, "vad", "silero").instantiate("vad", backend)
    expected = probabilities(silero, speech)
    assert expected.min() < 0.1 and expected.max() > 0.9
    ours = vad.run({"x": speech.reshape(-1, 512)})["probability"].values
    np.testing.assert_allclose(ours, expected, rtol=0, atol=1e-4)


def test_silero_takes_its_other_branch_at_8_khz(silero, speech):
    options = {"shapes": {"input": (1, 288), "state": (2, 1, 128)}, "state": {"state": "stateN"}}
    vad = lusc.import_model(fetch.silero(), fixed={"sr": 8000}, **options).instantiate(
        backend="native"
    )
    ours = vad.run({"input": frames(speech[::2], 288, 256)[:, None]})["output"].values
    np.testing.assert_allclose(
        ours.ravel(), probabilities(silero, speech[::2], 8000), rtol=0, atol=1e-4
    )


def test_segments_are_the_utterances(folder, silero, spoken):
    # The recording stops in the middle of the second.
    (start, end), (second, _) = spoken.utterances
    soundfile.write(folder / "cut.wav", spoken.samples[: int((second + 1) * RATE)], RATE)
    script = [
        sys.executable,
        SAMPLES / "segments.py",
        folder / "silero.mlir",
        folder / "cut.wav",
    ]
    lines = subprocess.run(script, capture_output=True, text=True, check=True).stdout.splitlines()
    found = [[float(time) for time in line.split()] for line in lines]
    np.testing.assert_allclose(found, [(start, end), (second, second + 1)], rtol=0, atol=0.15)


def test_dtln_agrees_with_onnxruntime_and_gains_as_much(folder, dtln, speech):
    denoiser = program(folder, "denoise", *DTLN_STATES).instantiate("denoise", "native")
    for samples in (speech, with_noise(speech)):
        denoiser.reset()
        ours = denoiser.run({"x": samples.reshape(-1, 128)})["y"].values.ravel()
        theirs = denoised(dtln, samples)
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-4)
    before = si_snr(samples, speech)
    gains = [si_snr(y[DTLN_LAG:], speech[:-DTLN_LAG]) - before for y in (ours, theirs)]
    assert gains[0] == pytest.approx(gains[1], abs=0.01) and gains[0] > 3


def test_the_gated_denoiser_runs_during_speech_only(folder, silero, dtln, speech):
    noisy = with_noise(speech, 15)
    gated = program(folder, "gated_denoise", "silero", *DTLN_STATES)
    outputs = gated.instantiate("gated_denoise", "native").run({"x": noisy.reshape(-1, 128)})
    y, is_speech = outputs["y"].values, outputs["speech"].values
    assert 0.3 < is_speech.mean() < 0.9 and not y[~is_speech].any()
    late = np.pad(noisy, (1536, 0)).reshape(-1, 128)
    edges = np.flatnonzero(np.diff(is_speech, prepend=False, append=False))
    for start, end in edges.reshape(-1, 2):
        expected = denoised(dtln, late[start:end].ravel())
        np.testing.assert_allclose(y[start:end].ravel(), expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize("sample", ["vad", "denoise", "gated_denoise"])
def test_a_recording_at_another_rate_is_refused(tmp_path, sample):
    soundfile.write(wav := tmp_path / "fast.wav", np.zeros(480), 48_000)
    result = command("run", SAMPLES / f"{sample}.mlir", "--node", sample, "-i", wav, status=1)
    assert "is at 48000 Hz" in result.err and "needs %x at 16000 Hz" in result.err


def test_segments_refuses_another_rate_too(tmp_path):
    soundfile.write(wav := tmp_path / "fast.wav", np.zeros(480), 48_000)
    script = [sys.executable, SAMPLES / "segments.py", SAMPLES / "vad.mlir", wav]
    result = subprocess.run(script, capture_output=True, text=True, check=False)
    assert result.returncode and "is at 48000 Hz, not 16000" in result.stderr
