"""The stated bound is held to what the C compiler says of its frames, and to what a board uses."""

import json
import re

import pytest

import lusc
from lusc.codegen import targets
from lusc.runtime.toolchain import zig_compiler
from tests import cli
from tests.lusc.codegen.rig import HOST
from tests.lusc.firmware.hungry import large_angles, resonators, wide
from tests.machines import MICROCONTROLLERS, run
from tests.support import tool


def write(code, folder):
    (folder / f"{code.name}.h").write_text(code.header)
    (folder / f"{code.name}.c").write_text(code.source)


def longest_path(frames, calls):
    def depth(function):
        callees = (depth(callee) for caller, callee in calls if caller == function)
        return int(frames.get(function, 0)) + max(callees, default=0)

    return max(map(depth, frames))


def deepest_chain(code, target, level, folder):
    """Adds up the frames of `-fstack-usage` along GCC's own call graph."""
    write(code, folder)
    compiler = tool("arm-none-eabi-gcc" if target in MICROCONTROLLERS else "gcc")
    flags = [*targets.target(target).flags, level, "-fcallgraph-info=su"]
    run([compiler, *flags, "-c", f"{code.name}.c"], cwd=folder)
    graph = (folder / f"{code.name}.ci").read_text()
    frames = dict(re.findall(r'title: "([^"]+)" label: "[^"]*\\n(\d+) bytes', graph))
    calls = set(re.findall(r'sourcename: "([^"]+)" targetname: "([^"]+)"', graph))
    return longest_path(frames, calls)


CLANG_CPUS = {"cortex-m4": "cortex_m4+vfp4d16sp", "cortex-m55": "cortex_m55+mve_fp+fp_armv8d16"}


def deepest_chain_of_clang(code, target, folder):
    """Reads the frames from the unwind directives of its assembly. Newlib lends its headers."""
    pytest.importorskip("ziglang")
    write(code, folder)
    needs = run(
        [tool("arm-none-eabi-gcc"), *targets.target(target).flags, "-M", f"{code.name}.c"],
        cwd=folder,
    )
    newlib = re.search(r"(\S+)/string\.h", needs.decode())[1]
    flags = ["--target=thumb-freestanding-eabihf", f"-mcpu={CLANG_CPUS[target]}", "-O2", "-g0"]
    zig_compiler().run([*flags, "-isystem", newlib, "-S", f"{code.name}.c", "-o", "node.s"], folder)
    frames, calls = {}, set()
    for name, body in re.findall(r"(?ms)^(\w+):(.*?)\.fnend", (folder / "node.s").read_text()):
        saved = re.findall(r"\.(v?)save\s+{(.*)}", body)
        frames[name] = sum((8 if is_wide else 4) * len(x.split(",")) for is_wide, x in saved)
        frames[name] += sum(map(int, re.findall(r"\.pad\s+#(\d+)", body)))
        calls |= {(name, callee) for callee in re.findall(r"\tbl?(?:\.w)?\t(\w+)", body)}
    return longest_path(frames, calls)


@pytest.mark.parametrize(
    ("text", "target", "level"),
    [
        (resonators(200), "cortex-m4", "-O2"),
        (resonators(50, "f64"), "cortex-m4", "-Os"),
        (resonators(9, "tensor<4xf32>"), "cortex-m55", "-O2"),
        (resonators(20, "tensor<2xf32>"), "cortex-m4", "-O3"),
        (wide(150), "cortex-m4", "-O2"),
        (wide(150), "portable", "-O2"),
    ],
    ids=["bank", "doubles", "vectors", "pairs", "wide", "portable"],
)
def test_the_stack_stays_small_and_within_its_bound(text, target, level, tmp_path):
    code = lusc.loads(text).compile(target=target)
    assert 0 < deepest_chain(code, target, level, tmp_path) <= code.stack_bytes <= 3072
    assert f"#define MAIN_MAX_STACK_BYTES {code.stack_bytes}u" in code.header


@pytest.mark.parametrize(
    ("text", "target"),
    [(wide(150), "cortex-m4"), (resonators(9, "tensor<4xf32>"), "cortex-m55")],
    ids=["wide", "vectors"],
)
def test_the_bound_holds_for_clang(text, target, tmp_path):
    code = lusc.loads(text).compile(target=target)
    assert 100 < deepest_chain_of_clang(code, target, tmp_path) <= code.stack_bytes


def test_the_bound_holds_for_a_block_step(tmp_path):
    code = lusc.loads(resonators(8)).compile()
    assert "lus_blocks" in code.source or HOST == "portable"
    assert 0 < deepest_chain(code, HOST, "-O2", tmp_path) <= code.stack_bytes


@pytest.mark.parametrize(
    ("type", "target"), [("f64", "cortex-m4"), ("tensor<8xf32>", "cortex-m55")]
)
def test_the_bound_counts_the_c_library(type, target, tmp_path):
    tool("arm-none-eabi-gcc"), tool("qemu-system-arm")
    (path := tmp_path / "sine.mlir").write_text(large_angles(type))
    ended = cli.lusc("profile", path, "--target", target, "--cycles=4", "--format=json", status=0)
    found = json.loads(ended.out)
    assert 200 < found["stack_bytes"] <= found["max_stack_bytes"]
