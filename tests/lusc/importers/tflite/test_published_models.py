"""Published models, unmodified, against their oracles.

They are those in the folder `tflite` of LUSC_TEST_DATA, and those of `pymicro-wakeword`, if it is
installed. Each tensor that a layer gives is compared, since random input wakes no wake word.
"""

import os
from importlib.util import find_spec
from pathlib import Path

import flatbuffers
import pytest

from tests.lusc.importers.tflite.harness import assert_agrees, run_litert, run_micro, runtime

FOLDERS = [Path(data, "tflite") for data in [os.environ.get("LUSC_TEST_DATA")] if data]
FOLDERS += [Path(spec.origin).parent for spec in [find_spec("pymicro_wakeword")] if spec]
MODELS = sorted(path for folder in FOLDERS for path in folder.rglob("*.tflite"))


def with_every_layer_shown(data):
    model = runtime.convert_bytearray_to_object(data)
    graph = model.subgraphs[0]
    types = runtime.schema_fb.TensorType
    results = [index for op in graph.operators if op.outputs is not None for index in op.outputs]
    shown = [n for n in results if graph.tensors[n].type == types.INT8]
    graph.outputs = list(dict.fromkeys([*graph.outputs, *shown]))
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_a_model_agrees_with_its_oracle(path):
    oracle = run_litert if "hybrid" in path.stem else run_micro
    assert_agrees(path.read_bytes(), cycles=20, backends=["native"], oracle=oracle)
    assert_agrees(with_every_layer_shown(path.read_bytes()), cycles=20, oracle=oracle)
