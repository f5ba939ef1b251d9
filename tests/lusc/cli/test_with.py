"""`--with FILE` joins further files to a program."""

from pathlib import Path

import numpy as np
import pytest

from lusc import load, loads
from lusc.cli.main import COMMANDS
from tests.cli import lusc
from tests.support import tool

GLUE = "node main(x: f32) returns (y: f32); let y = sum(model(x)); tel"
MODEL = """
lus.node @model(%x: f32) -> (%y: tensor<2xf32>) {
  %w = lus.weights "w.npy" : tensor<2xf32>
  %xs = tensor.splat %x : tensor<2xf32>
  %y = arith.mulf %w, %xs : tensor<2xf32>
  lus.yield(%y : tensor<2xf32>)
}
"""
PROGRAM = ["glue/main.lus", "--with", "build/model.mlir"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("deep/real", "build"):
        Path(name).mkdir(parents=True)
    Path("glue").symlink_to("deep/real")
    Path("glue/main.lus").write_text(GLUE)
    Path("build/model.mlir").write_text(MODEL)
    np.save("build/w.npy", np.float32([2, 3]))


def test_every_command_that_takes_a_program_has_it():
    for command in COMMANDS:
        usage = lusc(command, "--help", status=0).out
        assert ("--with FILE" in usage) == ("--const" in usage or command == "lsp")


@pytest.mark.parametrize("command", ["check", "clocks", "graph", "lower", "opt", "compile -o c"])
def test_the_program_is_whole_only_with_it(command):
    assert "there is no node model" in lusc(*command.split(), PROGRAM[0], status=1).err
    lusc(*command.split(), *PROGRAM, status=0)


def test_run_and_verify():
    tool("cc")
    ran = lusc("run", *PROGRAM, "--set", "x=2", "--cycles", 1, "--format", "csv", status=0)
    assert ran.out.split() == ["y", "10.0"]
    lusc("verify", *PROGRAM, status=0)


def test_in_python():
    for program in (
        load("glue/main.lus", with_files=["build/model.mlir", Path("build/model.mlir").absolute()]),
        loads(GLUE, "main.lus", "glue", with_files="build/model.mlir"),
    ):
        assert program.instantiate(backend="reference").step({"x": 1}) == {"y": 5}


def test_lustre_reads_its_own_files_too():
    Path("build/model.lus").write_text(
        'node model(x: f32) returns (y: f32[2]); let y = x * load("w.npy"); tel'
    )
    program = load("glue/main.lus", with_files="build/model.lus")
    assert program.instantiate(backend="reference").step({"x": 1}) == {"y": 5}


def test_a_missing_file_is_named():
    said = lusc("check", "glue/main.lus", "--with", "build/lost.mlir", status=1).err
    assert "there is no file build/lost.mlir" in said and "1 error" in said


@pytest.mark.parametrize("command", ["lower", "opt"])
def test_it_is_never_overwritten(command):
    assert lusc(command, *PROGRAM, "-o", "build/model.mlir").status
    assert Path("build/model.mlir").read_text() == MODEL
