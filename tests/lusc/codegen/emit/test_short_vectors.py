"""A few activations take a vector of just their length, and give the bits of a whole one."""

import numpy as np
import pytest
from scipy import special

import lusc
from tests.lusc.codegen.rig import native, node

LENGTHS = (4, 8, 16)


def gates():
    """The same gate at each length."""
    types = {n: f"tensor<{n}xf32>" for n in LENGTHS}
    lines = []
    for n, type in types.items():
        lines += [
            f'%s{n} = lus.composite "sigmoid"(%x{n}) : ({type}) -> {type}',
            f"%t{n} = math.tanh %x{n} : {type}",
            f"%y{n} = arith.mulf %s{n}, %t{n} : {type}",
        ]
    inputs, outputs = ({f"{letter}{n}": type for n, type in types.items()} for letter in "xy")
    return lusc.loads(node(inputs, outputs, lines))


@pytest.mark.parametrize(("target", "short"), [("avx512", ["four", "eight"]), ("avx2", ["four"])])
def test_short_vectors_give_the_bits_of_whole_ones(target, short):
    edges = [0, -0.0, 1e-30, -1e-30, 30, -80, 1e30, -1e30, np.inf, -np.inf, np.nan, 10]
    x = np.float32([*edges, *np.random.default_rng(0).normal(0, 4, 500)])
    program = gates()
    source = program.compile(target=target, blocks=False).source
    assert all(f"= lus_{lanes}_vf32_tanh(t" in source for lanes in short)
    inputs = [np.resize(x, (len(x), n)) for n in LENGTHS]
    outputs = native(program, inputs, len(x), target, ["-O2"], blocks=False).outputs
    *others, whole = (y.ravel()[: len(x)] for y in outputs)
    exact = special.expit(x.astype(float)) * np.tanh(x.astype(float))
    np.testing.assert_allclose(whole, exact, rtol=1e-6)
    for y in others:
        np.testing.assert_array_equal(y, whole)
        np.testing.assert_array_equal(np.signbit(y[y == 0]), np.signbit(whole[y == 0]))
