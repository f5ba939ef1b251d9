"""Walks through the terms of one pixel a run at a time, for the kernels that gather them."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from lusc.codegen import c
from lusc.codegen.ir.values import View
from lusc.codegen.kernels.integer.steps import Statements, is_inside, offset, repeated
from lusc.codegen.kernels.quantized import Border, QuantizedLayer

Copier = Callable[[range, c.Expr], Statements]
"""Writes one run. It is told which elements are no padding, and the index of the run's first."""

_CORNER = c.Name("corner")


class Runs:
    """A run is the innermost terms, which lie evenly spaced in the input.

    Each way in which a border cuts a run has its own code, and `most_cut_elements` bounds their
    total length. So a run crosses a border only if it would else be shorter than `long_enough`.
    """

    def __init__(self, layer: QuantizedLayer, long_enough: int, most_cut_elements: int) -> None:
        self._layer = layer
        self._view = layer.input.view
        self._long_enough = long_enough
        self._most_cut_elements = most_cut_elements
        count = 0
        while count < len(layer.terms) and self._is_run(layer.terms[-count - 1 :]):
            count += 1
        self._outer = layer.terms[: len(layer.terms) - count]
        self._run = layer.terms[len(self._outer) :]
        self.length = layer.size(self._run)
        self.stride = layer.step(self._view, self._run) or 0

    def _is_run(self, loops: Sequence[int]) -> bool:
        """Only its outermost loop may cross a border, and that only where the rest is too short."""
        layer = self._layer
        crossed = self._layer.crossed(loops)
        if (
            layer.step(self._view, loops) is None
            or self._layer.crossed(loops[1:])
            or len(crossed) > 1
        ):
            return False
        if not crossed:
            return True
        (border,) = crossed
        is_plain = (
            border.position.strides[loops[0]] == 1 and len(border.loops & {*layer.terms}) == 1
        )
        is_worthwhile = layer.size(loops[1:]) < self._long_enough
        cut_elements = len(self._cuts(border, loops[0])) * layer.size(loops)
        return is_plain and is_worthwhile and cut_elements <= self._most_cut_elements

    def _cuts(self, border: Border, taps: int) -> list[int]:
        """The positions of the first tap at which some tap is in the padding."""
        others = sorted(border.loops - {taps})
        starts = np.array([border.position.offset])
        for loop in others:
            steps = np.arange(self._layer.op.sizes[loop]) * border.position.strides[loop]
            starts = np.unique(starts[:, None] + steps)
        last = border.size - self._layer.op.sizes[taps]
        return starts[(starts < 0) | (starts > last)].tolist()

    def walk(self, pixel: c.Term, copied: Copier, unrolled: int = 0) -> Statements:
        """Writes each run in order. `pixel` is the flat index of a group and a pixel.

        Up to `unrolled` runs get straight code as well, for the pixels that meet no padding.
        """
        layer = self._layer
        corner = self._corner(self._view, pixel) - layer.input.source.offset
        statements: Statements = [c.Declare("ptrdiff_t", _CORNER.text, corner)]
        for number, border in enumerate(layer.borders):
            edge = self._corner(border.position, pixel)
            statements.append(c.Declare("ptrdiff_t", f"edge{number}", edge))
        runs = self._by_cut(copied)
        if 1 < layer.size(self._outer) <= unrolled:
            runs = self._with_straight_code(copied, runs)
        return [*statements, c.Do(c.Cast("void", _CORNER)), *runs]

    def _with_straight_code(self, copied: Copier, otherwise: Statements) -> Statements:
        layer = self._layer
        clear: list[tuple[Border, c.Term]] = []
        for border in layer.borders:
            low, high = border.position.take_axes(layer.terms).extent
            narrowed = replace(border, size=border.size - (high - low))
            if narrowed.size <= 0:
                return otherwise
            clear.append((narrowed, self._edge(border) + (low - border.position.offset)))
        straight: Statements = []
        for run in range(layer.size(self._outer)):
            straight += copied(range(self.length), _CORNER + offset(self._view, self._outer, run))
        if not clear:
            return straight
        return [c.If(is_inside(clear), straight, otherwise)]

    def _corner(self, view: View, pixel: c.Term) -> c.Term:
        return offset(view, self._layer.groups + self._layer.pixels, pixel) + view.offset

    def _edge(self, border: Border) -> c.Expr:
        return c.Name(f"edge{self._layer.borders.index(border)}")

    def _by_cut(self, copied: Copier) -> Statements:
        """Chooses the code for the way in which the border cuts this pixel's runs."""
        statements: Statements = self._runs(copied, range(self.length), self._outer)
        for border in self._layer.crossed(self._run):
            inner = self._layer.size(self._run[1:])
            for start in self._cuts(border, self._run[0]):
                valid = range(
                    max(-start, 0) * inner, min((border.size - start) * inner, self.length)
                )
                is_here = c.Binary("==", self._edge(border), start)
                statements = [c.If(is_here, self._runs(copied, valid, self._outer), statements)]
        return statements

    def _runs(
        self, copied: Copier, valid: range, loops: Sequence[int], outer: tuple[c.Term, ...] = ()
    ) -> Statements:
        """Loops over the runs. `outer` counts the loops that are already open."""
        if loops:
            indices = range(self._layer.op.sizes[loops[0]])
            name = f"k{len(outer)}"
            return repeated(
                name, indices, lambda k: self._runs(copied, valid, loops[1:], (*outer, k))
            )

        def moved(view: View) -> c.Term:
            pairs = zip(outer, self._outer, strict=True)
            return sum(k * view.strides[loop] for k, loop in pairs if view.strides[loop])

        start = _CORNER + moved(self._view)
        statements: Statements = copied(valid, start)
        borders = [
            each for each in self._layer.borders if each not in self._layer.crossed(self._run)
        ]
        if borders:
            inside = is_inside(
                [(each, self._edge(each) + moved(each.position)) for each in borders]
            )
            statements = [c.If(inside, statements, copied(range(0), start))]
        return statements
