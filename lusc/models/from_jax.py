"""A JAX step function as a node, in one call."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from lus.base.names import UniqueNames
from lusc.files import StrPath
from lusc.importers.model import Model, Request
from lusc.importers.stablehlo.reader import read
from lusc.models.clocked import carriers_in, clocked
from lusc.models.node import make_node
from lusc.program import Program
from lusc.support import packages


def from_jax(
    function: Callable[[Any, Any], tuple[Any, Any]],
    initial_state: Any,
    example_input: Any,
    output: StrPath | None = None,
    *,
    name: str = "main",
    on: Mapping[str, str] | None = None,
) -> Program:
    """A node that calls `state, y = function(state, x)` once a cycle.

    All four are pytrees. `example_input` gives the shapes and types of `x`. The leaves of `x` and
    `y` are the ports, and arrays that `function` closes over are the weights. With an `output`,
    the node is also saved there, as `lusc import` would.

    `on` puts ports on the cycles in which another port is true, as in `{"label": "labelled"}`.
    The name of a part of `x` or `y` stands for all its leaves.
    """
    on = carriers_in(on)
    try:
        from lusc.importers.stablehlo.parse import parse
        from lusc.importers.stablehlo.tracing import export_step
    except ModuleNotFoundError as missing:
        if (missing.name or "").partition(".")[0] not in ("jax", "jaxlib"):
            raise
        raise packages.missing("jax", "`from_jax`") from None
    packages.require("jaxlib", "`from_jax`")

    step = export_step(function, initial_state, example_input)
    model = read(Request(step.module), parse)  # JAX has just written it: it needs no isolation.
    names = UniqueNames()
    inputs, outputs, states, nexts = (
        [names.take(label) for label in labels]
        for labels in (step.inputs, step.outputs, step.states, [f"next_{s}" for s in step.states])
    )
    _rename(model, states + inputs, nexts + outputs)
    model.state_names = dict(zip(states, step.paths, strict=True))
    pairs = dict(zip(states, nexts, strict=True))
    imported = make_node(model, name, pairs, dict(zip(states, step.starts, strict=True)))
    parts = dict(zip(inputs + outputs, step.parts, strict=True))
    imported = clocked(imported, _by_leaf(on, parts))
    if output is not None:
        imported.save(output)
    return imported.load()


def _by_leaf(on: Mapping[str, str], parts: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """Spells out each key that is no port, but a part of a pytree. `parts` is by port."""
    leaves: dict[str, str] = {}
    for port, around in parts.items():
        for part in around:
            if part in on and part not in parts and on[part].removeprefix("not ") != port:
                leaves[port] = on[part]
    known = {part for around in parts.values() for part in around}
    return leaves | {
        key: carrier for key, carrier in on.items() if key in parts or key not in known
    }


def _rename(model: Model, inputs: Sequence[str], outputs: Sequence[str]) -> None:
    old = [name for name, _ in (*model.inputs, *model.outputs)]
    new = dict(zip(old, (*inputs, *outputs), strict=True))
    model.inputs = [(new[name], value) for name, value in model.inputs]
    model.outputs = [(new[name], value) for name, value in model.outputs]
    model.unsigned = [new[name] for name in model.unsigned]
