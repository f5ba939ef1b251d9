"""A real transform by way of a complex one.

An even length is read as half as many complex numbers, and the two spectra that this mixes are
then told apart. An odd length is transformed in full, with imaginary parts of zero.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lusc.codegen import c
from lusc.codegen.kernels.fft.transform import Transform, factored, roots
from lusc.codegen.kernels.fft.writer import Complex, Writer, covering
from lusc.codegen.writing.unit import Unit

_K = c.Name("k")


def scratch_size(length: int, lanes: int) -> int:
    """Counts the elements of two complex buffers, each an array of real and of imaginary parts."""
    return 4 * factored(_points(length), lanes).capacity


def _points(length: int) -> int:
    """The length of the complex transform."""
    return length if length % 2 else length // 2


def mixing_weights(length: int) -> NDArray[np.complex128]:
    """What `mixed` takes for each bin of an even length, from the second to the middle one."""
    return (1 - 1j * roots(np.arange(1, max(1, length // 4) + 1), length)) / 2


def mixed(
    writer: Writer, low: Complex, high: Complex, weight: Complex, inverse: bool
) -> tuple[Complex, Complex]:
    """Two mirrored bins of the real transform from those of the complex one, or the reverse."""
    difference = writer.subtract(low, high.conjugate())
    turned = writer.multiply(difference, weight.conjugate() if inverse else weight)
    lower = writer.add(high.conjugate(), turned)
    return lower, writer.pair(low.real - turned.real, turned.imag - low.imag)


class RealTransform:
    """Writes `rfft` and `irfft` of one length, by way of a complex transform."""

    def __init__(self, length: int, dtype: np.dtype[Any], lanes: int, unit: Unit) -> None:
        self._length = length
        self._dtype = dtype
        self._lanes = lanes
        self._points = _points(length)
        self._transform = Transform(self._points, dtype, lanes, unit)

    def forward(self, signal: c.Expr, spectrum: c.Expr, scratch: c.Expr) -> list[c.Statement]:
        data, spare = self._buffers(scratch)
        passes, result = self._transform.forward(data, spare)
        zero = c.literal(0, self._dtype)
        if self._length % 2:
            before = [self._each(self._length, (data.real[_K], signal[_K]), (data.imag[_K], zero))]
            parts = ((spectrum[_K * 2 + part], result[part][_K]) for part in (0, 1))
            after = [self._each(self._length // 2 + 1, *parts)]
        else:
            writer = self._writer(self._points)
            writer.store(data.at(_K), writer.load_pairs(signal + _K * 2))
            before = [covering("k", self._points, writer.lanes, writer.statements)]
            after = [
                *self._separate(result, spectrum),
                c.Assign(spectrum[0], result.real[0] + result.imag[0]),
                c.Assign(spectrum[self._length], result.real[0] - result.imag[0]),
                c.Assign(spectrum[self._length + 1], zero),
            ]
        return [*before, *passes, *after, c.Assign(spectrum[1], zero)]

    def inverse(self, spectrum: c.Expr, signal: c.Expr, scratch: c.Expr) -> list[c.Statement]:
        """Writes `irfft`.

        As in NumPy, the imaginary parts of the first bin and of a Nyquist bin are ignored.
        """
        data, spare = self._buffers(scratch)
        passes, swapped = self._transform.forward(data.swapped(), spare.swapped())
        result = swapped.swapped()
        if self._length % 2:
            real = spectrum[_K * 2 + 2]
            imag = spectrum[_K * 2 + 3]
            up = _K + 1
            down = self._length - 1 - _K
            bins = (data.real[up], real), (data.imag[up], imag)
            mirrored = (data.real[down], real), (data.imag[down], -imag)
            before = [self._each(self._length // 2, *bins, *mirrored)]
            first = spectrum[0], c.literal(0, self._dtype)
            scale = c.literal(1 / self._length, self._dtype)
            after = self._each(self._length, (signal[_K], result.real[_K] * scale))
        else:
            before = self._combine(spectrum, data)
            low = spectrum[0]
            high = spectrum[self._length]
            half = c.literal(0.5, self._dtype)
            first = (low + high) * half, (low - high) * half
            writer = self._writer(self._points)
            scaled = writer.scale(writer.load(result.at(_K)), 1 / self._points)
            writer.store_pairs(signal + _K * 2, scaled)
            after = covering("k", self._points, writer.lanes, writer.statements)
        ends = [c.Assign(part[0], value) for part, value in zip(data, first, strict=True)]
        return [*before, *ends, *passes, after]

    def _separate(self, data: Complex, spectrum: c.Expr) -> list[c.Statement]:
        writer, up, down = self._from_both_ends()
        ends = writer.load(data.at(up)), writer.reverse(writer.load(data.at(down)))
        low, high = self._mix(writer, *ends, inverse=False)
        writer.store_pairs(spectrum + up * 2, low)
        writer.store_pairs(spectrum + down * 2, high, backwards=True)
        return self._to_the_middle(writer)

    def _combine(self, spectrum: c.Expr, data: Complex) -> list[c.Statement]:
        writer, up, down = self._from_both_ends()
        low = writer.load_pairs(spectrum + up * 2)
        high = writer.load_pairs(spectrum + down * 2, backwards=True)
        low, high = self._mix(writer, low, high, inverse=True)
        writer.store(data.at(up), low)
        writer.store(data.at(down), writer.reverse(high))
        return self._to_the_middle(writer)

    def _mix(
        self, writer: Writer, low: Complex, high: Complex, inverse: bool
    ) -> tuple[Complex, Complex]:
        """Bins `k + 1` and `points - k - 1` of one side, from the same two of the other."""
        weights = mixing_weights(self._length)
        count = len(weights)
        table = self._transform.table(weights[None], count)
        weight = writer.load(Complex(table, table + count).at(_K))
        return mixed(writer, low, high, weight, inverse)

    def _from_both_ends(self) -> tuple[Writer, c.Expr, c.Expr]:
        writer = self._writer(self._points // 2)
        return writer, _K + 1, self._points - writer.lanes - _K

    def _to_the_middle(self, writer: Writer) -> list[c.Statement]:
        count = self._points // 2
        return [covering("k", count, writer.lanes, writer.statements)] if count else []

    def _writer(self, count: int) -> Writer:
        """The caller's arrays have no padding, so vectors are used only where one fits."""
        return Writer(self._dtype, self._lanes if count >= self._lanes else 1)

    def _buffers(self, scratch: c.Expr) -> tuple[Complex, Complex]:
        arrays = [scratch + number * self._transform.capacity for number in range(4)]
        return Complex(*arrays[:2]), Complex(*arrays[2:])

    def _each(self, count: int, *assignments: tuple[c.Expr, c.Expr]) -> c.Statement:
        return c.For("k", 0, count, [c.Assign(*assignment) for assignment in assignments])
