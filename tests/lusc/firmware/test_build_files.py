import os
import subprocess

import numpy as np
import pytest

from tests import cli
from tests.machines import run
from tests.support import tool

TOP = """\
include "std:time";
include "{part}";
const gains: f32[2000] = load("{weights}");
node main(x: f32) returns (y: f32);
let
  y = sum(gains * window<<2000>>(twice(x)));
tel
"""
PART = "node twice(x: f32) returns (y: f32); let y = 2.0 * x; tel\n"
APPLICATION = """
#include <stdio.h>
#include "main.h"
#include "twice.h"
int main(void) {
  static main_state state;
  twice_state other;
  float y, z;
  main_reset(&state);
  twice_reset(&other);
  return main_step(&state, 1, &y) || twice_step(&other, y, &z) || !printf("%g", z);
}
"""


def write_program(folder, top="top.lus", part="part.lus", weights="gains.npy"):
    (folder / top).write_text(TOP.format(part=part, weights=weights))
    (folder / part).write_text(PART)
    np.save(folder / weights, np.arange(2000, dtype=np.float32))


@pytest.mark.parametrize("generator", ["Unix Makefiles", "Ninja"])
def test_cmake_builds_two_nodes_of_one_folder_as_libraries(generator, tmp_path):
    tool("ninja" if generator == "Ninja" else "make")
    (folder := tmp_path / "my project").mkdir()
    write_program(folder)
    for node in ("main", "twice"):
        flags = "--node", node, "--cmake", "--constants=binary"
        cli.lusc("compile", folder / "top.lus", "-o", folder / "the nodes", *flags, status=0)
    assert (folder / "the nodes/main.c.bin").is_file()
    (folder / "application.c").write_text(APPLICATION)
    (folder / "CMakeLists.txt").write_text(
        'cmake_minimum_required(VERSION 3.13)\nproject(p C)\nadd_subdirectory("the nodes")\n'
        "add_executable(main application.c)\ntarget_link_libraries(main lusc::main lusc::twice)\n"
    )
    run([tool("cmake"), "-S", folder, "-B", tmp_path / "build", "-G", generator])
    run([tool("cmake"), "--build", tmp_path / "build"])
    assert run([tmp_path / "build/main"]) == b"7996"


def test_files_of_the_users_are_never_replaced(tmp_path):
    write_program(tmp_path)
    (tmp_path / "CMakeLists.txt").write_text("project(mine)\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    compile = "compile", tmp_path / "top.lus", "-o", tmp_path
    assert "lusc did not write" in cli.lusc(*compile, "--cmake", status=1).err
    assert "the input" in cli.lusc(*compile, "--depfile", tmp_path / "gains.npy", status=2).err
    assert "main.c" in cli.lusc(*compile, "--depfile", tmp_path / "main.c", status=2).err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("builder", "odd"),
    [("make", "a $b #c: é"), ("ninja", "a $b #c: é"), ("make", "a;b=c"), ("ninja", "a;b=c")],
)
def test_a_change_to_any_file_that_was_read_rebuilds(builder, odd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = f"{odd} top.lus", f"{odd} part.lus", f"{odd} gains.npy"
    write_program(tmp_path, *names)
    cli.lusc("compile", names[0], "-o", "out", "--depfile", "out/made.d", status=0)
    assert "library/time.lus" in (tmp_path / "out/made.d").read_text()
    recipe = "cp out/made.d out/main.d && touch out/main.c out/main.h && echo RAN"
    (tmp_path / "Makefile").write_text(f"out/main.c:\n\t@{recipe}\n-include out/main.d\n")
    (tmp_path / "build.ninja").write_text(
        f"rule lusc\n  command = {recipe}\n  description = lusc\n  depfile = out/main.d\n"
        "  deps = gcc\nbuild out/main.c out/main.h: lusc\n"
    )

    def rebuilds():
        return "RAN" in subprocess.check_output([tool(builder)], text=True)

    for name in names:
        os.utime(name, (1, 1))
    (tmp_path / "out/main.c").unlink()
    assert rebuilds()
    cannot_read_names = builder == "ninja" and ";" in odd
    for name in names:
        assert rebuilds() == cannot_read_names
        os.utime(name, (2**32, 2**32))
        assert rebuilds()
        os.utime(name, (1, 1))
    (tmp_path / names[1]).unlink()
    assert rebuilds()
