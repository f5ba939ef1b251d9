"""The ops that read or write at indices which are themselves tensors."""

from math import prod
from typing import Literal

import numpy as np

from lusc.arrays import arithmetic as a
from lusc.arrays.algebra import total
from lusc.arrays.dtypes import BOOL, INT64
from lusc.arrays.far_ends import counted_from_end
from lusc.arrays.indexing import (
    flat,
    from_front,
    pick,
    read_block,
    scatter,
    take,
    write_block,
)
from lusc.arrays.layout import (
    aligned,
    along,
    axis_of,
    concat,
    crop,
    pad_axis,
    replaced,
    reshape,
    row,
    split,
    transpose,
    unsqueeze,
)
from lusc.arrays.loops import Tensors, scan
from lusc.arrays.refusals import require
from lusc.arrays.tensor import Tensor, constant, full
from lusc.importers.onnx.ops.elementwise import modulo
from lusc.importers.onnx.ops.geometry import Ints, spatial_axes
from lusc.importers.onnx.registry import Node, Unsized, rule

Reduction = Literal["none", "add", "mul", "max", "min", "mean"]
_COMBINE = {"add": a.add, "mul": a.multiply, "max": a.maximum, "min": a.minimum}


@rule("Gather")
def gather(x: Tensor, indices: Tensor, *, axis: int = 0) -> Tensor:
    axis = axis_of(axis, x.rank)
    is_from_end = indices.array is not None and bool(np.all(indices.array < 0))
    return counted_from_end(take(x, indices, axis), x, [axis] if is_from_end else [])


@rule("GatherElements")
def gather_elements(x: Tensor, indices: Tensor, *, axis: int = 0) -> Tensor:
    require(indices.rank == x.rank, "the indices and the data differ in rank")
    places: list[int | Tensor] = [*range(x.rank)]
    places[axis_of(axis, x.rank)] = from_front(indices, x.shape[axis])
    return pick(x, indices.shape, places)


@rule("GatherND")
def gather_nd(x: Tensor, indices: Tensor, *, batch_dims: int = 0) -> Tensor:
    *outer, depth = indices.shape
    inner = x.shape[batch_dims + depth :]
    columns = [
        reshape(from_front(row(indices, n, -1), x.shape[batch_dims + n]), outer + [1] * len(inner))
        for n in range(depth)
    ]
    shape = [*outer, *inner]
    return pick(x, shape, [*range(batch_dims), *columns, *range(len(outer), len(shape))])


@rule("Compress")
def compress(x: Tensor, condition: Tensor, *, axis: int | None = None) -> Tensor:
    x = reshape(x, [x.size]) if axis is None else x
    return take(x, np.flatnonzero(condition.known("condition")), axis_of(axis or 0, x.rank))


@rule("NonZero")
def non_zero(x: Tensor) -> Tensor | Unsized:
    if x.array is not None:
        return constant(np.argwhere(x.array).T, INT64)
    count = total(a.astype(a.astype(reshape(x, [x.size]), BOOL), INT64), [0])
    return Unsized(concat([constant([x.rank]), count], 0))


@rule("OneHot")
def one_hot(
    indices: Tensor, depth: Tensor, values: Tensor, *, node: Node, axis: int = -1
) -> Tensor:
    count = int(depth.item("depth"))
    hot = unsqueeze(a.astype(indices, INT64), axis)
    classes = aligned(a.counting(count), axis_of(axis, hot.rank), hot.rank)
    if node.opset >= 11 and indices.kind != "u":  # Before that, a negative index is out of range.
        hot = a.where(a.compare("lt", hot, 0), a.add(hot, count), hot)
    return a.where(a.compare("eq", hot, classes), row(values, 1), row(values, 0))


@rule("ReverseSequence")
def reverse_sequence(
    x: Tensor, lengths: Tensor, *, batch_axis: Literal[0, 1] = 1, time_axis: Literal[0, 1] = 0
) -> Tensor:
    time = a.iota(x.shape, time_axis)
    length = aligned(lengths, batch_axis, x.rank)
    places: list[int | Tensor] = [*range(x.rank)]
    mirrored = a.subtract(a.subtract(length, 1), time)
    places[time_axis] = a.where(a.compare("lt", time, length), mirrored, time)
    return pick(x, x.shape, places)


def _scattered(x: Tensor, columns: Tensors, updates: Tensor, reduction: Reduction) -> Tensor:
    if reduction != "mean":
        return scatter(x, columns, updates, _COMBINE.get(reduction))
    dtype = x.dtype
    x, updates = (
        a.widened(y) if y.kind == "f" else a.astype(y, f"{y.kind}8") for y in (x, updates)
    )
    result = scatter(x, columns, updates, a.add)
    counts = scatter(full(x.shape, 1, x.dtype), columns, full(updates.shape, 1, x.dtype), a.add)
    if x.kind == "i":  # Rounds down.
        result = a.subtract(result, modulo(result, counts))
    return a.astype(a.divide(result, counts), dtype)


@rule("ScatterND")
def scatter_nd(
    x: Tensor, indices: Tensor, updates: Tensor, *, reduction: Reduction = "none"
) -> Tensor:
    *outer, depth = indices.shape
    fits = depth <= x.rank and updates.shape == (*outer, *x.shape[depth:])
    require(fits, f"updates of shape {list(updates.shape)} do not fit the data and the indices")
    columns = [reshape(row(indices, n, -1), [prod(outer)]) for n in range(depth)]
    return _scattered(x, columns, reshape(updates, [prod(outer), *x.shape[depth:]]), reduction)


@rule("ScatterElements", "Scatter")
def scatter_elements(
    x: Tensor, indices: Tensor, updates: Tensor, *, axis: int = 0, reduction: Reduction = "none"
) -> Tensor:
    fits = indices.shape == updates.shape and indices.rank == x.rank
    require(fits, f"updates of shape {list(updates.shape)} do not fit the data and the indices")
    places = [a.iota(indices.shape, n) for n in range(x.rank)]
    places[axis_of(axis, x.rank)] = indices
    columns = [flat(place, indices.shape) for place in places]
    return _scattered(x, columns, reshape(updates, [updates.size]), reduction)


@rule("Col2Im", widens=True)
def overlap_add(
    x: Tensor,
    image_shape: Tensor,
    block_shape: Tensor,
    *,
    dilations: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> Tensor:
    """Adds each block to the padded image, at its place."""
    image = image_shape.ints("image shape")
    block = block_shape.ints("block shape")
    (batch, rows, count) = x.shape
    size = prod(block)
    outer = [batch, rows // size]
    axes = spatial_axes([*outer, *image], block, strides, dilations, pads)
    require(count == prod(axis.places for axis in axes), f"{count} blocks do not fit the image")
    padded = [*outer, *(axis.before + axis.size + axis.after for axis in axes)]
    blocks = transpose(reshape(x, [*outer, size, count]), [3, 0, 1, 2])
    places = np.indices([axis.places for axis in axes]).reshape(len(axes), count)
    corners = [constant(at * axis.stride) for at, axis in zip(places, axes, strict=True)]

    def step(carried: Tensors, given: Tensors) -> tuple[Tensors, Tensors]:
        spread = reshape(given[0], [*outer, *block])
        corner = dict(enumerate(given[1:], 2))
        for position, axis in enumerate(axes, 2):
            spaced = pad_axis(unsqueeze(spread, position + 1), position + 1, 0, axis.dilation - 1)
            spaced = reshape(spaced, replaced(spread.shape, position, axis.window * axis.dilation))
            spread = along(spaced, position, range(axis.reach))
        summed = a.add(read_block(carried[0], corner, spread.shape), spread)
        return [write_block(carried[0], corner, summed)], []

    [whole], _ = scan(step, [full(padded, 0, x.dtype)], [blocks, *corners])
    return crop(whole, [(0, 0), (0, 0), *((-axis.before, -axis.after) for axis in axes)])


@rule("TensorScatter")
def tensor_scatter(
    cache: Tensor,
    update: Tensor,
    starts: Tensor | None = None,
    *,
    axis: int = -2,
    mode: Literal["linear", "circular"] = "linear",
) -> Tensor:
    axis = axis_of(axis, cache.rank)
    batch = cache.shape[0]
    starts = starts or full([batch], 0, INT64)
    ones = [1] * batch
    results = split(cache, ones, 0)
    for n, new in enumerate(split(update, ones, 0)):
        pieces = [new] if mode == "linear" else split(new, [1] * new.shape[axis], axis)
        for offset, piece in enumerate(pieces):
            at = a.add(row(starts, n), offset)
            at = at if mode == "linear" else a.remainder(at, cache.shape[axis])
            results[n] = write_block(results[n], {axis: at}, piece)
    return concat(results, 0)
