"""Filters that take a sample a cycle."""

import numpy as np
from scipy import signal

import lusc
from benchmarks.speed.peers import Signal, faust
from benchmarks.speed.racing import SAMPLE_FOLDER, Peer, Row, Setting, race
from lusc.program import Program

SAMPLES = 2**17
TAPS = 64
SECTIONS = 8
COMBS = (1116, 1188, 1277, 1356, 1422, 1491, 1557, 1617)
ALLPASSES = (556, 441, 341, 225)

_FILTER = """
open filters;
const coefficients = 0.0;
node main(x: f32) returns (y: f32);
let
  y = {node}(x, coefficients);
tel
"""

_FAUST_REVERB = """*(0.015) <: {combs} :> {allpasses} with {{
  comb(n) = (+ : @(n - 1)) ~ (*(0.8) : + ~ *(0.2) : *(0.84)) : mem;
  allpass(n, x) = (x : (+ : @(n - 1)) ~ *(0.5) : mem) - x;
}}"""


def fir(setting: Setting) -> list[Row]:
    x, taps = noise(), np.asarray(signal.firwin(TAPS, 0.2), np.float32)
    taps *= np.linspace(0.5, 1.5, TAPS, dtype=np.float32)  # no symmetry for anyone to use
    ours = setting.instantiate(_filter("fir", taps))
    peers = [
        Peer("SciPy lfilter", lambda: signal.lfilter(taps, np.ones(1, np.float32), x), 3),
        Peer("SciPy oaconvolve", lambda: signal.oaconvolve(x, taps)[:SAMPLES], 3),
        *faust(setting, f"fi.fir(({', '.join(map(_number, taps))}))", x, 3),
    ]
    return race(setting, f"{TAPS}-tap FIR", SAMPLES, lambda: ours.run({"x": x})["y"].values, peers)


def biquads(setting: Setting) -> list[Row]:
    x, sections = noise(), _equalizer()
    ours = setting.instantiate(_filter("sos", sections))
    stages = (f"fi.tf2({', '.join(map(_number, np.delete(row, 3)))})" for row in sections)
    peers = [
        Peer("SciPy sosfilt", lambda: signal.sosfilt(sections, x), 2),
        *faust(setting, " : ".join(stages), x, 1),
    ]
    name = f"{SECTIONS} biquads"
    return race(setting, name, SAMPLES, lambda: ours.run({"x": x})["y"].values, peers)


def reverb(setting: Setting) -> list[Row]:
    """Eight damped combs side by side, then four all-pass filters."""
    x = noise()
    ours = setting.instantiate(lusc.load(SAMPLE_FOLDER / "reverb.lus"))
    process = _FAUST_REVERB.format(
        combs=", ".join(f"comb({n})" for n in COMBS),
        allpasses=" : ".join(f"allpass({n})" for n in ALLPASSES),
    )
    peers = faust(setting, process, x, 2)
    return race(setting, "reverb", SAMPLES, lambda: ours.run({"x": x})["y"].values, peers)


def fading(setting: Setting) -> list[Row]:
    """Left to itself, such a filter ends up circling among the subnormals."""
    sound = noise()
    silence = np.where(np.arange(SAMPLES) < 100, sound, np.float32(0))
    ours = setting.instantiate(_filter("sos", _equalizer()))
    on_sound = Peer("itself, on sound", lambda: ours.run({"x": sound}), 1 / 1.5, same_result=False)
    name = f"{SECTIONS} biquads, fading out"
    rows = race(setting, name, SAMPLES, lambda: ours.run({"x": silence}), [on_sound])
    assert np.finfo(np.float32).tiny / np.float32(4) > 0, "subnormals are still being flushed"
    return rows


def noise() -> Signal:
    return np.random.default_rng(0).standard_normal(SAMPLES, np.float32)


def _number(value: np.float32) -> str:
    return f"{value:.9e}"


def _equalizer() -> Signal:
    """Peaks and dips from 500 Hz to 16 kHz, at 48 kHz. No coefficient is 0, 1 or shared."""
    angles = 2 * np.pi * np.geomspace(500, 16_000, SECTIONS) / 48_000
    rows = []
    for number, angle in enumerate(angles):
        zero, pole = np.exp(-angle / np.array([3, 4] if number % 2 else [4, 3]) + 1j * angle)
        rows.append([*0.98 * np.poly([zero, zero.conj()]), *np.poly([pole, pole.conj()])])
    return np.array(rows, np.float32)


def _filter(node: str, coefficients: Signal) -> Program:
    """Loads a program that is one node of the library."""
    text = _FILTER.format(node=node)
    return lusc.loads(text, "filter.lus", constants={"coefficients": coefficients})
