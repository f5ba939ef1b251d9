"""A program keeps its default node wherever it is printed or sent."""

import pickle

import pytest

import lusc
from tests import cli

PASS_ON = "lus.node @{}(%x: f32) -> (%y: f32) {{\n  lus.yield(%x : f32)\n}}\n".format
CALLER = """lus.node @{}(%x: f32) -> (%y: f32) {{
  %y = lus.instance inline @{}(%x) : (f32) -> f32
  lus.yield(%y : f32)
}}
""".format


@pytest.fixture
def top(tmp_path):
    (tmp_path / "parts.mlir").write_text(PASS_ON("unused") + PASS_ON("used"))
    (path := tmp_path / "top.mlir").write_text('lus.include "parts.mlir"\n' + CALLER("top", "used"))
    return path


def test_in_a_pickle(top):
    assert pickle.loads(pickle.dumps(lusc.load(top))).interface().name == "top"


@pytest.mark.parametrize("form", [[], ["--print-op-generic"], ["--print-no-properties"]])
@pytest.mark.parametrize("passes", ["", "lus-check", "lus-check,lus-inline"])
def test_in_what_opt_prints(top, form, passes):
    printed = cli.lusc("opt", top, "-p", passes, *form, status=0).out
    assert lusc.loads(printed).interface().name == "top"


def test_when_inlining_leaves_a_node_unused():
    text = PASS_ON("part") + CALLER("top", "part")
    printed = cli.lusc("opt", "-p", "lus-check,lus-inline", stdin=text, status=0).out
    assert lusc.loads(printed).interface().name == "top"


def test_the_mark_of_an_included_file_does_not_count(top):
    cli.lusc("opt", top, "-o", top.with_name("flat.mlir"), status=0)
    program = lusc.loads('lus.include "flat.mlir"\n' + PASS_ON("outer"), folder=top.parent)
    assert pickle.loads(pickle.dumps(program)).interface().name == "outer"
