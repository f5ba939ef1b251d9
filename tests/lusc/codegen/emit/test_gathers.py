"""Lookups whose indices differ between the lanes of a vector."""

import numpy as np
import pytest

import lusc
from tests.lusc.codegen.rig import native
from tests.machines import TARGETS

LOOKUP = """
lus.node @main(%i: tensor<3x37xi32>, %t: tensor<3x64xf32>) -> (%y: tensor<3x37xf32>) {
  %mask = arith.constant 63 : i32
  %empty = tensor.empty() : tensor<3x37xf32>
  %y = linalg.generic {
      indexing_maps = [affine_map<(r, n) -> (r, n)>, affine_map<(r, n) -> (r, n)>],
      iterator_types = ["parallel", "parallel"]}
      ins(%i : tensor<3x37xi32>) outs(%empty : tensor<3x37xf32>) {
  ^bb0(%number: i32, %unused: f32):
    %row = linalg.index 0 : index
    %low = arith.andi %number, %mask : i32
    %place = arith.index_cast %low : i32 to index
    %entry = tensor.extract %t[%row, %place] : tensor<3x64xf32>
    %soft = math.tanh %entry : f32
    linalg.yield %soft : f32
  } -> tensor<3x37xf32>
  lus.yield(%y : tensor<3x37xf32>)
}
"""


@pytest.mark.parametrize("target", TARGETS[:3])
def test_the_work_after_a_lookup_runs_in_vectors(target):
    program = lusc.loads(LOOKUP)
    assert "= lus_vf32_tanh(t" in program.compile(target=target, blocks=False).source
    random = np.random.default_rng(0)
    numbers = random.integers(-(2**31), 2**31, (2, 3, 37))
    table = random.normal(size=(2, 3, 64)).astype(np.float32)
    (y,) = native(program, [numbers, table], 2, target, sanitize=True, blocks=False).outputs
    np.testing.assert_allclose(y, np.tanh(np.take_along_axis(table, numbers & 63, 2)), rtol=1e-6)
