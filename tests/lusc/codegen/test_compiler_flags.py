"""Under any floating-point flags, generated C gives its usual bits or does not compile."""

import ctypes
import subprocess
from functools import cache

import numpy as np
import pytest

import lusc
from lusc.codegen import targets
from lusc.runtime.toolchain import zig_compiler
from tests.lusc.codegen.rig import HOST, native, node
from tests.support import tool

ROW = "tensor<21xf32>"
OPS = ("exp", "log", "sin", "tanh", "roundeven", "sqrt")
LINES = [
    *(f"%{op} = math.{op} %x : {ROW}" for op in OPS),
    f"%third = arith.constant dense<3.0> : {ROW}",
    f"%zero = arith.constant dense<0.0> : {ROW}",
    f"%part = arith.divf %x, %third : {ROW}",
    f"%plus = arith.addf %x, %zero : {ROW}",
    f"%more = arith.addf %x, %third : {ROW}",
    f"%back = arith.subf %more, %x : {ROW}",
    f"%most = arith.maximumf %x, %log : {ROW}",
]
OUTPUTS = dict.fromkeys((*OPS, "part", "plus", "back", "most"), ROW)
SPECIAL = [0, -0.0, 1, 2.5, 1e-40, 1e10, -100, np.inf, -np.inf, np.nan]
X = np.float32([[*SPECIAL, *np.linspace(-7, 9, 11)]])
IS_X86 = not HOST.startswith(("neon", "portable"))


@cache
def program():
    return lusc.loads(node({"x": ROW}, OUTPUTS, LINES))


@cache
def usual(target):
    return native(program(), [X], 1, target).outputs


def assert_usual(outputs, target):
    for name, ours, theirs in zip(OUTPUTS, outputs, usual(target), strict=True):
        np.testing.assert_array_equal(ours, theirs, name)
        np.testing.assert_array_equal(np.signbit(ours[ours == 0]), np.signbit(theirs[ours == 0]))


@pytest.mark.parametrize(
    ("target", "flags"),
    [
        (HOST, "-Ofast"),
        ("neon", "-Ofast"),
        ("cortex-m55", "-Ofast"),
        ("portable", "-O2 -ffast-math"),
        ("portable", "-O2 -ffinite-math-only"),
        ("portable", "-O2 -freciprocal-math"),
        ("portable", "-O2 -fno-signed-zeros"),
        *[(name, "-O2 -masm=intel") for name in ("avx512", "avx2", "sse2") if IS_X86],
        *[("portable", "-O2 -std=gnu99 -mfpmath=387")] * IS_X86,
    ],
)
def test_gcc_gives_the_usual_bits(target, flags):
    assert_usual(native(program(), [X], 1, target, flags.split()).outputs, target)


@pytest.mark.skipif(not IS_X86, reason="needs an x87")
def test_standard_c_on_the_x87_differs_by_rounding_only():
    outputs = native(program(), [X], 1, "portable", ["-O2", "-mfpmath=387"]).outputs
    np.testing.assert_allclose(outputs, usual("portable"), rtol=4 * np.finfo("f4").eps)


def clang(folder, flags, target=HOST):
    if (compiler := zig_compiler()) is None:
        pytest.skip("needs ziglang")
    code = program().compile(target=target)
    (folder / f"{code.name}.h").write_text(code.header)
    (folder / "code.c").write_text(code.source)
    words = [*targets.target(target).flags, "-O2", "-fPIC", *flags.split(), "-c", "code.c"]
    compiler.run([*words, "-o", "code.o"], folder)
    return code


@pytest.mark.parametrize("flags", ["-ffast-math -fno-finite-math-only", *["-masm=intel"] * IS_X86])
@pytest.mark.parametrize("target", [HOST, *["sse2", "portable"] * IS_X86])
def test_clang_gives_the_usual_bits(target, flags, tmp_path):
    code = clang(tmp_path, flags, target)
    link = [tool("gcc"), "-shared", "code.o", "-o", "code.so", "-lm"]
    subprocess.run(link, cwd=tmp_path, check=True)
    step = getattr(ctypes.CDLL(str(tmp_path / "code.so")), f"{code.name}_step")
    outputs = [np.zeros_like(X) for _ in OUTPUTS]
    state = np.zeros(code.ram_bytes // 8 + 1)
    assert step(*(ctypes.c_void_p(x.ctypes.data) for x in (state, X, *outputs))) == 0
    assert_usual(outputs, target)


@pytest.mark.parametrize("flag", ["-ffast-math", "-fno-honor-nans", "-fno-honor-infinities"])
def test_clang_stops_where_it_would_drop_nan_or_infinity(flag, tmp_path):
    with pytest.raises(lusc.Error, match=r"(?i)nan|infinity"):
        clang(tmp_path, flag)


@pytest.mark.parametrize(
    "machine", ["thumb-linux-musleabihf -mcpu=cortex_m4+vfp4d16sp", "aarch64-linux-musl"]
)
def test_clang_stops_where_it_cannot_take_a_flag_back(machine, tmp_path):
    clang(tmp_path, f"-target {machine}", "portable")
    with pytest.raises(lusc.Error, match="eval_method"):
        clang(tmp_path, f"-target {machine} -funsafe-math-optimizations", "portable")
