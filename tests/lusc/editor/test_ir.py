import pytest

from lusc.lustre.catalogue import path_of

METER = """\
lus.include "std:time"
!pair = tensor<2xf32>

// Every fourth value.
lus.node @thin(%x: !pair, %on: i1) -> (%hop: i1, %out: !pair, %edge: i1) attributes {rate = 8000} {
  %late = lus.fby %y %y : !pair
  %hop = lus.kperiodic "(0001)"
  %y = lus.when %hop %x : !pair
  %one = arith.constant 1.0 : f32
  %a, %b = lus.when %on %x %on : !pair, i1
  %up = lus.instance @rising(%on) : (i1) -> (i1)
  %two = func.call @twice(%one) : (f32) -> f32
  lus.yield(%hop : i1, %late : !pair, %up : i1)
}

func.func @twice(%x: f32) -> f32 {
  %c = arith.constant true
  %r = scf.if %c -> f32 {
    %t = arith.addf %x, %x : f32
    scf.yield %t : f32
  } else {
    %t = arith.negf %x : f32
    scf.yield %t : f32 // second
  }
  return %r : f32
}

lus.node @outside(%c: i1, %v: f32) -> (%w: f32)
    clock { lus.on_clock ((base, base on %c) -> (base)) }
"""
OUTLINE = {
    "!pair": [],
    "thin": [
        "%x",
        "%on",
        "%out",
        "%edge",
        "%late",
        "%hop",
        "%y",
        "%one",
        "%a",
        "%b",
        "%up",
        "%two",
    ],
    "twice": ["%x", "%c", "%r"],
    "outside": ["%c", "%v", "%w"],
}


@pytest.fixture
def meter(editor, folder):
    return editor.open(folder / "meter.mlir", METER, "mlir")


def test_hover_has_type_clock_and_rate(editor, meter):
    assert editor.problems(meter) == []
    slow = "clock  base on %hop, rate 1/4, 2000 Hz"
    assert editor.hover(meter, "fby |%y") == ["%y: tensor<2xf32>", slow]
    assert editor.hover(meter, "|%out") == ["%out: !pair", slow]
    assert editor.hover(meter, "(%o|ne)") == ["%one: f32", "clock  static"]
    assert editor.hover(meter, "%a, |%b") == ["%b: i1", "clock  base on %on"]
    assert editor.hover(meter, "|@thin")[1:] == [
        "clock  (base, base) -> (base, base on %hop, base)",
        "Every fourth value.",
    ]
    assert editor.hover(meter, "addf |%x") == ["%x: f32"]


def test_a_header_ends_where_it_should(editor, folder):
    text = "lus.node @f(%v: tensor<2xi1>) -> (tensor<3xi1>)\nlus.node @g() -> (i1) { %c = x }"
    uri = editor.open(folder / "short.mlir", text)
    assert editor.hover(uri, "|%v") == ["%v: tensor<2xi1>", "clock  base"]
    assert editor.hover(uri, "|@g")[0] == "lus.node @g() -> (i1)"


def test_hints(editor, meter):
    assert editor.hints(meter) == [
        (editor.position(meter, "%late| ="), ":: base on %hop, rate 1/4"),
        (editor.position(meter, "%y| ="), ":: base on %hop, rate 1/4"),
        (editor.position(meter, "%a|,"), ":: base on %on"),
        (editor.position(meter, "%b| ="), ":: base on %on"),
        (editor.position(meter, "%v|:"), ":: base on %c"),
    ]


@pytest.mark.parametrize(
    ("use", "declaration"),
    [
        ("fby |%y", "|%y ="),
        ("%hop |%x", "(|%x: !pair"),
        ("negf |%x", "(|%x: f32"),
        ("yield |%t : f32\n", "|%t = arith.addf"),
        ("|%t : f32 // second", "|%t = arith.negf"),
        ("call |@twice", "func |@twice"),
        ("%x: |!pair", "|!pair ="),
        ("base on |%c", "(|%c: i1"),
    ],
)
def test_definitions(editor, meter, use, declaration):
    assert editor.definition(meter, use) == editor.place(meter, declaration)


def test_a_definition_in_the_library(editor, meter):
    uri, start = editor.definition(meter, "|@rising")
    assert uri == path_of("time").as_uri()
    assert (
        path_of("time")
        .read_text()
        .split("\n")[start.line][start.character :]
        .startswith("rising<<")
    )


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("1.0 : f32", "? : f32"),
        ("@rising", "@nothing"),
        ("(%one)", "(%none)"),
        ("arith.addf", "add"),
    ],
)
def test_it_keeps_working_while_there_are_errors(editor, meter, old, new):
    editor.replace(meter, old, new)
    assert len(editor.problems(meter)) == 1
    assert editor.outline(meter) == OUTLINE
    assert editor.hover(meter, "fby |%y")[1] == "clock  base on %hop, rate 1/4, 2000 Hz"
    assert len(editor.hints(meter)) == 5


def test_an_unknown_clock_is_left_out(editor, meter):
    editor.replace(meter, "@rising", "@nothing")
    assert editor.hover(meter, "|%up =") == ["%up: i1"]


def test_names_outlive_a_body_that_is_never_closed(editor, meter):
    editor.replace(meter, "%up : i1)\n}", "%up : i1)")
    assert "never closed" in editor.problems(meter)[0].message
    assert editor.outline(meter) == OUTLINE
    assert editor.definition(meter, "fby |%y") == editor.place(meter, "|%y =")
    assert editor.definition(meter, "return |%r") == editor.place(meter, "|%r =")
