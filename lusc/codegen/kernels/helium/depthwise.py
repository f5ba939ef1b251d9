"""The kernel for layers in which each group of channels reads an input of its own.

The groups take the lanes. Eight at a time are multiplied in 16 bits, which leaves the even ones'
sums in one vector and the odd ones' in another. Any that are left over go by fours, in 32 bits.
A pixel at a border has code of its own, which skips the taps that are padding.
"""

from functools import partial

import numpy as np

from lusc.codegen import c
from lusc.codegen.ir.values import I16, Value, View
from lusc.codegen.kernel_api import Kernel, KernelSite
from lusc.codegen.kernels.helium.dense import has_rows, narrowest_weights
from lusc.codegen.kernels.helium.ending import (
    LANES,
    VECTOR,
    HeliumEnding,
    LaneSums,
    ends_in_lanes,
    in_rows,
)
from lusc.codegen.kernels.helium.gathering import clear_of_padding
from lusc.codegen.kernels.helium.taps import TapTurns
from lusc.codegen.kernels.integer.steps import Statements, offset, repeated
from lusc.codegen.kernels.quantized import QuantizedLayer
from lusc.codegen.targets import Target
from lusc.codegen.writing.helium import vectors_for
from lusc.codegen.writing.unit import Unit

_INPUT, _WEIGHTS, _X = map(c.Name, ("input", "weights", "x"))

Position = tuple[c.Term, ...]
"""Where the loops over pixels stand."""


def kernel_for(layer: QuantizedLayer, target: Target) -> Kernel | None:
    """Declines weights of run time, wide sums, and an `i16` that is padded with other than 0.

    Groups that are not neighbours in the input are gathered, unless `dense` would do better.
    """
    spacing = layer.step(layer.input.view, layer.groups)
    is_worth_gathering = layer.size(layer.groups) >= LANES and not layer.channels
    if not spacing or layer.weight_values is None:
        return None
    if spacing != 1 and (has_rows(layer) or not is_worth_gathering):
        return None
    if layer.needs_wide_sums or any(border.loops & {*layer.groups} for border in layer.borders):
        return None
    pending = (
        (layer.input.dtype, layer.borders and layer.padding_value),
        (layer.weights.dtype, layer.weights.zero_point),
    )
    if any(dtype == I16 and number for dtype, number in pending):
        return None
    return _HeliumDepthwise(layer, target).kernel()


class _HeliumDepthwise:
    def __init__(self, layer: QuantizedLayer, target: Target) -> None:
        assert layer.weight_values is not None
        self._layer = layer
        self._groups = groups = layer.size(layer.groups)
        self._channels = channels = layer.size(layer.channels)
        self._taps = TapTurns(layer)
        eights = (
            groups - groups % 8 if self._taps.spacing == 1 and _goes_by_eights(layer, target) else 0
        )
        fours = groups - groups % LANES
        self._blocks = [
            (range(0, eights, 8), 8),
            (range(eights, fours, LANES), LANES),
            (range(fours, groups, LANES), groups - fours),
        ]
        packed = [
            layer.weight_values[first : first + count, channel].T.ravel()
            for channel in range(channels)
            for firsts, count in self._blocks
            for first in firsts
        ]
        self._weights = Value.of(np.concatenate(packed), narrowest_weights(layer))
        rows = in_rows(groups)
        paired = rows[: eights // LANES]
        paired[:] = paired.reshape(-1, LANES, 2).swapaxes(1, 2).reshape(-1, LANES)
        order = np.concatenate([rows * channels + channel for channel in range(channels)])
        lifted = {"border bias": self._taps.lift * layer.weight_values.sum(-1).ravel()}
        starts = {"bias": 0, **(lifted if self._taps.lift else {})}
        self._ending = HeliumEnding(layer, target, layer.groups, order, starts)

    def kernel(self) -> Kernel:
        arrays = {_INPUT.text: self._layer.input.source, _WEIGHTS.text: View(self._weights)}

        def write(site: KernelSite) -> Statements:
            site.unit.include("helium.h")
            body = self._pixels(site.unit, ())
            if self._taps.spacing != 1:
                spacing = self._taps.spacing * self._layer.input.dtype.itemsize
                body.insert(
                    0, c.Declare(VECTOR, "offsets", vectors_for(site.unit, 4).counting(spacing))
                )
            return self._ending.call(site, "depthwise", arrays | self._ending.arrays, body)

        constants = self._weights, *self._ending.constants
        return Kernel(name="helium depthwise", constants=constants, write=write)

    def _pixels(self, unit: Unit, at: Position) -> Statements:
        layer = self._layer
        if len(at) < len(layer.pixels):
            indices = range(layer.op.sizes[layer.pixels[len(at)]])
            return repeated(f"p{len(at)}", indices, lambda p: self._pixels(unit, (*at, p)))
        # As an integer, since C allows no pointer into the padding.
        view = layer.input.view
        corner = self._moved(view, at) + (view.offset - layer.input.source.offset)
        start = c.Cast("uintptr_t", _INPUT) + corner * view.dtype.itemsize
        statements: Statements = [
            c.Declare("uintptr_t", "corner", start),
            c.Declare(f"const {c.storage_type(self._weights.dtype)} *", "w", _WEIGHTS),
            *self._ending.opened(),
        ]
        is_clear = clear_of_padding(layer, self._edges(at))
        if isinstance(is_clear, int):
            return statements + self._all_groups(unit, at, is_cut=not is_clear)
        cases = (self._all_groups(unit, at, is_cut) for is_cut in (False, True))
        return [*statements, c.If(is_clear, *cases)]

    def _moved(self, view: View, at: Position) -> c.Term:
        pairs = zip(at, self._layer.pixels, strict=True)
        return sum(p * view.strides[loop] for p, loop in pairs if view.strides[loop])

    def _edges(self, at: Position, turn: c.Term = 0) -> list[c.Term]:
        """Each border's position at the first tap of a turn."""
        layer = self._layer
        views = [border.position for border in layer.borders]
        first = turn * self._taps.count
        return [self._moved(v, at) + offset(v, layer.terms, first) + v.offset for v in views]

    def _all_groups(self, unit: Unit, at: Position, is_cut: bool) -> Statements:
        statements: Statements = []
        if is_cut and self._taps.lift:
            statements.append(c.Declare("int32_t", "lift", self._taps.lift))
        if is_cut and self._taps.turns == 1:
            statements += self._taps.padded(self._edges(at))

        def groups(channel: c.Term) -> Statements:
            body: Statements = [c.Declare("uintptr_t", _X.text, c.Name("corner"))]
            for firsts, count in self._blocks:
                body += repeated(
                    "g", firsts, partial(self._block, unit, at, is_cut, channel, count)
                )
            return body

        return statements + repeated("n", range(self._channels), groups)

    def _block(
        self, unit: Unit, at: Position, is_cut: bool, channel: c.Term, count: int, first: c.Term
    ) -> Statements:
        """Computes and stores `count` groups of a pixel, and moves the pointers to the next."""
        layer = self._layer
        ending = self._ending
        names = ["even", "odd"] if count > LANES else ["sums"]
        bias = "border bias" if is_cut and self._taps.lift else "bias"
        statements: Statements = [
            c.Declare(VECTOR, name, ending.column(bias, ahead)) for ahead, name in enumerate(names)
        ]
        itemsize = layer.input.dtype.itemsize
        if self._taps.turns == 1:
            statements.append(self._taps.summed(_X.text, names, count, is_cut))
        else:
            turn = c.Name("k")
            start = _X + offset(layer.input.view, layer.terms, turn * self._taps.count) * itemsize
            body = self._taps.padded(self._edges(at, turn)) if is_cut else []
            body += [
                c.Declare("uintptr_t", "tap", start),
                self._taps.summed("tap", names, count, is_cut),
            ]
            statements += [
                c.For(turn.text, 0, self._taps.turns, body),
                c.Assign(_X, count * self._taps.spacing * itemsize, "+="),
            ]

        def place(lane: int, view: View) -> c.Term:
            within = offset(view, layer.groups, first + lane) + offset(
                view, layer.channels, channel
            )
            return self._moved(view, at) + within

        def channel_of(lane: int) -> c.Term:
            return (first + lane) * self._channels + channel

        vectors = [LaneSums(c.Name(name), min(count, LANES), channel_of, place) for name in names]
        if count > LANES:
            statements += ending.finished_alternately(unit, *vectors)
        else:
            statements += ending.finished(unit, vectors)
        return statements + ending.advanced(len(names))


def _goes_by_eights(layer: QuantizedLayer, target: Target) -> bool:
    """Whether the even and the odd groups can be finished apart, and stored together."""
    out = layer.op.target
    is_narrow_row = out.dtype.kind == "i" and out.dtype.itemsize <= 2
    is_narrow_row = is_narrow_row and layer.step(out, layer.groups) == 1
    return (
        is_narrow_row and not layer.stage.rest.loads and ends_in_lanes(layer, target, layer.groups)
    )
