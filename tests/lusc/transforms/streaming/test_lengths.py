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


@pytest.mark.parametrize("stride", [11, 17, 101])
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


@pytest.mark.parametrize("frame", [1, 4])
@pytest.mark.parametrize(
    ("kind", "build"),
    [
        ("ReduceMean", lambda s, x: s.op("Sub", x, s.op("ReduceMean", x, [2]))),
        ("GlobalMaxPool", lambda s, x: s.op("GlobalMaxPool", x)),
        ("CumSum", lambda s, x: s.op("CumSum", x, np.array(2), reverse=1)),
        ("Slice", lambda s, x: s.op("Slice", x, [-1], [99], [2])),
        ("Slice", lambda s, x: s.op("Slice", x, [-1], [-99], [2], [-1])),
    ],
)
def test_a_single_position_hides_nothing_that_needs_the_far_future(kind, build, frame):
    stack = Stack(0, length=frame)
    y = build(stack, stack.op("Conv", "x", stack.floats(2, 2, frame), strides=[frame]))
    with pytest.raises(lusc.Error, match=rf"{kind} `\w+` cannot be streamed"):
        lusc.import_model(stack.model([stack.input.like(y)]), stream={"x": 2})


def test_a_crop_from_the_end_to_the_length_of_another_branch_streams():
    def skips(length):
        s = Stack(0, length=length)
        first = s.op("Conv", "x", s.floats(2, 2, 3))
        kept = s.op("Add", s.op("Slice", "x", [2 - length], [99], [2]), first)
        last = s.op("Conv", kept, s.floats(2, 2, 2), dilations=[7])
        y = s.op("Add", s.op("Slice", first, [9 - length], [99], [2]), last)
        return s.model([s.input.like(y)])

    x = Stack(1).floats(1, 2, 30)
    instance = lusc.import_model(skips(12), stream={"x": 2}).instantiate(backend="reference")
    result = instance.run({"x": in_hops(x, 2, 1)})["y0"]
    assert_is_start(joined(result, 2), session_of(skips(30)).run(None, {"x": x})[0], 2, least=21)


def test_a_slice_from_the_end_is_refused_in_tensorflow_lite():
    m = Sketch()
    x = m.input([1, 12, 3], "float32")
    bounds = [m.constant(row, "int32") for row in ([0, -8, 0], [1, 12, 3], [1, 1, 1])]
    y = m.op("STRIDED_SLICE", [x, *bounds], m.like(x, [1, 8, 3]), "StridedSlice")
    with pytest.raises(lusc.Error, match="it keeps the last positions"):
        lusc.import_model(m.finish(y), stream={"t0": 1})


@pytest.mark.parametrize("is_open", [False, True])
@pytest.mark.parametrize("hop", [1, 3])
@pytest.mark.parametrize("by_index", [False, True])
def test_pre_emphasis_streams_with_no_delay(by_index, hop, is_open):
    s = Stack(0, length=12)
    if by_index:
        first = s.op("Unsqueeze", s.op("Gather", "x", np.array(0), axis=2), [2])
    else:
        first = s.op("Slice", "x", [0], [1], [2])
    before = s.op("Mul", s.op("Slice", "x", [0], [-1], [2]), np.array(0.97, np.float32))
    rest = s.op("Sub", s.op("Slice", "x", [1], [2**40], [2]), before)
    y = s.op("Conv", s.op("Concat", first, rest, axis=2), s.floats(2, 2, 3), pads=[2, 0])
    model = s.model([s.input.like(y)], is_open)
    x = s.floats(1, 2, 12)
    instance = lusc.import_model(model, stream={"x": 2}, hop=hop).instantiate(backend="reference")
    result = instance.run({"x": in_hops(x, 2, hop)})["y0"]
    assert_is_start(joined(result, 2), session_of(model).run(None, {"x": x})[0], 2, least=12)
