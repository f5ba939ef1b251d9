"""Models that are unsupported, damaged or cut short."""

import numpy as np
import pytest

import lusc
from lus.diagnostics import Code, Error
from tests.lusc.importers.tflite.cases import CASES
from tests.lusc.importers.tflite.harness import VALID, Sketch


def problems_of(data, **options):
    with pytest.raises(Error) as caught:
        lusc.import_model(data, **options)
    return caught.value.diagnostics


def test_all_that_is_unsupported_is_listed_in_one_run():
    m = Sketch()
    x = m.input([4], "float32")
    unknown = m.op("MyOwnOp", [x], m.like(x))
    behind = m.op("ADD", [unknown, x], m.like(x), "Add", fused_activation_function=4)
    fine = m.op("RESHAPE", [behind, m.op("UNIQUE", [x], m.tensor([1], "int32"))], m.like(x))
    inner = m.subgraph()
    inner.finish(inner.op("FlexErf", [inner.input([4], "float32")], inner.like(x)))
    old = m.input([4], "uint8")
    found = problems_of(m.finish(fine, m.op("MUL", [old, old], m.like(old), "Mul")))
    assert {d.code for d in found} == {Code.UNSUPPORTED}
    assert [d.message.partition(":")[0] for d in found] == [
        *("MyOwnOp (op 0)", "ADD (op 1)", "UNIQUE (op 2)", "MUL (op 4)"),
        "FlexErf (op 0 of subgraph 1)",
    ]
    assert "int8 in place of uint8" in found[3].help


def test_a_result_must_have_the_declared_shape():
    m = Sketch()
    x = m.input([4], "float32")
    [found] = problems_of(m.finish(m.op("NEG", [x], m.like(x, [5]))))
    assert (found.code, found.message) == (
        Code.INPUT,
        "NEG (op 0): its result has the shape [4], not [5]",
    )


def test_an_example_size_that_is_too_small_points_to_the_option():
    m = Sketch()
    x = m.input([1, 1, 1, 2], "float32")
    m.graph.tensors[x.index].shapeSignature = [1, -1, 1, 2]
    window = {"filter_height": 3, "filter_width": 1, "stride_h": 1, "stride_w": 1}
    [found] = problems_of(
        m.finish(m.op("MAX_POOL_2D", [x], m.like(x), "Pool2D", padding=VALID, **window))
    )
    assert "its window spans 3, but an axis has 1" in found.message
    assert "--shape t0=1x1x1x2" in found.help


def test_a_subgraph_cannot_call_itself():
    m = Sketch()
    flag = m.input([1], "bool")
    [found] = problems_of(m.finish(m.op("IF", [flag, flag], m.like(flag), "If")))
    assert "subgraph 0 calls itself" in found.message


def test_the_format_can_be_named():
    [found] = problems_of(b"no flatbuffer", format="tflite")
    assert found.message == "this is no TensorFlow Lite model"


def sample():
    m = Sketch()
    cases = ("DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "STRIDED_SLICE", "PAD", "MEAN")
    return m.finish(*(CASES[name, "int8"](m, name, "int8") for name in cases))


def test_a_file_that_is_cut_anywhere_is_an_input_error():
    data = sample()
    for length in [*range(8, len(data) - 64, 37), *range(len(data) - 64, len(data.rstrip(b"\0")))]:
        [found] = problems_of(data[:length])
        assert found.code is Code.INPUT, length


def test_a_damaged_file_gives_a_diagnostic_or_a_sound_node():
    data = sample()
    rng = np.random.default_rng(0)
    outcomes = set()
    for _ in range(200):
        damaged = bytearray(data)
        for at in rng.integers(8, len(data), rng.integers(1, 4)):
            damaged[at] = rng.choice([0, 1, 255, rng.integers(256)])
        try:
            imported = lusc.import_model(damaged)
        except Error as problem:
            outcomes |= {d.code for d in problem.diagnostics}
        else:
            imported.load()
            outcomes.add("sound")
    assert {"sound", Code.INPUT} <= outcomes <= {"sound", Code.INPUT, Code.UNSUPPORTED, Code.LIMIT}
