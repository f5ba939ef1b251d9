"""Constants, shapes, and the ops that rearrange a tensor."""

from collections.abc import Sequence
from math import ceil, prod
from typing import Any, Literal

import numpy as np

from lus.arrays import Array
from lus.base.multiples import ceil_div
from lusc.arrays import arithmetic as a
from lusc.arrays import layout
from lusc.arrays.distances import distance
from lusc.arrays.dtypes import FLOAT, INT64, is_half, require_room
from lusc.arrays.far_ends import counted_from_end
from lusc.arrays.indexing import read_block, take
from lusc.arrays.layout import axes_of, axis_of, broadcast, reshape, transpose
from lusc.arrays.refusals import require
from lusc.arrays.tensor import Tensor, constant, full
from lusc.importers.onnx.protos import dtype_for
from lusc.importers.onnx.registry import Flag, Node, Unsized, rule

Ints = Sequence[int]

_TO_THE_END = (2**31 - 1, 2**63 - 1)
"""ONNX Runtime slices up to these in either direction. The standard's backward slice is empty."""


def either(operand: Tensor | None, attribute: Ints | None, what: str) -> Ints | None:
    """A list that was an attribute in old opsets and is an input in new ones."""
    return attribute if operand is None else operand.ints(what)


@rule("Constant")
def constant_(
    *,
    value: Array | None = None,
    sparse_value: Array | None = None,
    value_float: float | None = None,
    value_floats: Sequence[float] | None = None,
    value_int: int | None = None,
    value_ints: Ints | None = None,
) -> Tensor:
    forms: list[tuple[Any, Any]] = [
        *((array, None) for array in (value, sparse_value)),
        *((numbers, FLOAT) for numbers in (value_float, value_floats)),
        *((numbers, INT64) for numbers in (value_int, value_ints)),
    ]
    given = [constant(*form) for form in forms if form[0] is not None]
    require(len(given) == 1, "it must have one value")
    return given[0]


@rule("ConstantOfShape")
def constant_of_shape(shape: Tensor, *, value: Array | None = None) -> Tensor:
    fill = np.zeros((), FLOAT) if value is None else value.reshape(())
    return full(shape.ints("shape"), fill, fill.dtype)


@rule("Range")
def range_(start: Tensor, limit: Tensor, delta: Tensor, *, stash_type: Literal[1] = 1) -> Tensor:
    if (length := distance(start, limit)) is not None:
        offsets = range_(constant(0, start.dtype), constant(length, start.dtype), delta)
        return a.add(offsets, reshape(start, ()))
    dtype = FLOAT if is_half(start.dtype) else start.dtype
    first = start.item("start")
    last = limit.item("limit")
    step = delta.item("delta")
    require(step, "its step is zero")
    count = max(ceil((last - first) / step) if start.kind == "f" else -((first - last) // step), 0)
    offsets = a.scaled(a.astype(a.counting(count), dtype), step)
    return a.astype(a.add(offsets, first) if first else offsets, start.dtype)


@rule("EyeLike")
def eye_like(x: Tensor, *, dtype: int | None = None, k: int = 0) -> Tensor:
    require(x.rank == 2, "its input is no matrix")
    is_one = a.compare("eq", a.add(a.iota(x.shape, 0), k), a.iota(x.shape, 1))
    return a.astype(is_one, x.dtype if dtype is None else dtype_for(dtype))


@rule("Shape")
def shape_(x: Tensor | Unsized, *, start: int = 0, end: int | None = None) -> Tensor:
    sizes = x.shape if isinstance(x, Unsized) else constant(x.shape, INT64)
    return layout.along(sizes, 0, slice(start, end))


@rule("Size")
def size(x: Tensor) -> Tensor:
    return constant(x.size, INT64)


@rule("Reshape")
def reshape_(x: Tensor, shape: Tensor, *, allowzero: Flag = 0) -> Tensor:
    sizes = [n if n or allowzero else x.shape[axis] for axis, n in enumerate(shape.ints("shape"))]
    rest = prod(n for n in sizes if n != -1)
    if sizes.count(-1) == 1 and rest > 0 and x.size % rest == 0:
        sizes[sizes.index(-1)] = x.size // rest
    return reshape(x, sizes)


@rule("Flatten")
def flatten(x: Tensor, *, axis: int = 1) -> Tensor:
    require(abs(axis) <= x.rank, f"there is no axis {axis} at rank {x.rank}")
    return reshape(x, [prod(x.shape[:axis]), prod(x.shape[axis:])])


@rule("Squeeze")
def squeeze(x: Tensor, listed: Tensor | None = None, *, axes: Ints | None = None) -> Tensor:
    ones = [axis for axis, size in enumerate(x.shape) if size == 1]
    return layout.squeeze(x, *(either(listed, axes, "axes") or ones))


@rule("Unsqueeze")
def unsqueeze(x: Tensor, listed: Tensor | None = None, *, axes: Ints | None = None) -> Tensor:
    return layout.unsqueeze(x, *(either(listed, axes, "axes") or ()))


@rule("Transpose")
def transpose_(x: Tensor, *, perm: Ints | None = None) -> Tensor:
    return transpose(x, perm or range(x.rank)[::-1])


@rule("Expand")
def expand(x: Tensor, shape: Tensor) -> Tensor:
    return broadcast(x, a.common_shape(x.shape, shape.ints("shape")))


@rule("Tile")
def tile(x: Tensor, repeats: Tensor) -> Tensor:
    pairs = list(zip(repeats.ints("repeats"), x.shape, strict=True))
    spaced = reshape(x, [n for _, size in pairs for n in (1, size)])
    copies = broadcast(spaced, [n for pair in pairs for n in pair])
    return reshape(copies, [count * size for count, size in pairs])


@rule("Concat")
def concat(*parts: Tensor, axis: int) -> Tensor:
    return layout.concat(parts, axis)


@rule("Split")
def split_(
    x: Tensor,
    listed: Tensor | None = None,
    *,
    node: Node,
    axis: int = 0,
    split: Ints | None = None,
    num_outputs: int | None = None,
) -> tuple[Tensor, ...]:
    axis = axis_of(axis, x.rank)
    count = num_outputs or len(node.wanted)
    require(count == len(node.wanted), "`num_outputs` is not the number of its outputs")
    each = ceil_div(x.shape[axis], count)
    even = [each] * (count - 1) + [x.shape[axis] - each * (count - 1)]
    return tuple(layout.split(x, either(listed, split, "sizes") or even, axis))


@rule("Slice")
def slice_(
    x: Tensor,
    first: Tensor | None = None,
    last: Tensor | None = None,
    listed: Tensor | None = None,
    steps: Tensor | None = None,
    *,
    starts: Ints = (),
    ends: Ints = (),
    axes: Ints | None = None,
) -> Tensor:
    if first and last and (length := distance(first, last)) is not None:
        [axis] = axes_of(either(listed, None, "axes") or [0], x.rank)
        if 0 < length <= x.shape[axis] and either(steps, None, "steps") in (None, [1]):
            return _sliding(x, axis, first, length)
    starts = either(first, starts, "starts") or ()
    ends = either(last, ends, "ends") or ()
    axes = axes_of(either(listed, axes, "axes") or range(len(starts)), x.rank)
    strides = either(steps, None, "steps") or [1] * len(axes)
    ranges = [range(size) for size in x.shape]
    for axis, start, end, step in zip(axes, starts, ends, strides, strict=True):
        stop = None if step < 0 and end in _TO_THE_END else end
        # Unlike Python, ONNX starts a backward slice at 0 when its start lies before that.
        ranges[axis] = ranges[axis][max(start, -x.shape[axis]) : stop : step]
    from_end = (axis for axis, start in zip(axes, starts, strict=True) if start < 0)
    return counted_from_end(layout.section(x, ranges), x, from_end)


def _sliding(x: Tensor, axis: int, start: Tensor, length: int) -> Tensor:
    """Reads a slice of a fixed length, whose start is known only at run time.

    Where ONNX would cut the slice short, and so change its shape, this one faults.
    """
    start = a.astype(start, INT64)
    start = a.where(a.compare("lt", start, -length), a.add(start, x.shape[axis]), start)
    return read_block(x, {axis: start}, layout.replaced(x.shape, axis, length))


@rule("Pad")
def pad(
    x: Tensor,
    amounts: Tensor | None = None,
    fill: Tensor | None = None,
    axes: Tensor | None = None,
    *,
    mode: Literal["constant", "reflect", "edge", "wrap"] = "constant",
    pads: Ints = (),
    value: float = 0.0,
) -> Tensor:
    padded = axes_of(axes.ints("axes"), x.rank) if axes else range(x.rank)
    pads = either(amounts, pads, "pads") or ()
    require(len(pads) == 2 * len(padded), f"{len(pads)} pads do not fit {len(padded)} axes")
    given = dict(zip(padded, zip(pads, pads[len(padded) :], strict=False), strict=True))
    widths = [given.get(axis, (0, 0)) for axis in range(x.rank)]
    if mode == "constant":
        return layout.pad(x, widths, fill if fill and fill.size else constant(value, x.dtype))
    x = layout.crop(x, widths)
    for axis, (before, after) in enumerate(widths):
        if mode == "edge" and x.size:
            ends = ((slice(1), before), (slice(-1, None), after))
            first, last = (
                layout.broadcast(
                    layout.along(x, axis, end), layout.replaced(x.shape, axis, max(n, 0))
                )
                for end, n in ends
            )
            x = layout.concat([first, x, last], axis)
        elif max(before, after) > 0:
            require_room([max(before, after)], INT64)
            x = take(
                x, np.pad(np.arange(x.shape[axis]), (max(before, 0), max(after, 0)), mode), axis
            )
    return x


@rule("DepthToSpace")
def depth_to_space(x: Tensor, *, blocksize: int, mode: Literal["DCR", "CRD"] = "DCR") -> Tensor:
    (batch, depth, height, width) = x.shape
    n = blocksize
    if mode == "DCR":
        x = transpose(reshape(x, [batch, n, n, depth // n**2, height, width]), [0, 3, 4, 1, 5, 2])
    else:
        x = transpose(reshape(x, [batch, depth // n**2, n, n, height, width]), [0, 1, 4, 2, 5, 3])
    return reshape(x, [batch, depth // n**2, height * n, width * n])


@rule("SpaceToDepth")
def space_to_depth(x: Tensor, *, blocksize: int, mode: Literal["DCR", "CRD"] = "DCR") -> Tensor:
    (batch, depth, height, width) = x.shape
    n = blocksize
    x = reshape(x, [batch, depth, height // n, n, width // n, n])
    x = transpose(x, [0, 3, 5, 1, 2, 4] if mode == "DCR" else [0, 1, 3, 5, 2, 4])
    return reshape(x, [batch, depth * n**2, height // n, width // n])


@rule("Trilu")
def trilu(x: Tensor, k: Tensor | None = None, *, upper: Flag = 1) -> Tensor:
    diagonal = a.subtract(a.iota(x.shape, x.rank - 1), a.iota(x.shape, x.rank - 2))
    return a.where(a.compare("ge" if upper else "le", diagonal, reshape(k, ()) if k else 0), x, 0)
