"""Weights that fit in four bits: stored two to a byte, and widened a tile at a time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lusc.codegen import c
from lusc.codegen.ir.values import I8, Value, View
from lusc.codegen.targets import Target
from lusc.codegen.writing.unit import Unit

PANEL = c.Name("panel")

_WORD_BYTES = 4
_FEWEST = 512
"""Fewer weights would save little more than the code that widens them takes."""


def are_nibbles(values: NDArray[Any]) -> bool:
    return bool(((values >= -8) & (values <= 7)).all())


class NibbleWeights:
    """A kernel's static weights, in the blocks of `nibbles.h`."""

    def __init__(self, weights: NDArray[Any], longest: int, target: Target) -> None:
        """`weights` are in the order in which they are read, and a tile reads at most `longest`."""
        size = target.vector_bytes or _WORD_BYTES
        padded = np.pad(weights, (0, -weights.size % (2 * size)))
        low, high = (padded + 8).astype(np.uint8).reshape(-1, 2, size).swapaxes(0, 1)
        self.view = View(Value.of((low | high << 4).view(I8).ravel()))
        # A tile may start and end anywhere in a block.
        self.panel = Value(I8, longest + 4 * size)

    def widened(self, unit: Unit, stored: c.Expr, first: c.Term, count: int) -> c.Expr:
        """Fills `PANEL` with `count` weights from the `first` on, and points to them."""
        unit.include("nibbles.h")
        return c.call("lus_unpack_nibbles", PANEL, stored, first, count)


def as_nibbles(weights: Value, longest: int, target: Target) -> NibbleWeights | None:
    """Packs static weights that allow it, if that saves more than the panel takes."""
    values = weights.data
    if values is None or weights.dtype != I8 or weights.size < max(_FEWEST, 2 * longest):
        return None
    return NibbleWeights(values.ravel(), longest, target) if are_nibbles(values) else None
