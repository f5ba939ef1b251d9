"""Pure ops that repeat are merged, and unused ones go. Nothing else is touched."""

import pytest

from lusc.transforms.redundancy import MergeRepeats, RemoveDeadOps
from tests.lusc.transforms.rewritten import after, assert_same_results, is_left_alone


def pair(first, second=None, more=""):
    external = "func.func private @noise(f32) -> f32" if "@noise" in first + more else ""
    return f"""
        {external}
        lus.node @delay(%x: f32) -> (%y: f32) {{
          %y = lus.fby %x %x : f32
          lus.yield(%y : f32)
        }}
        lus.node @main(%x: f32, %c: i1) -> (%a: f32, %b: f32) {{
          {more}
          %a = {first}
          %b = {second or first}
          lus.yield(%a : f32, %b : f32)
        }}"""


def branch(op):
    return f"""scf.if %c -> f32 {{ %t = {op} %x : f32  scf.yield %t : f32 }}
               else {{ scf.yield %x : f32 }}"""


@pytest.mark.parametrize("op", ["math.sin %x : f32", branch("math.sin")])
def test_a_repeat_is_merged(op):
    text = after(pair(op), MergeRepeats())
    assert text.count("math.sin") == 1
    assert_same_results(pair(op), text, {"x": [1.0, 2.0], "c": [True, False]})


@pytest.mark.parametrize(
    "ops",
    [
        ("arith.constant 0.0 : f32", "arith.constant -0.0 : f32"),
        (branch("math.sin"), branch("math.cos")),
        ("lus.fby %x %x : f32",),
        ("lus.instance @delay(%x) : (f32) -> f32",),
        ("func.call @noise(%x) : (f32) -> f32",),
    ],
    ids=["zeros", "bodies", "delays", "instances", "external calls"],
)
def test_what_only_looks_alike_stays(ops):
    assert is_left_alone(pair(*ops), MergeRepeats())


def test_two_carriers_stay_two_and_so_do_the_ops_on_them():
    more = """
        %p = arith.cmpf ogt, %x, %x : f32
        %q = arith.cmpf ogt, %x, %x : f32
        %u = lus.when %p %x : f32
        %v = lus.when %q %x : f32"""
    assert is_left_alone(pair("math.sin %u : f32", "math.sin %v : f32", more), MergeRepeats())


def test_only_unused_pure_ops_are_removed():
    more = """
        %p = math.cos %x : f32
        %q = math.cos %p : f32
        %state = lus.fby %x %x : f32
        %effect = func.call @noise(%x) : (f32) -> f32"""
    text = after(pair("math.sin %x : f32", more=more), RemoveDeadOps())
    assert "math.cos" not in text and "%state" in text and "%effect" in text
