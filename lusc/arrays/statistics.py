"""Norms and spreads of floats that neither cancel on an offset nor overflow in their squares."""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

import numpy as np

from lusc.arrays import arithmetic as a
from lusc.arrays.algebra import mean, reduce, total
from lusc.arrays.tensor import Tensor, constant


class Moments(NamedTuple):
    """The reduced axes stay, with size 1."""

    centre: Tensor
    spread: Tensor
    """The root mean square of what is left without the centre."""
    gain: Tensor
    amplified: Tensor
    """What is left without the centre, times `gain`."""

    def divided_by(self, divisor: Tensor) -> Tensor:
        """Computes (x - centre) / divisor."""
        return a.multiply(self.amplified, a.divide(1, a.multiply(divisor, self.gain)))

    def padded_spread(self, epsilon: float) -> Tensor:
        """Computes sqrt(variance + epsilon)."""
        if epsilon == 0:
            return self.spread
        padded = a.sqrt(a.add(a.square(self.spread), epsilon))
        return a.where(a.compare("eq", padded, inf), self.spread, padded)


def moments(x: Tensor, axes: Sequence[int]) -> Moments:
    """Computes the moments about the mean."""
    gain = _gain(x, axes)
    x = a.multiply(x, gain)
    # A long sum on an offset is off by more than the signal. What it leaves has no offset.
    rough = mean(x, axes)
    rest = a.subtract(x, rough)
    correction = mean(rest, axes)
    rest = a.subtract(rest, correction)
    centre = a.divide(a.add(rough, correction), gain)
    return Moments(centre, _root_mean_square(rest, axes, gain), gain, rest)


def moments_about_zero(x: Tensor, axes: Sequence[int]) -> Moments:
    gain = _gain(x, axes)
    x = a.multiply(x, gain)
    return Moments(constant(0, x.dtype), _root_mean_square(x, axes, gain), gain, x)


def norm(x: Tensor, axes: Sequence[int], p: int) -> Tensor:
    """Computes the `p`th root of the sum of the `p`th powers of the magnitudes."""
    if p == 1:
        return total(a.absolute(x), axes)
    if p == 2:
        gain = _gain(x, axes)
        return a.divide(a.sqrt(total(a.square(a.multiply(x, gain)), axes)), gain)
    peak = _peak(x, axes)
    unit = a.where(a.and_(a.compare("gt", peak, 0), a.compare("lt", peak, inf)), peak, 1)
    power = a.real("powf")
    return a.multiply(power(total(power(a.divide(a.absolute(x), unit), p), axes), 1 / p), unit)


def normalized(x: Tensor, axes: Sequence[int], p: int) -> Tensor:
    """Divides `x` by its norm, which may itself be too large for the type. Zeros stay zeros."""
    x = a.multiply(x, _gain(x, axes))
    length = a.sqrt(total(a.square(x), axes)) if p == 2 else norm(x, axes, p)
    return a.where(a.compare("eq", length, 0), 0, a.divide(x, length))


def unit_for_squares(x: Tensor, axes: Sequence[int]) -> Tensor:
    """Picks 1 or, where sums of squares could overflow, a power of two to divide `x` by."""
    gain = _gain(x, axes)
    return a.where(a.compare("lt", gain, 1), a.divide(1, gain), 1)


def _root_mean_square(amplified: Tensor, axes: Sequence[int], gain: Tensor) -> Tensor:
    return a.divide(a.sqrt(mean(a.square(amplified), axes)), gain)


def _peak(x: Tensor, axes: Sequence[int]) -> Tensor:
    return reduce("max", a.absolute(x), axes)


def _gain(x: Tensor, axes: Sequence[int]) -> Tensor:
    """Picks a power of two, so it rounds nothing, after which sums of squares stay in range.

    In `f32` it is 1 for a peak between 2^-32 and 2^48, and brings any other near that range.
    """
    step = 2.0 ** (np.finfo(x.dtype).maxexp // 16)
    peak = _peak(x, axes)
    raised = a.where(a.compare("lt", peak, step**-4), step**10, constant(1, x.dtype))
    return a.where(a.compare("gt", peak, step**6), step**-10, raised)
