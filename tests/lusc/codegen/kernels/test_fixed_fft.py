"""The kernel for `fixed_rfft` against its decomposition, which other tests hold to tflite-micro."""

import numpy as np
import pytest

import lusc
from tests.lusc.codegen import rig
from tests.machines import MICROCONTROLLERS

SHAPES = [(3, 16), (32,), (64,), (512,), (1024,)]


def hard_rows(shape):
    """The extremes in random order and as square waves, where sums wrap, and noise at each level."""
    rng = np.random.default_rng(shape[-1])
    rows = [np.full(shape, -(2**15)), *rng.choice([-(2**15), 2**15 - 1], (6, *shape))]
    rows += [np.resize(np.repeat([-(2**15), 2**15 - 1], n), shape) for n in (1, 2, 4, 8)]
    rows += [rng.integers(-(2**15), 2**15, shape) >> n for n in range(0, 16, 3)]
    return np.array(rows, np.int16)


@pytest.mark.parametrize("target", MICROCONTROLLERS)
def test_every_kind_of_pass(target):
    inputs = [f"x{n}: int16{list(shape)}" for n, shape in enumerate(SHAPES)]
    outputs = [f"y{n}: int16{[*s[:-1], s[-1] // 2 + 1, 2]}" for n, s in enumerate(SHAPES)]
    equations = [f"y{n} = fixed_rfft(x{n});" for n in range(len(SHAPES))]
    header = f"node f({'; '.join(inputs)}) returns ({'; '.join(outputs)});"
    program = lusc.loads(f"{header} let {' '.join(equations)} tel", "f.lus")
    assert program.compile(target=target).source.count("  lus_fixed_untangle(") == len(SHAPES)
    rows = [hard_rows(shape) for shape in SHAPES]
    rig.assert_agrees(program, rows, len(rows[0]), target=target)
