"""The ops that reorder, repeat or pad."""

from functools import reduce
from math import prod

from lusc.arrays import layout
from lusc.arrays.refusals import require
from lusc.arrays.tensor import Tensor, constant
from lusc.importers.tflite.ops.geometry import require_images
from lusc.importers.tflite.registry import Edge, OpCall, rule


def _pairs(widths: Edge, count: int) -> list[tuple[int, int]]:
    """Reads what goes before and after each of `count` axes."""
    numbers = widths.value.ints("padding")
    fits = len(numbers) == 2 * count and min(numbers, default=0) >= 0
    require(fits, f"{numbers} are no widths for {count} axes")
    return list(zip(numbers[::2], numbers[1::2], strict=True))


def _zero(op: OpCall) -> Tensor:
    return constant(op.result.zero_point, op.result.dtype)


@rule("PAD", "PADV2")
def pad(op: OpCall, x: Edge, widths: Edge, fill: Edge | None = None) -> Tensor:
    return layout.pad(x.value, _pairs(widths, x.value.rank), fill.value if fill else _zero(op))


@rule("MIRROR_PAD")
def mirror(op: OpCall, x: Edge, widths: Edge) -> Tensor:
    skipped = 0 if op.options["mode"] else 1  # Only SYMMETRIC repeats the edge.
    result = x.value
    for axis, (before, after) in enumerate(_pairs(widths, x.value.rank)):
        last = x.shape[axis] - 1 - skipped
        require(max(before, after) <= last + 1, "it mirrors more than an axis holds")
        head = layout.along(result, axis, range(before - 1 + skipped, skipped - 1, -1))
        tail = layout.along(result, axis, range(last, last - after, -1))
        result = layout.concat([head, result, tail], axis)
    return result


@rule("TRANSPOSE")
def transpose(op: OpCall, x: Edge, order: Edge) -> Tensor:
    return layout.transpose(x.value, order.value.ints("permutation"))


@rule("REVERSE_V2")
def reverse(op: OpCall, x: Edge, axes: Edge) -> Tensor:
    return reduce(layout.flip, layout.axes_of(axes.value.ints("axes"), x.value.rank), x.value)


@rule("BROADCAST_TO")
def broadcast(op: OpCall, x: Edge, shape: Edge) -> Tensor:
    return layout.broadcast(x.value, shape.value.ints("shape"))


@rule("TILE")
def tile(op: OpCall, x: Edge, counts: Edge) -> Tensor:
    axes = list(zip(counts.value.ints("multiples"), x.shape, strict=True))
    single = layout.reshape(x.value, [n for _, size in axes for n in (1, size)])
    repeated = layout.broadcast(single, [n for pair in axes for n in pair])
    return layout.reshape(repeated, [count * size for count, size in axes])


def _regrouped(x: Tensor, parts: list[int], order: list[int], shape: list[int]) -> Tensor:
    """Splits the axes into `parts`, reorders those, and merges them into `shape`."""
    return layout.reshape(layout.transpose(layout.reshape(x, parts), order), shape)


@rule("DEPTH_TO_SPACE")
def depth_to_space(op: OpCall, x: Edge) -> Tensor:
    require_images(x)
    batch, height, width, depth = x.shape
    side = op.options["block_size"]
    parts = [batch, height, width, side, side, depth // side**2]
    shape = [batch, height * side, width * side, depth // side**2]
    return _regrouped(x.value, parts, [0, 1, 3, 2, 4, 5], shape)


@rule("SPACE_TO_DEPTH")
def space_to_depth(op: OpCall, x: Edge) -> Tensor:
    require_images(x)
    batch, height, width, depth = x.shape
    side = op.options["block_size"]
    parts = [batch, height // side, side, width // side, side, depth]
    shape = [batch, height // side, width // side, depth * side**2]
    return _regrouped(x.value, parts, [0, 1, 3, 2, 4, 5], shape)


@rule("SPACE_TO_BATCH_ND")
def space_to_batch(op: OpCall, x: Edge, block: Edge, widths: Edge) -> Tensor:
    sides = block.value.ints("block")
    padded = layout.pad(x.value, [(0, 0), *_pairs(widths, len(sides)), (0, 0)], _zero(op))
    batch, *space, depth = padded.shape
    counts = [size // side for size, side in zip(space, sides, strict=True)]
    parts = [batch, *(n for pair in zip(counts, sides, strict=True) for n in pair), depth]
    last = len(parts) - 1
    order = [*range(2, last, 2), 0, *range(1, last, 2), last]
    return _regrouped(padded, parts, order, [batch * prod(sides), *counts, depth])


@rule("BATCH_TO_SPACE_ND")
def batch_to_space(op: OpCall, x: Edge, block: Edge, crops: Edge) -> Tensor:
    sides = block.value.ints("block")
    rank = len(sides)
    batch, *counts, depth = x.shape
    batch //= prod(sides)
    order = [rank, *(n for axis in range(rank) for n in (rank + 1 + axis, axis)), 2 * rank + 1]
    space = [count * side for count, side in zip(counts, sides, strict=True)]
    whole = _regrouped(x.value, [*sides, batch, *counts, depth], order, [batch, *space, depth])
    widths = [(-before, -after) for before, after in _pairs(crops, rank)]
    return layout.crop(whole, [(0, 0), *widths, (0, 0)])
