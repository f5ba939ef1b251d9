"""Numbers as bits and as attributes, exactly, and without NumPy.

A dense attribute whose elements are all alike holds just one, whatever its shape. So never
read one with xDSL's `get_values`: use `lus.arrays.to_array`.
"""

import math
import struct
from typing import Any, cast

from xdsl.dialects.builtin import (
    AnyFloat,
    ArrayAttr,
    BytesAttr,
    ComplexType,
    DenseIntOrFPElementsAttr,
    FloatAttr,
    FloatData,
    IndexType,
    IntegerAttr,
    IntegerType,
    Signedness,
    TensorType,
)
from xdsl.ir import Attribute

_FRACTION_BITS = {"f16": 10, "bf16": 7, "f32": 23}
"""Of the types whose NaN payloads the processor or `struct` would change."""
_DOUBLE_FRACTION_BITS = 52


def width_of(element: Attribute) -> int:
    """Counts the bits of an integer, index or float."""
    return 64 if isinstance(element, IndexType) else cast(IntegerType, element).bitwidth


def size_of(element: Attribute) -> int:
    """Counts the bytes that a dense attribute spends on an element."""
    return cast(IntegerType, element).compile_time_size


def is_unsigned(element: Attribute) -> bool:
    return isinstance(element, IntegerType) and element.signedness.data is Signedness.UNSIGNED


def float_from_bits(bits: int, type: AnyFloat) -> float:
    """Reads a float from its bits. A NaN keeps its sign and payload."""
    (value,) = type.unpack(bits.to_bytes(type.compile_time_size, "little"), 1)
    fraction = _FRACTION_BITS.get(type.name)
    if fraction is None or not math.isnan(value):
        return value
    sign = bits >> (type.bitwidth - 1)
    payload = bits % 2**fraction
    double = sign << 63 | 0x7FF << 52 | payload << (_DOUBLE_FRACTION_BITS - fraction)
    return struct.unpack("<d", double.to_bytes(8, "little"))[0]


def float_to_bits(value: float, type: AnyFloat) -> int:
    """Returns a float's bits, rounded to nearest, ties to even, and on overflow to infinity."""
    fraction = _FRACTION_BITS.get(type.name)
    if fraction is None or not math.isnan(value):
        return int.from_bytes(type.pack((type.round(value),)), "little")
    double = int.from_bytes(struct.pack("<d", value), "little")
    payload = double % 2**_DOUBLE_FRACTION_BITS >> (_DOUBLE_FRACTION_BITS - fraction)
    sign_bit = 2 ** (type.bitwidth - 1)
    return (double >> 63) * sign_bit | (sign_bit - 2**fraction) | (payload or 2 ** (fraction - 1))


def float_attr(value: float, type: AnyFloat) -> FloatAttr:
    if math.isnan(value):  # The constructor would round the payload away.
        return FloatAttr.new((FloatData(float_from_bits(float_to_bits(value, type), type)), type))
    return FloatAttr(value, type)


def wrapped(value: int, type: Attribute) -> int:
    """Reduces `value` modulo the type's width. As in xDSL, a true `i1` is -1."""
    modulus = 2 ** width_of(type)
    value %= modulus
    return value - modulus if 2 * value >= modulus and not is_unsigned(type) else value


def pack(value: Any, element: Attribute) -> bytes:
    """Returns the bytes of one element of a dense attribute."""
    if isinstance(element, ComplexType):
        return pack(value.real, element.element_type) + pack(value.imag, element.element_type)
    if isinstance(element, AnyFloat):
        return float_to_bits(float(value), element).to_bytes(size_of(element), "little")
    number = wrapped(int(value), element)
    return number.to_bytes(size_of(element), "little", signed=not is_unsigned(element))


def dense_attr(type: Attribute, data: bytes) -> DenseIntOrFPElementsAttr:
    """Makes a dense attribute from the bytes of every element, or of one that stands for all."""
    shaped = cast(TensorType[Any], type)
    size = size_of(shaped.element_type)
    if 0 in shaped.get_shape():
        data = b""
    elif data[:size] == data[-size:] and data.startswith(memoryview(data)[size:]):
        data = data[:size]
    return DenseIntOrFPElementsAttr(shaped, BytesAttr(data))


def number_attr(value: Any, type: Attribute) -> Attribute:
    """Makes the `value` of a constant of `type` that holds this number everywhere."""
    if isinstance(type, TensorType):
        return dense_attr(type, pack(value, type.element_type))
    if isinstance(type, ComplexType):
        return ArrayAttr(number_attr(part, type.element_type) for part in (value.real, value.imag))
    if isinstance(type, AnyFloat):
        return float_attr(float(value), type)
    return IntegerAttr(wrapped(int(value), type), cast(IntegerType, type))
