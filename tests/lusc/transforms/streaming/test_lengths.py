"""Models whose length is awkward: it shrinks to one position, or must hold a rare stride."""

import numpy as np
import pytest
from onnx import TensorProto
from onnx.helper import make_node, make_tensor_value_info
from onnx.numpy_helper import from_array

import lusc
from tests.lusc.importers.onnx.harness import model_of, session_of
from tests.lusc.importers.tflite.harness import Sketch, random_values, run_micro
from tests.lusc.transforms.streaming.stacks import Stack
from tests.lusc.transforms.streaming.streamed import assert_is_start, in_hops, joined


def test_a_reshape_that_hides_a_single_position_from_a_later_layer_is_refused():
    stack = Stack(0, length=4)
    frame = stack.op("Conv", "x", stack.floats(2, 2, 4), strides=[4])
    image = stack.op("Unsqueeze", frame, [3])
    y = stack.op("Conv", image, stack.floats(2, 2, 3, 1), pads=[2, 0, 0, 0])
    with pytest.raises(lusc.Error, match="time has a single position"):
        lusc.import_model(stack.model([stack.input.like(y)]), stream={"x": 2})


def test_a_quantized_softmax_streams_behind_a_layer_that_leaves_one_position():
    m = Sketch()
    x = m.input([1, 4, 1, 3], "int8", 0.05, 3)
    window = {"padding": 1, "stride_h": 1, "stride_w": 1, "filter_height": 4, "filter_width": 1}
    peak = m.op("MAX_POOL_2D", [x], m.like(x, [1, 1, 1, 3]), "Pool2D", **window)
    flat = m.op("RESHAPE", [peak, m.constant([1, 3], "int32")], m.like(x, [1, 3]))
    shares = m.op("SOFTMAX", [flat], m.tensor([1, 3], "int8", 1 / 256, -128), "Softmax", beta=1.0)
    model = m.finish(shares)
    x = random_values(np.random.default_rng(0), (1, 15, 1, 3), np.dtype(np.int8))
    [expected] = run_micro(model, [[x[:, n : n + 4] for n in range(12)]])
    instance = lusc.import_model(model, stream={"t0": 1}, hop=3).instantiate(backend="reference")
    result = next(iter(instance.run({"t0": in_hops(x, 1, 3)}).values()))
    np.testing.assert_array_equal(joined(result, 0), np.concatenate(expected))


@pytest.mark.parametrize("stride", [11, 13])
def test_an_open_length_suits_a_skip_around_a_rare_stride(stride):
    stack = Stack(0)
    frames = stack.op("Conv", "x", stack.floats(2, 2, stride), strides=[stride])
    y = stack.op("ConvTranspose", frames, stack.floats(2, 2, stride), strides=[stride])
    model = stack.model([stack.input.like(stack.op("Add", "x", y))], is_open=True)
    x = stack.floats(1, 2, 4 * stride)
    instance = lusc.import_model(model, stream={"x": 2}, hop=4).instantiate(backend="reference")
    result = instance.run({"x": in_hops(x, 2, 4)})["y0"]
    assert_is_start(joined(result, 2), session_of(model).run(None, {"x": x})[0], 2, 2 * stride)


def test_a_recurrent_layer_exported_for_one_step_carries_its_state():
    stack = Stack(0)
    weights = {"w": stack.floats(1, 8, 4), "r": stack.floats(1, 8, 2)}
    nodes = [make_node("Constant", [], [name], value=from_array(x)) for name, x in weights.items()]
    nodes.append(make_node("LSTM", ["x", "w", "r"], ["y"], hidden_size=2))
    step, whole = (
        model_of(nodes, {"x": make_tensor_value_info("x", TensorProto.FLOAT, [n, 1, 4])}, ["y"])
        for n in (1, 6)
    )
    x = stack.floats(6, 1, 4)
    instance = lusc.import_model(step, stream={"x": 0}).instantiate(backend="reference")
    result = instance.run({"x": in_hops(x, 0, 1)})["y"]
    assert_is_start(joined(result, 0), session_of(whole).run(None, {"x": x})[0], 0, least=6)
    with pytest.raises(lusc.Error, match="time has a single position"):
        lusc.import_model(step, stream={"x": 0}, hop=3)
