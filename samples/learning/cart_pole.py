"""A pole on a cart, and an agent that learns to balance it, as one node with no inputs.

    python samples/learning/cart_pole.py [OUT.mlir]

The world has the equations and constants of Barto, Sutton and Anderson (1983). The policy is a
network that pushes left or right at random. After a fall, it makes its latest choices less likely.
"""

import sys
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import lusc

GRAVITY = 9.8
CART_MASS = 1.0
POLE_MASS = 0.1
HALF_POLE = 0.5
FORCE = 10.0
TICK = 0.02
"""In seconds."""
TRACK_END = 2.4
FALLEN = np.radians(12)
LONGEST = 500
"""The cycles after which an episode ends well."""

SIZES = (4, 16, 1)
SCALE = np.array([1, 1, 10, 1], np.float32)
"""Brings the position, its rate, the angle and its rate to about the same size."""
RATE = 0.02
MEMORY = 0.98
"""How much of its blame a choice keeps from one cycle to the next."""


def moved(cart: Any, push: Any) -> Any:
    _, speed, angle, turning = cart
    mass = CART_MASS + POLE_MASS
    sin, cos = jnp.sin(angle), jnp.cos(angle)
    thrust = (push + POLE_MASS * HALF_POLE * turning**2 * sin) / mass
    tipping = (GRAVITY * sin - cos * thrust) / (HALF_POLE * (4 / 3 - POLE_MASS * cos**2 / mass))
    speeding = thrust - POLE_MASS * HALF_POLE * tipping * cos / mass
    return cart + TICK * jnp.stack([speed, speeding, turning, tipping])


def preference(params: Any, cart: Any) -> Any:
    """The log-odds of a push to the right."""
    x = cart * SCALE
    for w in params[:-1]:
        x = jnp.tanh(x @ w)
    return (x @ params[-1])[0]


def initial_state(seed: int = 0) -> dict[str, Any]:
    random = np.random.default_rng(seed)
    params = [random.normal(0, 0.5 / n**0.5, (n, m)).astype(np.float32) for n, m in pairwise(SIZES)]
    return {
        "params": params,
        "blame": jax.tree.map(np.zeros_like, params),
        "cart": np.zeros(4, np.float32),
        "age": np.int32(0),
        "key": jax.random.key(seed),
    }


def step(state: Any, _: Any) -> tuple[Any, Any]:
    key, choosing, placing = jax.random.split(state["key"], 3)
    odds, slope = jax.value_and_grad(preference)(state["params"], state["cart"])
    chance = jax.nn.sigmoid(odds)
    goes_right = jax.random.uniform(choosing) < chance
    blame = jax.tree.map(lambda b, s: MEMORY * b + (goes_right - chance) * s, state["blame"], slope)
    cart = moved(state["cart"], jnp.where(goes_right, FORCE, -FORCE))
    age = state["age"] + 1
    fell = (abs(cart[0]) > TRACK_END) | (abs(cart[2]) > FALLEN)
    ended = fell | (age == LONGEST)

    def start_again(state: Any) -> Any:
        return state | {
            "params": jax.tree.map(lambda w, b: w - RATE * fell * b, state["params"], blame),
            "blame": jax.tree.map(jnp.zeros_like, blame),
            "cart": jax.random.uniform(placing, (4,), minval=-0.05, maxval=0.05),
            "age": 0,
        }

    state = state | {"blame": blame, "cart": cart, "age": age, "key": key}
    state = jax.lax.cond(ended, start_again, lambda state: state, state)
    return state, {"cart": cart, "ended": ended, "length": age}


def program(output: str | None = None) -> lusc.Program:
    on = {"length": "ended"}
    return lusc.from_jax(step, initial_state(), (), output, name="cart_pole", on=on)


def main(output: str | None = None) -> None:
    lengths = program(output).instantiate().run({}, 100_000)["length"].values
    for first in range(0, len(lengths), 50):
        print(f"episodes from {first}: {lengths[first : first + 50].mean():.0f} cycles upright")


if __name__ == "__main__":
    main(*sys.argv[1:2])
