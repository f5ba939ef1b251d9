"""Each op on generated models: integers against tflite-micro, and floats against LiteRT."""

import numpy as np
import pytest

import lusc
from lusc.importers.tflite.ops import RULES
from tests.lusc.importers.tflite.cases import CASES
from tests.lusc.importers.tflite.harness import (
    Sketch,
    assert_agrees,
    random_inputs,
    run_imported,
    run_litert,
    run_micro,
    schema,
)
from tests.support import ROOT

STATEFUL = {"CALL_ONCE", "VAR_HANDLE", "READ_VARIABLE", "ASSIGN_VARIABLE", "IF", "WHILE"}
STATEFUL |= {"SVDF", "UNIDIRECTIONAL_SEQUENCE_LSTM"}
BUILT_INTO_OTHERS = {"SHAPE", "RANK", "BROADCAST_ARGS"}
NOT_IN_MICRO = {"REDUCE_ANY", "SPACE_TO_BATCH_ND"}
"""It lacks the first, and pads the second with memory that it never set."""
WEIGHTED = ("CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED")


def oracle_for(name, type):
    is_float = type in ("float32", "hybrid") and name != "QUANTIZE"
    return run_litert if is_float or name in NOT_IN_MICRO else run_micro


def model_of(cases, seed):
    """Puts some cases side by side in one model."""
    m = Sketch(seed)
    outputs = []
    for name, type in cases:
        made = CASES[name, type](m, name, type)
        outputs += made if isinstance(made, list) else [made]
    return m.finish(*outputs)


@pytest.mark.parametrize(("name", "type"), CASES)
def test_an_op_agrees_with_its_oracle(name, type):
    for seed in range(8 if name in WEIGHTED else 2):
        assert_agrees(model_of([(name, type)], seed), oracle=oracle_for(name, type))


@pytest.mark.parametrize("type", ["int8", "int16", "hybrid"])
def test_native_code_agrees(type):
    cases = [case for case in CASES if case[1] == type and case[0] not in NOT_IN_MICRO]
    assert_agrees(model_of(cases, seed=100), backends=["native"], oracle=oracle_for("", type))


def test_every_builtin_op_has_a_case():
    builtin = {name for name in RULES if hasattr(schema.BuiltinOperator, name)}
    assert builtin - {name for name, _ in CASES} <= STATEFUL | BUILT_INTO_OTHERS


def test_the_manual_lists_every_op():
    words = (ROOT / "docs" / "tflite.md").read_text().replace(",", " ").replace("`", " ").split()
    assert not set(RULES) - set(words)


def test_a_dense_layer_multiplies_its_scales_in_double_precision():
    """A product in single precision changes about one result in a million."""
    for seed in range(6):
        m = Sketch(seed)
        x = m.input([300, 64], "int8", m.scale(0.01, 0.02))
        w = m.constant(m.rng.integers(-127, 128, [300, 64]), "int8", m.scale(0.01, 0.02))
        y = m.op(
            "FULLY_CONNECTED",
            [x, w],
            m.tensor([300, 300], "int8", m.scale(0.1, 0.3)),
            "FullyConnected",
        )
        data = m.finish(y)
        assert_agrees(data, random_inputs(data, 8, seed))


@pytest.mark.parametrize("name", ["LOGISTIC", "TANH"])
def test_a_sigmoid_agrees_on_every_int16(name):
    m = Sketch()
    x = m.input([65536], "int16", 2**-11)
    data = m.finish(m.op(name, [x], m.tensor([65536], "int16", 2**-15)))
    assert_agrees(data, [np.arange(-32768, 32768, dtype=np.int16)[None]])


def test_a_small_quotient_is_right():
    m = Sketch()
    x, y = (m.input([3], "int8", 1.0, 0) for _ in range(2))
    data = m.finish(m.op("DIV", [x, y], m.tensor([3], "int8", 1.0, 0), "Div"))
    inputs = [np.int8([[0, -1, 100]]), np.int8([[50, 100, -7]])]
    assert run_imported(data, inputs)[0].tolist() == [[0, 0, -14]]


def test_a_slice_may_have_an_ellipsis_and_new_axes():
    m = Sketch()
    x = m.input([2, 3, 4, 5], "float32")
    bounds = [m.constant(row) for row in ([0, 0, 1, -1], [0, 0, 3, 0], [1, 1, 1, 1])]
    masks = {"new_axis_mask": 1, "ellipsis_mask": 2, "shrink_axis_mask": 8}
    data = m.finish(
        m.op("STRIDED_SLICE", [x, *bounds], m.like(x, [1, 2, 3, 2]), "StridedSlice", **masks)
    )
    [values] = random_inputs(data, 1)
    np.testing.assert_array_equal(run_imported(data, [values])[0][0], values[0][None, ..., 1:3, -1])


@pytest.mark.parametrize("stored", ["int8", "float16"])
def test_weights_may_be_dequantized(stored):
    m = Sketch()
    x = m.input([2, 8], "float32")
    scales = np.float32([0.1, 0.2, 0.3]) if stored == "int8" else None
    w = m.constant(m.rng.uniform(-100, 100, [3, 8]), stored, scales, 5)
    real = m.op("DEQUANTIZE", [w], m.tensor([3, 8], "float32"))
    y = m.op("FULLY_CONNECTED", [x, real, None], m.tensor([2, 3], "float32"), "FullyConnected")
    assert_agrees(m.finish(y), oracle=run_litert)


@pytest.mark.parametrize("is_asymmetric", [False, True])
def test_hybrid_weights_stay_bytes_in_c_and_silence_gives_the_bias(is_asymmetric):
    m = Sketch()
    x = m.input([1, 64], "float32")
    w = m.constant(m.rng.integers(-127, 128, [48, 64]), "int8", 0.01)
    b = m.constant(np.arange(48), "float32")
    y = m.op(
        "FULLY_CONNECTED",
        [x, w, b],
        m.tensor([1, 48], "float32"),
        "FullyConnected",
        asymmetric_quantize_inputs=is_asymmetric,
    )
    data = m.finish(y)
    levels = np.float32([0, 1000, -1e-20]).reshape(3, 1, 1)
    assert_agrees(data, [np.broadcast_to(levels, [3, 1, 64])], oracle=run_litert)
    assert (
        lusc.import_model(data).load().compile(target="cortex-m4").constant_bytes < 48 * 64 * 1.25
    )


def test_an_open_size_is_the_files_unless_one_is_given():
    m = Sketch()
    x = m.input([1, 4], "float32")
    y = m.op("RESHAPE", [x, m.constant([-1, 2, 2])], m.tensor([1, 2, 2], "float32"))
    z = m.op("TANH", [y], m.like(y))
    for each in (x, y, z):
        m.graph.tensors[each.index].shapeSignature = [-1, *each.shape[1:]]
    data = m.finish(z)
    assert "tensor<1x2x2xf32>" in lusc.import_model(data).signature
    values = m.rng.normal(size=[2, 3, 4]).astype(np.float32)
    [found] = run_imported(data, [values], shapes={"t0": (3, 4)})
    np.testing.assert_allclose(found, np.tanh(values).reshape(2, 3, 2, 2), atol=1e-6)


@pytest.mark.parametrize("name", ["3", "a b/ü;x", "/", ""])
def test_tensors_may_have_any_name(name):
    m = Sketch()
    y = m.input([2], "float32")
    for _ in range(2):
        y = m.op("ADD", [y, m.constant([1, 2], "float32")], m.like(y), "Add")
    for tensor in m.graph.tensors:
        tensor.name = name
    assert_agrees(m.finish(y))
