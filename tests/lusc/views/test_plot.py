import sys

import numpy as np
import pytest
from matplotlib.image import imread

from tests.cli import lusc

PROGRAM = """
lus.node @main(%c: i1) -> (%$x$: f32, %few: tensor<2xf32>, %many: tensor<99xi8>) {
  %x = arith.uitofp %c : i1 to f32
  %y = lus.when %c %x : f32
  %few = tensor.splat %y : tensor<2xf32>
  %n = arith.fptosi %y : f32 to i8
  %many = tensor.splat %n : tensor<99xi8>
  lus.yield(%y : f32, %few : tensor<2xf32>, %many : tensor<99xi8>)
}
"""


@pytest.fixture
def plot(tmp_path):
    def draw(name, flags, status=0):
        (tmp_path / "p.mlir").write_text(PROGRAM)
        np.save(tmp_path / "c.npy", np.array(flags, bool))
        arguments = ["-i", tmp_path / "c.npy", "--backend", "reference", "--plot", tmp_path / name]
        return lusc("run", tmp_path / "p.mlir", *arguments, status=status), tmp_path / name

    return draw


@pytest.mark.parametrize("cycles", [10, 5000])
def test_absence_is_grey_and_truth_is_green(plot, cycles):
    pixels = imread(plot("p.png", np.arange(cycles) >= cycles / 2)[1])[..., :3]
    middle = pixels.shape[1] // 2
    is_grey = np.all(np.abs(pixels - 0.9) < 0.01, axis=2)
    is_green = pixels[..., 1] - pixels[..., 0] > 0.1
    assert is_grey[:, middle - 100].mean() > 0.5 > 0.05 > is_grey[:, middle + 100].mean()
    assert is_green[:70, middle + 100].sum() > 20 > is_green[:70, middle - 100].sum()


def test_labels_stay_text_and_the_file_is_always_the_same(plot):
    first = plot("p.svg", [1, 0])[1].read_text()
    assert "<!-- %$x$: f32 on base on %c -->" in first and "Oblique" not in first
    assert plot("p.svg", [1, 0])[1].read_text() == first


@pytest.mark.parametrize("flags", [[], [0], [0, 1] * 300])
def test_empty_absent_and_busy_runs_are_drawn(plot, flags):
    assert plot("p.pdf", flags)[1].read_bytes().startswith(b"%PDF")


def test_without_matplotlib_the_extra_is_named(plot, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    result, path = plot("p.png", [1], status=1)
    assert "pip install matplotlib" in result.err and not path.exists()
