"""`lusc import --stream` and `--slide`, what they print, and `lusc verify` on their nodes."""

import numpy as np
import onnx
import pytest
from onnx.helper import make_tensor_value_info
from safetensors.numpy import load_file, save_file

from tests.cli import lusc
from tests.lusc.transforms.streaming.stacks import Stack


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save_model(is_open=False, has_gain=False):
    """Three taps without padding, and then four centred ones at half the rate."""
    stack = Stack(0, length=40)
    y = stack.op("Tanh", stack.op("Conv", "x", stack.floats(8, 2, 3)))
    y = stack.op("Mul", y, "gain") if has_gain else y
    y = stack.op("Conv", y, stack.floats(4, 8, 4), strides=[2], pads=[1, 1])
    model = stack.model([stack.input.like(y)], is_open)
    if has_gain:
        model.graph.input.append(make_tensor_value_info("gain", onnx.TensorProto.FLOAT, [8, 1]))
    onnx.save(model, "m.onnx")


def imported(*options, status=0):
    return lusc("import", "m.onnx", "-o", "m.mlir", *options, status=status).err


def verified(status):
    options = ("--against", "m.onnx", "--backend", "reference", "--cycles", 70)
    return lusc("verify", "m.mlir", *options, status=status).out


def test_a_stream_is_reported_with_its_latency_state_and_work():
    save_model(is_open=True)
    report = imported("--stream", "x=2", "--hop", 2)
    assert "(%x: tensor<1x2x2xf32>) -> (%y0: tensor<1x4x1xf32>, %y0_valid: i1)" in report
    assert "latency: 4 positions" in report
    assert f"multiply-adds a position: {8 * 2 * 3 + 4 * 8 * 4 // 2} (the model: 112)" in report
    # Two old positions of the input, three of the first layer, and two periodic words.
    assert f"state: {2 * 2 * 4 + 3 * 8 * 4 + 2 * 8} bytes" in report
    assert "warning" not in lusc("check", "m.mlir", status=0).err


def test_sliding_names_the_first_layer_that_is_recomputed():
    save_model()
    report = imported("--slide", "x=-1")
    assert "latency: 39 positions" in report
    assert "recomputed from Conv `conv_2`: it pads in time" in report
    assert f"a position: {48 + 19 * 128:,} (the model: {38 * 48 + 19 * 128:,})" in report


@pytest.mark.parametrize(
    ("mode", "hop", "traits"),
    [
        ("--stream", 1, {}),
        ("--stream", 3, {"is_open": True, "has_gain": True}),
        ("--slide", 3, {"has_gain": True}),
        ("--slide", 50, {}),
    ],
)
def test_verify_agrees_with_the_model_and_sees_a_changed_weight(mode, hop, traits):
    save_model(**traits)
    imported(mode, "x=2", "--hop", hop)
    assert "agree on 70 cycles" in verified(status=0)
    weights = load_file("m.safetensors")
    save_file({name: x * np.float32(1.01) for name, x in weights.items()}, "m.safetensors")
    assert "first differ" in verified(status=1)


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--stream", "x=2", "--slide", "x=2"], 2, "either --stream or --slide"),
        (["--hop", "4"], 2, "--hop goes with"),
        (["--stream", "x=2", "--hop", "0"], 2, "from 1 up"),
        (["--stream", "x=time"], 2, "the number of the time axis"),
        (["--stream", "x=3"], 1, "has no axis 3"),
        (["--slide", "y=2"], 1, "no input `y`"),
        (["--stream", "x=2", "--hop", "999999999999"], 1, "too large"),
        (["--stream", "x=1"], 1, "Conv `conv_0` cannot be streamed"),
    ],
)
def test_options_that_make_no_sense_are_refused(options, status, message):
    save_model()
    assert message in imported(*options, status=status)
