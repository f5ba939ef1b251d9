"""Reading and writing at indices that may be known only at run time."""

from lusc.arrays import arithmetic as a
from lusc.arrays.dtypes import FLOAT
from lusc.arrays.indexing import pick, read_block, take, write_block
from lusc.arrays.layout import aligned, axis_of, reshape, row, section
from lusc.arrays.refusals import require
from lusc.arrays.tensor import Tensor, constant
from lusc.importers.tflite.registry import Edge, OpCall, rule


def _indices(x: Edge) -> Tensor:
    require(x.value.kind == "i", f"its indices are {x.type}")
    return x.value


def _picked(x: Tensor, before: int, indices: list[Tensor], batch_rank: int = 0) -> Tensor:
    """Indexes the axes that follow the first `before`. The indices share `x`'s batch axes."""
    for column, size in zip(indices, x.shape[before:], strict=False):
        if (known := column.array) is not None:
            require(((known >= 0) & (known < size)).all(), f"an index is outside an axis of {size}")
    if len(indices) == 1 and indices[0].array is not None and not batch_rank:
        return take(x, indices[0], before)
    own = indices[0].shape[batch_rank:]
    after = x.shape[before + len(indices) :]
    shape = [*x.shape[:before], *own, *after]
    spread = [*x.shape[:batch_rank], *[1] * (before - batch_rank), *own, *[1] * len(after)]
    columns = [reshape(column, spread) for column in indices]
    return pick(x, shape, [*range(before), *columns, *range(before + len(own), len(shape))])


@rule("GATHER")
def gather(op: OpCall, x: Edge, indices: Edge) -> Tensor:
    axis = axis_of(op.options["axis"], x.value.rank)
    batch_rank = op.options["batch_dims"]
    batch_rank += indices.value.rank if batch_rank < 0 else 0
    require(0 <= batch_rank <= axis, f"it has {batch_rank} batch axes before axis {axis}")
    return _picked(x.value, axis, [_indices(indices)], batch_rank)


@rule("GATHER_ND")
def gather_points(op: OpCall, x: Edge, indices: Edge) -> Tensor:
    depth = indices.shape[-1]
    require(0 < depth <= x.value.rank, f"it indexes {depth} axes of {x.value.rank}")
    return _picked(x.value, 0, [row(_indices(indices), axis, -1) for axis in range(depth)])


@rule("EMBEDDING_LOOKUP")
def embed(op: OpCall, indices: Edge, table: Edge) -> Tensor:
    rows = _picked(table.value, 0, [_indices(indices)])
    if rows.dtype == op.result.dtype:
        return rows
    op.require_types("int8 -> float32, int4 -> float32", table)
    scales = constant(table.record.scales, FLOAT)
    if scales.size != 1:
        require(scales.size == table.shape[0], "its table has no scale for each row")
        scales = aligned(_picked(scales, 0, [indices.value]), 0, rows.rank)
    return a.multiply(a.astype(rows, FLOAT), scales)


@rule("SLICE")
def cut(op: OpCall, x: Edge, begin: Edge, size: Edge) -> Tensor:
    sizes = size.value.ints("size")
    require(begin.value.size == len(sizes) == x.value.rank, "it needs bounds for each axis")
    if begin.value.array is None and -1 not in sizes:
        return read_block(x.value, _corner(_indices(begin)), sizes)
    ranges = []
    for start, count, whole in zip(begin.value.ints("begin"), sizes, x.shape, strict=True):
        stop = whole if count == -1 else start + count
        require(0 <= start <= stop <= whole, f"it reads {start} to {stop} of an axis of {whole}")
        ranges.append(range(start, stop))
    return section(x.value, ranges)


@rule("DYNAMIC_UPDATE_SLICE")
def update(op: OpCall, x: Edge, block: Edge, begin: Edge) -> Tensor:
    room = [whole - size for whole, size in zip(x.shape, block.shape, strict=True)]
    require(min(room, default=0) >= 0, "its update is larger than what it updates")
    starts = a.clamp(_indices(begin), 0, constant(room, begin.value.dtype))
    return write_block(x.value, _corner(starts), block.value)


def _corner(starts: Tensor) -> dict[int, Tensor]:
    return {axis: row(starts, axis) for axis in range(starts.size)}
