import json
import subprocess

import numpy as np
import pytest

from tests.cli import COMMAND, lusc
from tests.support import tool

PROGRAM = """
lus.node @main(%x: i32) -> (%sum: i32, %share: i32) {
  %zero = arith.constant 0 : i32
  %before = lus.fby %zero %sum : i32
  %sum = arith.addi %before, %x : i32
  %share = arith.divsi %sum, %x : i32
  %big = arith.cmpi sgt, %sum, %x : i32
  %late = lus.when %big %before : i32
  lus.yield(%sum : i32, %share : i32)
}
"""

EXTERNALS = """
func.func private @scale(f32, tensor<2xf32>) -> tensor<2xf32>
func.func private @floorf(f32) -> f32
lus.node @total(%x: f32) -> (%y: f32) attributes {state_bytes = 4}
func.func @same(%x: f32) -> f32 { return %x : f32 }
lus.node @main(%x: f32) -> (%scaled: tensor<2xf32>, %total: f32, %kernel: f32) {
  %v = arith.constant dense<[1.0, 10.0]> : tensor<2xf32>
  %whole = func.call @floorf(%x) : (f32) -> f32
  %scaled = func.call @scale(%whole, %v) : (f32, tensor<2xf32>) -> tensor<2xf32>
  %total = lus.instance @total(%x) : (f32) -> (f32)
  %kernel = lus.composite "acme.same"(%x) decomposition @same : (f32) -> f32
  lus.yield(%scaled : tensor<2xf32>, %total : f32, %kernel : f32)
}
"""
ROUTINES = """
void scale(float k, const float *v, float *out) { out[0] = k * v[0]; out[1] = k * v[1]; }
void total_reset(void *state) { *(float *)state = 100; }
void total_step(void *state, float x, float *y) { *y = *(float *)state += x; }
float negate(float x) { return -x; }
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "p.mlir").write_text(PROGRAM)
    (tmp_path / "in.csv").write_text("x\n1\n2\n3\n")
    return tmp_path


def run(*arguments, status=0, backend="reference", **options):
    return lusc("run", "p.mlir", "--backend", backend, *arguments, status=status, **options)


def test_the_default_is_a_table():
    assert (
        run("-i", "in.csv").out
        == "cycle  0  1  2\nx      1  2  3\nsum    1  3  6\nshare  1  1  2\n"
    )


def test_several_outputs_at_once(folder):
    result = run("-i", "in.csv", "-o", "sum=s.npy", "-o", "share=two.csv", "-o", "x=two.csv")
    assert result.out == ""
    assert np.load("s.npy").tolist() == [1, 3, 6]
    assert (folder / "two.csv").read_text() == "share,x\n1,1\n1,2\n2,3\n"


def test_the_table_shows_what_no_file_keeps():
    assert "share" in run("-i", "in.csv", "-o", "sum=s.npy").out


def test_format_names_a_file_without_a_suffix_or_standard_output(folder):
    assert run("-i", "in.csv", "-o", "out", "--format", "csv").out == ""
    assert (folder / "out").read_text().startswith("sum,share\n1,1\n")
    assert run("-i", "in.csv", "-o", "sum=-", "--format", "csv").out == "sum\n1\n3\n6\n"


def test_watch_adds_inner_values_on_their_clocks():
    out = run("-i", "in.csv", "--watch", "%before", "--watch", "late", "--format", "csv").out
    assert out == "sum,share,before,late\n1,1,0,\n3,1,1,1\n6,2,3,3\n"
    assert "did you mean `%before`" in run("-i", "in.csv", "--watch", "befor", status=1).err


@pytest.mark.parametrize("backend", ["reference", "native"])
def test_a_fault_shows_what_led_to_it_and_keeps_no_file(folder, backend):
    np.save("in.npy", np.r_[np.ones(300, int), 0, 1])
    (folder / "out.csv").write_text("old")
    result = run("-i", "in.npy", "-o", "out.csv", "--format", "jsonl", status=1, backend=backend)
    assert (
        "error[fault]" in result.err and "at cycle 300" in result.err and "p.mlir:6" in result.err
    )
    assert len(result.out.splitlines()) == 300
    assert (folder / "out.csv").read_text() == "old"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("", "@main needs %x"),
        ("--set x=1", "--cycles"),
        ("-i xx=in.csv", "did you mean `x`"),
        ("-i in.csv --cycles -1", "whole number"),
        ("-i in.csv -o in.csv", "would replace the input"),
        ("-i in.csv -o p.mlir --format csv", "would replace the input"),
        ("-i in.csv -o sum=a.npy -o share=./a.npy", "both be written"),
        ("-i in.csv -o out.npy", "--output sum=out.npy"),
        ("-i in.csv -o out.xlsx", "--format"),
        ("-i in.csv --plot out.gif", ".png"),
        ("-i - -i x=-", "only once"),
    ],
)
def test_wrong_calls(folder, arguments, words):
    assert words in run(*arguments.split(), status=2).err
    assert sorted(path.name for path in folder.iterdir()) == ["in.csv", "p.mlir"]


def test_an_empty_trace_is_pointed_out():
    assert "holds no cycle" in run("-i", "-", "--format", "jsonl").err


def test_weights_are_an_input_too(folder):
    np.save("w.npy", np.ones(2, np.float32))
    body = '%w = lus.weights "w.npy" : tensor<2xf32>  lus.yield(%w : tensor<2xf32>)'
    (folder / "p.mlir").write_text(f"lus.node @main() -> (tensor<2xf32>) {{ {body} }}")
    assert "would replace the input" in run("--cycles", 1, "-o", "w.npy", status=2).err


@pytest.mark.parametrize(
    ("type", "code"),
    [("i4", "unsupported"), ("tensor<?xf32>", "unsupported"), ("tensor<9999999999xf32>", "limit")],
)
def test_a_port_that_cannot_run_is_refused_before_any_trace(folder, type, code):
    (folder / "p.mlir").write_text(
        f"lus.node @main(%x: {type}) -> ({type}) {{ lus.yield(%x : {type}) }}"
    )
    assert f"error[{code}]" in run("-i", "in.csv", "-o", "out.csv", status=1).err


def test_an_external_node_has_nothing_to_watch(folder):
    (folder / "p.mlir").write_text("lus.node @main(%x: i32) -> (i32)")
    assert "is external" in run("-i", "in.csv", "--watch", "x", status=1).err


def test_missing_files_are_named():
    assert "gone.csv" in run("-i", "gone.csv", status=1).err
    assert "no/out.csv" in run("-i", "in.csv", "-o", "no/out.csv", status=1).err


def test_without_a_compiler_auto_says_so_in_one_line(monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")
    result = run("-i", "in.csv", "--format", "csv", backend="auto")
    assert result.out.endswith("6,2\n")
    assert result.err.count("\n") == 1 and "reference" in result.err


@pytest.mark.parametrize(("backend", "kernel"), [("native", -2.5), ("reference", 2.5)])
def test_both_back_ends_call_linked_code_but_only_native_takes_kernels(folder, backend, kernel):
    tool("cc")
    (folder / "p.mlir").write_text(EXTERNALS)
    (folder / "f.c").write_text(ROUTINES)
    arguments = ["--set", "x=2.5", "--cycles", 2, "--format", "jsonl"]
    out = run(*arguments, "--link", "f.c", "--kernel", "acme.same=negate", backend=backend).out
    assert json.loads(out.splitlines()[1]) == {"scaled": [2, 20], "total": 105, "kernel": kernel}
    assert "--link" in run(*arguments, status=1, backend=backend).err
    assert "names x twice" in run(*arguments, "--set", "%x=3", status=2, backend=backend).err


@pytest.mark.parametrize(
    ("format", "dialogue"),
    [
        (
            "jsonl",
            [
                ('{"x": 4}\n\n', '{"sum": 4, "share": 1}'),
                ('{"x": 1}\r\n', '{"sum": 5, "share": 5}'),
            ],
        ),
        ("table", [("x\n", "cycle x sum share"), ("4\n", "0 4 4 1"), ("1\n", "1 1 5 5")]),
    ],
)
def test_each_line_of_standard_input_is_answered_before_the_next_is_sent(format, dialogue):
    command = ["timeout", "60", *COMMAND, "run", "p.mlir", "-i", "-", "--backend", "reference"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, "--format", format], **pipes) as process:
        for question, answer in dialogue:
            process.stdin.write(question)
            process.stdin.flush()
            assert process.stdout.readline().split() == answer.split()
    assert process.returncode == 0


def test_one_array_may_feed_two_inputs(folder):
    (folder / "square.mlir").write_text(
        """lus.node @main(%a: i32, %b: i32) -> (%y: i32) {
          %y = arith.muli %a, %b : i32
          lus.yield(%y : i32)
        }"""
    )
    np.save("x.npy", np.array([2, 3]))
    inputs = ["--input", "a=x.npy", "--input", "b=x.npy"]
    result = lusc("run", "square.mlir", *inputs, "--backend", "reference", "--format", "csv")
    assert result.out.split() == ["y", "4", "9"]
