import pickle
from collections import namedtuple
from dataclasses import field, make_dataclass
from itertools import permutations

import numpy as np
import pytest

import lusc
from tests.lusc.runtime.remembering import CYCLES, EVERY_MEMORY, EXTERNALS

BACKENDS = ["reference", "native"]
LEARNER = """
node gain(x, first: real) returns (y: real);
var w: real;
let
  w = first fby w;
  y = w * x;
tel

node main(x: real) returns (a, b, c: real; n: uint8);
var pole: real;
let
  a = gain(x, 2.0);
  b = gain(x, x + 1.0);
  pole = 0.5 fby pole;
  c = x + pole * (0.0 fby c);
  n = 200 fby n;
tel
"""


def learner(backend, text=LEARNER):
    return lusc.loads(text, "learner.lus").instantiate(backend=backend)


def test_a_run_that_is_cut_anywhere_goes_on_as_the_whole_one():
    program = lusc.loads(EVERY_MEMORY)
    instances = [program.instantiate(backend=b, externals=EXTERNALS) for b in BACKENDS]
    expected = [instances[0].step(inputs) for inputs in CYCLES]
    for first, second in permutations(instances):
        first.reset()
        for cycle, inputs in enumerate(CYCLES):
            second.set_state(first.state())  # over whatever the last round left
            np.testing.assert_equal(second.state(), first.state())
            np.testing.assert_equal([second.step(x) for x in CYCLES[cycle:]], expected[cycle:])
            first.step(inputs)


@pytest.mark.parametrize("backend", BACKENDS)
class TestEachBackEnd:
    def test_a_fresh_state_has_the_first_values_that_are_known(self, backend):
        state = learner(backend).state()
        assert state == {"a/w": 2, "b/w:first": True, "pole": 0.5, "c.fby": 0, "n": 200}
        assert [x.dtype for x in state.values()] == ["f8", bool, "f8", "f8", "u1"]

    def test_values_set_before_the_first_cycle_are_used_in_it(self, backend):
        node = learner(backend)
        node.set_state(node.state() | {"b/w": 0, "n": 255})
        node.set_state({"a": {"w": 5}})
        twin = pickle.loads(pickle.dumps(node))
        assert node.step({"x": 3}) == twin.step({"x": 3}) == {"a": 15, "b": 0, "c": 3, "n": 255}
        assert node.state().keys() == twin.state().keys() == {"a/w", "b/w", "pole", "c.fby", "n"}
        node.reset()
        assert node.step({"x": 3}) == {"a": 6, "b": 12, "c": 3, "n": 200}

    def test_a_coefficient_that_no_cycle_changes_can_be_set(self, backend):
        node = learner(backend)
        node.set_state({"pole": -0.25})
        x = np.random.default_rng(0).standard_normal(600)
        expected = np.convolve(x, (-0.25) ** np.arange(600))[:600]
        np.testing.assert_allclose(node.run({"x": x})["c"].values, expected, atol=1e-5)

    def test_arrays_are_copied_both_ways(self, backend):
        node = learner(backend)
        given = np.array(4.0)
        node.set_state({"pole": given})
        given[...] = node.state()["pole"][...] = 0
        assert node.state()["pole"] == 4

    @pytest.mark.parametrize(
        ("wrong", "message"),
        [
            ({"a/v": 1}, "there is no state `a/v`"),
            ({"a/w": [1, 2]}, r"`a/w`: expected the shape \(\)"),
            ({"a/w": True}, "not flags"),
            ({"a/w": None}, "expected numbers"),
            ({"n": 256}, "256 does not fit"),
            ({"b/w:first": False}, "can only be set to true"),
        ],
    )
    def test_a_refused_state_changes_nothing(self, backend, wrong, message):
        node = learner(backend)
        before = node.state()
        with pytest.raises(lusc.Error, match=message):
            node.set_state({"pole": 9} | wrong)
        assert node.state() == before


def test_names_outlive_an_edit():
    old = learner("reference")
    old.run({"x": [1, 2]})
    edited = LEARNER.replace("var pole:", "var pole, late:").replace(
        "  a = gain", "  late = 1.0 + (0.0 fby x) + gain(x, 7.0);\n  a = gain"
    )
    new = learner("reference", edited)
    new.set_state(old.state())
    assert new.state().keys() - old.state().keys() == {"late.fby.x", "late.gain/w"}
    assert new.step({"x": 5}) == old.step({"x": 5})


def test_alike_instances_keep_their_states_when_they_change_places():
    text = """
    node total(x: real) returns (y: real); let y = x + (0.0 fby y); tel
    node main(a, b: real) returns (y: real); let y = {}; tel"""
    old = learner("native", text.format("total(a) - total(b)"))
    old.step({"a": 10, "b": 1})
    new = learner("reference", text.format("-total(b) + total(a)"))
    new.set_state(old.state())
    assert new.step({"a": 0, "b": 0}) == {"y": 9}


@pytest.mark.parametrize("clock", ["c", "not c", "Off(m)"])
def test_an_unsigned_current_shows_as_unsigned_on_any_clock(clock):
    text = f"""type mode = enum {{On, Off}};
    node main(c: bool; m: mode; x: uint8) returns (y: uint8); let y = current(x when {clock}); tel
    """
    node = learner("reference", text)
    node.run({"c": [True, False], "m": ["On", "Off"], "x": [200, 200]})
    assert list(node.state().values()) == [200]


def test_a_word_has_no_place_past_its_end():
    text = 'lus.node @main() -> (%c: i1) { %c = lus.kperiodic "1(01)"\n lus.yield(%c : i1) }'
    with pytest.raises(lusc.Error, match="places 0 to 2, not 3"):
        lusc.loads(text).instantiate(backend="reference").set_state({"c": 3})


def test_the_state_of_a_jax_function_goes_by_pytree_path(tmp_path):
    jax = pytest.importorskip("jax")

    def step(state, x):
        layers = [{"w": layer["w"] + x} for layer in state["layers"]]
        return {"last": x, "layers": layers, "seed": state["seed"] + 1}, layers[1]["w"].sum()

    start = {
        "last": np.float32(0),  # which no cycle reads
        "layers": [{"w": np.zeros(2, "f4")}, {"w": np.ones(20, "f4")}],
        "seed": np.uint32(2**31),
    }
    lusc.from_jax(step, start, np.float32(0), tmp_path / "step.mlir")
    node = lusc.load(tmp_path / "step.mlir").instantiate(backend="reference")
    node.step({"x": 2})
    learned = node.state()
    assert list(learned) == ["last", "layers/0/w", "layers/1/w", "seed"]
    tree = jax.tree.structure(start).unflatten(learned.values())
    np.testing.assert_equal(tree, step(start, 2)[0])
    node.set_state(start)
    assert node.step({"x": 0}) == {"y": 20}


def test_a_pytree_is_set_as_jax_has_it():
    jax = pytest.importorskip("jax")
    moments = namedtuple("Moments", "count mean")
    parts = ["optimizer", "key", ("name", str, field(default="run", metadata={"static": True}))]
    training = jax.tree_util.register_dataclass(make_dataclass("Training", parts))

    def tree(n):
        return [np.float32(n), training((moments(n, np.full(2, n)), (), None), jax.random.key(n))]

    node = lusc.from_jax(lambda s, x: (s, x), tree(0), 0.0).instantiate(backend="reference")
    node.set_state(tree(7))
    assert {name: x.tolist() for name, x in node.state().items()} == {
        "0": 7,
        "1/optimizer/0/count": 7,
        "1/optimizer/0/mean": [7, 7],
        "1/key": [0, 7],
    }
