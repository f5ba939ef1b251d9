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


def test_any_other_output_lasts_as_long_as_the_input(bench):
    program = DECIMATE.replace(
        'lus.kperiodic "0000(100)"', "arith.cmpf ogt, %x, %z : f32\n %z = arith.constant 0.0 : f32"
    )
    wavfile.write("in.wav", 7000, SAMPLES)
    bench.run(program, "-i", "in.wav", "-o", "y=y.wav")
    assert wavfile.read("y.wav")[0] == 4000
    bench.run(program, "-i", "in.wav", "-o", "y=y.wav", "--sample-rate", 44100)
    assert wavfile.read("y.wav")[0] == 44100


def test_without_a_recording_rate_and_channels_are_told(bench):
    arguments = [echo(x="tensor<2xf32>"), "--set", "x=[1, -1]", "--cycles", 3, "-o", "out.wav"]
    assert "--sample-rate" in bench.run(*arguments, status=2).err
    bench.run(*arguments, "--sample-rate", 8000, "--output-channels", 2)
    samples, rate = soundfile.read("out.wav")
    assert (rate, samples.tolist()) == (8000, [[1, -1]] * 3)


def test_a_cut_recording_and_unequal_rates_are_pointed_out(bench):
    soundfile.write("a.wav", SAMPLES, 8000)
    soundfile.write("b.wav", np.r_[SAMPLES, 0], 16000)
    bench.write("b.wav", (bench.folder / "b.wav").read_bytes()[:-2])
    err = bench.run(echo(a="f32", b="f32"), "-i", "a=a.wav", "-i", "b=b.wav").err
    assert "14 of its 16 bytes" in err and "nothing is resampled" in err


def test_a_recording_can_be_piped_in(bench):
    soundfile.write("in.wav", SAMPLES, 8000)
    data = (bench.folder / "in.wav").read_bytes()
    assert bench.columns(echo(x="f32"), "-i", "x=-", stdin=data) == {"x": SAMPLES.tolist()}


def test_what_is_no_recording_is_refused(bench):
    assert "in.wav" in bench.refusal(echo(x="f32"), "-i", bench.write("in.wav", "x\n1\n"))
