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


def counters(cases):
    """Gives how often the present case has come, times its number."""
    lines = ["%zero = arith.constant 0 : i8"]
    for n, case in enumerate(cases):
        lines += [
            f"%s{n} = lus.when %m = {case} %m : i8",
            f"%b{n} = lus.fby %zero %c{n} : i8",
            f"%c{n} = arith.addi %b{n}, %s{n} : i8",
        ]
    branches = " ".join(f"({case} -> %c{n})" for n, case in enumerate(cases))
    return f"""lus.node @main(%m: i8) -> (%y: i8) {{
      {" ".join(lines)}
      %y = lus.merge %m {branches} : i8
      lus.yield(%y : i8)
    }}"""


@np.errstate(over="ignore")
def test_a_wide_switch_keeps_each_case_its_memory():
    cases = range(-40, 40, 2)
    modes = np.random.default_rng(0).choice(cases, 100).astype(np.int8)
    expected = [(modes[: n + 1] == m).sum().astype(np.int8) * m for n, m in enumerate(modes)]
    found = lusc.loads(counters(cases)).instantiate(backend="native").run({"m": modes})
    assert list(found["y"].values) == expected
    module = pipeline.lower(pipeline.check_text(counters(cases)).require())
    (trace,) = mlir_runner.run_traces([(module, "main", [[m] for m in modes])])
    assert trace == [[y] for y in expected]


def test_the_lowered_text_grows_in_step_with_the_cases():
    few, many = (len(lusc.loads(counters(range(n))).lower()) for n in (32, 128))
    assert many < 6 * few
