"""Runs many uses of the library as one node, so that they share a build."""

from functools import cache

import numpy as np
import pytest

from tests.lusc.lustre.sources import BACKENDS, program
from tests.support import tool

on_both_backends = pytest.mark.parametrize("backend", BACKENDS)


class Bench:
    """`uses` gives each output's type and expression. A type with `when` also defines its clock."""

    def __init__(self, parts, ports, uses, inputs, **constants):
        self.inputs = inputs
        outputs, equations = [], []
        for name, (type, expression) in uses.items():
            if "when" in type:
                outputs.append(f"{type.split()[-1]}: bool")
            outputs.append(f"{name}: {type}")
            targets = f"{type.split()[-1]}, {name}" if "when" in type else name
            equations.append(f"{targets} = {expression};")
        lines = [f"open {part};" for part in parts.split()]
        lines += [f"const {k} = {np.asarray(v).tolist()};" for k, v in constants.items()]
        lines += [f"node main({ports}) returns ({'; '.join(outputs)});", "let", *equations, "tel"]
        self.load = cache(lambda: program("\n".join(lines)))
        self.outputs = cache(lambda backend: self.run(backend, self.inputs))

    def run(self, backend, inputs):
        if backend == "native":
            tool("cc")
        outputs = self.load().instantiate(backend=backend).run(inputs)
        return {label: stream.values for label, stream in outputs.items()}


def hard_signal(count, *channels):
    """Noise on an offset, then a ramp, a loud tone and silence, as `float32`."""
    quarter = count // 4
    time = np.arange(quarter)
    shape = np.concatenate([3 + 0 * time, time / quarter * 8 - 6, 9 * np.sin(time / 3), 0 * time])
    noise = np.random.default_rng(count).standard_normal((*channels, count))
    return np.float32(shape + noise * (np.arange(count) < quarter)).T


def assert_close(actual, expected, tolerance=1e-5):
    """The error is relative to the largest that is expected."""
    assert np.shape(actual) == np.shape(expected)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * np.abs(expected).max())
