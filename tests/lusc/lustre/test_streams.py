"""The operators on streams, against traces that were worked out from the language's rules."""

import numpy as np
import pytest

import lusc
from tests import programs
from tests.lusc.lustre.sources import BACKENDS, blamed, checked, program, trace

T, F = True, False


@pytest.mark.parametrize("backend", BACKENDS)
def test_delays_and_clocks(backend):
    text = """
        type mode = enum { Low, Mid, High };
        node count(step: int) returns (n: int) let n = step -> pre n + step; tel
        node main(c, r: bool; m: mode; x: int)
        returns (late, a, b, held, acted, again, by_mode, named, kept, chosen: int; slow: int when c);
        let
          late = 7 fby x;
          a, b = (0, 1) -> pre (b, a + b);
          slow = count(1);
          held = current (x when c);
          acted = condact(c, count(x), -1);
          again = (restart count every r)(1);
          by_mode = merge m (High => 3) (Low => x when Low(m)) (Mid => count(10));
          named = merge(c; slow; x whenot c);
          kept = current (x when Mid(m));
          chosen = case m of (Mid => x) (_ => 0);
        tel
    """
    inputs = {"c": [F, T, F, T], "r": [F, F, T, F], "m": [1, 0, 2, 1], "x": [1, 2, 3, 4]}
    loaded = lusc.loads(text, "test.lus")  # It warns of each `current`.
    assert programs.trace(loaded, backend, **inputs) == {
        "late": [7, 1, 2, 3],
        "a": [0, 1, 1, 2],
        "b": [1, 1, 2, 3],
        "slow": [None, 1, None, 2],
        "held": [0, 2, 2, 4],
        "acted": [-1, 2, 2, 6],
        "again": [1, 2, 1, 2],
        "by_mode": [10, 2, 3, 20],
        "named": [1, 1, 3, 2],
        "kept": [1, 1, 1, 4],
        "chosen": [1, 0, 0, 4],
    }


@pytest.mark.parametrize("backend", BACKENDS)
def test_windows_delays_and_words(backend):
    text = """
        node main(x, n: int) returns (w: int[3]; d, v, same: int; p: bool; rows: int[2, 2]; long: int[5]);
        let
          w = window<<3>>(x); d = delay<<2>>(x); v = delay<<3>>(x, n); same = delay<<0>>(x);
          p = periodic("1(01)"); rows = window<<2>>([x, n]); long = window<<5>>(x);
        tel
    """
    found = trace(text, backend, x=[1, 2, 3, 4], n=[1, 1, 2, 3])
    assert found["w"] == [[0, 0, 1], [0, 1, 2], [1, 2, 3], [2, 3, 4]]
    assert (found["d"], found["v"], found["same"]) == ([0, 0, 1, 2], [0, 1, 1, 1], [1, 2, 3, 4])
    assert found["long"][3] == [0, 1, 2, 3, 4]
    assert found["p"] == [T, F, T, F]
    assert found["rows"][1] == [[1, 1], [2, 1]]


def test_both_branches_of_an_if_keep_running():
    text = """
        node count() returns (n: int) let n = 0 fby (n + 1); tel
        node main(c: bool) returns (y: int) let y = if c then count() else -1; tel
    """
    assert trace(text, c=[F, F, T, F, T])["y"] == [-1, -1, 2, -1, 4]


GUARDED = """
    function ratio(a, b: int) returns (q: int) let q = a / b; tel
    node main(x, d: int) returns (a, b, c, e, f, g, h: int; p, q, r: bool; t: int[2]);
    var nonzero: bool;
    let
      nonzero = d <> 0;
      a = if d <> 0 then x / d else -1;
      b = if d = 0 then -1 else if d > 5 then 0 else x mod d;
      c = 0 -> x div pre x;
      e = if d > 0 and d < 4 then [10, 20, 30][d - 1] else -1;
      f = if d <> 0 then ratio(x, d) else -1;
      g = merge nonzero (true => (x when nonzero) / (d when nonzero)) (false => -1);
      h = if nonzero then merge p (true => (x when p) / (d when p)) (false => 0) else -1;
      p = d <> 0 and x / d > 1;
      q = d = 0 or x / d > 1;
      r = d <> 0 => x / d > 1;
      t = if [d, 1] <> 0 then x / [d, 1] else -1;
    tel
"""


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_fault_in_a_branch_that_is_not_taken_is_no_fault(backend):
    assert trace(GUARDED, backend, x=[7, 14], d=[0, 3]) == {
        "a": [-1, 4],
        "b": [-1, 2],
        "c": [0, 2],
        "e": [-1, 30],
        "f": [-1, 4],
        "g": [-1, 4],
        "h": [-1, 4],
        "p": [F, T],
        "q": [T, T],
        "r": [T, T],
        "t": [[-1, 7], [4, 14]],
    }


@pytest.mark.parametrize(
    "expression",
    [
        "x / d",
        "if x > 0 then x / d else 0",
        "if d <> 0 then 0 fby (x / d) else 0",
        "if d <> 0 then same(x / d) else 0",
        "[1, 2][d - 1]",
        "if x > 0 then 1 div 0 else 0",
        "if [x, 0][0] > 0 then sum(x / [d, 1]) else 0",
    ],
)
def test_what_is_not_guarded_faults(expression):
    text = f"""
        node same(x: int) returns (y: int) let y = x; tel
        node main(x, d: int) returns (y: int) let y = {expression}; tel
    """
    with pytest.raises(lusc.Error, match="fault"):
        trace(text, x=[1, 1], d=[0, 1])


@pytest.mark.parametrize("backend", BACKENDS)
def test_div_and_mod_are_euclidean_and_a_slash_truncates(backend):
    text = """
        node main(x, y: int) returns (q, r, t: int; k: int[6]);
        let
          q = x div y; r = x mod y; t = x / y;
          k = [-7 div 2, -7 mod 2, -7 / 2, 7 div -2, -7 div -2, -7 mod -2];
        tel
    """
    pairs = [(x, y) for x in (7, -7, 6, -6, 0, -(2**31)) for y in (2, -2, 3, -(2**31))]
    found = trace(text, backend, x=[x for x, _ in pairs], y=[y for _, y in pairs])
    for (x, y), q, r, t in zip(pairs, found["q"], found["r"], found["t"], strict=True):
        assert (q * y + r, 0 <= r < abs(y), t) == (x, True, int(x / y))
    assert found["k"][0] == [-4, 1, -3, -3, 4, 1]


@pytest.mark.parametrize("backend", BACKENDS)
def test_unsigned_types_compare_divide_and_widen_without_a_sign(backend):
    text = """
        node main(x: uint8) returns (big: bool; half, shifted, sum: uint8; wide: int; r: f32);
        let big = x > 127; half = x / 2; shifted = x lsr 1; sum = x + 100; wide = int(x); r = f32(x); tel
    """
    found = trace(text, backend, x=[200])
    assert found == {
        "big": [T],
        "half": [100],
        "shifted": [100],
        "sum": [44],
        "wide": [200],
        "r": [200.0],
    }


def test_what_has_no_type_takes_the_one_that_it_needs():
    text = """
        const third = 1.0 / 3.0;
        node main(c: bool; x: f32) returns (a: f32; b: int64; v: f32[2]; n: int; w: f32; k: int8);
        let
          a = (if c then third else 2) * x;
          b = 5000000000 -> 1;
          v = 0.5 fby (v + [1, 2]);
          n = floor(x);
          w = x - floor(x);
          k = -128;
        tel
    """
    found = trace(text, c=[T, F], x=[1.5, -1.25])
    assert found["a"] == [np.float32(1 / 3) * np.float32(1.5), -2.5]
    assert (found["b"], found["v"]) == ([5000000000, 1], [[0.5, 0.5], [1.5, 2.5]])
    assert (found["n"], found["w"], found["k"]) == ([1, -2], [0.5, 0.75], [-128, -128])


def test_equality_is_of_whole_tensors_where_only_a_scalar_will_do():
    text = """
        node main(a, b: int[2]) returns (each: bool[2]; same, differ, pair: bool; n: int);
        let
          each = a = b; same = a = b; differ = not (a = b) and a <> b;
          pair = (a[0], b[0]) = (1, 1);
          n = sum(int(a = b)) + (if a = b then 10 else 0);
        tel
    """
    found = trace(text, a=[[1, 2], [3, 4]], b=[[1, 5], [3, 4]])
    assert found == {
        "each": [[T, F], [T, T]],
        "same": [F, T],
        "differ": [T, F],
        "pair": [T, F],
        "n": [1, 12],
    }


def test_externals_are_called():
    text = """
        external twice(int) returns int
        function plus(a, b: int) returns (c: int);
        node main(x: int) returns (y: int) let y = plus(twice(x), 1); tel
    """
    externals = {"twice": lambda x: 2 * x, "plus": lambda a, b: a + b}
    assert programs.trace(program(text), externals=externals, x=[4]) == {"y": [9]}


def test_a_failed_check_names_itself():
    text = 'node main(x: int) returns () let assert x > 0; check "small" x < 9; --%PROPERTY x <> 5;\n tel'
    for x, name in [(0, "x > 0"), (9, "small"), (5, "x <> 5")]:
        with pytest.raises(lusc.Error, match=f'"{name}"'):
            trace(text, x=[1, x])


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("y = x when c;", "clock-mismatch"),
        ("y = x + s;", "clock-mismatch"),
        ("y = merge c (true => x) (false => 0);", "clock-mismatch"),
        ("y = y + 1;", "causality"),
        ("y = y;", "causality"),
        ("y = pre x;", "uninitialized"),
    ],
)
def test_the_ir_checks_clocks_causality_and_initialization(body, code):
    text = f"node main(c: bool; x: int; s: int when c) returns (y: int) let {body} tel"
    assert [found for found, _ in blamed(text)] == [code]


def test_a_variable_on_a_wrong_clock_is_blamed_and_its_readers_are_not():
    text = "node f(c: bool; x: int) returns (y: int) var a: int; let y = a + x; a = x when c; tel"
    assert blamed(text) == [("clock-mismatch", "x when c")]


def test_a_variable_is_on_its_declared_clock_even_if_it_is_constant():
    text = "node main(c: bool) returns (y: int when c) var k: int; let k = 1; y = k; tel"
    assert [code for code, _ in blamed(text)] == ["clock-mismatch"]


def test_an_instance_may_give_a_carrier_with_what_it_samples():
    text = """
        node odd(x: int) returns (y: int when c; c: bool) let c = x mod 2 = 1; y = x when c; tel
        node main(x: int) returns (z: int) var k: bool; v: int :: . on k;
        let v, k = odd(x); z = merge k v 0; tel
    """
    assert trace(text, x=[1, 2, 3])["z"] == [1, 0, 3]


def test_lowering_keeps_which_delays_are_unset_and_what_a_literal_said():
    text = """
        const step: real = 0.1;
        node drift(x: real) returns (y: real) let y = x -> pre y + 3.0 * step; tel
        node main(x: real) returns (y: real) let y = (0.5 fby x) + drift(x); tel
    """
    lowered = program(text).lower()
    assert 'lus.literal = "3/10"' in lowered
    assert lowered.count("lus.literal") == 1
    assert lowered.count("lus.unset = array<i64: ") == 2


def test_ports_say_what_their_types_add_to_their_bits():
    text = "type t = A | B node main(m: t; n: subrange [-1, 9] of int; u: uint16) returns () rate 31.25; let tel"
    node = next(iter(checked(text).require().ops))
    stated = {
        label: {k: str(v) for k, v in each.items()}
        for label, each in node.header.attributes.items()
    }
    assert stated == {
        "m": {"enum": '["A", "B"]'},
        "n": {"range": "[-1 : i64, 9 : i64]"},
        "u": {"unsigned": "unit"},
    }
    assert node.rate == 31.25


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    "statement",
    [
        "() = condact(c, twice());",
        "switch c | true do () = twice(); | false do end;",
        "switch c | true do () = at_most(2); | false do end;",
        "automaton state A do unless c then B state B do () = twice(); unless not c continue A end",
    ],
)
def test_a_call_with_no_outputs_runs_only_on_the_ticks_of_its_clock(statement, backend):
    text = f"""
        node at_most(most: int) returns (); var n: int; let n = 1 fby (n + 1); check n <= most; tel
        node twice() returns (); let () = at_most(2); tel
        node main(c: bool) returns (y: bool); let y = c; {statement} tel
    """
    assert trace(text, backend, c=[F, F, T, T, F]) == {"y": [F, F, T, T, F]}
    with pytest.raises(lusc.Error, match="at cycle 4"):
        trace(text, backend, c=[F, F, T, T, T])


@pytest.mark.parametrize(
    ("type", "written", "value"),
    [
        ("real", "0x1.8p3 + 0X.1P-2 + 0xap0", 12 + 1 / 64 + 10),
        ("f32", "0x1.fp1f", 3.875),
        ("int64", "int64(if c then 5000000000 else 1)", 5_000_000_000),
        ("bool", "(4294967296L fby 0) > 3", T),
        ("uint64", "0xFFFFFFFFFFFFFFFF lsr 1", 2**63 - 1),
        ("int", "-2147483648", -(2**31)),
    ],
)
def test_numbers_as_c_writes_them(type, written, value):
    text = f"node main(c: bool) returns (y: {type}); let y = {written}; tel"
    assert trace(text, c=[T]) == {"y": [value]}
