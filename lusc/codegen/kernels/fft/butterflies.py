"""Small discrete Fourier transforms, written out in full."""

from collections.abc import Sequence
from functools import reduce
from math import cos, sin, tau

from lusc.codegen.kernels.fft.writer import Complex, Writer


def butterfly(writer: Writer, inputs: Sequence[Complex]) -> list[Complex]:
    """Writes a straight-line transform, whose length is odd or a power of two."""
    if len(inputs) == 1:
        return list(inputs)
    return _odd(writer, inputs) if len(inputs) % 2 else _even(writer, inputs)


def _even(writer: Writer, inputs: Sequence[Complex]) -> list[Complex]:
    evens = butterfly(writer, inputs[::2])
    odds = butterfly(writer, inputs[1::2])
    turned = [_turn(writer, value, k, len(inputs)) for k, value in enumerate(odds)]
    pairs = list(zip(evens, turned, strict=True))
    return [writer.add(*pair) for pair in pairs] + [writer.subtract(*pair) for pair in pairs]


def _turn(writer: Writer, value: Complex, k: int, length: int) -> Complex:
    """`value * exp(-2πik / length)`, for less than half a turn."""
    if 4 * k >= length:
        return _turn(writer, value.times_minus_i(), k - length // 4, length)
    if k == 0:
        return value
    angle = tau * k / length
    return writer.multiply(value, Complex(writer.number(cos(angle)), writer.number(-sin(angle))))


def _odd(writer: Writer, inputs: Sequence[Complex]) -> list[Complex]:
    """Writes a butterfly of odd length.

    Inputs `j` and `-j` meet the same cosine and opposite sines, which halves the work.
    """
    length = len(inputs)
    half = range(1, length // 2 + 1)
    sums = {j: writer.add(inputs[j], inputs[-j]) for j in half}
    differences = {j: writer.subtract(inputs[j], inputs[-j]).times_minus_i() for j in half}
    outputs = [reduce(writer.add, sums.values(), inputs[0])] * length
    for k in half:
        even = inputs[0]
        odd = None
        for j in half:
            angle = tau * (j * k % length) / length
            even = writer.scale(sums[j], cos(angle), even)
            odd = writer.scale(differences[j], sin(angle), odd)
        assert odd is not None
        outputs[k] = writer.add(even, odd)
        outputs[-k] = writer.subtract(even, odd)
    return outputs
