"""The ops with variable tensors, against tflite-micro and, where it has no kernel, LiteRT."""

import numpy as np
import pytest
from flatbuffers import flexbuffers

import lusc
from lus.text.printer import to_text
from tests.lusc.importers.tflite.harness import (
    Sketch,
    assert_agrees,
    random_inputs,
    run_imported,
    run_litert,
    run_micro,
)

BOTH = ("reference", "native")
NONE, RELU, TANH = 0, 1, 4


def weights(m, shape, type):
    """Draws weights of about 1 over the root of the last size."""
    size = 1 / np.sqrt(shape[-1])
    if type == "float32":
        return m.constant(m.rng.normal(0, size, shape), type)
    top = np.iinfo(type).max
    return m.constant(m.rng.integers(-top, top + 1, shape), type, m.scale(size, 2 * size) / top)


def biases(m, count, type, scale=None):
    values = m.rng.normal(0, 0.5, count)
    return (
        m.constant(values, type) if type == "float32" else m.constant(values / scale, type, scale)
    )


def lstm_model(seed, type, weight_type, extras=(), activation=TANH, **options):
    m = Sketch(seed)
    batch, times = m.between(1, 3), m.choice(1, 3)
    features, cells = m.between(1, 20), m.between(2, 20)
    outputs = m.between(2, 9) if "projection" in extras else cells
    is_time_major = m.choice(False, True)
    leading = [times, batch] if is_time_major else [batch, times]
    x = m.input([*leading, features], type)
    direct = [weights(m, [cells, features], weight_type) for _ in range(4)]
    recurrent = [weights(m, [cells, outputs], weight_type) for _ in range(4)]
    bias_type = {"int8": "int32", "int16": "int64"}.get(type, type)
    bias = [biases(m, cells, bias_type, x.scale and x.scale * w.scale) for w in direct]
    peepholes = [weights(m, [cells], weight_type) if "peepholes" in extras else None for _ in "ifo"]
    norms = [biases(m, cells, type) if "normalization" in extras else None for _ in range(4)]
    projection = [None, None]
    if "projection" in extras:
        projection = [weights(m, [outputs, cells], weight_type), biases(m, outputs, type)]
    if "coupled" in extras:
        direct[0] = recurrent[0] = bias[0] = peepholes[0] = norms[0] = None
    scale = m.scale(0.7, 1.2) / (128 if type == "int8" else 32768)
    zero_point = m.between(-20, 20) * (type == "int8")
    hidden = m.tensor([batch, outputs], type, scale, zero_point, is_variable=True)
    cell_type = type if type == "float32" else "int16"
    cell = m.tensor([batch, cells], cell_type, 2.0 ** m.between(-15, -9), is_variable=True)
    y = m.op(
        "UNIDIRECTIONAL_SEQUENCE_LSTM",
        [x, *direct, *recurrent, *peepholes, *bias, *projection, hidden, cell, *norms],
        m.like(hidden, [*leading, outputs]),
        "UnidirectionalSequenceLSTM",
        time_major=is_time_major,
        fused_activation_function=activation,
        cell_clip=m.choice(0.0, 0.7, 10.0),
        proj_clip=m.choice(0.0, 0.5),
        **options,
    )
    return m.finish(y)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("type", ["int8", "int16", "float32"])
def test_lstm(type, seed):
    data = lstm_model(seed, type, type if type == "float32" else "int8")
    [y] = assert_agrees(data, cycles=12, backends=BOTH[: 1 + (seed == 0)])
    assert len(np.unique(y)) > 9


@pytest.mark.parametrize("weight_type", ["float32", "int8"])
@pytest.mark.parametrize(
    "extras", ["", "coupled", "peepholes", "projection", "normalization", "coupled peepholes"]
)
def test_float_and_hybrid_lstms_of_each_variety(weight_type, extras):
    seed = len(extras)
    activation = RELU if extras == "coupled" else TANH
    options = {"asymmetric_quantize_inputs": seed % 2 == 1}
    data = lstm_model(seed, "float32", weight_type, extras.split(), activation, **options)
    assert_agrees(data, oracle=run_litert)


def test_hybrid_weights_stay_bytes():
    models = [lusc.import_model(lstm_model(4, "float32", type)) for type in ("int8", "float32")]
    sizes = [model.load().compile(target="portable").constant_bytes for model in models]
    assert sizes[0] < 0.4 * sizes[1]


def test_an_integer_lstm_with_peepholes_is_refused():
    with pytest.raises(lusc.Error, match="on integers it cannot have"):
        lusc.import_model(lstm_model(0, "int8", "int8", ["peepholes"]))


def svdf_model(seed, type, feature_type, time_type):
    m = Sketch(seed)
    batch, features, units = m.between(1, 2), m.between(1, 20), m.between(2, 9)
    rank, memory = m.between(1, 3), m.choice(1, 4, 8, 9)
    x = m.input([batch, features], type)
    feature_weights = weights(m, [units * rank, features], feature_type)
    time_weights = weights(m, [units * rank, memory], time_type)
    shape = [batch, units * rank * memory]
    if type == "float32":
        state = m.tensor(shape, type, is_variable=True)
        bias = biases(m, units, type)
    else:
        scale = m.scale(4, 8) / (128 if time_type == "int8" else 4096)
        zero_point = m.between(-40, 40) * (time_type == "int8")
        state = m.tensor(shape, time_type, scale, zero_point, is_variable=True)
        bias = biases(m, units, "int32", state.scale * time_weights.scale)
    y = m.tensor([batch, units], type, m.scale(0.05, 0.2), m.between(-50, 50))
    inputs = [x, feature_weights, time_weights, bias, state]
    m.op("SVDF", inputs, y, "SVDF", rank=rank, fused_activation_function=m.choice(NONE, RELU))
    return m.finish(y)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("types", ["int8 int8 int8", "int8 int8 int16", "float32 float32 float32"])
def test_svdf(types, seed):
    data = svdf_model(seed, *types.split())
    [y] = assert_agrees(data, cycles=24, backends=BOTH[: 1 + (seed == 0)])
    assert len(np.unique(y)) > 9


@pytest.mark.parametrize("seed", range(3))
def test_hybrid_svdf(seed):
    assert_agrees(svdf_model(seed, "float32", "int8", "int8"), cycles=12, oracle=run_litert)


def test_the_past_of_an_svdf_is_a_window():
    text = to_text(lusc.import_model(svdf_model(0, "int8", "int8", "int16")).module)
    assert text.count("lus.window") == 1 and "lus.fby" not in text


def circular_buffer(m, x, slots, period, *flags):
    shape = [1, slots, *x.shape[2:]]
    rows = m.tensor(shape, "int8", x.scale, x.zero_point, is_variable=True)
    custom = period and flexbuffers.Dumps({"cycles_max": period})
    return m.op("CIRCULAR_BUFFER", [x], [rows, *flags], custom=custom)


@pytest.mark.parametrize(("slots", "period"), [(1, 1), (4, 3), (5, None), (6, None)])
def test_a_circular_buffer_starts_at_its_zero_point(slots, period):
    m = Sketch(slots)
    x = m.input([1, 1, 2, 3], "int8")
    rows, is_ready = circular_buffer(m, x, slots, period, m.tensor([1], "bool"))
    assert_agrees(m.finish(m.op("RESHAPE", [rows], m.like(rows)), is_ready), cycles=9)


@pytest.mark.parametrize("backend", BOTH)
def test_a_circular_buffer_without_a_flag_skips_the_ops_after_it(backend):
    m = Sketch()
    x = m.input([1, 1, 1, 3], "int8")
    for slots, period in (3, 2), (2, 1), (4, 3):
        [rows] = circular_buffer(m, x, slots, period)
        kernel = weights(m, [3, slots * 3], "int8")
        bias = biases(m, 3, "int32", rows.scale * kernel.scale)
        y = m.tensor(x.shape, "int8", 0.1, 5)
        x = m.op("FULLY_CONNECTED", [rows, kernel, bias], y, "FullyConnected")
    data = m.finish(x)
    inputs = random_inputs(data, 35)
    reached = run_micro(data, inputs)[0][5::6]
    held = np.concatenate([np.full([5, *x.shape], 5), np.repeat(reached, 6, axis=0)])
    np.testing.assert_array_equal(run_imported(data, inputs, backend)[0], held)
