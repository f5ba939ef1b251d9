"""The cases of an integer carrier share one switch, which stock MLIR runs."""

import numpy as np

import lusc
from lusc import pipeline
from tests import mlir_runner


def test_all_cases_and_values_share_one_switch():
    lines = [f"%a{n}, %b{n} = lus.when %m = {n} %x %x : f32, f32" for n in range(5)]
    lines += [f"%c{n} = arith.mulf %a{n}, %b{n} : f32" for n in range(5)]
    branches = " ".join(f"({n} -> %a{n} %c{n})" for n in range(5))
    lowered = lusc.loads(f"""lus.node @main(%m: i32, %x: f32) -> (f32, f32) {{
      {" ".join(lines)}
      %y, %z = lus.merge %m {branches} : f32, f32
      lus.yield(%y : f32, %z : f32)
    }}""").lower()
    assert (lowered.count("scf.index_switch"), lowered.count("scf.if")) == (1, 0)


def test_mlir_compares_a_wide_carrier_whole():
    module = pipeline.check_text("""
    lus.node @main(%m: i64) -> (%n: i64) {
      %sampled = lus.when %m = 1 %m : i64
      %zero = arith.constant 0 : i64
      %n = lus.fby %zero %next : i64
      %next = arith.addi %n, %sampled : i64
      lus.yield(%n : i64)
    }""").require()
    rows = [[np.int64(m)] for m in (1, 2**32 + 1, 1)]
    (trace,) = mlir_runner.run_traces([(pipeline.lower(module), "main", rows)])
    assert trace == [[0], [None], [1]]
