"""The inner loops: a few pixels times a few vectors of weights, with their sums in registers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import ceil, prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lusc.codegen import c
from lusc.codegen.ir.values import F32
from lusc.codegen.kernels.convolution.layer import IN_FLIGHT, ConvLayer
from lusc.codegen.writing.unit import Unit
from lusc.codegen.writing.vectors import Vectors

MOST_ROWS = 14
_MOST_POINTERS = 8
"""Each needs a register of its own."""
_POINTING = 6.0
"""What it costs to make one, where a multiply-add is 1."""
_LOADING = 0.25
"""What a load costs, as long as there are fewer loads than those."""
_NEARBY = 4
"""Rows so close read the same terms, a few steps apart."""
FIRST_TAP = c.Name("first_tap")
STOP_TAP = c.Name("stop_tap")
_GROUP = c.Name("group")
_BLOCK = c.Name("block")


class TermLoop(NamedTuple):
    """A summed loop, and how far a turn of it moves in the signal."""

    size: int
    stride: int


@dataclass(frozen=True)
class Products:
    """Multiplies rows of terms by a matrix of weights, a tile at a time."""

    layer: ConvLayer
    loops: tuple[TermLoop, ...]
    offsets: tuple[int, ...]
    """Where the rows of a group start. A group needs one pointer."""
    groups: int
    """In a tile."""
    width: int
    """Of a tile, in vectors."""

    @staticmethod
    def fitting(
        layer: ConvLayer, loops: Sequence[TermLoop], offsets: Sequence[int]
    ) -> Iterator["Products"]:
        """Lists the tiles whose sums and weights fit in the registers."""
        registers = layer.target.registers - (1 if layer.target.fma_bits else 2)
        for groups in range(1, min(_MOST_POINTERS, MOST_ROWS // len(offsets)) + 1):
            widest = min(layer.vectors, registers // (groups * len(offsets) + 1))
            for width in range(1, widest + 1):
                yield Products(layer, tuple(loops), tuple(offsets), groups, width)

    def cost(self, count: int) -> float:
        """Of `count` rows, where a multiply-add of vectors is 1."""
        rows = self.rows
        vectors = self.layer.vectors
        total = 0.0
        for width in (min(self.width, vectors - n) for n in range(0, vectors, self.width)):
            loads = width + rows
            step = max(rows * width, loads, IN_FLIGHT) + _LOADING * loads
            total += self.terms * step + _POINTING * (self.groups + 1)
        return ceil(count / rows) * total

    @property
    def rows(self) -> int:
        return self.groups * len(self.offsets)

    @property
    def terms(self) -> int:
        return prod(loop.size for loop in self.loops)

    def packed(self, weights: NDArray[Any]) -> NDArray[Any]:
        """Lays out a matrix of terms by channels in the order in which it is read."""
        padded = np.pad(weights, [(0, 0), (0, self.layer.padded_channels - self.layer.channels)])
        step = self.width * self.layer.lanes
        blocks = (padded[:, start : start + step] for start in range(0, padded.shape[1], step))
        return np.concatenate([block.ravel() for block in blocks])

    def statements(
        self,
        unit: Unit,
        signal: c.Expr,
        start_of: Callable[[c.Expr], c.Term],
        weights: c.Expr,
        sums: c.Expr,
        count: c.Expr,
        taps_of: Callable[[Sequence[c.Expr]], list[c.Statement]] | None = None,
    ) -> list[c.Statement]:
        """Computes the sums of `count` groups, and up to a whole tile's more.

        `start_of` tells where in `signal` a group starts. A block of weights serves all rows while
        it is cached. `taps_of` declares `FIRST_TAP` and `STOP_TAP` for some groups, which then
        bound the outermost loop.
        """
        layer = self.layer
        step = self.width * layer.lanes
        bounds = (FIRST_TAP, STOP_TAP) if taps_of else ()
        bounding = taps_of([_GROUP + n for n in range(self.groups)]) if taps_of else []

        def block(first: c.Term, channels: int) -> list[c.Statement]:
            rows = [signal + start_of(_GROUP + n) for n in range(self.groups)]
            stored = sums + _GROUP * (len(self.offsets) * layer.padded_channels) + first
            tile = self._tile(unit, channels, bounds)
            call = c.call(tile, *rows, weights + first * self.terms, stored, *bounds)
            return [c.For(_GROUP.text, 0, count, [*bounding, c.Do(call)], self.groups)]

        whole = layer.channels - layer.channels % step
        blocks = [c.For(_BLOCK.text, 0, whole, block(_BLOCK, step), step)] if whole else []
        return [*blocks, *(block(whole, layer.channels - whole) if whole < layer.channels else [])]

    def _tile(self, unit: Unit, channels: int, bounds: Sequence[c.Name]) -> str:
        """A function for the sums of one tile."""
        vectors = Vectors(unit, F32.itemsize)
        lanes = vectors.lanes
        columns = range(0, channels, lanes)
        groups = [c.Name(f"group{n}") for n in range(self.groups)]
        rows = [(group, offset) for group in groups for offset in self.offsets]
        weights = c.Name("weights")
        sums = {(n, x): c.Name(f"sum{n}_{x}") for n in range(self.rows) for x in columns}
        term = sum(c.Name(f"k{n}") * loop.stride for n, loop in enumerate(self.loops))
        # GCC would hand such terms on from row to row, which is slower than loading them again.
        slides = any(0 < x <= _NEARBY for x in self.offsets) and self.loops[-1].stride == 1

        step: list[c.Statement] = [
            c.Declare("lus_vf32", f"w{x}", vectors.load(weights + x, F32, 1, lanes))
            for x in columns
        ]
        for (n, x), total in sums.items():
            group, offset = rows[n]
            element = c.call("lus_opaque", group + term)[offset] if slides else group[term + offset]
            factor = vectors.splat(element, F32)
            step.append(c.Assign(total, c.call("lus_vf32_fma", factor, c.Name(f"w{x}"), total)))
        step.append(c.Assign(weights, len(columns) * lanes, "+="))
        for n, loop in reversed(list(enumerate(self.loops))):
            start, stop = bounds if bounds and not n else (0, loop.size)
            step = [c.For(f"k{n}", start, stop, step)]
        if bounds:
            each = self.terms // self.loops[0].size * len(columns) * lanes
            step.insert(0, c.Assign(weights, FIRST_TAP * each, "+="))

        body = [c.Declare("lus_vf32", x.text, c.call("lus_vf32_splat", 0)) for x in sums.values()]
        body += step
        for (n, x), total in sums.items():
            place = c.Name("sums") + (n * self.layer.padded_channels + x)
            body += vectors.store(place, total, F32, 1, lanes)
        parameters = [c.Declare("const float *", x.text) for x in (*groups, weights)]
        parameters.append(c.Declare("float *", "sums"))
        parameters += [c.Declare("ptrdiff_t", x.text) for x in bounds]
        return unit.function("tile", parameters, body, is_small=True)
