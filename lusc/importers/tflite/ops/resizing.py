"""Resizing images. Where each row and column comes from is worked out at import."""

import numpy as np

from lus.arrays import Array
from lusc.arrays import arithmetic as a
from lusc.arrays.dtypes import INT64, require_room
from lusc.arrays.indexing import take
from lusc.arrays.layout import aligned
from lusc.arrays.quantization import INT32
from lusc.arrays.refusals import require
from lusc.arrays.tensor import Tensor, constant
from lusc.importers.tflite import fixed_point as fixed
from lusc.importers.tflite.ops.geometry import require_images
from lusc.importers.tflite.quantized import nearest
from lusc.importers.tflite.registry import Edge, OpCall, rule

_BITS = 10
"""Of fraction, in a position in an image of integers."""


@rule("RESIZE_NEAREST_NEIGHBOR")
def resize_to_nearest(op: OpCall, x: Edge, size: Edge) -> Tensor:
    result = x.value
    for axis, count in _new_sizes(x, size):
        offset = np.float32(0.5 * op.options["half_pixel_centers"])
        places = (np.arange(count, dtype=np.float32) + offset) * _ratio(op, x.shape[axis], count)
        sources = nearest(places) if op.options["align_corners"] else np.floor(places)
        result = _taken(result, sources, axis)
    return result


@rule("RESIZE_BILINEAR")
def resize_linearly(op: OpCall, x: Edge, size: Edge) -> Tensor:
    op.require_one_type("float32 int8 int16", x)
    is_float = x.type == "float32"
    result = x.value if is_float else a.astype(x.value, INT32 if x.type == "int8" else INT64)
    unit = 1 if is_float else 2**_BITS
    for axis, count in _new_sizes(x, size):
        places = (_float_places if is_float else _fixed_places)(op, x.shape[axis], count)
        lower = np.maximum(places // unit, 0)
        weights = aligned(constant(places - lower * unit, result.dtype), axis, 4)
        near = a.multiply(_taken(result, lower, axis), a.subtract(unit, weights))
        result = a.add(near, a.multiply(_taken(result, -(-places // unit), axis), weights))
    return result if is_float else a.astype(fixed.halved(result, 2 * _BITS), x.value.dtype)


def _new_sizes(x: Edge, size: Edge) -> list[tuple[int, int]]:
    """Pairs the axes of height and width with their new sizes."""
    require_images(x)
    sizes = size.value.ints("size")
    require(len(sizes) == 2 and min(sizes) > 0, f"its size is {sizes}")
    require_room([x.shape[0], *sizes, x.shape[3]], INT64)
    return list(enumerate(sizes, 1))


def _spans(op: OpCall, old: int, new: int) -> tuple[int, int]:
    """Returns the lengths that are to match."""
    return (old - 1, new - 1) if op.options["align_corners"] and new > 1 else (old, new)


def _ratio(op: OpCall, old: int, new: int) -> np.float32:
    old, new = _spans(op, old, new)
    return np.float32(old / new)


def _float_places(op: OpCall, old: int, new: int) -> Array:
    offset = np.float32(0.5 * op.options["half_pixel_centers"])
    return (np.arange(new, dtype=np.float32) + offset) * _ratio(op, old, new) - offset


def _fixed_places(op: OpCall, old: int, new: int) -> Array:
    old_span, new_span = _spans(op, old, new)
    step = ((old_span << _BITS) + new_span // 2) // new_span
    offset = step // 2 - 2 ** (_BITS - 1) if op.options["half_pixel_centers"] else 0
    return np.arange(new) * step + offset


def _taken(x: Tensor, sources: Array, axis: int) -> Tensor:
    return take(x, np.clip(sources, 0, x.shape[axis] - 1).astype(INT64), axis)
