"""The samples that are written in Lustre, against NumPy, SciPy and plain Python."""

import re
import shlex
import shutil

import numpy as np
import pytest
import soundfile
from scipy import signal

from tests import cli
from tests.samples.running import COMMANDS, SAMPLES, assert_close, load, on_both_backends, run
from tests.support import tool

NAMES = sorted(path.stem for path in SAMPLES.glob("*.lus"))


def noise(count, seed=0):
    return np.random.default_rng(seed).standard_normal(count, np.float32)


@pytest.mark.parametrize("name", NAMES)
def test_it_checks_without_a_warning(name):
    assert not load(name).diagnostics


@pytest.mark.parametrize("name", [name for name in NAMES if name not in COMMANDS])
def test_its_command_in_the_index_runs(name, tmp_path, monkeypatch):
    tool("cc")
    index = (SAMPLES / "README.md").read_text()
    [command] = re.findall(rf"(?m)^lusc run samples/{name}\.lus .*", index)
    shutil.copytree(SAMPLES, tmp_path / "samples")
    monkeypatch.chdir(tmp_path)
    for file in re.findall(r"--input \w+=(\S+\.wav)", command):
        soundfile.write(file, noise(2000) / 8, int(load(name).interface().rate or 16_000))
    cli.lusc(*shlex.split(command)[1:], status=0)


def heater_by_hand(cycles):
    off, idle, active, fault = range(4)
    now, ticks, cool, drive = off, 0, 0, 0.0
    for power, start, stop, hot, ack, error in cycles:
        ticks += 1
        cool = 1 if hot else cool + 1
        drive = drive + 0.125 * error if now == active else 0.0
        yield now, drive
        exits = {
            off: [(power, idle)],
            idle: [(hot, fault), (not power, off), (start and ticks >= 5, active)],
            active: [(hot, fault), (not power, off), (stop or ticks >= 20, idle)],
            fault: [(ack and cool >= 10, off)],
        }
        target = next((target for holds, target in exits[now] if holds), None)
        if target is not None:
            now, ticks, cool = target, 0, 0


@on_both_backends
def test_heater(backend):
    random = np.random.default_rng(0)
    shares = {"power": 0.98, "start": 0.4, "stop": 0.03, "hot": 0.02, "ack": 0.5}
    inputs = {label: random.random(1500) < share for label, share in shares.items()}
    inputs["error"] = noise(1500)
    now, drive = zip(*heater_by_hand(zip(*inputs.values(), strict=True)), strict=True)
    out = run("heater", backend, **inputs)
    assert out["now"].tolist() == list(now) and len(set(now)) == 4
    assert_close(out["drive"], drive)


@on_both_backends
def test_echo(backend):
    far = noise(600)
    mic = np.float32(signal.lfilter([0, 0.5, 0, -0.25], 1, far))
    recent, weights, expected = np.zeros(256), np.zeros(256), []
    for played, heard in zip(far, mic, strict=True):
        recent = np.append(recent[1:], played)
        expected.append(heard - weights @ recent)
        weights = weights + 0.5 * expected[-1] / (recent @ recent + 0.001) * recent
    assert_close(run("echo", backend, far=far, mic=mic)["clean"], expected, 1e-4)


@on_both_backends
def test_reverb(backend):
    def polynomial(terms):
        coefficients = np.zeros(max(terms) + 1)
        coefficients[list(terms)] = list(terms.values())
        return coefficients

    x = noise(3400)
    y = sum(
        signal.lfilter(
            polynomial({n: 1, n + 1: -0.2}), polynomial({0: 1, 1: -0.2, n: -0.84 * 0.8}), 0.015 * x
        )
        for n in (1116, 1188, 1277, 1356, 1422, 1491, 1557, 1617)
    )
    for n in (556, 441, 341, 225):
        y = signal.lfilter(polynomial({n: 1}), polynomial({0: 1, n: -0.5}), y) - y
    assert_close(run("reverb", backend, x=x)["y"], y)


@on_both_backends
def test_spectra(backend):
    x = noise(3 * 160 * 4)
    slow = np.concatenate([np.zeros(240), x.reshape(-1, 3).mean(axis=1)])
    frames = np.lib.stride_tricks.sliding_window_view(slow, 400)[::160]
    expected = np.abs(np.fft.rfft(frames * signal.get_window("hann", 400))) ** 2
    assert_close(run("spectra", backend, x=x)["power"], expected, 1e-3)
