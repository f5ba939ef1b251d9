"""The integer kernels of x86 and AArch64, against the reference back end."""

import re
import subprocess

import pytest

import lusc
from lusc import pipeline
from lusc.codegen import Options, targets
from lusc.runtime.toolchain import zig_compiler
from tests.lusc.codegen import rig
from tests.lusc.codegen.kernels.quantized_layers import UNUSUAL_FACTORS, Layers, add_random_layer
from tests.lusc.codegen.stages import code_after, contractions
from tests.machines import STRICT, compile_for
from tests.support import tool

VECTOR_TARGETS = "avx512-vnni", "avx512", "avx2-vnni", "avx2", "sse2", "neon-dot", "neon"
SAME = [[1, 1], [1, 1]]
RELU = {"zero_points": [-128, 0], "zero_point": -128}
WIDE = "i16 i16 i64 i16"


@pytest.fixture(autouse=True)
def either_encoding_of_vnni(monkeypatch):
    """AVX-512 VNNI has the instructions of AVX-VNNI too, under another prefix."""
    avx512, avx2 = map(targets.target, ("avx512-vnni", "avx2-vnni"))

    def stand_in(name, sources, program, flags, sanitize):
        if name == avx2.name and avx512 in targets.runnable() and avx2 not in targets.runnable():
            return compile_for("avx2", sources, program, [*flags, '-DLUS_VNNI=""'], sanitize)
        return compile_for(name, sources, program, flags, sanitize)

    monkeypatch.setattr(rig, "compile_for", stand_in)


def usual_layers():
    layers = Layers()
    layers.conv([1, 13, 12, 1], 8, (10, 4), strides=[2, 2], padding=[[4, 5], [1, 1]], **RELU)
    layers.conv([1, 5, 5, 16], 21, (3, 3), padding=SAME, zero_points=[5, 0], residual=True)
    layers.conv([1, 3, 19, 19], 19, (3, 3), groups=19, padding=SAME, **RELU)
    layers.conv([1, 12, 1, 5], 10, (10, 1), groups=5, zero_points=[-128, 0], zero_point=11)
    layers.conv([1, 9, 9, 7], 70, (1, 1), rounding="float", zero_points=[3, -2])
    layers.conv([1, 4, 4, 8], 5, (3, 3), padding=SAME, types="i16 i8 i64 i16")
    layers.conv([1, 4, 2, 9], 9, (3, 3), groups=9, padding=SAME, types=WIDE, residual=True)
    layers.dot("k,nk->n", {"n": 3, "k": 170}, per_channel=False, zero_points=[89, 0])
    layers.dot("mk,nk->mn", {"m": 3, "n": 5, "k": 300}, types=WIDE, zero_points=[-9, 0])
    return layers


@pytest.mark.parametrize("target", VECTOR_TARGETS)
def test_the_usual_layers(target):
    usual_layers().check(target, flags=["-O2"])


@pytest.mark.parametrize("target", ["avx512-vnni", "avx2", "neon-dot"])
def test_random_layers_touch_only_their_elements(target):
    layers = Layers(list(target.encode()))
    for _ in range(6):
        add_random_layer(layers)
    layers.check(target, flags=["-O1"], sanitize=True)


@pytest.mark.parametrize("target", ["avx512-vnni", "sse2", "neon"])
def test_each_layer_is_one_op_with_no_copy_and_no_wide_sums(target):
    layers = usual_layers()
    code = code_after("fuse", layers.text, target)
    assert {op.kernel.name.split()[0] for op in contractions(code)} == {"dots", "zipped"}
    made = [value for op in code.cycle.ops for value in op.defines()]
    assert len(made) == len(layers.outputs)
    assert {value.dtype.name for value in made} == {"int8", "int16"}


@pytest.mark.parametrize("target", ["avx512-vnni", "avx2", "neon"])
def test_no_sum_saturates(target):
    """The least weights on the least inputs, up to and past what 16 and 32 bits hold."""
    layers = Layers()
    layers.dot("k,nk->n", {"n": 4, "k": 64}, weights=-128, types="i8 i8 i32 i32")
    layers.dot("k,nk->n", {"n": 3, "k": 8}, weights=-32768, types="i16 i16 i32 i32")
    for terms in 508, 516:
        layers.dot("k,nk->n", {"n": 3, "k": terms}, weights=-128, types="i16 i8 i64 i64")
    layers.dot("k,nk->n", {"n": 3, "k": 512}, weights=32767, types="i16 i16 i64 i64")
    layers.check(target)


@pytest.mark.parametrize("target", ["avx512", "avx2", "sse2", "neon"])
def test_ties_and_unusual_factors(target):
    """Small sums and powers of two make ties common. Each also rescales a tensor on its own."""
    layers = Layers()
    for multipliers, shifts in UNUSUAL_FACTORS:
        for rounding in "double", "single":
            how = {"multiplier": multipliers, "shift": shifts, "rounding": rounding}
            for point in 0, -128:
                sizes = {"m": 100, "n": 4, "k": 2}
                layers.dot("mk,nk->mn", sizes, weights=2, bias=9, zero_point=point, **how)
            for element, point in ("i8", -128), ("i8", 0), ("i32", 0):
                x = layers.input([99, 4], element)
                y = layers.requantize(
                    x, [99, 4], element, "i32", 1, axis=1, input_zero_point=point, **how
                )
                layers.outputs[y] = "tensor<99x4xi32>"
    layers.check(target)


@pytest.mark.parametrize("target", ["avx512-vnni", "avx2"])
def test_gcc_with_intel_syntax(target):
    usual_layers().check(target, flags=["-O1", "-masm=intel"])


@pytest.mark.parametrize(
    ("target", "has_flags"),
    [("avx512-vnni", True), ("avx2", True), ("sse2", True), ("avx512-vnni", False)],
)
def test_clang_gives_the_same_bits(target, has_flags, monkeypatch):
    if (clang := zig_compiler()) is None or targets.target(target) not in targets.runnable():
        pytest.skip(f"needs ziglang and {target}")

    def by_clang(name, sources, program, flags, _):
        flags = [*flags, "-mcpu=baseline", *targets.target(name).flags * has_flags]
        clang.run([*STRICT, *flags, "-c", str(sources[0]), "-o", "code.o"], program.parent)
        return compile_for("portable", [program.parent / "code.o", *sources[1:]], program)

    monkeypatch.setattr(rig, "compile_for", by_clang)
    usual_layers().check(target, flags=["-O2"])


@pytest.mark.parametrize(
    ("target", "instruction"),
    [("avx512-vnni", "vpdpbusd"), ("avx2-vnni", "{vex} vpdpbusd"), ("neon-dot", "sdot")],
)
def test_only_the_targets_that_have_a_dot_product_use_it(target, instruction, tmp_path):
    compiler = tool("aarch64-linux-gnu-gcc" if "neon" in target else "x86_64-linux-gnu-gcc")
    layers = Layers()
    layers.dot("k,nk->n", {"n": 16, "k": 64})

    def assembly(name):
        code = lusc.loads(layers.text).compile(target=name)
        (tmp_path / "main.h").write_text(code.header)
        (tmp_path / "main.c").write_text(code.source)
        for step in ["-O1", "-S", "main.c"], ["-c", "main.s"]:
            subprocess.run([compiler, *step], cwd=tmp_path, check=True)
        return (tmp_path / "main.s").read_text()

    assert instruction in assembly(target)
    plain = assembly(target.split("-")[0])
    assert "vpdp" not in plain and "sdot" not in plain


def test_a_block_of_cycles_keeps_each_layer_whole():
    layers = Layers()
    layers.conv([1, 4, 3, 5], 6, (3, 3), padding=SAME, zero_points=[5, 0], zero_point=-3)
    layers.dot("k,nk->n", {"n": 19, "k": 40}, zero_points=[89, 0])
    printed = {}
    options = Options(targets.target("avx2"))
    module = lusc.loads(layers.text).module
    pipeline.compile_node(
        module, "main", options, lambda name, text: printed.update({name: text()})
    )
    _, block = printed["fuse"].split("routine main.block")
    assert re.findall(r"%\d+: (\w+)\[\d+\] = (\w+)", block) == [("i8", "contraction")] * 2
    inputs = [layers.integers([600, *each[0].shape], "i8") for each in layers.values]
    rig.assert_agrees(layers.text, inputs, 600)


@pytest.mark.parametrize("target", ["avx512-vnni", "cortex-m55"])
def test_two_factors_of_run_time_beside_a_layer_with_weights(target):
    layers = Layers()
    layers.dot("km,kn->mn", {"m": 5, "n": 9, "k": 11}, weights="input")
    layers.dot("mk,nk->mn", {"m": 5, "n": 9, "k": 32})
    layers.check(target)
