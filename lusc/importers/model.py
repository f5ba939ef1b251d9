"""What a front end is asked, and what it answers.

A front end is a module with `read(request: Request) -> Model`. It raises `Error` for a model that
it cannot read; a diagnostic without a span is then placed at the model's file.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from xdsl.ir import Block, Operation, SSAValue

from lus.arrays import Array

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
    """All three are keyed as the user wrote them: see `pinning.py`."""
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
