"""What is said about a Lustre file is in its own names and syntax."""

import pickle
import re
from pathlib import Path

import pytest

import lusc
from tests.cli import lusc as command
from tests.lusc.lustre import sources
from tests.support import ROOT, tool

IR_SPELLING = re.compile(r"[%@]\w|\b(lus|arith|scf|tensor|linalg)\.[a-z]|tensor<|\bi1\b|unnamed")
HEADER = """type mode = enum { Idle, Busy };
node slow(c: bool; x: int when c) returns (y: int when c); let y = x; tel
node main(c: bool; m: mode; x: int; z: int when c; v: int[3]) returns (y: int);
"""


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def said(*arguments, **options):
    result = command(*arguments, **options)
    text = result.out + result.err
    assert not IR_SPELLING.search(text), text
    return text


@pytest.mark.parametrize(
    ("body", "blamed", "words"),
    [
        ("y = z + x;", "x", "sample x with `when c`, or hold z with `current`"),
        ("y = x when c;", "x when c", "y is declared on `base`, but `x when c` is on `base on c`"),
        ("y = x mod z;", "z", "the operands of `mod`"),
        ("y = sum((v when c) * x);", "x", "x is present and `v when c` is not"),
        ("y = if c then z else 0;", "z", "use `merge c`"),
        ("y = merge(c; x; x + 1);", "x", "use `if`"),
        ("y = merge(c; x when not c; z);", "x when not c", "swap the branches"),
        ("y = (x when Idle(m)) + (x when Busy(m));", "x when Busy(m)", "when m is Busy"),
        ("y = merge(c; slow(c, x * 2 + 0 * (x when c)); 0);", "0 * (x when c)", "`x * 2`"),
        ("y = merge(c; slow(c, x * 2); 0);", "x * 2", "the input x of slow"),
        ("y = merge(c; slow(c, x * 2); 0);", "x * 2", "the input x of slow"),
        ("switch m | Idle do y = z; | Busy do y = 0; end;", "z", "this `switch` runs on `base`"),
        ("switch z > 0 | true do y = 1; | false do y = 0; end;", "z > 0", "chooses variables"),
        ("automaton state A do y = (x when c) + x; end;", "x", "base on state A on c"),
        ("automaton state A do y = x; until c when c then A end;", "c when c", "in the state A"),
        ("y = merge m (Idle => 0) (Busy => x);", "x", "the branch Busy of `merge`"),
        ("y = (y mod 3) * 2 + x;", "y", "break the loop with `initial fby y`"),
        ("y = 0 -> y + x;", "y", "`->` delays nothing"),
        ("automaton state A do y = x; unless y > 3 then A end;", "automaton", "or use `until`"),
        ("switch c | true do y = y + 1; | false do y = 0; end;", "y", "y needs itself"),
        ("reset y = 0 fby x every y > 3;", "0 fby x", "y is reset by `y > 3`"),
        ("y = 0 fby pre x;", "pre x", "the delayed operand of `fby`"),
        ("y = main(c, m, x, z, v);", "main", "delay them with `fby`"),
    ],
)
def test_a_fault_is_told_once_at_its_operand(body, blamed, words):
    Path("main.lus").write_text(f"{HEADER}let\n{body}\ntel\n")
    assert words in said("check", "main.lus")
    try:
        (diagnostic,) = lusc.load("main.lus").diagnostics
    except lusc.Error as error:
        (diagnostic,) = error.diagnostics
    span = diagnostic.span
    assert span.text[span.column - 1 :][: span.length] == blamed


DIVIDER = "node divide(a, b: int; v: f32[2] when c; c: bool) returns (y: int); let y = a div b; tel"


@pytest.mark.parametrize(
    ("trace", "words"),
    [
        ("a,b,c\n1,1,F\n", "column for v"),
        ("a,b,c,v[0],v[1]\n1,x,F,,\n", "b: "),
        ("a,b,c,v[0],v[1]\n1,1,F,1,2\n", "v has a value, but its clock `base on c`"),
        ("a,b,c,v[0],v[1]\n1,9999999999,F,,\n", "does not fit int"),
        ("a,b,c,v[0],v[1]\n1,0,F,,\n", "division by zero"),
    ],
)
@pytest.mark.parametrize("backend", ["reference", "native"])
def test_errors_of_a_run(trace, words, backend):
    tool("cc")
    Path("divide.lus").write_text(DIVIDER)
    assert words in said(
        "run", "divide.lus", "-i", "-", "--backend", backend, stdin=trace, status=1
    )


@pytest.mark.parametrize(
    ("condition", "expected"),
    [("pre c", ("uninitialized", "pre c")), ("c when c", ("clock-mismatch", "c when c"))],
)
def test_a_transition_is_blamed_once_on_its_condition(condition, expected):
    text = f"""
        node main(c: bool) returns (y: int) let
          automaton state A do y = 1; until {condition} then B state B do y = 2; end
        tel
    """
    assert sources.blamed(text) == [expected]


def test_errors_of_the_command_line():
    Path("divide.lus").write_text(DIVIDER)
    assert "divide needs a, b" in said("run", "divide.lus", "--cycles", 1)
    assert "no node other" in said("run", "divide.lus", "--node", "other")


def test_a_pickled_program_keeps_its_notation():
    Path("divide.lus").write_text(DIVIDER)
    instance = pickle.loads(pickle.dumps(lusc.load("divide.lus"))).instantiate(backend="reference")
    with pytest.raises(lusc.Error, match="b has no value") as caught:
        instance.step({"a": 1, "c": False})
    assert not IR_SPELLING.search(str(caught.value))


def test_clocks_are_comments_on_the_source():
    source = (ROOT / "samples/heater.lus").read_text()
    lines = said("clocks", ROOT / "samples/heater.lus", status=0).splitlines()
    assert [line.partition("  -- ")[0].rstrip() for line in lines] == source.splitlines()[7:]
    assert next(line for line in lines if "0.125" in line).endswith("-- base on state Heating")


def test_a_graph_has_the_operators_and_names_of_the_source():
    Path("main.lus").write_text("""
        const hann: f32[400] = [0.5 - 0.5 * cos(f32(i) / 63.7) for i in 0 .. 399];
        node main(x: f32) returns (third: bool; hop: bool when third; size: f32[201] when hop);
        let
          third = periodic("(001)");
          hop = periodic("(0^159 1)");
          size = abs(rfft(hann * (window<<400>>(x when third) when hop)));
        tel
    """)
    drawing = said("graph", "main.lus", status=0)
    for words in ("base on third on hop", "rfft", "hann", "when hop", "f32[201]"):
        assert words in drawing


def test_a_graph_names_enumerations_and_their_cases():
    Path("main.lus").write_text("""
        type mode = enum { Idle, Busy };
        node main(m: mode; all: mode[2]) returns (next, rest: mode);
        let next = merge m (Idle => Busy) (Busy => Idle); rest = Idle; tel
    """)
    drawing = said("graph", "main.lus", status=0)
    assert not re.search(r"\bint\b", drawing)
    assert len(re.findall(r"mode\b", drawing)) == 4 and "mode[2]" in drawing
    assert re.search(r"->.*Busy", drawing)


@pytest.mark.parametrize(
    ("body", "can_declare"),
    [
        ("y = x when c;", True),
        ("y = z;", True),
        ("switch m | Idle do y = x when c; | Busy do y = 0; end;", False),
        ("automaton state A do y = x when c; end;", False),
        ("automaton state A var t: int; do t = x when c; y = 0; end;", False),
    ],
)
def test_only_a_clock_that_can_be_declared_is_advised(body, can_declare):
    (diagnostic,) = sources.checked(f"{HEADER}let {body} tel").diagnostics
    assert ("or declare" in diagnostic.help) == can_declare


def test_current_finds_the_clock_that_a_callee_declares():
    text = """
        node keep(k: bool; x: int) returns (y: int when k); let y = x when k; tel
        node main(c: bool; x: int) returns (y: int); let y = current keep(c, x); tel
    """
    instance = lusc.loads(text, "test.lus").instantiate(backend="reference")
    ticks = [(True, 1), (False, 2), (True, 3)]
    assert [instance.step({"c": c, "x": x})["y"] for c, x in ticks] == [1, 1, 3]


@pytest.mark.parametrize(
    ("body", "until"),
    [
        ("y = current z;", "c is true"),
        ("y = 0 -> current (x when not c) + 1;", "c is false"),
        ("y = current (x when Busy(m));", "m is Busy"),
        ("y = if c then 0 else current z;", "c is true"),
        ("y = if c then current z else 0;", None),
        ("y = merge(c; (current z) when c; 0);", None),
        ("y = merge(c; z; (7 fby y) when not c);", None),
        ("var d: bool; let d = true -> c; y = current (x when d); tel", None),
        ("var d: bool; let d = false fby c; y = current (x when not d); tel", None),
        ('var d: bool; let d = periodic("(10)"); y = current (x when d); tel', None),
        ('var d: bool; let d = periodic("(01)"); y = current (x when d); tel', "d is true"),
        ("var d: bool; let d = true -> c; reset y = current (x when d) every c; tel", "d is true"),
    ],
)
def test_current_warns_where_it_may_have_nothing_to_hold(body, until):
    found = sources.checked(f"{HEADER}let {body} tel").diagnostics
    expected = [f"y is unset until {until}, but is used as an output"] if until else []
    assert [each.message for each in found] == expected


def test_a_local_that_hides_a_carrier_is_told_from_it():
    body = "var c: bool; w: int when c; let c = x > 0; w = z; y = 0; tel"
    [found] = sources.checked(f"{HEADER}let {body} tel").diagnostics
    assert found.message.endswith("two variables are called c")
    assert {label.span.line for label in found.labels if label.message.endswith(" c")} == {3, 4}


def test_a_logical_operator_on_integers_names_the_bitwise_one():
    [found] = sources.checked(f"{HEADER}let y = x xor 3; tel").diagnostics
    assert "`lxor`" in found.help


def test_a_port_of_an_enumeration_is_not_called_an_int():
    instance = sources.program(f"{HEADER}let y = x; tel").instantiate(backend="reference")
    assert instance.interface.inputs[1].type_text == "enum { Idle, Busy }"


@pytest.mark.parametrize("start", ["", "-- Modes.\n", "// Modes.\n\n", "(* Modes. *)"])
def test_standard_input_may_be_lustre(start):
    text = f"{start}{HEADER}let y = x; tel"
    command("check", "-", stdin=text, status=0)
    assert "lus.node @main" in command("opt", stdin=text, status=0).out
