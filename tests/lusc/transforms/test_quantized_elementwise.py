"""Quantized ONNX sums, activations and mean pools: no floats in memory, and ONNX Runtime's steps."""

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

import lusc
from tests.lusc.codegen.rig import native

SHAPE = [1, 8, 12, 12]
POOL = {"kernel_shape": [3, 3], "pads": [1, 1, 1, 1]}
LAYERS = {
    "Add": [("Add", "xy", {}), ("Relu", "t", {})],
    "Sub": [("Sub", "xy", {})],
    "Mul": [("Mul", "xy", {})],
    "Sigmoid": [("Sigmoid", "x", {})],
    "Swish": [("Sigmoid", "x", {}), ("Mul", "tx", {})],
    "HardSwish": [("HardSwish", "x", {})],
    "LeakyRelu": [("LeakyRelu", "x", {"alpha": 0.1})],
    "Identity": [("Identity", "x", {})],
    "strided pool": [("AveragePool", "x", {"kernel_shape": [2, 2], "strides": [2, 2]})],
    "padded pool": [("AveragePool", "x", POOL)],
    "pool that counts padding": [("AveragePool", "x", {**POOL, "count_include_pad": 1})],
}


def model_of(layers, dtype):
    """An operand `t` is the result of the layer before."""
    middle = 128 * (dtype == np.uint8)
    points = {"x": (0.0473, -9), "y": (0.0311, 20), "z": (0.0397, -31)}
    weights = []
    for name, (scale, point) in points.items():
        weights.append(numpy_helper.from_array(np.array(scale, np.float32), f"{name}s"))
        weights.append(numpy_helper.from_array(np.array(point + middle, dtype), f"{name}p"))
    nodes = [helper.make_node("DequantizeLinear", [f"{x}q", f"{x}s", f"{x}p"], [x]) for x in "xy"]
    for n, (kind, operands, options) in enumerate(layers):
        names = [f"t{n - 1}" if x == "t" else x for x in operands]
        nodes.append(helper.make_node(kind, names, [f"t{n}"], **options))
    nodes.append(helper.make_node("QuantizeLinear", [f"t{n}", "zs", "zp"], ["z"]))
    type = TensorProto.UINT8 if middle else TensorProto.INT8
    inputs = [helper.make_tensor_value_info(f"{x}q", type, SHAPE) for x in "xy"]
    output = helper.make_tensor_value_info("z", type, [None] * 4)
    graph = helper.make_graph(nodes, "layer", inputs, [output], weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


@pytest.mark.parametrize(
    "name, dtype", [*((name, np.int8) for name in LAYERS), ("Add", np.uint8), ("Swish", np.uint8)]
)
def test_a_layer_keeps_no_wide_tensor_and_agrees(tmp_path, name, dtype):
    path = tmp_path / "layer.onnx"
    path.write_bytes(model_of(LAYERS[name], dtype).SerializeToString())
    program = lusc.import_model(path).load()
    code = program.compile(target="cortex-m4")
    assert code.scratch_bytes < np.prod(SHAPE)
    assert "roundeven" not in code.source and "nearbyint" not in code.source

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    x, y = np.random.default_rng(0).integers(0, 256, (2, *SHAPE)).astype(dtype)
    (expected,) = onnxruntime.InferenceSession(path, options).run(None, {"xq": x, "yq": y})
    (ours,) = native(program, [[x], [y]], 1, target="portable").outputs
    gaps = abs(ours[0].astype(int) - expected)
    assert gaps.max() <= 1 and gaps.mean() < 0.002
