"""Exports a JAX step function over pytrees as StableHLO over their leaves."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import export

from lus.arrays import Array
from lus.diagnostics import Code, error
from lusc.importers.labels import label_for

_PLATFORM = "generic"
"""For a platform that it does not know, JAX writes plain ops instead of calls to LAPACK."""


class TracedStep(NamedTuple):
    module: bytes
    """From the states and inputs to the next states and outputs."""
    states: list[str]
    inputs: list[str]
    outputs: list[str]
    parts: list[list[str]]
    """For each input, then each output: the parts of its pytree that hold it."""
    starts: list[Array]
    paths: list[str]
    """Of each state in its pytree, as in `params/0/w`."""


def export_step(
    function: Callable[[Any, Any], Any], initial_state: Any, example: Any
) -> TracedStep:
    state = jax.tree.map(jnp.asarray, initial_state)
    x = jax.tree.map(_described, example)
    outputs: list[str] = []
    parts: list[list[str]] = []

    def step(stored: list[Any], inputs: list[Any]) -> tuple[list[Any], list[Any]]:
        leaves = map(_restored, stored, jax.tree.leaves(state))
        before = jax.tree.structure(state).unflatten(leaves)
        result = function(before, jax.tree.structure(x).unflatten(inputs))
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise error(Code.TYPE, "the function must return a pair: the next state, and y")
        outputs[:] = _labels(result[1], "y")
        parts[:] = _parts(x, "x") + _parts(result[1], "y")
        return _next_state(state, result[0]), jax.tree.leaves(result[1])

    starts = [np.asarray(_stored(leaf)) for leaf in jax.tree.leaves(state)]
    try:
        exporter = export.export(jax.jit(step, keep_unused=True), platforms=[_PLATFORM])
        module = exporter(starts, jax.tree.leaves(x)).mlir_module_serialized
    except NotImplementedError as failure:
        message = f"JAX cannot write this function as plain StableHLO: {failure}"
        raise error(Code.UNSUPPORTED, message) from None
    paths = [
        jax.tree_util.keystr(path, simple=True, separator="/") or "state"
        for path, _ in jax.tree.leaves_with_path(state)
    ]
    return TracedStep(
        module, _labels({"state": state}, ""), _labels(x, "x"), outputs, parts, starts, paths
    )


def _described(leaf: Any) -> jax.ShapeDtypeStruct:
    leaf = leaf if isinstance(leaf, jax.ShapeDtypeStruct) else jnp.asarray(leaf)
    return jax.ShapeDtypeStruct(leaf.shape, leaf.dtype)


def _is_key(leaf: Any) -> bool:
    return jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key)


def _stored(leaf: Any) -> Any:
    return jax.random.key_data(leaf) if _is_key(leaf) else leaf


def _restored(data: Any, like: Any) -> Any:
    return jax.random.wrap_key_data(data, impl=jax.random.key_impl(like)) if _is_key(like) else data


def _next_state(before: Any, after: Any) -> list[Any]:
    shape = jax.tree.structure(before)
    new_shape = jax.tree.structure(after)
    if shape != new_shape:
        raise error(Code.TYPE, f"the state is a {shape}, but the function returns a {new_shape}")
    leaves = [jnp.asarray(leaf) for leaf in jax.tree.leaves(after)]
    for (path, old), new in zip(jax.tree.leaves_with_path(before), leaves, strict=True):
        if (old.dtype, old.shape) != (new.dtype, new.shape):
            types = f"{old.dtype}{list(old.shape)}, but comes back as {new.dtype}{list(new.shape)}"
            help = "give the initial state the types and shapes that the function returns"
            raise error(
                Code.TYPE, f"state{jax.tree_util.keystr(path)} starts as {types}", help=help
            )
    return [_stored(leaf) for leaf in leaves]


def _labels(tree: Any, root: str) -> list[str]:
    """A leaf goes by its path, which starts with `root` unless it starts with a name."""
    return [_label(path, root) for path, _ in jax.tree.leaves_with_path(tree)]


def _parts(tree: Any, root: str) -> list[list[str]]:
    """Names, for each leaf, the parts of the tree that hold it, from the outermost in."""
    paths = [path for path, _ in jax.tree.leaves_with_path(tree)]
    # The whole tree has a name only where its leaves start with that.
    return [
        [_label(path[:n], root) for n in range(len(path)) if n or _text(path)[:1].isdigit()]
        for path in paths
    ]


def _label(path: Any, root: str) -> str:
    text = _text(path)
    return label_for(root + text if not text or text[0].isdigit() else text)


def _text(path: Any) -> str:
    return jax.tree_util.keystr(path, simple=True, separator="_")
