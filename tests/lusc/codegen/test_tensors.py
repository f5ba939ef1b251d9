"""Views, fusion, updates in place and vector loops, against the interpreter."""

import numpy as np
import pytest

import lusc
from tests.lusc.codegen.rig import HOST, assert_agrees, node
from tests.lusc.codegen.tensor_programs import random_inputs, random_node
from tests.lusc.numerics.harness import Functions
from tests.lusc.numerics.test_programs import TEXT, small_numbers

RANDOM = [
    (HOST, element, False) for element in ("f32", "f32", "f32", "f32", "i32", "f64", "i64", "i8")
]
RANDOM += [
    (HOST, "f32", True),
    ("avx2", "f32", False),
    ("sse2", "i32", False),
    ("neon", "f32", False),
]
RANDOM += [("portable", "f32", True), ("portable", "i16", False)]


@pytest.mark.parametrize("seed", range(len(RANDOM)))
def test_random_programs(seed):
    target, element, sanitize = RANDOM[seed]
    program = lusc.loads(random_node(seed, element, 15 if sanitize else 40))
    inputs = random_inputs(program.interface(), 12)
    assert_agrees(program, inputs, 12, target=target, sanitize=sanitize)


@pytest.mark.parametrize("target", [HOST, "portable"])
def test_the_programs_that_the_interpreter_shares_with_llvm(target):
    inputs, outputs, lines, values = {}, {}, [], []
    random = np.random.default_rng(0)
    for name, type in Functions(TEXT).types.items():
        ins = {f"{name}_x{n}": t for n, t in enumerate(type.inputs)}
        outs = {f"{name}_y{n}": t for n, t in enumerate(type.outputs)}
        operands, results = (", ".join(f"%{each}" for each in names) for names in (ins, outs))
        lines.append(f"{results} = func.call @{name}({operands}) : {type}")
        values += [np.stack([small_numbers(random, t) for _ in range(8)]) for t in type.inputs]
        inputs, outputs = inputs | ins, outputs | outs
    assert_agrees(
        TEXT + node(inputs, outputs, lines), values, 8, target=target, sanitize=target != HOST
    )
