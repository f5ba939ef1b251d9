"""Operations that only move elements, by rules that are known at import."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from math import prod

import numpy as np
from numpy.lib.stride_tricks import as_strided
from xdsl.ir.affine import AffineDimExpr, AffineExpr

from lus.arrays import Array
from lusc.arrays.computing import emit
from lusc.arrays.dtypes import as_signed, require_room
from lusc.arrays.recipes import remembered
from lusc.arrays.refusals import require
from lusc.arrays.tensor import Tensor, constant, full


def axis_of(axis: int, rank: int) -> int:
    """Checks an axis, and counts it from the front."""
    require(-rank <= axis < rank, f"there is no axis {axis} at rank {rank}")
    return axis % rank


def axes_of(axes: Iterable[int], rank: int) -> list[int]:
    found = [axis_of(axis, rank) for axis in axes]
    require(len(set(found)) == len(found), "an axis is named twice")
    return found


def replaced(sizes: Sequence[int], axis: int, *new: int) -> list[int]:
    return [*sizes[:axis], *new, *sizes[axis + 1 :]]


def _moved(x: Tensor, moved: Array, again: Callable[[Tensor], Tensor]) -> Tensor:
    """Makes a tensor of `moved`, the known result of `again(x)`."""
    return remembered(constant(moved, name=x.name), again, x)


def reshape(x: Tensor, shape: Sequence[int]) -> Tensor:
    shape = tuple(shape)
    fits = prod(shape) == x.size and min(shape, default=0) >= 0
    require(fits, f"a tensor of shape {list(x.shape)} cannot be reshaped to {list(shape)}")
    if shape == x.shape:
        return x
    if x.array is not None:
        return _moved(x, x.array.reshape(shape), lambda x: reshape(x, shape))
    return replace(x, shape=shape)


def unsqueeze(x: Tensor, *axes: int) -> Tensor:
    rank = x.rank + len(axes)
    sizes = iter(x.shape)
    new = axes_of(axes, rank)
    return reshape(x, [1 if axis in new else next(sizes) for axis in range(rank)])


def squeeze(x: Tensor, *axes: int) -> Tensor:
    gone = axes_of(axes, x.rank)
    return reshape(x, [size for axis, size in enumerate(x.shape) if axis not in gone])


def aligned(x: Tensor, axis: int, rank: int) -> Tensor:
    """Shapes a vector to broadcast along `axis`."""
    return reshape(x, [x.size] + [1] * (rank - axis - 1))


def transpose(x: Tensor, order: Sequence[int]) -> Tensor:
    order = axes_of(order, x.rank)
    require(len(order) == x.rank, f"{order} is no permutation of {x.rank} axes")
    moving = [axis for axis in order if x.shape[axis] != 1]
    if moving == sorted(moving):
        return reshape(x, [x.shape[axis] for axis in order])
    if x.array is not None:
        return _moved(x, x.array.transpose(order), lambda x: transpose(x, order))
    return emit(lambda b, v: b.transpose(v, order), [x], x.dtype)


def move_axis(x: Tensor, source: int, target: int) -> Tensor:
    order = list(range(x.rank))
    order.insert(axis_of(target, x.rank), order.pop(axis_of(source, x.rank)))
    return transpose(x, order)


def broadcast(x: Tensor, shape: Sequence[int]) -> Tensor:
    shape = tuple(shape)
    fits = x.rank <= len(shape) and all(
        size in (1, wanted) for size, wanted in zip(x.shape[::-1], shape[::-1], strict=False)
    )
    require(fits, f"the shape {list(x.shape)} does not broadcast to {list(shape)}")
    if x.size == prod(shape):
        return reshape(x, shape)
    if x.array is not None:
        require_room(shape, x.dtype)
        return _moved(x, np.broadcast_to(x.array, shape), lambda x: broadcast(x, shape))
    return emit(lambda b, v: b.broadcast(v, shape), [x], x.dtype)


def broadcast_along(x: Tensor, shape: Sequence[int], axes: Sequence[int]) -> Tensor:
    """Broadcasts to a shape, in which `axes` says where each axis of `x` goes."""
    if x.array is None and x.size != prod(shape):
        return emit(lambda b, v: b.broadcast(v, shape, axes), [x], x.dtype)
    sizes = dict(zip(axes, x.shape, strict=True))
    x = transpose(x, sorted(range(x.rank), key=axes.__getitem__))
    return broadcast(reshape(x, [sizes.get(axis, 1) for axis in range(len(shape))]), shape)


def restride(x: Tensor, start: Sequence[int], loops: Sequence[tuple[int, int, int]]) -> Tensor:
    """Reads from `start` on. Each axis of the result is `(size, axis of x, step along that)`."""
    shape = [size for size, _, _ in loops]
    if 0 in shape:
        return full(shape, 0, x.dtype)
    if x.array is not None:
        corner = x.array[tuple(slice(at, None) for at in start)]
        strides = [x.array.strides[axis] * step for _, axis, step in loops]
        view = as_strided(corner, shape, strides, writeable=False)
        return _moved(x, view, lambda x: restride(x, start, loops))
    places = [AffineExpr.constant(at) for at in start]
    for loop, (size, axis, step) in enumerate(loops):
        if size > 1:
            places[axis] = AffineExpr.dimension(loop) * step + places[axis]
    # linalg wants an axis that a bare loop counter indexes to be as long as that loop.
    spans = zip(places, x.shape, strict=True)
    x = section(
        x, [range(shape[p.position] if isinstance(p, AffineDimExpr) else n) for p, n in spans]
    )
    return emit(lambda b, v: b.rearrange(v, shape, places), [x], x.dtype)


def section(x: Tensor, ranges: Sequence[range]) -> Tensor:
    """Slices by a range for each axis. Its indices must exist."""
    sizes = [len(r) for r in ranges]
    starts = [r.start for r in ranges]
    steps = [r.step if len(r) > 1 else 1 for r in ranges]
    if x.array is not None or 0 in sizes or min(steps, default=1) < 0:
        return restride(x, starts, list(zip(sizes, range(x.rank), steps, strict=True)))
    if tuple(sizes) == x.shape:
        return x
    return emit(lambda b, v: b.slice(v, starts, sizes, steps), [x], x.dtype)


def without_repeats(x: Tensor) -> Tensor:
    """Shrinks a known tensor to size 1 on the axes along which it was broadcast."""
    axes = zip(x.shape, x.known("operand").strides, strict=True)
    ranges = [range(size if stride else 1) for size, stride in axes]
    return x if tuple(map(len, ranges)) == x.shape else section(x, ranges)


def along(x: Tensor, axis: int, indices: range | slice) -> Tensor:
    ranges = [range(size) for size in x.shape]
    ranges[axis] = indices if isinstance(indices, range) else ranges[axis][indices]
    return section(x, ranges)


def row(x: Tensor, index: int, axis: int = 0) -> Tensor:
    return squeeze(along(x, axis, slice(index, index + 1)), axis)


def flip(x: Tensor, axis: int) -> Tensor:
    return along(x, axis, slice(None, None, -1))


def split(x: Tensor, sizes: Sequence[int], axis: int) -> list[Tensor]:
    fits = sum(sizes) == x.shape[axis] and min(sizes, default=0) >= 0
    require(fits, f"an axis of {x.shape[axis]} cannot be split into {list(sizes)}")
    return [along(x, axis, range(*ends)) for ends in pairwise(accumulate(sizes, initial=0))]


def chunks(x: Tensor, count: int, axis: int = -1) -> list[Tensor]:
    return split(x, [x.shape[axis] // count] * count, axis)


def concat(parts: Sequence[Tensor], axis: int) -> Tensor:
    # PyTorch exports an empty tensor of any shape as the start of a concatenation.
    parts = [part for part in parts if part.size] or parts
    first = parts[0]
    axis = axis_of(axis, first.rank)
    fits = all(replaced(p.shape, axis, 0) == replaced(first.shape, axis, 0) for p in parts)
    require(fits, f"the shapes {', '.join(str(list(p.shape)) for p in parts)} cannot be joined")
    require(all(part.dtype == first.dtype for part in parts), "the parts differ in type")
    if len(parts) == 1:
        return first
    require_room([sum(part.size for part in parts)], first.dtype)
    if all(part.array is not None for part in parts):
        whole = constant(np.concatenate([p.known("part") for p in parts], axis), name=first.name)
        return remembered(whole, lambda *parts: concat(parts, axis), *parts)
    return emit(lambda b, *values: b.concat(values, axis), parts, first.dtype)


def stack(parts: Sequence[Tensor], axis: int = 0) -> Tensor:
    return concat([unsqueeze(part, axis) for part in parts], axis)


def crop(x: Tensor, widths: Sequence[tuple[int, int]]) -> Tensor:
    """Applies those of `pad`'s widths that are negative."""
    bounds = [(max(-a, 0), n - max(-b, 0)) for n, (a, b) in zip(x.shape, widths, strict=True)]
    require(all(start <= stop for start, stop in bounds), "it removes more than the axis holds")
    return section(x, [range(*ends) for ends in bounds])


def pad(x: Tensor, widths: Sequence[tuple[int, int]], fill: Tensor | None = None) -> Tensor:
    """Pads each axis with a scalar, or with zeros. A negative width crops."""
    shape = [a + size + b for size, (a, b) in zip(x.shape, widths, strict=True)]
    require(min(shape, default=0) >= 0, "it removes more than an axis holds")
    require_room(shape, x.dtype)
    fill = constant(0, x.dtype) if fill is None else reshape(fill, ())
    if any(size <= max(-a, 0) + max(-b, 0) for size, (a, b) in zip(x.shape, widths, strict=True)):
        return broadcast(fill, shape)
    x = crop(x, widths)
    widths = [(max(a, 0), max(b, 0)) for a, b in widths]
    low = [a for a, _ in widths]
    high = [b for _, b in widths]
    if not any((*low, *high)):
        return x
    if x.array is None and fill.array is not None:
        return emit(lambda b, v: b.pad(v, low, high, as_signed(fill.known("value"))), [x], x.dtype)
    padded = emit(lambda b, v, f: b.pad(v, low, high, b.extract(f)), [x, fill], x.dtype)
    return remembered(padded, lambda x: pad(x, widths, fill), x)


def spaced(x: Tensor, gaps: Sequence[int], fill: Tensor) -> Tensor:
    """Puts copies of a scalar between neighbours: along each axis, as many as its gap."""
    shape = tuple(size + max(size - 1, 0) * gap for size, gap in zip(x.shape, gaps, strict=True))
    if shape == x.shape:
        return x
    room = broadcast(fill, shape)
    if x.size == 0:
        return room
    corner = [0] * x.rank
    steps = [gap + 1 for gap in gaps]
    return emit(lambda b, v, into: b.insert_slice(v, into, corner, None, steps), [x, room], x.dtype)


def pad_axis(x: Tensor, axis: int, before: int, after: int, fill: Tensor | None = None) -> Tensor:
    widths = [(0, 0)] * x.rank
    widths[axis] = (before, after)
    return pad(x, widths, fill)
