"""The shape of step functions, and that they compute what the interpreter does."""

import os
import subprocess
import sys

import pytest

import lusc
from lus.analysis.symbols import callee_of, symbols_of
from lus.base import tags
from lus.text.printer import to_text
from lusc import pipeline
from lusc.universe import PASSES
from tests.programs import checked, lowered, lowered_text, trace
from tests.support import ROOT

BACKENDS = ["reference", "native"]


def guards(text):
    step = symbols_of(lowered(text))["main_step"]
    return [
        op.attributes[tags.CLOCK].data[0].data for op in step.walk() if tags.CLOCK in op.attributes
    ]


def test_interleaved_equations_share_one_guard_for_each_carrier():
    lines = []
    for n in range(4):
        for carrier in ("%c", "not %c", "%d"):
            name = f"%v{len(lines)}"
            lines += [
                f"{name} = lus.when {carrier} %x : f32",
                f"{name}.n = lus.fby {name} {name} : f32",
            ]
        lines.append(f"%base{n} = arith.negf %x : f32")
    program = "\n".join(["lus.node @main(%c: i1, %d: i1, %x: f32) {", *lines, "lus.yield() }"])
    assert sorted(guards(program)) == ["base on %c", "base on %d"]


def test_a_guard_waits_for_what_the_rest_of_it_needs():
    program = """
    lus.node @main(%c: i1, %d: i1, %x: f32) -> (f32) {
      %xc = lus.when %c %x : f32
      %early = arith.negf %xc : f32
      %xd = lus.when %d %x : f32
      %held = lus.current %d %x %xd : f32
      %hc = lus.when %c %held : f32
      %late = arith.addf %early, %hc : f32
      lus.yield(%late : f32)
    }"""
    assert guards(program) == ["base on %d", "base on %c"]


DELAY = """
lus.node @delay(%x: i32) -> (i32) {
  %zero = arith.constant 0 : i32
  %y = lus.fby %zero %x : i32
  lus.yield(%y : i32)
}
lus.node @wrap(%x: i32) -> (i32) {
  %y = lus.instance @delay(%x) : (i32) -> i32
  lus.yield(%y : i32)
}
"""


def test_only_instances_on_a_loop_are_inlined():
    program = """
lus.node @main(%x: i32) -> (%y: i32) {
  %sum = arith.addi %old, %x : i32
  %old = lus.instance @wrap(%sum) : (i32) -> i32
  %y = lus.instance @wrap(%sum) : (i32) -> i32
  lus.yield(%y : i32)
}"""
    step = symbols_of(lowered(DELAY + program))["main_step"]
    assert [callee_of(op) for op in step.walk() if callee_of(op)] == ["wrap_step"]
    assert trace(DELAY + program, "native", x=[1, 2, 3]) == {"y": [0, 1, 3]}


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_reset_in_the_other_branch_is_not_lost(backend):
    program = """
    lus.node @main(%c: i1, %r: i1) -> (%n: i32)
        clock { lus.on_clock ((base, base on not %c) -> (base on %c)) } {
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      %n = lus.fby %zero %next every %r : i32
      %next = arith.addi %n, %one : i32
      lus.yield(%n : i32)
    }"""
    c, r = [True, True, False, True, False, True], [None, None, False, None, True, None]
    assert trace(program, backend, c=c, r=r) == {"n": [0, 1, None, 2, None, 0]}


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    ("word", "digits"),
    [
        ("(0)", "0000"),
        ("(1)", "1111"),
        ("10(0^2 1^2)", "1000110011"),
        ("110(1010011 0^3)", "110" + "1010011000" * 3),
    ],
)
def test_periodic_words(backend, word, digits):
    program = f'lus.node @main() -> (%c: i1) {{ %c = lus.kperiodic "{word}"\nlus.yield(%c : i1) }}'
    assert trace(program, backend, cycles=len(digits)) == {"c": [d == "1" for d in digits]}


@pytest.mark.parametrize("backend", BACKENDS)
def test_an_external_node_is_reset_once_a_reset_even_when_idle(backend):
    program = """
    lus.node @device(%x: i32) -> (i32)
    lus.node @driver(%x: i32) -> () {
      %unused = lus.instance @device(%x) : (i32) -> i32
      lus.yield()
    }
    lus.node @main(%c: i1, %r: i1, %x: i32) -> (%y: i32) {
      %s = lus.when %c %x : i32
      lus.instance @driver(%s) every %r : (i32) -> ()
      lus.yield(%x : i32)
    }"""
    calls = []
    device = {
        "device_reset": lambda state: calls.append("reset"),
        "device_step": lambda state, x: calls.append(int(x)) or x,
    }
    c, r = [True, False, True, True], [False, True, False, True]
    trace(program, backend, externals=device, c=c, r=r, x=[1, 2, 3, 4])
    assert calls == ["reset", 1, "reset", 3, "reset", 4]


def test_inlined_ir_keeps_its_clocks_when_it_is_read_again():
    module = checked("""
    lus.node @ticker() -> (i1, i32) {
      %t = lus.kperiodic "(01)"
      %k = arith.constant 7 : i32
      lus.yield(%t : i1, %k : i32)
    }
    lus.node @main(%c: i1) -> (%t: i1, %k: i32) {
      %r:2 = lus.instance inline @ticker() : () -> (i1, i32)
      %pin = lus.on_clock (base on %c) %r#1 : i32
      lus.yield(%r#0 : i1, %r#1 : i32)
    }""").require()
    PASSES["lus-inline"]().apply(None, module)
    text = to_text(module)
    assert "lus.instance" not in text
    assert trace(text, c=[True, False, True]) == {"t": [False, None, True], "k": [7, None, 7]}


def test_a_function_named_like_a_step_function_is_kept_apart():
    program = """
    func.func @main_step(%x: i32) -> i32 {
      %y = arith.muli %x, %x : i32
      func.return %y : i32
    }
    lus.node @main(%x: i32) -> (%y: i32) {
      %y = func.call @main_step(%x) : (i32) -> i32
      lus.yield(%y : i32)
    }"""
    assert trace(program, "native", x=[3]) == {"y": [9]}
    with pytest.raises(lusc.Error, match="also the name"):
        lowered_text("func.func private @main_init()\nlus.node @main() { lus.yield() }")


def test_lowering_leaves_the_checked_module_alone():
    module = checked(DELAY).require()
    before = to_text(module)
    pipeline.lower(module)
    assert to_text(module) == before


def test_the_same_source_gives_the_same_text():
    command = [sys.executable, "-m", "lusc", "lower", ROOT / "samples" / "speech_gate.lus"]
    texts = {
        subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in ("1", "2")
    }
    assert len(texts) == 1


def test_a_long_chain_in_reverse_needs_no_recursion():
    count = 3 * sys.getrecursionlimit()
    lines = [f"%v{n + 1} = arith.addi %v{n}, %v0 : i32" for n in reversed(range(count))]
    program = "\n".join(
        ["lus.node @main(%v0: i32) -> (%y: i32) {", *lines, f"lus.yield(%v{count} : i32) }}"]
    )
    assert "@main_step" in lowered_text(program)
    assert trace(program, v0=[2]) == {"y": [2 * (count + 1)]}


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("inline", ["", "inline"])
def test_a_constant_reset_fires_only_on_the_clock_of_its_port(backend, inline):
    program = f"""
    lus.node @count(%c: i1, %r: i1) -> (i32)
        clock {{ lus.on_clock ((base, base on %c) -> (base)) }} {{
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      %n = lus.fby %zero %next every %r : i32
      %next = arith.addi %n, %one : i32
      lus.yield(%n : i32)
    }}
    lus.node @main(%c: i1) -> (%n: i32) {{
      %true = arith.constant true
      %n = lus.instance {inline} @count(%c, %true) : (i1, i1) -> i32
      lus.yield(%n : i32)
    }}"""
    assert trace(program, backend, c=[False, False, True, False, False]) == {"n": [0, 1, 0, 1, 2]}
