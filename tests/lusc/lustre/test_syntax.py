"""Precedences, contextual keywords, and the spellings of Kind 2, JKind and Vélus."""

import re
import subprocess
import sys

import pytest

from lusc.lustre.syntax.tables import lustre_parser
from lusc.lustre.syntax.words import RESERVED
from tests.lusc.lustre.sources import program, trace
from tests.support import ROOT

GRAMMAR = (ROOT / "lusc/lustre/syntax/lustre.lark").read_text(encoding="utf-8")
KEYWORDS = sorted(set(re.findall(r'"([a-z]+)"', GRAMMAR)))


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("a -> b => c => d", "a -> (b => (c => d))"),
        ("a or b xor c and d", "(a or b) xor (c and d)"),
        ("not a = b", "(not a) = b"),
        ("a and x < y = b", "a and ((x < y) = b)"),
        ("true -> x - y - 1 > - x * y mod 3", "true -> (((x - y) - 1) > (((-x) * y) mod 3))"),
        ("0 fby x + 1 > 1 fby 2 fby y", "((0 fby x) + 1) > (1 fby (2 fby y))"),
        ("a -> pre x + y > 0", "a -> (((pre x) + y) > 0)"),
        ("a and if b then c else d or a", "a and (if b then c else (d or a))"),
        ("merge a (x + 1 when a > 0) false", "merge a (((x + 1) when a) > 0) false"),
    ],
)
def test_precedence(written, meant):
    node = "node main(a, b, c, d: bool; x, y: int) returns (z: bool) let z = {}; tel"
    assert program(node.format(written)).lower() == program(node.format(meant)).lower()


def test_every_word_that_is_not_reserved_may_be_a_name():
    nodes = [
        f"""node {word}({word}: int) returns (y: int) let y = {word}; tel
            node f{n}(x: int) returns ({word}: int) var a, b: int;
            let {word} = x - 1; a, b = ({word}, {word} - 1); assert {word} * {word} > ({word}); tel
            node g{n}(x: int) returns (y: int) var {word}: int; let {word} = {word}(x); y = {word} tel"""
        for n, word in enumerate(KEYWORDS)
        if word not in RESERVED
    ]
    assert len(nodes) > 40
    program("\n".join(nodes))


def test_the_spellings_of_other_tools():
    text = """
        /* C */ (* nested (* comments *) -- *) // and to the end of the line (*
        type light = | Red | Green
        type speed = subrange [-2, 2] of int; pair = real[2][3];
        const a = 0x10; b: float32 = 1.5e0f;
        function imported guess(x: int) returns (y: int);
        node sensor() returns (x: int);
        const c = .5 + 1.;
        node pick(l: light; x: int :: . on Red(l); ~y: speed when Green(l);); returns (z: int)
        var w: int; var k: bool;
        let
          --%MAIN;
          --%IVC z;
          (w) = merge l (Red -> x) (Green -> ~y);
          k = True;
          z = merge k (w when (k)) ((a : int) when not k)
        tel.
    """
    assert trace(text, l=[0, 1], x=[5, None], **{"$y": [None, 2]}) == {"z": [5, 2]}


def test_the_spellings_of_kind_2():
    text = """
        --@ ensures n > 0;
        node count(step: int) returns (n: int) let n = step -> pre n + step; tel
        node main(c: bool; v: int^4) returns (a, b: int; r: real; part: int^2);
        let
          a = merge(c; (activate count every c)(v[0]); (activate count every not c)(v[1]));
          b = (activate count every c initial default -1)(1);
          r = real a + 0.5;
          part = v[1..2];
        tel
    """
    found = trace(text, c=[False, True, False], v=[[1, 10, 3, 4]] * 3)
    assert found == {
        "a": [10, 1, 20],
        "b": [-1, 1, 1],
        "r": [10.5, 1.5, 20.5],
        "part": [[10, 3]] * 3,
    }


def test_a_comment_that_opens_twice_may_close_once():
    program("(* (* as JKind reads it *) const a = 1; (* and another *)")


def test_long_chains_and_deep_nests_are_read():
    chain = " + ".join(["x"] * 1500)
    nest = "".join(f"if x = {n} then {n} else " for n in range(500))
    text = f"node main(x: int) returns (y, z: int) let y = {chain}; z = {nest} -1; tel"
    assert trace(text, x=[499]) == {"y": [748500], "z": [499]}


def test_checking_ir_loads_no_parser_for_lustre():
    script = "import sys; from lusc import pipeline; pipeline.check_text(''); print('lark' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


def test_the_parser_is_read_from_the_cache_unless_that_is_damaged(tmp_path, monkeypatch):
    monkeypatch.setenv("LUSC_CACHE_DIR", str(tmp_path))
    fresh = lustre_parser.__wrapped__()
    kept = lustre_parser.__wrapped__()
    assert kept.source_path != fresh.source_path
    text = "node f(x: i8) returns (y: i8); let y = 0 fby x + 1; tel"
    [node] = kept.parse(text)
    assert (node.name.text, len(node.body)) == ("f", 1)
    [entry] = tmp_path.iterdir()
    entry.write_bytes(entry.read_bytes()[:-1])
    assert lustre_parser.__wrapped__().source_path == fresh.source_path


def test_a_program_without_bf16_does_not_wait_for_that_type():
    text = "open time; node f(x: f16) returns (y: bool); let y = rising(x > 0.5); tel"
    script = f"import lusc.pipeline, sys; lusc.pipeline.check_text({text!r}, 'f.lus').require()"
    script += "; print('ml_dtypes' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
