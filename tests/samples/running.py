"""Loads and runs the samples."""

import re
from functools import cache

import numpy as np
import pytest

import lusc
from tests.support import ROOT, tool

SAMPLES = ROOT / "samples"
on_both_backends = pytest.mark.parametrize("backend", ["reference", "native"])
FILES = {path.stem: path for kind in ("mlir", "lus") for path in sorted(SAMPLES.glob(f"*.{kind}"))}
COMMANDS = {
    name: found[1]
    for name, path in FILES.items()
    if (found := re.search(r"(?m)^(?://|--)   (lusc .*)", path.read_text()))
}
"""Of the samples that give one at their top."""


@cache
def load(sample):
    return lusc.load(FILES[sample])


def run(sample, backend, node=None, cycles=None, **inputs):
    """Each output's values on its ticks."""
    if backend == "native":
        tool("cc")
    outputs = load(sample).instantiate(node, backend).run(inputs, cycles)
    return {label: stream.values for label, stream in outputs.items()}


def trace(name):
    """The columns of a CSV file in samples/data, each without its empty cells."""
    header, *rows = (line.split(",") for line in (SAMPLES / "data" / name).read_text().split())
    columns = zip(header, zip(*rows, strict=True), strict=True)
    return {label: np.float32([cell for cell in cells if cell]) for label, cells in columns}


def assert_close(actual, expected, tolerance=1e-5):
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance, strict=False)
    assert np.shape(actual) == np.shape(expected)
