"""Ops that move elements to places known ahead of time."""

from collections.abc import Callable, Sequence

import numpy as np
from xdsl.dialects.builtin import ComplexType
from xdsl.ir import SSAValue

from lus.base.types import element_of, is_tensor, shape_of, tensor
from lus.builder import Builder, Values
from lusc.arrays import layout
from lusc.arrays.dtypes import element_for
from lusc.arrays.far_ends import counted_from_end
from lusc.arrays.tensor import Emitter, Tensor, constant
from lusc.importers.stablehlo.rules.base import Rule, Site, known
from lusc.transforms.matching import uniform

_LONGEST_STORED_IOTA = 64


def moved(b: Builder, move: Callable[..., Tensor], *values: SSAValue) -> SSAValue:
    """Applies a function of `lusc.arrays` to values. A result of rank 0 is a scalar."""
    emitter = Emitter(b)
    result = move(*(_as_tensor(emitter, value) for value in values))
    if result.shape:
        return emitter.value(result)
    if result.stored is None:
        return b.constant(result.array, element_for(result.dtype))
    x = result.stored
    return b.extract(x, [0] * len(shape_of(x.type))) if is_tensor(x.type) else x


def _as_tensor(emitter: Emitter, value: SSAValue) -> Tensor:
    """Wraps a value. Only a scalar counts as known, so that weights stay as the model has them."""
    number = None if is_tensor(value.type) else known(value)
    return emitter.wrap(value) if number is None else constant(number)


def reshape(b: Builder, x: SSAValue, shape: Sequence[int]) -> SSAValue:
    """Reshapes a tensor or a scalar. The shape `()` gives a scalar."""
    return moved(b, lambda x: layout.reshape(x, shape), x)


def broadcast(b: Builder, x: SSAValue, shape: Sequence[int], axes: Sequence[int]) -> SSAValue:
    """Repeats `x` to fill a shape, in which `axes` says where each of its own goes."""
    if shape and (number := uniform(x)) is not None:
        return b.constant(number, tensor(shape, element_of(x.type)))
    if shape and not is_tensor(x.type):
        return b.splat(x, shape)
    return moved(b, lambda x: layout.broadcast_along(x, shape, axes), x)


def reverse(b: Builder, x: SSAValue, axes: Sequence[int]) -> SSAValue:
    """Reverses the order of the elements along some axes."""
    ranges = [range(n)[:: -1 if axis in axes else 1] for axis, n in enumerate(shape_of(x.type))]
    return moved(b, lambda x: layout.section(x, ranges), x)


def pad(
    b: Builder,
    x: SSAValue,
    fill: SSAValue,
    low: Sequence[int],
    high: Sequence[int],
    interior: Sequence[int],
) -> SSAValue:
    """Puts `fill` between the elements, and then around them. Negative padding crops."""
    widths = list(zip(low, high, strict=True))
    return moved(
        b, lambda x, fill: layout.pad(layout.spaced(x, interior, fill), widths, fill), x, fill
    )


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
    bounds = zip(site["start_indices"], site["limit_indices"], site["strides"], strict=True)
    ranges = [range(*axis) for axis in bounds]
    # All bounds count from the front here. One in the latter half was most likely negative.
    pairs = enumerate(zip(ranges, shape_of(x.type), strict=True))
    from_end = [axis for axis, (kept, size) in pairs if 2 * kept.start > size]
    return moved(b, lambda x: counted_from_end(layout.section(x, ranges), x, from_end), x)


def _concatenate(b: Builder, site: Site, *parts: SSAValue) -> SSAValue:
    return moved(b, lambda *parts: layout.concat(parts, site["dimension"]), *parts)


def _transpose(b: Builder, site: Site, x: SSAValue) -> SSAValue:
    return moved(b, lambda x: layout.transpose(x, site["permutation"]), x)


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
    "transpose": _transpose,
}
