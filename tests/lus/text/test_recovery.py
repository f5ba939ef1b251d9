"""One run reports every independent error, and none that follows from another."""

import pytest

from tests.programs import only_diagnostic, verdict


def node(*lines):
    """`lines` start on line 2."""
    return "\n".join(["lus.node @main(%c: i1, %x: i32) -> (i32) {", *lines, "lus.yield(%y : i32)}"])


def test_errors_of_every_stage_come_in_source_order():
    program = node(
        "%s = lus.when %c %x : i32",
        "%a = arith.addi %s, %x : i32",
        "%b = lus.fby %x, %x : i32",
        "%d = arith.addi %b, %typo : i32",
        "%e = arith.addf %x, %x : f32",
        "%y = arith.addi %y, %d : i32",
    )
    assert verdict(program) == [
        ("clock-mismatch", 3),
        ("syntax", 4),
        ("undefined", 5),
        ("type", 6),
        ("causality", 7),
    ]


@pytest.mark.parametrize(
    ("lines", "code", "line"),
    [
        (["%y = arith.addi %x, %x"], "syntax", 2),
        (["%y = arith.addi %x, %x : i64"], "type", 2),
        (["%y = arith.addi %z, %z : i32", "%w = arith.addi %z, %x : i32"], "undefined", 2),
        (["%y = lus.instance @f(%x : (i32) -> i32"], "syntax", 2),
        (["%y = arith.addi %x, %x : i32", "%y = arith.muli %x, %x : i32"], "syntax", 3),
        (["%y = scf.if %c -> i32 {", "scf.yield %x", "} else {", "scf.yield %x : i32", "}"], "syntax", 3),
        (["%y = scf.if %c -> i32 {", "%p = lus.pre %x : i32", "scf.yield %p : i32", "} else {", "scf.yield %x : i32", "}"], "syntax", 3),
        (["%y = scf.if %c -> i32 {", "%a = arith.addi %b, %x : i32", "%b = arith.addi %x, %x : i32", "scf.yield %a : i32", "} else {", "scf.yield %x : i32", "}"], "undefined", 3),
        (["%y = arith.addi %x, %x#1 : i32"], "undefined", 2),
        (["%y = arith.addi %x, ` : i32"], "syntax", 2),
    ],
)  # fmt: skip
def test_one_mistake_is_one_error(lines, code, line):
    assert verdict(node(*lines)) == [(code, line)]


def test_a_node_that_cannot_be_read_is_not_also_undefined():
    program = "lus.node @f(%x i32) -> (i32) {\nlus.yield(%x : i32)\n}\n"
    assert verdict(program + node("%y = lus.instance @f(%x) : (i32) -> i32")) == [("syntax", 1)]


def test_a_missing_brace_is_blamed_on_its_node():
    program = "lus.node @f(%x: i32) -> (i32) {\nlus.yield(%x : i32)\n"
    assert verdict(program + node("%y = lus.instance @f(%x) : (i32) -> i32")) == [("syntax", 1)]


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("%y = addi %x, %x : i32", "`arith.addi`"),
        ("%y = std.addi %x, %x : i32", "`arith.addi`"),
        ("%y = arith.add %x, %x : i32", "`arith.addi`"),
        ("%y = fby %x %x : i32", "`lus.fby`"),
        ("%y = lus.wehn %c %x : i32", "`lus.when`"),
        ("%y = lus.fby %x, %x : i32", "lus.fby %init %x"),
        ("%y = acme.twice %x : i32", "generic form"),
        ("%y = arith.addi %x, %X : i32", "`%x`"),
        ("%y = lus.instance @mian(%x) : (i32) -> i32", "`@main`"),
        ('%y = lus.composite "sigmod"(%x) : (i32) -> i32', '`"sigmoid"`'),
        ("%t = tensor.from_elements %c : tensor<i1>\n%y = lus.when %t %x : i32", "tensor.extract %t[]"),
    ],
)  # fmt: skip
def test_a_near_miss_says_what_to_write(line, advice):
    assert advice in only_diagnostic(node(line)).help


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("lus.node private @f(%x: f32) -> f32", "no visibility"),
        ("lus.node @f(f32, i1) -> f32", "needs a name"),
        ("lus.node @f() attributes {state_bytes = 4} clock { lus.on_clock (() -> ()) }", "before any attributes"),
    ],
)  # fmt: skip
def test_a_header_written_like_a_functions(header, message):
    assert message in only_diagnostic(header).message
