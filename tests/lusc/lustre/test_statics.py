"""Sizes, type parameters, constants and files."""

import numpy as np
import pytest
from safetensors.numpy import save_file

import lusc
from tests import programs
from tests.cli import lusc as command
from tests.lusc.lustre.sources import blamed, program, trace


def test_each_use_is_elaborated_once():
    text = """
        node total<<N, type T>>(x: T[N]) returns (y: T) let y = sum(x); tel
        node main(a, b: int[2]; c: f32[3]) returns (y: int; z: f32)
        let y = total(a) + total<<2, int>>(b); z = total(c); tel
    """
    assert program(text).nodes == ["total<<2, int>>", "total<<3, f32>>", "main"]
    assert trace(text, a=[[1, 2]], b=[[3, 4]], c=[[1, 2, 3]]) == {"y": [10], "z": [6.0]}


def test_a_node_that_needs_its_constants_is_left_out_until_it_is_used():
    assert (
        program("node late(x: int; const n: int) returns (y: int) let y = delay<<n>>(x); tel").nodes
        == []
    )


def test_a_recursion_on_sizes_ends_at_an_if():
    text = """
        node late<<N>>(x: int) returns (y: int) let y = if N = 0 then x else 0 fby late<<N - 1>>(x); tel
        node main(x: int) returns (y: int) let y = late<<2>>(x); tel
    """
    assert trace(text, x=[1, 2, 3, 4])["y"] == [0, 0, 1, 2]


def test_loops_make_an_instance_for_each_element():
    text = """
        const lengths = [1, 2];
        node late(x: int; const n: int) returns (y: int) let y = delay<<n>>(x); tel
        node main(x: int) returns (beside: int[2]; chained: int)
        let
          beside = [late(x, lengths[i]) for i in 0 .. size(lengths) - 1];
          chained = fold y = x for i in 0 .. 1 do late(y, lengths[i]);
        tel
    """
    assert trace(text, x=[1, 2, 3, 4]) == {
        "beside": [[0, 0], [1, 0], [2, 1], [3, 2]],
        "chained": [0, 0, 0, 1],
    }


def test_constants_come_in_any_order_and_may_call_functions():
    text = """
        const table = [factorial(i) for i in 0 .. n];
        const n = floor(sqrt(17.0));
        function factorial(k: int) returns (y: int) let y = product(if upto <= k then max(upto, 1) else 1); tel
        const upto = [i for i in 0 .. n];
        node main() returns (y: int^(n + 1)) const twice = 2; let y = twice * table; tel
    """
    assert trace(text, cycles=1)["y"] == [[2, 2, 4, 12, 48]]


def test_a_long_table_is_computed_at_once():
    text = "const w: f32[65536] = [sin(0.001 * f32(i)) for i in 0 .. 65535]; node main() returns (y: f32[65536]) let y = w; tel"
    expected = np.sin(np.float32(0.001) * np.arange(65536, dtype="f4"))
    np.testing.assert_allclose(trace(text, cycles=1)["y"][0], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("text", "default"),
    [
        ("node a() returns () let tel node b() returns () let tel", "b"),
        ("node main() returns () let tel node b() returns () let tel", "main"),
        ("node a() returns () let --%MAIN\n tel node main() returns () let () = a(); tel", "a"),
        ("node top(const n: int; x: int) returns (y: int) let y = x + n; tel", "top"),
    ],
)
def test_the_default_node_survives_printing(text, default):
    loaded = program(text)
    assert loaded.interface().name == default
    assert lusc.loads(programs.to_text(loaded.module)).interface().name == default


FILTER = """
    const gain = 0.5;
    const taps = load("taps.npy");
    const bias: f32 = load("w.safetensors", "b")[0];
    node main(x: f32) returns (y: f32) let y = gain / 4 * (taps @ window<<size(taps)>>(x)) + bias; tel
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "dsp").mkdir()
    (tmp_path / "dsp/filter.lus").write_text(FILTER)
    np.save(tmp_path / "dsp/taps.npy", np.float32([8, 16]))
    np.save(tmp_path / "other.npy", np.float64([8, 0, 0]))
    save_file({"b": np.float32([100])}, tmp_path / "dsp/w.safetensors")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("constants", "expected"),
    [
        ({}, [102, 105, 108]),
        ({"gain": 1}, [104, 110, 116]),
        ({"gain": "-1.0 / 2"}, [98, 95, 92]),
        ({"taps": "other.npy"}, [100, 100, 101]),
        ({"taps": np.float32([8]), "bias": 0}, [1, 2, 3]),
        ({"taps": [8, 0]}, [100, 101, 102]),
    ],
)
def test_constants_are_read_from_files_and_replaced(folder, constants, expected):
    loaded = lusc.load("dsp/filter.lus", constants=constants)
    assert programs.trace(loaded, x=[1, 2, 3])["y"] == expected


def test_the_command_line_replaces_constants(folder):
    (folder / "x.csv").write_text("x\n1\n")
    arguments = [
        "run",
        "dsp/filter.lus",
        "--input",
        "x.csv",
        "--format",
        "csv",
        "--backend",
        "reference",
    ]
    assert command(*arguments, "--const", "taps=[16]", "--const", "bias=1", status=0).out.split()[
        1
    ] in ("3", "3.0")
    assert "did you mean `gain`" in command(*arguments, "--const", "gian=1", status=1).err
    assert (
        "is no expression"
        in command("check", "dsp/filter.lus", "--const", "gain=1 2", status=1).err
    )


def test_a_loaded_tensor_stays_in_its_file_when_the_ir_is_printed(folder):
    (folder / "dsp/scale.lus").write_text(
        'node f(x: f32) returns (y: f32[2]) let y = x * load("taps.npy"); tel'
    )
    (folder / "top.lus").write_text('include "dsp/scale.lus"')
    printed = command("opt", "top.lus", status=0).out
    assert 'lus.weights "dsp/taps.npy"' in printed
    assert programs.trace(printed, x=[2]) == {"y": [[16, 32]]}


def test_a_file_that_a_constant_came_from_is_never_overwritten(folder):
    assert (
        "would replace"
        in command("lower", "dsp/filter.lus", "-o", "dsp/w.safetensors", status=2).err
    )


def test_a_replacement_keeps_to_the_declared_type():
    assert blamed("const n: int = 1;", constants={"n": 1.5}) == [("type", "n")]
    assert blamed("const n = 1;", constants={"n": object()}) == [("input", "n")]


def test_a_table_of_another_shape_is_not_repeated(folder):
    assert blamed('const w: real[2, 3] = load("other.npy");') == [("type", 'load("other.npy")')]
    assert blamed("const w: real[3] = 0.0;", constants={"w": [1.0]}) == [("type", "w")]
    assert blamed("const w: real[3] = 0.0;", constants={"w": 1.0}) == []


def test_a_replacement_from_another_kind_of_file_is_told_the_kinds():
    with pytest.raises(lusc.Error, match=r"ends in \.npy"):
        lusc.loads("const w = 1;", "test.lus", constants={"w": "taps.csv"})


def test_a_lookup_is_guarded_by_element():
    text = """
        node main(i: int[2]) returns (y: int[2])
        let y = if i < 3 then [5, 6, 7][i] else 0; tel
    """
    assert trace(text, i=[[1, 9], [3, 2]])["y"] == [[6, 0], [0, 7]]


def test_lustre_includes_ir_and_lustre(folder):
    (folder / "dsp/half.mlir").write_text("""
        lus.include "filter.lus"
        func.func @next(%i: index) -> index {
          %one = arith.constant 1 : index
          %j = arith.addi %i, %one : index
          return %j : index
        }
        lus.node @half(%x: i8 {unsigned}) -> (%y: i8 {unsigned}) {
          %one = arith.constant 1 : i8
          %y = arith.shrui %x, %one : i8
          lus.yield(%y : i8)
        }
    """)
    (folder / "top.lus").write_text("""
        include "dsp/half.mlir"
        include "dsp/filter.lus"
        node top(x: uint8) returns (y: uint8; n: int64; z: f32)
        let --%MAIN
          y = half(x); n = next(int64(x)); z = main(gain);
        tel
    """)
    assert programs.trace(lusc.load("top.lus"), x=[200]) == {"y": [100], "n": [201], "z": [101.0]}


def test_ir_gives_sizes_by_types_and_attributes(folder):
    (folder / "parts.lus").write_text("""
        node recent<<N, type T>>(x: T; const gain: T) returns (w: T[N]) let w = window<<N>>(gain * x); tel
        node late<<N>>(x: f32) returns (y: f32) let y = delay<<N>>(x); tel
    """)
    text = """
        lus.include "parts.lus"
        lus.include "std:time"
        lus.node @main(%x: f32, %n: i32) -> (%w: tensor<2xf32>, %y: f32, %done: i1) {
          %w = lus.instance @recent(%x) {gain = 2.0} : (f32) -> tensor<2xf32>
          %y = lus.instance @late(%x) {N = 1} : (f32) -> f32
          %done = lus.instance @after(%n) : (i32) -> i1
          lus.yield(%w : tensor<2xf32>, %y : f32, %done : i1)
        }
    """
    found = programs.trace(text, x=[1, 2], n=[2, 2])
    assert found == {"w": [[0, 2], [2, 4]], "y": [0, 1], "done": [False, True]}
    (diagnostic,) = programs.checked(text.replace("{N = 1}", "")).diagnostics
    assert "{N = …}" in diagnostic.help


def test_a_users_name_hides_one_of_the_library_and_a_built_in():
    text = """
        open time;
        node after(x: int) returns (y: int) let y = x + 1; tel
        node sum(x: int) returns (y: int) let y = x + 2; tel
        node main(x: int) returns (y: int) let y = sum(after(x)); tel
    """
    assert trace(text, x=[0]) == {"y": [3]}


def test_a_requirement_refuses_the_uses_that_fail_it():
    source = """
        function half<<N>>() returns (y: int); let require "N is even" N mod 2 = 0; y = N / 2; tel
        const known = half<<SIZE>>();
        node main() returns (y: int); let y = known + half<<4>>(); tel
    """
    assert not blamed(source.replace("SIZE", "2"))
    assert blamed(source.replace("SIZE", "3")) == [("type", "N mod 2 = 0")]


@pytest.mark.parametrize(
    ("body", "code"),
    [('require "it holds" x > 0', "undefined"), ('let require "it holds" true tel', "syntax")],
)
def test_a_requirement_is_static_and_outside_any_block(body, code):
    source = f"node main(x: int) returns (require: int); let require = x; {body}; tel"
    assert [found for found, _ in blamed(source)] == [code]
