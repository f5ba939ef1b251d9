"""Pools of integers, against the reference back end."""

import pytest

from tests.lusc.codegen.kernels.quantized_layers import Layers, tensor
from tests.lusc.codegen.rig import HOST
from tests.lusc.codegen.stages import code_after


def add_pool(layers, kind, element, sizes, window, strides, padding, dilation=(1, 1), more=""):
    axes = zip(sizes, window, strides, padding, dilation, strict=True)
    results = [(n + sum(ends) - (taps - 1) * step - 1) // s + 1 for n, taps, s, ends, step in axes]
    source, result = (tensor([*shape, 5], element) for shape in (sizes, results))
    x = layers.input([*sizes, 5], element)
    y = layers.op(
        f'lus.composite "pool"(%{x}) {{kind = "{kind}", layout = "01f", window = {window}, '
        f"strides = {strides}, padding = {padding}, kernel_dilation = {list(dilation)}{more}}}"
        f" : ({source}) -> {result}"
    )
    layers.outputs[y] = result


@pytest.mark.parametrize("target", [HOST, "cortex-m4"])
def test_random_pools(target):
    layers = Layers(list(target.encode()))

    def pair(low, high):
        return layers.random.integers(low, high, 2, endpoint=True).tolist()

    for n in range(16):
        kind = "max" if n % 3 == 0 else "mean"
        more = ", count_padding = true" * (n % 3 == 1)
        geometry = pair(9, 12), pair(1, 4), pair(1, 3), [pair(-1, 2), pair(0, 1)], pair(1, 2)
        add_pool(layers, kind, "i8" if n % 4 else "i16", *geometry, more)
    for kind in "max", "mean":
        add_pool(layers, kind, "i8", [17, 3], [17, 3], [1, 1], [[0, 0], [0, 0]])
    layers.check(target, sanitize=True)


@pytest.mark.parametrize("kind", ["max", "mean"])
def test_a_small_window_makes_no_padded_or_widened_copy(kind):
    layers = Layers()
    add_pool(layers, kind, "i8", [8, 8], [3, 3], [1, 1], [[1, 1], [1, 1]])
    code = code_after("fuse", layers.text, "cortex-m4")
    made = {(value.dtype.name, value.size) for op in code.cycle.ops for value in op.defines()}
    assert made == {("int8", 8 * 8 * 5)}
