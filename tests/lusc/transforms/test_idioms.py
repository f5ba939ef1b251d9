"""A sigmoid or a softmax that is spelled out becomes the composite, whoever spelled it."""

import numpy as np
import pytest
from onnx import parser

import lusc
from lus.text.printer import to_text
from lusc.transforms.idioms import FindSigmoids, FindSoftmaxes
from lusc.transforms.redundancy import RemoveDeadOps
from tests.lusc.transforms.rewritten import after, assert_same_results, is_left_alone, results
from tests.support import tool

EXTREMES = np.float32([np.nan, np.inf, -np.inf, 0, -0.0, 1, -20, 20, -80, 200, -200, 3e38])


def sigmoid(negation="arith.negf %x", sum="%one, %e", result="%y", type="f32"):
    reader = f"%both = arith.addf %y, %e : {type}" if result == "%both" else ""
    return f"""
        lus.node @main(%x: {type}) -> (%out: {type}) {{
          %zero = arith.constant 0.0 : {type}
          %one = arith.constant 1.0 : {type}
          %minus = arith.constant -1.0 : {type}
          %n = {negation} : {type}
          %e = math.exp %n : {type}
          %s = arith.addf {sum} : {type}
          %y = arith.divf %one, %s : {type}
          {reader}
          lus.yield({result} : {type})
        }}"""


@pytest.mark.parametrize("sum", ["%one, %e", "%e, %one"])
@pytest.mark.parametrize("minus", ["negf %x", "subf %zero, %x", "mulf %x, %minus"])
def test_a_sigmoid_is_found(minus, sum):
    before = sigmoid(f"arith.{minus}", sum)
    text = after(before, FindSigmoids(), RemoveDeadOps())
    assert '%y = lus.composite "sigmoid"(%x)' in text and "math.exp" not in text
    assert_same_results(before, text, {"x": EXTREMES})


@pytest.mark.parametrize(
    "change",
    [{"negation": "arith.subf %one, %x"}, {"sum": "%minus, %e"}, {"result": "%both"}],
    ids=["shifted", "another constant", "the exponential is needed"],
)
def test_what_is_nearly_a_sigmoid_stays(change):
    assert "sigmoid" not in after(sigmoid(**change), FindSigmoids())


def test_halves_round_as_written_unless_asked():
    assert "sigmoid" not in after(sigmoid(type="f16"), FindSigmoids())
    assert "sigmoid" in after(sigmoid(type="f16"), FindSigmoids(halves=True))


def test_native_code_finds_the_sigmoid_and_keeps_infinities_and_nan():
    tool("cc")
    with np.errstate(over="ignore"):
        expected = np.float32(1 / (1 + np.exp(-EXTREMES.astype(float))))
    [actual] = results(sigmoid(), {"x": EXTREMES}, "native")
    np.testing.assert_allclose(actual, expected, rtol=4 * np.finfo("f").eps, atol=0)
    assert "sigmoid(" in lusc.loads(sigmoid()).compile().source.rpartition("#endif")[2]


def softmax(axis=1, back=None, start="0xFF800000", combiner="maximumf"):
    def reduced(name, x, first, combine):
        return f"""
          %{name}.0 = arith.constant dense<{first}> : tensor<3xf32>
          %{name}.1 = linalg.reduce {{ arith.{combine} }} ins({x} : !m)
              outs(%{name}.0 : tensor<3xf32>) dimensions = [{axis}]
          %{name} = linalg.broadcast ins(%{name}.1 : tensor<3xf32>) outs(%room : !m)
              dimensions = [{axis if back is None else back}]"""

    return f"""
        !m = tensor<3x3xf32>
        lus.node @main(%c: i1, %all: !m) -> (%y: !m) {{
          %x = lus.when %c %all : !m
          %room = tensor.empty() : !m
          {reduced("peak", "%x", start, combiner)}
          %d = arith.subf %x, %peak : !m
          %e = math.exp %d : !m
          {reduced("total", "%e", "0.0", "addf")}
          %y = arith.divf %e, %total : !m
          lus.yield(%y : !m)
        }}"""


@pytest.mark.parametrize("combiner", ["maximumf", "maxnumf"])
@pytest.mark.parametrize("axis", [0, 1])
def test_a_softmax_is_found_on_its_clock(axis, combiner):
    before = softmax(axis, combiner=combiner)
    text = after(before, FindSoftmaxes(), RemoveDeadOps())
    assert f'"softmax"(%x) {{axis = {axis}' in text and "linalg" not in text
    xs = np.random.default_rng(0).choice(EXTREMES, (30, 3, 3))
    assert_same_results(before, text, {"c": np.ones(30, bool), "all": xs})


@pytest.mark.parametrize("change", [{"back": 0}, {"start": "0.0"}, {"combiner": "minimumf"}])
def test_what_is_nearly_a_softmax_stays(change):
    assert is_left_alone(softmax(**change), FindSoftmaxes())


@pytest.mark.parametrize("shape", ["5", "1,5", "2,3,4"])
def test_both_are_found_in_an_onnx_graph(shape):
    model = parser.parse_model(f"""
        <ir_version: 8, opset_import: ["" : 13]>
        spelled (float[{shape}] x) => (float[{shape}] y) <float one = {{1}}, int64[1] last = {{-1}}> {{
          n = Neg(x)  p = Exp(n)  s = Add(p, one)  g = Reciprocal(s)
          peak = ReduceMax<axes = [-1]>(g)  d = Sub(g, peak)  e = Exp(d)
          total = ReduceSum(e, last)  y = Div(e, total)
        }}""")
    text = to_text(lusc.import_model(model).module)
    assert '"sigmoid"' in text and '"softmax"' in text and "math.exp" not in text
