"""What checks, but cannot run, is refused at its op before anything runs."""

import pytest

import lusc
from lusc.transforms.watching import watch
from tests.programs import checked, trace


@pytest.mark.parametrize(
    ("equations", "code", "line"),
    [
        ('%y = "acme.op"(%x) : (i32) -> i32', "unsupported", 6),
        ("%n = arith.trunci %x : i32 to i4\n%y = arith.extsi %n : i4 to i32", "unsupported", 6),
        (f"%t = tensor.splat %x : tensor<{'1x' * 33}i32>\n%y = arith.addi %x, %x : i32", "limit", 6),
        ("%y = func.call @again(%x) : (i32) -> i32", "recursion", 2),
        ("%z = arith.constant 0 : i32\n%q = arith.divsi %z, %z : i32\n%y = arith.addi %x, %q : i32", "fault", 7),
    ],
)  # fmt: skip
@pytest.mark.parametrize("backend", ["reference", "native"])
def test_refusals(equations, code, line, backend):
    program = lusc.loads(f"""func.func @again(%x: i32) -> i32 {{
      %y = func.call @again(%x) : (i32) -> i32
      func.return %y : i32
    }}
    lus.node @main(%x: i32) -> (i32) {{
      {equations}
      lus.yield(%y : i32)
    }}""")
    with pytest.raises(lusc.Error) as refusal:
        program.instantiate(backend=backend)
    assert [(d.code, d.span.line) for d in refusal.value.diagnostics] == [(code, line)]


@pytest.mark.parametrize("backend", ["reference", "native"])
def test_a_sampled_constant_is_not_static_and_so_is_guarded(backend):
    program = """
    lus.node @main(%c: i1) -> (%y: i32) {
      %zero = arith.constant 0 : i32
      %s = lus.when %c %zero : i32
      %y = arith.divsi %zero, %s : i32
      lus.yield(%y : i32)
    }"""
    assert trace(program, backend, c=[False, False]) == {"y": [None, None]}


def test_watching_keeps_the_clock_of_a_static_output():
    program = checked("""
    lus.node @main(%c: i1) -> (%k: i32) clock { lus.on_clock ((base) -> (base on %c)) } {
      %k = arith.constant 7 : i32
      %tick = lus.kperiodic "(01)"
      %inner = lus.when %tick %c : i1
      lus.yield(%k : i32)
    }""")
    signature = watch(program, "main", ["%inner"]).signatures["main"]
    assert signature.output_labels == ("k", "inner")
    assert [signature.text(clock) for clock in signature.outputs] == ["base on %c", "base on %tick"]
