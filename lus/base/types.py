"""Questions about the types that streams carry. A scalar has the shape `()`."""

from collections.abc import Iterable
from math import prod

from xdsl.dialects.builtin import (
    ComplexType,
    IndexType,
    NoneAttr,
    TensorType,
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

index = IndexType()
c64 = ComplexType(f32)
c128 = ComplexType(f64)

INTEGERS: dict[Attribute, int] = {i1: 1, i8: 1, i16: 2, i32: 4, i64: 8, index: 8}
FLOATS: dict[Attribute, int] = {f16: 2, bf16: 2, f32: 4, f64: 8}
COMPLEX: dict[Attribute, int] = {c64: 8, c128: 16}
ELEMENT_BYTES = INTEGERS | FLOATS | COMPLEX
"""The element types that `run` and `compile` cover."""


def is_tensor(type: Attribute) -> bool:
    return isinstance(type, TensorType)


def shape_of(type: Attribute) -> tuple[int, ...]:
    return type.get_shape() if isinstance(type, TensorType) else ()


def element_of(type: Attribute) -> Attribute:
    return type.element_type if isinstance(type, TensorType) else type


def tensor(shape: Iterable[int], element: Attribute) -> TensorType:
    return TensorType(element, [int(size) for size in shape])


def with_element(type: Attribute, element: Attribute) -> Attribute:
    """Returns a type of the same shape over another element."""
    return tensor(shape_of(type), element) if is_tensor(type) else element


def has_encoding(type: Attribute) -> bool:
    return isinstance(type, TensorType) and not isinstance(type.encoding, NoneAttr)


def is_data(type: Attribute) -> bool:
    """Whether `run` and `compile` cover this type."""
    if has_encoding(type):
        return False
    return element_of(type) in ELEMENT_BYTES and all(size >= 0 for size in shape_of(type))


def byte_size(type: Attribute) -> int:
    return prod(shape_of(type)) * ELEMENT_BYTES[element_of(type)]
