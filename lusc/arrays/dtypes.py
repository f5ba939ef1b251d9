"""NumPy's element types, and the lus types that carry them."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
from xdsl.ir import Attribute

from lus.arrays import Array, element_type
from lus.base import limits
from lus.base.types import tensor
from lusc.arrays.refusals import TooLarge, Unsupported

DType = np.dtype[Any]
Shape = tuple[int, ...]

BOOL = np.dtype(np.bool_)
INT64 = np.dtype(np.int64)
FLOAT = np.dtype(np.float32)


def element_for(dtype: DType) -> Attribute:
    """Returns a dtype's lus type. Unsigned integers are carried as signless ones of their width."""
    try:
        return element_type(f"i{dtype.itemsize}" if dtype.kind == "u" else dtype)
    except KeyError:
        name = "string" if dtype.kind == "O" else dtype.name
        raise Unsupported(f"tensors of {name} are not supported") from None


def is_half(dtype: DType | None) -> bool:
    """Tells the floats of 16 bits."""
    return dtype is not None and dtype.type.__name__ in ("float16", "bfloat16")


def is_packed(dtype: DType) -> bool:
    """Tells the small numbers that lus has no type for, such as int4 and float8."""
    return dtype.kind in "Vf" and dtype.itemsize == 1


def type_for(shape: Sequence[int], dtype: DType) -> Attribute:
    """Returns a tensor type, even at rank 0."""
    return tensor(shape, element_for(dtype))


def as_signed(array: Array) -> Array:
    """Returns the same bits in a type that lus has."""
    return array.view(f"i{array.itemsize}") if array.dtype.kind == "u" else array


def require_room(shape: Sequence[int], dtype: DType) -> None:
    """Refuses a tensor that is too large, before anything allocates it."""
    if prod(shape) * dtype.itemsize > limits.MEMORY_BYTES:
        raise TooLarge(f"a tensor of shape {list(shape)} is larger than 2 GiB")
