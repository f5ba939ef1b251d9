"""Recordings are held to a node's rate and to each other, and outputs get the rate that is theirs."""

import numpy as np
import pytest
import soundfile

from tests.cli import lusc
from tests.lusc.traces.echo import SAMPLED, echo

CYCLES = np.arange(120)
FLAGS = {
    "a stretch": CYCLES < 30,
    "bursts": CYCLES % 20 < 10,
    "noise": np.random.default_rng(0).random(120) < 0.5,
    "a third": CYCLES % 3 == 2,
    "two thirds": CYCLES % 3 > 0,
}
KEEP = (
    "lus.node @main(%x: f32, %c: i1) -> (%y: f32) { %y = lus.when %c %x : f32 lus.yield(%y : f32) }"
)
FILL = """lus.node @main(%c: i1, %x: f32) -> (%y: f32) {
  %zero = arith.constant 0.0 : f32
  %y = lus.merge %c %x %zero : f32
  lus.yield(%y : f32) }"""


def rated(program, rate):
    return program.replace("{\n", f"attributes {{rate = {rate}}} {{\n", 1)


def record(name, rate, frames=120, channels=1):
    soundfile.write(name, np.zeros((frames, channels)), rate)
    return name


def rate_of(bench, program, *arguments):
    bench.run(program, *arguments, "-o", "y=y.wav")
    return soundfile.info("y.wav").samplerate


@pytest.mark.parametrize(
    ("type", "rate", "channels"),
    [
        ("f32", "16000", 1),
        ("tensor<160xf32>", "100", 1),
        ("tensor<512x2xf32>", "31.25", 2),
        ("tensor<480xf32>", "33.3333", 1),
    ],
)
def test_a_node_takes_only_its_own_rate(bench, type, rate, channels):
    program = rated(echo(x=type), rate)
    bench.run(program, "-i", record("in.wav", 16000, channels=channels))
    err = bench.refusal(program, "-i", record("in.wav", 48000, channels=channels))
    assert "is at 48000 Hz, but @main needs %x at 1" in err and "program.mlir:1" in err
    assert "48000 Hz" in lusc("verify", "program.mlir", "-i", "in.wav", status=1).err


def test_an_instance_on_a_periodic_clock_sets_the_rate_of_its_user(bench):
    program = rated(echo(x="f32"), 16000).replace("@main", "@inner")
    program += """lus.node @main(%x: f32) -> (%y: f32) {
      %c = lus.kperiodic "(001)"
      %slow = lus.when %c %x : f32
      %y = lus.instance @inner(%slow) : (f32) -> (f32)
      lus.yield(%y : f32) }"""
    assert rate_of(bench, program, "-i", record("in.wav", 48000)) == 16000
    assert "@inner needs %x at 48000 Hz" in bench.refusal(program, "-i", record("in.wav", 16000))


def test_recordings_on_one_clock_must_last_as_long_a_tick(bench):
    arguments = ["-i", f"a={record('a.wav', 8000)}", "-i", f"b={record('b.wav', 16000, 240)}"]
    bench.run(echo(a="f32", b="tensor<2xf32>"), *arguments)
    assert "to keep time with a.wav" in bench.refusal(echo(a="f32", b="f32"), *arguments)


@pytest.mark.parametrize("is_stated", [True, False])
@pytest.mark.parametrize(
    ("flags", "hertz", "status"),
    [("bursts", 48000, 0), ("a third", 16000, 0), ("two thirds", 16000, 1), ("a third", 96000, 1)],
)
def test_a_recording_on_a_subclock_cannot_outrun_time(bench, is_stated, flags, hertz, status):
    np.save("c.npy", FLAGS[flags])
    arguments = ["-i", "c=c.npy", "-i", f"x={record('x.wav', hertz, FLAGS[flags].sum())}"]
    program = rated(SAMPLED, 48000)
    if not is_stated:
        program = FILL.replace("%c: i1", "%c: i1, %other: f32")
        arguments += ["-i", f"other={record('other.wav', 48000)}"]
    assert ("resampled" in bench.run(program, *arguments, status=status).err) == bool(status)


@pytest.mark.parametrize(
    ("flags", "share"),
    [("a stretch", 1), ("bursts", 1), ("noise", 1), ("a third", 1 / 3), ("two thirds", 2 / 3)],
)
def test_only_a_periodic_clock_changes_a_rate(bench, flags, share):
    np.save("c.npy", FLAGS[flags])
    inputs = ["-i", "c=c.npy", "-i", "x=x.wav"]
    record("x.wav", 48000)
    assert rate_of(bench, KEEP, *inputs) == round(48000 * share)
    record("x.wav", round(48000 * share), FLAGS[flags].sum())
    assert rate_of(bench, FILL, *inputs) == 48000


def test_a_word_slows_a_gated_clock_down(bench):
    program = """lus.node @main(%x: f32, %c: i1) -> (%y: f32) {
      %kept = lus.when %c %x : f32
      %half = lus.kperiodic "(01)"
      %y = lus.when %half %kept : f32
      lus.yield(%y : f32) }"""
    np.save("c.npy", FLAGS["bursts"])
    inputs = ["-i", "c=c.npy", "-i", f"x={record('x.wav', 48000)}"]
    assert rate_of(bench, program, *inputs) == 24000
    assert rate_of(bench, program, *inputs, "--sample-rate", 44100) == 44100


def test_a_stated_rate_is_enough_to_write_a_recording(bench):
    program = rated(echo(x="tensor<4xf32>"), 2000).replace("%x_out", "%y")
    assert rate_of(bench, program, "--set", "x=0", "--cycles", 2) == 8000
