"""What each control structure does, on traces that were worked out from its rule."""

from pathlib import Path

import pytest

import lusc
from tests.cli import lusc as command


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(body, locals="", header="(c: bool) returns (y: int)", before="open time;"):
    Path("main.lus").write_text(f"{before}\nnode main{header};\n{locals}\nlet\n{body}\ntel\n")
    return "main.lus"


def run(file, flags, **others):
    program = lusc.load(file)
    assert not program.diagnostics
    inputs = {"c": [flag == "T" for flag in flags], **others}
    return program.instantiate(backend="reference").run(inputs)["y"].values.tolist()


COUNT = "y = 0 fby (y + 1);"


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("until c then B", "until c then A", [0, 1, 2, 9, 9, 0, 1]),
        ("until c then B", "until c continue A", [0, 1, 2, 9, 9, 3, 4]),
        ("unless c then B", "unless c restart A", [0, 1, 9, 9, 0, 1, 2]),
        ("unless c then B", "unless c resume A", [0, 1, 9, 9, 2, 3, 4]),
        ("until c then A", "", [0, 1, 2, 0, 1, 0, 1]),
        ("unless c then B", "until true then A", [0, 1, 9, 0, 9, 0, 1]),
        ("unless after(3) then B", "unless true then A", [0, 1, 9, 0, 1, 2, 9]),
    ],
)
def test_transitions(first, second, expected):
    body = f"automaton state A do {COUNT} {first} state B do y = 9; {second} end;"
    assert run(saved(body), "FFTFTFF") == expected


def test_branches_may_compute_in_different_orders():
    body = "switch c | true do x = 1; y = x + 1; | false do y = 5; x = y - 1; end;"
    assert run(saved(body, "var x: int;"), "TF") == [2, 5]


def test_a_statement_runs_on_the_clock_of_what_it_defines():
    header = "(c: bool; b: bool when c) returns (y: int when c)"
    body = f"automaton state A do {COUNT} until b then A end;"
    assert run(saved(body, header=header), "TFTTFT", b=[False, True, False, False]) == [0, 1, 0, 1]


def test_last_is_reset_where_its_first_value_is_stated():
    assert run(saved("reset last y = 5 every c; y = last y + 1;"), "FFTF") == [6, 7, 6, 7]


@pytest.mark.parametrize(
    "block",
    [
        "var x: int; let x = 2; y = x; tel;",
        "do var x: int; in x = 2; y = x done",
        "switch c | _ do do var x: int; in x = 2; y = x; done; end;",
        "do var x, in, done: int; in in = 2; done = in; x = done; y = x; done;",
    ],
)
def test_a_local_variable_hides_an_outer_one(block):
    assert run(saved(f"x = 1; {block}", "var x: int;"), "T") == [2]


@pytest.mark.parametrize(
    "counter",
    [
        'reset y = 0 fby (y + 1) every periodic("(001)");',
        'y = (restart count every periodic("(001)"))();',
    ],
)
def test_a_condition_without_variables_counts_the_ticks_of_its_branch(counter):
    count = "node count() returns (n: int); let n = 0 fby (n + 1); tel"
    file = saved(f"switch c | true do {counter} | false do y = 9; end;", before=count)
    assert run(file, "TFFTFTT") == [0, 9, 9, 1, 9, 0, 1]


def test_a_property_holds_only_on_the_ticks_of_its_branch():
    file = saved('switch c | true do y = 1; check "never" false; | false do y = 0; end;')
    assert run(file, "FF") == [0, 0]
    with pytest.raises(lusc.Error, match="never"):
        run(file, "FT")


def test_an_idle_branch_or_a_later_condition_cannot_fault():
    body = """automaton
      state A do y = 0; unless n <> 0 then B
      state B do y = 1; until n = 0 then A | 6 / n = 1 then A
      state C do y = 6 / n;
    end;"""
    file = saved(body, header="(c: bool; n: int) returns (y: int)")
    assert run(file, "FFFF", n=[0, 2, 0, 0]) == [0, 1, 1, 0]


def test_the_work_of_a_state_is_on_its_own_clock():
    header = "(c: bool; x: f32[50]) returns (y: f32)"
    body = "automaton state Rest do y = 0.0; until c then Work state Work do y = x @ x; end;"
    report = command("compile", saved(body, header=header), "-o", "out", status=0)
    rows = [line.split() for line in (report.out + report.err).splitlines()]
    products = {" ".join(row[:-2]): row[-2] for row in rows if row[:1] == ["base"]}
    assert products["base on state Work"] == "50" and products["base"] == "0"


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("after(3)", "FFTTTT"),
        ("after(0)", "TTTTTT"),
        ("within(2, c)", "FTTFTT"),
        ("within(1, c)", "FTFFTF"),
        ("within(0, c)", "FFFFFF"),
    ],
)
def test_timers(call, expected):
    file = saved(f"y = {call};", header="(c: bool) returns (y: bool)")
    assert run(file, "FTFFTF") == [flag == "T" for flag in expected]


@pytest.mark.parametrize(
    ("body", "message", "blamed"),
    [
        ("switch c | true do y = 1; end;", "no case for false", "switch"),
        ("switch 3 | true do y = 1; end;", "a bool or an enumeration", "3"),
        ("switch c | true do y = 1; | false do end;", "no equation in the branch false", "false"),
        ("y = 0; switch c | true do y = 1; | _ do y = 2; end;", "defined twice", "y"),
        ("y = 0; switch c | _ do c = true; end;", "is an input", "c"),
        ("automaton state A do y = 1; until c then Z end;", "no state Z", "Z"),
        ("automaton initially Z state A do y = 1; end;", "no state Z", "Z"),
        ("automaton state A do y = 1; state A do y = 2; end;", "A is defined twice", "A"),
        ("automaton state A do y = 1; until y then A end;", "a condition is bool", "y"),
        ("automaton state A var t: bool; do t = c; y = 1; unless t then A end;", "no var", "t"),
        ("automaton state A var t: bool; do y = 1; end;", "t has no equation", "t"),
        ("y = last y;", "no value on the first tick", "last y"),
        ("last y = 0; last y = 1; y = 2;", "defined twice", "y"),
        ("switch c | _ do last y = 0; y = 1; end;", "in a branch", "y"),
        ("last y = 0; y = 1; var y: int; let y = last y; tel;", "first tick", "last y"),
        ("reset y = 1 every 2;", "is bool", "2"),
    ],
)
def test_a_mistake_gives_one_error_at_its_place(body, message, blamed):
    with pytest.raises(lusc.Error) as caught:
        lusc.load(saved(body))
    (diagnostic,) = caught.value.diagnostics
    span = diagnostic.span
    assert message in diagnostic.message
    assert span.text[span.column - 1 :][: span.length] == blamed


def test_nesting_past_the_limit_is_refused():
    body = "switch c | _ do " * 200 + "y = 1;" + " end;" * 200
    with pytest.raises(lusc.Error, match="nested more than"):
        lusc.load(saved(body))
