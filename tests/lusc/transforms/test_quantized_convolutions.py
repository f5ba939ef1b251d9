"""The passes over `conv` that only integers get. The reference interpreter runs both sides."""

import re

import numpy as np
import pytest

from lusc.transforms.convolutions import AbsorbPads, SplitTransposedConvs
from tests.lusc.codegen.kernels.quantized_layers import Layers
from tests.lusc.transforms.rewritten import (
    after,
    assert_same_results,
    dense,
    is_left_alone,
    whole_numbers,
)


def padded_conv(fill, low="0, 2, 0", shape="1x9x3"):
    batch = shape[0]
    return f"""
        lus.node @main(%x: tensor<1x6x3xi8>) -> (%y: tensor<{batch}x4x2xi32>) {{
          %fill = arith.constant {fill} : i8
          %padded = tensor.pad %x low[{low}] high[0, 1, 0] {{
            ^bb0(%i: index, %j: index, %k: index):
              tensor.yield %fill : i8
          }} : tensor<1x6x3xi8> to tensor<{shape}xi8>
          %w = arith.constant {dense(whole_numbers(2, 3, 3, dtype=np.int8))} : tensor<2x3x3xi8>
          %y = lus.composite "conv"(%padded, %w)
              {{layout = "b0f,o0i->b0f", strides = [2], padding = [[-1, 1]], zero_points = [-7, 0]}}
              : (tensor<{shape}xi8>, tensor<2x3x3xi8>) -> tensor<{batch}x4x2xi32>
          lus.yield(%y : tensor<{batch}x4x2xi32>)
        }}"""


def test_a_pad_with_the_zero_point_becomes_the_convs_own():
    text = padded_conv(-7)
    rewritten = after(text, AbsorbPads())
    assert '"conv"(%x, %w)' in rewritten
    assert_same_results(text, rewritten, {"x": whole_numbers(1, 1, 6, 3, dtype=np.int8)})


def test_a_pad_with_another_number_or_of_another_axis_stays():
    assert is_left_alone(padded_conv(0), AbsorbPads())
    assert is_left_alone(padded_conv(-7, "1, 2, 0", "2x9x3"), AbsorbPads())


@pytest.mark.parametrize("window", [(3, 3), (4, 2), (1, 5)])
@pytest.mark.parametrize(
    "how", [{}, {"layout": "bf01", "groups": 2, "rounding": "float"}, {"per_channel": False}]
)
def test_the_phases_of_a_transposed_layer_are_requantized_before_they_are_joined(window, how):
    layers = Layers()
    geometry = {"input_dilation": [2, 3], "padding": [[2, 1], [1, 3]], "zero_points": [9, 0]}
    layers.conv([1, 3, 4, 2], 4, window, zero_point=-5, **geometry, **how)
    rewritten = after(layers.text, SplitTransposedConvs())
    assert "input_dilation" not in rewritten
    assert {*re.findall(r"tensor.concat.*x(i\d+)>", rewritten)} == {"i8"}
    assert_same_results(layers.text, rewritten, {"x0": np.array(layers.values[0], np.int8)})
