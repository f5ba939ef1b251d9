"""Ops that move elements to places known ahead of time."""

from collections.abc import Sequence
from math import prod

import numpy as np
from xdsl.dialects.builtin import ComplexType
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineDimExpr

from lus.base.types import element_of, is_tensor, shape_of, tensor
from lus.builder import Builder, Values
from lusc.importers.stablehlo.rules.base import Rule, Site, filled, uniform

_LONGEST_STORED_IOTA = 64


def reshape(b: Builder, x: SSAValue, shape: Sequence[int]) -> SSAValue:
    """To a scalar, for the shape `()`."""
    while isinstance(op := x.owner, Operation) and op.name.endswith(
        ("expand_shape", "collapse_shape")
    ):
        x = op.operands[0]
    if not is_tensor(x.type):
        return filled(b, x, shape) if shape else x
    return b.reshape(x, shape) if shape else b.extract(x, [0] * len(shape_of(x.type)))


def broadcast(b: Builder, x: SSAValue, shape: Sequence[int], axes: Sequence[int]) -> SSAValue:
    if shape and (element := uniform(x)) is not None:
        return b.constant(element, tensor(shape, element_of(x.type)))
    if prod(shape) == prod(shape_of(x.type)) and list(axes) == sorted(axes):
        return reshape(b, x, shape)
    return b.broadcast(x, shape, axes)


def reverse(b: Builder, x: SSAValue, axes: Sequence[int]) -> SSAValue:
    shape = shape_of(x.type)
    axes = [axis for axis in axes if shape[axis] > 1]
    indexing = [
        AffineDimExpr(axis) * -1 + (size - 1) if axis in axes else axis
        for axis, size in enumerate(shape)
    ]
    return b.rearrange(x, shape, indexing) if axes else x


def pad(
    b: Builder,
    x: SSAValue,
    fill: SSAValue,
    low: Sequence[int],
    high: Sequence[int],
    interior: Sequence[int],
) -> SSAValue:
    """Negative padding crops, and can eat into the padding of the other side."""
    shape = shape_of(x.type)
    spaced = [size + max(size - 1, 0) * gap for size, gap in zip(shape, interior, strict=True)]
    result = [sum(sizes) for sizes in zip(low, spaced, high, strict=True)]
    if any(
        size + min(0, lo) + min(0, hi) <= 0 for lo, size, hi in zip(low, spaced, high, strict=True)
    ):
        return filled(b, fill, result)
    if tuple(spaced) != shape:
        strides = [gap + 1 for gap in interior]
        x = b.insert_slice(x, filled(b, fill, spaced), [0] * len(shape), strides=strides)
    return b.pad(x, low, high, fill)


def _iota(b: Builder, site: Site) -> SSAValue:
    axis = site["iota_dimension"]
    size = site.shape[axis]
    element = element_of(site.type)
    if size > _LONGEST_STORED_IOTA and not isinstance(element, ComplexType):
        return b.iota(site.shape, axis, element)
    return broadcast(b, b.constant(np.arange(size), tensor([size], element)), site.shape, [axis])


def _pad(b: Builder, site: Site, x: SSAValue, fill: SSAValue) -> SSAValue:
    sides = site["edge_padding_low"], site["edge_padding_high"], site["interior_padding"]
    return pad(b, x, fill, *sides)


def _slice(b: Builder, site: Site, x: SSAValue) -> SSAValue:
    if x.type == site.type:
        return x
    return b.slice(x, site["start_indices"], site.shape, site["strides"])


def _concatenate(b: Builder, site: Site, *parts: SSAValue) -> SSAValue:
    kept = [part for part in parts if 0 not in shape_of(part.type)]
    return kept[0] if len(kept) == 1 else b.concat(kept, site["dimension"])


def _dimension_size(b: Builder, site: Site, x: SSAValue) -> SSAValue:
    return b.constant(shape_of(x.type)[site["dimension"]], site.type)


def _unchanged(_b: Builder, _site: Site, *operands: SSAValue) -> Values:
    return operands


_HINTS = (
    *("optimization_barrier", "sdy.sharding_constraint", "sdy.reshard"),
    *(
        "@Sharding",
        "@LayoutConstraint",
        "@annotate_device_placement",
        "@xla.sdy.FuncResultSharding",
    ),
)
"""These say how to schedule or place a value."""

RULES: dict[str, Rule] = {
    **dict.fromkeys(_HINTS, _unchanged),
    "@AllocateBuffer": lambda b, site: [b.zero(type) for type in site.types],
    "broadcast_in_dim": lambda b, site, x: broadcast(
        b, x, site.shape, site["broadcast_dimensions"]
    ),
    "concatenate": _concatenate,
    "get_dimension_size": _dimension_size,
    "iota": _iota,
    "pad": _pad,
    "reshape": lambda b, site, x: reshape(b, x, site.shape),
    "reverse": lambda b, site, x: reverse(b, x, site["dimensions"]),
    "slice": _slice,
    "transpose": lambda b, site, x: b.transpose(x, site["permutation"]),
}
