"""Winograd's F(2, 3) along each axis of three taps: four products for two pixels, in place of six.

Of inputs `d` and taps `g`, the *points* are

    m0 = (d0 - d2) g0                     m2 = (d2 - d1) (g0 - g1 + g2) / 2
    m1 = (d1 + d2) (g0 + g1 + g2) / 2     m3 = (d1 - d3) g2

and the two sums are `m0 + m1 + m2` and `m1 - m2 - m3`. Each reads only its own window, which larger
tiles would not: there a loud input leaks its rounding into quiet neighbours. The differences can
make a NaN of an infinity, so a sum that is not finite is computed again, directly.
"""

from collections.abc import Callable, Sequence
from functools import cached_property, partial, reduce
from itertools import product
from math import ceil, prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lusc.codegen import c
from lusc.codegen.ir.values import F32, Value
from lusc.codegen.kernels.convolution.batches import (
    CHANNEL,
    COUNT,
    SUMS,
    Batches,
    Box,
    over_channels,
)
from lusc.codegen.kernels.convolution.layer import ConvLayer
from lusc.codegen.kernels.convolution.products import MOST_ROWS, Products, TermLoop
from lusc.codegen.writing.unit import Unit
from lusc.codegen.writing.vectors import Vectors

_TAPS = 3
_TILE = 2
_POINTS = 4
_MOST_AXES = 2
_OF_TAPS = np.array([[1, 0, 0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0, 0, 1]])
_CACHED_WEIGHTS = 2**16
_FEW_TILES = 12
"""In a batch, so that it stays in the nearest cache."""
_MANY_TILES = 48
"""In a batch of a layer with more weights than the caches hold, to pay for fetching those."""
_FAINTEST = 2.0**-100
"""Training leaves a dead channel with smaller weights, of which any may be zero."""

# Costs, where a multiply-add of vectors is 1.
_TRANSFORMING = 4.0
"""A vector of one point, on the way in or out."""
_FETCHING = 4.0
"""A vector of weights, from beyond the nearest caches."""

_Grid = dict[tuple[int, ...], c.Expr]
"""Vectors, by their place along each axis of pixels."""
_ZEROS = c.Name("zeros")
_SUSPECT = c.Name("suspect")


class _Taps(NamedTuple):
    """The three taps along an axis of pixels."""

    loop: int
    present: range
    """The sums of a pixel and a tap at which the signal has an element, and no padding."""


def winograd_sums(layer: ConvLayer) -> "WinogradSums | None":
    """Plans the method if it fits the layer, is safe for its weights and saves time."""
    taps = {n: found for n in range(len(layer.axes)) if (found := _taps_along(layer, n))}
    loops = [each.loop for each in taps.values()]
    if layer.is_depthwise or not 0 < len(taps) <= _MOST_AXES:
        return None
    if sorted([*loops, layer.input_loop]) != layer.op.reduced:
        return None
    signal = layer.signal
    padded = (x for x, padding in zip(signal.indices, signal.padding, strict=True) if any(padding))
    if not all(any(index.strides[loop] for loop in loops) for index in padded):
        return None
    weights = layer.weights.take_axes([*loops, layer.input_loop, layer.channel_loop]).array()
    if not _is_safe(weights):
        return None
    plan = WinogradSums(layer, taps, weights)
    return plan if plan.cost < (layer.pixels + _FETCHING) * layer.terms * layer.vectors else None


def _is_safe(weights: NDArray[Any]) -> bool:
    """Whether the weights can be added, and each channel heeds all its taps.

    What lies under a masked tap would cancel only up to rounding, and a copy would not be exact.
    """
    sizes = np.abs(weights).max(axis=-2).reshape(-1, weights.shape[-1])
    is_masked = (sizes.min(axis=0) == 0) & (sizes.max(axis=0) > _FAINTEST)
    return bool(sizes.max() < np.finfo(F32).max / _POINTS) and not is_masked.any()


def _taps_along(layer: ConvLayer, number: int) -> _Taps | None:
    """Finds three taps that lie as far apart as the pixels of an axis."""
    signal = layer.signal
    axis = layer.axes[number]
    along = [n for n, index in enumerate(signal.indices) if index.strides[axis.loop]]
    if len(along) != 1:
        return None
    (n,) = along
    index = signal.indices[n]
    others = [loop for loop, step in enumerate(index.strides) if step and loop != axis.loop]
    if len(others) != 1 or others[0] not in layer.op.reduced or index.shape[others[0]] != _TAPS:
        return None
    if index.strides[others[0]] != 1 or index.strides[axis.loop] != 1:
        return None
    first = signal.padding[n][0] - index.offset
    return _Taps(others[0], range(first, first + signal.source.shape[n]))


def _to_points(d: Sequence[c.Expr]) -> list[c.Expr]:
    return [d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]]


def _to_sums(m: Sequence[c.Expr]) -> list[c.Expr]:
    return [m[0] + m[1] + m[2], m[1] - m[2] - m[3]]


class WinogradSums:
    """Plans and writes the sums of a batch, for a signal that has its channels last."""

    name = "convolution winograd"

    def __init__(self, layer: ConvLayer, taps: dict[int, _Taps], weights: NDArray[Any]) -> None:
        self.layer = layer
        self._taps = taps
        self._weights = weights
        self._tile = self._box(_TILE)
        self._inputs = layer.op.sizes[layer.input_loop]
        self._padded_inputs = ceil(self._inputs / layer.lanes) * layer.lanes
        self._points = list(product(*map(range, self._box(_POINTS))))
        single = Batches.of(layer, self._tile, 1, 1)
        self._tiles_in_cell = prod(single.cell) // prod(self._tile)
        self._tiles = single.cells * self._tiles_in_cell
        loops = [TermLoop(self._inputs, 1)]
        runs = (
            range(0, n * self._padded_inputs, self._padded_inputs) for n in range(1, MOST_ROWS + 1)
        )
        plans = (x for run in runs for x in Products.fitting(layer, loops, run) if x.groups == 1)
        self._products = min(plans, key=lambda plan: plan.cost(self._tiles))
        is_cached = len(self._points) * self._inputs * layer.channels <= _CACHED_WEIGHTS
        wanted = _FEW_TILES if is_cached else _MANY_TILES
        self.batches = Batches.of(layer, self._tile, self._products.rows, wanted)
        rows = self.batches.size * self._tiles_in_cell
        # A vector more, since planes a power of two apart would compete for the same cache sets.
        self._factor_plane = rows * self._padded_inputs + layer.lanes
        self._product_plane = rows * layer.padded_channels + layer.lanes
        self.scratch = {
            "factors": Value(F32, len(self._points) * self._factor_plane),
            "products": Value(F32, len(self._points) * self._product_plane),
        }

    @property
    def cost(self) -> float:
        layer = self.layer
        transformed = self._padded_inputs // layer.lanes + layer.vectors
        multiplying = (self._tiles + _FETCHING) * self._inputs * layer.vectors
        return len(self._points) * (multiplying + self._tiles * transformed * _TRANSFORMING)

    def _box(self, size: int) -> tuple[int, ...]:
        return tuple(size if n in self._taps else 1 for n in range(len(self.layer.axes)))

    @cached_property
    def constants(self) -> dict[str, Value]:
        layer = self.layer
        points = self._weights.astype(np.float64)
        for axis in range(len(self._taps)):
            points = np.moveaxis(np.tensordot(_OF_TAPS, points, (1, axis)), 0, axis)
        matrices = points.astype(F32).reshape(-1, self._inputs, layer.channels)
        plain = self._weights.reshape(-1, layer.channels)
        return {
            "weights": Value.of(np.stack([self._products.packed(each) for each in matrices])),
            "taps": Value.of(np.pad(plain, [(0, 0), (0, layer.padded_channels - layer.channels)])),
            _ZEROS.text: Value.of(np.zeros(self._padded_inputs, F32)),
        }

    def statements(self, unit: Unit) -> list[c.Statement]:
        layer = self.layer
        vectors = Vectors(unit, F32.itemsize)
        point = c.Name("point")
        factors = c.Name("factors") + point * self._factor_plane
        count = COUNT * self._tiles_in_cell
        rows = self._products.rows
        products = self._products.statements(
            unit,
            factors,
            lambda group: group * (rows * self._padded_inputs),
            c.Name("weights") + point * (self._inputs * layer.padded_channels),
            c.Name("products") + point * self._product_plane,
            c.Binary("/", count + (rows - 1), rows),
        )
        # The rows that fill up the last tile of products must hold no subnormals, which are slow.
        used = count * self._padded_inputs
        spare = (self._factor_plane - layer.lanes - used) * F32.itemsize
        clearing = c.Do(c.call("memset", factors + used, 0, c.Cast("size_t", spare)))
        is_short = c.Binary("<", COUNT, self.batches.size)
        repairs = self.batches.over(self._box(1), partial(self._repaired, vectors))
        return [
            c.Do(c.Cast("void", _ZEROS)),
            *self.batches.over(self._tile, partial(self._transformed_in, vectors)),
            c.For(point.text, 0, len(self._points), [c.If(is_short, [clearing]), *products]),
            c.Declare("lus_vf32", _SUSPECT.text, c.call("lus_vf32_splat", 0)),
            *self.batches.over(self._tile, partial(self._transformed_out, vectors)),
            c.If(_is_not_finite(_SUSPECT), repairs),
        ]

    def _pixel_of_signal(self, corner: Sequence[c.Expr], steps: Sequence[c.Term]) -> c.Expr:
        """A pointer to the channels at some steps from a pixel, or to zeros in the padding."""
        signal = self.layer.signal
        position = [first + step for first, step in zip(corner, steps, strict=True)]
        checks: list[c.Expr] = []
        for n, taps in self._taps.items():
            step = steps[n]
            least, most = (step, step) if isinstance(step, int) else (0, _POINTS - 1)
            last_corner = self.batches.counts[n] * self.batches.cell[n] - _TILE
            if least < taps.present.start:
                checks.append(c.Binary(">=", position[n], taps.present.start))
            if last_corner + most >= taps.present.stop:
                checks.append(c.Binary("<", position[n], taps.present.stop))
        skip = signal.view.offset - signal.source.offset
        pointer = c.Name("signal") + (self.batches.offset(signal.view, position) + skip)
        if not checks:
            return pointer
        return c.Select(reduce(partial(c.Binary, "&&"), checks), pointer, _ZEROS)

    def _along_taps(
        self,
        grid: _Grid,
        transform: Callable[[Sequence[c.Expr]], list[c.Expr]],
        statements: list[c.Statement],
    ) -> _Grid:
        """Applies a transform along each axis of taps in turn, and declares what it gives."""

        def declared(value: c.Expr) -> c.Expr:
            name = f"t{len(statements)}"
            statements.append(c.Declare("lus_vf32", name, value))
            return c.Name(name)

        grid = {place: declared(value) for place, value in grid.items()}
        for axis in self._taps:
            before = grid
            grid = {}
            for start in (place for place in before if not place[axis]):
                line = [(*start[:axis], n, *start[axis + 1 :]) for n in range(_POINTS)]
                results = transform([before[place] for place in line])
                grid.update(zip(line, map(declared, results), strict=False))
        return grid

    def _transformed_in(self, vectors: Vectors, tile: Box) -> list[c.Statement]:
        pointers = {point: c.Name(f"pixel{n}") for n, point in enumerate(self._points)}
        row = c.Name("factors") + tile.number * self._padded_inputs

        def vector(channel: c.Term, count: int) -> list[c.Statement]:
            statements: list[c.Statement] = []
            inputs = {at: vectors.load(x + channel, F32, 1, count) for at, x in pointers.items()}
            factors = self._along_taps(inputs, _to_points, statements)
            for n, point in enumerate(self._points):
                place = row + channel + n * self._factor_plane
                statements += vectors.store(place, factors[point], F32, 1, vectors.lanes)
            return statements

        return [
            *(
                c.Declare("const float *", name.text, self._pixel_of_signal(tile.corner, point))
                for point, name in pointers.items()
            ),
            *over_channels(self._inputs, vectors.lanes, vector),
        ]

    def _transformed_out(self, vectors: Vectors, tile: Box) -> list[c.Statement]:
        channels = self.layer.padded_channels
        row = c.Name("products") + tile.number * channels + CHANNEL
        statements: list[c.Statement] = []
        products = {
            point: vectors.load(row + n * self._product_plane, F32, 1, vectors.lanes)
            for n, point in enumerate(self._points)
        }
        sums = self._along_taps(products, _to_sums, statements)
        for steps, total in sums.items():
            place = SUMS + (tile.slot + self.batches.slots(steps)) * channels + CHANNEL
            statements += vectors.store(place, total, F32, 1, vectors.lanes)
        statements.append(c.Assign(_SUSPECT, sum(sums.values()), "+="))
        return [c.For(CHANNEL.text, 0, channels, statements, vectors.lanes)]

    def _repaired(self, vectors: Vectors, pixel: Box) -> list[c.Statement]:
        """Replaces those of a pixel's sums that are not finite by the direct form's."""
        channels = self.layer.padded_channels
        place = SUMS + pixel.slot * channels + CHANNEL
        old, new, taps, inputs, term = map(c.Name, ("old", "new_", "tap", "inputs", "term"))
        steps = [c.Name(f"k{n}") if n in self._taps else 0 for n in range(len(self._tile))]
        factors = vectors.splat(inputs[term], F32), vectors.load(taps, F32, 1, vectors.lanes)
        step = [
            c.Assign(new, c.call("lus_vf32_fma", *factors, new)),
            c.Assign(taps, channels, "+="),
        ]
        summing: list[c.Statement] = [
            c.Declare("const float *", inputs.text, self._pixel_of_signal(pixel.corner, steps)),
            c.For(term.text, 0, self._inputs, step),
        ]
        for n in reversed(self._taps):
            summing = [c.For(f"k{n}", 0, _TAPS, summing)]
        zeros = c.call("lus_vf32_splat", 0)
        kept = vectors.select(F32, vectors.compare("==", old - old, zeros), old, new)
        again = [
            c.Declare("lus_vf32", new.text, zeros),
            c.Declare("const float *", taps.text, c.Name("taps") + CHANNEL),
            *summing,
            *vectors.store(place, kept, F32, 1, vectors.lanes),
        ]
        body = [
            c.Declare("lus_vf32", old.text, vectors.load(place, F32, 1, vectors.lanes)),
            c.If(_is_not_finite(old), again),
        ]
        return [c.For(CHANNEL.text, 0, channels, body, vectors.lanes)]


def _is_not_finite(vector: c.Expr) -> c.Expr:
    return c.Binary("!=", c.call("lus_vf32_sum", vector - vector), 0)
