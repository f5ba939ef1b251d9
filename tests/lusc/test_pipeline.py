import re
import subprocess
import sys
from pathlib import Path

import pytest

from lusc import loads, pipeline
from lusc.codegen import Options, targets
from scheduler.passes import Lower
from tests.cli import lusc

SOURCE = """
lus.node @delay(%x: f32) -> (%y: f32) {
  %zero = arith.constant 0.0 : f32
  %y = lus.fby %zero %x : f32
  lus.yield(%y : f32)
}
lus.node @main(%x: f32) -> (%y: f32) {
  %late = lus.instance @delay(%x) : (f32) -> (f32)
  %sum = arith.addf %x, %late : f32
  %y = math.tanh %sum : f32
  lus.yield(%y : f32)
}
"""


@pytest.fixture
def source(tmp_path):
    (path := tmp_path / "a.mlir").write_text(SOURCE)
    return path


def names(**options):
    passes = pipeline.passes("main", Options(targets.target("avx2"), **options))
    return ["lus-check", *(each.name for each in passes)]


def stages(text):
    _, *pieces = re.split(r"(?m)^// IR after (\S+):\n", text)
    return dict(zip(pieces[::2], pieces[1::2], strict=True))


def test_every_listed_pass_runs_in_order_and_prints(source):
    printed = stages(
        lusc("compile", source, "--target", "avx2", "--print-after", "all", status=0).out
    )
    assert list(printed) == names(for_users=True)
    assert "lus.instance @delay" in printed["lus-check"]
    assert "@main.block" in printed["lus-add-block-step"]
    assert "func.func @main_step" in printed["lus-lower"]
    assert list(source.parent.iterdir()) == [source]


def test_printing_changes_no_c_and_keeps_the_report_apart(source, tmp_path):
    lusc("compile", source, "-o", tmp_path / "plain", status=0)
    shown = lusc("compile", source, "-o", tmp_path / "shown", "--print-after", "all", status=0)
    assert "RAM" in shown.err
    assert (tmp_path / "shown/main.c").read_text() == (tmp_path / "plain/main.c").read_text()


def test_the_last_pass_prints_the_files(source, tmp_path):
    out = lusc("compile", source, "-o", tmp_path, "--print-after", "emit", status=0).out
    assert all((tmp_path / name).read_text() in out for name in ("main.h", "main.c"))


def test_allocation_shows_state_outputs_and_a_fourier_kernels_scratch(source):
    source.write_text("""
    lus.node @main(%x: tensor<64xf32>) -> (%y: tensor<33xcomplex<f32>>) {
      %zero = arith.constant dense<0.0> : tensor<64xf32>
      %late = lus.fby %zero %x : tensor<64xf32>
      %y = lus.composite "rfft"(%late) : (tensor<64xf32>) -> tensor<33xcomplex<f32>>
      lus.yield(%y : tensor<33xcomplex<f32>>)
    }""")
    flags = "--target", "sse2", "--no-blocks", "--print-after", "allocate"
    cycle = lusc("compile", source, *flags, status=0).out.partition("routine main.cycle")[2]
    rfft = r"(%\d+): f32\[66\] = rfft 64 of (%\d+).* scratch\((%\d+): f32\[256\]\)"
    result, state, scratch = re.search(rfft, cycle).groups()
    assert re.search(rf"state: .*{state}\b", cycle)
    assert re.search(rf"output: .*{result}\b", cycle)
    assert re.search(rf"scratch of 1,?024 bytes, live \d+\.\.\d+: {scratch}\n", cycle)


def test_lus_lower_blocks_gives_the_step_functions_that_are_compiled(source):
    source.write_text(SOURCE.replace("%sum =", "%unused = math.exp %x : f32 %sum ="))
    opt = lusc("opt", source, "-p", "lus-check,lus-lower-blocks{fma_bits=64}", status=0).out
    out = lusc("compile", source, "--target", "avx2", "--print-after", "lus-lower", status=0).out
    assert "math.exp" not in opt
    assert (
        opt.strip() == re.sub(r", lus.state_labels = \[.*?\]", "", stages(out)["lus-lower"]).strip()
    )


def test_one_stage_of_clocked_ir_is_a_program_again(source):
    out = lusc("compile", source, "--print-after", "lus-inline", status=0).out
    assert list(stages(out)) == ["lus-inline"]
    assert "main" in loads(out).nodes


@pytest.mark.parametrize("name", ["lus-lowr", "lus-add-block-step"])
def test_a_pass_that_does_not_run_is_refused_with_those_that_do(source, name):
    result = lusc("compile", source, "--no-blocks", "--print-after", name, status=2)
    assert name in result.err and "lus-lower" in result.err and not result.out


def test_lus_lower_alone_runs_what_the_list_puts_before_it():
    assert [type(each) for each in pipeline.lowering()][1:] == [*Lower.needs, Lower]


def test_the_manual_lists_the_passes():
    page = (Path(__file__).parents[2] / "docs/architecture.md").read_text()
    section = page.partition("## The passes, in order")[2].partition("\n## ")[0]
    first_column = " ".join(re.findall(r"(?m)^\|([^|]*)", section))
    assert re.findall(r"`([\w-]+)`", first_column) == names(labels_state=True)


@pytest.mark.parametrize(
    ("command", "unused"), [("check", "scheduler.passes"), ("lower", "lusc.transforms")]
)
def test_a_command_imports_no_pass_that_it_does_not_run(source, command, unused):
    script = "import sys; from lusc.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    out = subprocess.check_output([sys.executable, "-c", script, command, source], text=True)
    loaded = set(out.splitlines()[-1].split())
    assert "lusc.pipeline" in loaded
    assert not loaded & {unused, "lusc.codegen", "numpy"}
