"""Making, indexing and reshaping tensors."""

from collections.abc import Sequence
from math import prod
from typing import Any

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    ArrayAttr,
)
from xdsl.ir import Attribute, SSAValue

from lus.base.types import element_of, index, is_tensor, shape_of, tensor
from lus.builder.core import Core, Properties, Values
from lus.upstream.attributes import SEGMENTS, integer, integers, segments


class TensorOps(Core):
    """The part of the builder that makes ops of the tensor dialect."""

    def splat(self, x: SSAValue, shape: Sequence[int]) -> SSAValue:
        return self.value("tensor.splat", [x], tensor(shape, x.type))

    def from_elements(self, elements: Values, shape: Sequence[int] | None = None) -> SSAValue:
        type = tensor([len(elements)] if shape is None else shape, elements[0].type)
        return self.value("tensor.from_elements", elements, type)

    def extract(self, x: SSAValue, indices: Sequence[int | SSAValue] = ()) -> SSAValue:
        return self.value("tensor.extract", [x, *self._indices(indices)], element_of(x.type))

    def insert(self, x: SSAValue, into: SSAValue, indices: Sequence[int | SSAValue]) -> SSAValue:
        return self.value("tensor.insert", [x, into, *self._indices(indices)], into.type)

    def _indices(self, indices: Sequence[int | SSAValue]) -> Values:
        return [at if isinstance(at, SSAValue) else self.index(at) for at in indices]

    def reshape(self, x: SSAValue, shape: Sequence[int]) -> SSAValue:
        """Reshapes as `numpy.reshape` does, by way of one flat axis."""
        old = shape_of(x.type)
        type = tensor(shape, element_of(x.type))
        if x.type == type:
            return x
        if prod(old) != prod(shape):
            raise ValueError(f"{x.type} cannot be reshaped to {type}")
        if not is_tensor(x.type):
            return self.splat(x, shape)
        if len(old) > 1 or not shape:
            flat = tensor([prod(old)] if shape else [], element_of(type))
            groups = _one_group(len(old) if shape else 0)
            x = self.value("tensor.collapse_shape", [x], flat, reassociation=groups)
        if x.type == type:
            return x
        groups = _one_group(len(shape) if old else 0)
        sizes = integers(shape)
        return self.value(
            "tensor.expand_shape", [x], type, reassociation=groups, static_output_shape=sizes
        )

    def slice(
        self,
        x: SSAValue,
        offsets: Sequence[int | SSAValue],
        sizes: Sequence[int],
        strides: Sequence[int] | None = None,
        shape: Sequence[int] | None = None,
    ) -> SSAValue:
        """Extracts a slice. Its `shape` is `sizes`, or `sizes` without some of its ones."""
        type = tensor(sizes if shape is None else shape, element_of(x.type))
        if 0 in sizes:  # MLIR wants even an empty slice to start at an element.
            return self.empty(type)
        dynamic, properties = _slice_properties(1, offsets, sizes, strides)
        return self.value("tensor.extract_slice", [x, *dynamic], type, **properties)

    def insert_slice(
        self,
        x: SSAValue,
        into: SSAValue,
        offsets: Sequence[int | SSAValue],
        sizes: Sequence[int] | None = None,
        strides: Sequence[int] | None = None,
    ) -> SSAValue:
        sizes = shape_of(x.type) if sizes is None else sizes
        if 0 in sizes:
            return into
        dynamic, properties = _slice_properties(2, offsets, sizes, strides)
        return self.value("tensor.insert_slice", [x, into, *dynamic], into.type, **properties)

    def concat(self, parts: Values, axis: int = 0) -> SSAValue:
        shape = list(shape_of(parts[0].type))
        shape[axis] = sum(shape_of(part.type)[axis] for part in parts)
        type = tensor(shape, element_of(parts[0].type))
        return self.value("tensor.concat", parts, type, dim=integer(axis % len(shape)))

    def pad(self, x: SSAValue, low: Sequence[int], high: Sequence[int], fill: Any = 0) -> SSAValue:
        """Pads each axis with a number or a scalar value. Negative padding crops."""
        element = element_of(x.type)
        if min((*low, *high), default=0) < 0:
            front, back = ([max(-n, 0) for n in side] for side in (low, high))
            kept = [n - a - b for n, a, b in zip(shape_of(x.type), front, back, strict=True)]
            x = self.slice(x, front, kept)
            low, high = ([max(n, 0) for n in side] for side in (low, high))
        if not any((*low, *high)):
            return x
        scalar = fill if isinstance(fill, SSAValue) else self.constant(fill, element)
        shape = [sum(parts) for parts in zip(low, shape_of(x.type), high, strict=True)]
        properties = {
            SEGMENTS: segments(1, 0, 0),
            "static_low": integers(low),
            "static_high": integers(high),
        }
        region = self.region([index] * len(shape), lambda *_: scalar, "tensor.yield")
        return self.op("tensor.pad", [x], [tensor(shape, element)], properties, [region]).results[0]


def _one_group(rank: int) -> Attribute:
    return ArrayAttr([ArrayAttr(map(integer, range(rank)))] if rank else [])


def _slice_properties(
    tensors: int,
    offsets: Sequence[int | SSAValue],
    sizes: Sequence[int],
    strides: Sequence[int] | None,
) -> tuple[Values, Properties]:
    """Splits a slice's bounds into its dynamic offsets and its properties."""
    dynamic = [offset for offset in offsets if isinstance(offset, SSAValue)]
    static = (DYNAMIC_INDEX if isinstance(offset, SSAValue) else offset for offset in offsets)
    return dynamic, {
        SEGMENTS: segments(*[1] * tensors, len(dynamic), 0, 0),
        "static_offsets": integers(static),
        "static_sizes": integers(sizes),
        "static_strides": integers([1] * len(sizes) if strides is None else strides),
    }
