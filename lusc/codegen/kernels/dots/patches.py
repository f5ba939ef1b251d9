"""Gathers the terms of one pixel into a row of words, from which all its channels then read.

Only the few pixels of a tile are gathered at a time, so no padded or widened tensor is made.
"""

from collections.abc import Callable
from functools import partial

from lusc.codegen import c
from lusc.codegen.kernels.dots.words import SUMS, Words
from lusc.codegen.kernels.integer.runs import Runs
from lusc.codegen.kernels.integer.steps import Statements, repeated
from lusc.codegen.kernels.quantized import QuantizedLayer
from lusc.codegen.writing.unit import Unit

_PATCH, _INPUT, _PIXEL = map(c.Name, ("patch", "input", "pixel"))
_UNROLLED_RUNS = 16


class WordPatches:
    """Copies each run in a few vectors, or pieces of one."""

    def __init__(self, layer: QuantizedLayer, words: Words, vector_bytes: int) -> None:
        self._layer = layer
        self._words = words
        self._size = words.dtype.itemsize
        self._most = vector_bytes // self._size
        # The cuts of a run cost a few instructions each, however long it is.
        self._runs = Runs(layer, long_enough=vector_bytes, most_cut_elements=16 * vector_bytes)

    def gathered(self, unit: Unit, patch: c.Expr, input: c.Expr, pixel: c.Term) -> Statements:
        """`pixel` is the flat index of a group and a pixel."""
        parameters = [
            c.Declare(f"{c.storage_type(self._words.dtype)} *", _PATCH.text),
            c.Declare(f"const {c.storage_type(self._layer.input.dtype)} *", _INPUT.text),
            c.Declare("ptrdiff_t", _PIXEL.text),
        ]
        unit.include("dots.h")
        body = [c.Do(c.Cast("void", name)) for name in (_INPUT, _PIXEL)]
        unrolled = _UNROLLED_RUNS if self._runs.stride in (0, 1) else 0
        walk = self._runs.walk(_PIXEL, self._copied, unrolled)
        function = unit.function("gather", parameters, [*body, *walk], is_small=True)
        return [c.Do(c.call(function, patch, input, pixel))]

    def _copied(self, valid: range, start: c.Expr) -> Statements:
        """Copies the valid elements of a run, and gives the others the padding's value."""
        length = self._runs.length
        advance = c.Assign(_PATCH, length, "+=")
        if not valid:
            return [*self._pieces(length, partial(self._filled, _PATCH)), advance]
        # The pointer is to a valid element, since C allows no other.
        source = _INPUT + (start + valid.start * self._runs.stride)
        return [
            *self._pieces(valid.start, partial(self._filled, _PATCH)),
            *self._pieces(length - valid.stop, partial(self._filled, _PATCH + valid.stop)),
            *self._moved(_PATCH + valid.start, source, len(valid)),
            advance,
        ]

    def _moved(self, patch: c.Expr, source: c.Expr, length: int) -> Statements:
        words = self._words

        def element(index: c.Term) -> Statements:
            lifted = source[index * self._runs.stride] - words.lift
            return [c.Assign(patch[index], c.Cast(c.storage_type(words.dtype), lifted))]

        def piece(at: c.Term, count: int) -> c.Expr:
            size = count * self._size
            if words.dtype != self._layer.input.dtype:
                wide = c.call("lus_load_widened", source + at, count)
                return c.call("lus_store_bytes", patch + at, wide, size)
            flip = words.filled(words.lift)
            return c.call("lus_copy_flipped", patch + at, source + at, size, flip)

        if self._runs.stride != 1 or length == 1:
            return repeated("j", range(length), element)
        return self._pieces(length, piece)

    def _filled(self, patch: c.Expr, at: c.Term, count: int) -> c.Expr:
        word = self._words.filled(self._layer.padding_value + self._words.lift)
        padding = c.call(f"{SUMS}_splat", word)
        return c.call("lus_store_bytes", patch + at, padding, count * self._size)

    def _pieces(self, length: int, piece: Callable[[c.Term, int], c.Expr]) -> Statements:
        """Covers some elements with pieces whose sizes are powers of two. The last may overlap."""
        if not length:
            return []
        size = min(2 ** (length.bit_length() - 1), self._most)
        rest = length % size
        statements = repeated("j", range(0, length - rest, size), lambda j: [c.Do(piece(j, size))])
        last = 2 ** (rest - 1).bit_length()
        return [*statements, c.Do(piece(length - last, last))] if rest else statements
