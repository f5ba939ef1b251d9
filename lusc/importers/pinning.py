"""Settles the shapes of a model's inputs, and the values of the fixed ones."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from math import prod
from typing import Any, TypeVar

import numpy as np

from lus.arrays import Array
from lus.base import limits
from lus.diagnostics import Code, Diagnostic, Error, error
from lusc.importers.labels import find_port, find_ports, flag
from lusc.importers.model import Declared, Dimensions, Request, Sizes, TrialLength
from lusc.support.values import exact_array

T = TypeVar("T")


_MOST_AXES = 32
"""Of a NumPy array that broadcasts."""


def pin_inputs(
    inputs: Sequence[Declared], request: Request, defaults: Mapping[str, Array] | None = None
) -> tuple[dict[str, tuple[int, ...]], dict[str, Array]]:
    """Settles the shape of every input and the value of each fixed one, by the model's names.

    A size given for a named dimension holds for every input that has that dimension. Sizes
    that are still open are those of the input's default.
    """
    names = [declared.name for declared in inputs]
    given = {
        name: tuple(request.shapes[pattern])
        for pattern in sorted(request.shapes, key=lambda pattern: "*" not in pattern)
        for name in find_ports(pattern, names, "input")
    }
    values = {name: exact_array(value) for name, value in _by_name(request.fixed, names).items()}
    given = {name: value.shape for name, value in values.items() if value.ndim} | given
    if request.trial is not None:
        inputs = _at_trial_length(inputs, given, request.trial)
    named: dict[str, int] = {}
    for declared in inputs:
        if declared.name in given:
            _require_fit(declared, given[declared.name])
            named |= _named_sizes(declared, given[declared.name])
    for declared in inputs:
        default = (defaults or {}).get(declared.name)
        if default is not None and declared.name not in given:
            named = _named_sizes(declared, default.shape) | named
            if declared.dimensions is None or None in declared.dimensions:
                stated = declared.dimensions if request.trial else None
                pairs = zip(stated or default.shape, default.shape, strict=False)
                given[declared.name] = tuple(a if isinstance(a, int) else b for a, b in pairs)
    if request.complete:
        so_far = {d.name: given.get(d.name) or _sizes(d, named) for d in inputs}
        given |= request.complete(inputs, so_far, list(given))
    shapes = _all_shapes(inputs, given, named, values)
    for declared in inputs:
        _require_room(declared, shapes[declared.name])
    fixed = {
        d.name: cast_exactly(values[d.name], d.dtype, shapes[d.name], f"the value for `{d.name}`")
        for d in inputs
        if d.name in values
    }
    return shapes, fixed


def _all_shapes(
    inputs: Sequence[Declared],
    given: Mapping[str, tuple[int, ...]],
    named: Mapping[str, int],
    fixed: Container[str],
) -> dict[str, tuple[int, ...]]:
    """Adds the declared shapes to the given ones. Raises for each input that is still open."""
    shapes = dict(given)
    unpinned: list[Diagnostic] = []
    for declared in inputs:
        if declared.name in given:
            continue
        sizes = _sizes(declared, named)
        if None in sizes or (declared.dimensions is None and declared.name not in fixed):
            unpinned.append(_ask_for_shape(declared, sizes))
        shapes[declared.name] = tuple(size or 0 for size in sizes)
    if unpinned:
        raise Error(unpinned)
    return shapes


def _require_room(declared: Declared, shape: Sequence[int]) -> None:
    sizes = [max(size, 1) for size in shape]
    if prod(sizes) * declared.dtype.itemsize > limits.MEMORY_BYTES or len(sizes) > _MOST_AXES:
        raise error(Code.LIMIT, f"the input `{declared.name}` is too large")


def _sizes(declared: Declared, named: Mapping[str, int]) -> Sizes:
    return [
        named.get(size) if isinstance(size, str) else size for size in declared.dimensions or ()
    ]


def _at_trial_length(
    inputs: Sequence[Declared], given: dict[str, tuple[int, ...]], trial: TrialLength
) -> list[Declared]:
    """Fills in the open time axes, of the declared shapes and of the `given` ones."""
    axes = _by_name(trial.axes, [declared.name for declared in inputs])
    filled: list[Declared] = []
    for declared in inputs:
        shape = list(given.get(declared.name, ()))
        sizes = list([None] * len(shape) if declared.dimensions is None else declared.dimensions)
        axis = axes.get(declared.name)
        if axis is not None and sizes and not -len(sizes) <= axis < len(sizes):
            raise no_such_axis(declared.name, axis, sizes)
        if axis is not None and sizes and (trial.is_forced or not isinstance(sizes[axis], int)):
            trial.is_used = True
            if len(shape) == len(sizes):
                trial.given = shape[axis]
                shape[axis] = trial.length
                given[declared.name] = tuple(shape)
            sizes[axis] = trial.length
            declared = replace(declared, dimensions=sizes)
        filled.append(declared)
    return filled


def no_such_axis(name: str, axis: int, dimensions: Dimensions) -> Error:
    message = f"the input `{name}` has no axis {axis}: its shape is {_declared_text(dimensions)}"
    return error(Code.INPUT, message, help="axes count from 0")


def cast_exactly(value: Array, dtype: np.dtype[Any], shape: Sequence[int], what: str) -> Array:
    """Casts a value, of which one number fills the shape. Only floats may change, by rounding."""
    if value.ndim and value.shape != tuple(shape):
        shapes = f"{shape_text(value.shape)}, not {shape_text(shape)}"
        raise error(Code.INPUT, f"{what} has the shape {shapes}")
    if value.dtype.kind in "OSUMm" or (value.dtype.kind == "c" and dtype.kind != "c"):
        raise error(Code.INPUT, f"{what} is not made of numbers that fit {dtype}")
    with np.errstate(all="ignore"):
        cast = value.astype(dtype)
    if dtype.kind in "biu":
        fits = np.array_equal(cast, value)
    else:
        fits = np.array_equal(np.isfinite(cast), np.isfinite(value))
    if not fits:
        raise error(Code.INPUT, f"{what} does not fit its type, {dtype}")
    return np.broadcast_to(cast, shape)


def shape_text(dimensions: Dimensions) -> str:
    """Spells a shape as `--shape` takes it."""
    return "x".join("?" if size is None else str(size) for size in dimensions) or "scalar"


def _by_name(options: Mapping[str, T], names: Sequence[str]) -> dict[str, T]:
    return {find_port(wanted, names, "input"): value for wanted, value in options.items()}


def _named_sizes(declared: Declared, shape: Sequence[int]) -> dict[str, int]:
    sizes = zip(declared.dimensions or (), shape, strict=False)
    return {name: size for name, size in sizes if isinstance(name, str)}


def _require_fit(declared: Declared, shape: Sequence[int]) -> None:
    dimensions = [None] * len(shape) if declared.dimensions is None else declared.dimensions
    fits = len(dimensions) == len(shape) and all(
        size >= 0 and (size == wanted or not isinstance(wanted, int))
        for wanted, size in zip(dimensions, shape, strict=True)
    )
    if not fits:
        shapes = f"{_declared_text(dimensions)}, which {shape_text(shape)} does not fit"
        raise error(Code.INPUT, f"the input `{declared.name}` has the shape {shapes}")


def _ask_for_shape(declared: Declared, sizes: Sequence[int | None]) -> Diagnostic:
    if declared.dimensions is None:
        problem = "has no shape in the model"
        guess = "1x128"
    else:
        problem = f"has a dynamic dimension: its shape is {_declared_text(declared.dimensions)}"
        guess = shape_text([1 if size is None else size for size in sizes])
    help = f"give the sizes of one step, as in {flag('--shape', declared.name, guess)}"
    return Diagnostic(Code.INPUT, f"the input `{declared.name}` {problem}", help=help)


def _declared_text(dimensions: Dimensions) -> str:
    return f"[{', '.join('?' if size is None else str(size) for size in dimensions)}]"
