import io

import pytest
from rich.text import Text

from lus.diagnostics import Code, Diagnostic, Label, Severity, Span
from lusc.views.diagnostics import render, show, tally


def span(text, word, line=1, file="a.mlir"):
    return Span(file, line, text.index(word) + 1, len(word), text)


def lines(at, label="", **rest):
    return render([Diagnostic(Code.TYPE, "wrong", at, label, **rest)]).splitlines()


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_labels_notes_and_help():
    when, add = "  %wet = lus.when %on %x : f32", "  %sum = arith.addf %wet, %dry : f32"
    diagnostic = Diagnostic(
        Code.CLOCK_MISMATCH,
        "they differ",
        span(add, "%wet", 10, "mixer.mlir"),
        "on base on %on",
        labels=(
            Label(span(add, "%dry", 10, "mixer.mlir"), "on base"),
            Label(span(when, "lus.when %on", 5, "mixer.mlir"), "sampled here"),
        ),
        notes=("one\ntwo",),
        help="sample %dry",
    )
    assert render([diagnostic]).splitlines() == [
        "error[clock-mismatch]: they differ",
        "   ┌─ mixer.mlir:10:21",
        " 5 │   %wet = lus.when %on %x : f32",
        "   │          ──────────── sampled here",
        "10 │   %sum = arith.addf %wet, %dry : f32",
        "   │                     ^^^^  ──── on base",
        "   │                     on base on %on",
        "   = one",
        "     two",
        "   = help: sample %dry",
    ]


def test_messages_that_wait_hang_by_a_line():
    text = "aa bb cc"
    labels = (Label(span(text, "bb"), "second"), Label(span(text, "cc"), "third"))
    assert lines(span(text, "aa"), "first", labels=labels)[3:] == [
        "  │ ^^ ── ── third",
        "  │ │  second",
        "  │ first",
    ]


def test_two_labels_on_one_word_both_show():
    at = span("aa", "aa")
    assert lines(at, "first", labels=(Label(at, "second"),))[3:] == ["  │ ^^ first", "  │ second"]


def test_a_label_in_another_file_gets_its_own_excerpt():
    label = Label(span("callee", "callee", 7, "lib/b.mlir"), "defined here")
    assert lines(span("caller", "caller"), labels=(label,))[4:] == [
        "  ┌─ lib/b.mlir:7:1",
        "7 │ callee",
        "  │ ────── defined here",
    ]


@pytest.mark.parametrize(
    ("before", "shown", "cells"),
    [
        ("\t\t", " " * 8, 8),
        ("声音 ", "声音 ", 5),
        ("e\u0301 ", "e\u0301 ", 2),
        ("\x1b[2J", "\\x1b[2J", 7),
        ("\u202e\x00\u2028", "\\u202e\\x00\\u2028", 16),
        ("\udcff", "\\udcff", 6),
    ],
    ids=["tabs", "wide", "combining", "escape", "invisible", "undecodable"],
)
def test_the_underline_stays_under_its_word(before, shown, cells):
    assert lines(span(before + "%bad", "%bad"))[2:] == [
        f"1 │ {shown}%bad",
        f"  │ {' ' * cells}^^^^",
    ]


def test_a_very_long_line_keeps_what_is_near_its_marks():
    text = "%w = " + "1, " * 50_000 + "oops" + ", 2" * 50_000
    source, strokes, hanging = lines(
        span(text, "oops"), "this", labels=(Label(span(text, "%w"), "w"),)
    )[2:]
    assert len(source) < 140 and source.count("…") == 2
    assert source.index("oops") == strokes.index("^^^^ this")
    assert source.index("%w") == hanging.index("w")


def test_a_mark_past_the_end_of_the_line():
    assert lines(Span("a.mlir", 1, 4, 1, "abc"))[2:] == ["1 │ abc", "  │    ^"]


def test_places_without_source():
    assert lines(None) == ["error[type]: wrong"]
    assert lines(Span("x.csv", 3), "this row")[1:] == ["  ┌─ x.csv:3", "  │ this row"]


MARKUP = "[bold]:smile:[/red] \\[x]"
STYLED = [Diagnostic(Code.TYPE, MARKUP, span(MARKUP, "smile", file=MARKUP), MARKUP, help=MARKUP)]


def test_a_terminal_gets_the_same_text_in_colour(monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "20")
    show(STYLED, terminal := Terminal())
    assert "\x1b[" in terminal.getvalue()
    assert Text.from_ansi(terminal.getvalue()).plain.rstrip() == render(STYLED).rstrip()
    assert render(STYLED).count(MARKUP) == 5


def test_no_color_and_pipes_get_plain_text(monkeypatch):
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    show(STYLED, pipe := io.StringIO())
    monkeypatch.setenv("NO_COLOR", "1")
    show(STYLED, terminal := Terminal())
    assert pipe.getvalue() == terminal.getvalue() == render(STYLED)


def test_tally():
    warning = Diagnostic(Code.UNINITIALIZED, "", severity=Severity.WARNING)
    assert tally([]) == "no errors"
    assert tally([warning, *STYLED, *STYLED]) == "2 errors, 1 warning"
