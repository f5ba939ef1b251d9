"""Narrow weights that are widened into a float sum stay narrow, where there is little room."""

import numpy as np
import pytest
from ml_dtypes import bfloat16

import lusc
from tests.lusc.codegen.rig import native, node, reference

RANDOM = np.random.default_rng(0)
STEPS = RANDOM.integers(-128, 128, (12, 3, 3, 8)).astype(np.int8)
SCALES = RANDOM.uniform(0.001, 0.1, 12).astype(np.float32).tolist()
POINTS = RANDOM.integers(-50, 50, 12).tolist()
KERNEL = "tensor<12x3x3x8xf32>"
X = "tensor<1x5x4x8xf32>"


def dequantized(options):
    return f"""%q = arith.constant dense<{STEPS.tolist()}> : tensor<12x3x3x8xi8>
        %w = lus.composite "dequantize"(%q) {{{options}}} : (tensor<12x3x3x8xi8>) -> {KERNEL}"""


HALVES = RANDOM.normal(size=STEPS.shape).astype(np.float16)
BRAIN_HALVES = HALVES.astype(bfloat16)
WEIGHTS = {
    "one scale": (dequantized("scale = 0.0123"), 1),
    "a scale for each output": (dequantized(f"scale = {SCALES}, axis = 0"), 1),
    "a scale for each input": (dequantized(f"scale = {SCALES[:8]}, axis = 3"), 1),
    "zero points": (dequantized(f"scale = {SCALES}, zero_point = {POINTS}, axis = 0"), 1),
    "f16": (
        f"""%h = arith.constant dense<"0x{HALVES.tobytes().hex()}"> : tensor<12x3x3x8xf16>
        %w = arith.extf %h : tensor<12x3x3x8xf16> to {KERNEL}""",
        2,
    ),
    "bf16": (
        f"""%h = arith.constant dense<"0x{BRAIN_HALVES.tobytes().hex()}"> : tensor<12x3x3x8xbf16>
        %w = arith.extf %h : tensor<12x3x3x8xbf16> to {KERNEL}""",
        2,
    ),
}
LAYERS = f"""%y = lus.composite "conv"(%x, %w) {{layout = "b01f,o01i->b01f", padding = [[1, 1], [1, 1]]}}
        : ({X}, {KERNEL}) -> tensor<1x5x4x12xf32>
    %z = lus.composite "dot"(%v, %w) {{spec = "hwi,ohwi->o"}}
        : (tensor<3x3x8xf32>, {KERNEL}) -> tensor<12xf32>"""


@pytest.mark.parametrize(
    "name, target",
    [
        *((name, "cortex-m4") for name in WEIGHTS),
        ("a scale for each output", "portable"),
        ("zero points", "cortex-m55"),
        ("f16", "cortex-m55"),
        ("bf16", "portable"),
    ],
)
def test_weights_stay_narrow(name, target):
    lines, width = WEIGHTS[name]
    outputs = {"y": "tensor<1x5x4x12xf32>", "z": "tensor<12xf32>"}
    program = lusc.loads(node({"x": X, "v": "tensor<3x3x8xf32>"}, outputs, [lines, LAYERS]))
    code = program.compile(target=target)
    assert code.constant_bytes <= width * STEPS.size + 8 * 12
    assert code.ram_bytes <= 4 * 7 * 6 * 8  # At most a padded input.
    random = np.random.default_rng(1)
    inputs = [3 + random.normal(size=(1, 1, 5, 4, 8)), random.normal(size=(1, 3, 3, 8))]
    ours = native(program, inputs, 1, target=target).outputs
    for got, expected in zip(ours, reference(program, inputs, 1), strict=True):
        np.testing.assert_allclose(got, expected, atol=1e-6 * abs(expected).max(), rtol=0)
