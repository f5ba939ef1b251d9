"""What a layer does while it waits for positions, and that it waits for none that it can spare."""

import numpy as np
import pytest

import lusc
from tests.lusc.importers.onnx.harness import session_of
from tests.lusc.importers.tflite.harness import Sketch
from tests.lusc.transforms.streaming.stacks import Stack
from tests.lusc.transforms.streaming.streamed import (
    assert_is_start,
    in_hops,
    joined,
    on_each_window,
)


def quotient(s):
    whole = s.op("Cast", "x", to=7)
    return s.op("Div", s.op("Slice", whole, [4], [99], [2]), s.op("Slice", whole, [0], [-4], [2]))


def remainder(s):
    peaks = s.op("MaxPool", "x", kernel_shape=[2], strides=[2])
    return s.op("Mod", np.array(100), s.op("Cast", peaks, to=7))


def lookup(s):
    means = s.op("Cast", s.op("AveragePool", "x", kernel_shape=[3]), to=7)
    return s.op("Gather", s.floats(3), s.op("Sub", means, np.array(10)))


@pytest.mark.parametrize("build", [quotient, remainder, lookup])
@pytest.mark.parametrize(("hop", "backend"), [(1, "reference"), (2, "reference"), (3, "native")])
def test_rows_that_have_not_come_cause_no_fault(build, hop, backend):
    stack = Stack(0, length=12)
    model = stack.model([stack.input.like(build(stack))])
    x = stack.random.uniform(10, 13, (1, 2, 18)).astype(np.float32)
    [windows] = on_each_window(model, x, 2, 12, hop)

    streamed = lusc.import_model(model, stream={"x": 2}, hop=hop).instantiate(backend=backend)
    result = streamed.run({"x": in_hops(x, 2, hop)})["y0"]
    assert_is_start(joined(result, 2), windows[0], 2, least=6, tolerance=0)

    slid = lusc.import_model(model, slide={"x": 2}, hop=hop).instantiate(backend="reference")
    np.testing.assert_array_equal(slid.run({"x": in_hops(x, 2, hop)})["y0"].values, windows)


def test_a_true_division_by_zero_is_still_a_fault():
    stack = Stack(0, length=12)
    model = stack.model([stack.input.like(quotient(stack))])
    instance = lusc.import_model(model, stream={"x": 2}).instantiate(backend="reference")
    with pytest.raises(lusc.Error, match=r"division by zero.* at cycle 4"):
        instance.run({"x": np.zeros((6, 1, 2, 1), np.float32)})


def test_an_exclusive_total_does_not_wait_for_its_own_position():
    stack = Stack(0, length=12)
    late = stack.op("Conv", "x", stack.floats(2, 2, 2))
    model = stack.model([stack.input.like(stack.op("CumSum", late, np.array(2), exclusive=1))])
    x = stack.floats(1, 2, 12)
    instance = lusc.import_model(model, stream={"x": 2}).instantiate(backend="reference")
    result = instance.run({"x": in_hops(x, 2, 1)})["y0"]
    assert result.present.all()
    assert_is_start(joined(result, 2), session_of(model).run(None, {"x": x})[0], 2, least=11)


@pytest.mark.parametrize("axis", [None, 1, 2])
def test_a_dilation_by_space_to_batch_waits_for_no_block(axis):
    """`axis` is the one that makes an image of a sequence, as for Keras's `Conv1D`."""
    m = Sketch()
    width = [] if axis else [1]

    def image(batch, length):
        return [batch, 1, length, 2] if axis == 1 else [batch, length, 1, 2]

    def reshaped(x, shape):
        return m.op("RESHAPE", [x, m.constant(shape, "int32")], m.like(x, shape)) if axis else x

    def moved(name, x, widths, shape):
        widths = m.constant([widths, *[[0, 0]] * len(width)], "int32")
        return m.op(name, [x, m.constant([4, *width], "int32"), widths], m.like(x, shape))

    rng = np.random.default_rng(0)
    kernel = rng.normal(size=image(2, 3)).astype(np.float32)
    x = m.input([1, 14, *width, 2], "float32")
    blocks = reshaped(moved("SPACE_TO_BATCH_ND", x, [8, 2], [4, 6, *width, 2]), image(4, 6))
    weights = [m.constant(kernel, "float32"), m.constant([0, 0], "float32")]
    steps = dict.fromkeys(["stride_h", "stride_w", "dilation_h_factor", "dilation_w_factor"], 1)
    y = m.op("CONV_2D", [blocks, *weights], m.like(x, image(4, 4)), "Conv2D", padding=1, **steps)
    y = moved("BATCH_TO_SPACE_ND", reshaped(y, [4, 4, 2]), [0, 2], [1, 14, *width, 2])

    rows = rng.normal(size=(14, 2)).astype(np.float32)
    padded = np.pad(rows, [(8, 0), (0, 0)])
    expected = sum(padded[4 * n :][:14] @ kernel.reshape(2, 3, 2)[:, n].T for n in range(3))
    instance = lusc.import_model(m.finish(y), stream={"t0": 1}).instantiate(backend="reference")
    [result] = instance.run({"t0": rows.reshape(14, 1, 1, *width, 2)}).values()
    np.testing.assert_allclose(result.values.reshape(-1, 2), expected, 0, 1e-5)
