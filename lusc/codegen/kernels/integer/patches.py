"""Gathers the terms of one pixel into a row of `i16`, from which all its channels then read.

Only the few pixels of a tile are gathered at a time, so no padded or widened tensor is made.
"""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from lusc.codegen import c
from lusc.codegen.kernels.integer.runs import Runs
from lusc.codegen.kernels.integer.steps import (
    NEIGHBOURS,
    QUAD,
    Statements,
    Steps,
    doubled,
    pairing_of,
    repeated,
)
from lusc.codegen.kernels.quantized import QuantizedLayer
from lusc.codegen.writing.unit import Unit

_PATCH, _INPUT, _PIXEL = map(c.Name, ("patch", "input", "pixel"))
_UNROLLED = 16
"""Elements in a turn of a loop that copies."""
_MOST_CUT_ELEMENTS = 256


class Patches:
    """Copies a run at a time: the innermost terms, which lie evenly spaced in the input."""

    def __init__(self, layer: QuantizedLayer, has_dsp: bool) -> None:
        self._layer = layer
        self._view = layer.input.view
        self._has_dsp = has_dsp
        self._runs = Runs(layer, 2 * QUAD, _MOST_CUT_ELEMENTS)
        self._length = self._runs.length
        self._stride = self._runs.stride
        is_static = layer.weight_values is not None
        self._by_words = has_dsp and self._stride == 1 and is_static
        self._pairing = pairing_of(self._view.dtype) if self._by_words else NEIGHBOURS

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
        parameters = [
            c.Declare("int16_t *", _PATCH.text),
            c.Declare(f"const {c.storage_type(self._view.dtype)} *", _INPUT.text),
            c.Declare("ptrdiff_t", _PIXEL.text),
        ]
        body = [c.Do(c.Cast("void", name)) for name in (_INPUT, _PIXEL)]
        walk = self._runs.walk(_PIXEL, self._copied)
        return unit.function("gather", parameters, [*body, *walk], is_apart=True)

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
            c.Assign(_PATCH, self._length, "+="),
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
