"""Views, fusion, updates in place and vector loops, against the interpreter."""

import numpy as np
import pytest

import lusc
from tests.lusc.codegen.rig import HOST, assert_agrees, native, node
from tests.lusc.codegen.tensor_programs import random_inputs, random_node
from tests.lusc.numerics.harness import Functions
from tests.lusc.numerics.test_programs import TEXT, small_numbers

RANDOM = [
    (HOST, element, False) for element in ("f32", "f32", "f32", "f32", "i32", "f64", "i64", "i8")
]
RANDOM += [
    (HOST, "f32", True),
    ("avx2", "f32", False),
    ("sse2", "i32", False),
    ("neon", "f32", False),
]
RANDOM += [("portable", "f32", True), ("portable", "i16", False)]
RANDOM += [("cortex-m55", element, False) for element in ("f32", "i8", "f64")]


@pytest.mark.parametrize("seed", range(len(RANDOM)))
def test_random_programs(seed):
    target, element, sanitize = RANDOM[seed]
    program = lusc.loads(random_node(seed, element, 15 if sanitize else 40))
    inputs = random_inputs(program.interface(), 12)
    assert_agrees(program, inputs, 12, target=target, sanitize=sanitize)


@pytest.mark.parametrize("target", [HOST, "portable"])
def test_the_programs_that_the_interpreter_shares_with_llvm(target):
    inputs, outputs, lines, values = {}, {}, [], []
    random = np.random.default_rng(0)
    for name, type in Functions(TEXT).types.items():
        ins = {f"{name}_x{n}": t for n, t in enumerate(type.inputs)}
        outs = {f"{name}_y{n}": t for n, t in enumerate(type.outputs)}
        operands, results = (", ".join(f"%{each}" for each in names) for names in (ins, outs))
        lines.append(f"{results} = func.call @{name}({operands}) : {type}")
        values += [np.stack([small_numbers(random, t) for _ in range(8)]) for t in type.inputs]
        inputs, outputs = inputs | ins, outputs | outs
    assert_agrees(
        TEXT + node(inputs, outputs, lines), values, 8, target=target, sanitize=target != HOST
    )


MATMUL = "%y = linalg.matmul ins(%a, %b : tensor<3x20x{0}>, tensor<20x18x{1}>) outs(%s : tensor<3x18x{2}>) -> tensor<3x18x{2}>"
SPELLINGS = {
    "matmul": (("f32", "f32", "f32"), MATMUL),
    "of halves": (("f16", "bf16", "f32"), MATMUL),
    "of bytes": (("i8", "i8", "i32"), MATMUL),
    "extended first": (("i8", "i8", "i32"), """%p = arith.extsi %a : tensor<3x20xi8> to tensor<3x20xi32>
        %q = arith.extsi %b : tensor<20x18xi8> to tensor<20x18xi32>
        %y = linalg.matmul ins(%p, %q : tensor<3x20xi32>, tensor<20x18xi32>) outs(%s : tensor<3x18xi32>) -> tensor<3x18xi32>"""),
    "multiplied, then reduced": (("f32", "f32", "f32"), """%e = tensor.empty() : tensor<3x20x18xf32>
        %p = linalg.broadcast ins(%a : tensor<3x20xf32>) outs(%e : tensor<3x20x18xf32>) dimensions = [2]
        %q = linalg.broadcast ins(%b : tensor<20x18xf32>) outs(%e : tensor<3x20x18xf32>) dimensions = [0]
        %m = arith.mulf %p, %q : tensor<3x20x18xf32>
        %y = linalg.reduce {{ arith.addf }} ins(%m : tensor<3x20x18xf32>) outs(%s : tensor<3x18xf32>) dimensions = [1]"""),
    "dot, then add": (("f32", "f32", "f32"), """%d = lus.composite "dot"(%a, %b) {{spec = "mk,kn->mn"}} : (tensor<3x20xf32>, tensor<20x18xf32>) -> tensor<3x18xf32>
        %y = arith.addf %s, %d : tensor<3x18xf32>"""),
}  # fmt: skip


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_contraction_reaches_the_kernel_however_it_is_spelled(name):
    elements, text = SPELLINGS[name]
    shapes = {"a": (3, 20), "b": (20, 18), "s": (3, 18)}
    types = {
        n: f"tensor<{r}x{c}x{e}>" for (n, (r, c)), e in zip(shapes.items(), elements, strict=True)
    }
    program = lusc.loads(node(types, {"y": types["s"]}, [text.format(*elements)]))
    code = program.compile(target="sse2", blocks=False)
    assert "lus_contract" in code.source and code.work[0].multiply_adds == 3 * 20 * 18
    assert name == "of halves" or code.ram_bytes == 1
    a, b, s = (np.random.default_rng(0).integers(-9, 9, (2, *shape)) for shape in shapes.values())
    assert (native(program, [a, b, s], 2, blocks=False).outputs[0] == a @ b + s).all()
