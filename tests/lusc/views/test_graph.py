import json
import subprocess
from xml.etree import ElementTree

import pytest

from tests.cli import lusc
from tests.support import ROOT, tool

SOURCE = """
lus.node @opaque() -> ()
lus.node @main(%c: i1, %x: i32, %r: i1) -> (%out: i32) {
  %zero = arith.constant 0 : i32
  %s = lus.when %c %x : i32
  %old = lus.fby %zero %new every %r : i32
  %new = arith.addi %old, %s : i32
  %hop = lus.kperiodic "(001)"
  %y = lus.when %hop %new : i32
  lus.yield(%y : i32)
}
"""


@pytest.fixture
def source(tmp_path):
    (path := tmp_path / "a.mlir").write_text(SOURCE)
    return path


def test_graphviz_finds_each_value_in_its_clock(source):
    dot = lusc("graph", source, status=0).out
    done = subprocess.run([tool("dot"), "-Tdot_json"], input=dot, capture_output=True, text=True)
    graph = json.loads(done.stdout)
    names = [item["label"].split("\\n")[0] for item in graph["objects"]]
    groups = {g["label"]: {names[n] for n in g["nodes"]} for g in graph["objects"] if "nodes" in g}
    assert groups == {
        "base on %c": {"%s", "0", "%old", "%new", "%hop", "%y", "%out"},
        "base on %c on %hop, rate 1/3 of base on %c": {"%y", "%out"},
    }
    edges = {(names[edge["tail"]], names[edge["head"]]): edge for edge in graph["edges"]}
    assert len(edges) == 10
    assert edges["%new", "%old"]["style"] == "dashed" and edges["%r", "%old"]["label"] == "reset"


def test_the_suffix_picks_the_format(source, tmp_path):
    tool("dot")
    for name in ("g.dot", "g.mmd", "g.svg"):
        lusc("graph", source, "-o", tmp_path / name, status=0)
    assert (tmp_path / "g.dot").read_text() == lusc("graph", source).out
    assert (tmp_path / "g.mmd").read_text() == lusc("graph", source, "--format", "mermaid").out
    assert "arith.addi" in [
        e.text for e in ElementTree.parse(tmp_path / "g.svg").findall(".//{*}text")
    ]


def test_svg_without_graphviz(source, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "install Graphviz" in lusc("graph", source, "-o", tmp_path / "g.svg", status=1).err
    assert not (tmp_path / "g.svg").exists()


def test_an_external_node_has_no_graph(source):
    assert "external" in lusc("graph", source, "--node", "opaque", status=1).err


def test_every_valid_rule_can_be_viewed():
    paths = [*ROOT.glob("tests/rules/streams/*.mlir"), *ROOT.glob("tests/rules/tensors/*.mlir")]
    assert paths
    for path in paths:
        assert "lus.yield" in lusc("clocks", path, status=0).out
        assert "-->" in lusc("graph", path, "--format", "mermaid", status=0).out
