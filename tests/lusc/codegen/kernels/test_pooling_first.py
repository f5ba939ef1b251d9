"""A maximum goes ahead of a convolution's epilogue only where that keeps the sums in order."""

import numpy as np
import pytest

from benchmarks.speed.networks import Network
from tests.lusc.codegen.passes.test_layouts import imported, noise
from tests.lusc.codegen.rig import native, reference

SHAPE = 1, 1, 8, 12
CHANNELS = 16
RAMP = np.arange(CHANNELS).reshape(-1, 1, 1)


def with_constant(kind, constant):
    return lambda net, x: net.op(kind, x, net.stored(constant))


def stepped(net, x):
    return net.op("Where", net.op("Less", x, net.stored(0)), net.stored(1), x)


RISING = {
    "relu": lambda net, x: net.op("Relu", x),
    "leaky": lambda net, x: net.op("LeakyRelu", x),
    "elu": lambda net, x: net.op("Elu", net.normalized(x, CHANNELS), alpha=0.5),
    "clip": lambda net, x: net.op("Clip", x, net.stored(-1), net.stored(1)),
    "prelu": with_constant("PRelu", RAMP + 1),
}
OTHERS = {
    "a negative scale": with_constant("Mul", RAMP - 0.5),
    "a negative slope": with_constant("PRelu", RAMP - 3),
    "a bias for each pixel": with_constant("Add", noise(8, 12)),
    "an infinite bias": with_constant("Add", np.where(RAMP == 3, np.inf, 0)),
    "subtracted": lambda net, x: net.op("Sub", net.stored(1), x),
    "stepped": stepped,
    "squared": lambda net, x: net.op("Mul", x, x),
    "swish": lambda net, x: net.op("Mul", x, net.op("Sigmoid", x)),
}


def program_of(*activations):
    net = Network(*SHAPE)
    parts = [net.pool(each(net, net.conv("x", 1, CHANNELS))) for each in activations]
    return imported(net.model(net.op("Concat", *parts, axis=0)))


@pytest.mark.parametrize("name", RISING | OTHERS)
def test_only_rising_epilogues_wait_for_the_pool(name):
    source = program_of((RISING | OTHERS)[name]).compile(target="avx2", blocks=False).source
    assert "lus_convolve" in source
    assert ("lus_vf32_larger(lus_vf32_" in source) == (name in RISING)


def test_results_are_those_of_the_written_order():
    program = program_of(*(RISING | OTHERS).values())
    x = noise(4, *SHAPE)
    for frame, value in zip(x, (np.inf, -np.inf, np.nan), strict=False):
        frame[0, 0, (1, 4), (2, 9)] = value
    (y,) = native(program, [x], len(x), blocks=False).outputs
    (expected,) = reference(program, [x], len(x))
    np.testing.assert_allclose(y, expected, rtol=1e-5, atol=1e-5)
