"""What keeps a large model small: a binary file, tied and narrow weights, and shared code."""

import pickle
import shutil
import subprocess
import sys
import tracemalloc

import ml_dtypes
import numpy as np
import onnx
import pytest

import lusc
from lusc.codegen import options, targets
from lusc.runtime.toolchain import zig_compiler
from tests import cli
from tests.lusc.codegen.rig import native
from tests.support import tool

ROWS, WIDTH = 523, 76
TABLE = np.random.default_rng(0).integers(-4, 5, (ROWS, WIDTH)) / 4
"""Sums of its products are exact."""
MAIN = r"""
#include <stdio.h>
#include "tied.h"
int main(void) {
  static tied_state state;
  static float y[523];
  const int64_t token = 7;
  tied_reset(&state);
  if (tied_step(&state, &token, y)) return 1;
  return printf("%g %g\n", y[0], y[522]) < 0;
}
"""
TIED = "x = Gather(table, token)\nhead = Transpose(table)\ny = MatMul(x, head)"


def model_of(body, **weights):
    model = onnx.parser.parse_model(
        f"""<ir_version: 10, opset_import: ["" : 21]>
        m (int64[1] token) => (float[1, {ROWS}] y) {{ {body} }}"""
    )
    for name, array in weights.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    return model


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(options, "MOST_BYTES_IN_C", 100_000)
    lusc.import_model(model_of(TIED, table=TABLE.astype("f4")), "tied.mlir", name="tied")
    (tmp_path / "main.c").write_text(MAIN)
    return "tied.mlir"


@pytest.mark.parametrize("flags", ["", "-O1 -flto -std=c99 -pedantic -Wall -Werror", "zig"])
def test_the_usual_line_builds_a_binary_file_in_a_moved_folder(source, flags, tmp_path):
    cli.lusc("compile", source, "-o", "build", "--no-blocks", status=0)
    assert (tmp_path / "build/tied.c").stat().st_size < 100_000
    shutil.move("build", "new place")
    (tmp_path / "tied.c.bin").write_bytes(bytes(200_000))  # It must not be taken for the real one.
    line = [tool("cc"), *flags.split(), "-Inew place", "main.c", "new place/tied.c", "-lm"]
    if flags == "zig":
        if (zig := zig_compiler()) is None:
            pytest.skip("needs ziglang")
        zig.run(["-O1", "-fPIC", "-c", "new place/tied.c", "-o", "tied.o"], tmp_path)
        line = [tool("cc"), "-Inew place", "main.c", "tied.o", "-lm"]
    subprocess.run(line, check=True)
    printed = subprocess.check_output("./a.out").split()
    assert list(map(float, printed)) == list(TABLE[[0, -1]] @ TABLE[7])


@pytest.mark.parametrize("compiler", ["cc", "zig"])
def test_a_binary_file_of_other_weights_does_not_build(source, compiler, tmp_path):
    words = [tool("cc")] if compiler == "cc" else [sys.executable, "-m", "ziglang", "cc"]
    if compiler == "zig":
        pytest.importorskip("ziglang")
    lusc.import_model(model_of(TIED, table=-TABLE.astype("f4")), "other.mlir", name="tied")
    for program, folder in (source, "one"), ("other.mlir", "two"):
        cli.lusc("compile", program, "-o", folder, "--no-blocks", status=0)
    shutil.move("one/tied.c.bin", "spare")
    shutil.move("two/tied.c.bin", "one")
    shutil.move("spare", "two/tied.c.bin")
    for folder in "one", "two":  # One file is too long, and the other too short.
        line = [*words, "-c", f"{folder}/tied.c"]
        done = subprocess.run(line, capture_output=True, text=True)
        assert done.returncode
        assert (".org" if compiler == "zig" else "was not generated with") in done.stderr


def test_arm_gcc_includes_the_binary_file(source, tmp_path):
    cli.lusc("compile", source, "-o", "build", "--target", "cortex-m4", status=0)
    flags = targets.target("cortex-m4").flags
    subprocess.run([tool("arm-none-eabi-gcc"), *flags, "-c", "build/tied.c"], check=True)
    assert TABLE.astype("<f4").tobytes() in (tmp_path / "tied.o").read_bytes()


@pytest.mark.parametrize(
    ("flags", "is_binary"),
    [
        ("--target portable", False),
        ("--target portable --constants binary", True),
        ("--constants c", False),
    ],
)
def test_where_the_constants_go(source, flags, is_binary, tmp_path):
    cli.lusc("compile", source, "-o", "build", *flags.split(), status=0)
    assert (tmp_path / "build/tied.c.bin").exists() == is_binary
    assert ("incbin" in (tmp_path / "build/tied.c").read_text()) == is_binary


def test_a_strangers_binary_file_is_not_replaced(source, tmp_path):
    (tmp_path / "tied.c.bin").write_text("mine")
    assert "lusc did not write" in cli.lusc("compile", source, "-o", ".", status=1).err
    assert (tmp_path / "tied.c.bin").read_text() == "mine"


WIDENED = "table = Cast <to = 1> (narrow)\n" + TIED
NARROW = "x = Gather(table, token)\nz = {}\ny = Cast <to = 1> (z)"
HALF, BRAIN = TABLE.astype("f2"), TABLE.astype(ml_dtypes.bfloat16)
STORED_ONCE = {
    "tied": (TIED, {"table": TABLE.astype("f4")}),
    "written twice": (
        "x = Gather(table, token)\ny = MatMul(x, head)",
        {"table": TABLE.astype("f4"), "head": TABLE.T.astype("f4")},
    ),
    "f16, cast": (WIDENED, {"narrow": HALF}),
    "bf16, cast": (WIDENED, {"narrow": BRAIN}),
    "f16 throughout": (NARROW.format("MatMul(x, head)"), {"table": HALF, "head": HALF.T}),
    "f16 in Gemm": (NARROW.format("Gemm <transB = 1> (x, table)"), {"table": HALF}),
}


@pytest.mark.parametrize("name", STORED_ONCE)
def test_weights_are_stored_once_and_as_narrow_as_they_came(name, tmp_path):
    body, weights = STORED_ONCE[name]
    room = 1.05 * next(iter(weights.values())).nbytes
    _, saved = lusc.import_model(model_of(body, **weights)).save(tmp_path / "m.mlir")
    assert saved.stat().st_size < room
    program = lusc.load(tmp_path / "m.mlir")
    for target in ("avx2", "cortex-m4", "host"):
        assert program.compile(target=target).constant_bytes < room
    tokens = np.arange(0, ROWS, 7)
    ours = program.instantiate(backend="native").run({"token": tokens[:, None]})["y"].values
    np.testing.assert_array_equal(ours[:, 0], TABLE[tokens] @ TABLE.T)


def test_nearly_transposed_weights_stay_apart():
    head = TABLE.T.astype("f4")
    head[40, 300] += 1
    body, weights = STORED_ONCE["written twice"]
    node = lusc.import_model(model_of(body, **weights | {"head": head}))
    ours = node.instantiate(backend="reference").step({"token": [5]})["y"]
    np.testing.assert_array_equal(ours, TABLE[[5]] @ head)


@pytest.mark.parametrize("target", [each.name for each in targets.runnable()])
def test_narrow_weights_are_packed_narrow(target):
    """One product takes its lanes across the sums, and the other along a sum."""
    types = f"(tensor<{WIDTH}xf32>, tensor<{ROWS}x{WIDTH}xf32>) -> tensor<{ROWS}xf32>"
    program = lusc.loads(f"""
    lus.node @main(%x: tensor<{WIDTH}xf32>) -> (%y: tensor<2xf32>) {{
      %a = arith.constant dense<"0x{HALF.tobytes().hex()}"> : tensor<{ROWS}x{WIDTH}xf16>
      %b = arith.constant dense<"0x{BRAIN.T[:2].tobytes().hex()}"> : tensor<2x{ROWS}xbf16>
      %wide_a = arith.extf %a : tensor<{ROWS}x{WIDTH}xf16> to tensor<{ROWS}x{WIDTH}xf32>
      %wide_b = arith.extf %b : tensor<2x{ROWS}xbf16> to tensor<2x{ROWS}xf32>
      %h = lus.composite "dot"(%x, %wide_a) {{spec = "k,nk->n"}} : {types}
      %y = lus.composite "dot"(%h, %wide_b) {{spec = "k,nk->n"}}
          : (tensor<{ROWS}xf32>, tensor<2x{ROWS}xf32>) -> tensor<2xf32>
      lus.yield(%y : tensor<2xf32>)
    }}""")
    assert program.compile(target=target).constant_bytes < 1.1 * HALF.nbytes
    [ours] = native(program, [TABLE[:3]], 3, target).outputs
    np.testing.assert_array_equal(ours, TABLE[:3] @ TABLE.T @ TABLE[:, :2])


def test_instances_share_their_code_unpickled_ones_too(source):
    program = lusc.load(source)
    first = program.instantiate(backend="native")
    pickled = pickle.dumps(first)
    assert len(pickled) < 1.2 * 4 * TABLE.size
    program.instantiate(backend="reference")
    others = [pickle.loads(pickled), program.instantiate(backend="native")]
    others += [pickle.loads(pickle.dumps(program)).instantiate(backend="native")]
    for other in others:
        assert other._blueprint._library is first._blueprint._library
        np.testing.assert_array_equal(other.step({"token": [3]})["y"], TABLE[[3]] @ TABLE.T)


@pytest.mark.parametrize("cut", [1, 100_000])
def test_a_large_model_that_is_cut_short_is_refused(cut):
    data = model_of(TIED, table=TABLE.astype("f4")).SerializeToString()
    with pytest.raises(lusc.Error, match="cut short"):
        lusc.import_model(data[:-cut])


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_import_and_compile_hold_few_copies_of_the_weights(dtype, tmp_path):
    width, layers = 768, 6
    random = np.random.default_rng(0)
    weights = {
        f"w{n}": random.integers(-128, 128, (width, width)).astype(dtype) for n in range(layers)
    }
    layer = "x{m} = MatMul(x{n}, w{n})\n"
    if dtype == "int8":
        layer = """q{n} = QuantizeLinear(x{n}, step, zero) d{n} = DequantizeLinear(q{n}, step, zero)
            f{n} = DequantizeLinear(w{n}, scale, zero) x{m} = MatMul(d{n}, f{n})\n"""
    model = onnx.parser.parse_model(
        f"""<ir_version: 10, opset_import: ["" : 21]>
        m (float[1, {width}] x0) => (float[1, {width}] x{layers})
        <float step = {{0.1}}, float scale = {{0.001}}, int8 zero = {{0}}>
        {{ {"".join(layer.format(n=n, m=n + 1) for n in range(layers))} }}"""
    )
    model.graph.initializer.extend(onnx.numpy_helper.from_array(w, k) for k, w in weights.items())
    onnx.save(model, tmp_path / "m.onnx")
    commands = [
        ["import", tmp_path / "m.onnx", "-o", tmp_path / "m.mlir"],
        ["compile", tmp_path / "m.mlir", "-o", tmp_path, "--constants", "binary"],
    ]
    for command in commands:
        cli.lusc(*command, status=0)  # so that the next loads no module
        tracemalloc.start()
        try:
            cli.lusc(*command, status=0)
            assert tracemalloc.get_traced_memory()[1] < 3.6 * model.ByteSize()
        finally:
            tracemalloc.stop()
