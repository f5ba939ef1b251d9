from tests.programs import checked, only_diagnostic, trace

SPLIT = """
lus.node @split(%a: i32, %b: i32) -> (%now: i32, %late: i32) {
  %zero = arith.constant 0 : i32
  %now = arith.addi %a, %a : i32
  %late = lus.fby %zero %b : i32
  lus.yield(%now : i32, %late : i32)
}
"""


def test_an_output_may_feed_an_input_that_it_does_not_need():
    program = """
lus.node @main(%x: i32) -> (%y: i32) {
  %r:2 = lus.instance @split(%x, %r#0) : (i32, i32) -> (i32, i32)
  lus.yield(%r#1 : i32)
}"""
    assert trace(SPLIT + program, x=[1, 2, 3]) == {"y": [0, 2, 4]}


def test_a_stateless_output_may_reset_its_own_instance():
    program = """
lus.node @main(%x: i32) -> (%y: i32) {
  %four = arith.constant 4 : i32
  %reset = arith.cmpi eq, %r#0, %four : i32
  %r:2 = lus.instance @split(%x, %x) every %reset : (i32, i32) -> (i32, i32)
  lus.yield(%r#1 : i32)
}"""
    assert trace(SPLIT + program, x=[1, 2, 3]) == {"y": [0, 0, 2]}
    assert not checked(SPLIT + program.replace("eq, %r#0", "eq, %r#1")).ok


def steps(diagnostic):
    return [diagnostic.label, *(label.message for label in diagnostic.labels)]


def test_the_shortest_loop_is_walked_into_its_callees():
    program = """
lus.node @main(%x: i32) -> (i32) {
  %far = arith.addi %near, %x : i32
  %farther = arith.addi %far, %x : i32
  %near = arith.addi %farther, %r#0 : i32
  %r:2 = lus.instance @split(%near, %x) : (i32, i32) -> (i32, i32)
  lus.yield(%far : i32)
}"""
    diagnostic = only_diagnostic(SPLIT + program)
    assert steps(diagnostic) == [
        "1. %near needs %r#0",
        "2. %r#0 needs %near, through @split",
        "3. in @split, %now needs %a",
    ]
    assert "lus.fby %initial %r#0" in diagnostic.help


def test_a_loop_through_a_clock():
    program = """
    lus.node @main() -> (i1) {
      %false = arith.constant false
      %t = lus.kperiodic "(01)"
      %c = lus.fby %false %false every %s : i1
      %s = lus.on_clock (base on %c) %t : i1
      lus.yield(%c : i1)
    }"""
    assert only_diagnostic(program).code == "causality"


def test_separate_loops_are_separate_errors():
    program = """
    lus.node @main(%x: i32) -> (i32) {
      %a = arith.addi %a, %x : i32
      %b = arith.addi %b, %a : i32
      lus.yield(%b : i32)
    }"""
    assert [d.span.line for d in checked(program).diagnostics] == [2, 3]


def test_a_constant_reset_needs_the_carrier_of_its_port():
    program = """
    lus.node @hold(%c: i1, %r: i1, %x: i1) -> (i1)
        clock { lus.on_clock ((base, base on %c, base) -> (base)) } {
      %y = lus.fby %x %x every %r : i1
      lus.yield(%y : i1)
    }
    lus.node @main(%x: i1) -> (i1) {
      %true = arith.constant true
      %c = lus.instance @hold(%c, %true, %x) : (i1, i1, i1) -> i1
      lus.yield(%c : i1)
    }"""
    assert steps(only_diagnostic(program)) == [
        "1. %c needs itself, through @hold",
        "2. in @hold, %y is reset on base on %c, so it needs %c",
    ]


def test_a_carrier_on_its_own_clock_is_not_also_a_loop():
    program = """
    lus.node @main() {
      %true = arith.constant true
      %c = lus.fby %true %sampled : i1
      %sampled = lus.when %c %c : i1
      lus.yield()
    }"""
    assert only_diagnostic(program).code == "clock-mismatch"
