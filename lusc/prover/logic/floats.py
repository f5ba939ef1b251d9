"""Floats as integers: each has a code, and codes are in the order of the floats.

0 is `0.0` and -1 is `-0.0`, and one code above infinity stands for every NaN. So comparing,
choosing and clamping are linear arithmetic, and only what rounds needs a theory of floats.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple


class Format(NamedTuple):
    exponent_bits: int
    fraction_bits: int

    @property
    def bits(self) -> int:
        return 1 + self.exponent_bits + self.fraction_bits

    @property
    def least_normal(self) -> int:
        return 1 << self.fraction_bits

    @property
    def infinity(self) -> int:
        return ((1 << self.exponent_bits) - 1) << self.fraction_bits

    @property
    def nan(self) -> int:
        return self.infinity + 1

    @property
    def least_exponent(self) -> int:
        """That of the last place of a subnormal."""
        return 2 - (1 << self.exponent_bits - 1) - self.fraction_bits

    def code_of(self, number: float | Fraction) -> int:
        """Rounds a number to nearest, with ties to even."""
        if isinstance(number, float) and not math.isfinite(number):
            return self.nan if math.isnan(number) else _signed(self.infinity, number < 0)
        if number == 0:
            return _signed(0, math.copysign(1, number) < 0)
        size = abs(Fraction(number))
        exponent = size.numerator.bit_length() - size.denominator.bit_length()
        exponent -= size < Fraction(2) ** exponent
        last_place = max(exponent - self.fraction_bits, self.least_exponent)
        steps = round(size / Fraction(2) ** last_place)
        code = (last_place - self.least_exponent << self.fraction_bits) + steps
        return _signed(min(code, self.infinity), number < 0)

    def value_of(self, code: int) -> float:
        if code < 0:
            return -self.value_of(~code)
        if code >= self.infinity:
            return math.inf if code == self.infinity else math.nan
        binades = max((code >> self.fraction_bits) - 1, 0)
        return math.ldexp(code - (binades << self.fraction_bits), self.least_exponent + binades)


F64 = Format(11, 52)


def _signed(code: int, is_negative: bool) -> int:
    return ~code if is_negative else code


class FloatOp(NamedTuple):
    """An operation that rounds. Where a side has no format, it is an integer."""

    name: str
    source: Format | None
    result: Format | None

    def __call__(self, *codes: int) -> int:
        numbers = map(self.source.value_of if self.source else Fraction, codes)
        result = _FUNCTIONS[self.name](*numbers)
        return self.result.code_of(result) if self.result else int(result)


TRUNCATED_BITS = 66
"""`truncate` takes floats whose integer part fits so many bits, with its sign."""


def _divide(x: float, y: float) -> float:
    return x / y if y else x * math.copysign(math.inf, y)


def _multiply_add(x: float, y: float, z: float) -> float | Fraction:
    if not (x and y and math.isfinite(x) and math.isfinite(y)):
        return x * y + z
    return Fraction(x) * Fraction(y) + Fraction(z) if math.isfinite(z) else z


def _to_whole(function: Callable[[float], int]) -> Callable[[float], float]:
    return lambda x: math.copysign(function(x), x) if math.isfinite(x) else x


def _half_away(x: float) -> int:
    return math.floor(abs(Fraction(x)) + Fraction(1, 2))


# Rounding to f64 first changes no sum, product, quotient or root of a narrower type.
_FUNCTIONS: dict[str, Callable[..., float | Fraction]] = {
    "add": lambda x, y: x + y,
    "mul": lambda x, y: x * y,
    "div": _divide,
    "fma": _multiply_add,
    "sqrt": lambda x: math.sqrt(x) if x >= 0 else math.nan,
    "floor": _to_whole(math.floor),
    "ceil": _to_whole(math.ceil),
    "trunc": _to_whole(math.trunc),
    "round": _to_whole(_half_away),
    "roundeven": _to_whole(round),
    "convert": lambda x: x,
    "truncate": lambda x: x if abs(x) < 2 ** (TRUNCATED_BITS - 1) else 0,
}
