import io

import numpy as np
import pytest
import soundfile
from scipy.io import wavfile

from tests.lusc.traces.echo import echo

STEPS = np.array([0, 1, -1, 127, -128, 64, 5])
"""Of 1/128, so that every depth holds them exactly."""
SAMPLES = STEPS / 128

DECIMATE = """
lus.node @main(%x: f32) -> (%c: i1, %y: f32) {
  %c = lus.kperiodic "0000(100)"
  %y = lus.when %c %x : f32
  lus.yield(%c : i1, %y : f32)
}
"""


@pytest.mark.parametrize("format", ["WAV", "WAVEX", "RF64"])
@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"])
def test_every_depth_is_scaled_alike(bench, format, subtype):
    soundfile.write("in.wav", SAMPLES, 8000, subtype, format=format)
    assert bench.columns(echo(x="f32"), "-i", "x=in.wav") == {"x": SAMPLES.tolist()}


def test_a_tensor_takes_frames_and_the_last_is_padded(bench):
    wavfile.write("in.wav", 22050, (STEPS * 256).astype(np.int16))
    bench.run(echo(x="tensor<1x3xf32>"), "-i", "in.wav", "-o", "out.wav")
    rate, samples = wavfile.read("out.wav")
    assert (rate, samples.dtype, samples.tolist()) == (22050, np.float32, [*SAMPLES, 0, 0])


@pytest.mark.parametrize(
    ("type", "stored"),
    [
        ("i8", (STEPS + 128).astype(np.uint8)),
        ("i16", STEPS.astype("i2")),
        ("i32", STEPS.astype("i4")),
    ],
)
def test_integers_pass_as_they_are_stored(bench, type, stored):
    wavfile.write("in.wav", 8000, stored)
    assert bench.columns(echo(x=type), "-i", "in.wav", "-o", "out.wav") == {"x": STEPS.tolist()}
    written = wavfile.read("out.wav")[1]
    assert written.dtype == stored.dtype and np.array_equal(written, stored)


def test_an_integer_port_refuses_deeper_samples(bench):
    soundfile.write("in.wav", SAMPLES / 1000, 8000, "PCM_24")
    assert "24 bit pcm do not fit i16" in bench.refusal(echo(x="i16"), "-i", "in.wav")


def test_stereo(bench):
    stereo, mono = np.stack([SAMPLES, SAMPLES / 2], axis=1), echo(x="f64")
    wavfile.write("in.wav", 8000, stereo)
    assert "--channel" in bench.refusal(mono, "-i", "in.wav")
    assert "no channel 2" in bench.refusal(mono, "-i", "in.wav", "--channel", 2)
    assert bench.columns(mono, "-i", "in.wav", "--channel", 1)["x"] == list(SAMPLES / 2)
    assert bench.columns(mono, "-i", "in.wav", "--channel", "mix")["x"] == list(SAMPLES * 0.75)
    for type in ("tensor<2xf64>", "tensor<7x2xf64>"):
        bench.run(echo(x=type), "-i", "in.wav", "-o", "out.wav")
        rate, written = wavfile.read("out.wav")
        assert rate == 8000 and np.array_equal(written, stereo)


def test_equal_channels_are_one(bench):
    wavfile.write("in.wav", 8000, np.stack([SAMPLES, SAMPLES], axis=1))
    assert bench.columns(echo(x="f32"), "-i", "in.wav") == {"x": SAMPLES.tolist()}


def test_a_periodic_output_gets_its_exact_rate(bench):
    wavfile.write("in.wav", 48000, np.zeros(20, np.float32))
    bench.run(DECIMATE, "-i", "in.wav", "-o", "y=y.wav", "-o", "c=c.wav")
    assert wavfile.read("y.wav")[0] == 16000
    assert wavfile.read("c.wav")[1].tolist()[:8] == [0, 0, 0, 0, 1, 0, 0, 1]


def test_without_a_recording_rate_and_channels_are_told(bench):
    arguments = [echo(x="tensor<2xf32>"), "--set", "x=[1, -1]", "--cycles", 3, "-o", "out.wav"]
    assert "--sample-rate" in bench.run(*arguments, status=2).err
    bench.run(*arguments, "--sample-rate", 8000, "--output-channels", 2)
    samples, rate = soundfile.read("out.wav")
    assert (rate, samples.tolist()) == (8000, [[1, -1]] * 3)


@pytest.mark.parametrize(
    ("subtype", "type"),
    [
        ("PCM_U8", "i16"),
        ("PCM_16", "i32"),
        ("PCM_24", "i32"),
        ("PCM_24", "i64"),
        ("PCM_32", "index"),
    ],
)
def test_a_recording_keeps_its_level_through_a_wider_port(bench, subtype, type):
    soundfile.write("in.wav", SAMPLES, 8000, subtype)
    seen = bench.columns(echo(x=type), "-i", "in.wav", "-o", "out.wav")["x"]
    assert seen == (STEPS << {"U8": 0, "16": 8, "24": 16, "32": 24}[subtype[-2:]]).tolist()
    assert soundfile.read("out.wav")[0].tolist() == SAMPLES.tolist()


def test_samples_that_outgrow_the_depth_need_it_stated(bench):
    program = (
        "lus.node @main(%x: i32) -> (%y: i32) { %y = arith.addi %x, %x : i32 lus.yield(%y : i32) }"
    )
    soundfile.write("in.wav", SAMPLES, 8000, "PCM_16")
    err = bench.refusal(program, "-i", "in.wav", "-o", "out.wav")
    assert "at cycle 3, %y is 65024" in err and bench.files() == ["in.wav"]
    bench.run(program, "-i", "in.wav", "-o", "out.wav", "--output-bits", 32)
    assert wavfile.read("out.wav")[1].tolist() == (STEPS * 512).tolist()


def test_recordings_of_two_depths_leave_the_level_open(bench):
    soundfile.write("a.wav", SAMPLES, 8000, "PCM_16")
    soundfile.write("b.wav", SAMPLES, 8000, "PCM_24")
    arguments = ["-i", "a=a.wav", "-i", "b=b.wav", "-o", "a_out=out.wav"]
    assert "--output-bits" in bench.refusal(echo(a="i32", b="i32"), *arguments)


def recorded(format="WAV", **options):
    file = io.BytesIO()
    soundfile.write(file, np.tile(SAMPLES, 4000), 8000, format=format, **options)
    return file.getvalue()


def stating(size):
    return recorded()[:40] + size.to_bytes(4, "little") + recorded()[44:]


DAMAGED = {
    "never finished": (lambda: stating(0), "states 0 of its 56,000 bytes"),
    "finished too soon": (lambda: stating(4096), "states 4,096 of its 56,000 bytes"),
    "cut": (lambda: recorded()[:-2], "55,998 of its 56,000 bytes"),
    "cut, big-endian": (lambda: recorded(endian="BIG")[:-2], "cut short"),
    "cut RF64": (lambda: recorded("RF64")[:-2], "cut short"),
    "cut FLAC": (lambda: recorded("FLAC")[:-200], "recording"),
    "cut Ogg": (lambda: recorded("OGG")[:-200], "recording"),
}
WHOLE = {
    "from a pipe": lambda: stating(0xFFFFFFFF),
    "with a later part": lambda: recorded() + b"abcd\3\0\0\0xyz\0",
    "with a tag": lambda: recorded() + b"TAG" + bytes(125),
    "padded to a sector": lambda: recorded().ljust(110 * 512, b"\0"),
}


@pytest.mark.parametrize("case", DAMAGED)
def test_a_damaged_recording_is_refused(bench, case):
    content, words = DAMAGED[case]
    name = bench.write("in.wav", content())
    assert words in bench.refusal(echo(x="tensor<7000xf32>"), "-i", name, "-o", "out.npy")


@pytest.mark.parametrize("case", WHOLE)
def test_an_odd_but_whole_recording_is_read(bench, case):
    bench.run(echo(x="tensor<7000xf32>"), "-i", bench.write("in.wav", WHOLE[case]()), "-o", "x.npy")
    assert np.array_equal(np.load("x.npy").ravel(), np.tile(SAMPLES, 4000))


def test_a_recording_can_be_piped_in(bench):
    soundfile.write("in.wav", SAMPLES, 8000)
    data = (bench.folder / "in.wav").read_bytes()
    assert bench.columns(echo(x="f32"), "-i", "x=-", stdin=data) == {"x": SAMPLES.tolist()}


def test_what_is_no_recording_is_refused(bench):
    assert "in.wav" in bench.refusal(echo(x="f32"), "-i", bench.write("in.wav", "x\n1\n"))
