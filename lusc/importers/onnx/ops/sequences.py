"""ONNX's sequences. Each is a list of tensors whose length is known at import."""

from lusc.arrays import layout
from lusc.arrays.dtypes import INT64
from lusc.arrays.layout import axis_of, stack
from lusc.arrays.refusals import require
from lusc.arrays.tensor import Tensor, constant
from lusc.importers.onnx.registry import Flag, rule, rules


@rule("SequenceEmpty")
def sequence_empty(*, dtype: int = 1) -> list[Tensor]:
    return []


@rule("SequenceInsert")
def sequence_insert(items: list[Tensor], x: Tensor, position: Tensor | None = None) -> list[Tensor]:
    at = position.item("position") if position else len(items)
    require(abs(at) <= len(items), f"a sequence of {len(items)} has no position {at}")
    return [*items[:at], x, *items[at:]]


@rule("SequenceErase")
def sequence_erase(items: list[Tensor], position: Tensor | None = None) -> list[Tensor]:
    rest = list(items)
    del rest[position.item("position") if position else -1]
    return rest


@rule("SplitToSequence")
def split_to_sequence(
    x: Tensor, sizes: Tensor | None = None, *, axis: int = 0, keepdims: Flag = 1
) -> list[Tensor]:
    axis = axis_of(axis, x.rank)
    if sizes and sizes.rank:
        return layout.split(x, sizes.ints("sizes"), axis)
    each = sizes.item("size") if sizes else 1
    parts = [layout.along(x, axis, slice(at, at + each)) for at in range(0, x.shape[axis], each)]
    return parts if sizes or keepdims else [layout.squeeze(part, axis) for part in parts]


@rule("ConcatFromSequence")
def concat_from_sequence(items: list[Tensor], *, axis: int, new_axis: Flag = 0) -> Tensor:
    return (stack if new_axis else layout.concat)(items, axis)


rules(
    {
        "SequenceConstruct": lambda *items: list(items),
        "SequenceAt": lambda items, position: items[position.item("position")],
        "SequenceLength": lambda items: constant(len(items), INT64),
    }
)
