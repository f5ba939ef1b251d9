"""Runs passes on a small program, and checks that it still means the same."""

import numpy as np

import lusc
from clocks.audit import audit_module
from lus.ops import lus_context
from lus.text.printer import to_text
from lusc import pipeline


def after(text, *passes):
    """The clocked program after the passes. Its records must hold, and it must check again."""
    module = pipeline.check_text(text).require()
    for rewrite in passes:
        rewrite.apply(lus_context(), module)
    audit_module(module)
    rewritten = to_text(module)
    assert lusc.loads(rewritten).interface() == lusc.loads(text).interface()
    return rewritten


def is_left_alone(text, *passes):
    return after(text, *passes) == after(text)


def results(text, inputs, backend="reference"):
    outputs = lusc.loads(text).instantiate(backend=backend).run(inputs)
    return [stream.values for stream in outputs.values()]


def assert_same_results(before, rewritten, inputs, atol=0):
    for expected, actual in zip(results(before, inputs), results(rewritten, inputs), strict=True):
        np.testing.assert_allclose(actual, expected, rtol=0, atol=atol, strict=True)


def tensor(shape, element="f32"):
    return f"tensor<{''.join(f'{size}x' for size in shape)}{element}>"


def dense(array):
    return f'dense<"0x{np.ascontiguousarray(array).tobytes().hex()}">'


def whole_numbers(*shape, dtype=np.float32):
    """Small enough that sums of products are exact in any order."""
    return np.random.default_rng(shape).integers(-9, 10, shape).astype(dtype)


def product(name, shape, weights, result, attributes="", element="f32", wide=None):
    """A node that applies `conv` or `dot` to its input and constant weights."""
    x, k, y = (
        tensor(shape, element),
        tensor(weights.shape, element),
        tensor(result, wide or element),
    )
    return f"""
        lus.node @main(%x: {x}) -> (%y: {y}) {{
          %k = arith.constant {dense(weights)} : {k}
          %y = lus.composite "{name}"(%x, %k) {{{attributes}}} : ({x}, {k}) -> {y}
          lus.yield(%y : {y})
        }}"""
