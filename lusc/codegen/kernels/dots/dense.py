"""The kernel for layers whose channels share their input: convolutions and matrix products.

A tile of pixels and channels keeps its sums in registers while it goes through all the terms. They
then go by way of the stack to a loop over the pixels, so the epilogue is not written out for each.
"""

from functools import partial
from itertools import product
from math import ceil

import numpy as np

from lusc.codegen import c
from lusc.codegen.ir.values import Value, View
from lusc.codegen.kernel_api import Kernel, KernelSite
from lusc.codegen.kernels.dots.ending import LaneEnding, Spot, ending_views
from lusc.codegen.kernels.dots.patches import WordPatches
from lusc.codegen.kernels.dots.tiling import panels, tiling_for
from lusc.codegen.kernels.dots.words import SUMS, Words, zero
from lusc.codegen.kernels.integer.steps import Statements, offset, repeated
from lusc.codegen.kernels.quantized import QuantizedLayer
from lusc.codegen.targets import Target
from lusc.codegen.writing.unit import Unit
from lusc.codegen.writing.vectors import Vectors

_FEW_TERMS = 32

_INPUT, _WEIGHTS, _PATCH, _X, _W = map(c.Name, ("input", "weights", "patch", "x", "w"))
_ROWS, _ROW, _TOTALS = map(c.Name, ("rows", "row", "totals"))


def kernel_for(layer: QuantizedLayer, words: Words, target: Target) -> Kernel | None:
    """Declines a lone channel of few terms or of wide sums, whose lanes had better be pixels."""
    is_short = layer.size(layer.terms) < _FEW_TERMS
    if not layer.channels and (is_short or words.is_wide):
        return None
    if any(layer.step(view, layer.channels) is None for view in ending_views(layer, words)):
        return None
    return _DenseTiles(layer, words, target).kernel()


class _DenseTiles:
    def __init__(self, layer: QuantizedLayer, words: Words, target: Target) -> None:
        self._layer = layer
        self._words = words
        self._tiling = tiling = tiling_for(layer, words, target)
        self._pixels = layer.size(layer.pixels)
        self._channels = layer.size(layer.channels)
        self._vectors = ceil(self._channels / tiling.lanes)
        self._panels = panels(layer, words, tiling)
        self._step_terms = tiling.fold * words.depth
        self._pitch = tiling.stretches * tiling.steps * self._step_terms
        self._patches = WordPatches(layer, words, target.vector_bytes)
        lanes = np.arange(self._vectors * tiling.lanes) % self._channels
        firsts = np.arange(layer.size(layer.groups)) * self._channels
        self._ending = LaneEnding(layer, words, (firsts[:, None] + lanes).reshape(-1, tiling.lanes))

    def kernel(self) -> Kernel:
        patch = Value(self._words.dtype, self._tiling.height * self._pitch)
        arrays = {
            _INPUT.text: self._layer.input.source,
            _WEIGHTS.text: View(self._panels),
            _PATCH.text: View(patch),
        }

        def write(site: KernelSite) -> Statements:
            def group(index: c.Term) -> Statements:
                starts = range(0, self._pixels, self._tiling.height)
                return repeated("p", starts, partial(self._band, site.unit, index))

            groups = range(self._layer.size(self._layer.groups))
            return self._ending.call(site, "dense", arrays, repeated("g", groups, group))

        return Kernel(
            name=f"dots {self._tiling.height}x{self._tiling.width}",
            constants=(self._panels, *self._ending.tables),
            scratch=(patch,),
            write=write,
        )

    def _band(self, unit: Unit, group: c.Term, pixel: c.Term) -> Statements:
        """All the channels of some pixels. Past the last pixel, old patches are summed in vain."""
        tiling = self._tiling
        left = self._pixels - pixel
        rows: c.Term = tiling.height
        if self._pixels % tiling.height:
            rows = c.Select(c.Binary("<", left, rows), left, rows)
        index = group * self._pixels + pixel + _ROW
        gather = self._patches.gathered(unit, _PATCH + _ROW * self._pitch, _INPUT, index)
        statements = [c.Declare("ptrdiff_t", _ROWS.text, rows), c.For("row", 0, _ROWS, gather)]
        size = tiling.width * tiling.lanes
        whole, rest = divmod(self._channels, size)
        tile = partial(self._tile, unit, group, pixel)
        firsts = range(0, whole * tiling.width, tiling.width)
        statements += repeated("n", firsts, partial(tile, size))
        return [*statements, c.Compound(tile(rest, firsts.stop))] if rest else statements

    def _tile(
        self, unit: Unit, group: c.Term, pixel: c.Term, channels: int, first: c.Term
    ) -> Statements:
        """`first` counts vectors of channels."""
        layer = self._layer
        tiling = self._tiling
        width = ceil(channels / tiling.lanes)
        vector = group * self._vectors + first
        panel = self._panels.size // (layer.size(layer.groups) * self._vectors)

        def spot(column: int) -> Spot:
            def moved(view: View) -> c.Term:
                channel = (first + column) * tiling.lanes
                parts = (layer.groups, group), (layer.pixels, pixel + _ROW)
                return sum(offset(view, *part) for part in parts) + channel * step(view)

            def step(view: View) -> int:
                loops = layer.pixels * (tiling.merged > 1) + layer.channels
                return layer.step(view, loops) or 0

            count = min(channels - column * tiling.lanes, tiling.lanes)
            return Spot(moved, step, count * tiling.merged)

        weights = f"const {c.storage_type(self._panels.dtype)} *"
        summed = self._wide if self._words.is_wide else self._narrow
        return [
            c.Declare(weights, _W.text, _WEIGHTS + vector * panel),
            *summed(unit, vector, [spot(column) for column in range(width)]),
        ]

    def _narrow(self, unit: Unit, vector: c.Term, spots: list[Spot]) -> Statements:
        tiling = self._tiling
        ending = self._ending
        columns = range(len(spots))
        starts = [ending.bias(vector + n) if tiling.fold == 1 else zero() for n in columns]
        statements = self._sweep(_PATCH, starts)
        statements.append(c.Declare(SUMS, f"totals[{tiling.height}][{len(spots)}]"))
        for row, n in product(range(0, tiling.height, tiling.merged), columns):
            total = _sum(row, n)
            if tiling.fold > 1:
                statements += self._folded(Vectors(unit, 4), row)
                total += ending.bias(vector)
            statements.append(c.Assign(_TOTALS[row][n], total))
        stores: Statements = []
        for n in columns:
            loads, factors = ending.factors(vector + n, f"factor{n}")
            statements += loads
            stores.append(ending.stored(unit, _TOTALS[_ROW][n], factors, spots[n]))
        return [*statements, c.For(_ROW.text, 0, _ROWS, stores, tiling.merged)]

    def _folded(self, vectors: Vectors, row: int) -> Statements:
        """Adds up neighbouring lanes, until the sums of the merged pixels fill the first's."""
        tiling = self._tiling
        statements: Statements = []
        for distance in (2**n for n in range(tiling.fold.bit_length() - 1)):
            for first in range(row, row + tiling.merged, 2 * distance):
                pair = _sum(first, 0), _sum(first + distance * (tiling.merged > 1), 0)
                even, odd = (vectors.shuffle(*pair, range(n, 2 * tiling.lanes, 2)) for n in (0, 1))
                statements.append(c.Assign(pair[0], even + odd))
        return statements

    def _wide(self, unit: Unit, vector: c.Term, spots: list[Spot]) -> Statements:
        tiling = self._tiling
        columns = range(len(spots))

        def stretch(part: c.Term, number: c.Term) -> Statements:
            patch = _PATCH + number * (tiling.steps * self._step_terms)
            statements = self._sweep(patch, [zero()] * len(spots))
            for row, n in product(range(tiling.height), columns):
                added = c.call("lus_add_to_wide", _TOTALS[row][n], _sum(row, n), part * 255 + 1)
                statements.append(c.Do(added))
            return statements

        def all_terms(part: c.Term) -> Statements:
            return repeated("s", range(tiling.stretches), partial(stretch, part))

        shape = f"[{tiling.height}][{len(spots)}][{tiling.lanes}]"
        stores = [
            self._ending.stored_wide(unit, _TOTALS[_ROW][n], vector + n, spots[n]) for n in columns
        ]
        return [
            c.Declare("int64_t", _TOTALS.text + shape, c.Name("{{{0}}}")),
            *repeated("part", range(self._words.parts), all_terms),
            c.For(_ROW.text, 0, _ROWS, stores),
        ]

    def _sweep(self, patch: c.Expr, starts: list[c.Expr]) -> Statements:
        """Declares the sums, and takes in one stretch of terms. Moves `w` past its weights."""
        tiling = self._tiling
        width = len(starts)
        points = list(product(range(tiling.height), range(width), range(tiling.chains)))
        patches = f"const {c.storage_type(self._words.dtype)} *"
        statements: Statements = [c.Declare(patches, _X.text, patch)]
        for row, n, chain in points:
            start = zero() if chain else starts[n]
            statements.append(c.Declare(SUMS, _sum(row, n, chain).text, start))

        def turn(steps: int) -> Statements:
            return [c.Compound(self._step(width, chain)) for chain in range(steps)]

        turns, left = divmod(tiling.steps, tiling.chains)
        statements += repeated("k", range(turns), lambda _: turn(tiling.chains)) + turn(left)
        others = [point for point in points if point[2]]
        return statements + [c.Assign(_sum(*point[:2]), _sum(*point), "+=") for point in others]

    def _step(self, width: int, chain: int) -> Statements:
        tiling = self._tiling
        size = tiling.lanes * self._words.depth
        statements: Statements = []
        for n in range(width):
            weights = c.call("lus_load_bytes", _W + n * size, 4 * tiling.lanes)
            if self._panels.dtype != self._words.dtype:
                weights = c.call("lus_load_widened", _W + n * size, size)
            statements.append(c.Declare(SUMS, f"w{n}", weights))
        for row in range(tiling.height):
            x = c.Name(f"x{row}")
            word = c.call("lus_load_repeated", _X + row * self._pitch, 4 * tiling.fold)
            statements.append(c.Declare(SUMS, x.text, word))
            for n in range(width):
                statements.append(self._words.accumulate(_sum(row, n, chain), x, c.Name(f"w{n}")))
        return [*statements, c.Assign(_X, self._step_terms, "+="), c.Assign(_W, width * size, "+=")]


def _sum(row: int, column: int, chain: int = 0) -> c.Name:
    return c.Name(f"sum{row}_{column}_{chain}")
