"""The samples that learn, against versions in NumPy whose gradients are worked out by hand."""

import jax
import numpy as np
import pytest
from scipy import special

from samples.learning import cart_pole, learner
from tests.samples.running import assert_close, on_both_backends


@pytest.fixture(scope="module")
def classifier():
    return learner.program()


@pytest.fixture(scope="module")
def balancer():
    return cart_pole.program()


def adam_in_numpy(x, labels, labelled):
    layers = learner.initial_state()["params"]
    params = [layer[part].astype(float) for layer in layers for part in "wb"]
    means, squares = ([np.zeros_like(p) for p in params] for _ in range(2))
    chances, losses = [], []
    for frame, label, learns in zip(x, labels, labelled, strict=True):
        seen = [frame]
        for w, b in zip(params[:-2:2], params[1:-2:2], strict=True):
            seen.append(np.maximum(seen[-1] @ w + b, 0))
        chances.append(special.softmax(seen[-1] @ params[-2] + params[-1]))
        if not learns:
            continue
        losses.append(-np.log(chances[-1][label]))
        error = chances[-1] - np.eye(len(chances[-1]))[label]
        gradients = []
        for h, w in zip(seen[::-1], params[-2::-2], strict=True):
            gradients[:0] = [np.outer(h, error), error]
            error = (w @ error) * (h > 0)
        for p, m, v, g in zip(params, means, squares, gradients, strict=True):
            m += 0.1 * (g - m)
            v += 0.001 * (g * g - v)
            spread = np.sqrt(v / (1 - 0.999 ** len(losses)))
            p -= 1e-3 * m / (1 - 0.9 ** len(losses)) / (spread + 1e-8)
    return chances, losses, params


@on_both_backends
def test_the_learner_takes_adams_steps_on_labelled_cycles(classifier, backend):
    x, label = learner.examples(60)
    labelled = np.random.default_rng(0).random(60) < 0.5
    instance = classifier.instantiate(backend=backend)
    outputs = instance.run({"x": x, "labelled": labelled, "label": label[labelled]})
    chances, losses, params = adam_in_numpy(x, label, labelled)
    assert_close(outputs["p"].values, chances)
    assert_close(outputs["loss"].values, losses)
    assert outputs["loss"].present.tolist() == labelled.tolist()
    learned = [layer[part] for layer in learner.learned_params(instance) for part in "wb"]
    for ours, theirs in zip(learned, params, strict=True):
        assert_close(ours, theirs)


def test_the_learned_weights_classify_new_frames_in_jax(classifier):
    x, label = learner.examples(1000)
    instance = classifier.instantiate(backend="native")
    instance.run({"x": x, "labelled": np.ones(1000, bool), "label": label})
    x, label = learner.examples(500, seed=1)
    guesses = learner.logits(learner.learned_params(instance), x).argmax(axis=1)
    assert (guesses == label).mean() > 0.95


def cart_pole_in_numpy(cycles):
    """Solves the two equations of motion as a system. Only the random numbers are JAX's."""
    start = cart_pole.initial_state()
    first, last = (w.astype(float) for w in start["params"])
    key, cart, age, blame = start["key"], np.zeros(4), 0, [0, 0]
    carts, lengths = [], []
    for _ in range(cycles):
        key, choosing, placing = jax.random.split(key, 3)
        seen = cart * [1, 1, 10, 1]
        hidden = np.tanh(seen @ first)
        chance = special.expit(hidden @ last[:, 0])
        right = float(jax.random.uniform(choosing)) < chance
        slopes = np.outer(seen, (1 - hidden**2) * last[:, 0]), hidden[:, None]
        blame = [0.98 * b + (right - chance) * s for b, s in zip(blame, slopes, strict=True)]
        sin, cos = np.sin(cart[2]), np.cos(cart[2])
        forces = [(10 if right else -10) + 0.05 * cart[3] ** 2 * sin, 9.8 * sin]
        speeding, tipping = np.linalg.solve([[1.1, 0.05 * cos], [cos, 2 / 3]], forces)
        cart = cart + 0.02 * np.array([cart[1], speeding, cart[3], tipping])
        carts.append(cart)
        age += 1
        if abs(cart[0]) > 2.4 or abs(cart[2]) > np.pi / 15:
            lengths.append(age)
            first, last = first - 0.02 * blame[0], last - 0.02 * blame[1]
            cart = np.array(jax.random.uniform(placing, (4,), minval=-0.05, maxval=0.05), float)
            age, blame = 0, [0, 0]
    return carts, lengths, [first, last]


@pytest.mark.parametrize(("backend", "cycles"), [("reference", 50), ("native", 400)])
def test_the_cart_pole_moves_and_learns_as_in_numpy(balancer, backend, cycles):
    instance = balancer.instantiate(backend=backend)
    assert not instance.interface.inputs
    outputs = instance.run({}, cycles)
    carts, lengths, params = cart_pole_in_numpy(cycles)
    assert lengths
    assert outputs["length"].values.tolist() == lengths
    assert_close(outputs["cart"].values, carts)
    for number, weights in enumerate(params):
        assert_close(instance.state()[f"params/{number}"], weights)


def test_the_agent_learns_to_balance(balancer):
    lengths = balancer.instantiate(backend="native").run({}, 100_000)["length"].values
    assert lengths[:20].mean() < 50
    assert lengths[-50:].mean() > 450
