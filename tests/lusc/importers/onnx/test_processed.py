"""Models as ONNX Runtime's own quantizer and optimizer leave them."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnxruntime import quantization

from tests.lusc.importers.onnx.harness import BACKENDS, Case, failures, node_of, session_of
from tests.lusc.importers.onnx.test_graphs import written

GRAPHS = {
    "recurrent": (
        """g (float[3, 1, 4] x, float[2, 1, 2] h) => (float[3, 2, 1, 2] y, float[2, 1, 2] c) {
        y, last, c = LSTM <hidden_size = 2, direction = "bidirectional"> (x, w, r, b, , h, h) }""",
        {"w": (2, 8, 4), "r": (2, 8, 2), "b": (2, 16)},
    ),
    "layers": (
        """g (float[1, 4, 6] x) => (float[1, 3] y, float[1, 8, 3] pooled) {
        gate = Sigmoid(x)  gated = Mul(gate, x)  leaky = LeakyRelu <alpha = 0.3> (x)
        sum = Add(gated, leaky)  both = Concat <axis = 1> (sum, x)
        pooled = AveragePool <kernel_shape = [3], strides = [2], pads = [1, 0]> (both)
        mean = GlobalAveragePool(pooled)  flat = Flatten(mean)
        scores = Gemm <transB = 1> (flat, w, b)  y = Softmax(scores) }""",
        {"w": (3, 8), "b": (3,)},
    ),
    "block": (
        """g (float[1, 2, 4] x) => (float[1, 2, 4] y, float[1, 2, 4] other) {
        p = MatMul(x, w)  biased = Add(p, b)  skip = Add(biased, x)
        mean = ReduceMean <axes = [-1]> (skip)  d = Sub(skip, mean)
        two = Constant <value = float {2}> ()  squares = Pow(d, two)
        variance = ReduceMean <axes = [-1]> (squares)
        tiny = Constant <value = float {1e-5}> ()  safe = Add(variance, tiny)  spread = Sqrt(safe)
        unit = Div(d, spread)  scaled = Mul(unit, gain)  normed = Add(scaled, b)
        y = MatMul(normed, v)  other = MatMul(x, v) }""",
        {"w": (4, 4), "v": (4, 4), "b": (4,), "gain": (4,)},
    ),
}
# On a CPU without VNNI, ONNX Runtime's products of unsigned by signed bytes saturate.
UNSIGNED = quantization.QuantType.QUInt8


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, feeds):
        self.feeds = iter(feeds)

    def get_next(self):
        return next(self.feeds, None)


def dynamic(path, _feeds, **options):
    quantization.quantize_dynamic(path, path, weight_type=UNSIGNED, **options)


def seven_bits(path, feeds, **options):
    """An LSTM's weights are signed whatever is asked for, and only these cannot saturate."""
    dynamic(path, feeds, reduce_range=True, **options)


def by_channel(path, feeds):
    seven_bits(path, feeds, per_channel=True)


def static(path, feeds):
    form, types = quantization.QuantFormat.QOperator, {"activation_type": UNSIGNED}
    quantization.quantize_static(
        path, path, Calibration(feeds), form, weight_type=UNSIGNED, **types
    )


def wide(path, feeds):
    types = dict.fromkeys(("activation_type", "weight_type"), quantization.QuantType.QInt16)
    options = {"UseQDQContribOps": True}
    quantization.quantize_static(path, path, Calibration(feeds), extra_options=options, **types)


def optimized(path, _feeds):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(path)
    onnxruntime.InferenceSession(path.read_bytes(), options)


RECIPES = [
    # the graph, what is done to it, and the ops that this must bring in
    ("recurrent", [seven_bits], "DynamicQuantizeLSTM"),
    ("recurrent", [by_channel], "DynamicQuantizeLSTM"),
    ("layers", [static], "QGemm QLinearAdd QLinearAveragePool QLinearConcat QLinearSoftmax"),
    ("layers", [wide], "QuantizeLinear"),
    ("block", [optimized], "SkipLayerNormalization"),
    ("block", [dynamic, optimized], "DynamicQuantizeMatMul MatMulIntegerToFloat"),
]


def case_of(name, graph, steps, ops, path):
    random, (text, weights) = np.random.default_rng(0), GRAPHS[graph]

    def floats(shape):
        return random.uniform(-1, 1, shape).astype(np.float32)

    model, _ = written(text, opset=14)
    del model.opset_import[1:]
    stored = (onnx.numpy_helper.from_array(floats(shape), n) for n, shape in weights.items())
    model.graph.initializer.extend(stored)
    shapes = {
        i.name: [d.dim_value for d in i.type.tensor_type.shape.dim] for i in model.graph.input
    }
    feeds = [{n: floats(shape) for n, shape in shapes.items()} for _ in range(4)]
    onnx.save(model, path)
    for step in steps:
        step(path, feeds)
    assert set(ops.split()) <= {node.op_type for node in onnx.load(path).graph.node if node.domain}
    expected = session_of(path).run(None, feeds[0])
    return Case(name, node_of(path, name), list(feeds[0].values()), expected)


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    path = tmp_path_factory.mktemp("processed") / "model.onnx"
    return [case_of(f"recipe{n}", *recipe, path) for n, recipe in enumerate(RECIPES)]


@pytest.mark.parametrize("backend", BACKENDS)
def test_agrees_with_onnxruntime(cases, backend):
    assert failures(cases, backend) == {}
