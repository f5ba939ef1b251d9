"""A nest with several results writes them where they would be copied to."""

import numpy as np
import pytest

import lusc

_BUTTERFLY = """
#same = affine_map<(i) -> (i)>
lus.node @main(%x: tensor<64xi32>, %z: tensor<128xi32>) -> (%y: tensor<128xi32>) {{
  %room = tensor.empty() : tensor<64xi32>
  %twice, %square = linalg.generic
      {{indexing_maps = [#same, #same, #same], iterator_types = ["parallel"]}}
      ins(%x : tensor<64xi32>) outs(%room, %room : tensor<64xi32>, tensor<64xi32>) {{
  ^bb0(%a: i32, %b: i32, %c: i32):
    %sum = arith.addi %a, %a : i32
    %product = arith.muli %a, %a : i32
    linalg.yield %sum, %product : i32, i32
  }} -> (tensor<64xi32>, tensor<64xi32>)
  %half = tensor.insert_slice %twice into %z[0] [64] [{step}] : tensor<64xi32> into tensor<128xi32>
  %y = tensor.insert_slice %square into %half[{start}] [64] [{step}]
      : tensor<64xi32> into tensor<128xi32>
  lus.yield(%y : tensor<128xi32>)
}}
"""


@pytest.mark.parametrize(("start", "step"), [(64, 1), (1, 2), (40, 1)])
def test_results_land_where_they_are_inserted_and_the_last_wins(start, step):
    x = np.arange(64, dtype=np.int32) - 9
    z = np.arange(128, dtype=np.int32)
    expected = z.copy()
    expected[::step][:64] = 2 * x
    expected[start::step][:64] = x * x
    instance = lusc.loads(_BUTTERFLY.format(start=start, step=step)).instantiate(backend="native")
    np.testing.assert_array_equal(instance.step({"x": x, "z": z})["y"], expected)


def test_results_that_do_not_overlap_take_no_memory_of_their_own():
    apart, overlapping = (
        lusc.loads(_BUTTERFLY.format(start=start, step=1)).compile(target="cortex-m4").ram_bytes
        for start in (64, 40)
    )
    assert apart + 2 * 64 * 4 <= overlapping + 16
