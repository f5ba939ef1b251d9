"""The wake word detector: with a model that is generated here, and with okay_nabu."""

import os
from itertools import pairwise

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import lusc
from lusc.firmware import boards
from samples.models import fetch
from samples.recording import RATE
from samples.wake import detector, firmware
from samples.wake.__main__ import PHRASES
from samples.wake.speech import WAKE_WORD, speak
from tests.lusc.importers.tflite.harness import Sketch, run_micro
from tests.lusc.lustre.library.test_micro_features import classic_features
from tests.support import tool


def test_the_program_is_short():
    assert len(detector.PROGRAM.read_text().splitlines()) <= 40


def whistle_model():
    """Has okay_nabu's ports, and hears the band of 2 kHz stand above those around it."""
    m = Sketch()
    x = m.input([1, 3, 40], "int8", 0.1, -128)
    weights = np.zeros((3, 40))
    weights[:, [15, 20, 21, 26]] = [-100, 100, 100, -100]
    kernel = m.constant(weights.reshape(1, 120), "int8", 0.001, 0)
    bias = m.constant([-30_000], "int32", 0.0001, 0)
    logit = m.tensor([1, 1], "int8", 0.1, 0)
    m.op("FULLY_CONNECTED", [x, kernel, bias], logit, "FullyConnected")
    probability = m.op("LOGISTIC", [logit], m.tensor([1, 1], "int8", 1 / 256, -128))
    return m.finish(m.op("QUANTIZE", [probability], m.tensor([1, 1], "uint8", 1 / 256, 0)))


def whistles():
    """Heard; too soon after that; at another pitch; too short; heard. It ends inside a block."""
    signal = np.random.default_rng(0).normal(0, 3, 5 * RATE + 77)
    tones = [(0.5, 0.3, 2050), (1.2, 0.3, 2050), (2.2, 0.3, 700), (3, 0.04, 2050), (4, 0.3, 2050)]
    for start, seconds, hz in tones:
        time = np.arange(int(seconds * RATE)) / RATE
        signal[int(start * RATE) :][: len(time)] += 9000 * np.sin(2 * np.pi * hz * time)
    return signal.astype(np.int16)


def expected_firings(model, samples):
    """tflite-micro runs the front end and the model, and NumPy does the rest."""
    features = classic_features(sliding_window_view(samples, 480)[::160])
    steps = features[: len(features) // 3 * 3].reshape(-1, 1, 3, 40)
    [probabilities] = run_micro(model, [steps])
    means = np.convolve(probabilities.ravel() / 256, np.ones(5))[: len(steps)] / 5
    fired = []
    for step in np.flatnonzero(means > 0.85):
        if not fired or step - fired[-1] > 33:
            fired.append(step)
    return [799 + 480 * step for step in fired]


def joined(model, folder):
    lusc.import_model(model, name="model").save(folder / "model.mlir")
    return detector.load(folder / "model.mlir")


def on_board(program, target, samples, folder):
    tool(boards.COMPILER)
    tool(boards.EMULATOR)
    run = firmware.emulate(firmware.build(program, target, folder), target, samples)
    assert len(run.woke) == len(samples)
    return run


@pytest.fixture(scope="module")
def whistling(tmp_path_factory):
    model = whistle_model()
    expected = expected_firings(model, whistles())
    assert np.allclose(np.divide(expected, RATE), [0.65, 4.15], atol=0.05)
    return joined(model, tmp_path_factory.mktemp("model")), expected


def test_it_fires_on_this_machine(whistling):
    tool("cc")
    program, expected = whistling
    assert detector.firings(program, whistles()) == expected


@pytest.mark.parametrize("target", boards.BOARDS)
def test_it_fires_on_a_board(target, whistling, tmp_path):
    program, expected = whistling
    assert np.flatnonzero(on_board(program, target, whistles(), tmp_path).woke).tolist() == expected


@pytest.mark.skipif(not os.environ.get("LUSC_LONG"), reason="it downloads a model")
def test_okay_nabu_wakes_on_its_word_alone_and_fits_a_cortex_m4(tmp_path):
    tool("espeak-ng")
    model = fetch.wake_word("okay_nabu").read_bytes()
    samples, starts = speak(PHRASES)
    run = on_board(joined(model, tmp_path), "cortex-m4", samples, tmp_path)
    assert np.flatnonzero(run.woke).tolist() == expected_firings(model, samples)
    counts = [run.woke[start:end].sum() for start, end in pairwise([0, *starts, len(samples)])]
    assert counts == [0, *(phrase.text == WAKE_WORD for phrase in PHRASES)]
    assert run.flash <= 80_000
    assert run.ram <= 16_000
    assert run.instructions_a_second <= 9_000_000
