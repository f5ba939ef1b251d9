"""A program that follows a release's manual keeps working."""

import inspect
import json
import pkgutil
import re
import subprocess

import pytest

import lusc
from tests import cli
from tests.released.stored import V1
from tests.support import tool

SURFACE = json.loads((V1 / "surface.json").read_text())
PYTHON = [line.split(": ") for line in (V1 / "python.txt").read_text().splitlines()]


@pytest.mark.parametrize(("owner", "names"), PYTHON, ids=[owner for owner, _ in PYTHON])
def test_python_names(owner, names):
    found = pkgutil.resolve_name(owner)
    if names.startswith("("):
        assert set(names.strip("()").split(", ")) <= set(inspect.signature(found).parameters)
    else:
        assert [name for name in names.split() if not hasattr(found, name)] == []


def test_python_results():
    program = lusc.load(V1 / "written.mlir")
    assert program.diagnostics == []
    assert program.nodes == ["count", "smooth", "main"]
    ports = program.interface()
    assert [port.label for port in ports.inputs] == ["x", "c", "r"]
    rows = ports.outputs[4]
    assert (str(rows.type), rows.shape, rows.dtype, rows.clock) == (
        "tensor<3xi32>",
        (3,),
        "int32",
        (),
    )
    assert ports.clock_text(ports.outputs[3]) == "base on %c"
    assert list(ports.outputs[3].clock) == [(1, True)]
    code = program.compile(target="portable")
    assert "main_step" in code.header and "main_step" in code.source
    assert code.ram_bytes >= 800 and code.constant_bytes >= 800 and code.work


def test_an_import_tells_its_signature_and_suggestions():
    imported = lusc.import_model(V1 / "model.onnx")
    assert imported.signature.startswith("lus.node @main(%x: tensor<1x8xf32>, %h: tensor<1x8xf32>)")
    assert imported.suggestions


def test_a_fault_tells_its_cycle_and_the_outputs_before_it():
    program = lusc.loads(
        "lus.node @main(%x: i32) -> (%y: i32) {\n  %y = arith.divsi %x, %x : i32\n  lus.yield(%y : i32)\n}"
    )
    with pytest.raises(lusc.Fault) as caught:
        program.instantiate(backend="reference").run({"x": [3, 0]})
    assert caught.value.cycle == 1
    assert [stream.values.tolist() for stream in caught.value.outputs] == [[1]]


@pytest.mark.parametrize("command", SURFACE["flags"])
def test_flags(command):
    offered = re.findall(r"(?<![\w-])--?[a-z][\w-]*", cli.lusc(command, "--help", status=0).out)
    assert set(SURFACE["flags"][command]) <= set(offered)


def test_passes():
    assert set(SURFACE["passes"]) <= set(cli.lusc("opt", "--list-passes", status=0).out.split())


def has(value, path):
    if isinstance(value, list):
        return any(has(item, path) for item in value)
    return not path or (
        isinstance(value, dict) and path[0] in value and has(value[path[0]], path[1:])
    )


@pytest.mark.parametrize("format", ["json", "sarif"])
def test_json_keys(format):
    report = json.loads(
        cli.lusc("check", V1 / "echo.mlir", V1 / "mismatch.mlir", "--format", format, status=1).out
    )
    assert [path for path in SURFACE[format] if not has(report, path.split("/")[1:])] == []


@pytest.mark.parametrize("target", ["portable", "host"])
def test_a_c_program(target, tmp_path):
    cli.lusc("compile", V1 / "written.mlir", "--target", target, "-o", tmp_path, status=0)
    sources = [V1 / "firmware.c", tmp_path / "main.c"]
    subprocess.run(
        [
            tool("cc"),
            "-Wall",
            "-Werror",
            f"-I{tmp_path}",
            *sources,
            "-lm",
            "-o",
            tmp_path / "firmware",
        ],
        check=True,
    )
    assert (
        subprocess.check_output(tmp_path / "firmware", text=True)
        == (V1 / "firmware.txt").read_text()
    )
