import numpy as np
import pytest

import lusc
from samples.firmware import emulate
from samples.recording import RATE, synthesize
from tests.machines import TARGETS, compile_for, run
from tests.support import ROOT, tool


@pytest.fixture(scope="module")
def samples():
    """From silence into the first utterance."""
    return synthesize(use_espeak=False).samples[RATE * 3 // 4 : RATE * 3 // 2]


def test_the_firmware_gives_the_interpreters_trace(samples, tmp_path):
    tool("arm-none-eabi-gcc"), tool("qemu-system-arm")
    image = emulate.build(tmp_path)
    trace = emulate.emulate(image, samples)
    emulate.compare(trace, samples)
    assert set(trace["speech"].values) == {False, True} and trace["voice"].values.any()
    assert b"malloc" not in run([tool("arm-none-eabi-nm"), image])


@pytest.fixture(scope="module")
def gated(samples):
    """16-bit audio, and what the interpreter makes of it."""
    pcm = (samples * 32768).astype(np.int16)
    instance = lusc.load(emulate.PROGRAM).instantiate(backend="reference")
    return pcm, instance.run({"x": pcm / 32768})["y"].values * 32768


@pytest.mark.parametrize("target", TARGETS)
def test_the_desktop_program_gates_raw_audio(gated, target, tmp_path):
    generated, (pcm, expected) = lusc.load(emulate.PROGRAM).compile(target=target), gated
    (tmp_path / "speech_gate.h").write_text(generated.header)
    (tmp_path / "speech_gate.c").write_text(generated.source)
    sources = [ROOT / "samples" / "desktop" / "gate.c", tmp_path / "speech_gate.c"]
    command = compile_for(target, sources, tmp_path / "gate", ["-O2", f"-I{tmp_path}"])
    assert expected.any()
    np.testing.assert_allclose(
        np.frombuffer(run(command, pcm.tobytes()), np.int16), expected, atol=1
    )
