"""Corners where ONNX, its runtime and the frameworks that export to it are easy to get wrong."""

from functools import cache

import numpy as np
import pytest
from numpy import float32, inf, int32, int64, nan
from onnx.helper import make_node

import lusc
from tests.lusc.importers.onnx.harness import (
    BACKENDS,
    Case,
    failures,
    model_of,
    node_of,
    session_of,
)


def one(op, x, *constants, opset=21, outputs=("y",), **attributes):
    weights = {f"c{n}": value for n, value in enumerate(constants) if value is not None}
    names = ["x", *(f"c{n}" if value is not None else "" for n, value in enumerate(constants))]
    return model_of(
        [make_node(op, names, outputs, **attributes)], {"x": x}, outputs, weights, opset
    ), x


def ramp(count):
    return np.arange(1, count + 1, dtype=float32).reshape(1, 1, count)


BOTH = ("y", "z")
UNORDERED = float32([inf, nan, 3, -inf, nan, inf, 3])
STEPS = np.arange(-12, 12, dtype=np.int8).reshape(2, 3, 4)
QUANTIZATION = (float32(0.25), np.int8(0), float32(1 / 256), np.int8(-128))

AS_THE_RUNTIME = {
    "odd_power": one("Pow", float32([-1, 1, -0.0]), int64([2**24 + 1])),
    "double_power": one("Pow", float32([-1]), np.float64([2**24 + 1])),
    "wide_power": one("Pow", int32([-1, 0, 3]), int64([2**32 + 1, 2**32, 4])),
    "real_power": one("Pow", int32([3, 5, 7, 10]), float32([4, 6, 5, 9])),
    "open_clip": one("Clip", UNORDERED),
    "half_open_clip": one("Clip", np.float16(UNORDERED), np.float16(0)),
    "old_clip": one("Clip", UNORDERED, max=6.0, opset=9),
    "quantized_nan": one("QuantizeLinear", UNORDERED, float32(1), np.int8(5)),
    "backwards": one("Slice", ramp(3), int64([-1]), int64([2**63 - 1]), int64([2]), int64([-1])),
    "same_size": one("Resize", ramp(4), None, float32([1, 1, 1.2]), mode="linear"),
    "one_size_same": one("Resize", ramp(4), None, float32([1, 2, 1.2]), mode="linear"),
    "by_columns": one(
        "MaxPool",
        np.sin(ramp(40)).reshape(1, 2, 4, 5),
        kernel_shape=[2, 2],
        storage_order=1,
        outputs=BOTH,
    ),
    "old_groups": one(
        "GroupNormalization",
        ramp(8).reshape(1, 4, 2),
        float32([2, 3]),
        float32([0, 1]),
        num_groups=2,
        opset=18,
    ),
}

STATED = {
    # NaN is the largest, as in NumPy and in recent runtimes. Older ones leave it unordered.
    "smallest": (
        one("TopK", UNORDERED, int64([7]), largest=0, outputs=BOTH),
        float32([-inf, 3, 3, inf, inf, nan, nan]),
        int64([3, 2, 6, 0, 5, 1, 4]),
    ),
    "largest": (
        one("TopK", UNORDERED, int64([7]), outputs=BOTH),
        float32([nan, nan, inf, inf, 3, 3, -inf]),
        int64([1, 4, 0, 5, 2, 6, 3]),
    ),
    "old_one_hot": (
        one("OneHot", int64([-1, 1]), int64(2), float32([0, 1]), opset=9),
        float32([[0, 0], [0, 1]]),
    ),
    "nan_peak": (
        one("MaxPool", float32([[[1, nan, 3, 2]]]), kernel_shape=[2], outputs=BOTH),
        float32([[[nan, nan, 3]]]),
        int64([[[1, 1, 2]]]),
    ),
    "nan_place": (one("ArgMin", UNORDERED), int64([1])),
    "mean": (one("ReduceMean", int32([2**30] * 4)), int32([2**30])),
    "long_mean": (
        one(
            "ReduceMean",
            int64([[2**63 - 1] * 3, [-(2**63)] * 3, [9, -1, -1], [-9, 1, 1], [2, 2, 2]]),
            int64([1]),
            keepdims=0,
        ),
        int64([2**63 - 1, -(2**63), 2, -2, 2]),
    ),
    "narrow_indices": (one("GatherND", float32([4, 5]), int32([[-1]])), float32([5])),
    "narrow_scatter": (
        one("ScatterND", float32([1, 2]), int32([[1]]), float32([7])),
        float32([1, 7]),
    ),
    "short_kernel": (
        one(
            "ConvTranspose",
            ramp(2),
            float32([[[1]]]),
            float32([10]),
            strides=[3],
            auto_pad="SAME_UPPER",
        ),
        float32([[[11, 10, 10, 12, 10, 10]]]),
    ),
    "never_cropped": (
        one("AveragePool", ramp(6), kernel_shape=[1], strides=[3], auto_pad="SAME_UPPER"),
        float32([[[1, 4]]]),
    ),
}


@cache
def cases():
    run = {
        name: (pair, *session_of(pair[0]).run(None, {"x": pair[1]}))
        for name, pair in AS_THE_RUNTIME.items()
    }
    return [
        Case(name, node_of(model, name), [x], expected)
        for name, ((model, x), *expected) in (run | STATED).items()
    ]


@pytest.mark.parametrize("backend", BACKENDS)
def test_results(backend):
    assert failures(cases(), backend) == {}


def test_a_quantized_softmax_takes_the_last_axis_at_any_opset():
    node = make_node("QLinearSoftmax", ["x", *"abcd"], ["y"], domain="com.microsoft", opset=11)
    model = model_of([node], {"x": STEPS}, ["y"], dict(zip("abcd", QUANTIZATION, strict=True)))
    [expected] = session_of(model).run(None, {"x": STEPS})
    actual = lusc.import_model(model).instantiate(backend="reference").step({"x": STEPS})["y"]
    np.testing.assert_allclose(actual, expected, atol=1)


VALID = {"kernel_shape": [2], "strides": [2], "auto_pad": "VALID", "ceil_mode": 1}


@pytest.mark.parametrize(
    ("pair", "cause"),
    [
        *(
            (one(op, ramp(5), **VALID), "partial window")
            for op in ("MaxPool", "AveragePool", "LpPool")
        ),
        (one("Dropout", ramp(2), opset=10, outputs=BOTH), "mask is not defined"),
        (
            one("MaxPool", ramp(1), kernel_shape=[2], pads=[1, 1], dilations=[2], outputs=BOTH),
            "only padding",
        ),
    ],
)
def test_what_has_no_agreed_meaning_is_refused(pair, cause):
    with pytest.raises(lusc.Error, match=cause):
        lusc.import_model(pair[0])


def test_ceil_mode_is_accepted_where_it_changes_nothing():
    model, x = one("MaxPool", ramp(4), **VALID)
    assert lusc.import_model(model).instantiate(backend="reference").step({"x": x})[
        "y"
    ].tolist() == [[[2, 4]]]
