"""Where time lies in a tensor, and which axes of an op's operands and results belong together."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from math import prod

from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.ir.affine import AffineDimExpr

from lus.base.regions import captured_by, inputs_of, nested_ops
from lus.base.types import shape_of
from lus.composites import Use, read_einsum
from lus.composites.conv import read_convolution
from lus.composites.pool import read_pooling
from lus.ops import CompositeOp
from lus.upstream.attributes import integer_of
from lus.upstream.slices import padding_of, slice_of
from lus.upstream.structured import Structured, structured
from lusc.arrays.layout import replaced

Labels = Sequence[Hashable | None]
"""One for each axis, as in einsum. An axis along which the op mixes or moves elements has none."""


@dataclass(frozen=True)
class TimeAxis:
    """An axis of `outer` × length × `inner` elements. A reshape may merge time with others."""

    axis: int
    outer: int = 1
    inner: int = 1

    def length(self, value: SSAValue) -> int:
        return shape_of(value.type)[self.axis] // (self.outer * self.inner)

    def shape(self, value: SSAValue, length: int) -> list[int]:
        """Returns a value's shape at another length."""
        return replaced(shape_of(value.type), self.axis, self.outer * length * self.inner)

    @property
    def apart(self) -> int:
        """Which axis is time, in `shape_apart`."""
        return self.axis + (self.outer > 1)

    def shape_apart(self, value: SSAValue, length: int) -> list[int]:
        """As `shape`, with an axis for time alone."""
        sizes = [*[self.outer] * (self.outer > 1), length, *[self.inner] * (self.inner > 1)]
        return replaced(shape_of(value.type), self.axis, *sizes)

    def around(self, value: SSAValue) -> tuple[int, int]:
        """Counts the elements before time and after it, in the order of the axes."""
        shape = shape_of(value.type)
        return prod(shape[: self.axis]) * self.outer, prod(shape[self.axis + 1 :]) * self.inner

    def reshaped(self, value: SSAValue, result: SSAValue) -> "TimeAxis | None":
        """Finds time in a reshape of a value, unless that splits it among several axes."""
        before, after = self.around(value)
        shape = shape_of(result.type)
        found: list[TimeAxis] = []
        for axis in range(len(shape)):
            outer, outer_rest = divmod(before, prod(shape[:axis]))
            inner, inner_rest = divmod(after, prod(shape[axis + 1 :]))
            if not outer_rest and not inner_rest:
                found.append(TimeAxis(axis, outer, inner))
        # Only a length of 1 leaves a choice.
        return min(reversed(found), key=lambda time: time.outer * time.inner, default=None)


def labels_of(op: Operation) -> list[Labels] | None:
    """Labels the axes of all that an op reads, as `inputs_of` lists it, and then of its results."""
    values = (*inputs_of(op), *op.results)
    if nest := structured(op):
        return _nest_labels(op, nest)
    if isinstance(op, CompositeOp):
        return None if op.decomposition else _composite_labels(op)
    if op.name in ("tensor.extract_slice", "tensor.insert_slice"):
        return _slice_labels(op)
    if op.name == "tensor.concat":
        return _all_but(values, [integer_of(op, "dim")])
    if op.name == "tensor.pad":
        widths = enumerate(zip(*padding_of(op), strict=True))
        return _all_but(values, [axis for axis, pair in widths if pair != (0, 0)])
    if op.name.startswith(("arith.", "math.")) or op.name in ("tensor.splat", "tensor.empty"):
        return _all_but(values, [])
    return None


def _all_but(values: Sequence[SSAValue], mixed: Sequence[int]) -> list[Labels]:
    """Labels tensors of one rank alike."""
    ranks = (len(shape_of(value.type)) for value in values)
    return [[None if axis in mixed else axis for axis in range(rank)] for rank in ranks]


def _composite_labels(op: CompositeOp) -> list[Labels] | None:
    use = Use(op.composite.data, op.operand_types, op.options.data)
    values = (*op.operands, *op.results)
    rank = len(use.shape())
    match op.composite.data:
        case "dot":
            return list(read_einsum(use).maps)
        case "conv":
            conv = read_convolution(use)
            return list(map(_batch, (conv.geometry.layout, conv.kernel_layout, conv.result_layout)))
        case "pool":
            kept: Labels = [None if x.isdigit() else x for x in read_pooling(use).layout]
            return [kept, kept]
        case "softmax" | "top_k" | "rfft" | "irfft":
            return _all_but(values, [_axis(op, default=-1) % rank])
        case "sigmoid" | "quantize" | "dequantize" | "requantize":
            return _all_but(values, [_axis(op, 0) % rank] if "axis" in op.options.data else [])
        case _:
            return None


def _batch(layout: str) -> Labels:
    return [label if label == "b" else None for label in layout]


def _axis(op: CompositeOp, default: int) -> int:
    axis = op.options.data.get("axis")
    return axis.value.data if isinstance(axis, IntegerAttr) else default


def _slice_labels(op: Operation) -> list[Labels]:
    is_read = op.name == "tensor.extract_slice"
    whole, part = (op.operands[0], op.results[0]) if is_read else (op.operands[1], op.operands[0])
    bounds = slice_of(op)
    # In bounds, a slice as long as its axis starts at 0, whatever computes its offset.
    pairs = enumerate(zip(bounds.sizes, shape_of(whole.type), strict=True))
    of_whole = [axis if size == all_ else None for axis, (size, all_) in pairs]
    for axis, (offset, size) in enumerate(zip(bounds.offsets, bounds.sizes, strict=True)):
        if size == 1 and not isinstance(offset, int):  # A loop steps along it, even for one trip.
            of_whole[axis] = None
    of_part = [of_whole[axis] for axis in kept_axes(bounds.sizes, shape_of(part.type))]
    if is_read:
        return [of_whole, *[()] * (len(op.operands) - 1), of_part]
    return [of_part, of_whole, *[()] * (len(op.operands) - 2), of_whole]


def kept_axes(sizes: Sequence[object], shape: Sequence[int]) -> list[int]:
    """Finds the axes of a slice that its type has. It may drop those of size 1."""
    kept: list[int] = []
    for axis, size in enumerate(sizes):
        if len(kept) < len(shape) and size == shape[len(kept)]:
            kept.append(axis)
    return kept


def _nest_labels(op: Operation, nest: Structured) -> list[Labels]:
    """A loop is a label if it indexes whole axes, and its counter decides nothing else."""
    indices = [index for indexing in nest.maps for index in indexing.results]
    mixed = {n for x in indices if not isinstance(x, AffineDimExpr) for n in x.used_dims()}
    captured = captured_by(op)
    for counter in (inner for inner in nested_ops(op) if inner.name == "linalg.index"):
        readers = (use.operation for use in counter.results[0].uses)
        if not all(x.name == "tensor.extract" and x.operands[0] in captured for x in readers):
            mixed.add(integer_of(counter, "dim"))
    loops = [
        [x.position if isinstance(x, AffineDimExpr) else None for x in indexing.results]
        for indexing in nest.maps
    ]
    for value in captured:
        readers = [inner for inner in nested_ops(op) if value in inner.operands]
        columns: list[set[int | None]] = [set() for _ in shape_of(value.type)]
        for reader in readers:
            places = reader.operands[1:] if reader.name == "tensor.extract" else ()
            for axis, column in enumerate(columns):
                column.add(_loop_of(places[axis]) if places else None)
        for column, size in zip(columns, shape_of(value.type), strict=True):
            if len(column) > 1 or any(n is not None and nest.sizes[n] != size for n in column):
                mixed.update(n for n in column if n is not None)
        loops.append([column.pop() for column in columns])
    loops += loops[len(nest.inputs) : len(nest.operands)]
    return [[None if loop in mixed else loop for loop in each] for each in loops]


def _loop_of(place: SSAValue) -> int | None:
    is_counter = isinstance(place, OpResult) and place.op.name == "linalg.index"
    return integer_of(place.op, "dim") if isinstance(place, OpResult) and is_counter else None
