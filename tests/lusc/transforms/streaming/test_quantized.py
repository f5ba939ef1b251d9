"""Quantized models keep their bits when they are streamed or slid."""

import numpy as np
import pytest

import lusc
from tests.lusc.importers.onnx.test_quantized_models import Network, composites_of, quantized
from tests.lusc.importers.tflite.harness import (
    Sketch,
    random_inputs,
    random_values,
    run_micro,
    schema,
)
from tests.lusc.importers.tflite.test_recurrent import lstm_model
from tests.lusc.transforms.streaming.streamed import assert_is_start, in_hops, joined

SAME, VALID = 0, 1
LENGTH = 48


def tflite_stack(padding):
    """A convolution, a mean, a residual and a strided maximum, over [1, time, 3, channels]."""
    m = Sketch()
    x = m.input([1, LENGTH, 3, 2], "int8", 0.02, 37)
    lost = 0 if padding == SAME else 1
    window = {"padding": padding, "stride_h": 1, "stride_w": 1}
    kernel = m.constant(m.rng.integers(-127, 128, (4, 3, 1, 2)), "int8", 0.003)
    bias = m.constant(m.rng.integers(-999, 999, 4), "int32", 0.02 * 0.003)
    y = m.tensor([1, LENGTH - 2 * lost, 3, 4], "int8", 0.02, -11)
    m.op("CONV_2D", [x, kernel, bias], y, "Conv2D", **window)
    mean = m.like(y, [1, LENGTH - 6 * lost, 3 - 2 * lost, 4])
    m.op("AVERAGE_POOL_2D", [y], mean, "Pool2D", filter_height=5, filter_width=3, **window)
    total = m.op("ADD", [mean, mean if lost else y], m.tensor(mean.shape, "int8", 0.03, 5), "Add")
    peak = m.like(total, [1, (mean.shape[1] - lost) // 2, *mean.shape[2:]])
    window["stride_h"] = 2
    m.op("MAX_POOL_2D", [total], peak, "Pool2D", filter_height=3, filter_width=1, **window)
    return m.finish(peak)


def first_output(imported, backend, hops):
    instance = imported.instantiate(backend=backend)
    return next(iter(instance.run({instance.interface.inputs[0].label: hops}).values()))


@pytest.mark.parametrize(("hop", "backend"), [(1, "reference"), (3, "native"), (8, "reference")])
def test_a_streamed_tflite_model_has_the_bits_of_tflite_micro(hop, backend):
    model = tflite_stack(SAME)
    x = random_values(np.random.default_rng(0), (1, LENGTH, 3, 2), np.dtype(np.int8))
    [[whole]] = run_micro(model, [x[None]])
    result = first_output(
        lusc.import_model(model, stream={"t0": 1}, hop=hop), backend, in_hops(x, 1, hop)
    )
    assert len(np.unique(whole)) > 30
    assert_is_start(joined(result, 1), whole, 1, least=20, tolerance=0)


@pytest.mark.parametrize(("padding", "hop"), [(VALID, 2), (VALID, 3), (SAME, 2)])
def test_a_slid_tflite_model_has_the_bits_of_tflite_micro(padding, hop):
    model = tflite_stack(padding)
    x = random_values(np.random.default_rng(0), (1, LENGTH + 5 * hop, 3, 2), np.dtype(np.int8))
    [expected] = run_micro(model, [[x[:, n * hop :][:, :LENGTH] for n in range(6)]])
    imported = lusc.import_model(model, slide={"t0": 1}, hop=hop)
    assert (imported.report.recomputed is None) == ((padding, hop) == (VALID, 2))
    result = first_output(imported, "reference", in_hops(x, 1, hop))
    np.testing.assert_array_equal(result.values, expected)


@pytest.mark.parametrize(("form", "hop"), [("QDQ", 1), ("QDQ", 5), ("QOperator", 4)])
def test_a_streamed_onnx_model_has_the_bits_of_its_whole_import(tmp_path, form, hop):
    n = Network(1, 2, LENGTH)
    x = n.op("Relu", n.conv("x", 4, 2, 3, pads=[4, 0], dilations=[2]))
    y = n.op("Relu", n.conv(x, 4, 4, 4, strides=[2], pads=[1, 1]))
    n.op("Add", x, n.layer("ConvTranspose", y, (4, 4, 4), strides=[2], pads=[1, 1]))
    quantized(n, path := tmp_path / "model.onnx", form, "QUInt8", "QInt8", True)
    x = n.random.normal(0.5, 1, n.shape).astype(np.float32)
    [whole] = lusc.import_model(path).instantiate(backend="reference").step({"x": x}).values()

    imported = lusc.import_model(path, stream={"x": 2}, hop=hop)
    first = next(op for op in composites_of(imported) if op.composite.data == "conv")
    assert str(first.operands[0].type).endswith("xi8>")
    result = first_output(imported, "reference", in_hops(x, 2, hop))
    assert_is_start(joined(result, 2), whole, 2, least=40, tolerance=0)


@pytest.mark.parametrize("type", ["int8", "float32"])
def test_a_tflite_lstm_streams_from_the_start_of_its_variables(type):
    models = (lstm_model(seed, type, type) for seed in range(20))
    model = next(each for each in models if _is_time_major_and_long(each))
    [x] = random_inputs(model, 1)
    [[whole]] = run_micro(model, [x])
    imported = lusc.import_model(model, stream={"t0": 0})
    result = first_output(imported, "reference", in_hops(x[0], 0, 1))
    assert_is_start(joined(result, 0), whole, 0, least=3, tolerance=0 if type == "int8" else 1e-5)


def _is_time_major_and_long(model):
    graph = schema.ModelT.InitFromPackedBuf(model, 0).subgraphs[0]
    return graph.operators[0].builtinOptions.timeMajor and graph.tensors[0].shape[0] == 3
