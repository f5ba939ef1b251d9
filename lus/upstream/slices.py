"""Lists that mix numbers with `index` operands: a slice's bounds, and padding."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast

from xdsl.dialects.builtin import DYNAMIC_INDEX, ArrayAttr, IntegerAttr
from xdsl.ir import Operation, SSAValue

from lus.upstream.attributes import integers_of

Mixed = tuple[int | SSAValue, ...]


class Slice(NamedTuple):
    """A slice's bounds on each axis of the whole tensor. Its type may drop sizes of one."""

    offsets: Mixed
    sizes: Mixed
    strides: Mixed


class Padding(NamedTuple):
    low: Mixed
    high: Mixed


def slice_of(op: Operation) -> Slice:
    """Reads the bounds of a `tensor.extract_slice` or `tensor.insert_slice`."""
    dynamic = iter(op.operands[1 if op.name == "tensor.extract_slice" else 2 :])
    return Slice(*(mixed(integers_of(op, f"static_{name}"), dynamic) for name in Slice._fields))


def padding_of(op: Operation) -> Padding:
    """Reads the amounts of a `tensor.pad`."""
    dynamic = iter(op.operands[1:])
    return Padding(*(mixed(integers_of(op, f"static_{name}"), dynamic) for name in Padding._fields))


def mixed(static: Sequence[int], dynamic: Iterator[SSAValue]) -> Mixed:
    """Fills the dynamic places of a list with the next operands."""
    return tuple(next(dynamic) if number == DYNAMIC_INDEX else number for number in static)


def reassociation_of(op: Operation) -> list[list[int]]:
    """Lists the axes that make up each merged one of a `collapse_shape` or `expand_shape`."""
    groups = cast("ArrayAttr[ArrayAttr[IntegerAttr]]", op.properties["reassociation"])
    return [[axis.value.data for axis in group] for group in groups]
