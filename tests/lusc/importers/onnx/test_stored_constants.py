"""An import stores a small constant, and not what the model spreads it to."""

from functools import cache

import numpy as np
import pytest
from onnx import parser

from lus.arrays import to_array
from tests.lusc.importers.onnx.harness import BACKENDS, against_onnxruntime, failures

HEAD = """<ir_version: 10, opset_import: ["" : 21]> g (float[48, 48] x) => (float[48, 48] y)
    <float[1, 4] row = {1, 2, 3, 4}, float[2, 2] square = {1, 2, 3, 4}, int64[2] whole = {48, 48},
     int64[2] across = {1, 12}, int64[2] both = {24, 24}, int64[4] pads = {3, 4, 43, 42},
     int64[1] one = {1}, int64 n = {48}, float zero = {0}, float step = {0.5}, float end = {1152},
     int64 first = {0}, int64 next = {1}, float[2] levels = {-1, 2}, bool yes = {1}>"""
SPREADS = {
    "expand": "r = Tile(row, across) c = Expand(r, whole)",
    "tile": "c = Tile(square, both)",
    "function_of_a_broadcast": "r = Tile(row, across) e = Expand(r, whole) c = Exp(e)",
    "outer_sum": "r = Tile(row, across) t = Transpose(r) c = Sub(r, t)",
    "pad": "c = Pad(square, pads)",
    "edges": 'c = Pad<mode = "edge">(square, pads)',
    "resize": "c = Resize(square, , , whole)",
    "eye": "c = EyeLike(x)",
    "mask": "e = Expand(step, whole) c = Trilu(e)",
    "range": "r = Range(zero, end, step) c = Reshape(r, whole)",
    "one_hot": "r = Range(first, n, next) c = OneHot(r, n, levels)",
    "in_a_branch": """s = ReduceSum<keepdims = 0>(x) b = Greater(s, zero) t = Tile(square, both)
        c = If(b) <then_branch = p () => (float[48, 48] u) { u = Mul(x, t) },
                   else_branch = q () => (float[48, 48] v) { v = Sub(x, t) }>""",
}


@cache
def case_of(name):
    model = parser.parse_model(f"{HEAD} {{ {SPREADS[name]} y = Add(x, c) }}")
    x = np.random.default_rng(0).standard_normal((48, 48), np.float32)
    return against_onnxruntime(name, model, {"x": x})


@pytest.mark.parametrize("name", SPREADS)
def test_little_is_stored(name):
    constants = (op for op in case_of(name).node.walk() if op.name == "arith.constant")
    arrays = (to_array(op.properties["value"]) for op in constants)
    assert sum(array.size for array in arrays if any(array.strides)) <= 200


@pytest.mark.parametrize("backend", BACKENDS)
def test_results(backend):
    assert failures([case_of(name) for name in SPREADS], backend) == {}
