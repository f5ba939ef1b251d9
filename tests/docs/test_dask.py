"""The manual's Dask script, on a real cluster of two processes on loopback."""

import subprocess
import sys

import numpy as np
import soundfile
from scipy import signal

from tests.docs.pages import blocks_of
from tests.support import ROOT

LEAKY = "node main(x: float32) returns (y: float32); let y = x + 0.999 * (0.0 fby y); tel"


def test_a_folder_of_recordings_is_spread_over_a_cluster(tmp_path):
    page = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    (script,) = (block.text for block in blocks_of(page) if block.file == "spread.py")
    (tmp_path / "spread.py").write_text(script, encoding="utf-8")
    (tmp_path / "filter.lus").write_text(LEAKY)
    (tmp_path / "recordings").mkdir()
    random = np.random.default_rng(0)
    expected = {}
    for number in range(6):
        # The offset leaves a state that would show in the next recording.
        x = random.uniform(0, 0.5, 200 + 50 * number).astype(np.float32)
        soundfile.write(tmp_path / f"recordings/{number}.wav", x, 16000, "FLOAT")
        expected[f"{number}.wav"] = signal.lfilter([1], [1, -0.999], x).max()

    command = [sys.executable, "spread.py", "filter.lus", "recordings"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    peaks = dict(map(str.split, done.stdout.splitlines()))
    assert list(peaks) == list(expected)
    np.testing.assert_allclose(list(map(float, peaks.values())), list(expected.values()), 1e-4)
