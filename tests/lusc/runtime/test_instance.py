import copy
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lusc
from lusc.runtime import bundle

SUM = """
lus.node @main(%x: i32, %c: i1, %d: i32) -> (%sum: i32, %y: i32)
    clock { lus.on_clock ((base on %c, base, base) -> (base, base on %c)) } {
  %zero = arith.constant 0 : i32
  %before = lus.fby %zero %y : i32
  %y = arith.addi %before, %x : i32
  %held = lus.current %c %zero %y : i32
  %sum = arith.divsi %held, %d : i32
  lus.yield(%sum : i32, %y : i32)
}
"""
COUNTER = """
lus.node @main() -> (%n: i8) {
  %one = arith.constant 1 : i8
  %n = lus.fby %one %next : i8
  %next = arith.addi %n, %one : i8
  lus.yield(%n : i8)
}
"""
TRACE = {"x": [1, 2, 3], "c": [True, False, True, True], "d": [1, 1, 1, 1]}
ONE = {"x": 1, "c": True, "d": 1}


@pytest.fixture(scope="module")
def program():
    return lusc.loads(SUM)


@pytest.fixture(params=["reference", "native"])
def backend(request):
    return request.param


@pytest.fixture
def node(program, backend):
    return program.instantiate("main", backend=backend)


def refusal(action, *arguments):
    with pytest.raises(lusc.Error) as raised:
        action(*arguments)
    (diagnostic,) = raised.value.diagnostics
    return f"{diagnostic.code}: {diagnostic.message} {diagnostic.help}"


def test_step(node):
    first = node.step({"x": 5, "c": True, "d": 1})
    assert node.step({"c": False, "d": 2}) == {"sum": 2, "y": None}
    assert node.step({"x": None, "c": 0, "d": 1}) == {"sum": 5, "y": None}
    assert first == {"sum": 5, "y": 5} and type(first["y"]) is np.int32


def test_run_goes_on_from_the_current_state(node):
    out = node.run(TRACE)
    assert (out["sum"].values.tolist(), out["y"].values.tolist()) == ([1, 1, 3, 6], [1, 3, 6])
    assert out["y"].present.tolist() == TRACE["c"] and out["sum"].present.all()
    assert node.run({"x": [], "c": [], "d": []})["y"].values.dtype == np.int32
    assert node.run({"c": [False], "d": [1]})["sum"].values.tolist() == [6]
    assert (node.step(ONE)["y"], node.cycle) == (7, 6)
    node.reset()
    assert (node.step(ONE)["y"], node.cycle) == (1, 1)


def test_one_run_feeds_another_and_arrays_may_be_strided(node):
    y = node.run(TRACE)["y"]
    out = node.run({**TRACE, "x": y, "d": np.array([1, 0] * 4, np.int32)[::2]})
    assert out["y"].values.tolist() == [7, 10, 16]
    assert "at cycle 0, %x has a value" in refusal(node.run, {**TRACE, "x": y, "c": [0, 1, 1, 1]})


def test_a_node_without_inputs_needs_cycles(backend):
    counter = lusc.loads(COUNTER).instantiate(backend=backend)
    assert counter.run(cycles=3)["n"].values.tolist() == [1, 2, 3]
    assert counter.step() == {"n": 4}
    assert "cycles=" in refusal(counter.run)
    assert "whole number" in refusal(counter.run, {}, -1)


@pytest.mark.parametrize(
    ("method", "inputs", "words"),
    [
        ("step", {**ONE, "c": False}, "%x has a value, but its clock `base on %c` does not tick"),
        ("step", {"c": True, "d": 1}, "%x has no value, but its clock `base on %c` ticks"),
        ("step", {**ONE, "d": 2**31}, "%d: 2147483648 does not fit i32"),
        ("step", {**ONE, "X": 1}, "has no input 'X' did you mean `x`?"),
        ("step", [1, True, 1], "takes a dict"),
        (
            "run",
            {**TRACE, "x": [1, 2, 3, 4]},
            "%x has 4 values, but its clock `base on %c` ticks 3",
        ),
        ("run", {**TRACE, "d": [1, 1, 1.5, 1]}, "%d, tick 2: 1.5 does not fit i32"),
        ("run", {**TRACE, "d": [[1]] * 4}, "the shape (ticks,), not (4, 1)"),
        ("run", {"x": [1], "d": [1]}, "%c has no value"),
    ],
)
def test_bad_inputs_change_nothing(node, method, inputs, words):
    node.step(ONE)
    before = node.snapshot()
    message = refusal(getattr(node, method), inputs)
    assert message.startswith("input: ") and words in message
    assert node.snapshot() == before


def test_a_fault_names_its_cycle_and_needs_a_reset(node):
    node.run(TRACE)
    saved = node.snapshot()
    with pytest.raises(lusc.Fault, match=r"<string>:8:.* at cycle 6") as raised:
        node.run({**TRACE, "d": [1, 1, 0, 1]})
    assert raised.value.cycle == 6 and raised.value.outputs[0].values.tolist() == [7, 7]
    assert pickle.loads(pickle.dumps(raised.value)).cycle == 6
    for action in (lambda: node.step(ONE), lambda: node.run(TRACE), node.snapshot):
        assert "must be reset" in refusal(action)
    node.restore(saved)
    assert "at cycle 4" in refusal(node.step, {**ONE, "d": 0})
    node.reset()
    assert node.step(ONE)["y"] == 1


def test_instances_are_independent_across_threads(program, backend):
    def total(x):
        node = program.instantiate(backend=backend)
        return [node.step({**ONE, "x": x})["y"] for _ in range(200)][-1]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(total, range(4))) == [0, 200, 400, 600]


def test_a_snapshot_fits_the_same_program_however_laid_out(node, backend):
    node.run(TRACE)
    other = lusc.loads("// again\n" + SUM, name="other.mlir").instantiate(backend=backend)
    other.restore(node.snapshot())
    assert (other.step(ONE)["y"], other.cycle) == (7, 5)


def test_a_pickle_has_a_format_and_no_release(program, monkeypatch):
    assert lusc.__version__.encode() not in pickle.dumps(program)
    with monkeypatch.context() as later:
        later.setattr(bundle, "FORMAT", 99)
        pickled = pickle.dumps(program)
    assert refusal(pickle.loads, pickled).startswith("input: this pickle has format 99")


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_carries_the_state_and_the_places(node, duplicate):
    node.run(TRACE)
    twin = duplicate(node)
    assert twin.step(ONE)["y"] == node.step(ONE)["y"] == 7
    node.restore(twin.snapshot())
    with pytest.raises(lusc.Fault, match="<string>:8:"):
        twin.step({**ONE, "d": 0})


def test_pickles_need_none_of_the_files(tmp_path, backend):
    (tmp_path / "main.mlir").write_text("""
      lus.include "part.mlir"
      lus.node @main() -> (%y: tensor<2xf32>) {
        %y = lus.instance @part() : () -> (tensor<2xf32>)
        lus.yield(%y : tensor<2xf32>)
      }""")
    (tmp_path / "part.mlir").write_text("""
      lus.node @part() -> (tensor<2xf32>) {
        %w = lus.weights "w.npy" : tensor<2xf32>
        %y = lus.fby %w %next : tensor<2xf32>
        %next = arith.mulf %y, %w : tensor<2xf32>
        lus.yield(%y : tensor<2xf32>)
      }""")
    np.save(tmp_path / "w.npy", np.array([2, 3], np.float32))
    program = lusc.load(tmp_path / "main.mlir")
    node = program.instantiate(backend=backend)
    node.step()
    pickled = pickle.dumps((program, node))
    for path in list(tmp_path.iterdir()):
        path.unlink()
    script = (
        "import pickle, sys; program, node = pickle.load(sys.stdin.buffer); "
        "print(node.step()['y'], program.instantiate(backend='reference').step()['y'])"
    )
    out = subprocess.check_output([sys.executable, "-c", script], input=pickled, timeout=120)
    assert out == b"[4. 9.] [2. 3.]\n"
