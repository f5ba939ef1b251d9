"""Straight-line arithmetic on complex numbers, each a vector of real and one of imaginary parts."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from lusc.codegen import c


class Complex(NamedTuple):
    """Two values, or the two arrays that hold such values."""

    real: c.Expr
    imag: c.Expr

    def conjugate(self) -> "Complex":
        return Complex(self.real, -self.imag)

    def times_minus_i(self) -> "Complex":
        return Complex(self.imag, -self.real)

    def swapped(self) -> "Complex":
        """The two parts the other way round.

        A transform of swapped parts, swapped back, is the inverse transform.
        """
        return Complex(self.imag, self.real)

    def at(self, index: c.Term) -> "Complex":
        return Complex(self.real + index, self.imag + index)


@dataclass
class Writer:
    """Writes straight-line arithmetic and its loops, in vectors or in scalars."""

    dtype: np.dtype[Any]
    lanes: int
    statements: list[c.Statement] = field(default_factory=list[c.Statement])

    @property
    def _type(self) -> str:
        return f"lus_vf{self._bits}" if self.lanes > 1 else c.storage_type(self.dtype)

    @property
    def _bits(self) -> int:
        return 8 * self.dtype.itemsize

    def let(self, value: c.Expr) -> c.Expr:
        name = f"t{len(self.statements)}"
        self.statements.append(c.Declare(self._type, name, value))
        return c.Name(name)

    def pair(self, real: c.Expr, imag: c.Expr) -> Complex:
        return Complex(self.let(real), self.let(imag))

    def splat(self, scalar: c.Expr) -> c.Expr:
        return c.call(f"{self._type}_splat", scalar) if self.lanes > 1 else scalar

    def number(self, value: float) -> c.Expr:
        return self.splat(c.literal(value, self.dtype))

    def fma(self, a: c.Expr, b: c.Expr, addend: c.Expr) -> c.Expr:
        prefix = self._type if self.lanes > 1 else f"lus_f{self._bits}"
        return c.call(f"{prefix}_fma", a, b, addend)

    def add(self, a: Complex, b: Complex) -> Complex:
        return self.pair(a.real + b.real, a.imag + b.imag)

    def subtract(self, a: Complex, b: Complex) -> Complex:
        return self.pair(a.real - b.real, a.imag - b.imag)

    def multiply(self, a: Complex, b: Complex) -> Complex:
        real = self.fma(a.real, b.real, -(a.imag * b.imag))
        return self.pair(real, self.fma(a.real, b.imag, a.imag * b.real))

    def scale(self, a: Complex, factor: float, addend: Complex | None = None) -> Complex:
        number = self.number(factor)
        if addend is None:
            return self.pair(a.real * number, a.imag * number)
        return self.pair(
            self.fma(a.real, number, addend.real), self.fma(a.imag, number, addend.imag)
        )

    def read(self, pointer: c.Expr) -> c.Expr:
        return self.let(c.call(f"{self._type}_load", pointer) if self.lanes > 1 else pointer[0])

    def write(self, pointer: c.Expr, value: c.Expr) -> None:
        if self.lanes > 1:
            self.statements.append(c.Do(c.call(f"{self._type}_store", pointer, value)))
        else:
            self.statements.append(c.Assign(pointer[0], value))

    def load(self, arrays: Complex) -> Complex:
        return Complex(self.read(arrays.real), self.read(arrays.imag))

    def store(self, arrays: Complex, value: Complex) -> None:
        self.write(arrays.real, value.real)
        self.write(arrays.imag, value.imag)

    def load_pairs(self, pointer: c.Expr, backwards: bool = False) -> Complex:
        """Loads complex numbers from memory in which the two parts alternate."""
        low = self.read(pointer)
        high = self.read(pointer + self.lanes)
        evens = range(0, 2 * self.lanes, 2)[:: -1 if backwards else 1]
        return Complex(*(self._shuffle(low, high, [i + part for i in evens]) for part in (0, 1)))

    def store_pairs(self, pointer: c.Expr, value: Complex, backwards: bool = False) -> None:
        order = [i + part for i in self._order(backwards) for part in (0, self.lanes)]
        for start in (0, self.lanes):
            self.write(pointer + start, self._shuffle(*value, order[start : start + self.lanes]))

    def reverse(self, value: Complex) -> Complex:
        return Complex(*(self._shuffle(part, part, self._order(True)) for part in value))

    def interleave(self, values: Sequence[c.Expr], run: int) -> list[c.Expr]:
        """Deals out `run` lanes from each value in turn. Their count is a power of two."""
        starts = (start + side for start in range(0, self.lanes, run) for side in (0, self.lanes))
        order = [start + lane for start in starts for lane in range(run)]
        halves = (order[: self.lanes], order[self.lanes :])
        half = len(values) // 2
        for _ in range(half.bit_length()):
            pairs = zip(values[:half], values[half:], strict=True)
            values = [self._shuffle(a, b, lanes) for a, b in pairs for lanes in halves]
        return list(values)

    def _order(self, backwards: bool) -> range:
        return range(self.lanes)[:: -1 if backwards else 1]

    def _shuffle(self, a: c.Expr, b: c.Expr, lanes: Sequence[int]) -> c.Expr:
        if self.lanes == 1:
            return (a, b)[lanes[0]]
        return self.let(c.call("LUS_SHUFFLE", c.Name(f"lus_vi{self._bits}"), a, b, *lanes))


def covering(name: str, count: int, lanes: int, body: list[c.Statement]) -> c.Statement:
    """Runs `body` with `name` at the start of each vector of `count` elements.

    Where a whole vector fits, the last one steps back to end with the elements, so `body` must be
    free to do an element twice.
    """
    if count % lanes == 0 or count < lanes:
        return c.For(name, 0, count, body, lanes)
    start = c.Name(f"{name}_start")
    last = count - lanes
    first = c.Declare("ptrdiff_t", name, c.Select(c.Binary("<", start, last), start, last))
    return c.For(start.text, 0, count, [first, *body], lanes)
