"""Reading and writing by index. Known indices that form a pattern become slices."""

from collections.abc import Callable, Sequence
from math import prod

import numpy as np
from xdsl.ir import SSAValue

from lus.arrays import Array
from lus.base.types import element_of, index, is_tensor, tensor
from lus.builder import Builder
from lusc.arrays.arithmetic import add, astype, compare, where
from lusc.arrays.computing import emit
from lusc.arrays.dtypes import INT64
from lusc.arrays.layout import (
    along,
    broadcast,
    concat,
    replaced,
    reshape,
    restride,
    section,
)
from lusc.arrays.loops import Tensors, scan
from lusc.arrays.recipes import remembered
from lusc.arrays.refusals import require
from lusc.arrays.tensor import Tensor, constant, full

_MOST_RUNS = 8
"""Past this many slices, a table of indices is shorter."""

Combine = Callable[[Tensor, Tensor], Tensor]


def from_front(indices: Tensor, size: int) -> Tensor:
    """Counts negative indices from the end. One out of range is an error now, or a fault later."""
    if indices.array is None:
        indices = astype(indices, INT64)
        return where(compare("lt", indices, 0), add(indices, size), indices)
    known = indices.array.astype(INT64)
    require(np.all((-size <= known) & (known < size)), f"an index is outside an axis of {size}")
    if indices.recipe and known.min() >= 0:
        return astype(indices, INT64)
    return constant(np.where(known < 0, known + size, known), name=indices.name)


def take(x: Tensor, indices: Tensor | Array, axis: int) -> Tensor:
    """Gathers along an axis, as `numpy.take`."""
    indices = from_front(
        indices if isinstance(indices, Tensor) else constant(indices), x.shape[axis]
    )
    shape = replaced(x.shape, axis, *indices.shape)
    if 0 in shape:
        return full(shape, 0, x.dtype)
    if indices.array is not None:
        may_slice = x.array is None or x.recipe or prod(shape) > x.size
        if may_slice and (sliced := _as_slices(x, indices.array, axis)) is not None:
            return reshape(sliced, shape)
        if x.array is not None:
            taken = constant(np.take(x.array, indices.array, axis), name=x.name)
            return remembered(taken, lambda x, at: take(x, at, axis), x, indices)
    elif indices.size == 1:
        return reshape(read_block(x, {axis: indices}, replaced(x.shape, axis, 1)), shape)
    spread = reshape(indices, [*indices.shape, *[1] * (x.rank - axis - 1)])
    return pick(x, shape, [*range(axis), spread, *range(axis + indices.rank, len(shape))])


def _as_slices(x: Tensor, indices: Array, axis: int) -> Tensor | None:
    runs = _runs(indices.ravel())
    if runs is not None and len(runs) == 1:
        return along(x, axis, runs[0])
    steps = [
        int(np.diff(indices, axis=a).flat[0]) if n > 1 else 0 for a, n in enumerate(indices.shape)
    ]
    first = int(indices.flat[0])
    if np.array_equal(indices, first + np.tensordot(steps, np.indices(indices.shape), 1)):
        loops = [(size, a, 1) for a, size in enumerate(x.shape)]
        loops[axis : axis + 1] = [(n, axis, s) for n, s in zip(indices.shape, steps, strict=True)]
        return restride(x, replaced([0] * x.rank, axis, first), loops)
    return None if runs is None else concat([along(x, axis, run) for run in runs], axis)


def _runs(indices: Array) -> list[range] | None:
    """Splits the indices into a few ranges, one after another."""
    runs: list[range] = []
    while indices.size and len(runs) < _MOST_RUNS:
        first = int(indices[0])
        step = (int(indices[1]) - first if indices.size > 1 else 0) or 1
        breaks = np.flatnonzero(np.diff(indices) != step)
        count = int(breaks[0]) + 1 if breaks.size else indices.size
        runs.append(range(first, first + count * step, step))
        indices = indices[count:]
    return None if indices.size else runs


def pick(x: Tensor, shape: Sequence[int], places: Sequence[int | Tensor]) -> Tensor:
    """Makes a tensor of `shape` whose elements come from `x`.

    Each axis of `x` is indexed by a tensor that broadcasts to `shape`, or by an axis of the result.
    """
    if 0 in shape:
        return full(shape, 0, x.dtype)
    tables = [place for place in places if isinstance(place, Tensor)]

    def build(b: Builder, source: SSAValue, *values: SSAValue) -> SSAValue:
        def element(b: Builder, *looked_up: SSAValue) -> SSAValue:
            given = iter(looked_up)
            at = [
                b.loop_index(p) if isinstance(p, int) else b.cast(next(given), index)
                for p in places
            ]
            return b.extract(source, at)

        output = b.empty(tensor(shape, element_of(source.type)))
        loops = range(len(shape))
        maps = [loops] * (len(values) + 1)
        spread = [b.broadcast(value, shape) for value in values]
        return b.generic(spread, [output], maps, ["parallel"] * len(shape), element)[0]

    def picked(*operands: Tensor) -> Tensor:
        return emit(build, operands, x.dtype)

    return remembered(picked(x, *tables), picked, x, *tables)


def read_block(x: Tensor, corner: dict[int, Tensor], sizes: Sequence[int]) -> Tensor:
    """Reads a block of `sizes`. `corner` has its first index on those axes where it is not 0."""

    def build(b: Builder, source: SSAValue, *at: SSAValue) -> SSAValue:
        return b.slice(source, _offsets(b, x.rank, list(corner), at), sizes)

    return emit(build, [x, *(reshape(at, ()) for at in corner.values())], x.dtype)


def write_block(x: Tensor, corner: dict[int, Tensor], block: Tensor) -> Tensor:
    def build(b: Builder, target: SSAValue, source: SSAValue, *at: SSAValue) -> SSAValue:
        return b.insert_slice(source, target, _offsets(b, x.rank, list(corner), at))

    return emit(build, [x, block, *(reshape(at, ()) for at in corner.values())], x.dtype)


def _offsets(
    b: Builder, rank: int, axes: Sequence[int], values: Sequence[SSAValue]
) -> list[int | SSAValue]:
    scalars = (b.extract(value) if is_tensor(value.type) else value for value in values)
    given = {axis: b.cast(at, index) for axis, at in zip(axes, scalars, strict=True)}
    return [given.get(axis, 0) for axis in range(rank)]


def scatter(x: Tensor, columns: Tensors, updates: Tensor, combine: Combine | None) -> Tensor:
    """Puts row n of `updates` where element n of the `columns` points on the leading axes."""
    columns = [from_front(column, size) for column, size in zip(columns, x.shape, strict=False)]
    if updates.size == 0:
        return x
    if (box := _box(columns, updates.shape[0])) is not None:
        ranges = [*box, *map(range, x.shape[len(box) :])]
        block = reshape(updates, [len(r) for r in ranges])
        return _write_box(x, ranges, combine(section(x, ranges), block) if combine else block)
    sizes = [*[1] * len(columns), *x.shape[len(columns) :]]

    def step(carried: Tensors, rows: Tensors) -> tuple[Tensors, Tensors]:
        block = reshape(rows[0], sizes)
        corner = dict(enumerate(rows[1:]))
        if combine:
            block = combine(read_block(carried[0], corner, sizes), block)
        return [write_block(carried[0], corner, block)], []

    def scalar_step(carried: Tensors, rows: Tensors) -> tuple[Tensors, Tensors]:
        new, *at = (reshape(row, ()) for row in rows)
        if combine:
            new = combine(emit(_read_element, [carried[0], *at], x.dtype), new)
        return [emit(_write_element, [carried[0], new, *at], x.dtype)], []

    return scan(scalar_step if len(columns) == x.rank else step, [x], [updates, *columns])[0][0]


def _read_element(b: Builder, source: SSAValue, *at: SSAValue) -> SSAValue:
    return b.extract(source, _offsets(b, len(at), range(len(at)), at))


def _write_element(b: Builder, target: SSAValue, new: SSAValue, *at: SSAValue) -> SSAValue:
    scalar = b.extract(new) if is_tensor(new.type) else new
    return b.insert(scalar, target, _offsets(b, len(at), range(len(at)), at))


def _box(columns: Tensors, count: int) -> list[range] | None:
    """Finds the ranges whose product, in order, the columns list."""
    if any(column.array is None for column in columns):
        return None
    known = [column.known("indices") for column in columns]
    box: list[range] = []
    for column in known:
        runs = _runs(np.unique(column))
        if runs is None or len(runs) != 1:
            return None
        box += runs
    if prod(map(len, box)) != count:
        return None
    grids = np.meshgrid(*map(np.array, box), indexing="ij")
    return box if all(map(np.array_equal, (grid.ravel() for grid in grids), known)) else None


def _write_box(x: Tensor, ranges: Sequence[range], block: Tensor) -> Tensor:
    if block.shape == x.shape:
        return block
    starts = [r.start for r in ranges]
    steps = [r.step for r in ranges]
    return emit(
        lambda b, new, old: b.insert_slice(new, old, starts, None, steps), [block, x], x.dtype
    )


def flat(indices: Tensor, shape: Sequence[int]) -> Tensor:
    return reshape(broadcast(indices, shape), [prod(shape)])
