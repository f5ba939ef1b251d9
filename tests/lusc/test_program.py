import subprocess
import sys
from pathlib import Path

import pytest
from xdsl.dialects.builtin import FloatAttr, f32

import lusc
from lusc.pipeline import parse_text

TWO_NODES = """
lus.node @delay(%x: i32) -> (%y: i32) {
  %y = lus.pre %x : i32
  lus.yield(%y : i32)
}
lus.node @top(%x: i32, %c: i1) -> (%y: i32) {
  %d = lus.instance @delay(%x) : (i32) -> (i32)
  %y = lus.when %c %d : i32
  lus.yield(%y : i32)
}
"""


def test_importing_the_package_loads_nothing_heavy():
    script = "import sys, lusc; lusc.Error; print({'xdsl', 'networkx', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_every_public_name_resolves():
    assert [getattr(lusc, name).__name__ for name in lusc.__all__] == lusc.__all__
    assert not hasattr(lusc, "lode")


def test_a_bad_program_raises_its_diagnostics():
    with pytest.raises(lusc.Error) as raised:
        lusc.loads("lus.node @main() -> (i32) {\n  lus.yield(%gone : i32)\n}", name="a.mlir")
    (diagnostic,) = raised.value.diagnostics
    assert (diagnostic.code, diagnostic.span.file, diagnostic.span.line) == (
        "undefined",
        "a.mlir",
        2,
    )


def test_a_missing_file_is_an_error_of_ours(tmp_path):
    with pytest.raises(lusc.Error, match=r"gone\.mlir"):
        lusc.load(tmp_path / "gone.mlir")


def test_warnings_nodes_and_ports():
    program = lusc.loads(TWO_NODES)
    assert [diagnostic.code for diagnostic in program.diagnostics] == ["uninitialized"]
    assert program.nodes == ["delay", "top"]
    interface = program.interface()
    assert (interface.name, interface.clock_text(interface.outputs[0])) == ("top", "base on %c")


def test_a_module_is_loaded_without_being_changed():
    module = parse_text(TWO_NODES)
    before = str(module)
    delay = lusc.loads(module).instantiate("@delay", "reference")
    assert delay.run({"x": [5, 6]})["y"].values.tolist() == [0, 5]
    assert str(module) == before


def test_lowering_and_compiling():
    program = lusc.loads(TWO_NODES)
    assert "@top_step" in program.lower() and "@top_step" not in program.lower("delay")
    assert "top_step(" in program.compile(target="portable").header


def test_auto_falls_back_with_a_warning(monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")
    with pytest.warns(RuntimeWarning, match="no C compiler"):
        assert lusc.loads(TWO_NODES).instantiate().backend == "reference"
    with pytest.raises(ValueError, match="'fast'"):
        lusc.loads(TWO_NODES).instantiate(backend="fast")


def test_a_wrong_argument_says_what_is_wanted():
    with pytest.raises(ValueError, match="portable"):
        lusc.loads(TWO_NODES).compile(target="z80")
    with pytest.raises(TypeError, match="use load"):
        lusc.loads(Path("counter.mlir"))


@pytest.mark.parametrize("backend", ["reference", "native"])
def test_a_new_instance_follows_a_rewrite_of_the_module(backend):
    program = lusc.loads("""lus.node @main(%x: f32) -> (%y: f32) {
      %two = arith.constant 2.0 : f32
      %y = arith.divf %x, %two : f32
      lus.yield(%y : f32)
    }""")
    two, quotient, _ = program.module.body.block.first_op.block.ops
    first = program.instantiate(backend=backend)
    two.properties["value"] = FloatAttr(4, f32)
    second = program.instantiate(backend=backend)
    quotient.operands = quotient.operands[::-1]
    third = program.instantiate(backend=backend)
    assert [node.step({"x": 8})["y"] for node in (first, second, third)] == [4, 2, 0.5]
