"""`lusc import` and `lusc verify --against` on a `.tflite` file."""

from pathlib import Path

import numpy as np
import pytest

from tests.cli import lusc
from tests.lusc.importers.tflite.cases import CASES
from tests.lusc.importers.tflite.harness import Sketch


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def verify(status, model="model.bin"):
    options = "--backend", "reference", "--cycles", 30
    return lusc("verify", "node.mlir", "--against", model, *options, status=status)


def summing(zero_point=-5):
    m = Sketch()
    x = m.input([4], "int8", 0.01, 3)
    state = m.input([4], "int8", 0.1, zero_point)
    total = m.op("ADD", [x, state], m.like(state), "Add")
    return m.finish(m.op("QUANTIZE", [total], m.tensor([4], "uint8", 0.1, 99)), total)


def test_an_integer_model_is_compared_with_tflite_micro():
    Path("model.bin").write_bytes(summing())
    report = lusc("import", "model.bin", "-o", "node.mlir", "--state", "t1=t2", status=0).err
    assert "unsigned" in report and "zero_point = 99" in report
    assert "reference and tflite-micro agree on 30 cycles" in verify(0).out
    Path("other.tflite").write_bytes(summing(zero_point=-4))
    assert "first differ at cycle 0" in verify(1, "other.tflite").out


def test_a_hybrid_model_is_compared_with_litert():
    m = Sketch()
    Path("model.bin").write_bytes(
        m.finish(CASES["FULLY_CONNECTED", "hybrid"](m, "FULLY_CONNECTED", "hybrid"))
    )
    lusc("import", "model.bin", "-o", "node.mlir", status=0)
    assert "reference and LiteRT agree" in verify(0).out


def hybrid_after_tanh(gain):
    m = Sketch()
    x = m.input([8, 400], "float32")
    bent = m.op("TANH", [x], m.like(x))
    w = m.constant(m.rng.integers(-127, 128, [3, 400]), "int8", np.float32(gain / 1000))
    y = m.tensor([8, 3], "float32")
    return m.finish(m.op("FULLY_CONNECTED", [bent, w, None], y, "FullyConnected"))


def test_a_last_bit_may_tip_a_hybrid_layer_but_a_wrong_scale_is_found():
    Path("model.bin").write_bytes(hybrid_after_tanh(1))
    lusc("import", "model.bin", "-o", "node.mlir", status=0)
    command = "verify", "node.mlir", "--cycles", 400, "--against"
    assert "a hybrid layer's steps explain more" in lusc(*command, "model.bin", status=0).out
    lusc(*command, "model.bin", "--tolerance", 1e-4, status=1)
    Path("other.tflite").write_bytes(hybrid_after_tanh(1.02))
    assert "first differ at cycle 0" in lusc(*command, "other.tflite", status=1).out


def test_a_model_that_the_oracle_cannot_run_is_reported():
    m = Sketch()
    x = m.input([2], "int8")
    Path("model.bin").write_bytes(m.finish(m.op("TILE", [x, m.constant([2])], m.like(x, [4]))))
    lusc("import", "model.bin", "-o", "node.mlir", status=0)
    assert "tflite-micro cannot load this model" in verify(1).err
    Path("cut.tflite").write_bytes(summing()[:100])
    assert "damaged or cut short" in verify(1, "cut.tflite").err
