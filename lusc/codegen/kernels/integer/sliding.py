"""The kernel for layers whose channels have inputs of their own, such as depthwise convolutions.

A tile is neighbouring pixels of one channel. Their windows overlap, so each element is loaded once
for all the sums that it is part of. Tiles at a border have their own code, which knows the padding.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from math import inf

from lusc.codegen import c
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
from lusc.codegen.kernels.integer.tap_rows import TapRow, TileRun
from lusc.codegen.kernels.quantized import Border, QuantizedLayer
from lusc.codegen.targets import Target
from lusc.codegen.writing.unit import Unit

_MOST_CHANNELS = 2
"""In a group. More repay the patch that `dense` gathers for them."""
_MOST_TAPS = 64
_UNROLLED_ROWS = 3
_SUM_WORDS = 8
_SINGLE_TAPS = 3
"""How many weights fit in the registers that the sums leave. Pairs take two registers more."""

_INPUT = c.Name("input")
_WEIGHTS = c.Name("weights")

_Sums = dict[int, c.Name]
"""By a pixel that meets the same padding."""


def kernel_for(layer: QuantizedLayer, target: Target) -> Kernel | None:
    """Declines weights of run time, many channels in a group, and long rows of neighbours."""
    values = layer.weight_values
    if values is None or (values != values.astype(I16)).any():
        return None
    if layer.size(layer.channels) > _MOST_CHANNELS or layer.size(layer.terms[-1:]) > _MOST_TAPS:
        return None
    is_row = layer.step(layer.input.view, layer.terms) == 1 and not layer.borders
    if is_row and layer.size(layer.terms) >= 2 * QUAD:
        return None
    rows = [TapRow(layer, along) for along in (*((loop,) for loop in layer.pixels), ())]
    # The padding that a row meets must depend on nothing but its tile's place.
    rows = [row for row in rows if all(end.loops <= row.loops for end in row.ends)]
    if not rows:
        return None
    best = min(rows, key=lambda row: row.loads_for_a_pixel(_SUM_WORDS))
    return _Sliding(best, target.has_dsp).kernel()


class _Sliding:
    """A window is rows of taps. A tile runs along one loop of pixels, and the others are lines."""

    def __init__(self, row: TapRow, has_dsp: bool) -> None:
        self._row = row
        self._layer = layer = row.layer
        self._has_dsp = has_dsp
        self._ending = Ending(layer)
        self._lines = [loop for loop in layer.pixels if loop not in row.along]
        self._rows = layer.terms[:-1]
        self._paired = len(row.taps) - len(row.taps) % QUAD if has_dsp else 0
        words = _SUM_WORDS - 2 * bool(self._paired)
        self._runs = row.runs(words * 32 // self._ending.sum_bits)

        assert layer.weight_values is not None
        values = layer.weight_values.reshape(-1, len(row.taps))
        self._dtype = I8 if (values == values.astype(I8)).all() else I16
        self._weights = Value.of(values[:, [self._stored_at(tap) for tap in row.taps]], self._dtype)

    def _stored_at(self, tap: int) -> int:
        """Swaps the taps of each quad so that its pairs are of neighbours."""
        within = tap % QUAD
        return tap - within + pairing_of(self._dtype)[within] if tap < self._paired else tap

    def kernel(self) -> Kernel:
        layer = self._layer
        arrays = {_INPUT.text: layer.input.source, _WEIGHTS.text: View(self._weights)}

        def write(site: KernelSite) -> Statements:
            body = repeated("line", range(layer.size(self._lines)), partial(self._line, site.unit))
            maybe_unused = [c.Do(c.Cast("void", name)) for name in (_INPUT, _WEIGHTS)]
            return self._ending.call(site, "sliding", arrays, [*maybe_unused, *body])

        constants = self._weights, *self._ending.tables
        return Kernel(name=f"sliding {self._runs[0].width}", constants=constants, write=write)

    def _line(self, unit: Unit, line: c.Term) -> Statements:
        channels = range(self._layer.size(self._layer.groups + self._layer.channels))

        def tiles(run: TileRun, first: c.Term) -> Statements:
            return repeated("n", channels, partial(self._tile, unit, line, run, first))

        return [
            each for run in self._runs for each in repeated("p", run.firsts, partial(tiles, run))
        ]

    def _tile(
        self, unit: Unit, line: c.Term, run: TileRun, first: c.Term, channel: c.Term
    ) -> Statements:
        layer = self._layer
        ending = self._ending
        sums = {run.firsts[0] + n: c.Name(f"sum{n}") for n in range(run.width)}

        def place(n: int, view: View) -> c.Term:
            own = layer.groups + layer.channels
            parts = (self._lines, line), (self._row.along, first + n), (own, channel)
            return sum(offset(view, loops, index) for loops, index in parts)

        def row(number: c.Term) -> Statements:
            def start(view: View) -> c.Term:
                return place(0, view) + offset(view, self._rows, number) + view.offset

            weights = _WEIGHTS + (channel * layer.size(self._rows) + number) * len(self._row.taps)
            corner = start(layer.input.view) - layer.input.source.offset
            if run.is_checked:
                products = self._checked_products(sums, corner, weights, start)
            else:
                products = self._products(sums, corner, weights)
            sides = [border for border in layer.borders if self._may_cut_off(border, number)]
            if not sides:
                return products
            inside = is_inside([(side, start(side.position)) for side in sides])
            return [c.If(inside, products, self._padding_row(sums, weights))]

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

    def _may_cut_off(self, border: Border, row: c.Term) -> bool:
        """Whether a whole row of taps may lie beyond this border."""
        if border in self._row.ends:
            return False
        skip = offset(border.position, self._rows, row)
        if not isinstance(skip, int):
            return True
        others = [loop for loop in range(len(border.position.shape)) if loop not in self._rows]
        low, high = border.position.take_axes(others).extent
        return low + skip < 0 or high + skip >= border.size

    def _padding_row(self, sums: _Sums, weights: c.Expr) -> Statements:
        if not self._layer.padding_value:
            return []
        type = self._ending.sum_type
        weight = sum(c.Cast(type, weights[tap]) for tap in self._row.taps)
        term = c.Declare(type, "term", c.Cast(type, self._layer.padding_value) * weight)
        return [term, *(c.Assign(total, c.Name("term"), "+=") for total in sums.values())]

    def _checked_products(
        self, sums: _Sums, corner: c.Term, weights: c.Expr, start: Callable[[View], c.Term]
    ) -> Statements:
        """One row of taps for a lone pixel. `start` tells where a view is at its first tap."""
        row = self._row
        (total,) = sums.values()
        steps = Steps(self._has_dsp, self._ending.sum_bits)
        for tap in row.taps:
            at = [(end, start(end.position) + row.moved(end.position, 0, tap)) for end in row.ends]
            element = _INPUT[corner + row.moved(self._layer.input.view, 0, tap)]
            chosen = c.Select(is_inside(at), element, self._layer.padding_value)
            steps.add_product(total, chosen, weights[self._stored_at(tap)])
        return steps.statements

    def _products(self, sums: _Sums, corner: c.Term, weights: c.Expr) -> Statements:
        """One row of taps. They go a few at a time, so that their weights stay in registers."""
        pairs = [(tap, tap + 1) for tap in range(0, self._paired, 2)]
        singles = [(tap,) for tap in self._row.taps[self._paired :]]
        return [
            self._some_taps(sums, corner, weights, taps[first : first + count])
            for taps, count in ((pairs, 2), (singles, _SINGLE_TAPS))
            for first in range(0, len(taps), count)
        ]

    def _some_taps(
        self, sums: _Sums, corner: c.Term, weights: c.Expr, taps: Iterable[tuple[int, ...]]
    ) -> c.Statement:
        """Each of `taps` is a pair or a single one. The input is read in order."""
        padding = self._layer.padding_value

        def place(pixel: int, tap: int) -> float:
            if self._row.is_padding(pixel, tap):
                return -inf
            return self._row.moved(self._layer.input.view, pixel - min(sums), tap)

        uses: dict[tuple[float, ...], list[tuple[c.Expr, int]]] = defaultdict(list)
        for together in taps:
            for pixel, total in sums.items():
                places = tuple(place(pixel, tap) for tap in together)
                if padding or max(places) > -inf:
                    uses[places].append((total, together[0]))
        steps = Steps(self._has_dsp, self._ending.sum_bits)
        for places in sorted(uses):
            inputs = [
                steps.element(_INPUT, corner + n) if isinstance(n, int) else padding for n in places
            ]
            for total, tap in uses[places]:
                if len(inputs) == 1:
                    steps.add_product(total, inputs[0], steps.element(weights, tap))
                    continue
                quad = weights + (tap - tap % QUAD)
                pair = steps.pair(quad, self._dtype, pairing_of(self._dtype), tap % QUAD // 2)
                halves = (c.Cast("uint32_t", each) for each in inputs)
                steps.add_products(total, steps.word("low_halves", *halves), pair)
        return steps.block()
