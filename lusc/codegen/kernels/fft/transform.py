"""A complex transform: Stockham's passes, or Bluestein's convolution if a prime factor is large.

Passes go back and forth between two padded buffers. They may read and write past the data, since
lanes never mix and what lands there is not used.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lusc.codegen import c
from lusc.codegen.kernels.fft.butterflies import butterfly
from lusc.codegen.kernels.fft.writer import Complex, Writer, covering
from lusc.codegen.writing.unit import Unit

_ODD_RADICES = (3, 5, 7, 11, 13)
_SHORTEST_FOR_VECTORS = 16

_FROM = Complex(c.Name("from_real"), c.Name("from_imag"))
_TO = Complex(c.Name("to_real"), c.Name("to_imag"))
_TWIDDLES = c.Name("twiddles")


def roots(numerators: NDArray[np.int64], denominator: int) -> NDArray[np.complex128]:
    """`exp(-2πi numerators / denominator)`, exact on the axes."""
    quarters, rest = np.divmod(4 * (numerators % denominator), denominator)
    return np.exp(-0.5j * np.pi * rest / denominator) * np.array([1, -1j, -1, 1j])[quarters]


class Factoring(NamedTuple):
    """The passes that a transform takes, and the room that they need."""

    size: int
    """What the passes transform: the length itself, or that of Bluestein's convolution."""
    radices: list[int]
    lanes: int
    capacity: int
    """The elements in each array of parts, padding included."""


def factored(length: int, lanes: int) -> Factoring:
    """Chooses the passes for a length, on a target whose vectors have so many lanes."""
    lanes = lanes if length >= _SHORTEST_FOR_VECTORS else 1
    widest = 8 if lanes > 1 else 4
    is_smooth = np.prod(radices_of(length, widest)) == length
    size = length if is_smooth else 1 << (2 * length - 2).bit_length()
    padding = -size % lanes + widest * lanes if lanes > 1 else 0
    return Factoring(size, radices_of(size, widest), lanes, size + padding)


class Transform:
    """Writes a complex transform of one length."""

    def __init__(self, length: int, dtype: np.dtype[Any], lanes: int, unit: Unit) -> None:
        self._length = length
        self._dtype = dtype
        self._unit = unit
        self._size, self._radices, self._lanes, self.capacity = factored(length, lanes)

    def forward(self, data: Complex, spare: Complex) -> tuple[list[c.Statement], Complex]:
        """The statements, and which of the two buffers then holds the result."""
        if self._size == self._length:
            return self._passes(data, spare)
        chirp = roots(np.arange(self._length) ** 2, 2 * self._length)
        kernel = np.zeros(self._size, complex)
        kernel[: self._length] = chirp.conj()
        kernel[: -self._length : -1] = chirp[1:].conj()
        statements = [self._multiply(data, chirp), self._clear_tail(data)]
        there, spectrum = self._passes(data, spare)
        statements += [*there, self._multiply(spectrum, np.fft.fft(kernel) / self._size)]
        other = spare if spectrum is data else data
        back, result = self._passes(spectrum.swapped(), other.swapped())
        return [*statements, *back, self._multiply(result.swapped(), chirp)], result.swapped()

    def table(self, values: NDArray[np.complex128], lanes: int) -> c.Expr:
        """A constant of complex factors, laid out for vectors.

        For each vector of the last axis and each of the first: real parts, then imaginary.
        """
        padded = np.pad(values, [(0, 0), (0, -values.shape[1] % lanes)])
        vectors = padded.reshape(len(values), -1, lanes).swapaxes(0, 1)
        parts = np.stack([vectors.real, vectors.imag], axis=2)
        return self._unit.pool.pointer(parts.astype(self._dtype).ravel())

    def _passes(self, data: Complex, spare: Complex) -> tuple[list[c.Statement], Complex]:
        statements: list[c.Statement] = []
        stride = 1
        for radix in self._radices:
            statements.append(self._pass(radix, stride, data, spare))
            data, spare, stride = spare, data, stride * radix
        return statements, data

    def _pass(self, radix: int, stride: int, source: Complex, destination: Complex) -> c.Statement:
        """Butterfly `(p, q)` reads `q + stride p + j size / radix` for each `j`, and writes its
        output `k`, twiddled, at `q + stride (radix p + k)`."""
        groups = self._size // (radix * stride)
        twiddles = roots(np.outer(range(1, radix), range(groups)), radix * groups)
        scalar = c.storage_type(self._dtype)
        parameters = [c.Declare(f"const {scalar} *restrict", c.expression(part)) for part in _FROM]
        parameters += [c.Declare(f"{scalar} *restrict", c.expression(part)) for part in _TO]
        arguments: list[c.Term] = [*source, *destination]
        interleaves = stride < self._lanes and radix % 2 == 0 and groups > 1
        if groups > 1:
            parameters.append(c.Declare(f"const {scalar} *", _TWIDDLES.text))
            spread = np.repeat(twiddles, stride, axis=1) if interleaves else twiddles
            arguments.append(self.table(spread, self._lanes if interleaves else 1))
        if interleaves:
            body = self._interleaving(radix, stride)
        elif self._lanes > 1:
            body = self._plain(radix, stride, groups, groups > 1)
        else:  # all passes of a radix share their code
            parameters += [c.Declare("ptrdiff_t", "stride"), c.Declare("ptrdiff_t", "groups")]
            arguments += [stride, groups]
            body = self._plain(radix, c.Name("stride"), c.Name("groups"), groups > 1)
        return c.Do(c.Call(self._unit.function(f"radix{radix}", parameters, [body]), arguments))

    def _plain(self, radix: int, stride: c.Term, groups: c.Term, twiddled: bool) -> c.Statement:
        """The lanes take `q`. If that is short of a vector, each store repairs the one before."""
        writer = Writer(self._dtype, self._lanes)
        p = c.Name("p")
        q = c.Name("q")
        inputs = [writer.load(_FROM.at(q + (p + _times(groups, j)) * stride)) for j in range(radix)]
        for k, value in enumerate(butterfly(writer, inputs)):
            if k and twiddled:
                first = p * (2 * (radix - 1)) + 2 * (k - 1)
                twiddle = Complex(*(writer.splat(_TWIDDLES[first + part]) for part in (0, 1)))
                value = writer.multiply(value, twiddle)
            writer.store(_TO.at(q + (p * radix + k) * stride), value)
        if isinstance(stride, int):
            return c.For("p", 0, groups, [covering("q", stride, self._lanes, writer.statements)])
        return c.For("p", 0, groups, [c.For("q", 0, stride, writer.statements)])

    def _interleaving(self, radix: int, stride: int) -> c.Statement:
        """The lanes take `q` and `p` together, and shuffles put the outputs in their order."""
        lanes = self._lanes
        span = self._size // radix
        at = c.Name("at")
        writer = Writer(self._dtype, lanes)
        outputs = butterfly(writer, [writer.load(_FROM.at(at + j * span)) for j in range(radix)])
        for k in range(1, radix):
            real = _TWIDDLES + (at * (2 * (radix - 1)) + 2 * (k - 1) * lanes)
            outputs[k] = writer.multiply(outputs[k], writer.load(Complex(real, real + lanes)))
        together = min(radix, lanes // stride)
        for array, parts in zip(_TO, zip(*outputs, strict=True), strict=True):
            for k in range(0, radix, together):
                for place, vector in enumerate(writer.interleave(parts[k : k + together], stride)):
                    offset = k * stride + place * lanes * radix // together
                    writer.write(array + (at * radix + offset), vector)
        return c.For("at", 0, span, writer.statements, lanes)

    def _multiply(self, data: Complex, factors: NDArray[np.complex128]) -> c.Statement:
        writer = Writer(self._dtype, self._lanes)
        at = c.Name("at")
        real = self.table(factors[None], self._lanes) + at * 2
        factor = writer.load(Complex(real, real + self._lanes))
        writer.store(data.at(at), writer.multiply(writer.load(data.at(at)), factor))
        return c.For("at", 0, len(factors), writer.statements, self._lanes)

    def _clear_tail(self, data: Complex) -> c.Statement:
        cleared = [c.Assign(part[c.Name("at")], 0) for part in data]
        return c.For("at", self._length, self._size, cleared)


def _times(term: c.Term, count: int) -> c.Term:
    return term * count if count else 0


def radices_of(length: int, widest: int) -> list[int]:
    """Those factors of `length` that have a butterfly, powers of two first."""
    radices: list[int] = []
    twos = length & -length
    length //= twos
    while twos > 1:
        radices.append(4 if twos == 16 else min(twos, widest))
        twos //= radices[-1]
    for radix in _ODD_RADICES:
        while length % radix == 0:
            radices.append(radix)
            length //= radix
    return radices
