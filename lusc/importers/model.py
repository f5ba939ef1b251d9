"""What a front end is asked, and what it answers.

A front end is a module with `read(request: Request) -> Model`. It raises `Error` for a model that
it cannot read; a diagnostic without a span is then placed at the model's file.
"""

import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import prod
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from xdsl.ir import Block, Operation, SSAValue

from lus.arrays import Array
from lus.base import limits
from lus.base.names import LABEL, UniqueNames
from lus.base.suggest import did_you_mean
from lus.diagnostics import Code, Diagnostic, Error, error
from lusc.support.values import exact_array

T = TypeVar("T")

_MOST_AXES = 32
"""Of a NumPy array that broadcasts."""

Dimensions = Sequence[int | str | None]
"""A declared shape. A dimension that is left open is its name, or None if it has none."""
Sizes = Sequence[int | None]
"""A shape as far as it is settled."""
Completer = Callable[
    [Sequence["Declared"], Mapping[str, Sizes], Sequence[str]], Mapping[str, tuple[int, ...]]
]
"""From the inputs, their sizes so far and the names of those that were given, to more shapes."""


@dataclass
class TrialLength:
    """A length for the time axes of some inputs, wherever the model leaves those open."""

    axes: Mapping[str, int]
    length: int
    is_forced: bool = False
    """Whether it also takes the place of a length that the model fixes."""
    is_used: bool = False
    """Set once an axis has taken it."""
    given: int | None = None
    """Set to the size from `shapes` in whose place it was taken."""
    strides: list[int] = field(default_factory=list[int])
    """Set to those of the model's layers, where its format tells them before it is translated."""


@dataclass(frozen=True)
class Storage:
    """Where the tensors lie that a model's bytes do not hold."""

    path: Path | None = None
    """The model's own, which leads to any files beside it."""
    held: Sequence[bytes] = ()
    """Those that were taken out of the model's bytes."""
    read: dict[object, Array] = field(default_factory=dict)
    """Those of other files, which are read once however often the model is."""


@dataclass(frozen=True)
class Request:
    data: bytes
    storage: Storage = field(default_factory=Storage)
    shapes: Mapping[str, Sequence[int]] = field(default_factory=dict)
    fixed: Mapping[str, ArrayLike] = field(default_factory=dict)
    state: Mapping[str, str] = field(default_factory=dict)
    """All three are keyed as the user wrote them: see `pin_inputs`."""
    trial: TrialLength | None = None
    complete: Completer | None = None


class PortScale(NamedTuple):
    """A quantized port's integer `n` stands for `(n - zero_point) * scale`."""

    scale: float
    zero_point: int


@dataclass
class Model:
    """A computation, with no state but a model's own variables. Names are the model's own."""

    inputs: list[tuple[str, SSAValue]]
    """The arguments of `block`, in order. A fixed input is none of them."""
    outputs: list[tuple[str, SSAValue]]
    block: Block
    """Upstream ops, composites and delays, with constants inline and no terminator.

    Dead ops may stay.
    """
    functions: list[Operation] = field(default_factory=list)
    fixed: dict[str, Array] = field(default_factory=dict)
    unsigned: list[str] = field(default_factory=list)
    """The ports whose integers are unsigned in the model."""
    quantized: dict[str, PortScale] = field(default_factory=dict)
    """The ports that have one positive scale. A state among them starts at its zero point."""
    defaults: dict[str, Array] = field(default_factory=dict)
    """What the model gives an input that is left out. A state starts from that."""
    state_names: dict[str, str] = field(default_factory=dict)
    """What to call an input once it is state, where that is not its label."""
    files: list[Path] = field(default_factory=list)
    """Where the model is stored, which no output may replace. A front end lists data files."""
    is_random: bool = False
    """Whether it draws from a generator that the front end has added to its state."""


@dataclass(frozen=True)
class Declared:
    """An input as the model declares it. `dimensions` is None where even the rank is open."""

    name: str
    dtype: np.dtype[Any]
    dimensions: Dimensions | None


def labels_for(names: Iterable[str]) -> list[str]:
    """Makes distinct port labels. A name that is already a label is the last to be changed."""
    names = list(names)
    labels: dict[int, str] = {}
    unique = UniqueNames()
    for position, name in sorted(enumerate(names), key=lambda item: label_for(item[1]) != item[1]):
        labels[position] = unique.take(label_for(name))
    return [labels[position] for position in range(len(names))]


def label_for(name: str) -> str:
    label = re.sub(r"[^a-zA-Z0-9$._-]", "_", name)
    return label if LABEL.fullmatch(label) else f"_{label}"


def flag(option: str, name: str, value: str | None = None) -> str:
    """Spells an option of `lusc import`, safe to paste into a shell."""
    name = label_for(name) if "=" in name or not name.isprintable() else name
    joint = "=" if name.startswith("-") else " "
    return f"{option}{joint}{shlex.quote(name if value is None else f'{name}={value}')}"


def find_port(wanted: str, names: Sequence[str], side: str) -> str:
    """Finds the model's name for a port that the user calls by that name or by its label."""
    if wanted in names:
        return wanted
    by_label = dict(zip(labels_for(names), names, strict=True))
    if wanted in by_label:
        return by_label[wanted]
    listed = f"its {side}s are {', '.join(f'`{name}`' for name in names)}" if names else None
    # The port with the nearest number is no likelier than any other, and may well fit.
    is_misnumbered = re.sub(r"\d", "", wanted) in {re.sub(r"\d", "", name) for name in names}
    help = listed if is_misnumbered else did_you_mean(wanted, names) or listed
    raise error(Code.INPUT, f"the model has no {side} `{wanted}`", help=help)


def find_ports(pattern: str, names: Sequence[str], side: str) -> dict[str, tuple[str, ...]]:
    """Finds the ports that a name with `*` in it stands for, and what each `*` is in each."""
    if "*" not in pattern or pattern in names:
        return {find_port(pattern, names, side): ()}
    expression = "(.*)".join(map(re.escape, re.sub(r"\*+", "*", pattern).split("*")))
    found = {
        name: match.groups()
        for name, label in zip(names, labels_for(names), strict=True)
        if (match := re.fullmatch(expression, name) or re.fullmatch(expression, label))
    }
    return found or {find_port(pattern, names, side): ()}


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
    shapes = dict(given)
    unpinned: list[Diagnostic] = []
    for declared in inputs:
        if declared.name in given:
            continue
        sizes = _sizes(declared, named)
        if None in sizes or (declared.dimensions is None and declared.name not in values):
            unpinned.append(_ask_for_shape(declared, sizes))
        shapes[declared.name] = tuple(size or 0 for size in sizes)
    if unpinned:
        raise Error(unpinned)
    for declared in inputs:
        sizes = [max(size, 1) for size in shapes[declared.name]]
        if prod(sizes) * declared.dtype.itemsize > limits.MEMORY_BYTES or len(sizes) > _MOST_AXES:
            raise error(Code.LIMIT, f"the input `{declared.name}` is too large")
    fixed = {
        d.name: cast_exactly(values[d.name], d.dtype, shapes[d.name], f"the value for `{d.name}`")
        for d in inputs
        if d.name in values
    }
    return shapes, fixed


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
