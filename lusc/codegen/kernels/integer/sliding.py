"""The kernel for layers whose channels have inputs of their own, such as depthwise convolutions.

A tile is neighbouring pixels of one channel. Their windows overlap, so each element is loaded once
for all the sums that it is part of. Tiles at a border have their own code, which knows the padding.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from itertools import groupby
from math import ceil

import numpy as np

from lusc.codegen import c
from lusc.codegen.ir.ranges import limits
from lusc.codegen.ir.values import I8, I16, Value, View
from lusc.codegen.kernel_api import Kernel, KernelSite
from lusc.codegen.kernels.integer.ending import Ending
from lusc.codegen.kernels.integer.steps import (
    QUAD,
    Statements,
    Steps,
    is_inside,
    offset,
    pairing_of,
    repeated,
)
from lusc.codegen.kernels.quantized import QuantizedLayer
from lusc.codegen.targets import Target
from lusc.codegen.writing.unit import Unit

_MOST_CHANNELS = 2
"""In a group. More repay the patch that `dense` gathers for them."""
_MOST_TAPS = 32
_MOST_SECTIONS = 5
_UNROLLED_ROWS = 3
_SUM_WORDS = 8

_INPUT, _WEIGHTS = map(c.Name, ("input", "weights"))


def kernel_for(layer: QuantizedLayer, target: Target) -> Kernel | None:
    """Declines weights of run time, many channels in a group, and long rows of neighbours."""
    values = layer.weight_values
    taps = layer.terms[-1]
    if values is None or layer.size(layer.channels) > _MOST_CHANNELS:
        return None
    is_row = layer.step(layer.input.view, layer.terms) == 1 and not layer.borders
    if (is_row and layer.size(layer.terms) >= 2 * QUAD) or layer.op.sizes[taps] > _MOST_TAPS:
        return None
    if values.min() < limits(I16)[0] or values.max() > limits(I16)[1]:
        return None
    choices = [along for along in (*layer.pixels, None) if _has_static_border(layer, along, taps)]
    if not choices:
        return None
    along = min(choices, key=partial(_loads_for_a_pixel, layer, taps))
    sliding = _Sliding(layer, along, target.has_dsp)
    return sliding.kernel() if len(sliding.sections) <= _MOST_SECTIONS else None


def _has_static_border(layer: QuantizedLayer, along: int | None, taps: int) -> bool:
    """Whether the padding that a row of a tile meets depends on nothing but the tile's place."""
    inner = {along, taps}
    return all(each.loops <= inner or each.loops.isdisjoint(inner) for each in layer.borders)


def _loads_for_a_pixel(layer: QuantizedLayer, taps: int, along: int | None) -> float:
    strides = layer.input.view.strides
    count = 1 if along is None else min(layer.op.sizes[along], _SUM_WORDS)
    step = 0 if along is None else strides[along]
    tap_count = layer.op.sizes[taps]
    inputs = {n * step + tap * strides[taps] for n in range(count) for tap in range(tap_count)}
    return (len(inputs) + tap_count) / count


class _Sliding:
    """A window is rows of taps. The tile runs `along` one loop, and the others are its lines."""

    def __init__(self, layer: QuantizedLayer, along: int | None, has_dsp: bool) -> None:
        self._layer = layer
        self._has_dsp = has_dsp
        self._ending = Ending(layer)
        self._along = () if along is None else (along,)
        self._lines = tuple(loop for loop in layer.pixels if loop != along)
        self._rows = layer.terms[:-1]
        self._taps = layer.terms[-1:]
        self._tap_count = layer.size(self._taps)
        self._paired = self._tap_count - self._tap_count % QUAD if has_dsp else 0
        inner = {*self._along, *self._taps}
        self._ends = [each for each in layer.borders if each.loops & inner]
        self._sides = [each for each in layer.borders if each not in self._ends]
        self.sections = self._sections()
        self._weights = self._packed()

    def _packed(self) -> Value:
        """Each quad is laid out so that its pairs are of neighbouring taps."""
        assert self._layer.weight_values is not None
        rows = self._layer.weight_values.reshape(-1, self._tap_count).copy()
        dtype = I8 if (rows == rows.astype(I8)).all() else I16
        quads = rows[:, : self._paired].reshape(len(rows), -1, QUAD)
        rows[:, : self._paired] = quads[..., pairing_of(dtype)].reshape(len(rows), -1)
        return Value.of(rows, dtype)

    def _sections(self) -> list[tuple[range, int]]:
        """Where tiles start, and their size, for each stretch of tiles that share their code."""
        count = self._layer.size(self._along)
        most = (_SUM_WORDS - 2 * bool(self._paired)) * 32 // self._ending.sum_bits
        size = ceil(count / ceil(count / most))

        def kind(first: int) -> tuple[int, int | None]:
            pixels = range(first, min(first + size, count))
            corners = [
                (n, tap) for n in (pixels[0], pixels[-1]) for tap in (0, self._tap_count - 1)
            ]
            return len(pixels), first if any(self._is_padding(*each) for each in corners) else None

        stretches = [(key[0], list(firsts)) for key, firsts in groupby(range(0, count, size), kind)]
        return [(range(firsts[0], firsts[-1] + 1, size), width) for width, firsts in stretches]

    def _is_padding(self, pixel: int, tap: int) -> bool:
        positions = (
            (each.position.offset + self._within(each.position, pixel, tap), each.size)
            for each in self._ends
        )
        return any(not 0 <= position < size for position, size in positions)

    def _within(self, view: View, pixel: int, tap: int) -> int:
        steps = [sum(view.strides[loop] for loop in loops) for loops in (self._along, self._taps)]
        return pixel * steps[0] + tap * steps[1]

    def kernel(self) -> Kernel:
        layer = self._layer
        arrays = {_INPUT.text: layer.input.source, _WEIGHTS.text: View(self._weights)}

        def write(site: KernelSite) -> Statements:
            body = repeated("line", range(layer.size(self._lines)), partial(self._line, site.unit))
            unused = [c.Do(c.Cast("void", _INPUT)), c.Do(c.Cast("void", _WEIGHTS))]
            return self._ending.call(site, "sliding", arrays, [*unused, *body])

        constants = self._weights, *self._ending.tables
        return Kernel(name=f"sliding {self.sections[0][1]}", constants=constants, write=write)

    def _line(self, unit: Unit, line: c.Term) -> Statements:
        channels = range(self._layer.size(self._layer.groups + self._layer.channels))
        statements: Statements = []
        for firsts, width in self.sections:
            pixels = range(firsts[0], firsts[0] + width)

            def tiles(first: c.Term, pixels: range = pixels) -> Statements:
                return repeated("n", channels, partial(self._tile, unit, line, pixels, first))

            statements += repeated("p", firsts, tiles)
        return statements

    def _tile(
        self, unit: Unit, line: c.Term, like: range, first: c.Term, channel: c.Term
    ) -> Statements:
        """The pixels from `first` on, which meet the same padding as those of `like`."""
        layer = self._layer
        ending = self._ending
        sums = {pixel: c.Name(f"sum{pixel - like.start}") for pixel in like}

        def place(n: int, view: View) -> c.Term:
            own = layer.groups + layer.channels
            parts = (self._lines, line), (self._along, first + n), (own, channel)
            return sum(offset(view, loops, index) for loops, index in parts)

        def row(number: c.Term) -> Statements:
            def start(view: View) -> c.Term:
                return place(0, view) + offset(view, self._rows, number) + view.offset

            weights = _WEIGHTS + (channel * layer.size(self._rows) + number) * self._tap_count
            corner = start(layer.input.view) - layer.input.source.offset
            products = self._products(sums, corner, weights)
            sides = [
                each for each in self._sides if self._may_leave(each.position, each.size, number)
            ]
            if not sides:
                return products
            inside = is_inside([(each, start(each.position)) for each in sides])
            return [c.If(inside, products, self._padding_row(sums.values(), weights))]

        statements: Statements = [
            c.Declare(ending.sum_type, total.text, ending.bias(channel)) for total in sums.values()
        ]
        rows = range(layer.size(self._rows))
        if len(rows) <= _UNROLLED_ROWS:
            statements += [c.Compound(row(number)) for number in rows]
        else:
            statements += repeated("k", rows, row)
        placed = [(total, partial(place, n)) for n, total in enumerate(sums.values())]
        return [*statements, ending.stored(unit, channel, placed)]

    def _may_leave(self, position: View, size: int, row: c.Term) -> bool:
        skip = offset(position, self._rows, row)
        if not isinstance(skip, int):
            return True
        others = [loop for loop in range(len(position.shape)) if loop not in self._rows]
        low, high = position.take_axes(others).extent
        return low + skip < 0 or high + skip >= size

    def _padding_row(self, sums: Iterable[c.Expr], weights: c.Expr) -> Statements:
        if not self._layer.padding_value:
            return []
        type = self._ending.sum_type
        weight = sum(c.Cast(type, weights[tap]) for tap in range(self._tap_count))
        term = c.Declare(type, "term", c.Cast(type, self._layer.padding_value) * weight)
        return [term, *(c.Assign(total, c.Name("term"), "+=") for total in sums)]

    def _products(self, sums: dict[int, c.Name], corner: c.Term, weights: c.Expr) -> Statements:
        """One row of taps. They go a few at a time, so that their weights stay in registers."""
        statements: Statements = []
        for first in range(0, self._paired, QUAD):
            taps = [(first, first + 1), (first + 2, first + 3)]
            statements.append(self._some_taps(sums, corner, weights, taps))
        for first in range(self._paired, self._tap_count, 3):
            taps = [(tap,) for tap in range(first, min(first + 3, self._tap_count))]
            statements.append(self._some_taps(sums, corner, weights, taps))
        return statements

    def _some_taps(
        self,
        sums: dict[int, c.Name],
        corner: c.Term,
        weights: c.Expr,
        taps: Iterable[tuple[int, ...]],
    ) -> c.Statement:
        """Each of `taps` is a pair or a single one. The input is read in order."""
        view = self._layer.input.view
        padding = self._layer.padding_value
        steps = Steps(self._has_dsp, self._ending.sum_bits)
        uses: dict[tuple[int | None, ...], list[tuple[c.Expr, tuple[int, ...]]]] = defaultdict(list)
        for together in taps:
            for pixel, total in sums.items():
                places = tuple(
                    None
                    if self._is_padding(pixel, tap)
                    else self._within(view, pixel - min(sums), tap)
                    for tap in together
                )
                if padding or any(place is not None for place in places):
                    uses[places].append((total, together))
        for places in sorted(
            uses, key=lambda places: [-np.inf if n is None else n for n in places]
        ):
            inputs = [padding if n is None else steps.element(_INPUT, corner + n) for n in places]
            for total, (tap, *other) in uses[places]:
                if other:
                    dtype = self._weights.dtype
                    quad = weights + (tap - tap % QUAD)
                    pair = steps.pair(quad, dtype, pairing_of(dtype), tap % QUAD // 2)
                    halves = (c.Cast("uint32_t", each) for each in inputs)
                    steps.add_products(total, steps.word("low_halves", *halves), pair)
                else:
                    steps.add_product(total, inputs[0], steps.element(weights, tap))
        return steps.block()
