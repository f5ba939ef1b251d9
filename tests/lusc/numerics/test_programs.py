"""Loop nests, tensors and control flow against LLVM, on the evaluator and in our own C."""

import re
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import lusc
from lus.arrays import dtype_of
from lus.base.types import element_of, index, shape_of
from lusc.numerics import iteration
from tests.lusc.numerics.harness import Functions
from tests.mlir_runner import call_all
from tests.support import tool

TEXT = Path(__file__).with_name("programs.mlir").read_text()
NAMES = [line[11:].partition("(")[0] for line in TEXT.splitlines() if line.startswith("func.func")]


def small_numbers(random, type):
    """Whole ones, whose sums are exact in any order."""
    dtype, shape = dtype_of(type), shape_of(type)
    if element_of(type) == index or dtype == np.bool_:
        return random.integers(0, 2 if dtype == np.bool_ else 3, shape).astype(dtype)
    real, imaginary = random.integers(-9, 10, (2, *shape))
    return np.asarray(real + 1j * imaginary if dtype.kind == "c" else real).astype(dtype)


@cache
def experiment():
    functions, random = Functions(TEXT), np.random.default_rng(0)
    calls = {
        name: [[small_numbers(random, input) for input in type.inputs] for _ in range(8)]
        for name, type in functions.types.items()
    }
    return functions, calls, call_all(TEXT, calls)


@pytest.mark.parametrize("tile_points", [iteration.TILE_POINTS, 7])
@pytest.mark.parametrize("name", NAMES)
def test_agrees_with_mlir_runner(name, tile_points, monkeypatch):
    monkeypatch.setattr(iteration, "TILE_POINTS", tile_points)
    functions, calls, results = experiment()
    for arguments, expected in zip(calls[name], results[name], strict=True):
        for ours, theirs in zip(functions.call(name, arguments), expected, strict=True):
            np.testing.assert_array_equal(ours, theirs)


def node_around(name, type):
    inputs, outputs = (
        ", ".join(f"%{letter}{n}: {t}" for n, t in enumerate(types))
        for letter, types in (("x", type.inputs), ("y", type.outputs))
    )
    arguments, results = (re.sub(r":[^%]*?(,|$)", r"\1", ports) for ports in (inputs, outputs))
    return f"""lus.node @{name}_node({inputs}) -> ({outputs}) {{
      {results} = func.call @{name}({arguments}) : {type}
      lus.yield({outputs})
    }}"""


@cache
def program():
    types = experiment()[0].types
    return lusc.loads(TEXT + "\n".join(node_around(name, types[name]) for name in NAMES))


@pytest.mark.parametrize("name", NAMES)
def test_native_code_agrees_too(name):
    tool("cc")
    _, calls, results = experiment()
    instance = program().instantiate(f"{name}_node", "native")
    for arguments, expected in zip(calls[name], results[name], strict=True):
        outputs = instance.step({f"x{n}": x for n, x in enumerate(arguments)})
        for ours, theirs in zip(outputs.values(), expected, strict=True):
            np.testing.assert_array_equal(ours, theirs)
