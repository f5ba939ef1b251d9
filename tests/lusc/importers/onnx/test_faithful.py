"""An import keeps the model's structure and number types, and leaves optimizing to passes."""

from functools import cache

import ml_dtypes
import numpy as np
import pytest
from onnx import numpy_helper, parser
from safetensors.numpy import load_file

import lusc
from lus.text.printer import to_text
from tests.lusc.importers.onnx.harness import BACKENDS, against_onnxruntime, failures


def numbers(*shape, dtype=np.float32):
    return np.random.default_rng(shape).integers(1, 8, shape).astype(dtype)


def model(shape, body, **weights):
    sizes = ", ".join(map(str, shape))
    head = '<ir_version: 10, opset_import: ["" : 21, "com.microsoft" : 1]>'
    parsed = parser.parse_model(f"{head} g (float[{sizes}] x) => (y) {{ {body} }}")
    stored = (numpy_helper.from_array(np.asarray(x), name) for name, x in weights.items())
    parsed.graph.initializer.extend(stored)
    return parsed, {"x": numbers(*shape) / 8}


def loop(body, trips=3, **weights):
    graph = f"b (int64 i, bool go, float[4] s) => (go, t) {{ {body} }}"
    return model([4], f"y = Loop(n, , x) <body = {graph}>", n=np.int64(trips), **weights)


SCALE = np.float32(0.0625)
ONE = np.ones(1, np.int64)
QUANTIZE = "q = QuantizeLinear(x, s, z)"
# Before a MatMul, ONNX Runtime would round `x` to 8 bits too.
DEQUANTIZED = 'd = DequantizeLinear(w, s) y = Einsum<equation = "mk,kn->mn">(x, d)'
NARROW = {
    "dequantized": model([1, 8], DEQUANTIZED, w=numbers(8, 4, dtype=np.int8), s=SCALE),
    "four_bits": model([1, 8], DEQUANTIZED, w=numbers(8, 4, dtype=ml_dtypes.int4), s=SCALE),
    "per_channel_transposed": model(
        [1, 2, 3],
        "d = DequantizeLinear<axis = 1>(w, s, z) y = ConvTranspose<strides = [2]>(x, d)",
        w=numbers(2, 3, 4, dtype=np.uint8),
        s=numbers(3),
        z=numbers(3, dtype=np.uint8),
    ),
    "gates": model(
        [2, 1, 4],
        "d = DequantizeLinear(w, s) y = GRU<hidden_size = 4>(x, d, d)",
        w=numbers(1, 12, 4, dtype=np.int8),
        s=SCALE,
    ),
    "operator_form": model(
        [1, 2, 5],
        f"{QUANTIZE} y = QLinearConv(q, s, z, w, s, z, s, z)",
        w=numbers(3, 2, 3, dtype=np.uint8),
        s=SCALE,
        z=np.uint8(3),
    ),
    "integer_product": model(
        [1, 8],
        f"{QUANTIZE} y = MatMulInteger(q, w, z, z)",
        w=numbers(8, 4, dtype=np.uint8),
        s=SCALE,
        z=np.uint8(3),
    ),
}
STRUCTURES = {
    "conv": (
        model([1, 4, 1], "y = Conv<pads = [1, 1]>(x, w)", w=numbers(5, 4, 3)),
        "{padding = [[1, 1]]} : (tensor<1x4x1xf32>, tensor<5x4x3xf32>)",
    ),
    "transposed": (
        model([1, 2, 6], "y = ConvTranspose<strides = [4]>(x, w)", w=numbers(2, 3, 8)),
        "input_dilation = [4]} : (tensor<1x2x6xf32>, tensor<3x2x8xf32>)",
    ),
    "product": (
        model([1, 1, 4], "y = MatMul(x, w)", w=numbers(4, 3)),
        "(tensor<1x1x4xf32>, tensor<4x3xf32>) -> tensor<1x1x3xf32>",
    ),
    "one_step": (
        model([1, 1, 4], "y = LSTM<hidden_size = 4>(x, w, w)", w=numbers(1, 16, 4)),
        "scf.for",
    ),
    "scan_of_a_constant": (
        model(
            [2],
            "y = Scan(w) <num_scan_inputs = 1, body = b (float[2] r) => (t) { t = Mul(r, x) }>",
            w=numbers(3, 2),
        ),
        "scf.for",
    ),
    "counted_loop": (loop("r = Gather(w, i) t = Mul(s, r)", w=numbers(3, 4)), "scf.for"),
}
UNROLLED = {
    "counter_decides_a_shape": loop(
        "e = Unsqueeze(i, zero) p = Slice(s, zero, e) r = ReduceSum(p) t = Add(s, r)", zero=0 * ONE
    ),
    "slice_overhangs": loop(
        "f = Unsqueeze(i, zero) e = Add(f, three) p = Slice(s, f, e) r = ReduceSum(p) t = Add(s, r)",
        zero=0 * ONE,
        three=3 * ONE,
    ),
    "counter_shifts": loop(
        "f = Unsqueeze(i, zero) b = Neg(f) p = Concat<axis = 0>(f, b) t = Pad(s, p)", zero=0 * ONE
    ),
}
MODELS = NARROW | UNROLLED | {name: case for name, (case, _) in STRUCTURES.items()}


@cache
def case_of(name):
    return against_onnxruntime(name, *MODELS[name])


@pytest.mark.parametrize("name", NARROW)
def test_quantized_weights_stay_bytes(name, tmp_path):
    lusc.import_model(NARROW[name][0], tmp_path / "m.mlir")
    assert [x.dtype for x in load_file(tmp_path / "m.safetensors").values()] == [np.int8]


@pytest.mark.parametrize("name", STRUCTURES)
def test_the_structure_stays(name):
    assert STRUCTURES[name][1] in to_text(case_of(name).node)


@pytest.mark.parametrize("name", UNROLLED)
def test_a_loop_that_decides_shapes_is_unrolled(name):
    assert "scf.for" not in to_text(case_of(name).node)


@pytest.mark.parametrize("backend", BACKENDS)
def test_results(backend):
    assert failures([case_of(name) for name in MODELS], backend) == {}


@pytest.mark.parametrize("backend", BACKENDS)
def test_arithmetic_on_weights_is_translated_and_not_folded(backend, tmp_path):
    model = parser.parse_model("""<ir_version: 10, opset_import: ["" : 17]>
        net (float[1, 16] x) => (float[1, 8] y) {
            norm = ReduceL2<axes = [1]>(v)
            unit = Div(v, norm)
            w = Transpose(unit)
            y = MatMul(x, w)
        }""")
    v = np.random.default_rng(0).normal(size=(8, 16)).astype("f")
    model.graph.initializer.append(numpy_helper.from_array(v, "v"))
    imported = lusc.import_model(model, tmp_path / "net.mlir")
    (stored,) = load_file(tmp_path / "net.safetensors").values()
    np.testing.assert_array_equal(stored.reshape(v.shape), v)
    x = np.linspace(-1, 1, 16, dtype="f")[None]
    expected = x @ (v / np.linalg.norm(v, axis=1, keepdims=True)).T
    got = imported.instantiate(backend=backend).step({"x": x})["y"]
    np.testing.assert_allclose(got, expected, atol=1e-6)
    assert imported.load().compile(target="portable").constant_bytes == v.nbytes
