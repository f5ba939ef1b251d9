"""Filters with clocks, long delays, long responses or integers, as Lustre's library has them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import signal

import lusc
from benchmarks.speed.filters import ALLPASSES, COMBS, SAMPLES, noise
from benchmarks.speed.peers import faust
from benchmarks.speed.racing import Peer, Row, Setting, race

SPREAD = 23
"""By so many samples each of Freeverb's right lines is longer than its left one."""

_FREEVERB = """
node lowpass_comb<<N>>(x: f32) returns (y: f32);
let
  y = damped_comb<<N>>(x, 0.84, 0.2);
tel

node diffuser<<N>>(x: f32) returns (y: f32);
var held: f32;
let
  held = delay<<N>>(x + 0.5 * held);
  y = held - x;
tel

node side<<Spread>>(x: f32) returns (y: f32);
const combs = {combs}; diffusers = {allpasses};
var echoes: f32;
let
  echoes = sum([lowpass_comb<<combs[i] + Spread>>(x) for i in 0 .. 7]);
  y = fold z = echoes for i in 0 .. 3 do diffuser<<diffusers[i] + Spread>>(z);
tel

node main(x, right: f32) returns (y, z: f32);
var mono, a, b: f32;
let
  mono = 0.015 * (x + right);
  a = side<<0>>(mono);
  b = side<<{spread}>>(mono);
  y = 0.9 * a + 0.1 * b + 0.5 * x;
  z = 0.9 * b + 0.1 * a + 0.5 * right;
tel
"""

_FAUST_FREEVERB = r"""\(x, right).(0.015 * (x + right) <: side(0), side({spread}) : mix(x, right))
with {{
  comb(n) = (+ : @(n - 1)) ~ (*(0.8) : + ~ *(0.2) : *(0.84)) : mem;
  diffuser(n, x) = (x : (+ : @(n - 1)) ~ *(0.5) : mem) - x;
  side(spread) = _ <: {combs} :> {allpasses};
  mix(x, right, a, b) = 0.9 * a + 0.1 * b + 0.5 * x, 0.9 * b + 0.1 * a + 0.5 * right;
}}"""


def freeverb(setting: Setting) -> list[Row]:
    """In stereo: sixteen damped combs and eight all-pass filters."""
    x = np.stack([noise(), noise()[::-1]])
    text = _FREEVERB.format(combs=list(COMBS), allpasses=list(ALLPASSES), spread=SPREAD)
    ours = _runner(setting, text, {"x": x[0], "right": x[1]}, "y")
    process = _FAUST_FREEVERB.format(
        combs=", ".join(f"comb({n} + spread)" for n in COMBS),
        allpasses=" : ".join(f"diffuser({n} + spread)" for n in ALLPASSES),
        spread=SPREAD,
    )
    return race(setting, "Freeverb", SAMPLES, ours, faust(setting, process, x, 2))


def decimator(setting: Setting) -> list[Row]:
    x, taps = noise(), _taps(96)
    text = """node main(x: f32) returns (tick: bool; y: f32 when tick);
        let (tick, y) = decimate<<4>>(x, taps); tel"""
    peer = Peer("SciPy upfirdn", lambda: signal.upfirdn(taps, x, 1, 4)[: SAMPLES // 4], 5)
    ours = _runner(setting, text, {"x": x}, "y", taps)
    return race(setting, "96 taps, decimating by 4", SAMPLES, ours, [peer])


def long_fir(setting: Setting) -> list[Row]:
    x, taps = noise(), _taps(6000)
    text = "node main(x: f32) returns (y: f32); let y = fir(x, taps); tel"
    peer = Peer("SciPy oaconvolve", lambda: signal.oaconvolve(x, taps)[:SAMPLES], 1.5)
    rows = race(
        setting, "6,000-tap FIR", SAMPLES, _runner(setting, text, {"x": x}, "y", taps), [peer]
    )
    by_fft, direct = (
        _runner(setting, text, {"x": x[:8192]}, "y", taps, blocks=False, fast_convolution=each)
        for each in (True, False)
    )
    peer = Peer("itself, without FFT", direct)
    return rows + race(setting, "6,000-tap FIR, in single steps", 8192, by_fft, [peer])


def q15_fir(setting: Setting) -> list[Row]:
    x, taps = np.int16(noise() * 4096), np.int16(_taps(64) * 32768)
    text = """node main(x: {0}) returns (y: {1});
        let y = {1}(reverse(taps)) @ {1}(window<<64>>(x)); tel"""
    ours = _runner(setting, text.format("int16", "int32"), {"x": x}, "y", taps)
    floats = _runner(
        setting, text.format("f32", "f32"), {"x": np.float32(x)}, "y", np.float32(taps)
    )
    return race(setting, "64-tap Q15 FIR", SAMPLES, ours, [Peer("itself, in f32", floats, 0.8)])


def comb(setting: Setting) -> list[Row]:
    text = "node main(x: f32) returns (y: f32); let y = x + 0.7 * {}[0]; tel"
    last, first = (
        _runner(setting, text.format(line), {"x": noise()}, "y")
        for line in ("(0.0 fby window<<1500>>(y))", "window<<1500>>(0.0 fby y)")
    )
    peer = Peer("itself, with the fby first", first, 0.7)
    return race(setting, "comb, with a fby after its window", SAMPLES, last, [peer])


def _taps(count: int) -> Any:
    """A low-pass filter, with no symmetry for anyone to use."""
    return np.float32(signal.firwin(count, 0.2) * np.linspace(0.5, 1.5, count))


def _runner(
    setting: Setting,
    text: str,
    inputs: dict[str, Any],
    output: str,
    taps: Any = None,
    **options: Any,
) -> Callable[[], Any]:
    head = "open filters; open rates;"
    if taps is not None:
        type = "f32" if taps.dtype.kind == "f" else taps.dtype.name
        head += f" const taps: {type}[{len(taps)}] = (0 : {type})^{len(taps)};"
    constants = {} if taps is None else {"taps": taps}
    program = lusc.loads(head + text, name="effect.lus", constants=constants)
    instance = program.instantiate("main", "native", **{"blocks": setting.blocks, **options})
    return lambda: instance.run(inputs)[output].values
