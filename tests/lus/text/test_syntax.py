"""The dialect's custom and generic forms."""

import subprocess

import pytest

from lus.analysis.symbols import nodes_of
from lus.text.printer import to_text
from lusc import pipeline
from tests.programs import checked, trace
from tests.support import tool

EVERY_OP = """\
builtin.module {
  func.func @twice(%x: f32) -> f32 {
    %0 = arith.addf %x, %x : f32
    func.return %0 : f32
  }
  lus.node @outside(%x: f32, %c: i1) -> (%y: f32) clock { lus.on_clock ((base, base) -> (base on not %c)) } attributes {state_bytes = 8 : i64}
  lus.node @main(%x_1: f32, %0: i1, %x: f32) -> (%y: f32, %tick: i1) clock { lus.on_clock ((base, base, base on %0) -> (base on %tick, base)) } {
    %tick = lus.kperiodic "1(0^3 1)" every %0
    %a = lus.fby %x_1 %b every %0, %tick : f32
    %p = lus.pre %x_1 : f32
    %b = lus.arrow %x_1 %p every %0 : f32
    %held = lus.current %0 %a %x : f32
    %o = lus.instance @outside(%held, %0) every %tick : (f32, i1) -> f32
    %pinned = lus.on_clock (base on not %0) %o : f32
    %m = lus.merge %0 %x %pinned : f32
    %init = tensor.splat %x_1 : tensor<4xf32>
    %w = lus.window %init %m : (tensor<4xf32>, f32) -> tensor<4xf32>
    %d = lus.composite "dot"(%w, %w) {spec = "k,k->"} : (tensor<4xf32>, tensor<4xf32>) -> f32
    %t = lus.composite "acme.twice"(%d) decomposition @twice {version = 1 : i64} : (f32) -> f32
    %7 = func.call @twice(%t) : (f32) -> f32
    %y = lus.when %tick %7 : f32
    lus.yield(%y : f32, %tick : i1)
  }
}
"""


def signatures(text):
    result = checked(text)
    assert result.diagnostics == []
    return {n: [s.text(c) for c in s.inputs + s.outputs] for n, s in result.signatures.items()}


def test_custom_form_comes_back_with_its_names():
    assert to_text(pipeline.parse_text(EVERY_OP)) == EVERY_OP


def test_generic_form_comes_back():
    generic = to_text(pipeline.parse_text(EVERY_OP), generic=True)
    assert "#lus.clock<base on output 1>" in generic
    assert to_text(pipeline.parse_text(generic)) == EVERY_OP


def test_a_renamed_node_keeps_its_clocks_through_mlir_opt():
    module = pipeline.parse_text(EVERY_OP)
    main = nodes_of(module)["main"]
    for n, value in enumerate([*main.inputs, *(r for op in main.block.ops for r in op.results)]):
        value.name_hint = f"renamed{n}"
    generic = to_text(module, generic=True).replace('"main"', '"other"')
    command = [tool("mlir-opt-22"), "--allow-unregistered-dialect", "--mlir-print-op-generic"]
    back = subprocess.run(command, input=generic, text=True, capture_output=True, check=True)
    assert "renamed" not in back.stdout
    assert signatures(back.stdout) == {
        "outside": ["base", "base", "base on not %c"],
        "other": ["base", "base", "base on %0", "base on %tick", "base"],
    }


def test_a_renamed_input_keeps_its_label():
    module = pipeline.parse_text(EVERY_OP)
    nodes_of(module)["main"].inputs[1].name_hint = "tick"
    assert signatures(to_text(module)) == signatures(EVERY_OP)


@pytest.mark.parametrize("outer_first", [True, False])
def test_a_region_hides_the_nodes_value_wherever_that_is(outer_first):
    outer = "%v = arith.muli %x, %x : i32"
    program = f"""
    lus.node @main(%c: i1, %x: i32) -> (%y: i32) {{
      {outer if outer_first else ""}
      %y = scf.if %c -> i32 {{
        %v = arith.addi %x, %x : i32
        scf.yield %v : i32
      }} else {{
        scf.yield %v : i32
      }}
      {"" if outer_first else outer}
      lus.yield(%y : i32)
    }}"""
    assert trace(program, c=[True, False], x=[5, 5]) == {"y": [10, 25]}


def test_unknown_ops_and_types_are_carried_through():
    text = to_text(
        pipeline.lower(
            checked("""
            lus.node @main(%c: i1, %x: !acme.blob) -> (!acme.blob) {
              %s = lus.when %c %x : !acme.blob
              %d = lus.fby %s %y : !acme.blob
              %y = "acme.mix"(%s, %d) {mode = #acme.mode<fast>} : (!acme.blob, !acme.blob) -> !acme.blob
              lus.yield(%y : !acme.blob)
            }""").require()
        )
    )
    assert '"acme.mix"' in text and "#acme.mode<fast>" in text
    command = [tool("mlir-opt-22"), "--allow-unregistered-dialect"]
    subprocess.run(command, input=text, text=True, capture_output=True, check=True)
