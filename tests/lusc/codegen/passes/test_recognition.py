"""A sum of products becomes a contraction, however it is written."""

import numpy as np
import pytest

from tests.lusc.codegen.rig import assert_agrees, node
from tests.lusc.codegen.stages import code_after, contractions

MATRIX, ROW, COLUMN = "tensor<5x7xf32>", "tensor<7xf32>", "tensor<5xf32>"
SPELLINGS = {
    "dot": [
        f'%d = lus.composite "dot"(%w, %x) {{spec = "nk,k->n"}} : ({MATRIX}, {ROW}) -> {COLUMN}',
        f"%y = arith.addf %d, %start : {COLUMN}",
    ],
    "matvec": [
        f"%y = linalg.matvec ins(%w, %x : {MATRIX}, {ROW}) outs(%start : {COLUMN}) -> {COLUMN}"
    ],
    "product, then sum": [
        f"%e = tensor.empty() : {MATRIX}",
        f"%rows = linalg.broadcast ins(%x : {ROW}) outs(%e : {MATRIX}) dimensions = [0]",
        f"%products = arith.mulf %w, %rows : {MATRIX}",
        f"%y = linalg.reduce {{ arith.addf }} ins(%products : {MATRIX}) outs(%start : {COLUMN}) dimensions = [1]",
    ],
}


def program(spelling):
    return node({"w": MATRIX, "x": ROW, "start": COLUMN}, {"y": COLUMN}, SPELLINGS[spelling])


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_each_spelling_is_one_kernel_with_the_start_as_its_epilogue(spelling):
    code = code_after("fuse", program(spelling))
    (op,) = contractions(code)
    assert len(code.cycle.ops) == 2
    assert op.kernel and len(op.epilogue.loads) == 1
    random = np.random.default_rng(0)
    inputs = [random.integers(-9, 9, (3, *shape)) for shape in ((5, 7), (7,), (5,))]
    assert_agrees(program(spelling), inputs, 3)


def test_a_dot_needs_no_recognizing():
    assert contractions(code_after("translate", program("dot")))
    assert not contractions(code_after("translate", program("matvec")))
