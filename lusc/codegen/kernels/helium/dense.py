"""The kernel for layers whose channels share their input: convolutions and matrix products.

A tile is two pixels by four channels. It ends as a vector for each pixel.
"""

from functools import partial
from itertools import product

import numpy as np

from lusc.codegen import c
from lusc.codegen.ir.ranges import limits
from lusc.codegen.ir.values import I8, I16, DType, Value, View
from lusc.codegen.kernel_api import Kernel, KernelSite
from lusc.codegen.kernels.helium.ending import LANES, VECTOR, HeliumEnding, LaneSums, in_rows
from lusc.codegen.kernels.helium.gathering import Gathering
from lusc.codegen.kernels.helium.products import HeliumProducts, moved_to_lanes
from lusc.codegen.kernels.integer.dense import fits_tiles, tiles
from lusc.codegen.kernels.integer.nibbles import PANEL, as_nibbles
from lusc.codegen.kernels.integer.steps import Statements, offset, repeated
from lusc.codegen.kernels.quantized import QuantizedLayer
from lusc.codegen.targets import Target
from lusc.codegen.writing.unit import Unit

_SHORT_RUN = 8
_INPUT, _WEIGHTS, _PATCH = map(c.Name, ("input", "weights", "patch"))


def kernel_for(layer: QuantizedLayer, target: Target) -> Kernel | None:
    """Declines an `i16` that needs a zero point subtracted, and scattered weights of run time.

    It also declines to gather short runs that a single channel would read.
    """
    if not fits_tiles(layer):
        return None
    if not layer.channels and not has_rows(layer) and Gathering(layer).run_length < _SHORT_RUN:
        return None
    return _HeliumDense(layer, target).kernel()


def has_rows(layer: QuantizedLayer) -> bool:
    """Whether each pixel's terms can be read where they are."""
    return not layer.borders and layer.step(layer.input.view, layer.terms) == 1


def narrowest_weights(layer: QuantizedLayer) -> DType:
    """The type that holds the weights, which have lost their zero point if they are static."""
    values = layer.weight_values
    if values is None:
        return layer.weights.dtype
    low, high = limits(I8)
    return I8 if low <= values.min() and values.max() <= high else I16


class _HeliumDense:
    def __init__(self, layer: QuantizedLayer, target: Target) -> None:
        self._layer = layer
        self._pixels = layer.size(layer.pixels)
        self._channels = layer.size(layer.channels)
        self._gathering = None if has_rows(layer) else Gathering(layer)
        # A wide sum takes two registers.
        self._height = 1 if layer.needs_wide_sums else min(self._pixels, 2)
        self._width = 2 if layer.needs_wide_sums else LANES
        values = layer.weight_values
        is_static = values is not None
        self._products = products = HeliumProducts(
            terms=layer.size(layer.terms),
            input_type=layer.input.dtype,
            weight_type=narrowest_weights(layer),
            zero_points=(layer.input_zero_point, 0 if is_static else layer.weights.zero_point),
            row_pitch=None if is_static else layer.step(layer.weights.view, layer.channels),
            is_wide=layer.needs_wide_sums,
            has_margin=is_static and self._gathering is not None,
        )
        self._pitch = products.terms + -products.terms % products.step
        self._weights = layer.weights.view
        self._nibbles = None
        if values is not None:
            packed = products.packed(values.astype(products.weight_type), self._width)
            self._weights = View(Value.of(packed))
            # The last step of a tile may read on into the margin.
            longest = products.tile_length(self._width) + products.step
            self._nibbles = as_nibbles(self._weights.base, longest, target)
        rows = in_rows(self._channels)
        self._rows_a_group = len(rows)
        groups = range(layer.size(layer.groups))
        channels = np.concatenate([group * self._channels + rows for group in groups])
        self._ending = HeliumEnding(layer, target, layer.channels, channels, {"bias": 0})

    def kernel(self) -> Kernel:
        layer = self._layer
        weights = self._nibbles.view if self._nibbles else self._weights
        patches = Value(layer.input.dtype, self._height * self._pitch)
        scratch = {_PATCH.text: patches} if self._gathering else {}
        scratch |= {PANEL.text: self._nibbles.panel} if self._nibbles else {}
        arrays = {_INPUT.text: layer.input.source, _WEIGHTS.text: weights}
        arrays |= {name: View(value) for name, value in scratch.items()}
        arrays |= self._ending.arrays
        packed = () if layer.weight_values is None else (weights.base,)

        def write(site: KernelSite) -> Statements:
            site.unit.include("helium.h")
            body = self._products.declarations()
            if self._products.has_margin and self._pitch > self._products.terms:
                size = patches.size * patches.dtype.itemsize
                body.append(c.Do(c.call("lus_fill", _PATCH, 0, size)))
            body += repeated("g", range(layer.size(layer.groups)), partial(self._group, site.unit))
            return self._ending.call(site, "dense", arrays, body)

        return Kernel(
            name=f"helium dense {self._height}x{min(self._width, self._channels)}",
            constants=(*packed, *self._ending.constants),
            scratch=tuple(scratch.values()),
            write=write,
        )

    def _group(self, unit: Unit, group: c.Term) -> Statements:
        statements: Statements = []
        for pixels, height in tiles(self._pixels, self._height):
            statements += repeated("p", pixels, partial(self._all_channels, unit, group, height))
        return statements

    def _all_channels(self, unit: Unit, group: c.Term, height: int, pixel: c.Term) -> Statements:
        layer = self._layer
        statements: Statements = []
        rows: list[c.Expr] = []
        for row in range(height):
            index = group * self._pixels + pixel + row
            if self._gathering:
                rows.append(_PATCH + row * self._pitch)
                statements.append(
                    c.Do(c.call(self._gathering.function(unit), rows[-1], _INPUT, index))
                )
            else:
                view = layer.input.view
                first = view.offset - layer.input.source.offset
                rows.append(_INPUT + (offset(view, layer.groups + layer.pixels, index) + first))
        pointer = f"const {c.storage_type(layer.input.dtype)} *"
        statements += [c.Declare(pointer, f"x{row}", start) for row, start in enumerate(rows)]
        if layer.weight_values is None:
            skip = offset(self._weights, layer.groups, group)
        else:
            skip = group * self._products.tile_length(self._channels)
        if not self._nibbles:
            pointer = f"const {c.storage_type(self._weights.dtype)} *"
            statements.append(c.Declare(pointer, "w", _WEIGHTS + skip))
        statements += self._ending.opened(group * self._rows_a_group)
        tile = self._wide_tile if layer.needs_wide_sums else self._tile
        for channels, width in tiles(self._channels, self._width):
            statements += repeated("n", channels, partial(tile, unit, group, pixel, height, width))
        return statements

    def _tile(
        self, unit: Unit, group: c.Term, pixel: c.Term, height: int, width: int, first: c.Term
    ) -> Statements:
        rows = range(height)
        statements: Statements = [c.Declare(VECTOR, f"sums{row}") for row in rows]
        statements += self._widened(unit, group, width, first)
        passes = [range(width)]
        if height * width > LANES:
            passes = [range(0, width, 2), range(1, width, 2)]
        for channels in passes:
            sums = {(row, n): f"sum{row}_{n}" for n, row in product(channels, rows)}
            then = self._products.tile_length(width) if channels is passes[-1] else 0
            statements += [*self._products.summed(sums, width, then), moved_to_lanes(sums)]

        def lanes(row: int) -> LaneSums:
            return LaneSums(
                c.Name(f"sums{row}"),
                width,
                channel=lambda lane: group * self._channels + first + lane,
                place=lambda lane, view: self._place(group, pixel + row, first + lane, view),
            )

        for row in rows:
            vector = c.Name(f"sums{row}")
            biased = c.Cast("lus_vu32", vector) + c.Cast("lus_vu32", self._ending.column("bias"))
            statements.append(c.Assign(vector, c.Cast(VECTOR, biased)))
        finished = self._ending.finished(unit, [lanes(row) for row in rows])
        return [*statements, *finished, *self._ending.advanced(1)]

    def _wide_tile(
        self, unit: Unit, group: c.Term, pixel: c.Term, _: int, width: int, first: c.Term
    ) -> Statements:
        sums = {(0, n): f"sum{n}" for n in range(width)}
        statements = self._widened(unit, group, width, first)
        statements += self._products.summed(sums, width, self._products.tile_length(width))
        for (_, n), name in sums.items():
            channel = group * self._channels + first + n
            total = c.Name(name) + self._ending.bias(channel)
            place = partial(self._place, group, pixel, first + n)
            statements.append(self._ending.stored(unit, channel, [(total, place)]))
        return statements

    def _widened(self, unit: Unit, group: c.Term, width: int, first: c.Term) -> Statements:
        """Gives a tile its own `w`, if the weights have four bits."""
        if not self._nibbles:
            return []
        terms = self._products.terms
        skip = (group * self._channels + first) * terms
        panel = self._nibbles.widened(unit, _WEIGHTS, skip, width * terms)
        return [c.Declare("const int8_t *", "w", panel)]

    def _place(self, group: c.Term, pixel: c.Term, channel: c.Term, view: View) -> c.Term:
        layer = self._layer
        parts = (layer.groups, group), (layer.pixels, pixel), (layer.channels, channel)
        return sum(offset(view, loops, index) for loops, index in parts)
