"""An alias holds from its definition to the end of its own file."""

from tests.programs import checked, only_diagnostic

USE = "lus.node @f(%x: !sample) -> ()\n"
DEFINITION = "!sample = f32\n"


def test_an_alias_comes_before_its_use():
    assert checked(DEFINITION + USE).ok
    assert "above its first use" in only_diagnostic(USE + DEFINITION).help


def test_an_included_file_keeps_its_aliases(tmp_path):
    (tmp_path / "types.mlir").write_text(DEFINITION)
    (diagnostic,) = checked('lus.include "types.mlir"\n' + USE, folder=tmp_path).diagnostics
    assert "in the same file" in diagnostic.help
