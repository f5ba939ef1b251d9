import numpy as np
import pytest

import lusc

pytestmark = pytest.mark.parametrize("backend", ["reference", "native"])

FUNCTIONS = """
func.func private @split(tensor<2xf32>) -> (f32, tensor<2xf32>)
func.func private @log(f32)
lus.node @main(%v: tensor<2xf32>, %c: i1) -> (%first: f32, %old: tensor<2xf32>) {
  %first, %twice = func.call @split(%v) : (tensor<2xf32>) -> (f32, tensor<2xf32>)
  %old = lus.fby %v %twice : tensor<2xf32>
  %some = lus.when %c %first : f32
  func.call @log(%some) : (f32) -> ()
  lus.yield(%first : f32, %old : tensor<2xf32>)
}
"""
NODES = """
lus.node @tally(%c: i1, %x: i32) -> (%sum: i32, %y: i32)
    clock { lus.on_clock ((base, base on %c) -> (base, base on %c)) } attributes {state_bytes = 4}
lus.node @main(%c: i1, %x: i32, %r: i1) -> (%a: i32, %b: i32, %y: i32) {
  %a, %y = lus.instance @tally(%c, %x) : (i1, i32) -> (i32, i32)
  %b, %z = lus.instance @tally(%c, %x) every %r : (i1, i32) -> (i32, i32)
  lus.yield(%a : i32, %b : i32, %y : i32)
}
"""
FRAMES = {"v": [[1, 2], [3, 4], [5, 6]], "c": [True, False, True]}
TICKS = {"c": [True, False, True], "x": [1, 2], "r": [False, False, True]}


def instance(text, backend, **externals):
    return lusc.loads(text).instantiate(backend=backend, externals=externals)


def test_functions_run_once_a_tick_and_share_no_memory_with_the_node(backend):
    logged, buffer = [], np.zeros(2, np.float32)

    def split(v):
        first, buffer[:] = v[0], 2 * v
        v[:] = -1
        return first, buffer

    out = instance(FUNCTIONS, backend, split=split, log=logged.append).run(FRAMES)
    assert out["old"].values.tolist() == [[1, 2], [2, 4], [6, 8]]
    assert logged == [1, 5]


def test_each_instance_of_a_node_owns_its_bytes(backend):
    def reset(state):
        state.view(np.int32)[0] = 100

    def step(state, c, x):
        assert (x is None) == (not c)
        state.view(np.int32)[0] += x or 0
        return state.view(np.int32)[0], x

    node = instance(NODES, backend, tally_reset=reset, tally_step=step)
    fresh = node.snapshot()
    for _ in range(2):
        out = node.run(TICKS)
        assert [out[k].values.tolist() for k in "aby"] == [[101, 101, 103], [101, 101, 102], [1, 2]]
        node.restore(fresh)


def test_a_node_can_be_a_plain_function(backend):
    out = instance(NODES, backend, tally=lambda c, x: (7, x)).run(TICKS)
    assert out["a"].values.tolist() == [7, 7, 7]


def test_an_exception_comes_through_and_stops_the_instance(backend):
    node = instance(FUNCTIONS, backend, split=lambda v: {}["key"], log=print)
    with pytest.raises(KeyError):
        node.run(FRAMES)
    with pytest.raises(lusc.Error, match="must be reset"):
        node.run(FRAMES)


@pytest.mark.parametrize(
    ("externals", "words"),
    [
        ({"split": lambda v: 1.0, "log": print}, "must return a tuple of 2"),
        ({"split": lambda v: (1, [1, 2, 3]), "log": print}, "wrong result 1: expected the shape"),
        ({"splat": print}, "did you mean `split`"),
        ({"split": 3}, "cannot be called"),
        ({"log": print}, "@split"),
    ],
)
def test_wrong_bindings(backend, externals, words):
    with pytest.raises(lusc.Error, match=words):
        instance(FUNCTIONS, backend, **externals).run(FRAMES)


@pytest.mark.parametrize(
    ("type", "definition", "value", "expected"),
    [
        ("i1", "_Bool f(_Bool x) { return !x; }", True, False),
        ("i8", "int8_t f(int8_t x) { return x / 2; }", -6, -3),
        ("bf16", "uint16_t f(uint16_t x) { return x ^ 0x8000; }", 1.5, -1.5),
        ("f64", "double f(double x) { return -x; }", 0.1, -0.1),
        (
            "complex<f32>",
            "void f(const float *x, float *y) { y[0] = x[1]; y[1] = x[0]; }",
            1 + 2j,
            2 + 1j,
        ),
    ],
)
def test_python_and_linked_c_can_share_the_work(
    backend, tmp_path, type, definition, value, expected
):
    (tmp_path / "f.c").write_text(f"#include <stdint.h>\n{definition}")
    program = lusc.loads(f"""
      func.func private @f({type}) -> {type}
      func.func private @g() -> {type}
      lus.node @main() -> (%y: {type}) {{
        %x = func.call @g() : () -> {type}
        %y = func.call @f(%x) : ({type}) -> {type}
        lus.yield(%y : {type})
      }}""")
    node = program.instantiate(
        backend=backend, link=tmp_path / "f.c", externals={"g": lambda: value}
    )
    assert node.step() == {"y": expected}
