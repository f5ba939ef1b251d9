"""`rfft` and `irfft` without vectors and without scratch, in the memory of their result.

The samples are read as half as many complex numbers, in the order of their indices' reversed
digits. Each pass then joins neighbouring transforms into longer ones, where they lie.
"""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lusc.codegen import c
from lusc.codegen.kernels.fft.butterflies import butterfly
from lusc.codegen.kernels.fft.real import mixed, mixing_weights
from lusc.codegen.kernels.fft.transform import radices_of, roots
from lusc.codegen.kernels.fft.writer import Complex, Writer
from lusc.codegen.writing.unit import Unit

_K, _DATA, _AT, _SPAN, _END, _TWIDDLES, _TWIDDLE = map(
    c.Name, ("k", "data", "at", "span", "end", "twiddles", "twiddle")
)
_SHORTEST = 8

Statements = list[c.Statement]
Finish = Callable[[Writer, Complex], Complex]


def can_take(length: int) -> bool:
    """Whether a length is even, and has no prime factor without a butterfly."""
    return length >= _SHORTEST and length % 2 == 0 and prod(_radices(length // 2)) == length // 2


def _radices(points: int) -> list[int]:
    """The first pass has no twiddles to hold in registers, so it takes a spare factor of 2."""
    radices = radices_of(points, 4)
    if 2 in radices and 4 in radices:
        return [8, *(radix for radix in radices[1:] if radix != 2)]
    return radices


class InPlaceTransform:
    """Writes `rfft` and `irfft` of one length, for which `can_take` holds."""

    def __init__(self, length: int, dtype: np.dtype[Any], unit: Unit) -> None:
        self._length = length
        self._points = length // 2
        self._dtype = dtype
        self._scalar = c.storage_type(dtype)
        self._unit = unit
        self._radices = _radices(self._points)
        self._order = np.arange(self._points).reshape(self._radices).T.ravel()
        """For each place before the first pass, which of the complex numbers belongs there."""

    def forward(self, signal: c.Expr, spectrum: c.Expr) -> Statements:
        radix = self._radices[0]
        first = signal + self._indices(self._order[::radix])[_K] * 2
        zero = c.literal(0, self._dtype)
        ends = Writer(self._dtype, 1)
        real, imag = ends.load_pairs(spectrum)
        ends.store_pairs(spectrum, Complex(real + imag, zero))
        ends.store_pairs(spectrum + self._length, Complex(real - imag, zero))
        return [
            self._first_pass(first, self._length // radix, spectrum, _unchanged),
            *self._later_passes(spectrum, _unchanged),
            self._separate(spectrum),
            c.Compound(ends.statements),
        ]

    def inverse(self, spectrum: c.Expr, signal: c.Expr) -> Statements:
        """The parts are swapped on the way in and out, which turns the transform round."""

        def finish(writer: Writer, value: Complex) -> Complex:
            return writer.scale(value.swapped(), 1 / self._points)

        ends = Writer(self._dtype, 1)
        low = ends.read(spectrum)
        high = ends.read(spectrum + self._length)
        half = ends.number(0.5)
        ends.store_pairs(signal, Complex((low + high) * half, (low - high) * half).swapped())
        first = signal + _K * (2 * self._radices[0])
        return [
            c.Compound(ends.statements),
            self._combine(spectrum, signal),
            self._first_pass(first, 2, signal, _unchanged if self._radices[1:] else finish),
            *self._later_passes(signal, finish),
        ]

    def _first_pass(self, first: c.Expr, spacing: int, data: c.Expr, finish: Finish) -> c.Statement:
        """Butterfly `k` reads from `first` on, and writes its outputs side by side."""
        radix = self._radices[0]
        writer = Writer(self._dtype, 1)
        inputs = [writer.load_pairs(_AT + j * spacing) for j in range(radix)]
        for j, value in enumerate(butterfly(writer, inputs)):
            writer.store_pairs(data + (_K * (2 * radix) + 2 * j), finish(writer, value))
        start = c.Declare(f"const {self._scalar} *", _AT.text, first)
        return c.For(_K.text, 0, self._points // radix, [start, *writer.statements])

    def _later_passes(self, data: c.Expr, finish: Finish) -> Statements:
        statements: Statements = []
        done = self._radices[0]
        for radix in self._radices[1:]:
            twiddles = self._table(roots(np.outer(range(done), range(1, radix)), done * radix))
            is_last = done * radix == self._points
            function = self._pass(radix, finish if is_last else _unchanged)
            statements.append(c.Do(c.call(function, data, data + self._length, 2 * done, twiddles)))
            done *= radix
        return statements

    def _pass(self, radix: int, finish: Finish) -> str:
        """The function that joins transforms of `span` elements. Passes of one radix share it."""
        writer = Writer(self._dtype, 1)
        rows = [c.Name(f"row{j}") for j in range(radix)]
        inputs = [writer.load_pairs(row) for row in rows]
        for j in range(1, radix):
            inputs[j] = writer.multiply(inputs[j], writer.load_pairs(_TWIDDLE + 2 * (j - 1)))
        for row, value in zip(rows, butterfly(writer, inputs), strict=True):
            writer.store_pairs(row, finish(writer, value))
        pointer = f"{self._scalar} *"
        advances = [c.Assign(row, 2, "+=") for row in rows]
        advances.append(c.Assign(_TWIDDLE, 2 * (radix - 1), "+="))
        group = [
            *(c.Declare(pointer, row.text, _DATA + _SPAN * j) for j, row in enumerate(rows)),
            c.Declare(f"const {pointer}", _TWIDDLE.text, _TWIDDLES),
            c.While(c.Binary("!=", rows[0], _DATA + _SPAN), [*writer.statements, *advances]),
            c.Assign(_DATA, rows[-1]),
        ]
        parameters = [
            c.Declare(pointer, _DATA.text),
            c.Declare(pointer, _END.text),
            c.Declare("ptrdiff_t", _SPAN.text),
            c.Declare(f"const {pointer}", _TWIDDLES.text),
        ]
        body = [c.While(c.Binary("!=", _DATA, _END), group)]
        return self._unit.function(f"join{radix}", parameters, body, is_apart=True)

    def _separate(self, spectrum: c.Expr) -> c.Statement:
        ends = self._ends(spectrum)
        return self._mixing(ends, ends, inverse=False)

    def _combine(self, spectrum: c.Expr, data: c.Expr) -> c.Statement:
        places = self._indices(np.argsort(self._order))
        targets = [data + places[index] * 2 for index in (_K + 1, self._points - 1 - _K)]
        return self._mixing(self._ends(spectrum), targets, inverse=True)

    def _ends(self, spectrum: c.Expr) -> list[c.Expr]:
        return [spectrum + (_K + 1) * 2, spectrum + (self._points - 1 - _K) * 2]

    def _mixing(
        self, sources: Sequence[c.Expr], targets: Sequence[c.Expr], inverse: bool
    ) -> c.Statement:
        writer = Writer(self._dtype, 1)
        low, high = map(writer.load_pairs, sources)
        weight = writer.load_pairs(self._table(mixing_weights(self._length)) + _K * 2)
        for target, value in zip(targets, mixed(writer, low, high, weight, inverse), strict=True):
            writer.store_pairs(target, value.swapped() if inverse else value)
        return c.For(_K.text, 0, self._points // 2, writer.statements)

    def _table(self, values: NDArray[np.complex128]) -> c.Expr:
        parts = np.stack([values.real, values.imag], axis=-1)
        return self._unit.pool.pointer(parts.astype(self._dtype).ravel())

    def _indices(self, values: NDArray[np.int64]) -> c.Expr:
        narrowest = np.min_scalar_type(-1 - values.max())
        return self._unit.pool.pointer(values.astype(narrowest))


def _unchanged(_: Writer, value: Complex) -> Complex:
    return value
