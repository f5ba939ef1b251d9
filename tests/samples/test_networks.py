"""The samples that are neural networks."""

import numpy as np
from safetensors.numpy import load_file
from scipy import signal
from scipy.special import expit, softmax

from tests.samples.models import random_weights
from tests.samples.running import SAMPLES, assert_close, on_both_backends, run, trace


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


@on_both_backends
def test_lstm(backend):
    x, out = noise(40, 40), np.arange(40) % 7 < 2
    shapes = [(512, 40), (512, 128), (512, 1), (10, 128)]
    w, u, bias, dense = (random_weights(seed, *shape) for seed, shape in enumerate(shapes))
    h, c, expected = np.zeros(128), np.zeros(128), []
    for frame in x:
        i, f, g, o = np.split(w @ frame + u @ h + bias[:, 0], 4)
        c = expit(f) * c + expit(i) * np.tanh(g)
        h = expit(o) * np.tanh(c)
        expected.append(softmax(dense @ h))
    assert_close(run("lstm", backend, x=x, out=out)["y"], np.array(expected)[out], 1e-6)


@on_both_backends
def test_experts(backend):
    x = noise(100, 32)
    chosen = np.argmax(x @ random_weights(8, 8, 32).T, axis=1)
    expected = np.zeros((100, 96))
    for number in range(8):
        w, h = random_weights(number, 96, 128), np.zeros(96)
        for cycle in np.flatnonzero(chosen == number):
            expected[cycle] = h = np.tanh(w @ np.concatenate([x[cycle], h]))
    out = run("experts", backend, x=x)
    assert out["chosen"].tolist() == chosen.tolist() and len(set(chosen)) == 8
    assert_close(out["y"], expected)


@on_both_backends
def test_online_learning(backend):
    columns = trace("online_learning.csv")
    x, labelled = np.stack([columns["x[0]"], columns["x[1]"]], 1), columns["labelled"] == 1
    labels = columns["label"].astype(int)
    w, bias, rest, predictions, losses = np.zeros((3, 2)), np.zeros(3), iter(labels), [], []
    for point, has_label in zip(x, labelled, strict=True):
        predictions.append(p := softmax(w @ point + bias))
        if has_label:
            target = np.eye(3)[next(rest)]
            losses.append(-np.log(p @ target))
            w, bias = w + 0.2 * np.outer(target - p, point), bias + 0.2 * (target - p)
    out = run("online_learning", backend, x=x, labelled=labelled, label=labels)
    assert_close(out["p"], predictions)
    assert_close(out["loss"], losses)
    assert out["loss"][-10:].mean() < np.log(3) / 5


@on_both_backends
def test_the_streamed_convolutions_equal_the_offline_ones(backend):
    weights, x = load_file(SAMPLES / "data/causal_conv.safetensors"), noise(64)

    def layer(h, name, dilation):
        taps = np.zeros((2 * dilation + 1, *weights[name].shape[1:]))
        taps[::dilation] = weights[name][::-1]
        inputs, outputs = map(range, taps.shape[1:])
        return np.tanh(
            [sum(signal.lfilter(taps[:, i, o], 1, h[i]) for i in inputs) for o in outputs]
        )

    h = layer([x], "layer1", 1)
    h += layer(h, "layer2", 2)
    h += layer(h, "layer3", 4)
    streamed = run("causal_conv", backend, x=x)["y"]
    [offline] = run("causal_conv", backend, "offline", x=x.reshape(1, 64, 1))["y"]
    assert_close(streamed, weights["mix"] @ h, 1e-6)
    assert_close(streamed, offline, 1e-6)
