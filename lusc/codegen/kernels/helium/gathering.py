"""Gathers the terms of one pixel into a patch, from which all its channels then read.

Only the pixels of a tile are gathered at a time, so no padded tensor is made.
"""

from collections.abc import Callable, Sequence
from functools import partial

from lusc.codegen import c
from lusc.codegen.ir.values import View
from lusc.codegen.kernels.helium.ending import LANES
from lusc.codegen.kernels.integer.steps import Statements, is_inside, offset, repeated
from lusc.codegen.kernels.quantized import Border, QuantizedLayer
from lusc.codegen.writing.helium import vectors_for
from lusc.codegen.writing.unit import Unit

_PATCH, _INPUT, _PIXEL, _CORNER = map(c.Name, ("patch", "input", "pixel", "corner"))
_UNROLLED_RUNS = 12
_SCALAR_BYTES = 12
"""Up to this, a run is copied in words rather than in vectors."""


def clear_of_padding(layer: QuantizedLayer, edges: Sequence[c.Term]) -> c.Term:
    """Whether none of a pixel's terms is padding, given each border's position at its first."""
    tests: list[c.Expr] = []
    for border, edge in zip(layer.borders, edges, strict=True):
        window = border.position.take_axes(layer.terms)
        low, high = (end - window.offset for end in window.extent)
        if high - low >= border.size:
            return 0
        tests.append(c.Binary("<", c.Cast("size_t", edge + low), border.size - (high - low)))
    while len(tests) > 1:
        tests[:2] = [c.Binary("&&", *tests[:2])]
    return tests[0] if tests else 1


class Gathering:
    """Copies a run at a time: the innermost terms, which lie evenly spaced in the input."""

    def __init__(self, layer: QuantizedLayer) -> None:
        self._layer = layer
        self._view = layer.input.view
        self._itemsize = self._view.dtype.itemsize
        starts = range(len(layer.terms))
        start = next((n for n in starts if self._is_run(layer.terms[n:])), len(layer.terms))
        self._outer = layer.terms[:start]
        self._run = layer.terms[start:]
        self.run_length = layer.size(self._run)
        self._stride = layer.step(self._view, self._run) or 1
        self._edges = {border: c.Name(f"edge{n}") for n, border in enumerate(layer.borders)}

    def _is_run(self, loops: Sequence[int]) -> bool:
        """Only its outermost loop may cross a border, so that what is left is in one piece."""
        crossed = self._layer.crossed(loops)
        stride = self._layer.step(self._view, loops)
        if stride != 1:
            return bool(stride) and not crossed and self._layer.size(loops) >= LANES
        if self._layer.crossed(loops[1:]):
            return False
        return [border.position.strides[loops[0]] for border in crossed] in ([], [1])

    def function(self, unit: Unit) -> str:
        """Takes a patch, the input, and the flat index of a group and a pixel."""
        layer = self._layer
        corner = self._corner(self._view) - layer.input.source.offset
        body: Statements = [c.Declare("ptrdiff_t", _CORNER.text, corner)]
        for border, edge in self._edges.items():
            body.append(c.Declare("ptrdiff_t", edge.text, self._corner(border.position)))
        is_clear = clear_of_padding(layer, list(self._edges.values()))
        if isinstance(is_clear, int):
            body += self._whole(unit) if is_clear else self._cut(unit)
        else:
            body.append(c.If(is_clear, self._whole(unit), self._cut(unit)))
        element = c.storage_type(self._view.dtype)
        parameters = [
            c.Declare(f"{element} *", _PATCH.text),
            c.Declare(f"const {element} *", _INPUT.text),
            c.Declare("ptrdiff_t", _PIXEL.text),
        ]
        unused = c.Do(c.Cast("void", _PIXEL))
        return unit.function("gather", parameters, [unused, *body], is_apart=True)

    def _corner(self, view: View) -> c.Term:
        return offset(view, self._layer.groups + self._layer.pixels, _PIXEL) + view.offset

    def _whole(self, unit: Unit) -> Statements:
        """For a pixel that meets no padding."""

        def copied(position: Sequence[c.Term]) -> Statements:
            source = _INPUT + (_CORNER + self._moved(self._view, position))
            return [self._copy(unit, _PATCH + self._place(position), source, self.run_length)]

        return self._runs(copied, _UNROLLED_RUNS)

    def _cut(self, unit: Unit) -> Statements:
        """Fills the patch with the padding's value, and copies what there is of each run."""
        layer = self._layer
        crossed = self._layer.crossed(self._run)

        def copied(position: Sequence[c.Term]) -> Statements:
            at = {b: edge + self._moved(b.position, position) for b, edge in self._edges.items()}
            statements: Statements = []
            skipped: c.Term = 0
            count: c.Term = self.run_length
            tests = [(border, edge) for border, edge in at.items() if border not in crossed]
            for border in crossed:
                statements, skipped, count = self._trimmed(border, at[border])
            source = _INPUT + (_CORNER + self._moved(self._view, position) + skipped)
            copy = self._copy(unit, _PATCH + (self._place(position) + skipped), source, count)
            statements.append(c.If(c.Binary(">", count, 0), [copy]) if crossed else copy)
            return [c.If(is_inside(tests), statements)] if tests else statements

        pair = layer.input.zero_point
        pair = (pair & 0xFF) * 0x101 if self._itemsize == 1 else pair & 0xFFFF
        fill = c.call("lus_fill", _PATCH, pair, layer.size(layer.terms) * self._itemsize)
        return [c.Do(fill), *self._runs(copied, 1)]

    def _trimmed(self, border: Border, edge: c.Expr) -> tuple[Statements, c.Expr, c.Expr]:
        """How many elements of a run are padding at its start, and how many then are not."""
        taps = self._layer.op.sizes[self._run[0]]
        each = self.run_length // taps
        room = border.size - edge
        first = c.Name("first")
        stop = c.Name("stop")
        statements: Statements = [
            c.Declare("ptrdiff_t", first.text, c.Select(c.Binary("<", edge, 0), -edge, 0)),
            c.Declare("ptrdiff_t", stop.text, c.Select(c.Binary("<", room, taps), room, taps)),
        ]
        return statements, first * each, (stop - first) * each

    def _runs(
        self,
        body: Callable[[Sequence[c.Term]], Statements],
        unrolled: int,
        position: tuple[c.Term, ...] = (),
    ) -> Statements:
        """Goes through the runs. `position` counts the loops that are already open."""
        loops = self._outer[len(position) :]
        if not loops:
            return body(position)

        def inside(k: c.Term) -> Statements:
            return self._runs(body, unrolled, (*position, k))

        indices = range(self._layer.op.sizes[loops[0]])
        if self._layer.size(loops) <= unrolled:
            return [statement for k in indices for statement in inside(k)]
        return repeated(f"k{len(position)}", indices, inside)

    def _moved(self, view: View, position: Sequence[c.Term]) -> c.Term:
        pairs = zip(position, self._outer, strict=True)
        return sum(k * view.strides[loop] for k, loop in pairs if view.strides[loop])

    def _place(self, position: Sequence[c.Term]) -> c.Term:
        return sum(k * self._layer.size(self._layer.terms[n + 1 :]) for n, k in enumerate(position))

    def _copy(self, unit: Unit, to: c.Expr, source: c.Expr, count: c.Term) -> c.Statement:
        if self._stride != 1:
            return c.Compound(self._picked(unit, to, source))
        size = count * self._itemsize
        is_short = isinstance(size, int) and size <= _SCALAR_BYTES
        return c.Do(c.call("memcpy" if is_short else "lus_copy", to, source, size))

    def _picked(self, unit: Unit, to: c.Expr, source: c.Expr) -> Statements:
        """Copies a whole run whose elements are not neighbours."""
        vectors = vectors_for(unit, 4)
        dtype = self._view.dtype

        def moved(count: int, first: c.Term) -> Statements:
            lanes = vectors.load(source + first * self._stride, dtype, self._stride, count)
            return vectors.store(to + first, lanes, dtype, 1, count)

        left = self.run_length % LANES
        whole = self.run_length - left
        statements = repeated("j", range(0, whole, LANES), partial(moved, LANES))
        return statements + (moved(left, whole) if left else [])
