"""Tables and quotients of narrow integers in the vectors of x86 and AArch64."""

import numpy as np
import pytest

import lusc
from tests.lusc.codegen.rig import native, node

BYTES = "tensor<299xi8>"
WORDS = "tensor<299xi32>"
TABLE = np.random.default_rng(0).integers(-128, 128, 256, np.int8)
LINES = f"""
%table = arith.constant dense<{TABLE.tolist()}> : tensor<256xi8>
%least = arith.constant -128 : i32
%empty = tensor.empty() : {BYTES}
%found = linalg.map ins(%x : {BYTES}) outs(%empty : {BYTES}) (%byte: i8, %old: i8) {{
  %word = arith.extsi %byte : i8 to i32
  %above = arith.subi %word, %least : i32
  %index = arith.index_cast %above : i32 to index
  %entry = tensor.extract %table[%index] : tensor<256xi8>
  linalg.yield %entry : i8
}}
%wide = arith.extsi %x : {BYTES} to {WORDS}
%nine = arith.constant dense<9> : {WORDS}
%ninth = arith.divsi %wide, %nine : {WORDS}
"""


@pytest.mark.parametrize("target", ["avx512", "avx2", "sse2", "neon"])
def test_every_byte_is_looked_up_and_divided(target):
    program = lusc.loads(node({"x": BYTES}, {"found": BYTES, "ninth": WORDS}, [LINES]))
    source = program.compile(target=target).source
    assert "lus_look_up(to" in source and "/ lus_vi32_splat(9)" in source
    x = np.arange(299).astype(np.int8)[None]
    found, ninth = native(program, [x], 1, target, ["-O2"], sanitize=True).outputs
    np.testing.assert_array_equal(found, TABLE[x.astype(int) + 128])
    np.testing.assert_array_equal(ninth, np.trunc(x / 9))
