"""A JAX network that predicts on every cycle, and learns with Adam on those that bring a label.

    python samples/learning/learner.py [OUT.mlir]

It tells four noisy tones apart by 32 samples. `SIZES` may list any number of layers.
"""

import sys
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import lusc

SIZES = (32, 64, 64, 4)
RATE = 1e-3
MEAN_DECAY = 0.9
SQUARE_DECAY = 0.999
EPSILON = 1e-8


def initial_state() -> dict[str, Any]:
    random = np.random.default_rng(0)
    params = [
        {
            "w": random.normal(0, inputs**-0.5, (inputs, outputs)).astype(np.float32),
            "b": np.zeros(outputs, np.float32),
        }
        for inputs, outputs in pairwise(SIZES)
    ]
    zeros = jax.tree.map(np.zeros_like, params)
    return {"params": params, "mean": zeros, "square": zeros, "steps": np.float32(0)}


def logits(params: Any, x: Any) -> Any:
    for layer in params[:-1]:
        x = jax.nn.relu(x @ layer["w"] + layer["b"])
    return x @ params[-1]["w"] + params[-1]["b"]


def cross_entropy(params: Any, x: Any, label: Any) -> Any:
    return -jax.nn.log_softmax(logits(params, x))[label]


def learn(state: Any, x: Any, label: Any) -> tuple[Any, Any]:
    """Takes one step of Adam."""
    loss, gradient = jax.value_and_grad(cross_entropy)(state["params"], x, label)
    steps = state["steps"] + 1
    mean = jax.tree.map(lambda m, g: MEAN_DECAY * m + (1 - MEAN_DECAY) * g, state["mean"], gradient)
    square = jax.tree.map(
        lambda v, g: SQUARE_DECAY * v + (1 - SQUARE_DECAY) * g * g, state["square"], gradient
    )

    def moved(param: Any, m: Any, v: Any) -> Any:
        m = m / (1 - MEAN_DECAY**steps)
        v = v / (1 - SQUARE_DECAY**steps)
        return param - RATE * m / (jnp.sqrt(v) + EPSILON)

    params = jax.tree.map(moved, state["params"], mean, square)
    return {"params": params, "mean": mean, "square": square, "steps": steps}, loss


def rest(state: Any, x: Any, label: Any) -> tuple[Any, Any]:
    return state, jnp.float32(0)


def step(state: Any, inputs: Any) -> tuple[Any, Any]:
    p = jax.nn.softmax(logits(state["params"], inputs["x"]))
    state, loss = jax.lax.cond(inputs["labelled"], learn, rest, state, inputs["x"], inputs["label"])
    return state, {"p": p, "loss": loss}


def program(output: str | None = None) -> lusc.Program:
    example = {"x": np.zeros(SIZES[0], np.float32), "label": np.int32(0), "labelled": False}
    on = {"label": "labelled", "loss": "labelled"}
    return lusc.from_jax(step, initial_state(), example, output, name="learner", on=on)


def learned_params(instance: lusc.Instance) -> Any:
    """Hands the weights back to JAX. The node's state goes by the paths of its pytree."""
    state = instance.state()
    tree = jax.tree.map_with_path(
        lambda path, _: state[jax.tree_util.keystr(path, simple=True, separator="/")],
        initial_state(),
    )
    return tree["params"]


def examples(count: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Makes frames of one tone each, at any phase and in noise, and the tones' numbers."""
    random = np.random.default_rng(seed)
    label = random.integers(SIZES[-1], size=count, dtype=np.int32)
    angle = np.outer(0.4 * (label + 1), np.arange(SIZES[0])) + random.uniform(0, 7, (count, 1))
    return (np.sin(angle) + random.normal(0, 0.5, angle.shape)).astype(np.float32), label


def main(output: str | None = None) -> None:
    x, label = examples(10_000)
    labelled = np.arange(len(x)) % 10 == 0
    instance = program(output).instantiate()
    outputs = instance.run({"x": x, "labelled": labelled, "label": label[labelled]})
    is_right = outputs["p"].values.argmax(axis=1) == label
    print(f"right in the first 100 cycles: {is_right[:100].mean():.0%}")
    print(f"right in the last 1,000 cycles: {is_right[-1000:].mean():.0%}")
    x, label = examples(1000, seed=1)
    is_right = logits(learned_params(instance), x).argmax(axis=1) == label
    print(f"right in JAX, with the learned weights: {is_right.mean():.0%}")


if __name__ == "__main__":
    main(*sys.argv[1:2])
