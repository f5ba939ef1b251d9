"""The kernel for layers whose channels each have an input of their own.

It goes along a row of pixels with one vector of channels, a few pixels at a time. The taps of a
column are zipped into words, which then serve all of those pixels whose windows hold them.
"""

from collections.abc import Sequence
from functools import partial
from math import ceil

import numpy as np

from lusc.codegen import c
from lusc.codegen.ir.values import I8, Value, View, short_name
from lusc.codegen.kernel_api import Kernel, KernelSite
from lusc.codegen.kernels.dots.ending import LaneEnding, Spot, ending_views
from lusc.codegen.kernels.dots.taps import DepthwiseTaps, Tap, taps_of
from lusc.codegen.kernels.dots.words import SUMS, Words, zero
from lusc.codegen.kernels.integer.steps import Statements, is_inside, offset, repeated
from lusc.codegen.kernels.quantized import QuantizedLayer
from lusc.codegen.targets import Target
from lusc.codegen.writing.unit import Unit

_INPUT, _WEIGHTS, _PADDING = map(c.Name, ("input", "weights", "padding"))
_FIRST, _SUM, _TOTALS = map(c.Name, ("first", "sum", "totals"))


def kernel_for(layer: QuantizedLayer, words: Words, target: Target) -> Kernel | None:
    """Declines groups that are not neighbours in the input, or that have many channels each."""
    groups = layer.size(layer.groups)
    if layer.step(layer.input.view, layer.groups) != 1 or layer.size(layer.channels) > groups:
        return None
    if any(layer.step(view, layer.groups) is None for view in ending_views(layer, words)):
        return None
    taps = taps_of(layer, words)
    return taps and _DepthwiseRows(layer, words, taps, target.lanes(4)).kernel()


class _DepthwiseRows:
    def __init__(
        self, layer: QuantizedLayer, words: Words, taps: DepthwiseTaps, lanes: int
    ) -> None:
        self._layer = layer
        self._words = words
        self._taps = taps
        self._lanes = lanes
        self._groups = layer.size(layer.groups)
        self._vectors = ceil(self._groups / lanes)
        # The last vector may go back over its neighbour, unless the epilogue reads what that wrote.
        self._overlaps = self._groups > lanes and len(ending_views(layer, words)) == 1
        firsts = np.arange(self._vectors) * lanes
        firsts = np.minimum(firsts, self._groups - lanes) if self._overlaps else firsts
        groups = (firsts[:, None] + np.arange(lanes)) % self._groups
        channels = np.arange(layer.size(layer.channels))[:, None, None]
        numbers = (groups * len(channels) + channels).reshape(-1, lanes)
        self._ending = LaneEnding(layer, words, numbers)
        # A short word is filled up with the last term, which here is a zero.
        terms = [[*word, *[-1] * (words.depth - len(word))] for word in taps.words]
        weights = words.weights.reshape(words.parts, self._groups * len(channels), -1)
        weights = np.pad(weights, [(0, 0), (0, 0), (0, 1)])[:, numbers][..., terms]
        self._weights = Value.of(weights.transpose(1, 0, 3, 2, 4), words.dtype)

    def kernel(self) -> Kernel:
        layer = self._layer
        arrays = {_INPUT.text: layer.input.source, _WEIGHTS.text: View(self._weights)}
        constants = [self._weights, *self._ending.tables]
        if layer.borders:
            length = self._taps.span + self._lanes
            constants.append(Value.of(np.full(length, layer.padding_value), layer.input.dtype))
            arrays[_PADDING.text] = View(constants[-1])

        def write(site: KernelSite) -> Statements:
            rows = range(layer.size(self._taps.outer))
            unused = [c.Do(c.Cast("void", c.Name(name))) for name in arrays]
            body = repeated("r", rows, partial(self._row, site.unit))
            return self._ending.call(site, "depthwise", arrays, [*unused, *body])

        return Kernel(name=f"zipped {self._taps.extent}", constants=tuple(constants), write=write)

    def _row(self, unit: Unit, row: c.Term) -> Statements:
        whole, rest = divmod(self._groups, self._lanes)
        whole, rest = (self._vectors, 0) if self._overlaps else (whole, rest)

        def all_groups(channel: c.Term) -> Statements:
            sweep = partial(self._sweep, unit, row, channel)
            statements = repeated("n", range(whole), partial(sweep, self._lanes))
            return [*statements, c.Compound(sweep(rest, whole))] if rest else statements

        return repeated("m", range(self._layer.size(self._layer.channels)), all_groups)

    def _sweep(
        self, unit: Unit, row: c.Term, channel: c.Term, count: int, number: c.Term
    ) -> Statements:
        """One row, with the `number`th vector of groups. `channel` counts within each."""
        layer = self._layer
        taps = self._taps
        vector = channel * self._vectors + number
        first = number * self._lanes
        if self._overlaps and self._groups % self._lanes:
            last = self._groups - self._lanes
            first = c.Select(c.Binary("<", first, last), first, last)
        statements = [c.Declare("ptrdiff_t", _FIRST.text, first), *self._lines(row)]
        length = self._words.parts * len(taps.words)
        for n in range(length):
            pointer = _WEIGHTS + (vector * length + n) * (self._lanes * self._words.depth)
            weights = c.call("lus_load_bytes", pointer, 4 * self._lanes)
            statements.append(c.Declare(SUMS, f"w{n}", weights))
        loads, factors = self._ending.factors(vector, "factor")
        statements += loads
        if not self._words.is_wide:
            statements.append(c.Declare(SUMS, "bias", self._ending.bias(vector)))

        def step(view: View) -> int:
            return layer.step(view, layer.groups) or 0

        def moved(pixel: c.Term, view: View) -> c.Term:
            parts = (taps.outer, row), (layer.channels, channel), (taps.along, pixel)
            return sum(offset(view, *part) for part in parts) + _FIRST * step(view)

        def tile(pixels: range, x: c.Term) -> Statements:
            zipped = _Zipped(self._layer, self._words, x * taps.stride, count)
            for n, pixel in enumerate(pixels):
                inputs = [zipped.word(taps.at(word, pixel, n)) for word in taps.words]
                spot = Spot(partial(moved, x + n), step, count)
                zipped.statements.append(self._pixel(unit, inputs, vector, factors, spot))
            return zipped.statements

        for starts, pixels in taps.sections:
            statements += repeated("x", starts, partial(tile, pixels))
        return statements

    def _lines(self, row: c.Term) -> Statements:
        """Points at each line of the input that this row reads, or at padding in its place."""
        layer = self._layer
        taps = self._taps
        view = layer.input.view
        corner = offset(view, taps.outer, row) + (view.offset - layer.input.source.offset)
        statements: Statements = []
        for number, line in enumerate(taps.lines):
            pointer = _INPUT + (_FIRST + corner + line.start)
            positions = [(x, offset(x.position, taps.outer, row) + at) for x, at in line.positions]
            if positions:
                pointer = c.Select(is_inside(positions), pointer, _PADDING)
            name = f"line{number}"
            statements.append(c.Declare(f"const {c.storage_type(view.dtype)} *", name, pointer))
        return statements

    def _pixel(
        self,
        unit: Unit,
        inputs: Sequence[c.Expr],
        vector: c.Term,
        factors: Sequence[c.Expr],
        spot: Spot,
    ) -> c.Statement:
        words = self._words

        def summed(start: c.Expr, part: int) -> Statements:
            numbered = enumerate(inputs, part * len(inputs))
            products = [words.accumulate(_SUM, x, c.Name(f"w{n}")) for n, x in numbered]
            return [c.Declare(SUMS, _SUM.text, start), *products]

        if not words.is_wide:
            stored = self._ending.stored(unit, _SUM, factors, spot)
            return c.Compound([*summed(c.Name("bias"), 0), stored])
        statements: Statements = [c.Declare("int64_t", f"totals[{self._lanes}]", c.Braces([0]))]
        for part in range(words.parts):
            added = c.Do(c.call("lus_add_to_wide", _TOTALS, _SUM, 256**part))
            statements.append(c.Compound([*summed(zero(), part), added]))
        return c.Compound([*statements, self._ending.stored_wide(unit, _TOTALS, vector, spot)])


class _Zipped:
    """The words of one tile, each made where it is first needed."""

    def __init__(self, layer: QuantizedLayer, words: Words, moved: c.Term, count: int) -> None:
        self.statements: Statements = []
        self._dtype = layer.input.dtype
        self._words = words
        self._moved = moved
        self._count = count
        self._names: dict[tuple[Tap | None, ...], c.Name] = {}

    def word(self, taps: tuple[Tap | None, ...]) -> c.Expr:
        """A vector whose lanes start with these taps. `None` is one in the padding."""
        known = next((name for key, name in self._names.items() if key[: len(taps)] == taps), None)
        if known is None:
            known = c.Name(f"word{len(self._names)}")
            self.statements.append(c.Declare(SUMS, known.text, self._made(taps)))
            self._names[taps] = known
        return known

    def _made(self, taps: tuple[Tap | None, ...]) -> c.Expr:
        if self._words.dtype == I8:
            return self._quad(taps)
        pointers = [*map(self._pointer, taps)]
        element = short_name(self._dtype)
        if len(pointers) == 1:
            return c.Cast(SUMS, c.call(f"lus_vi32_load_{element}", *pointers, self._count))
        return c.call(f"lus_zip_{element}", *pointers, self._count)

    def _quad(self, taps: tuple[Tap | None, ...]) -> c.Expr:
        """Where the taps slide along a row, the first few are shifted down from an earlier word."""
        overlaps = (
            (kept, name)
            for kept in (3, 2, 1)
            for key, name in self._names.items()
            if len(key) == 4 and key[-kept:][: len(taps)] == taps[:kept]
        )
        kept, earlier = next(overlaps, (0, None))
        lifts = (self._words.lift * 0x01010101 << 8 * kept) % 2**32
        word: c.Expr = c.Name(f"0x{lifts:08X}u")
        if earlier:
            word = c.Binary("^", word, c.Binary(">>", earlier, 32 - 8 * kept))
        for place, tap in enumerate(taps[kept:], kept):
            byte = c.call("lus_load_into_quads", self._pointer(tap), self._count, place)
            word = c.Binary("^", word, byte)
        return word

    def _pointer(self, tap: Tap | None) -> c.Expr:
        return c.Name(f"line{tap.line}") + (self._moved + tap.offset) if tap else _PADDING
