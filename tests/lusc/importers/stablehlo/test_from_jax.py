"""Pytrees as ports and state."""

import sys
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import lusc
from lus.text.printer import to_text
from tests.lusc.importers.stablehlo.harness import assert_same, normal


class Reading(NamedTuple):
    level: jax.Array
    valid: jax.Array


def node_of(*arguments, **options):
    return lusc.from_jax(*arguments, **options).instantiate(backend="reference")


def labels(program):
    interface = program.interface()
    return [port.label for port in interface.inputs], [port.label for port in interface.outputs]


@pytest.mark.parametrize(
    ("x", "inputs", "outputs"),
    [
        (1.0, ["x"], ["y"]),
        ((1.0, [2, True]), ["x0", "x1_0", "x1_1"], ["y0", "y1_0", "y1_1"]),
        ({"a b": 1.0, "c": (1, 2)}, ["a_b", "c_0", "c_1"], ["a_b_1", "c_0_1", "c_1_1"]),
        (Reading(1.0, True), ["level", "valid"], ["level_1", "valid_1"]),
        ({"state": 1.0}, ["state"], ["state_1"]),
        (None, [], []),
    ],
)
def test_ports_are_named_by_their_paths(x, inputs, outputs):
    assert labels(lusc.from_jax(lambda s, x: (s + 1, x), 0, x)) == (inputs, outputs)


def test_the_state_starts_as_given_and_again_after_a_reset():
    def step(state, reading):
        total = jnp.where(reading.valid, state["total"] + reading.level, state["total"])
        return {"total": total, "count": state["count"] + 1}, {"mean": total / state["count"]}

    node = node_of(step, {"total": np.float32([10, 20]), "count": 2}, Reading(0.0, False))
    trace = {"level": np.float32([2, 50, 4]), "valid": np.bool_([1, 0, 1])}
    for _ in range(2):
        assert_same(node.run(trace)["mean"].values, np.float32([[6, 11], [4, 22 / 3], [4, 6.5]]))
        node.reset()


def test_states_may_swap_stay_or_go_unread():
    def step(state, _):
        a, b, fixed, _unread = state
        return (b, a, fixed, a), a + fixed

    node = node_of(step, (1, 2, 10, 0), jax.ShapeDtypeStruct((), np.float32))
    assert node.run({"x": np.zeros(3, np.float32)})["y"].values.tolist() == [11, 12, 11]


def test_a_random_key_can_be_state():
    def step(key, _):
        key, draw = jax.random.split(key)
        return key, jax.random.normal(draw, (3,))

    expected = jax.lax.scan(step, jax.random.key(5), length=4)[1]
    assert_same(node_of(step, jax.random.key(5), None).run({}, cycles=4)["y"].values, expected)


def test_saves_the_node_and_its_weights(tmp_path):
    w = normal(8, 8)
    lusc.from_jax(lambda h, x: (w @ h + x, h), normal(8), normal(8), tmp_path / "a.mlir", name="a")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.mlir", "a.safetensors"]
    node = lusc.load(tmp_path / "a.mlir").instantiate("a", backend="reference")
    xs = np.zeros((2, 8), np.float32)
    assert_same(node.run({"x": xs})["y"].values, np.stack([normal(8), w @ normal(8)]))


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda s, x: x, "must return a pair"),
        (lambda s, x: ((s,), x), "the state is a .* but the function returns"),
        (lambda s, x: ({"n": s["n"] + x}, x), r"state\['n'\] starts as int32\[\], but .* float32"),
        (lambda s, x: (s, jnp.linalg.eigh(x * jnp.eye(2))), "cannot write this .*eigh"),
        (lambda s, x: (s, jax.debug.print("{}", x)), "cannot write this"),
        (lambda s, x: (s, x.astype(jnp.float8_e5m2)), "unsupported type f8E5M2"),
    ],
)
def test_says_what_is_wrong_with_a_function(step, message):
    with pytest.raises(lusc.Error, match=message):
        lusc.from_jax(step, {"n": 0}, 1.0)


def test_says_to_install_jax(monkeypatch):
    monkeypatch.delitem(sys.modules, "lusc.importers.stablehlo.tracing", raising=False)
    monkeypatch.setitem(sys.modules, "jax", None)
    with pytest.raises(lusc.Error, match="pip install jax"):
        lusc.from_jax(lambda s, x: (s, x), 0, 0)


def test_an_export_or_its_text_is_a_model():
    exported = jax.export.export(jax.jit(lambda unused, h, x: (h + x, h)))(0.0, 0.0, 0.0)
    for model, h, x in ((exported, "arg1", "arg2"), (exported.mlir_module(), "arg0", "arg1")):
        node = lusc.import_model(model, state={h: "out0"}).instantiate(backend="reference")
        assert node.run({x: [1, 2, 3]})["out1"].values.tolist() == [0, 1, 3]
    with pytest.raises(lusc.Error, match="its inputs are `arg1`, `arg2`"):
        lusc.import_model(exported, state={"arg0": "out0"})


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.uint32, np.uint64])
def test_unsigned_numbers_stay_unsigned(dtype):
    largest = np.iinfo(dtype).max
    with jax.enable_x64():
        program = lusc.from_jax(lambda s, x: (x, jnp.minimum(s, x)), dtype(largest - 1), dtype(0))
    [y] = program.instantiate(backend="reference").step({"x": largest}).values()
    assert (y.dtype, y) == (dtype, largest - 1)


def test_top_k_is_a_search_and_no_sort():
    program = lusc.from_jax(lambda s, x: (s, jax.lax.top_k(x, 50)), (), np.zeros(5000, "f4"))
    assert 'lus.composite "top_k"' in to_text(program.module)
