"""A `tensor.empty` is zero where it may be read, and stays free where it is surely written."""

import numpy as np
import pytest

import lusc
from lusc import pipeline
from tests.lusc.codegen.rig import assert_agrees, node

ROW = "tensor<4xf32>"


def filled(stop, element="%x"):
    return f"""%start = arith.constant 0 : index
      %one = arith.constant 1 : index
      %stop = arith.constant {stop} : index
      %y = scf.for %i = %start to %stop step %one iter_args(%t = %e) -> ({ROW}) {{
        {f"%old = tensor.extract %t[%i] : {ROW}" if element == "%old" else ""}
        %next = tensor.insert {element} into %t[%i] : {ROW}
        scf.yield %next : {ROW}
      }}"""


def halves(second):
    return f"""%h = tensor.splat %x : tensor<2xf32>
      %a = tensor.insert_slice %h into %e[0] [2] [1] : tensor<2xf32> into {ROW}
      %y = tensor.insert_slice %h into %a[{second}] [2] [1] : tensor<2xf32> into {ROW}"""


FILL = f"%full = linalg.fill ins(%x : f32) outs(%e : {ROW}) -> {ROW}"
CASES = {
    "whole loop": (filled(4), [5, 5, 5, 5]),
    "short loop": (filled(3), [5, 5, 5, 0]),
    "loop that reads": (filled(4, "%old"), [0, 0, 0, 0]),
    "both halves": (halves(2), [5, 5, 5, 5]),
    "overlapping halves": (halves(1), [5, 5, 5, 0]),
    "fill": (FILL.replace("%full", "%y"), [5, 5, 5, 5]),
    "branch": (
        f"""%c = arith.cmpf olt, %x, %x : f32
        %y = scf.if %c -> ({ROW}) {{
          %s = tensor.splat %x : {ROW}
          %t = math.exp %s : {ROW}
          scf.yield %t : {ROW}
        }} else {{
          scf.yield %e : {ROW}
        }}""",
        [0, 0, 0, 0],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_zero_only_where_it_may_be_read(name):
    body, expected = CASES[name]
    program = lusc.loads(node({"x": "f32"}, {"y": ROW}, [f"%e = tensor.empty() : {ROW}", body]))
    lowered = pipeline.lower(program.module, "main")
    assert any(op.name == "tensor.empty" for op in lowered.walk()) == all(expected)
    np.testing.assert_array_equal(assert_agrees(program, [[5]], 1)[0], [expected])
