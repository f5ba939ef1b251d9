"""What a streamed node is like: its state, its depth, its other inputs, and life as an instance."""

import numpy as np
import pytest
from onnx import TensorProto
from onnx.helper import make_node, make_tensor_value_info

import lusc
from tests.lusc.importers.onnx.harness import model_of, session_of
from tests.lusc.transforms.streaming.stacks import Stack
from tests.lusc.transforms.streaming.streamed import assert_is_start, in_hops, joined

GLUE = """
lus.include "model.mlir"

lus.node @main(%x: tensor<1x2x3xf32>, %again: i1) -> (%y: tensor<1x3x2xf32>, %valid: i1) {
  %y, %valid = lus.instance @model(%x) every %again
      : (tensor<1x2x3xf32>) -> (tensor<1x3x2xf32>, i1)
  lus.yield(%y : tensor<1x3x2xf32>, %valid : i1)
}
"""


def floats(*shape):
    return np.random.default_rng(sum(shape)).normal(0.5, 1, shape).astype(np.float32)


def model_from(stack, name, is_open=True):
    return stack.model([stack.input.like(name)], is_open)


def run(imported, backend="reference", **inputs):
    return imported.instantiate(backend=backend).run(inputs)["y0"]


@pytest.mark.parametrize("backend", ["reference", "native"])
def test_a_reset_of_an_instance_returns_to_the_start_of_the_sequence(tmp_path, backend):
    stack = Stack(0)
    y = stack.op("Conv", "x", stack.floats(2, 2, 3), pads=[20, 20], dilations=[20])
    y = stack.op("Conv", y, stack.floats(2, 2, 3), pads=[1, 1], strides=[2])
    model = stack.model([stack.recurrent(stack.input.like(y))], is_open=True)
    lusc.import_model(model, tmp_path / "model.mlir", name="model", stream={"x": 2}, hop=3)
    program = lusc.loads(GLUE, folder=tmp_path)
    assert not program.diagnostics

    x = floats(1, 2, 3 * 47)
    again = np.arange(47) == 22
    result = program.instantiate("main", backend).run({"x": in_hops(x, 2, 3), "again": again})["y"]
    parts = np.split(result.values, [np.count_nonzero(result.present[:22])])
    for values, sequence in zip(parts, np.split(x, [3 * 22], 2), strict=True):
        [whole] = session_of(model).run(None, {"x": sequence})
        assert_is_start(np.concatenate(values, 2), whole, 2, least=20)


@pytest.mark.parametrize("pads", [[1, 1], [0, 0]])
def test_a_hundred_layers_that_each_wait_stream(pads):
    stack = Stack(0)
    y = "x"
    for _ in range(100):
        kernel = stack.floats(2, 2, 3) / 20 + np.eye(2, dtype=np.float32)[..., None] * [0, 1, 0]
        y = stack.op("Conv", y, kernel.astype(np.float32), pads=pads)
    model = model_from(stack, y)
    x = floats(1, 2, 206)
    imported = lusc.import_model(model, stream={"x": 2})
    result = run(imported, x=in_hops(x, 2, 1))
    assert np.argmax(result.present) == imported.report.latency == 200 - 100 * pads[0]
    assert_is_start(joined(result, 2), session_of(model).run(None, {"x": x})[0], 2, least=6)


@pytest.mark.parametrize("hop", [1, 3, 64])
def test_layers_that_read_one_value_share_the_least_state(hop):
    stack = Stack(0)
    layers = [
        stack.op("Conv", "x", stack.floats(2, 2, 3), pads=[2 * dilation, 0], dilations=[dilation])
        for dilation in (500, 500, 70)
    ]
    model = model_from(stack, stack.op("Sum", *layers))
    imported = lusc.import_model(model, stream={"x": 2}, hop=hop)
    least = 1000 * 2 * 4
    assert imported.report.state_bytes == least
    code = imported.load().compile(blocks=False)
    assert code.state_bytes <= least + 64
    assert code.scratch_bytes <= 200 * hop  # No tick copies the past.
    x = floats(1, 2, 1152)
    result = run(imported, "native", x=in_hops(x, 2, hop))
    assert_is_start(joined(result, 2), session_of(model).run(None, {"x": x})[0], 2, least=1152)


def test_two_inputs_stream_together_and_a_third_is_read_on_every_cycle():
    nodes = [
        make_node("Transpose", ["b"], ["turned"], perm=[0, 2, 1]),
        make_node("Add", ["a", "turned"], ["sum"]),
        make_node("MaxPool", ["sum"], ["peak"], kernel_shape=[2], strides=[2]),
        make_node("Mul", ["peak", "gain"], ["y0"]),
    ]
    shapes = {"a": [1, 3, "t"], "b": [1, "t", 3], "gain": [3, 1]}
    ports = {n: make_tensor_value_info(n, TensorProto.FLOAT, shape) for n, shape in shapes.items()}
    imported = lusc.import_model(model_of(nodes, ports, ["y0"]), stream={"a": -1, "b": 1})
    a, b, gain = floats(1, 3, 8), floats(1, 8, 3), floats(8, 3, 1)
    result = run(imported, a=in_hops(a, 2, 1), b=in_hops(b, 1, 1), gain=gain)
    peaks = (a[0].T + b[0]).reshape(4, 2, 3).max(1)
    np.testing.assert_allclose(result.values[:, 0, :, 0], peaks * gain[1::2, :, 0], 1e-6)


@pytest.mark.parametrize(
    ("length", "is_open"), [(21, False), (20, False), (21, True), (None, True)]
)
def test_a_model_keeps_the_padding_that_it_has_at_its_length(length, is_open):
    stack = Stack(0, length or 20)
    y = stack.op("Conv", "x", stack.floats(2, 2, 3), strides=[2], auto_pad="SAME_UPPER")
    model = model_from(stack, y, is_open)
    x = floats(1, 2, stack.length)
    shapes = {"x": x.shape} if length and is_open else {}
    result = run(lusc.import_model(model, shapes=shapes, stream={"x": 2}), x=in_hops(x, 2, 1))
    assert_is_start(joined(result, 2), session_of(model).run(None, {"x": x})[0], 2, least=9)


def test_a_state_pair_goes_from_window_to_window():
    nodes = [
        make_node("ReduceSum", ["x"], ["sum"], keepdims=0),
        make_node("Add", ["sum", "before"], ["after"]),
        make_node("Neg", ["after"], ["y0"]),
    ]
    model = model_of(nodes, {"x": floats(3), "before": np.float32(0)}, ["y0", "after"])
    imported = lusc.import_model(model, state={"before": "after"}, slide={"x": 0})
    result = run(imported, x=np.arange(6.0)[:, None])
    assert result.values.tolist() == [-3, -9, -18, -30]


def test_a_state_pair_of_a_stream_gives_where_the_sequence_starts():
    weights = {"w": floats(1, 6, 3), "r": floats(1, 6, 2)}
    node = make_node("GRU", ["x", "w", "r", "", "", "h"], ["y0", "last"], hidden_size=2)
    x, h = floats(9, 1, 3), floats(1, 1, 2)
    model = model_of([node], {"x": x, "h": h}, ["y0", "last"], weights)
    imported = lusc.import_model(model, state={"h": "last"}, initial={"h": h}, stream={"x": 0})
    whole, _ = session_of(model).run(None, {"x": x, "h": h})
    assert_is_start(joined(run(imported, x=in_hops(x, 0, 1)), 0), whole, 0, least=9)
