"""Zero points fold into the bias, and survive every other pass, to the bit."""

import numpy as np
import pytest

from lus import composites
from lus.base.types import shape_of
from lusc import pipeline
from lusc.arrays.dtypes import type_for
from lusc.transforms.convolutions import ConvsToDots, DropPaddingTaps, SplitTransposedConvs
from lusc.transforms.quantization import FoldZeroPoints
from lusc.transforms.unit_axes import DropUnitAxes
from tests.lusc.importers.onnx.harness import Case, failures
from tests.lusc.transforms.rewritten import (
    after,
    assert_same_results,
    dense,
    is_left_alone,
    results,
    tensor,
)

OTHERS = [SplitTransposedConvs(), DropPaddingTaps(), ConvsToDots(), DropUnitAxes()]
rng = np.random.default_rng(0)


def some_bytes(*shape):
    return rng.integers(-128, 128, shape).astype(np.int8)


def layer(name, shape, kernel, has_bias=True, swapped=False, **options):
    """A contraction of the input with constant weights, and a bias along its last axis."""
    weights = some_bytes(*kernel)
    order = slice(None, None, -1 if swapped else 1)
    attributes = composites.to_attributes(**options)
    types = [type_for(each, weights.dtype) for each in (shape, kernel)][order]
    result = shape_of(composites.builtin(name).result_type(types, attributes))
    bias = np.broadcast_to(rng.integers(-9999, 9999, result[-1], np.int32), result)
    x = tensor(shape, "i8")
    y = tensor(result, "i32")
    stated = ", ".join(f"{key} = {value}" for key, value in attributes.items())
    return f"""
        lus.node @main(%x: {x}) -> (%y: {y}) {{
          %k = arith.constant {dense(weights)} : {tensor(kernel, "i8")}
          %b = arith.constant {dense(bias)} : {y}
          %s = lus.composite "{name}"({", ".join(["%x", "%k"][order])}) {{{stated}}}
              : ({types[0]}, {types[1]}) -> {y}
          %t = arith.addi %s, %b : {y}
          lus.yield({"%t" if has_bias else "%s"} : {y})
        }}"""


LAST = {"layout": "0f,o0i->0f"}
LAYERS = [
    ("conv", (6, 4), (3, 3, 4), {**LAST, "padding": [[2, 1]], "strides": [2]}),
    ("conv", (6, 4), (8, 3, 1), {**LAST, "padding": [[1, 1]], "groups": 4}),
    ("conv", (4, 2), (3, 4, 2), {**LAST, "padding": [[3, 3]], "input_dilation": [3]}),
    ("conv", (2, 2), (3, 9, 2), {**LAST, "padding": [[8, 0]]}),
    ("conv", (2, 2), (3, 9, 2), {**LAST, "padding": [[8, 0]], "padding_value": 5}),
    ("conv", (5, 2), (3, 1, 2), LAST),
    ("dot", (1, 7), (3, 7), {"spec": "mk,nk->mn", "has_bias": False}),
    ("dot", (2, 4, 7), (2, 7, 3), {"spec": "bmk,bkn->nbm"}),
    ("dot", (5, 7), (3, 7), {"spec": "nk,jk->n", "swapped": True}),
]


@pytest.mark.parametrize("points", [[-128, 0], [83, -7]])
@pytest.mark.parametrize(("name", "shape", "kernel", "options"), LAYERS)
def test_results_stay_the_same(name, shape, kernel, options, points):
    order = slice(None, None, -1 if options.get("swapped") else 1)
    text = layer(name, shape, kernel, zero_points=points[order], **options)
    rewritten = after(text, *OTHERS, FoldZeroPoints())
    assert f"zero_points = {points[order]}" not in rewritten
    assert ("zero_points" in rewritten) == bool(points[1])
    assert_same_results(text, rewritten, {"x": some_bytes(3, *shape)})


def test_a_padded_layer_keeps_its_padding_and_one_bias_for_each_feature():
    rewritten = after(layer(*LAYERS[0][:3], zero_points=[83, 0], **LAYERS[0][3]), FoldZeroPoints())
    assert rewritten.count('"conv"') == rewritten.count("arith.addi") == 1
    assert "padding_value = 83" in rewritten
    assert "padding = [[2, 1]]" in rewritten
    assert "tensor<1x3xi32>" in rewritten


def test_padded_layers_can_be_left_out():
    padded, plain = (layer(*row[:3], zero_points=[83, 0], **row[3]) for row in LAYERS[::5])
    assert is_left_alone(padded, FoldZeroPoints(padded=False))
    assert "zero_points" not in after(plain, FoldZeroPoints(padded=False))


def test_native_code_gives_the_same_bits():
    cases = []
    for name, shape, kernel, options in LAYERS:
        text = layer(name, shape, kernel, zero_points=[83, -7], **options)
        x = some_bytes(*shape)
        [[expected]] = results(text, {"x": x[None]})
        label = f"layer{len(cases)}"
        node = pipeline.parse_text(text.replace("@main", f"@{label}")).body.block.first_op
        cases.append(Case(label, node, [x], [expected]))
    assert failures(cases, "native") == {}


def test_a_product_of_two_streams_is_left_alone():
    text = """
        lus.node @main(%x: tensor<2x2xi8>) -> (%y: tensor<2xi32>) {
          %y = lus.composite "dot"(%x, %x) {spec = "mk,mk->m", zero_points = [1, 2]}
              : (tensor<2x2xi8>, tensor<2x2xi8>) -> tensor<2xi32>
          lus.yield(%y : tensor<2xi32>)
        }"""
    assert is_left_alone(text, FoldZeroPoints())
