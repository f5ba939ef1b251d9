"""Nested automata, switches and resets do what a direct interpreter does."""

from random import Random

import pytest

import lusc
from tests.lusc.lustre.control.machines import FLAGS, PRELUDE, Machine
from tests.support import tool

SIDES = ("Left", "Middle", "Right")
CYCLES = 80


def compare(folder, seed, depth, backend):
    random = Random(seed)
    machine = Machine(random, depth)
    path = folder / f"machine{seed}.lus"
    path.write_text(PRELUDE + machine.text("main"))
    program = lusc.load(path)
    assert not program.diagnostics
    inputs = {flag: [random.random() < 0.3 for _ in range(CYCLES)] for flag in FLAGS}
    inputs["n"] = [random.randrange(20) for _ in range(CYCLES)]
    inputs["s"] = [random.randrange(3) for _ in range(CYCLES)]
    outputs = program.instantiate(backend=backend).run(inputs)
    for cycle in range(CYCLES):
        given = {label: values[cycle] for label, values in inputs.items()}
        expected = machine.step(given | {"s": SIDES[given["s"]]})
        assert (outputs["x"].values[cycle], outputs["y"].values[cycle]) == expected, (path, cycle)


@pytest.mark.parametrize("seed", range(30))
def test_on_the_interpreter(tmp_path, seed):
    compare(tmp_path, seed, 1 + seed % 3, "reference")


@pytest.mark.parametrize("seed", range(100, 106))
def test_in_native_code(tmp_path, seed):
    tool("cc")
    compare(tmp_path, seed, 2 + seed % 2, "native")
