"""The butterflies of the fixed-point Fourier transform, which round where KISS FFT's do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import cos, floor, pi, sin

from xdsl.dialects.builtin import IntegerType, i16, i32, i64

from lus.composites._words import FixedWord


@dataclass(frozen=True)
class FixedComplex:
    """A complex number. Each part is an `i32`, even where it is stored in 16 bits."""

    re: FixedWord
    im: FixedWord

    def __add__(self, other: "FixedComplex") -> "FixedComplex":
        return FixedComplex(self.re + other.re, self.im + other.im)

    def __sub__(self, other: "FixedComplex") -> "FixedComplex":
        return FixedComplex(self.re - other.re, self.im - other.im)

    def each(self, change: Callable[[FixedWord], FixedWord]) -> "FixedComplex":
        return FixedComplex(change(self.re), change(self.im))

    def conjugate(self) -> "FixedComplex":
        return FixedComplex(self.re, -self.im)

    def plus_and_minus_i(self, other: "FixedComplex") -> tuple["FixedComplex", "FixedComplex"]:
        """Returns `self + i * other` and `self - i * other`."""
        plus = FixedComplex(self.re - other.im, self.im + other.re)
        return plus, FixedComplex(self.re + other.im, self.im - other.re)


Points = Sequence[FixedComplex]


@dataclass(frozen=True)
class Butterflies:
    """The arithmetic of one direction, on fractions that are stored as `element`."""

    element: IntegerType
    is_inverse: bool

    def root(self, turns: int, whole: int) -> tuple[int, int]:
        """Rounds the root of unity that is `turns / whole` of the way round."""
        return self.phasor(-2 * pi * turns / whole)

    def phasor(self, forward_angle: float) -> tuple[int, int]:
        angle = -forward_angle if self.is_inverse else forward_angle
        return floor(0.5 + self._one * cos(angle)), floor(0.5 + self._one * sin(angle))

    def wrapped(self, z: FixedComplex) -> FixedComplex:
        """Overflows as a store would. Only a product or a shift can tell."""
        return z.each(lambda part: part.to(self.element).to(i32))

    def divided(self, z: FixedComplex, divisor: int) -> FixedComplex:
        return self._scaled(z, self._one // divisor)

    def product(self, z: FixedComplex, w: FixedComplex) -> FixedComplex:
        z = z.each(self._widened)
        w = w.each(self._widened)
        parts = FixedComplex(z.re * w.re - z.im * w.im, z.re * w.im + z.im * w.re)
        return parts.each(self._rounded)

    def combine(self, points: Points, length: int) -> Points:
        """Transforms 2, 3, 4 or 5 points. `length`, the whole transform's, rounds the roots."""
        if len(points) == 2:
            return points[0] + points[1], points[0] - points[1]
        if len(points) == 4:
            return self._four(*points)
        root = self.root(length // len(points), length)
        if len(points) == 3:
            return self._three(points, root[1])
        return self._five(points, root, self.root(2 * length // 5, length))

    def _four(self, *points: FixedComplex) -> Points:
        a, b, c, d = points
        evens = a + c
        odds = b + d
        plus, minus = (a - c).plus_and_minus_i(b - d)
        first, third = (plus, minus) if self.is_inverse else (minus, plus)
        return evens + odds, first, evens - odds, third

    def _three(self, points: Points, sine: int) -> Points:
        a, b, c = points
        total = b + c
        middle = a - total.each(lambda part: part >> 1)
        return a + total, *middle.plus_and_minus_i(self._scaled(b - c, sine))

    def _five(self, points: Points, once: tuple[int, int], twice: tuple[int, int]) -> Points:
        a, b, c, d, e = points
        sums = b + e, c + d
        gaps = b - e, c - d
        near = a + self._scaled(sums[0], once[0]) + self._scaled(sums[1], twice[0])
        far = a + self._scaled(sums[0], twice[0]) + self._scaled(sums[1], once[0])
        near_turn = self._scaled(gaps[0], once[1]) + self._scaled(gaps[1], twice[1])
        far_turn = self._scaled(gaps[0], twice[1]) - self._scaled(gaps[1], once[1])
        first, fourth = near.plus_and_minus_i(near_turn)
        second, third = far.plus_and_minus_i(far_turn)
        return a + sums[0] + sums[1], first, second, third, fourth

    @property
    def _places(self) -> int:
        return self.element.bitwidth - 1

    @property
    def _one(self) -> int:
        return 2**self._places - 1

    def _scaled(self, z: FixedComplex, factor: int) -> FixedComplex:
        return z.each(lambda part: self._rounded(self._widened(part) * factor))

    def _widened(self, part: FixedWord) -> FixedWord:
        return part.to(i32 if self.element == i16 else i64)

    def _rounded(self, product: FixedWord) -> FixedWord:
        return ((product + 2 ** (self._places - 1)) >> self._places).to(i32)
