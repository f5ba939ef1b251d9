"""Ops that only move elements, and so do the same to integers as to the floats they stand for."""

from collections.abc import Callable
from typing import TypeGuard

from xdsl.dialects.builtin import AffineMapAttr, ArrayAttr
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineMap

from lus.base.types import element_of, shape_of, with_element
from lus.builder import Builder
from lus.upstream.attributes import integer_of, integers_of
from lusc.arrays.computing import emit
from lusc.arrays.layout import concat, pad, reshape
from lusc.arrays.tensor import Tensor
from lusc.transforms.matching import RESHAPES


def is_move(op: object) -> TypeGuard[Operation]:
    """Tells whether an op is a reshape, a fixed slice, a transpose or a broadcast of one tensor."""
    if not isinstance(op, Operation) or len(op.results) != 1:
        return False
    if op.name in (*RESHAPES, "tensor.extract_slice"):
        return len(op.operands) == 1
    if op.name != "linalg.generic" or len(op.operands) != 2:
        return False
    body = op.regions[0].block
    assert body.first_op is not None
    is_copy = body.first_op is body.last_op and body.first_op.operands[0] is body.args[0]
    return is_copy and is_identity(maps_of(op)[1])


def maps_of(generic: Operation) -> list[AffineMap]:
    maps = generic.properties["indexing_maps"]
    assert isinstance(maps, ArrayAttr)
    return [each.data for each in maps if isinstance(each, AffineMapAttr)]


def is_identity(indexing: AffineMap) -> bool:
    return indexing == AffineMap.identity(indexing.num_dims)


def before_moves(value: SSAValue) -> tuple[SSAValue, list[Operation]]:
    """Returns what a value is made of by moves alone, and those moves in order."""
    moves: list[Operation] = []
    while is_move(op := value.owner):
        moves.append(op)
        value = op.operands[0]
    return value, moves[::-1]


def moved(op: Operation, x: Tensor) -> Tensor:
    """Does to `x` what a move does to its operand."""
    [type] = op.result_types
    if op.name in RESHAPES:
        return reshape(x, shape_of(type))

    def build(b: Builder, value: SSAValue) -> SSAValue:
        if op.name == "linalg.generic":
            return b.rearrange(value, shape_of(type), maps_of(op)[0])
        return b.value(
            op.name, [value], with_element(type, element_of(value.type)), **op.properties
        )

    return emit(build, [x], x.dtype)


def rebuilt(op: object, convert: Callable[[SSAValue], Tensor | None]) -> Tensor | None:
    """Builds a move, a concatenation or a padding again, on what `convert` makes of its operands.

    Any other op gives None, and so does one with an operand that `convert` gives None for.
    """
    if is_move(op):
        x = convert(op.operands[0])
        return x and moved(op, x)
    if not isinstance(op, Operation):
        return None
    if op.name == "tensor.concat":
        parts = [convert(part) for part in op.operands]
        return concat([x for x in parts if x], integer_of(op, "dim")) if all(parts) else None
    if op.name == "tensor.pad" and len(op.operands) == 1:
        yielded = op.regions[0].block.first_op
        if yielded is None or yielded.name != "tensor.yield":
            return None
        x = convert(op.operands[0])
        fill = convert(yielded.operands[0])
        widths = zip(integers_of(op, "static_low"), integers_of(op, "static_high"), strict=True)
        return x and fill and pad(x, list(widths), fill)
    return None
