import random

import pytest

from lus.text.printer import to_text
from tests.programs import checked, only_diagnostic, verdict


def signature(text, name="main"):
    found = checked(text).signatures[name]
    return [found.text(clock) for clock in found.inputs + found.outputs]


def test_a_carrier_that_is_input_and_output_is_named_as_the_input():
    program = """
    lus.node @main(%c: i1, %x: f32) -> (%again: i1, %y: f32) {
      %y = lus.when %c %x : f32
      lus.yield(%c : i1, %y : f32)
    }"""
    assert signature(program) == ["base", "base", "base", "base on %c"]


@pytest.mark.parametrize(
    ("source", "is_static"),
    [
        ("func.call @pure(%one) : (f32) -> f32", True),
        ('lus.composite "sigmoid"(%one) : (f32) -> f32', True),
        ("func.call @calls_out(%one) : (f32) -> f32", False),
        ('lus.composite "f"(%one) decomposition @calls_out : (f32) -> f32', False),
        ('"acme.noise"() : () -> f32', False),
        ('"func.call_indirect"(%one) : (f32) -> f32', False),
        ("lus.fby %one %one : f32", False),
    ],
)
def test_only_a_static_value_serves_two_clocks(source, is_static):
    program = f"""
    func.func private @outside(f32) -> f32
    func.func @calls_out(%x: f32) -> f32 {{
      %y = func.call @outside(%x) : (f32) -> f32
      func.return %y : f32
    }}
    func.func @pure(%x: f32) -> f32 {{
      func.return %x : f32
    }}
    lus.node @main(%c: i1) -> (f32) {{
      %y = lus.merge %c %k %k : f32
      %k = {source}
      %one = arith.constant 1.0 : f32
      lus.yield(%y : f32)
    }}"""
    assert verdict(program) == ([] if is_static else [("clock-mismatch", 10)])


def test_a_static_carrier_escapes_even_as_an_output():
    program = """
    lus.node @main(%x: f32) -> (i1, f32) {
      %true = arith.constant true
      %y = lus.when %true %x : f32
      lus.yield(%true : i1, %y : f32)
    }"""
    assert verdict(program) == [("clock-escape", 4)]
    assert checked(program).ok


def test_an_input_may_not_need_an_output():
    program = """
    lus.node @main(%x: f32) -> (i1, f32) {
      %c = lus.kperiodic "(01)"
      %zero = arith.constant 0.0 : f32
      %y = lus.current %c %zero %x : f32
      lus.yield(%c : i1, %y : f32)
    }"""
    assert verdict(program) == [("clock-escape", 1)]
    assert not checked(program).ok


@pytest.mark.parametrize("seed", range(6))
def test_a_clash_is_blamed_on_its_use_in_any_order(seed):
    equations = [
        "%wet = lus.when %c %x : f32",
        "%late = lus.fby %wet %wet : f32",
        "%sum = arith.addf %late, %x : f32",
        "%a = arith.mulf %sum, %x : f32",
        "%b = arith.mulf %sum, %wet : f32",
    ]
    random.Random(seed).shuffle(equations)
    program = "\n".join(["lus.node @main(%c: i1, %x: f32) {", *equations, "lus.yield() }"])
    diagnostic = only_diagnostic(program)
    assert diagnostic.span.text.startswith("%sum")
    assert diagnostic.notes == ("when %c is false, %x is present and %late is not",)


def test_clocked_ir_that_was_edited_wrongly_is_refused():
    text = to_text(
        checked("""
        lus.node @main(%c: i1, %x: f32) -> (f32) {
          %s = lus.when %c %x : f32
          %y = arith.negf %s : f32
          lus.yield(%y : f32)
        }""").require()
    )
    assert verdict(text) == []
    assert verdict(text.replace("lus.on = 1", "lus.on = 0")) == [("clock-mismatch", 5)]
    assert verdict(text.replace("lus.on = 1", "lus.on = 9")) == [("syntax", 5)]


UNSET_USES = {
    "%y = arith.addi %p, %x : i32": "an output",
    "%y = lus.arrow %p %x : i32": "an output",
    "%y = lus.fby %p %x : i32": "an output",
    "%y = lus.arrow %x %p : i32": None,
    "%y = lus.fby %x %p : i32": "the delayed operand of lus.fby",
    "%q = arith.divsi %p, %x : i32\n%y = lus.arrow %x %q : i32": None,
    "%q = arith.divsi %x, %p : i32\n%y = lus.arrow %x %q : i32": "an integer divisor",
    "%q = func.call @divide(%p, %x) : (i32, i32) -> i32\n%y = lus.arrow %x %q : i32": None,
    "%q = func.call @divide(%x, %p) : (i32, i32) -> i32\n%y = lus.arrow %x %q : i32": "an integer divisor",
    "%q = func.call @outside(%p) : (i32) -> i32\n%y = lus.arrow %x %q : i32": "an operand of the external @outside",
    "%c = arith.cmpi eq, %p, %x : i32\n%y = lus.fby %x %x every %c : i32": "a reset",
    "%i = arith.index_cast %p : i32 to index\n%t = tensor.splat %x : tensor<2xi32>\n"
    "%q = tensor.extract %t[%i] : tensor<2xi32>\n%y = lus.arrow %x %q : i32": "an index",
    "%c = arith.cmpi eq, %x, %x : i32\n%q = scf.if %c -> i32 {\n%n = arith.muli %p, %p : i32\n"
    "%r = arith.remsi %x, %n : i32\nscf.yield %r : i32\n} else {\nscf.yield %x : i32\n}\n"
    "%y = lus.arrow %x %q : i32": "an integer divisor",
}


@pytest.mark.parametrize(("equations", "role"), UNSET_USES.items())
def test_where_an_unset_value_may_go(equations, role):
    program = f"""
func.func private @outside(i32) -> i32
func.func @divide(%a: i32, %b: i32) -> i32 {{
  %q = arith.divsi %a, %b : i32
  func.return %q : i32
}}
lus.node @main(%x: i32) -> (i32) {{
  %p = lus.pre %x : i32
  {equations}
  lus.yield(%y : i32)
}}"""
    found = [d.message.partition("used as ")[2] for d in checked(program).diagnostics]
    assert found == ([role] if role else [])
