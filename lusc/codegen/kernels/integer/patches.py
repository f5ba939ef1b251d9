"""Gathers the terms of one pixel into a row of `i16`, from which all its channels then read.

Only the few pixels of a tile are gathered at a time, so no padded or widened tensor is made.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from lusc.codegen import c
from lusc.codegen.ir.values import View
from lusc.codegen.kernels.integer.steps import (
    NEIGHBOURS,
    QUAD,
    Statements,
    Steps,
    doubled,
    is_inside,
    offset,
    pairing_of,
    repeated,
)
from lusc.codegen.kernels.quantized import Border, QuantizedLayer
from lusc.codegen.writing.unit import Unit

_PATCH, _INPUT, _PIXEL = map(c.Name, ("patch", "input", "pixel"))
_UNROLLED = 16
"""Elements in a turn of a loop that copies."""
_MOST_CUT_ELEMENTS = 256
"""Each way in which a border cuts a run has its own code. This bounds their total length."""


class Patches:
    """Copies a run at a time: the innermost terms, which lie evenly spaced in the input."""

    def __init__(self, layer: QuantizedLayer, has_dsp: bool) -> None:
        self._layer = layer
        self._view = layer.input.view
        self._has_dsp = has_dsp
        count = 0
        while count < len(layer.terms) and self._is_run(layer.terms[-count - 1 :]):
            count += 1
        self._outer = layer.terms[: len(layer.terms) - count]
        self._run = layer.terms[len(self._outer) :]
        self._length = layer.size(self._run)
        self._stride = layer.step(self._view, self._run) or 0
        is_static = layer.weight_values is not None
        self._by_words = has_dsp and self._stride == 1 and is_static
        self._pairing = pairing_of(self._view.dtype) if self._by_words else NEIGHBOURS

    def _is_run(self, loops: Sequence[int]) -> bool:
        """Only its outermost loop may cross a border, and that only where the rest is too short."""
        layer = self._layer
        crossed = self._crossed(loops)
        if layer.step(self._view, loops) is None or self._crossed(loops[1:]) or len(crossed) > 1:
            return False
        if not crossed:
            return True
        (border,) = crossed
        is_plain = (
            border.position.strides[loops[0]] == 1 and len(border.loops & {*layer.terms}) == 1
        )
        is_worthwhile = layer.size(loops[1:]) < 2 * QUAD
        cut_elements = len(self._cuts(border, loops[0])) * layer.size(loops)
        return is_plain and is_worthwhile and cut_elements <= _MOST_CUT_ELEMENTS

    def _crossed(self, loops: Sequence[int]) -> list[Border]:
        return [border for border in self._layer.borders if border.loops & {*loops}]

    def _cuts(self, border: Border, taps: int) -> list[int]:
        """The positions of the first tap at which some tap is in the padding."""
        others = sorted(border.loops - {taps})
        starts = np.array([border.position.offset])
        for loop in others:
            steps = np.arange(self._layer.op.sizes[loop]) * border.position.strides[loop]
            starts = np.unique(starts[:, None] + steps)
        last = border.size - self._layer.op.sizes[taps]
        return starts[(starts < 0) | (starts > last)].tolist()

    @cached_property
    def order(self) -> NDArray[np.intp]:
        """The term that each place of a patch holds."""
        terms = np.arange(self._layer.size(self._layer.terms)).reshape(-1, self._length)
        return terms[:, [self._place(index) for index in range(self._length)]].ravel()

    def _place(self, index: int) -> int:
        """Where in its run an element goes. It is also the element that goes to `index`."""
        quad, within = divmod(index, QUAD)
        return QUAD * quad + self._pairing[within] if quad < self._length // QUAD else index

    def function(self, unit: Unit) -> str:
        """Takes a patch, the input, and the flat index of a group and a pixel."""
        layer = self._layer
        body = [c.Declare("ptrdiff_t", "corner", self._corner(self._view, layer.input.source))]
        for number, border in enumerate(layer.borders):
            body.append(c.Declare("ptrdiff_t", f"edge{number}", self._corner(border.position)))
        parameters = [
            c.Declare("int16_t *", _PATCH.text),
            c.Declare(f"const {c.storage_type(self._view.dtype)} *", _INPUT.text),
            c.Declare("ptrdiff_t", _PIXEL.text),
        ]
        unused = [c.Do(c.Cast("void", name)) for name in (_INPUT, _PIXEL, c.Name("corner"))]
        return unit.function("gather", parameters, [*body, *unused, *self._by_cut()], is_apart=True)

    def _corner(self, view: View, origin: View | None = None) -> c.Term:
        first = view.offset - (origin.offset if origin else 0)
        return offset(view, self._layer.groups + self._layer.pixels, _PIXEL) + first

    def _edge(self, border: Border) -> c.Expr:
        return c.Name(f"edge{self._layer.borders.index(border)}")

    def _by_cut(self) -> Statements:
        """Chooses the code for the way in which the border cuts this pixel's runs."""
        statements: Statements = self._runs(range(self._length), self._outer)
        for border in self._crossed(self._run):
            inner = self._layer.size(self._run[1:])
            for start in self._cuts(border, self._run[0]):
                valid = range(
                    max(-start, 0) * inner, min((border.size - start) * inner, self._length)
                )
                is_here = c.Binary("==", self._edge(border), start)
                statements = [c.If(is_here, self._runs(valid, self._outer), statements)]
        return statements

    def _runs(
        self, valid: range, loops: Sequence[int], outer: tuple[c.Term, ...] = ()
    ) -> Statements:
        """Loops over the runs. `outer` counts the loops that are already open."""
        if loops:
            indices = range(self._layer.op.sizes[loops[0]])
            name = f"k{len(outer)}"
            return repeated(name, indices, lambda k: self._runs(valid, loops[1:], (*outer, k)))

        def moved(view: View) -> c.Term:
            pairs = zip(outer, self._outer, strict=True)
            return sum(k * view.strides[loop] for k, loop in pairs if view.strides[loop])

        start = c.Name("corner") + moved(self._view)
        statements = self._copied(valid, start)
        borders = [each for each in self._layer.borders if each not in self._crossed(self._run)]
        if borders:
            inside = is_inside(
                [(each, self._edge(each) + moved(each.position)) for each in borders]
            )
            statements = [c.If(inside, statements, self._copied(range(0), start))]
        return [*statements, c.Assign(_PATCH, self._length, "+=")]

    def _copied(self, valid: range, start: c.Expr) -> Statements:
        """Copies the valid elements of a run, and gives the others the padding's value."""
        is_uniform = len(valid) in (0, self._length)
        turns = self._length // _UNROLLED if is_uniform and self._length >= 2 * _UNROLLED else 0
        looped = turns * _UNROLLED
        return [
            *repeated(
                "j",
                range(0, looped, _UNROLLED),
                lambda j: self._part(valid, start, j, 0, _UNROLLED),
            ),
            c.Compound(self._part(valid, start, 0, looped, self._length)),
        ]

    def _part(self, valid: range, start: c.Expr, skip: c.Term, first: int, stop: int) -> Statements:
        layer = self._layer
        steps = Steps(self._has_dsp)
        patch = _PATCH + skip
        source: c.Expr | None = None
        if max(first, valid.start) < min(stop, valid.stop):
            # The pointer is to a valid element, since C allows no other.
            at = start + skip * self._stride + valid.start * self._stride
            source = steps.named(f"const {c.storage_type(self._view.dtype)} *", _INPUT + at)
        for head in range(first, stop, QUAD):
            indices = range(head, min(head + QUAD, stop))
            count = sum(index in valid for index in indices)
            if len(indices) == QUAD and (
                (count == QUAD and self._by_words) or (not count and self._has_dsp)
            ):
                for which in range(2):
                    word = doubled(layer.padding_value)
                    if source and count:
                        quad = source + (head - valid.start)
                        word = steps.pair(quad, self._view.dtype, self._pairing, which)
                    steps.statements.append(
                        c.Do(c.call("lus_put_word", patch + (head + 2 * which), word))
                    )
                continue
            for index in indices:
                value: c.Term = layer.padding_value
                if source and index in valid:
                    value = source[(index - valid.start) * self._stride] - layer.input_zero_point
                steps.statements.append(
                    c.Assign(patch[self._place(index)], c.Cast("int16_t", value))
                )
        return steps.statements
