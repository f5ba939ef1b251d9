import re
from fractions import Fraction

import pytest

from lusc import loads
from tests.cli import lusc


@pytest.fixture
def clocks(tmp_path):
    def shown(text, *arguments):
        (path := tmp_path / "a.mlir").write_text(text, encoding="utf-8")
        return lusc("clocks", path, *arguments, status=0).out

    return shown


def comment_on(name, shown):
    return re.search(rf"^  {name} = .* // (.*)", shown, re.M)[1]


def test_each_value_gets_its_clock(clocks):
    source = """lus.node @main(%c: i1, %x: i32) -> (i32, i32) {
  // Zero where %c is false.
  %zero = arith.constant 0 : i32
  %y = lus.merge %c %x %zero : i32
  %z = lus.when not %c %y : i32
  lus.yield(%y : i32, %z : i32)
}
"""
    assert clocks(source).splitlines() == [
        "lus.node @main(%c: i1, %x: i32) -> (i32, i32) {  // %c: base; %x: base on %c",
        "  // Zero where %c is false.",
        "  %zero = arith.constant 0 : i32                 // static",
        "  %y = lus.merge %c %x %zero : i32               // base",
        "  %z = lus.when not %c %y : i32                  // base on not %c",
        "  lus.yield(%y : i32, %z : i32)",
        "}",
    ]


def test_nodes_of_this_file_or_the_one_named(clocks, tmp_path):
    (tmp_path / "lib.mlir").write_text("lus.node @lib(%x: i1) -> (%y: i1)\n")
    source = 'lus.include "lib.mlir"\n// about a\nlus.node @a() -> ()\n\n// about b\nlus.node @b() -> ()\n'
    assert clocks(source) == "lus.node @a() -> ()\n\nlus.node @b() -> ()\n"
    assert clocks(source, "--node", "lib") == "lus.node @lib(%x: i1) -> (%y: i1)  // base\n"


def test_comments_stay_text(clocks):
    shown = clocks("lus.node @a() -> () {\n  // [red]\x1b[2J\n  lus.yield()\n}\n")
    assert "// [red]\\x1b[2J" in shown


def node(*equations, on="%s"):
    """Its output is sampled by %c from `on`."""
    body = "".join(f"  {line}\n" for line in equations)
    return f"""lus.node @tick() -> (i1) {{
  %t = lus.kperiodic "(00011)"
  lus.yield(%t : i1)
}}
lus.node @main(%x: i1) -> (%y: i1) {{
  %true = arith.constant true
  %a = lus.kperiodic "111(01)"
  %s = lus.when %a %x : i1
{body}  %y = lus.when %c {on} : i1
  lus.yield(%y : i1)
}}
"""


WORD = '%b = lus.kperiodic "0(1^2 0^3 1)"'
PERIODIC = {
    "prefix": node('%c = lus.kperiodic "1^7(0^4 1)"', on="%x"),
    "dies out": node('%c = lus.kperiodic "1(0)"', on="%x"),
    "nested": node('%c = lus.kperiodic "(110)"'),
    "sampled word": node(WORD, "%c = lus.when %a %b : i1"),
    "and": node(WORD, "%c = arith.andi %a, %b : i1", on="%x"),
    "not": node(WORD, "%c = arith.xori %b, %true : i1"),
    "delayed": node(WORD, "%d = lus.fby %true %b : i1", "%c = lus.when %a %d : i1"),
    "from a callee": node("%c = lus.instance @tick() : () -> (i1)"),
}


@pytest.mark.parametrize("source", PERIODIC.values(), ids=PERIODIC)
def test_a_rate_is_what_a_run_counts(clocks, source):
    settled, cycles = 20, 60
    machine = loads(source).instantiate(backend="reference")
    present = machine.run({"x": [True] * (settled + cycles)})["y"].present[settled:]
    assert comment_on("%y", clocks(source)).endswith(f"rate {Fraction(int(present.sum()), cycles)}")


def test_rates_of_long_words_are_exact(clocks):
    shown = clocks(
        node('%c = lus.kperiodic "(0^999999999999 1^2)"').replace("when %c", "when not %c")
    )
    assert comment_on("%y", shown) == "base on %a on not %c, rate 999999999999/2000000000002"


def test_a_word_under_a_data_clock_has_a_relative_rate(clocks):
    shown = clocks(node("%g = lus.when %x %x : i1", '%c = lus.kperiodic "(001)"', on="%g"))
    assert comment_on("%y", shown) == "base on %x on %c, rate 1/3 of base on %x"


@pytest.mark.parametrize(
    "equation",
    [
        '%c = lus.kperiodic "(001)" every %x',
        "%c = lus.instance @tick() every %x : () -> (i1)",
        "%c = arith.andi %a, %x : i1",
        "%c = lus.fby %x %c : i1",
    ],
)
def test_no_rate_where_data_has_a_say(clocks, equation):
    assert comment_on("%y", clocks(node(equation, on="%x"))) == "base on %c"
