"""How a kernel counts its pixels: in cells, which it takes a batch at a time.

A cell is the least box of pixels that holds whole windows of the pool, and whole tiles of the sums.
Cells are numbered through all axes, so a narrow picture fills a batch as a wide one does.
The sums of a batch lie cell after cell, with the channels of each pixel in whole vectors.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import ceil, lcm, prod
from typing import NamedTuple

from lusc.codegen import c
from lusc.codegen.ir.values import View, row_major
from lusc.codegen.kernels.convolution.layer import ConvLayer, PixelAxis

FIRST = c.Name("first")
COUNT = c.Name("count")
"""The first cell of the batch, and how many it has."""
SUMS = c.Name("sums")
CHANNEL = c.Name("channel")
_CELL = c.Name("cell")


class Box(NamedTuple):
    """Where a loop over the parts of cells stands."""

    corner: Sequence[c.Expr]
    """Its first pixel, by axis."""
    number: c.Expr
    """Among the boxes of the batch."""
    slot: c.Expr
    """That of its first pixel, among the pixels of the batch."""


@dataclass(frozen=True)
class Batches:
    """The cells of a layer, and how many make a batch."""

    axes: tuple[PixelAxis, ...]
    cell: tuple[int, ...]
    size: int

    @staticmethod
    def of(layer: ConvLayer, tile: Sequence[int], rows: int, wanted: int) -> "Batches":
        """Batches of about `wanted` tiles, which come to a multiple of `rows`."""
        cell = tuple(lcm(axis.window, n) for axis, n in zip(layer.axes, tile, strict=True))
        tiles = prod(cell) // prod(tile)
        least = lcm(tiles, rows) // tiles
        cells = Batches(layer.axes, cell, 1).cells
        count = max(1, round(cells * tiles / wanted))
        return Batches(layer.axes, cell, least * ceil(cells / count / least))

    @property
    def counts(self) -> list[int]:
        """How many cells lie along each axis. The last may reach beyond the pixels."""
        return [ceil(axis.size / n) for axis, n in zip(self.axes, self.cell, strict=True)]

    @property
    def cells(self) -> int:
        return prod(self.counts)

    @property
    def pixels(self) -> int:
        """Of one batch."""
        return self.size * prod(self.cell)

    def slots(self, steps: Sequence[int]) -> int:
        """How far apart the sums of two pixels of a cell lie, in pixels."""
        return sum(n * stride for n, stride in zip(steps, row_major(self.cell), strict=True))

    def offset(self, view: View, pixel: Sequence[c.Term]) -> c.Term:
        """Where a view over the op's loops has a pixel."""
        strides = (view.strides[axis.loop] for axis in self.axes)
        return sum(n * stride for n, stride in zip(pixel, strides, strict=True) if stride)

    def over(
        self, box: Sequence[int], body: Callable[[Box], list[c.Statement]]
    ) -> list[c.Statement]:
        """Loops over the batch, in boxes that divide a cell."""
        parts = [whole // part for whole, part in zip(self.cell, box, strict=True)]
        names = {n: c.Name(f"part{n}") for n, count in enumerate(parts) if count > 1}
        corner = [
            c.Name(f"corner{n}") + (names[n] * box[n] if n in names else 0) for n in range(len(box))
        ]
        number = _CELL * prod(parts) + sum(x * row_major(parts)[n] for n, x in names.items())
        within = sum(x * (box[n] * row_major(self.cell)[n]) for n, x in names.items())
        statements = body(Box(corner, number, _CELL * prod(self.cell) + within))
        for n, name in reversed(names.items()):
            statements = [c.For(name.text, 0, parts[n], statements)]
        text = c.text(statements)
        used = [declaration for declaration in self._corner() if declaration.name in text]
        return [c.For(_CELL.text, 0, COUNT, [*used, *statements])]

    def _corner(self) -> list[c.Declare]:
        """Declares the first pixel of the current cell."""
        statements: list[c.Declare] = []
        for n, cells_within in enumerate(row_major(self.counts)):
            index: c.Expr = c.Cast("uint32_t", FIRST + _CELL)
            if cells_within > 1:
                index = c.Binary("/", index, cells_within)
            if n:
                index = c.Binary("%", index, self.counts[n])
            statements.append(c.Declare("ptrdiff_t", f"corner{n}", index * self.cell[n]))
        return statements


def over_channels(
    channels: int, lanes: int, body: Callable[[c.Term, int], list[c.Statement]]
) -> list[c.Statement]:
    """Loops over vectors. `body` is told the first channel of one, and how many it holds."""
    whole = channels - channels % lanes
    statements: list[c.Statement] = []
    if whole:
        statements.append(c.For(CHANNEL.text, 0, whole, body(CHANNEL, lanes), lanes))
    if whole < channels:
        statements.append(c.Compound(body(whole, channels - whole)))
    return statements
