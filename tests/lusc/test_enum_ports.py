"""A port that names its values is read and written by those names."""

import numpy as np
import pytest

import lusc
from tests import cli

ENUM = '{enum = ["None", "Idle", "true"]}'
NEXT = f"""
lus.node @main(%m: i8 {ENUM}) -> (%next: i8 {ENUM}, %both: tensor<2xi8> {ENUM}) {{
  %one = arith.constant 1 : i8
  %next = arith.addi %m, %one : i8
  %both = tensor.from_elements %m, %m : tensor<2xi8>
  lus.yield(%next : i8, %both : tensor<2xi8>)
}}
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "next.mlir").write_text(NEXT)

    def run(trace, *flags, status=0):
        (tmp_path / "trace").write_text(trace)
        source = ["--input", tmp_path / "trace"] if trace else []
        arguments = [tmp_path / "next.mlir", *source, "--backend", "reference", *flags]
        return cli.lusc("run", *arguments, status=status)

    return run


def test_text_traces_use_names(run):
    rows = ["next,both[0],both[1]", "Idle,None,None", "true,Idle,Idle", "3,true,true"]
    assert run("m\nNone\n1\ntrue\n", "--format", "csv").out.split() == rows
    line = run('{"m": "None"}\n', "--format", "jsonl").out
    assert line == '{"next": "Idle", "both": ["None", "None"]}\n'
    assert "[true true]" in run("", "--set", "m=true", "--cycles", 1, "--format", "table").out


def test_a_long_csv_is_read_by_name_too(run, monkeypatch):
    monkeypatch.setattr("lusc.traces.csv_reader.LONG_FILE_BYTES", 0)
    lines = run("m\n" + "None\nIdle\n" * 500, "--format", "csv").out.split()
    assert lines[1:] == ["Idle,None,None", "true,Idle,Idle"] * 500


@pytest.mark.parametrize("trace", ["m\nIdel\n", "m\n3\n", '{"m": -1}\n', '{"m": "Busy"}\n'])
def test_a_trace_with_another_value_is_refused(run, trace):
    assert "is none of None, Idle, true" in run(trace, status=1).err


def test_python_takes_names_and_their_numbers_only():
    instance = lusc.loads(NEXT).instantiate(backend="reference")
    assert instance.step({"m": "Idle"})["next"] == 2
    assert instance.run({"m": ["true", 0]})["next"].values.tolist() == [3, 1]
    for value in ("Busy", 3, np.int8(-1)):
        with pytest.raises(lusc.Error, match="is none of"):
            instance.step({"m": value})


def test_the_header_has_a_macro_for_each_name():
    header = lusc.loads(NEXT).compile().header
    assert "#define MAIN_IN_M_NONE 0\n#define MAIN_IN_M_IDLE 1\n" in header
    assert "#define MAIN_OUT_NEXT_TRUE 2\n" in header


@pytest.mark.parametrize(
    ("port", "message"),
    [
        ('f32 {enum = ["A"]}', "cannot be an enumeration"),
        ('i8 {enum = ["A", "A"]}', "twice"),
        ('i8 {enum = ["=A()"]}', "cannot be a name"),
        ("i8 {enum = [1]}", "must list names"),
    ],
)
def test_bad_names_are_refused(port, message):
    with pytest.raises(lusc.Error, match=message):
        lusc.loads(f"lus.node @main(%m: {port}) -> () {{ lus.yield() }}")
