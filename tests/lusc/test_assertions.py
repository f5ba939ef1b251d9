"""Assumptions and checks stop a run, and are in generated C only when asked for."""

import pytest

import lusc
from tests import cli

GUARDED = """
lus.node @steady(%x: i32) -> (%ok: i1) {
  %last = lus.delay 50 %x %x : i32
  %ok = arith.cmpi sle, %x, %last : i32
  lus.yield(%ok : i1)
}

lus.node @main(%d: i32) -> (%y: i32) {
  %zero = arith.constant 0 : i32
  %sixty = arith.constant 60 : i32
  %y = arith.divsi %sixty, %d : i32
  %is_large = arith.cmpi sgt, %d, %zero : i32
  %large = lus.when %is_large %y : i32
  %is_steady = lus.instance @steady(%large) : (i32) -> (i1)
  lus.check "never */ rises" %is_steady
  lus.check "large" %is_large
  %is_safe = arith.cmpi ne, %d, %zero : i32
  lus.assume "no zero" %is_safe
  lus.yield(%y : i32)
}
"""

SMOOTH = """
lus.node @main(%x: f32) -> (%y: f32) {
  %zero = arith.constant 0.0 : f32
  %last = lus.fby %zero %y : f32
  %y = arith.addf %last, %x : f32
  %ok = arith.cmpf oge, %y, %zero : f32
  lus.check "positive" %ok
  lus.yield(%y : f32)
}
"""


@pytest.mark.parametrize("backend", ["reference", "native"])
def test_the_first_failure_is_raised_and_an_assumption_comes_before_all_else(backend):
    instance = lusc.loads(GUARDED).instantiate(backend=backend)
    failures = {0: 'assumption "no zero" is broken', -1: '"large" fails', 1: 'rises" fails'}
    for last, message in failures.items():
        instance.reset()
        with pytest.raises(lusc.Fault, match=message) as caught:
            instance.run({"d": [2, 3, last, 0]})
        assert caught.value.cycle == 2
        assert caught.value.outputs[0].values.tolist() == [30, 20]


def test_a_long_trace_stops_in_the_very_cycle():
    with pytest.raises(lusc.Fault) as caught:
        lusc.loads(SMOOTH).instantiate(backend="native").run({"x": [1] * 777 + [-999] * 999})
    assert caught.value.cycle == 777


def test_c_has_neither_them_nor_their_state_unless_asked(tmp_path):
    program = lusc.loads(GUARDED)
    plain, checked = program.compile(), program.compile(checks=True)
    assert plain.ram_bytes < 50 * 4 <= checked.ram_bytes
    assert "no zero" not in plain.source
    (tmp_path / "a.mlir").write_text(GUARDED)
    cli.lusc("compile", tmp_path / "a.mlir", "--checks", "-o", tmp_path, status=0)
    assert "no zero" in (tmp_path / "main.c").read_text()


def test_an_external_that_only_a_check_reads_is_still_called():
    source = (
        lusc.loads("""
    func.func private @probe() -> i1
    lus.node @main() -> () {
      %ok = func.call @probe() : () -> i1
      lus.check "ok" %ok
      lus.yield()
    }""")
        .compile()
        .source
    )
    assert "probe()" in source
