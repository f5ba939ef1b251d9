"""Finds the 8-bit integers and scales, or the 16-bit floats, that some `f32` weights stand for."""

from collections.abc import Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lus.base.multiples import ceil_div
from lusc.codegen.ir.values import F32, I8, I32, DType, Value, View, row_major

_FEWEST = 32
"""Fewer weights would save less than the code that widens them takes."""
_FEWEST_A_SCALE = 3
_SAMPLE = 16
_ROUNDING = 2.0**-22
"""How far two roundings of `f32` can move the ratio of two weights."""

Array = NDArray[Any]


class NarrowWeights(NamedTuple):
    """`(stored - zero_points) * scales`, as views over an op's loops. Either may be left out."""

    stored: View
    scales: View | None = None
    zero_points: View | None = None


def narrow_weights(view: View, reduced: Sequence[int]) -> NarrowWeights | None:
    """The narrow form of a widened constant, as a sum over the loops `reduced` reads it."""
    source = view.base.widened_from
    if source is None or view.dtype != F32 or not view.is_static:
        return None
    if view.footprint < _FEWEST or not view.is_injective:
        return None
    moving = [loop for loop, stride in enumerate(view.strides) if stride]
    channels = [loop for loop in moving if loop not in reduced]
    if source != I8:
        order = [*channels, *(loop for loop in moving if loop in reduced)]
        values = view.take_axes(order).array()
        with np.errstate(over="ignore"):
            halves = values.astype(source)
        is_exact = np.isfinite(values).all() and np.array_equal(halves.astype(F32), values)
        return NarrowWeights(_spread(halves, source, order, view)) if is_exact else None
    groupings = dict.fromkeys([(), tuple(channels), *((loop,) for loop in moving)])
    return next(filter(None, (_in_steps(view, rows, moving) for rows in groupings)), None)


def _in_steps(view: View, rows: Sequence[int], moving: Sequence[int]) -> NarrowWeights | None:
    """The weights as integers, with a scale and a zero point for each turn of the loops `rows`."""
    order = [*rows, *(loop for loop in moving if loop not in rows)]
    count = prod(view.shape[loop] for loop in rows)
    values = view.take_axes(order).array().reshape(count, -1).astype(np.float64)
    if values.shape[1] < _FEWEST_A_SCALE or not np.isfinite(values).all():
        return None
    if (scales := _scales(values)) is None:
        return None
    steps = np.rint(values / scales[:, None])
    low = steps.min(1)
    high = steps.max(1)
    if (high - low).max() > 255:
        return None
    zero_points = np.maximum(-128 - low, 0) - np.maximum(high - 127, 0)
    return NarrowWeights(
        _spread(steps + zero_points[:, None], I8, order, view),
        None if np.all(scales == 1) else _spread(scales, F32, rows, view),
        _spread(zero_points, I32, rows, view) if zero_points.any() else None,
    )


def _scales(values: Array) -> Array | None:
    """For each row, the largest number that goes into all its elements, 255 times at most."""
    largest = abs(values).max(1)
    scales = np.where(largest == 0, 1.0, 0.0)
    ratios = values / np.where(largest == 0, 1, largest)[:, None]
    sample = ratios[:, :: ceil_div(ratios.shape[1], _SAMPLE)]
    for steps in range(1, 256):
        rows = np.flatnonzero(scales == 0)
        rows = rows[_are_whole(sample[rows] * steps)]
        rows = rows[_are_whole(ratios[rows] * steps)]
        scales[rows] = largest[rows] / steps
    return scales if scales.min() >= np.finfo(F32).tiny else None


def _are_whole(rows: Array) -> Array:
    return np.all(abs(rows - np.rint(rows)) <= _ROUNDING * abs(rows), axis=1)


def _spread(values: Array, dtype: DType, loops: Sequence[int], like: View) -> View:
    """A constant whose axes are some loops of a view, as a view over all of them."""
    strides = dict(zip(loops, row_major([like.shape[loop] for loop in loops]), strict=True))
    spread = tuple(strides.get(loop, 0) for loop in range(len(like.shape)))
    return View(Value.of(values, dtype), like.shape, spread)
