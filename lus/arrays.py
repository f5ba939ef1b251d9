"""Between attributes and NumPy arrays. `lusc check` never imports this module."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from xdsl.dialects.builtin import (
    AnyFloat,
    ArrayAttr,
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IntegerAttr,
    bf16,
    f16,
    f32,
    f64,
    i1,
    i8,
    i16,
    i32,
    i64,
)
from xdsl.ir import Attribute

from lus.base.types import c64, c128, element_of, index, is_tensor, shape_of
from lus.upstream import elements

Array = NDArray[Any]
"""A value of its type's dtype and shape; a scalar is 0-d, or a NumPy scalar."""

_NUMPY_NAMES: dict[Attribute, str] = {
    i1: "bool",
    i8: "int8",
    i16: "int16",
    i32: "int32",
    index: "int64",
    i64: "int64",
    f16: "float16",
    bf16: "bfloat16",
    f32: "float32",
    f64: "float64",
    c64: "complex64",
    c128: "complex128",
}
_ELEMENTS = {name: element for element, name in _NUMPY_NAMES.items() if element != index}


@cache
def dtype_named(name: str) -> np.dtype[Any]:
    """Returns one of NumPy's dtypes, or `bfloat16`."""
    if name != "bfloat16":
        return np.dtype(name)
    import ml_dtypes  # Slow to import, and most programs do without.

    return np.dtype(ml_dtypes.bfloat16)


def dtype_of(type: Attribute) -> np.dtype[Any]:
    """Returns the dtype of a scalar type or a tensor's elements. KeyError unless `is_data`."""
    return dtype_named(_NUMPY_NAMES[element_of(type)])


def element_type(dtype: DTypeLike) -> Attribute:
    """Returns the scalar type of a dtype in either byte order. KeyError if there is none."""
    return _element_type(np.dtype(dtype))


@cache
def _element_type(dtype: np.dtype[Any]) -> Attribute:
    return _ELEMENTS[dtype.name]


def to_array(attr: Attribute) -> Array:
    """Reads a constant's `value` as a read-only array, with no copy, even of a splat."""
    match attr:
        case DenseIntOrFPElementsAttr():
            flat = _from_bytes(attr.data.data, attr.type.element_type)
            shape = attr.get_shape()
            return np.broadcast_to(flat[0], shape) if flat.size == 1 else flat.reshape(shape)
        case IntegerAttr() | FloatAttr():
            return _from_bytes(elements.pack(attr.value.data, attr.type), attr.type).reshape(())
        case ArrayAttr(data=(FloatAttr() as real, FloatAttr() as imaginary)):
            data = to_array(real).tobytes() + to_array(imaginary).tobytes()
            return _from_bytes(data, c64 if real.type == f32 else c128).reshape(())
        case _:
            raise TypeError(f"{attr} holds no numbers")


def _from_bytes(data: bytes, element: Attribute) -> Array:
    if element != i1:
        return np.frombuffer(data, dtype_of(element))
    truths = np.frombuffer(data, np.int8) != 0
    truths.flags.writeable = False
    return truths


def to_attr(array: ArrayLike, type: Attribute) -> Attribute:
    """Makes the `value` of a constant of `type`. The array is cast and broadcast to it."""
    values = np.broadcast_to(np.asarray(array), shape_of(type))
    if values.size and not any(values.strides):
        values = values[(*(slice(1) for _ in values.shape), ...)]
    values = values.astype(dtype_of(type), copy=False)
    if is_tensor(type):
        stored = -values.astype(np.int8) if values.dtype == np.bool_ else values
        return elements.dense_attr(type, _bytes_of(stored))
    if isinstance(type, AnyFloat):
        bits = int.from_bytes(values.tobytes(), "little")
        return elements.float_attr(elements.float_from_bits(bits, type), type)
    return elements.number_attr(values.item(), type)


def _bytes_of(array: Array) -> bytes:
    """Gives an array's bytes, with no copy if it is all of the bytes that it was read from."""
    owner: object = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if isinstance(owner, bytes) and len(owner) == array.nbytes and array.flags.c_contiguous:
        return owner
    return array.tobytes()
