import re
import subprocess

import pytest

from lusc.cli.usage import byte_count
from tests.cli import lusc
from tests.support import tool

SOURCE = """
lus.node @unused(%x: f32) -> (f32) {
  lus.yield(%x : f32)
}
lus.node @main(%c: i1, %x: tensor<8xf32>) -> (%y: tensor<3xf32>) {
  %w = arith.constant dense<0.5> : tensor<8x3xf32>
  %late = lus.fby %x %x : tensor<8xf32>
  %s = lus.when %c %late : tensor<8xf32>
  %y = lus.composite "dot"(%s, %w) {spec = "k,kn->n"} : (tensor<8xf32>, tensor<8x3xf32>) -> tensor<3xf32>
  lus.yield(%y : tensor<3xf32>)
}
"""


@pytest.fixture
def source(tmp_path):
    (path := tmp_path / "a.mlir").write_text(SOURCE)
    return path


def test_lower_prints_every_node_or_the_one_named(source):
    assert "@unused_step" in lusc("lower", source, status=0).out
    one = lusc("lower", source, "--node", "@main", status=0).out
    assert "@main_step" in one and "unused" not in one
    assert '"func.func"' in lusc("lower", source, "--generic", status=0).out
    assert 'a.mlir":9:8)' in lusc("lower", source, "--locations", status=0).out


def test_lower_to_a_file(source, tmp_path):
    assert lusc("lower", source, "-o", tmp_path / "out.mlir", status=0).out == ""
    assert (tmp_path / "out.mlir").read_text() == lusc("lower", source).out


def test_an_output_never_replaces_the_program(source):
    lusc("lower", source, "-o", source, status=2)
    lusc("compile", source, "-o", source, status=2)
    assert source.read_text() == SOURCE


def test_an_unknown_node_suggests_the_nearest(source):
    assert "@main" in lusc("lower", source, "--node", "mian", status=1).err


def number(title, report):
    return int(re.search(rf"^{title} +([\d,]+)", report, re.M)[1].replace(",", ""))


def test_the_report_agrees_with_the_c_compiler(source, tmp_path):
    folder = tmp_path / "new" / "out"
    report = lusc("compile", source, "-o", folder, "--target", "portable", status=0).out
    assert sorted(path.name for path in folder.iterdir()) == ["main.c", "main.h"]
    assert number("base on %c", report) == 8 * 3
    size = f'#include "main.c"\n_Static_assert(sizeof(main_state) == {number("RAM", report)}, "");'
    command = [tool("gcc"), "-fsyntax-only", f"-I{folder}", "-xc", "-"]
    subprocess.run(command, input=size, text=True, check=True)


def test_ram_limit(source, tmp_path):
    needed = number("RAM", lusc("compile", source, "-o", tmp_path / "free").out)
    lusc("compile", source, "-o", tmp_path / "fits", "--ram-limit", needed, status=0)
    result = lusc("compile", source, "-o", tmp_path / "over", "--ram-limit", needed - 1, status=1)
    assert "error[limit]" in result.err and f"{needed:,} bytes" in result.err
    assert "--no-blocks" not in result.err and not (tmp_path / "over").exists()


def test_a_limit_that_only_blocks_break_says_so(tmp_path):
    source = tmp_path / "fir.mlir"
    source.write_text("""lus.node @main(%x: f32) -> (%y: f32) {
      %zero = arith.constant dense<0.0> : tensor<8xf32>
      %taps = arith.constant dense<0.125> : tensor<8xf32>
      %recent = lus.window %zero %x : (tensor<8xf32>, f32) -> tensor<8xf32>
      %y = lus.composite "dot"(%taps, %recent) {spec = "k,k->"}
          : (tensor<8xf32>, tensor<8xf32>) -> f32
      lus.yield(%y : f32)
    }""")
    command = ["compile", source, "-o", tmp_path, "--target", "avx2"]
    least = number("RAM", lusc(*command, "--no-blocks", status=0).out)
    result = lusc(*command, "--ram-limit", least, status=1)
    assert f"with --no-blocks it needs {least:,}" in result.err


@pytest.mark.parametrize(
    ("text", "size"),
    [("512", 512), ("512B", 512), ("64k", 65536), ("64 KiB", 65536), ("1M", 2**20)],
)
def test_sizes(text, size):
    assert byte_count(text) == size


def test_a_kernel_becomes_a_prototype(source, tmp_path):
    report = lusc("compile", source, "-o", tmp_path, "--kernel", "dot=my_dot", status=0).out
    assert "my_dot(" in (tmp_path / "main.h").read_text() and "my_dot" in report


def test_both_files_are_written_or_neither(source, tmp_path):
    (tmp_path / "main.h").write_text("old")
    (tmp_path / "main.c").mkdir()
    assert "main.c" in lusc("compile", source, "-o", tmp_path, status=1).err
    assert (tmp_path / "main.h").read_text() == "old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.mlir", "main.c", "main.h"]


@pytest.mark.parametrize("command", ["check", "clocks", "graph", "lower"])
def test_a_program_may_come_from_standard_input(source, command):
    assert lusc(command, "-", stdin=SOURCE, status=0) == lusc(command, source)
    assert "<stdin>:1:1" in lusc(command, "-", stdin="lus.noed", status=1).err


def test_lower_does_not_replace_an_included_file(source, tmp_path):
    (top := tmp_path / "top.mlir").write_text('lus.include "a.mlir"')
    lusc("lower", top, "-o", source, status=2)
    assert source.read_text() == SOURCE
