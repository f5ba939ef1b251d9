"""Helium's kernels and loops, under QEMU, against the reference back end."""

import numpy as np
import pytest

import lusc
from lusc.runtime.toolchain import zig_compiler
from tests.lusc.codegen import rig
from tests.lusc.codegen.kernels.quantized_layers import Layers, tensor
from tests.lusc.codegen.kernels.test_integer import RELU, SAME, random_layers, usual_layers
from tests.lusc.codegen.stages import code_after, contractions
from tests.machines import compile_for

TARGET = "cortex-m55"
FLOAT = np.finfo("f4")


@pytest.fixture(params=["gcc", "clang"])
def compiler(request, monkeypatch):
    """With Clang for the node's own file, which GCC then links."""
    if request.param == "gcc":
        return
    if (clang := zig_compiler()) is None:
        pytest.skip("needs ziglang")

    def compiled(name, sources, program, flags, sanitize):
        source, *others = sources
        machine = "-target thumb-linux-musleabihf -mcpu=cortex_m55+mve_fp -fno-PIC -g0"
        bare = "-fno-stack-protector -fno-sanitize=undefined -fno-unwind-tables"
        words = [*machine.split(), *bare.split(), "-fno-asynchronous-unwind-tables", *flags]
        clang.run([*words, "-Wall", "-Werror", "-c", source.name, "-o", "node.o"], source.parent)
        return compile_for(name, [source.with_name("node.o"), *others], program, flags, sanitize)

    monkeypatch.setattr(rig, "compile_for", compiled)


def awkward_layers():
    """Each way through the kernels: parts of vectors, long sums, far taps and borders."""
    layers = Layers()
    depthwise = {"padding": SAME, "zero_points": [-7, 0], "zero_point": 3}
    layers.conv([1, 5, 6, 23], 23, (3, 3), groups=23, strides=[2, 1], **depthwise)
    layers.conv([1, 3, 40, 136], 136, (3, 3), groups=136, dilation=[1, 2], **depthwise)
    layers.conv([1, 8, 8, 9], 9, (7, 7), groups=9, **depthwise)
    layers.conv([1, 3, 3, 8], 8, (3, 3), groups=8, gain=3000, **depthwise)
    layers.conv([1, 3, 3, 8], 8, (3, 3), groups=8, range=[3, 90], **depthwise)
    layers.conv([1, 4, 4, 6], 12, (3, 3), groups=6, **depthwise)
    layers.conv([1, 4, 4, 8], 8, (3, 3), groups=8, residual=True, **depthwise)
    layers.conv([1, 4, 4, 12], 12, (3, 3), groups=12, padding=SAME, types="i16 i8 i64 i16")
    layers.conv([1, 2, 5, 40], 7, (3, 3), padding=SAME, **RELU)
    layers.conv([1, 4, 5, 7], 7, (3, 3), groups=7, layout="bf01", **depthwise)
    layers.conv([1, 3, 3, 14], 6, (1, 1), layout="bf01", rounding="float", **RELU)
    layers.conv([1, 4, 4, 5], 1, (3, 3), padding=SAME, **RELU)
    for terms in 4, 24, 215, 256:
        layers.dot("mk,nk->mn", {"m": 3, "n": 6, "k": terms}, zero_points=[9, 0])
    layers.dot("mk,nk->mn", {"m": 2, "n": 4, "k": 300}, weights="input", types="i16 i16 i32 i8")
    layers.dot("k,nk->n", {"n": 3, "k": 516}, weights=-128, types="i16 i8 i64 i64")
    return layers


@pytest.mark.parametrize(("layers", "flag"), [(usual_layers, "-O0"), (awkward_layers, "-O2")])
def test_integer_layers(layers, flag, compiler):
    layers().check(TARGET, flags=[flag])


def test_random_layers():
    random_layers(2).check(TARGET, flags=["-Os"])


def test_each_layer_is_one_op_in_helium_with_no_copy():
    layers = awkward_layers()
    code = code_after("fuse", layers.text, TARGET)
    assert {op.kernel.name.split()[0] for op in contractions(code)} == {"helium"}
    assert sum(len(op.defines()) for op in code.cycle.ops) == len(layers.outputs)


def test_every_rescaling_in_a_loop_of_its_own():
    layers = Layers()
    shape = [30, 7]
    x = layers.input(shape, "i32")
    small = layers.input(shape, "i8")
    multipliers = [2**30, 2**31 - 1, 1 - 2**31, 0, 5, -(2**30), 1234567890]
    for rounding in "double", "single":
        for shifts in [-31, -1, 0, 1, 30, -2, 7], [-1, -2, -3, -4, -5, -6, -31], [0] * 7, [3] * 7:
            how = {"rounding": rounding, "multiplier": multipliers, "shift": shifts, "axis": 1}
            for source, element in (x, "i32"), (small, "i8"):
                y = layers.requantize(source, shape, element, "i32", 1, **how)
                layers.outputs[y] = "tensor<30x7xi32>"
    layers.check(TARGET)


def test_pools():
    layers = Layers()
    for element, channels in ("i8", 37), ("i16", 11):
        x = layers.input([1, 7, 7, channels], element)
        for kind in "max", "mean":
            for window, before, size in (2, 0, 3), (3, 1, 4), (7, 0, 1):
                result = tensor([1, size, size, channels], element)
                shape = f"window = [{window}, {window}], strides = [2, 2], padding = {[[before] * 2] * 2}"
                y = layers.op(
                    f'lus.composite "pool"(%{x}) {{kind = "{kind}", layout = "b01f", {shape}}} '
                    f": ({layers.inputs[x]}) -> {result}"
                )
                layers.outputs[y] = result
    layers.check(TARGET)


def fading_rows(random, shape):
    """Cycles of small whole numbers times a power of two, so that their sums need no rounding."""
    numbers = random.integers(-9, 9, (4, *shape)).astype("f4")
    scales = np.float32([1, FLOAT.smallest_subnormal, FLOAT.tiny, 1])
    return (numbers.T * scales).T


def test_floats_keep_their_subnormals(compiler):
    """A flushed one would show, since the results are scaled up. The sum is stored in place."""
    random = np.random.default_rng(0)
    x, square = "tensor<9x22xf32>", "tensor<22x22xf32>"
    weights = random.integers(-3, 3, (22, 22)).astype("f4").tobytes().hex()
    lines = [
        f'%w = arith.constant dense<"0x{weights}"> : {square}',
        f"%huge = arith.constant dense<0x7B800000> : {x}",
        f"%zero = arith.constant dense<0.0> : {x}",
        f'%across = lus.composite "dot"(%x, %w) {{spec = "mk,kn->mn"}} : ({x}, {square}) -> {x}',
        f'%along = lus.composite "dot"(%x, %y) {{spec = "mk,mk->m"}} : ({x}, {x}) -> tensor<9xf32>',
        f"%biased = arith.addf %across, %x : {x}",
        f"%scaled = arith.mulf %biased, %huge : {x}",
        f"%positive = arith.cmpf ogt, %x, %zero : {x}",
        f"%floor = math.floor %x : {x}",
        f"%before = lus.fby %zero %sum : {x}",
        f"%sum = arith.addf %before, %x : {x}",
        "%start = arith.constant dense<0.0> : tensor<9xf32>",
        f"%total = linalg.reduce {{arith.addf}} ins(%x : {x}) outs(%start : tensor<9xf32>) "
        "dimensions = [1]",
    ]
    outputs = {"scaled": x, "floor": x, "sum": x, "positive": "tensor<9x22xi1>"}
    outputs |= dict.fromkeys(("along", "total"), "tensor<9xf32>")
    text = rig.node({"x": x, "y": x}, outputs, lines)
    inputs = [fading_rows(random, (9, 22)), random.integers(-3, 3, (4, 9, 22))]
    inputs[0][0, 4:] = inputs[0][1, 4:]
    inputs[0][0, :4] = 0
    assert "= lus_vf32_fma_by(" in lusc.loads(text).compile(target=TARGET).source
    rig.assert_agrees(text, inputs, 4, target=TARGET, flags=["-O3"])


def test_a_compiler_does_not_bring_helium_into_scalar_loops(compiler, monkeypatch):
    """The code of a Cortex-M4 has the loops that work a flushed vector out again."""
    compile_here = rig.compile_for
    monkeypatch.setattr(rig, "compile_for", lambda _, *rest: compile_here(TARGET, *rest))
    type = "tensor<64xf32>"
    lines = ["%zero = arith.constant dense<0.0> : " + type, "%y = lus.fby %zero %sum : " + type]
    lines.append("%sum = arith.addf %y, %x : " + type)
    x = np.full((2, 64), 1e-40)
    rig.assert_agrees(
        rig.node({"x": type}, {"sum": type}, lines), [x], 2, target="cortex-m4", flags=["-O3"]
    )


@pytest.mark.parametrize("compiler", ["clang"], indirect=True)
@pytest.mark.parametrize("flag", ["-ffast-math", "-funsafe-math-optimizations"])
def test_clang_stops_at_flags_that_change_the_arithmetic(flag, compiler):
    text = rig.node(
        {"x": "tensor<8xf32>"}, {"y": "tensor<8xf32>"}, ["%y = math.exp %x : tensor<8xf32>"]
    )
    with pytest.raises(lusc.Error, match=r"fast-math|eval_method"):
        rig.native(text, [np.zeros((1, 8))], 1, TARGET, [flag])


def test_the_math_routines_give_the_bits_of_their_scalar_forms(compiler):
    """The first cycle stays in the lanes, and the second leaves them halfway."""
    type = "tensor<203xf32>"
    ops = "exp", "expm1", "tanh", "log", "log2", "log1p", "sin", "cos", "atan", "erf", "sqrt"
    lines = [f"%{op} = math.{op} %x : {type}" for op in ops]
    text = rig.node({"x": type}, dict.fromkeys(ops, type), lines)
    x = np.random.default_rng(0).normal(0, 3, (2, 203)).astype("f4")
    x[0, :5] = 0, -0.0, np.inf, np.nan, 1
    x[1, 100:106] = 1e-40, -1e-42, -100, -88, 1e-20, FLOAT.tiny
    ours = rig.native(text, [x], 2, TARGET, ["-O2"]).outputs
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rig, "compile_for", compile_for)
        scalar = rig.native(text, [x], 2, "cortex-m4").outputs
    for op, actual, expected in zip(ops, ours, scalar, strict=True):
        np.testing.assert_array_equal(actual, expected, op)
