"""Resampling to a size that is known at import: one axis at a time, by a table of taps."""

from collections.abc import Callable, Sequence
from math import ceil, floor
from typing import Literal, NamedTuple

import numpy as np

from lus.arrays import Array
from lusc.arrays import arithmetic as a
from lusc.arrays.algebra import total
from lusc.arrays.dtypes import FLOAT, INT64, require_room
from lusc.arrays.indexing import take
from lusc.arrays.layout import axes_of, replaced, reshape, squeeze
from lusc.arrays.refusals import Unsupported, require
from lusc.arrays.tensor import Tensor, constant
from lusc.importers.onnx.registry import Flag, Node, rule


class Stretch(NamedTuple):
    old: int
    new: int
    scale: float


def _half_pixel(at: Array, s: Stretch) -> Array:
    return (at + 0.5) / s.scale - 0.5


# From an index of the output to a place in the input.
_PLACES: dict[str, Callable[[Array, Stretch], Array]] = {
    "half_pixel": _half_pixel,
    "half_pixel_symmetric": lambda at, s: _half_pixel(at, s) + (s.old - s.new / s.scale) / 2,
    "pytorch_half_pixel": lambda at, s: _half_pixel(at, s) if s.new > 1 else at,
    "tf_half_pixel_for_nn": lambda at, s: (at + 0.5) / s.scale,
    "align_corners": lambda at, s: at * (s.old - 1) / max(s.new - 1, 1),
    "asymmetric": lambda at, s: at / s.scale,
}
_NEAREST: dict[str, Callable[[Array], Array]] = {
    "round_prefer_floor": lambda at: np.ceil(at - 0.5),
    "round_prefer_ceil": lambda at: np.floor(at + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}


# `roi` and `extrapolation_value` bear only on tf_crop_and_resize, which is refused.
@rule("Resize", "Upsample", widens=True)
def resize(
    x: Tensor,
    *operands: Tensor | None,
    node: Node,
    antialias: Flag = 0,
    axes: Sequence[int] = (),
    coordinate_transformation_mode: str = "half_pixel",
    cubic_coeff_a: float = -0.75,
    exclude_outside: Flag = 0,
    extrapolation_value: float = 0.0,
    keep_aspect_ratio_policy: Literal["stretch", "not_larger", "not_smaller"] = "stretch",
    mode: Literal["nearest", "linear", "cubic"] = "nearest",
    nearest_mode: Literal[
        "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"
    ] = "round_prefer_floor",
) -> Tensor:
    is_old = node.opset < 11
    scales, sizes, *_ = (*operands[0 if is_old else 1 :], None, None)
    convention = "asymmetric" if is_old else coordinate_transformation_mode
    if convention not in _PLACES:
        raise Unsupported(f"`coordinate_transformation_mode` = {convention!r} is not supported")
    if mode != "nearest" and x.kind != "f":
        raise Unsupported("it interpolates integers")
    axes = axes_of(axes or range(x.rank), x.rank)
    stretches = _stretches([x.shape[n] for n in axes], scales, sizes, keep_aspect_ratio_policy)
    if all(stretch.new == stretch.old for stretch in stretches):
        return x  # As in ONNX Runtime and PyTorch, whatever the scales.
    for axis, stretch in zip(axes, stretches, strict=True):
        if stretch.scale == 1:
            continue
        require_room([stretch.new], INT64)
        places = _PLACES[convention](np.arange(stretch.new, dtype=FLOAT), stretch)
        if mode == "nearest":
            rounding = ("ceil" if stretch.scale < 1 else "floor") if is_old else nearest_mode
            x = _nearest(x, axis, _NEAREST[rounding](places).astype(INT64).clip(0, stretch.old - 1))
        else:
            squeezed = min(stretch.scale, 1) if antialias else 1
            cubic = cubic_coeff_a if mode == "cubic" else None
            x = _filtered(x, axis, *_taps(places, stretch.old, squeezed, cubic, exclude_outside))
    return x


def _stretches(
    old: Sequence[int], scales: Tensor | None, sizes: Tensor | None, policy: str
) -> list[Stretch]:
    if sizes is None or sizes.size == 0:
        require(scales, "it has neither scales nor sizes")
        factors = scales.known("scales") if scales else ()
        return [Stretch(n, floor(f * n), float(f)) for n, f in zip(old, factors, strict=True)]
    exact = [Stretch(n, new, new / n) for n, new in zip(old, sizes.ints("sizes"), strict=True)]
    if policy == "stretch":
        return exact
    scale = (min if policy == "not_larger" else max)(stretch.scale for stretch in exact)
    return [Stretch(n, floor(scale * n + 0.5), scale) for n in old]


def _nearest(x: Tensor, axis: int, indices: Array) -> Tensor:
    """A whole number of copies of each element is a broadcast."""
    size = x.shape[axis]
    if not np.array_equal(indices, np.repeat(np.arange(size), indices.size // size)):
        return take(x, indices, axis)
    return reshape(take(x, indices.reshape(size, -1), axis), replaced(x.shape, axis, indices.size))


def _taps(
    places: Array, size: int, squeezed: float, cubic: float | None, inside_only: int
) -> tuple[Array, Array]:
    """Gives for each place the indices that it reads, and their weights."""
    radius = ceil((1 if cubic is None else 2) / squeezed)
    indices = np.floor(places).astype(INT64)[:, None] + np.arange(1 - radius, radius + 1)
    d = np.abs(indices - places[:, None]) * squeezed
    if cubic is None:
        weights = np.maximum(1 - d, 0)
    else:
        near = ((cubic + 2) * d - cubic - 3) * d * d + 1
        far = (((d - 5) * d + 8) * d - 4) * cubic
        weights = np.select([d <= 1, d < 2], [near, far])
    if inside_only:
        weights *= (indices >= 0) & (indices < size)
    return indices.clip(0, size - 1), weights / weights.sum(1, keepdims=True)


def _filtered(x: Tensor, axis: int, indices: Array, weights: Array) -> Tensor:
    spread = reshape(constant(weights, x.dtype), [*weights.shape, *[1] * (x.rank - axis - 1)])
    return squeeze(total(a.multiply(take(x, indices, axis), spread), [axis + 1]), axis + 1)
