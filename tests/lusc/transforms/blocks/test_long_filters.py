"""FIR filters by FFT, against exact sums and against the direct form."""

from functools import cache

import numpy as np
import pytest
from scipy import signal

from tests.lusc.codegen.rig import HOST
from tests.lusc.transforms.blocks.racing import load, run_in_pieces, takes_blocks
from tests.lusc.transforms.blocks.test_accuracy import signals
from tests.machines import compile_for, run

LENGTH = 1100
CYCLES = 5000
TAPS = signal.firwin(LENGTH, [0.3, 0.5], pass_zero=False).astype(np.float32)
ECHOES = np.float32(np.isin(np.arange(LENGTH), [3, 700, LENGTH - 1]))
NOISE = np.random.default_rng(0).normal(size=CYCLES).astype(np.float32)


@cache
def built(echoes=False, **options):
    text = f"""open filters; const h: f32[{LENGTH}] = 0.0^{LENGTH};
        node main(x: f32; r: bool) returns (y: f32); let y = (restart fir every r)(x, h); tel"""
    return load(text, h=ECHOES if echoes else TAPS).instantiate("main", "native", **options)


def respond(x, cuts=(), resets=(), **options):
    instance = built(**options)
    instance.reset()
    return go_on(instance, x, cuts, resets)


def go_on(instance, x, cuts=(), resets=()):
    inputs = {"x": x, "r": np.isin(np.arange(len(x)), resets)}
    return run_in_pieces(instance, inputs, cuts)["y"][0]


def exact(x, taps=TAPS):
    return np.convolve(x.astype(float), taps.astype(float))[: len(x)]


@pytest.mark.parametrize("blocks", [True, False])
def test_it_has_no_more_error_than_the_direct_form(blocks):
    for kind, x in signals().items():
        x = x[-CYCLES:].astype(np.float32)
        by_fft, direct = (
            abs(y - exact(x))[LENGTH:].max()
            for y in (respond(x, [700], blocks=blocks), respond(x, fast_convolution=False))
        )
        assert by_fft <= direct, kind


def test_the_switch_turns_it_off():
    assert (respond(NOISE, blocks=True) != respond(NOISE, fast_convolution=False)).any()


@pytest.mark.parametrize("blocks", [True, False])
@pytest.mark.parametrize("poison", [np.nan, np.inf, 1e30])
def test_a_bad_sample_reaches_only_its_own_window(poison, blocks):
    x = NOISE.copy()
    x[1500] = poison
    y, direct = respond(x, blocks=blocks), respond(x, fast_convolution=False)
    reached = np.arange(1500, 1500 + LENGTH)
    np.testing.assert_allclose(y[reached], exact(x)[reached], rtol=1e-6)
    by_fft, in_order = (
        abs(np.delete(each, reached) - np.delete(exact(x), reached)) for each in (y, direct)
    )
    assert by_fft.max() <= 2 * in_order.max()


@pytest.mark.parametrize("blocks", [True, False])
def test_silence_stays_silent(blocks):
    x = np.where((np.arange(CYCLES) - 900).astype(np.uint32) < 400, NOISE, 0)
    y = respond(x, blocks=blocks)
    assert not y[:900].any() and not y[1300 + LENGTH - 1 :].any()
    np.testing.assert_allclose(y, exact(x), rtol=1e-6, atol=1e-12)


def test_without_blocks_cuts_change_no_bit():
    cut = respond(NOISE, [1, 255, 256, 3000], blocks=False)
    np.testing.assert_array_equal(cut, respond(NOISE, blocks=False))


def test_without_blocks_a_restore_changes_no_bit():
    """Sums of two samples often lie halfway between two floats, where any noise would decide."""
    instance = built(echoes=True, blocks=False)
    x = NOISE * np.float32(np.where(np.arange(CYCLES) % 2500 < 1200, 1, 1e-20))
    pieces = []
    for piece in np.split(x, [777, 1500, 3001]):
        pieces.append(go_on(instance, piece))
        instance.restore(instance.snapshot())
    np.testing.assert_allclose(np.concatenate(pieces), exact(x, ECHOES), rtol=6e-8)
    instance.reset()
    assert np.concatenate(pieces).tobytes() == go_on(instance, x).tobytes()


def test_a_reset_forgets_the_spectra():
    expected = np.concatenate([exact(part) for part in np.split(NOISE, [1700, 1703])])
    y = respond(NOISE, resets=[1700, 1703], blocks=True)
    np.testing.assert_allclose(y, expected, rtol=1e-6, atol=1e-12)


@pytest.mark.parametrize("first", [{"blocks": True}, {"fast_convolution": False}])
def test_a_snapshot_holds_all_that_is_needed(first):
    respond(NOISE[:1777], **first)
    saved = built(**first).snapshot()
    for then in [{"blocks": True}, {"fast_convolution": False}]:
        respond(NOISE[::-1].copy(), **then)
        built(**then).restore(saved)
        y = go_on(built(**then), NOISE[1777:])
        np.testing.assert_allclose(y, exact(NOISE)[1777:], atol=1e-6)
    respond(NOISE[:1777], **first)
    built(**first).restore(saved)
    np.testing.assert_array_equal(
        go_on(built(**first), NOISE[1777:]), respond(NOISE, **first)[1777:]
    )


def test_blocks_resume_after_a_restore_and_after_one_filters_reset():
    text = f"""open filters; const h: f32[{LENGTH}] = 0.0^{LENGTH};
        node main(x: f32; r: bool) returns (c: bool; y: f32 when c; z: f32);
        let c = periodic("(1000)"); y = fir(x, h) when c; z = (restart fir every r)(x, h); tel"""
    instance = load(text, h=ECHOES).instantiate("main", "native")
    go_on(instance, NOISE[:1001])
    instance.restore(instance.snapshot())
    y = go_on(instance, NOISE[1001:], resets=[7])
    expected = exact(NOISE, ECHOES)[1004::4]
    np.testing.assert_allclose(y, expected, rtol=6e-8)
    assert (y != np.float32(expected))[250:].any(), "only a block rounds a tie the other way"


def test_channels_of_the_signal_or_of_the_taps():
    taps = np.random.default_rng(1).normal(size=(2, LENGTH)).astype(np.float32)
    text = f"""open filters; const h: f32[2, {LENGTH}] = (0.0^{LENGTH})^2;
        node main(x: f32[3]) returns (y: f32[3]; z: f32[2]);
        let y = fir(x, h[0]); z = h @ window<<{LENGTH}>>(x[0]); tel"""
    x = NOISE[:4500].reshape(-1, 3)
    results = load(text, h=taps).instantiate("main", "native").run({"x": x})
    expected = {
        "y": [exact(channel, taps[0]) for channel in x.T],
        "z": [exact(x[:, 0], each[::-1]) for each in taps],
    }
    for name, channels in expected.items():
        np.testing.assert_allclose(results[name].values.T, channels, rtol=2e-7, atol=1e-10)


def test_a_reversed_window_is_read_where_it_lies():
    text = f"""const h: f32[{LENGTH}] = 0.0^{LENGTH}; const g = [i * i - 40 for i in 0 .. 19];
        node main(x: f32; n: int16) returns (y: f32; c: bool; z: int when c);
        let
          y = h @ reverse(window<<{LENGTH}>>(x));
          c = periodic("(100)");
          z = sum(g * int(reverse(window<<20>>(n)) when c));
        tel"""
    program = load(text, h=TAPS)
    assert takes_blocks(program)
    n = np.int16(NOISE * 5000)
    results = program.instantiate("main", "native").run({"x": NOISE, "n": n})
    np.testing.assert_allclose(results["y"].values, exact(NOISE), rtol=2e-7, atol=1e-12)
    np.testing.assert_array_equal(results["z"].values, exact(n, np.arange(20) ** 2 - 40)[::3])


WRITING = r"""
#include <stdio.h>
#include "main.h"
static main_state state;
static float x[3000], y[3000], ones[1100];
int main(void) {
  for (int n = 0; n < 3000; n++) x[n] = (float)(n % 7), ones[n % 1100] = 1;
  main_reset(&state);
  main_run(&state, 3000, x, y, NULL);
  if (main_named_state_write(&state, "recent", ones, sizeof ones)) return 1;
  main_run(&state, 1000, x, y, NULL);
  for (int n = 0; n < 1000; n++) printf("%.9g ", y[n]);
  return 0;
}
"""


def test_a_window_that_c_writes_by_name_gets_new_spectra(tmp_path):
    text = f"""const h: f32[{LENGTH}] = 0.0^{LENGTH};
        node main(x: f32) returns (y: f32); var recent: f32[{LENGTH}];
        let recent = window<<{LENGTH}>>(x); y = reverse(h) @ recent; tel"""
    code = load(text, h=TAPS).compile(target=HOST)
    for name, content in {"main.h": code.header, "main.c": code.source, "use.c": WRITING}.items():
        (tmp_path / name).write_text(content)
    sources = [tmp_path / "main.c", tmp_path / "use.c"]
    printed = run(compile_for(HOST, sources, tmp_path / "use", ["-O0"], sanitize=True))
    expected = exact(np.append(np.ones(LENGTH), np.arange(1000) % 7))[LENGTH:]
    np.testing.assert_allclose(np.array(printed.split(), float), expected, rtol=2e-7, atol=1e-12)
