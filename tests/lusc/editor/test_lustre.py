import pytest

from lusc.lustre.catalogue import path_of
from tests.support import ROOT

METER = """\
open time;
type level = f32[2 * size];
type mode = enum { Off, On };
-- How many bands, halved.
const size = 2;

node meter(x: level; on: bool) returns (hop: bool; level: level when hop; n: int when on)
rate 8000;
var loud: bool when hop; peak: level when loud;
let
  hop = periodic("(0001)");
  level = x when hop;
  loud = level[0] > 1.0;
  peak = level when loud;
  n = counter(true when on, false);
tel

node modes(go: bool) returns (m: mode; y: int);
let
  automaton
    state Idle var t: int; do t = 1; m = Off; y = t; until go then Busy
    state Busy var t: bool; do t = go; m = On; y = fold s = 0 for i in 0..size do s + i;
  end;
tel
"""


@pytest.fixture
def meter(editor, folder):
    return editor.open(folder / "meter.lus", METER)


def test_hover_has_type_clock_and_rate(editor, meter):
    assert editor.problems(meter) == []
    assert editor.hover(meter, "= |level[0]") == [
        "level: level when hop",
        "type   f32[4]",
        "clock  base on hop, rate 1/4, 2000 Hz",
    ]
    assert editor.hover(meter, "= x| when")[-1] == "clock  base, 8000 Hz"
    assert editor.hover(meter, "|peak =")[-1] == "clock  base on hop on loud"
    assert editor.hover(meter, "y = |t;") == ["t: int", "type   int", "clock  base on state Idle"]
    assert editor.hover(meter, "0..|size") == [
        "const size = 2",
        "type   int",
        "How many bands, halved.",
    ]
    assert editor.hover(meter, "|counter(")[0].endswith("(x, clear: T) returns (count: int<T>)")
    assert editor.hover(meter, "|let") is None
    assert editor.hover(meter, "How |many") is None


def test_hints_show_the_clocks_that_are_not_base(editor, meter):
    assert editor.hints(meter, last=16) == [
        (editor.position(meter, "  level| = x"), ":: base on hop, rate 1/4"),
        (editor.position(meter, "loud| ="), ":: base on hop, rate 1/4"),
        (editor.position(meter, "peak| ="), ":: base on hop on loud"),
        (editor.position(meter, "n| = counter"), ":: base on on"),
    ]
    assert editor.hints(meter, 21, 21) == [
        (editor.position(meter, marked), ":: base on state Busy")
        for marked in ("t| = go", "m| = On", "y| = fold")
    ]


@pytest.mark.parametrize(
    ("use", "declaration"),
    [
        ("= |level[0]", "|level: level when"),
        ("peak: |level", "type |level"),
        ("when |loud;\nlet", "var |loud"),
        ("2 * |size", "const |size"),
        ("m = |Off", "{ |Off"),
        ("y = |t;", "|t: int"),
        ("|t = go", "|t: bool"),
        ("then |Busy", "state |Busy"),
        ("s + |i", "for |i"),
        ("|s + i", "fold |s"),
    ],
)
def test_definitions(editor, meter, use, declaration):
    assert editor.definition(meter, use) == editor.place(meter, declaration)


def test_definitions_in_the_library(editor, meter):
    library = editor.open(path_of("time"), path_of("time").read_text())
    assert editor.definition(meter, "|counter(") == editor.place(library, "node |counter")
    assert editor.definition(meter, "open |time") == editor.place(library, "|-- Edges")
    assert editor.problems(library) == []
    editor.replace(meter, "open time;", "node counter(a, b: bool) returns (n: int);")
    assert editor.definition(meter, "= |counter(") == editor.place(meter, "node |counter")


OUTLINE = {
    "level": [],
    "mode": ["Off", "On"],
    "size": [],
    "meter": ["x", "on", "hop", "level", "n", "loud", "peak"],
    "modes": ["go", "m", "y", "Idle", "t", "Busy", "t"],
}


def test_outline(editor, meter):
    assert editor.outline(meter) == OUTLINE


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("> 1.0", "> true", "type"),
        ("> 1.0", "> nothing", "undefined"),
        ("= x when hop", "= x", "clock-mismatch"),
        ("> 1.0", "> > ", "syntax"),
        ("> 1.0;", "> 1.0", "syntax"),
        ("false);\ntel", "false);", "syntax"),
        ("  n = c", "  switch on | true do n = c", "syntax"),
    ],
)
def test_it_keeps_working_while_there_are_errors(editor, meter, old, new, code):
    editor.replace(meter, old, new)
    assert {problem.code for problem in editor.problems(meter)} == {code}
    assert editor.outline(meter) == OUTLINE
    shown = editor.hover(meter, "|peak =")
    assert (shown[0], shown[-1]) == ("peak: level when loud", "clock  base on hop on loud")
    assert editor.definition(meter, "= |level[0]") == editor.place(meter, "|level: level when")
    assert ":: base on hop on loud" in [label for _, label in editor.hints(meter)]
    editor.replace(meter, editor.texts[meter], METER)
    assert editor.problems(meter) == []


def test_a_node_with_sizes_shows_each_use_and_nothing_made_up(editor, folder):
    text = "node f<<n>>(c: bool; x: f32[n]) returns (y: f32[n] when c); let y = x when c; tel\n"
    uri = editor.open(folder / "sizes.lus", text)
    assert editor.hover(uri, "|y =") == ["y: f32[n] when c", "clock  base on c"]
    uses = "node g(c: bool; a: f32[2]; b: f32[3]) returns (p: f32[2] when c; q: f32[3] when c);"
    editor.replace(uri, "\n", f"\n{uses} let p = f(c, a); q = f(c, b); tel")
    assert editor.hover(uri, "|y =")[1] == "type   f32[2] | f32[3]"


def test_the_speech_gate(editor):
    path = ROOT / "samples/speech_gate.lus"
    uri = editor.open(path, path.read_text())
    assert editor.problems(uri) == []
    assert editor.hover(uri, "(|excess when")[1:] == [
        "type   f32[12]",
        "clock  base on frame, rate 1/160, 100 Hz",
    ]
