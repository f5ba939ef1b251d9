import threading

import numpy as np
import pytest

import lusc
from lusc.runtime.machine import Fault
from lusc.runtime.native import NativeMachine, build, machine

# The running sum of 60 / %d, on the ticks of %c.
QUOTIENTS = """
lus.node @main(%c: i1, %d: i32) -> (%sum: i32, %seen: i1)
    clock { lus.on_clock ((base, base on %c) -> (base on %c, base)) } {
  %zero = arith.constant 0 : i32
  %sixty = arith.constant 60 : i32
  %quotient = arith.divsi %sixty, %d : i32
  %before = lus.fby %zero %sum : i32
  %sum = arith.addi %before, %quotient : i32
  lus.yield(%sum : i32, %c : i1)
}
"""
CALLS = """
func.func private @expf(f32) -> f32
lus.node @main(%x: f32) -> (%y: f32, %z: f32) {
  %y = func.call @expf(%x) : (f32) -> f32
  %z = math.powf %x, %x : f32
  lus.yield(%y : f32, %z : f32)
}
"""
TINY = np.finfo("f4").tiny


@pytest.fixture(scope="module")
def quotients():
    return build(lusc.loads(QUOTIENTS).module, "main")


def calling(function):
    return lusc.loads(CALLS).instantiate(backend="native", externals={"expf": function})


def test_results_are_the_callers_to_keep(quotients):
    running = NativeMachine(quotients, {})
    steps = [running.step(inputs) for inputs in ([True, 2], [False, None], [True, 3])]
    assert steps == [[30, True], [None, False], [50, True]]


@pytest.mark.parametrize("room", [2**20, 8])
def test_a_fault_brings_its_cycle_and_the_outputs_before_it(quotients, monkeypatch, room):
    monkeypatch.setattr(machine, "SAMPLED_OUTPUT_BYTES", room)
    ticks = np.array([1, 0, 1, 1, 0, 1, 1], bool)
    with pytest.raises(Fault) as raised:
        NativeMachine(quotients, {}).run([ticks, np.array([1, 2, 3, 0, 4], "i4")], len(ticks))
    sums, seen = raised.value.outputs
    assert (raised.value.cycle, raised.value.diagnostics[0].span.line) == (5, 6)
    assert sums.values.tolist() == [60, 90, 110]
    assert sums.present.tolist() == seen.values.tolist() == ticks[:5].tolist()


def test_a_cached_fault_points_at_the_text_of_today():
    for blank_lines in 0, 3:
        running = NativeMachine(
            build(lusc.loads("\n" * blank_lines + QUOTIENTS).module, "main"), {}
        )
        with pytest.raises(Fault) as raised:
            running.step([True, 0])
        assert raised.value.diagnostics[0].span.line == 6 + blank_lines


def test_a_long_run_is_cut_without_a_trace(quotients, monkeypatch):
    monkeypatch.setattr(machine, "SAMPLED_OUTPUT_BYTES", 28)
    random = np.random.default_rng(0)
    ticks = random.random(100) < 0.4
    divisors = random.integers(1, 9, ticks.sum(), "i4")
    sums, _ = NativeMachine(quotients, {}).run([ticks, divisors], len(ticks))
    assert sums.values.tolist() == np.cumsum(60 // divisors).tolist()
    assert sums.present.tolist() == ticks.tolist()


def test_a_python_external_may_have_the_name_of_a_math_function():
    assert calling(lambda x: -x).step({"x": 2}) == {"y": -2, "z": 4}


@pytest.mark.parametrize("kind", [ValueError, KeyboardInterrupt])
def test_an_exception_ends_the_run_at_once(kind):
    calls = []

    def third_time_unlucky(x):
        calls.append(x)
        if len(calls) == 3:
            raise kind("unlucky")
        return x

    instance = calling(third_time_unlucky)
    with pytest.raises(kind, match="unlucky"):
        instance.run({"x": np.arange(9.0)})
    assert calls == [0, 1, 2] and TINY / 2 > 0
    instance.reset()
    assert instance.step({"x": 1})["y"] == 1


def test_python_keeps_its_floating_point_mode():
    assert calling(lambda x: float(TINY / x > 0)).step({"x": 2})["y"] == 1
    assert TINY / 2 > 0


def test_an_external_may_step_another_instance_of_the_same_code():
    inner = calling(lambda x: x + 1)
    outer = calling(lambda x: 2 * inner.step({"x": x})["y"])
    assert outer.run({"x": [1.0, 2.0]})["y"].values.tolist() == [4, 6]


def test_two_threads_are_inside_the_same_code_at_once(tmp_path):
    """Each waits in C for the other, which it could not do while holding the GIL."""
    (tmp_path / "meet.c").write_text("""
        #include <unistd.h>
        static _Atomic int arrived;
        float meet(float x) {
          arrived++;
          for (int tries = 0; arrived < 2 && tries < 20000; tries++) usleep(1000);
          return arrived;
        }""")
    library = build(
        lusc.loads(CALLS.replace("expf", "meet")).module, "main", link=[tmp_path / "meet.c"]
    )
    met = []
    threads = [
        threading.Thread(target=lambda: met.append(NativeMachine(library, {}).step([1])[0]))
        for _ in "ab"
    ]
    for action in threading.Thread.start, threading.Thread.join:
        for thread in threads:
            action(thread)
    assert met == [2, 2]
