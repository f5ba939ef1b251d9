"""The kernel for layers whose channels share their input: convolutions and matrix products.

A tile of pixels and channels keeps its sums in registers while it goes through all the terms.
"""

from functools import partial

import numpy as np

from lusc.codegen import c
from lusc.codegen.ir.values import I8, I16, Value, View
from lusc.codegen.kernel_api import Kernel, KernelSite
from lusc.codegen.kernels.integer.ending import Ending
from lusc.codegen.kernels.integer.nibbles import PANEL, as_nibbles
from lusc.codegen.kernels.integer.panels import PackedPanels, WeightRows
from lusc.codegen.kernels.integer.patches import Patches
from lusc.codegen.kernels.integer.steps import (
    QUAD,
    Statements,
    Steps,
    offset,
    pairing_of,
    repeated,
)
from lusc.codegen.kernels.quantized import QuantizedLayer
from lusc.codegen.targets import Target
from lusc.codegen.writing.unit import Unit

_SUM_WORDS = 8
"""Of Thumb's 14 registers. Two pointers, the loop's end and the factors take the others."""
_PRODUCTS_A_TURN = 128
"""About 500 bytes of code with pairs, so that the loop fits the cache of a small part's flash."""

_INPUT = c.Name("input")
_WEIGHTS = c.Name("weights")
_PATCH = c.Name("patch")
_X = c.Name("x")
_W = c.Name("w")


def kernel_for(layer: QuantizedLayer, target: Target) -> Kernel | None:
    """Declines an `i16` that needs a zero point subtracted, and scattered weights of run time."""
    return _Dense(layer, target).kernel() if fits_tiles(layer) else None


def fits_tiles(layer: QuantizedLayer) -> bool:
    """Whether the factors stay within 16 bits, and weights of run time lie in even rows."""
    weights = layer.weights
    pending = (layer.input.dtype, layer.input_zero_point), (weights.dtype, weights.zero_point)
    if any(dtype == I16 and zero_point for dtype, zero_point in pending):
        return False
    is_in_rows = layer.step(weights.view, layer.terms) == 1
    is_regular = is_in_rows and layer.step(weights.view, layer.channels) is not None
    return layer.weight_values is not None or is_regular


class _Dense:
    def __init__(self, layer: QuantizedLayer, target: Target) -> None:
        has_dsp = target.has_dsp
        self._layer = layer
        self._has_dsp = has_dsp
        self._ending = Ending(layer)
        self._pixels = layer.size(layer.pixels)
        self._channels = layer.size(layer.channels)
        self._terms = layer.size(layer.terms)
        self._quads = self._terms // QUAD if has_dsp else 0
        is_static = layer.weight_values is not None
        sums = _SUM_WORDS * 32 // self._ending.sum_bits // (1 if is_static else 2)
        self._height = min(self._pixels, 2)
        self._width = min(self._channels, sums // self._height)

        order = np.arange(self._terms)
        self._patches = None if self._reads_in_place() else Patches(layer, has_dsp)
        if self._patches:
            order = self._patches.order.copy()
            self._pitch = self._terms + self._terms % 2
        else:
            self._pitch = layer.step(layer.input.view, layer.pixels) or 0
        self._dtype = I16 if self._patches else layer.input.dtype
        self._zero_point = 0 if self._patches else layer.input_zero_point
        self._pairing = pairing_of(self._dtype)
        paired = order[: QUAD * self._quads].reshape(-1, QUAD)
        paired[:] = paired[:, self._pairing]
        self._panels = (
            PackedPanels(layer, order, self._width, self._quads)
            if is_static
            else WeightRows(layer, self._pairing)
        )
        longest = self._width * self._terms
        self._nibbles = as_nibbles(self._panels.view.base, longest, target) if is_static else None

    def _reads_in_place(self) -> bool:
        """Whether the input is in rows, and widening it ahead would save nothing."""
        layer = self._layer
        view = layer.input.view
        if layer.borders or layer.step(view, layer.terms) != 1:
            return False
        if layer.step(view, layer.pixels) is None:
            return False
        is_reused = self._pixels > 1 and self._channels > 2 and layer.weight_values is not None
        return not (self._quads and view.dtype == I8 and is_reused)

    def kernel(self) -> Kernel:
        weights = (self._nibbles or self._panels).view
        arrays = {_INPUT.text: self._layer.input.source, _WEIGHTS.text: weights}
        scratch = (Value(I16, self._height * self._pitch),) if self._patches else ()
        if scratch:
            arrays[_PATCH.text] = View(scratch[0])
        if self._nibbles:
            arrays[PANEL.text] = View(self._nibbles.panel)
            scratch += (self._nibbles.panel,)
        packed = (weights.base,) if isinstance(self._panels, PackedPanels) else ()

        def write(site: KernelSite) -> Statements:
            groups = range(self._layer.size(self._layer.groups))
            body = repeated("g", groups, partial(self._group, site.unit))
            return self._ending.call(site, "dense", arrays, body)

        return Kernel(
            name=f"dense {self._height}x{self._width}",
            constants=(*packed, *self._ending.tables),
            scratch=scratch,
            write=write,
        )

    def _group(self, unit: Unit, group: c.Term) -> Statements:
        return [
            statement
            for pixels, height in tiles(self._pixels, self._height)
            for statement in repeated("p", pixels, partial(self._row, unit, group, height))
        ]

    def _row(self, unit: Unit, group: c.Term, height: int, pixel: c.Term) -> Statements:
        """All the channels of `height` pixels."""
        layer = self._layer
        statements: Statements = []
        if self._patches:
            gather = self._patches.function(unit)
            for row in range(height):
                index = group * self._pixels + pixel + row
                statements.append(c.Do(c.call(gather, _PATCH + row * self._pitch, _INPUT, index)))
            rows = _PATCH
        else:
            view = layer.input.view
            first = view.offset - layer.input.source.offset
            rows = _INPUT + (offset(view, layer.groups, group) + pixel * self._pitch + first)
        for channels, width in tiles(self._channels, self._width):
            tile = partial(self._tile, unit, rows, group, pixel, height, width)
            statements += repeated("n", channels, tile)
        return statements

    def _tile(
        self,
        unit: Unit,
        rows: c.Expr,
        group: c.Term,
        pixel: c.Term,
        height: int,
        width: int,
        first: c.Term,
    ) -> Statements:
        layer = self._layer
        ending = self._ending
        sums = [[c.Name(f"sum{row}_{n}") for row in range(height)] for n in range(width)]
        channels = [group * self._channels + first + n for n in range(width)]
        mixed = range(1, width, 2) if self._panels.is_mixed else ()
        weight_type = c.storage_type(self._panels.view.dtype)
        skip = self._panels.start(group, first)
        panel = _WEIGHTS + skip
        if self._nibbles:
            panel = self._nibbles.widened(unit, _WEIGHTS, skip, width * self._terms)
        statements: Statements = [
            c.Declare(f"const {c.storage_type(self._dtype)} *", _X.text, rows),
            c.Declare(f"const {weight_type} *", _W.text, panel),
        ]
        for n, column in enumerate(sums):
            start = ending.bias(channels[n - (n in mixed)])
            statements += [c.Declare(ending.sum_type, total.text, start) for total in column]
        statements += self._sweep(sums, self._quads, QUAD)
        for n in mixed:
            for odd, even in zip(sums[n], sums[n - 1], strict=True):
                own = c.Binary(">>", c.Cast("int32_t", odd - even), 8)
                statements.append(c.Assign(odd, ending.bias(channels[n]) + c.Cast("uint32_t", own)))
        statements += self._sweep(sums, self._terms - QUAD * self._quads, 1)

        def place(row: int, n: int, view: View) -> c.Term:
            parts = (layer.groups, group), (layer.pixels, pixel + row), (layer.channels, first + n)
            return sum(offset(view, loops, index) for loops, index in parts)

        for n, column in enumerate(sums):
            placed = [(total, partial(place, row, n)) for row, total in enumerate(column)]
            statements.append(ending.stored(unit, channels[n], placed))
        return statements

    def _sweep(self, sums: list[list[c.Name]], count: int, terms: int) -> Statements:
        """Takes `count` steps, each of a quad or of one term, and moves the pointers past them."""
        width = len(sums)
        products = _PRODUCTS_A_TURN if terms == QUAD else _PRODUCTS_A_TURN // 4
        most = min(products // (terms * width * len(sums[0])), 8)
        turns, left = divmod(count, most) if count >= 2 * most else (0, count)

        def straight(length: int) -> Statements:
            steps = Steps(self._has_dsp, self._ending.sum_bits)
            for done in range(0, length * terms, terms):
                step = self._quad if terms == QUAD else self._single
                step(steps, sums, _X + done, _W + self._panels.length(width, done))
            return [
                *steps.statements,
                c.Assign(_X, length * terms, "+="),
                c.Assign(_W, self._panels.length(width, length * terms), "+="),
            ]

        statements = repeated("k", range(turns), lambda _: straight(most))
        return statements + ([c.Compound(straight(left))] if left else [])

    def _quad(self, steps: Steps, sums: list[list[c.Name]], x: c.Expr, w: c.Expr) -> None:
        for which in range(2):
            rows = (x + row * self._pitch for row in range(len(sums[0])))
            inputs = [
                steps.pair(row, self._dtype, self._pairing, which, self._zero_point) for row in rows
            ]
            for channel, weights in self._panels.pairs(steps, w, len(sums), which):
                for total, pair in zip(sums[channel], inputs, strict=True):
                    steps.add_products(total, pair, weights)

    def _single(self, steps: Steps, sums: list[list[c.Name]], x: c.Expr, w: c.Expr) -> None:
        inputs = [
            steps.element(x, row * self._pitch, self._zero_point) for row in range(len(sums[0]))
        ]
        for channel, column in enumerate(sums):
            weight = self._panels.single(steps, w, len(sums), channel)
            for total, element in zip(column, inputs, strict=True):
                steps.add_product(total, element, weight)


def tiles(count: int, size: int) -> list[tuple[range, int]]:
    """Where the whole tiles start and where the last, smaller one does, each with its size."""
    whole = count - count % size
    return [(range(0, whole, size), size), (range(whole, count, size), count - whole)]
