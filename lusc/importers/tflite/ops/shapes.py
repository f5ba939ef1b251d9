"""The ops that reshape, join and split. Like the runtimes', they take no notice of scales."""

from math import prod

from lusc.arrays import layout
from lusc.arrays.far_ends import counted_from_end
from lusc.arrays.refusals import Unsupported, require
from lusc.arrays.tensor import Tensor
from lusc.importers.tflite.records import TensorRecord
from lusc.importers.tflite.registry import LEGACY_HELP, Edge, OpCall, rule


def _with_rest(sizes: list[int], rest: int) -> list[int]:
    """Puts `rest` where a size is -1."""
    return [rest if size == -1 else size for size in sizes]


@rule("RESHAPE")
def reshape(op: OpCall, x: Edge, shape: Edge | None = None) -> Tensor:
    if not op.result.open_axes and prod(op.result.shape) == x.value.size:
        return layout.reshape(x.value, op.result.shape)
    is_given = shape is not None and shape.value.rank == 1
    sizes = shape.value.ints("shape") if shape and is_given else op.options["new_shape"] or []
    others = prod(size for size in sizes if size != -1)
    return layout.reshape(x.value, _with_rest(sizes, x.value.size // max(others, 1)))


@rule("CONCATENATION")
def concatenate(op: OpCall, first: Edge, *others: Edge) -> Tensor:
    if op.options["fused_activation_function"]:
        raise Unsupported("it cannot have a fused activation")
    parts = first, *others
    if first.type == "uint8" and not all(_has_steps_of(op.result, x.record) for x in parts):
        raise Unsupported("it rescales uint8", LEGACY_HELP)
    return layout.concat([x.value for x in parts], op.options["axis"])


def _has_steps_of(x: TensorRecord, y: TensorRecord) -> bool:
    return list(x.scales) == list(y.scales) and x.zero_point == y.zero_point


@rule("SPLIT")
def split(op: OpCall, axis: Edge, x: Edge) -> list[Tensor]:
    along = layout.axis_of(axis.value.item("axis"), x.value.rank)
    return layout.chunks(x.value, len(op.record.outputs), along)


@rule("SPLIT_V")
def split_unevenly(op: OpCall, x: Edge, sizes: Edge, axis: Edge) -> list[Tensor]:
    along = layout.axis_of(axis.value.item("axis"), x.value.rank)
    given = sizes.value.ints("sizes")
    rest = x.shape[along] - sum(size for size in given if size != -1)
    return layout.split(x.value, _with_rest(given, rest), along)


@rule("STRIDED_SLICE")
def strided_slice(op: OpCall, x: Edge, begin: Edge, end: Edge, strides: Edge) -> Tensor:
    def is_set(mask: str, position: int) -> bool:
        return bool(op.options[f"{mask}_mask"] >> position & 1)

    bounds = begin.value.ints("begin"), end.value.ints("end"), strides.value.ints("strides")
    entries = list(enumerate(zip(*bounds, strict=True)))
    named = sum(not is_set("new_axis", n) and not is_set("ellipsis", n) for n, _ in entries)
    require(named <= x.value.rank, f"it slices {named} axes of {x.value.rank}")
    ranges: list[range] = []
    shape: list[int] = []
    from_end: list[int] = []
    for position, (start, stop, step) in entries:
        rest = x.shape[len(ranges) :]
        if is_set("ellipsis", position):
            shape += rest[: x.value.rank - named]
            ranges += map(range, rest[: x.value.rank - named])
        elif is_set("new_axis", position):
            shape.append(1)
        else:
            require(step, "a stride is 0")
            first = None if is_set("begin", position) else start
            if first is not None and first < 0:
                from_end.append(len(ranges))
            if is_set("shrink_axis", position):
                index = range(rest[0])[first or 0]
                ranges.append(range(index, index + 1))
                continue
            stop += start if op.options["offset"] else 0
            ranges.append(range(rest[0])[first : None if is_set("end", position) else stop : step])
            shape.append(len(ranges[-1]))
    rest = x.shape[len(ranges) :]
    part = layout.section(x.value, [*ranges, *map(range, rest)])
    return layout.reshape(counted_from_end(part, x.value, from_end), [*shape, *rest])


@rule("SQUEEZE")
def squeeze(op: OpCall, x: Edge) -> Tensor:
    ones = [axis for axis, size in enumerate(x.shape) if size == 1]
    return layout.squeeze(x.value, *(op.options["squeeze_dims"] or ones))


@rule("EXPAND_DIMS")
def unsqueeze(op: OpCall, x: Edge, axis: Edge) -> Tensor:
    return layout.unsqueeze(x.value, axis.value.item("axis"))


@rule("PACK")
def stack(op: OpCall, first: Edge, *others: Edge) -> Tensor:
    return layout.stack([x.value for x in (first, *others)], op.options["axis"])


@rule("UNPACK")
def unstack(op: OpCall, x: Edge) -> list[Tensor]:
    axis = layout.axis_of(op.options["axis"], x.value.rank)
    require(x.shape[axis] == len(op.record.outputs), "it needs an output for each index")
    return [layout.row(x.value, index, axis) for index in range(x.shape[axis])]
