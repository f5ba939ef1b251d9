"""Models of several layers or axes, where no test of one op reaches."""

import numpy as np
import pytest

import lusc
from tests import mlir_runner
from tests.lusc.codegen.rig import HOST, native
from tests.lusc.importers.tflite.cases.layers import bias, weights
from tests.lusc.importers.tflite.harness import (
    SAME,
    Sketch,
    random_inputs,
    run_imported,
    run_litert,
    run_micro,
)

RELU6 = 3


def convolved(m, x, count, taps=1, stride=1, activation=RELU6):
    """A window of several taps is depthwise."""
    _, height, width, depth = x.shape
    options = {"padding": SAME, "stride_h": stride, "stride_w": stride}
    options["fused_activation_function"] = activation
    if taps > 1:
        kind = "DEPTHWISE_CONV_2D", "DepthwiseConv2D"
        w = weights(m, x.type, [1, taps, taps, count], 3, taps, True)
        options["depth_multiplier"] = 1
    else:
        kind = "CONV_2D", "Conv2D"
        w = weights(m, x.type, [count, 1, 1, depth], 0, depth, True)
    y = m.like(x, [1, -(-height // stride), -(-width // stride), count])
    b = bias(m, x, w, count, wide=["int64"], may_omit=False)
    return m.op(kind[0], [x, w, b], y, kind[1], **options)


def inverted_residuals(type):
    """Two blocks of a MobileNet v2 with odd channels, and its mean."""
    m = Sketch(1)
    x = m.input([1, 7, 6, 5], type, zero_point=-9 * (type == "int8"))
    for stride in (2, 1):
        y = convolved(m, convolved(m, x, 19), 19, 3, stride)
        y = convolved(m, y, 7, activation=0)
        x = m.op("ADD", [x, y], m.like(y), "Add") if stride == 1 else y
    mean = m.op("MEAN", [x, m.constant([1, 2])], m.like(x, [1, 7]), "Reducer")
    return m.finish(x, mean)


@pytest.mark.parametrize(
    "type, target", [("int8", HOST), ("int8", "cortex-m4"), ("int16", "cortex-m55")]
)
def test_residual_blocks_give_the_bits_of_tflite_micro(type, target):
    data = inverted_residuals(type)
    inputs = random_inputs(data, 3)
    ours = native(lusc.import_model(data).load(), inputs, 3, target).outputs
    expected = run_micro(data, inputs)
    assert len(np.unique(expected[0])) > 20
    for got, wanted in zip(ours, expected, strict=True):
        np.testing.assert_array_equal(got, wanted)


@pytest.mark.parametrize("type", ["int8", "int16"])
def test_mlir_runs_a_lowered_model_to_the_same_bits(type):
    data = inverted_residuals(type)
    inputs = random_inputs(data, 2)
    lowered = lusc.import_model(data).load().lower()
    cycles = mlir_runner.run_trace(lowered, "main", [[x] for x in inputs[0]])
    for port, expected in enumerate(run_micro(data, inputs)):
        np.testing.assert_array_equal([cycle[port] for cycle in cycles], expected)


@pytest.mark.parametrize("is_asymmetric", [False, True])
def test_two_batch_axes_of_a_hybrid_product_act_as_one(is_asymmetric):
    """LiteRT moves one matrix along the rows' scales for a step on any batch axis."""

    def model(batch):
        m = Sketch(0)
        x = m.input([*batch, 4, 9], "float32")
        w = weights(m, "hybrid", [9, 5], 0, 9, False)
        y = m.tensor([*batch, 4, 5], "float32")
        m.op("BATCH_MATMUL", [x, w], y, "BatchMatMul", asymmetric_quantize_inputs=is_asymmetric)
        return m.finish(y)

    (x,) = random_inputs(model([6]), 2)
    (expected,) = run_litert(model([6]), [x])
    (ours,) = run_imported(model([2, 3]), [x.reshape(2, 2, 3, 4, 9)])
    np.testing.assert_allclose(ours.reshape(expected.shape), expected, rtol=0, atol=1e-5)
