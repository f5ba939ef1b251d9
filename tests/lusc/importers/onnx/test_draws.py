"""ONNX's random ops, judged by SciPy's distributions."""

from functools import cache

import numpy as np
import onnx
import pytest
from scipy import special, stats

import lusc
from tests.cli import lusc as command
from tests.lusc.importers.onnx.harness import BACKENDS

CYCLES = 50
UNLIKELY = 1e-3
HEADER = '<ir_version: 10, opset_import: ["" : 22]>'
DRAWS = """
draws (float[200] x, float[2, 4] logits, bool training) => (
    float uniform, float twin, float wide, float half, float normal, float like, float hits,
    float picks, float dropped, float kept
) {
    uniform = RandomUniform <shape = [10, 20], low = -1.5, high = 2.25, seed = 3.0> ()
    twin = RandomUniform <shape = [10, 20], low = -1.5, high = 2.25, seed = 3.0> ()
    wide = RandomUniformLike <dtype = 11, low = 0.1, high = 0.7> (x)
    half = RandomUniformLike <dtype = 10> (x)
    normal = RandomNormal <shape = [200], mean = 3.0, scale = 0.3> ()
    like = RandomNormalLike <dtype = 11> (x)
    hits = Bernoulli <dtype = 9> (x)
    picks = Multinomial <sample_size = 100> (logits)
    ratio = Constant <value = float {0.25}> ()
    dropped, kept = Dropout <seed = 1> (x, ratio, training)
}"""
X = np.linspace(0, 1, 200, dtype=np.float32)
LOGITS = np.float32([[1000, 1001, -np.inf, 999], [-np.inf, 0, 2, -np.inf]])
INPUTS = {"x": X, "logits": LOGITS, "training": True}


def model_of(text):
    return onnx.parser.parse_model(HEADER + text)


@cache
def program():
    return lusc.import_model(model_of(DRAWS)).load()


def run(instance, cycles=CYCLES):
    outputs = instance.run({name: [x] * cycles for name, x in INPUTS.items()})
    return {label: stream.values for label, stream in outputs.items()}


@cache
def drawn(backend="native"):
    return run(program().instantiate(backend=backend))


def test_both_back_ends_draw_the_same_bits():
    np.testing.assert_equal(drawn("reference"), drawn("native"))


@pytest.mark.parametrize(
    ("label", "dtype", "law"),
    [
        ("uniform", "f4", stats.uniform(-1.5, 3.75)),
        ("wide", "f8", stats.uniform(0.1, 0.6)),
        ("half", "f2", stats.uniform()),
        ("normal", "f4", stats.norm(3, 0.3)),
        ("like", "f8", stats.norm()),
    ],
)
def test_floats_follow_their_law(label, dtype, law):
    values = drawn()[label]
    assert values.dtype == dtype
    assert values.max() < law.support()[1]
    assert stats.kstest(values.ravel().astype(float), law.cdf).pvalue > UNLIKELY


def test_draws_are_independent_across_ops_cycles_and_elements():
    x = drawn()["uniform"]
    for a, b in [(x, drawn()["twin"]), (x[1:], x[:-1]), (x[..., 1:], x[..., :-1])]:
        assert stats.pearsonr(a.ravel(), b.ravel()).pvalue > UNLIKELY


def test_bernoulli_hits_by_each_chance():
    hits = drawn()["hits"]
    assert not hits[:, 0].any()
    assert hits[:, -1].all()
    for part in np.split(np.arange(200), 4):
        assert stats.binomtest(hits[:, part].sum(), 50 * CYCLES, X[part].mean()).pvalue > UNLIKELY


@pytest.mark.parametrize("row", [0, 1])
def test_multinomial_picks_by_the_softmax(row):
    counts = np.bincount(drawn()["picks"][:, row].ravel(), minlength=4)
    chances = special.softmax(LOGITS[row].astype(float))
    assert not counts[chances == 0].any()
    expected = chances[chances > 0] * counts.sum()
    assert stats.chisquare(counts[chances > 0], expected).pvalue > UNLIKELY


def test_dropout_drops_and_scales_only_in_training():
    kept = drawn()["kept"]
    assert stats.binomtest(kept.sum(), kept.size, 0.75).pvalue > UNLIKELY
    np.testing.assert_allclose(drawn()["dropped"], kept * X / 0.75, 1e-6)
    outputs = program().instantiate(backend="native").step(INPUTS | {"training": False})
    assert outputs["kept"].all()
    np.testing.assert_array_equal(outputs["dropped"], X)


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_generator_is_state(backend):
    instance = program().instantiate(backend=backend)
    first = run(instance, 2)
    snapshot = instance.snapshot()
    second = run(instance, 2)
    instance.restore(snapshot)
    np.testing.assert_equal(run(instance, 2), second)
    instance.reset()
    np.testing.assert_equal(run(instance, 2), first)
    instance.set_state({"random": 1})
    assert not np.isin(run(instance, 2)["wide"], [first["wide"], second["wide"]]).any()


def test_a_seed_changes_the_draws():
    def first(seed):
        text = f"g () => (float y) {{ y = RandomNormal <shape = [8], seed = {seed}> () }}"
        return lusc.import_model(model_of(text)).instantiate(backend="reference").step({})["y"]

    assert (first(1.0) == first(1.0)).all()
    assert (first(1.0) != first(2.0)).all()


LOOPS = """
loops (float[3, 1] rows, int64 trips, bool go) => (float scanned, float a, float b, float c) {
    four = Constant <value = int64 {4}> ()
    always = Constant <value = bool {1}> ()
    scanned = Scan <num_scan_inputs = 1, body = outer (float[1] row) => (float[4] stack) {
        stack = Loop <body = inner (int64 n, bool on) => (bool still, float drawn) {
            still = Identity(on)
            drawn = RandomUniform <shape = [1]> ()
        }> (four, always)
    }> (rows)
    zero = Constant <value = float[1] {0}> ()
    a, b = Loop <body = last_two (int64 i, bool on, float new, float old)
            => (bool still, float newer, float older) {
        still = Identity(on)
        newer = RandomUniformLike(new)
        older = Identity(new)
    }> (trips, "", zero, zero)
    c = If <then_branch = yes () => (float r) { r = RandomUniformLike(zero) },
            else_branch = no () => (float z) { z = Identity(zero) }> (go)
}"""


def test_each_trip_of_a_loop_draws_anew():
    node = lusc.import_model(model_of(LOOPS)).instantiate(backend="reference")
    outputs = node.run({"rows": np.zeros((2, 3, 1)), "trips": [3, 3], "go": [True, True]})
    values = np.concatenate([stream.values.ravel() for stream in outputs.values()])
    assert len(set(values)) == len(values) == 2 * (12 + 3)


def test_what_needs_one_result_refuses_a_random_model(tmp_path):
    model, node = tmp_path / "noise.onnx", tmp_path / "noise.mlir"
    text = "g (float[1, 8] x) => (float[1, 8] y) { n = RandomNormalLike(x) y = Add(x, n) }"
    onnx.save(model_of(text), model)
    assert "draws random" in command("import", model, "-o", node, "--stream", "x=1", status=1).err
    command("import", model, "-o", node, status=0)
    assert "draws random" in command("verify", node, "--against", model, status=1).err
