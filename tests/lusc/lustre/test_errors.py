"""Wrong programs: each error comes once, on the text at fault, and all in one run."""

import re

import pytest

from tests.lusc.lustre.sources import blamed, checked, underlined

HEADER = """
type mode = enum { A, B };
node two(a: int) returns (p, q: int) let p = a; q = a; tel
node sized<<N>>(a: f32[N]; const k: int) returns (b: f32) let b = a[k]; tel
node main(c: bool; n: int; x: f32; v: f32[3]; m: mode) returns (y: f32)
"""


@pytest.mark.parametrize(
    ("equation", "code", "text"),
    [
        ("y = x + n", "type", "n"),
        ("y = n", "type", "n"),
        ("y = v", "type", "v"),
        ("y = x + z", "undefined", "z"),
        ("y = f(x)", "undefined", "f"),
        ("y = if n then x else x", "type", "n"),
        ("y = if c then x else c", "type", "c"),
        ("y = x div x", "type", "x"),
        ("y = x * (1 / 2)", "type", "1 / 2"),
        ("y = x * ((if c then 1 else 3) / 2)", "type", "if c then 1 else 3"),
        ("y = f32(n + 1.5)", "type", "1.5"),
        ("y = f32(n + 3000000000)", "type", "3000000000"),
        ("y = 1e39", "type", "1e39"),
        ("y = f32(1 div 0)", "fault", "0"),
        ("y = f32(m + 1)", "type", "m"),
        ("y = if m = 0 then x else x", "type", "0"),
        ("y = (x, x)", "type", "(x, x)"),
        ("y = x + two(n)", "type", "two(n)"),
        ("y = x fby (x, x)", "type", "(x, x)"),
        ("y = sum(v fby x)", "type", "x"),
        ("y = sum(v + [1, 2])", "type", "[1, 2]"),
        ("y = v[3]", "type", "3"),
        ("y = v[x]", "type", "x"),
        ("y = v[0, 1]", "type", "1"),
        ("y = sum(v[1:5])", "type", "1:5"),
        ("y = sum(v[2:1])", "type", "2:1"),
        ("y = sum(v[0:n])", "type", "n"),
        ("y = v @ [1, 2]", "type", "v @ [1, 2]"),
        ("y = sum(v, 1)", "type", "sum(v, 1)"),
        ("y = sin(x, x)", "type", "sin(x, x)"),
        ("y = sin(n)", "type", "n"),
        ("y = sum(window(x))", "type", "window"),
        ("y = sum(window<<0>>(x))", "type", "0"),
        ("y = sized(v, n)", "type", "n"),
        ("y = sized(x, 0)", "type", "sized(x, 0)"),
        ("y = sized<<2>>(v, 0)", "type", "v"),
        ("y = sized(v)", "type", "sized(v)"),
        ("y = merge m (A => x when A(m))", "type", "merge"),
        ("y = merge m (A => 1) (A => 2) (B => 3)", "type", "A"),
        ("y = case m of (A => 1) (C => 2)", "type", "C"),
        ("y = x when n", "type", "n"),
        ("y = current x", "clock-mismatch", "x"),
        ('y = if periodic("012") then x else x', "syntax", '"012"'),
        ('y = load("missing.npy")', "input", 'load("missing.npy")'),
        ("y = x; y = x", "syntax", "y"),
        ("y = x; x = y", "syntax", "x"),
        ("y = x; z = x", "undefined", "z"),
        ("y = x; assert n", "type", "n"),
        ("", "undefined", "y"),
        ("y = x +", "syntax", ";"),
        ("y = x == x", "syntax", "="),
        ("y = x $ x", "syntax", "$"),
    ],
)
def test_an_error_points_at_its_cause(equation, code, text):
    source = f"{HEADER} let {equation}; tel"
    assert blamed(source) == [(code, text)]
    assert not re.search(r"%|lus\.|arith\.|tensor<|unnamed", str(checked(source).diagnostics[0]))


@pytest.mark.parametrize(
    ("source", "code", "text"),
    [
        ("const a = b; const b = a;", "recursion", "a"),
        ("type t = t;", "recursion", "t"),
        ("const a = 1; const a = 2;", "syntax", "a"),
        ("const a: int;", "undefined", "a"),
        ("const a = pre 1;", "type", "pre"),
        ("type t = enum { A, A };", "syntax", "A"),
        ("type t = subrange [3, 1] of int;", "type", "subrange [3, 1] of int"),
        (
            "node f(x: flaot) returns () let tel node g() returns () let () = f(1); tel",
            "undefined",
            "flaot",
        ),
        ("node f(x: int; x: int) returns () let tel", "syntax", "x"),
        ("node f(x: int) returns () var x: int; let tel", "syntax", "x"),
        ("node f() returns () let tel node f() returns () let tel", "syntax", "f"),
        ("node f(a: bool when b; b: bool when a) returns () let tel", "bad-signature", "a"),
        ("node f(x: int when c) returns (c: bool) let c = true; tel", "bad-signature", "when c"),
        (
            "node f() returns (y: int when c) var c: bool; let c = true; y = 1; tel",
            "undefined",
            "c",
        ),
        ("node f(x: int) returns (y: int) let y = f(x); tel", "recursion", "f"),
        ("node f() returns () rate 0; let tel", "type", "0"),
        ("function f(x: int) returns (y: int) let y = 0 -> x; tel", "type", "->"),
        ("node n() returns (y: int); function f() returns (y: int) let y = n(); tel", "type", "n"),
        ("const a: subrange [0, 3] of int = 4;", "type", "4"),
        ("node f<<N>>(x: int[N]) returns (y: int) let y = x[100] + z; tel", "undefined", "z"),
        ("node f(const n: int) returns (y: bool) let y = n; tel", "type", "n"),
        ("open nothing;", "undefined", "nothing"),
        ('include "nowhere.lus"', "undefined", '"nowhere.lus"'),
        ("(* never closed", "syntax", "(*"),
    ],
)
def test_a_wrong_declaration_is_refused(source, code, text):
    assert blamed(source) == [(code, text)]


@pytest.mark.parametrize(
    ("source", "feature"),
    [
        ("type p = struct { x: int; y: int };", "records"),
        ("node f(a: int) returns (y: int) let y = p { x = a }.x; tel", "records"),
        ("node f() returns ()\n(*@contract guarantee true; *) let tel", "contracts"),
        ("contract c() returns (); let guarantee true; tel", "contracts"),
        ("node f() returns () let check forall (i: int) i = i; tel", "quantifiers"),
        ("type n = subtype { x: int | x > 0 };", "refinement types"),
        ("node f(x: int | x > 0) returns () let tel", "refinement types"),
    ],
)
def test_what_is_left_out_is_named(source, feature):
    (diagnostic,) = checked(source).diagnostics
    assert (diagnostic.code, diagnostic.message) == ("unsupported", f"{feature} are not supported")


def test_one_run_gives_the_errors_of_every_stage():
    source = """
        node a(x: int) returns (y, z, w: int)
        let
          y = x + ;
          z = left + right;
          w = x and true;
        tel
        node b(c: bool; x: int) returns (y, z: int) let y = x when c; z = z + 1; tel
    """
    codes = [code for code, _ in blamed(source)]
    assert codes == ["syntax", "undefined", "undefined", "type", "clock-mismatch", "causality"]


def test_a_missing_semicolon_is_shown_where_it_belongs():
    source = "node f(x: int) returns (y, z: int)\nlet\n  y = x + 1\n  z = x;\ntel"
    assert blamed(source) == [("syntax", "1")]


def test_an_error_in_a_node_with_sizes_shows_the_calls_that_led_there():
    source = """
        node third<<N>>(x: int[N]) returns (y: int) let y = x[2]; tel
        node outer<<N>>(x: int[N]) returns (y: int) let y = third(x); tel
        node main(a: int[3]; b: int[2]) returns (y: int) let y = outer(a) + outer(b); tel
    """
    (diagnostic,) = checked(source).diagnostics
    assert underlined(diagnostic.span) == "2"
    assert [underlined(label.span) for label in diagnostic.labels] == ["third(x)", "outer(b)"]


@pytest.mark.parametrize(
    ("equation", "code", "call"),
    [
        ("y = x when c", "clock-mismatch", "f<<1>>(c, x)"),
        ("y = delay<<N>>(y)", "causality", "f<<0>>(c, x)"),
    ],
)
def test_the_irs_errors_in_such_a_node_come_once_and_show_the_call(equation, code, call):
    source = f"""
        node f<<N>>(c: bool; x: int) returns (y: int) let {equation}; tel
        node main(c: bool; x: int) returns (y: int) let y = f<<1>>(c, x) + f<<0>>(c, x); tel
    """
    (diagnostic,) = checked(source).diagnostics
    assert (diagnostic.code, underlined(diagnostic.labels[-1].span)) == (code, call)


def test_a_declaration_that_cannot_be_read_hides_only_its_own_names():
    source = """
        const k = ;
        type t = enum { A B };
        node f(x int) returns (y: int) let y = x; tel
        node g(m: t) returns (y: int) let y = f(k) + (if m = B then 0 else typo); tel
    """
    assert blamed(source) == [
        ("syntax", ";"),
        ("syntax", "B"),
        ("syntax", "int"),
        ("undefined", "typo"),
    ]


MAIN = "node main(x: int) returns (y: int) let y = {}; tel"


@pytest.mark.parametrize(
    "source",
    [
        "node f<<N>>(x: int) returns (y: int) let y = f<<N + 1>>(x); tel "
        + MAIN.format("f<<0>>(x)"),
        "node f<<N>>(x: int) returns (y: int) let y = f<<N * N>>(x); tel "
        + MAIN.format("f<<2>>(x)"),
        "function f(n: int) returns (y: int) let y = f(n + 1); tel const k = f(0);",
        "const t = [i for i in 0 .. 1000000000];",
        "const t = [[[i for k in 0 .. 999] for j in 0 .. 999] for i in 0 .. 999];",
        "const t: real[100000, 100000] = 0.0;",
        MAIN.format("sum([x + i for i in 0 .. 999999])"),
        MAIN.format("fold s = x for i in 0 .. 999999 do s + x"),
        MAIN.format("sum(window<<3000000000>>(x))"),
        MAIN.format("-(" * 20000 + "x" + ")" * 20000),
    ],
    ids=range(10),
)
def test_runaway_elaboration_is_a_limit(source):
    assert [code for code, _ in blamed(source)] == ["limit"]
