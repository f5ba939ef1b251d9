"""Short rows that are updated in place are taken in interleaved passes."""

import numpy as np
import pytest

import lusc
from tests.cli import lusc as command

PROGRAM = """
!w = tensor<{0}x{1}xf32>
lus.node @main(%a: tensor<{0}xf32>, %b: tensor<{1}xf32>) -> (%w: !w) {{
  %zero = arith.constant dense<0.0> : !w
  %w = lus.fby %zero %next : !w
  %step = lus.composite "dot"(%a, %b) {{spec = "m,n->mn"}} : (tensor<{0}xf32>, tensor<{1}xf32>) -> !w
  %next = arith.subf %step, %w : !w
  lus.yield(%w : !w)
}}"""


@pytest.mark.parametrize("shape", [(7, 10), (2, 7), (9, 21)])
def test_each_row_is_updated_once(tmp_path, shape):
    path = tmp_path / "rows.mlir"
    path.write_text(PROGRAM.format(*shape))
    command("compile", path, "-o", tmp_path, "--target", "avx2", status=0)
    assert "i0_first" in (tmp_path / "main.c").read_text()
    a, b = (np.random.default_rng(n).integers(-9, 9, (3, n)) for n in shape)
    outputs = lusc.load(path).instantiate(backend="native", blocks=False).run({"a": a, "b": b})
    expected = np.outer(a[1], b[1]) - np.outer(a[0], b[0])
    np.testing.assert_array_equal(outputs["w"].values[2], expected)
