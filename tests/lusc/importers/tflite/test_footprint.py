"""On a microcontroller, narrow weights take no more room than they do in the model's file."""

import numpy as np
import pytest

import lusc
from tests.lusc.codegen.rig import native
from tests.lusc.importers.tflite.cases.layers import bias, weights
from tests.lusc.importers.tflite.harness import SAME, Sketch, random_inputs, run_litert, run_micro


def with_int4_layers():
    """Odd sizes start each tile at another place in a byte. The last layer reaches -8."""
    m = Sketch(0)
    x = m.input([1, 3, 5, 33], "int8", zero_point=5)
    outputs = []
    for count, taps in ((37, 3), (35, 1)):
        w = weights(m, "int8", [count, taps, taps, x.shape[3]], 0, 35 * taps**2, True, "int4")
        y = m.tensor([1, 3, 5, count], "int8", x.scale, -3)
        options = {"padding": SAME, "stride_h": 1, "stride_w": 1}
        x = m.op("CONV_2D", [x, w, bias(m, x, w, count)], y, "Conv2D", **options)
        outputs.append(x)
    w = m.constant(m.rng.integers(-8, 8, [23, 525]), "int4", 0.01)
    y = m.tensor([1, 23], "int8", x.scale, 0)
    return m.finish(*outputs, m.op("FULLY_CONNECTED", [x, w, None], y, "FullyConnected"))


@pytest.mark.parametrize("target", ["portable", "cortex-m4", "cortex-m55"])
def test_int4_weights_take_half_a_byte(target):
    data = with_int4_layers()
    program = lusc.import_model(data).load()
    code = program.compile(target=target)
    assert code.constant_bytes <= len(data)
    assert code.ram_bytes <= 8 * 525 + 64  # The last layer's weights for one tile of channels.
    inputs = random_inputs(data, 3)
    ours = native(program, inputs, 3, target, ["-O2"], sanitize=True).outputs
    for got, expected in zip(ours, run_micro(data, inputs), strict=True):
        assert len(np.unique(expected)) > 20
        np.testing.assert_array_equal(got, expected)


@pytest.mark.parametrize("stored", ["int8", "float16"])
def test_weights_behind_dequantize_stay_narrow(stored):
    m = Sketch(0)
    x = m.input([2, 200], "float32")
    if stored == "int8":
        narrow = weights(m, "int8", [21, 200], 0, 200, True)
    else:
        narrow = m.constant(m.rng.normal(size=[21, 200]), stored)
    w = m.op("DEQUANTIZE", [narrow], m.tensor(narrow.shape, "float32"))
    y = m.tensor([2, 21], "float32")
    data = m.finish(m.op("FULLY_CONNECTED", [x, w, None], y, "FullyConnected"))
    program = lusc.import_model(data).load()
    assert program.compile(target="cortex-m4").constant_bytes <= len(data)
    inputs = random_inputs(data, 2)
    (ours,) = native(program, inputs, 2, "cortex-m4").outputs
    (expected,) = run_litert(data, inputs)
    np.testing.assert_allclose(ours, expected, rtol=0, atol=1e-5 * abs(expected).max())
