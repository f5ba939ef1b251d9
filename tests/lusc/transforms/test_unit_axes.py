"""Dots lose their axes of size 1."""

import pytest

from lusc.transforms.unit_axes import DropUnitAxes
from tests.lusc.transforms.rewritten import (
    after,
    assert_same_results,
    is_left_alone,
    product,
    whole_numbers,
)


@pytest.mark.parametrize(
    ("spec", "shapes", "types"),
    [
        (
            "mk,kn->mn",
            ([1, 4], [4, 3], [1, 3]),
            "(tensor<4xf32>, tensor<4x3xf32>) -> tensor<3xf32>",
        ),
        (
            "mk,kn->mn",
            ([2, 1], [1, 3], [2, 3]),
            "(tensor<2xf32>, tensor<3xf32>) -> tensor<2x3xf32>",
        ),
        ("...k,k->...", ([1, 1, 4], [4], [1, 1]), "(tensor<4xf32>, tensor<4xf32>) -> tensor<f32>"),
        ("ii,i->", ([1, 1], [1], []), "(tensor<f32>, tensor<f32>) -> tensor<f32>"),
    ],
)
def test_unit_axes_go(spec, shapes, types):
    x, weights, y = shapes
    text = product("dot", x, whole_numbers(*weights), y, f'spec = "{spec}"')
    rewritten = after(text, DropUnitAxes())
    assert types in rewritten
    assert_same_results(text, rewritten, {"x": whole_numbers(2, *x)})


def test_the_algorithm_stays():
    options = 'spec = "mk,k->m", algorithm = "bf16_bf16_f32"'
    rewritten = after(product("dot", [1, 4], whole_numbers(4), [1], options), DropUnitAxes())
    assert '{spec = "b,b->", algorithm = "bf16_bf16_f32"}' in rewritten


def test_a_window_is_read_as_it_is():
    text = """
        !rows = tensor<8x1xf32>
        lus.node @main(%x: tensor<1xf32>) -> (%y: f32) {
          %k = arith.constant dense<2.0> : !rows
          %w = lus.window %k %x : (!rows, tensor<1xf32>) -> !rows
          %y = lus.composite "dot"(%w, %k) {spec = "tc,tc->"} : (!rows, !rows) -> f32
          lus.yield(%y : f32)
        }"""
    assert is_left_alone(text, DropUnitAxes())
