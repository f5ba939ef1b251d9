"""What ONNX Runtime's quantizer writes becomes integer layers, and gives the runtime's results."""

from collections import Counter
from math import prod

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx.helper import make_node
from onnxruntime import quantization

import lusc
from lus.base.types import element_of, shape_of
from lus.ops import CompositeOp
from lusc.cli.main import main
from tests.lusc.importers.onnx.harness import model_of
from tests.lusc.importers.onnx.test_processed import Calibration


class Network:
    """Float layers with random weights. Each method gives the name of its result."""

    def __init__(self, *shape):
        self.random = np.random.default_rng(0)
        self.shape = shape
        self.nodes = []
        self.weights = {}

    def weight(self, array):
        self.weights[name := f"w{len(self.weights)}"] = np.asarray(array, np.float32)
        return name

    def op(self, kind, *inputs, **attributes):
        name = f"t{len(self.nodes)}"
        self.nodes.append(make_node(kind, inputs, [name], f"n{name}", **attributes))
        return name

    def layer(self, kind, x, shape, **attributes):
        kernel = self.random.normal(0, (2 / prod(shape[1:])) ** 0.5, shape)
        bias = self.random.normal(0, 0.2, shape[kind == "ConvTranspose"])
        return self.op(kind, x, self.weight(kernel), self.weight(bias), **attributes)

    def conv(self, x, *shape, **attributes):
        return self.layer("Conv", x, shape, **attributes)

    def relu6(self, x):
        return self.op("Clip", x, self.weight(0), self.weight(6))

    def classes(self, x, features):
        return self.layer("Gemm", self.op("Flatten", x), (12, features), transB=1)

    def model(self):
        model = model_of(self.nodes, {"x": np.zeros(self.shape, np.float32)}, [], self.weights, 17)
        output = self.nodes[-1].output[0]
        model.graph.output.append(onnx.helper.make_tensor_value_info(output, 1, None))
        del model.opset_import[1:]
        return model


def keyword_spotter(width=16, blocks=2):
    n = Network(1, 1, 49, 10)
    x = n.op("Relu", n.conv("x", width, 1, 10, 4, strides=[2, 2], pads=[4, 1, 5, 1]))
    for _ in range(blocks):
        x = n.op("Relu", n.conv(x, width, 1, 3, 3, group=width, pads=[1] * 4))
        x = n.op("Relu", n.conv(x, width, width, 1, 1))
    n.classes(n.op("AveragePool", x, kernel_shape=[25, 5]), width)
    return n


def mobilenet():
    n = Network(1, 3, 16, 16)
    x = n.relu6(n.conv("x", 8, 3, 3, 3, strides=[2, 2], pads=[0, 0, 1, 1]))
    wide = n.relu6(n.conv(x, 24, 8, 1, 1))
    wide = n.relu6(n.conv(wide, 24, 1, 3, 3, group=24, pads=[1] * 4))
    x = n.op("MaxPool", n.op("Add", x, n.conv(wide, 8, 24, 1, 1)), kernel_shape=[2, 2])
    n.classes(n.op("GlobalAveragePool", x), 8)
    return n


def decoder():
    n = Network(1, 4, 9)
    x = n.op("Relu", n.layer("ConvTranspose", "x", (4, 6, 4), strides=[2], pads=[1, 1]))
    x = n.op("Transpose", n.conv(x, 6, 3, 2, group=2, dilations=[2]), perm=[0, 2, 1])
    n.op("MatMul", x, n.weight(n.random.normal(size=(6, 5))))
    return n


def feeds_for(network, count=8):
    return [{"x": network.random.normal(0.5, 1, network.shape).astype("f4")} for _ in range(count)]


def quantized(network, path, form, activations, weights, per_channel):
    """Seven bits of weights, since the runtime's products saturate on a CPU without VNNI."""
    onnx.save(network.model(), path)
    quantization.quantize_static(
        path,
        path,
        Calibration(feeds_for(network)),
        quantization.QuantFormat[form],
        per_channel=per_channel,
        reduce_range=weights == "QInt8",
        activation_type=quantization.QuantType[activations],
        weight_type=quantization.QuantType[weights],
        extra_options={"UseQDQContribOps": activations == "QInt16"},
    )


def as_written(path):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(str(path), options)


def composites_of(imported):
    return [op for op in imported.module.walk() if isinstance(op, CompositeOp)]


def stored_elements(imported):
    """Counts the elements of constants that are not splats, by their type."""
    counts = Counter()
    for op in imported.module.walk():
        if op.name == "arith.constant" and shape_of(type := op.results[0].type):
            is_splat = op.properties["value"].is_splat()
            counts[str(element_of(type))] += 0 if is_splat else prod(shape_of(type))
    return +counts


@pytest.mark.parametrize(
    ("make", "recipe"),
    [
        (keyword_spotter, ("QDQ", "QInt8", "QInt8", True)),
        (keyword_spotter, ("QOperator", "QUInt8", "QInt8", True)),
        (keyword_spotter, ("QDQ", "QInt16", "QInt8", False)),
        (mobilenet, ("QDQ", "QUInt8", "QUInt8", True)),
        (mobilenet, ("QOperator", "QUInt8", "QUInt8", True)),
        (mobilenet, ("QOperator", "QInt8", "QInt8", False)),
        (decoder, ("QDQ", "QUInt8", "QInt8", True)),
    ],
)
def test_layers_are_integers_and_agree(tmp_path, make, recipe):
    network = make()
    quantized(network, path := tmp_path / "model.onnx", *recipe)
    imported = lusc.import_model(path)
    ops = composites_of(imported)
    products = [op for op in ops if op.composite.data in ("conv", "dot")]
    assert {str(element_of(op.operands[1].type)) for op in products} == {"i8"}
    assert sum(op.composite.data == "dequantize" for op in ops) == 1
    assert not any(op.name == "arith.xori" for op in imported.module.walk())
    assert "f32" not in stored_elements(imported)

    feeds = feeds_for(network)
    session = as_written(path)
    expected = np.array([session.run(None, feed)[0] for feed in feeds])
    inputs = {"x": np.array([feed["x"] for feed in feeds])}
    [reference] = imported.instantiate(backend="reference").run(inputs).values()
    [native] = imported.instantiate(backend="native").run(inputs).values()
    np.testing.assert_array_equal(native.values, reference.values)
    steps = np.rint(abs(native.values - expected) / ops[-1].options.data["scale"].value.data)
    assert len(np.unique(expected)) > 12
    assert steps.max() <= 1
    assert recipe[1] == "QInt16" or steps.mean() < 0.02


def test_dynamic_quantization_keeps_bytes(tmp_path):
    network = keyword_spotter(blocks=1)
    onnx.save(network.model(), path := tmp_path / "model.onnx")
    quantization.quantize_dynamic(path, path, weight_type=quantization.QuantType.QUInt8)
    imported = lusc.import_model(path)
    products = [op for op in composites_of(imported) if op.composite.data in ("conv", "dot")]
    assert {str(element_of(op.operands[1].type)) for op in products} == {"i8"}
    [feed] = feeds_for(network, 1)
    [actual] = imported.instantiate(backend="reference").step(feed).values()
    np.testing.assert_allclose(actual, as_written(path).run(None, feed)[0], atol=1e-4)


def run_both(model, inputs, path):
    onnx.save(model, path)
    imported = lusc.import_model(path)
    actual = imported.instantiate(backend="reference").step(inputs).values()
    return imported, list(actual), as_written(path).run(None, inputs)


def test_weights_alone_stay_bytes(tmp_path):
    random = np.random.default_rng(0)
    x = random.normal(size=(2, 30)).astype("f4")
    weights = {
        "w": random.integers(0, 256, (20, 30), np.uint8),
        "s": random.uniform(0.01, 0.02, 20).astype("f4"),
        "z": random.integers(100, 150, 20, np.uint8),
    }
    nodes = [
        make_node("DequantizeLinear", ["w", "s", "z"], ["f"], axis=0),
        make_node("Gemm", ["x", "f"], ["y"], transB=1),
    ]
    model = model_of(nodes, {"x": x}, ["y"], weights)
    imported, actual, expected = run_both(model, {"x": x}, tmp_path / "model.onnx")
    assert stored_elements(imported) == {"i8": 600}
    np.testing.assert_allclose(actual, expected, atol=1e-4)


@pytest.mark.parametrize("bias", [0.125, 0.1234, 2.0**31], ids=["steps", "between", "huge"])
def test_training_tools_quantize_only_the_inputs_of_layers(tmp_path, bias):
    """So float weights are quantized in the graph, and floats pass through a pool and a pad."""
    n = Network(1, 2, 12)

    def coarse(x, scale, point):
        n.weights[zero := f"z{len(n.weights)}"] = np.int8(point)
        steps = n.op("QuantizeLinear", x, n.weight(scale), zero)
        return n.op("DequantizeLinear", steps, n.weight(scale), zero)

    kernel = coarse(n.weight(n.random.normal(size=(3, 2, 3))), 2**-5, 0)
    x = n.op("Conv", coarse("x", 2**-4, 5), kernel, n.weight([bias, -bias, 0]), pads=[2, 0])
    n.weights["pads"] = np.array([0, 0, 1, 0, 0, 2])
    x = n.op("Pad", n.op("MaxPool", n.relu6(x), kernel_shape=[2]), "pads", n.weight(-1))
    coarse(n.op("Concat", x, x, axis=1), 0.07, -20)
    [feed] = feeds_for(n, 1)
    imported, actual, expected = run_both(n.model(), feed, tmp_path / "model.onnx")
    np.testing.assert_array_equal(actual, expected)
    names = [op.composite.data for op in composites_of(imported)]
    assert ("requantize" in names) == (bias == 0.125)


STATEFUL = """
    <ir_version: 10, opset_import: ["" : 21]>
    g (uint8[1, 2] x, uint8[1, 2] h) => (uint8[1, 4] y, uint8[1, 2] next)
    <float s = {0.25}, uint8 z = {131}, float t = {0.5}, uint8 u = {7}> {
        both = Concat <axis = 1> (h, x)
        real = DequantizeLinear(both, s, z)
        kept = Relu(real)
        y = QuantizeLinear(kept, t, u)
        next = Identity(x)
    }"""


@pytest.mark.parametrize(
    ("options", "first"), [([], [7, 7]), (["--initial", "h=[[139,255]]"], [11, 69])]
)
def test_ports_tell_their_scales_and_a_state_starts_at_its_zero_point(
    tmp_path, monkeypatch, options, first
):
    monkeypatch.chdir(tmp_path)
    onnx.save(onnx.parser.parse_model(STATEFUL), "m.onnx")
    assert main(["import", "m.onnx", "-o", "m.mlir", "--state", "h=next", *options]) == 0
    program = lusc.load("m.mlir")
    told = [(port.scale, port.zero_point) for port in program.interface().ports]
    assert told == [(0.25, 131), (0.5, 7)]
    y = program.instantiate(backend="reference").step({"x": [[135, 0]]})["y"]
    assert y.tolist() == [[*first, 9, 7]]
    assert main(["verify", "m.mlir", "--against", "m.onnx", "--cycles", "5"]) == 0


def test_a_state_with_a_zero_point_for_each_channel_starts_at_those():
    text = STATEFUL.replace(
        "float s = {0.25}, uint8 z = {131}", "float[2] s = {1, 2}, uint8[2] z = {9, 200}"
    )
    text = text.replace("(both, s, z)", "(h, s, z)").replace("uint8[1, 4] y", "uint8[1, 2] y")
    imported = lusc.import_model(onnx.parser.parse_model(text), state={"h": "next"})
    assert imported.instantiate(backend="reference").step({"x": [[0, 0]]})["y"].tolist() == [[7, 7]]
