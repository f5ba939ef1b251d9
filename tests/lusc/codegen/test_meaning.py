"""Places where a quicker way would give another result than the program's own."""

import itertools

import numpy as np
import pytest

import lusc
from lusc.codegen import names
from tests.lusc.codegen.rig import HOST, assert_agrees, native, node, reference


@pytest.mark.parametrize("operand", ["x", "fixed"])
def test_own_decompositions_under_built_in_names(operand):
    real, spectrum = "tensor<2xf32>", "tensor<2xcomplex<f32>>"
    lines = [
        f"%fixed = arith.constant dense<[1.0, 2.0]> : {real}",
        f'%s = lus.composite "sigmoid"(%{operand}) decomposition @negated : ({real}) -> {real}',
        f'%z = lus.composite "rfft"(%{operand}) decomposition @flat : ({real}) -> {spectrum}',
    ]
    text = node({"x": real}, {"s": real, "z": spectrum}, lines)
    text += f"""
    func.func @negated(%x: {real}) -> {real} {{
      %y = arith.negf %x : {real}
      func.return %y : {real}
    }}
    func.func @flat(%x: {real}) -> {spectrum} {{
      %y = arith.constant dense<(7.0, 1.0)> : {spectrum}
      func.return %y : {spectrum}
    }}"""
    s, z = assert_agrees(text, [[[1, 2]]], 1)
    assert (s.tolist(), z.tolist()) == ([[-1, -2]], [[7 + 1j, 7 + 1j]])


def test_a_product_keeps_its_order():
    lines = [
        "%one = arith.constant dense<1.0> : tensor<f32>",
        "%y = linalg.reduce { arith.mulf } ins(%x : tensor<4x32xf32>) outs(%one : tensor<f32>)"
        " dimensions = [0, 1]",
    ]
    x = np.tile([2.0**100, 2.0**-100], (1, 4, 16))
    (y,) = assert_agrees(node({"x": "tensor<4x32xf32>"}, {"y": "tensor<f32>"}, lines), [x], 1)
    assert y == 1


@pytest.mark.parametrize("target", [HOST, "portable"])
def test_nan_literals_keep_their_bits(target):
    literals = {
        "f32": ("0xFFC12345", [0xFFC12345]),
        "f64": ("0x7FF0000000000123", [0x7FF0000000000123]),
        "bf16": ("0xFF81", [0xFF81]),
        "tensor<2xf32>": ("dense<[0x7F800001, 1.0]>", [0x7F800001, 0x3F800000]),
        "tensor<9xf32>": ("dense<0x7F800002>", [0x7F800002] * 9),
        "tensor<2xf64>": ("dense<[0xFFF8000000000005, 0.0]>", [0xFFF8000000000005, 0]),
    }
    outputs = {f"y{n}": type for n, type in enumerate(literals)}
    lines = [f"%{y} = arith.constant {literals[type][0]} : {type}" for y, type in outputs.items()]
    got = native(node({}, outputs, lines), [], 1, target).outputs
    for y, (_, bits) in zip(got, literals.values(), strict=True):
        assert y.view(f"u{y.itemsize}").ravel().tolist() == bits


@pytest.mark.parametrize(("real", "huge"), [("f32", 1e30), ("f64", 1e200)])
def test_complex_ops_agree_at_infinities_and_branch_cuts(real, huge):
    parts = [0.0, -0.0, 1, -2, huge, np.inf, -np.inf, np.nan]
    grid = np.array(list(itertools.product(parts, repeat=4)), f"f{int(real[1:]) // 8}")
    z, w = grid.view(f"c{2 * grid.itemsize}").T
    type, ops = f"complex<{real}>", ("mul", "pow", "atan2")
    lines = [f"%{op} = complex.{op} %z, %w : {type}" for op in ops]
    program = lusc.loads(node({"z": type, "w": type}, dict.fromkeys(ops, type), lines))
    got = native(program, [z, w], len(z)).outputs
    for op, ours, theirs in zip(ops, got, reference(program, [z, w], len(z)), strict=True):
        ours, theirs = (np.ascontiguousarray(x).view(grid.dtype) for x in (ours, theirs))
        np.testing.assert_allclose(ours, theirs, rtol=1e-6, atol=1e-12, err_msg=op)


@pytest.mark.parametrize("name", ["limits", "Time", "SIGNAL", "unistd", "arm_neon", "immintrin"])
def test_no_node_hides_a_header(name):
    assert names.prefix(name) == f"node_{name}"


ROW, GRID = "tensor<32xf32>", "tensor<32x32xf32>"
SPREAD = [
    f"%row = arith.constant dense<{list(map(float, range(32)))}> : {ROW}",
    f"%e = tensor.empty() : {GRID}",
    f"%rows = linalg.broadcast ins(%row : {ROW}) outs(%e : {GRID}) dimensions = [0]",
    f"%columns = linalg.broadcast ins(%row : {ROW}) outs(%e : {GRID}) dimensions = [1]",
]
BLOW_UPS = {
    "outer sum": f"%big = arith.addf %rows, %columns : {GRID}",
    "composite": f'%big = lus.composite "softmax"(%rows) {{axis = 0}} : ({GRID}) -> {GRID}',
    "generic": f"""%big = linalg.generic {{iterator_types = ["parallel", "parallel"],
        indexing_maps = [affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>]}}
        ins(%row : {ROW}) outs(%e : {GRID}) {{
        ^bb0(%a: f32, %o: f32):
          linalg.yield %a : f32
        }} -> {GRID}""",
    "insertion": f"%big = tensor.insert_slice %row into %e[3, 0] [1, 32] [1, 1] : {ROW} into {GRID}",
    "reshaped": f"""%flat = tensor.collapse_shape %rows [[0, 1]] : {GRID} into tensor<1024xf32>
        %twice = arith.addf %flat, %flat : tensor<1024xf32>
        %big = tensor.expand_shape %twice [[0, 1]] output_shape [32, 32]
          : tensor<1024xf32> into {GRID}""",
    "function of a tile": f"""%flat = tensor.collapse_shape %rows [[0, 1]]
          : {GRID} into tensor<1024xf32>
        %roots = math.sqrt %flat : tensor<1024xf32>
        %big = tensor.expand_shape %roots [[0, 1]] output_shape [32, 32]
          : tensor<1024xf32> into {GRID}""",
    "written in full": f"%big = arith.constant dense<{[[1.0, -0.0] * 16, [2.0] * 32] * 16}> : {GRID}",
    "chosen": f"""%zero = arith.constant 0.0 : f32
        %first = arith.constant 0 : index
        %corner = tensor.extract %x[%first, %first] : {GRID}
        %is_zero = arith.cmpf oeq, %corner, %zero : f32
        %big = scf.if %is_zero -> ({GRID}) {{
          %sum = arith.addf %rows, %columns : {GRID}
          scf.yield %sum : {GRID}
        }} else {{
          %product = arith.mulf %rows, %columns : {GRID}
          scf.yield %product : {GRID}
        }}""",
}


@pytest.mark.parametrize("name", BLOW_UPS)
def test_a_blow_up_of_a_small_constant_is_not_stored(name):
    lines = [*SPREAD, BLOW_UPS[name], f"%y = arith.mulf %x, %big : {GRID}"]
    program = lusc.loads(node({"x": GRID}, {"y": GRID, "big": GRID}, lines))
    assert program.compile(target="cortex-m4").constant_bytes <= 256
    assert_agrees(program, [np.arange(1024).reshape(1, 32, 32)], 1)
