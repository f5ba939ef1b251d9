"""A model that cannot be imported gets a message that says why, and never a traceback."""

import numpy as np
import onnx
import pytest
from onnx.helper import make_node

import lusc
from lus.diagnostics import Code
from tests.lusc.importers.onnx.harness import model_of
from tests.lusc.importers.onnx.test_graphs import MODELS, floats, one, written


def refusals(model, **options):
    with pytest.raises(lusc.Error) as caught:
        lusc.import_model(model, **options)
    return caught.value.diagnostics


def test_all_unsupported_ops_are_listed_by_name():
    model, _ = written(
        """g (float[2, 2] x, bool c) => (float y) {
        [first] a = Det(x)
        [fine] b = Relu(a)
        [second] d = acme.Magic(b)
        [third] e = Pad <mode = "mirror"> (d, d)
        y = If (e) <
            then_branch = t () => (float p) { [fourth] p = Det(x) },
            else_branch = f () => (float q) { q = Relu(x) }>
        }"""
    )
    found = refusals(model)
    culprits = [diagnostic.message.partition(":")[0] for diagnostic in found]
    assert culprits == ["Det `first`", "acme.Magic `second`", "Pad `third`", "Det `fourth`"]
    assert {diagnostic.code for diagnostic in found} == {Code.UNSUPPORTED}


@pytest.mark.parametrize(
    ("model", "code", "words"),
    [
        (one("Relu", floats(2), leak=0.5), Code.UNSUPPORTED, "attribute `leak`"),
        (
            one("Add", floats(2), floats(2), opset=6, broadcast=1),
            Code.UNSUPPORTED,
            "attribute `broadcast`",
        ),
        (one("Softmax", floats(2), opset=999), Code.UNSUPPORTED, "opset 999"),
        (one("PRelu", floats(2), floats(2), opset=6), Code.UNSUPPORTED, "from opset 7"),
        (one("Gelu", floats(2), approximate="fast"), Code.UNSUPPORTED, "`approximate` = 'fast'"),
        (
            one("LayerNormalization", floats(2), floats(2), stash_type=16),
            Code.UNSUPPORTED,
            "`stash_type`",
        ),
        (
            one("RNN", floats(1, 1, 1), *floats(2, 1, 1, 1), activations=["Swish"]),
            Code.UNSUPPORTED,
            "Swish",
        ),
        (one("Cast", floats(2), to=onnx.TensorProto.STRING), Code.UNSUPPORTED, "tensors of string"),
        (one("NonZero", floats(2)), Code.UNSUPPORTED, "--fix x=VALUE"),
        (one("Add", floats(2), floats(3)), Code.INPUT, "[2] and [3] do not broadcast"),
        (one("Add", floats(2), np.int64([1, 2])), Code.INPUT, "mix the types float and int64"),
        (one("Add", floats(2)), Code.INPUT, "cannot take 1 inputs"),
        (one("MatMul", floats(2, 1), floats(3, 2)), Code.INPUT, "cannot be multiplied"),
        (one("Reshape", floats(6), [4, -1]), Code.INPUT, "cannot be reshaped"),
        (one("Gather", floats(3), [3]), Code.INPUT, "outside an axis of 3"),
        (one("Conv", floats(1, 2, 4), floats(1, 3, 1)), Code.INPUT, "does not fit weights"),
        (one("Conv", floats(1, 1, 2), floats(1, 1, 3)), Code.INPUT, "kernel is larger"),
        (one("Conv", floats(1, 1, 4), floats(1, 1, 3), strides=[0]), Code.INPUT, "not positive"),
        (one("Concat", floats(2)), Code.INPUT, "lacks the attribute `axis`"),
        (one("Softmax", floats(2), axis=1.5), Code.INPUT, "`axis` has the wrong type"),
        (one("Expand", floats(1), [10**6, 10**6]), Code.LIMIT, "larger than 2 GiB"),
    ],
)
def test_the_reason_is_given(model, code, words):
    [found] = refusals(model[0])
    assert found.code is code and words in str(found)


@pytest.mark.parametrize(
    ("nodes", "words"),
    [
        ([make_node("Relu", ["ghost"], ["y"])], "nothing defines `ghost`"),
        ([make_node("Relu", ["x"], ["z"])], "nothing defines `y`"),
        ([make_node("Add", ["x", "t"], ["y"]), make_node("Relu", ["y"], ["t"])], "cycle"),
    ],
)
def test_a_broken_graph(nodes, words):
    [found] = refusals(model_of(nodes, {"x": floats(2)}, ["y"]))
    assert words in found.message


def test_a_function_that_calls_itself():
    model, _ = written(
        """g (float x) => (float y) { y = acme.Again(x) }
        <domain: "acme", opset_import: ["acme" : 1]> Again (v) => (w) { w = acme.Again(v) }"""
    )
    assert [found.code for found in refusals(model)] == [Code.LIMIT]


def test_branches_of_different_shapes_ask_for_the_condition():
    model, _ = written(
        """g (float[2] x, bool wide) => (float[?] y) { y = If (wide) <
            then_branch = t () => (float[4] p) { p = Concat <axis = 0> (x, x) },
            else_branch = f () => (float[2] q) { q = Relu(x) }> }"""
    )
    [found] = refusals(model)
    assert "--fix wide=VALUE" in found.help
    assert "tensor<4xf32>" in lusc.import_model(model, fixed={"wide": True}).signature


def test_damaged_files_give_errors_or_sound_programs():
    random, refused = np.random.default_rng(1), 0
    files = [model.SerializeToString() for model, _ in MODELS.values()]
    for data in [bytearray(data) for data in files if len(data) < 1000 for _ in range(25)]:
        data[random.integers(len(data))] = random.integers(24 if random.random() < 0.5 else 256)
        try:
            imported = lusc.import_model(data)
        except lusc.Error:
            refused += 1
        else:
            imported.load()
    assert refused > 100


BOTH_BRANCHES = """g (float[2, 2] x, bool c) => (float y) {
    y = If (c) <
        then_branch = t () => (float p) { p = Det(x) },
        else_branch = f () => (float q) { q = acme.Magic(x) }>
}"""
IN_A_FUNCTION = """g (float[2, 2] x) => (float y) { q = acme.Magic(x) y = acme.Layer(q) }
<domain: "acme", opset_import: ["" : 21]>
Layer (v) => (p) { unused = Bernoulli(v) p = Det(v) }"""


@pytest.mark.parametrize(
    ("text", "others"),
    [
        (BOTH_BRANCHES, 0),
        (IN_A_FUNCTION, 0),
        (BOTH_BRANCHES.replace("[2, 2]", "[N, 2]"), 1),
        (IN_A_FUNCTION.replace("float[2, 2]", "string[2, 2]"), 1),
    ],
    ids=["branches", "function", "dynamic", "string"],
)
def test_one_refusal_hides_no_other(text, others):
    culprits = [found.message.partition(":")[0] for found in refusals(written(text)[0])]
    assert sorted(culprits[others:]) == ["Det `p`", "acme.Magic `q`"]
