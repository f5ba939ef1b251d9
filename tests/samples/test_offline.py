"""The sample that goes from an offline model to a live node, by the commands of the index."""

import re
import runpy
import shlex
import shutil

import numpy as np
import soundfile

from samples.recording import RATE, synthesize
from tests.cli import lusc
from tests.lusc.importers.onnx.harness import session_of
from tests.samples.running import SAMPLES


def test_the_meter_holds_what_the_model_gives_for_the_whole_recording(tmp_path, monkeypatch):
    shutil.copytree(SAMPLES / "offline", tmp_path / "samples/offline")
    monkeypatch.chdir(tmp_path)
    audio = synthesize(use_espeak=False).samples[RATE : 2 * RATE].astype(np.float32)
    soundfile.write("recording.wav", audio, RATE, "FLOAT")
    index = (SAMPLES / "README.md").read_text()
    first, *commands = map(shlex.split, re.findall(r"^\w+ .* bands\.\w+.*", index, re.MULTILINE))
    monkeypatch.setattr("sys.argv", first[1:])
    runpy.run_path(first[1], run_name="__main__")
    for command in commands:
        lusc(*command[1:], status=0)

    [whole] = session_of("bands.onnx").run(None, {"audio": audio[None, None]})
    held = np.load("levels.npy")[:, 0, :, 0]
    # A frame needs its 160 samples, and the 31 that the filters look ahead.
    frames = (64 * np.arange(1, len(held) + 1) - 31) // 160
    assert (held[frames == 0] == -90).all()
    np.testing.assert_allclose(held[frames > 0], whole[0].T[frames[frames > 0] - 1], 0, 0.01)
