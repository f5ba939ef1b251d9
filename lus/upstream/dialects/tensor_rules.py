"""What each op of the tensor dialect must satisfy. A negative size is a dynamic one."""

from collections.abc import Sequence
from math import prod
from typing import Any

from xdsl.dialects.builtin import DYNAMIC_INDEX, IntegerType, TensorType, UnrankedTensorType
from xdsl.ir import Attribute, Operation, SSAValue

from lus.base.types import index
from lus.upstream.attributes import SEGMENTS, integer_of, integers_of
from lus.upstream.checks import (
    FLOATS,
    INTEGERS,
    agree,
    counted,
    expect_axes,
    expect_elements,
    expect_indices,
    expect_region,
    expect_tensor,
    expect_type,
    fail,
    scalar_of,
    shapes_agree,
    shown,
)
from lus.upstream.elements import width_of
from lus.upstream.slices import reassociation_of


def _result(op: Operation) -> TensorType:
    return expect_tensor(op, "result", op.results[0].type)


def _source_and_result(op: Operation) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Returns the shapes of the source and the result, whose elements must be alike."""
    source = expect_tensor(op, "source", op.operands[0].type)
    result = _result(op)
    expect_type(op, "result's elements", result.element_type, source.element_type)
    return source.get_shape(), result.get_shape()


def _expect_shape(op: Operation, role: str, found: Sequence[int], wanted: Sequence[int]) -> None:
    if not shapes_agree(found, wanted):
        fail(f"the {role} of {op.name} must have the shape {shown(wanted)}, not {shown(found)}")


def _expect_sizes(op: Operation, sizes: Sequence[SSAValue], shape: Sequence[int]) -> None:
    wanted = sum(size < 0 for size in shape)
    if len(sizes) != wanted:
        fail(f"{op.name} takes a size for each `?` of its result: {wanted}, not {len(sizes)}")
    expect_indices(op, "sizes", sizes)


def _total(sizes: Sequence[int], combine: Any = prod) -> int:
    return DYNAMIC_INDEX if DYNAMIC_INDEX in sizes else combine(sizes)


def empty(op: Operation) -> None:
    _expect_sizes(op, op.operands, _result(op).get_shape())


def splat(op: Operation) -> None:
    expect_type(op, "operand", op.operands[0].type, _result(op).element_type)
    _expect_sizes(op, op.operands[1:], _result(op).get_shape())


def from_elements(op: Operation) -> None:
    type = _result(op)
    if _total(type.get_shape()) != len(op.operands):
        fail(f"{op.name} cannot make {type} of {counted(len(op.operands), 'element')}")
    for operand in op.operands:
        expect_type(op, "operands", operand.type, type.element_type)


def generate(op: Operation) -> None:
    empty(op)
    _expect_element_body(op)


def _expect_element_body(op: Operation) -> None:
    type = _result(op)
    indices = [index] * type.get_num_dims()
    expect_region(op, op.regions[0], indices, "tensor.yield", [type.element_type])


def _expect_place(op: Operation, type: TensorType, indices: Sequence[SSAValue]) -> None:
    if len(indices) != type.get_num_dims():
        wanted = counted(type.get_num_dims(), "index")
        fail(f"{op.name} needs {wanted} for {type}, not {len(indices)}")
    expect_indices(op, "indices", indices)


def extract(op: Operation) -> None:
    type = expect_tensor(op, "source", op.operands[0].type)
    _expect_place(op, type, op.operands[1:])
    expect_type(op, "result", op.results[0].type, type.element_type)


def insert(op: Operation) -> None:
    type = expect_tensor(op, "destination", op.operands[1].type)
    _expect_place(op, type, op.operands[2:])
    expect_type(op, "element", op.operands[0].type, type.element_type)
    expect_type(op, "result", op.results[0].type, type)


def _mixed_lists(op: Operation, tensors: int, rank: int, *names: str) -> list[tuple[int, ...]]:
    lists = [integers_of(op, f"static_{name}") for name in names]
    for name, items in zip(names, lists, strict=True):
        if len(items) != rank:
            fail(f"{op.name} lists {len(items)} `{name}` for a tensor of rank {rank}")
    groups = (*[1] * tensors, *(items.count(DYNAMIC_INDEX) for items in lists))
    if integers_of(op, SEGMENTS) != groups or sum(groups) != len(op.operands):
        fail(f"the operands of {op.name} must come in groups of {list(groups)}")
    expect_indices(op, "bounds", op.operands[tensors:])
    return lists


def _check_slice(op: Operation, tensors: int, whole: Sequence[int], piece: Sequence[int]) -> None:
    offsets, sizes, strides = _mixed_lists(op, tensors, len(whole), "offsets", "sizes", "strides")
    for axis, bounds in enumerate(zip(offsets, sizes, strides, whole, strict=True)):
        _check_bounds(op, axis, *bounds)
    rest = list(piece)
    for size in sizes:
        if rest and rest[0] == size:
            del rest[0]
        elif size != 1:
            break
    else:
        if not rest:
            return
    fail(f"a slice of the sizes {shown(sizes)} cannot have the shape {shown(piece)}")


def _check_bounds(op: Operation, axis: int, offset: int, size: int, step: int, extent: int) -> None:
    if any(DYNAMIC_INDEX < bound < 0 for bound in (offset, size)):
        fail(f"the offsets and sizes of {op.name} cannot be negative")
    if extent < 0 or offset < 0:
        return
    last = offset if size <= 0 or step == DYNAMIC_INDEX else offset + (size - 1) * step
    for reached in (offset, last):
        if not 0 <= reached < extent:
            fail(f"{op.name} reaches index {reached} of axis {axis}, whose size is {extent}")


def extract_slice(op: Operation) -> None:
    _check_slice(op, 1, *_source_and_result(op))


def insert_slice(op: Operation) -> None:
    piece, whole = _source_and_result(op)
    expect_type(op, "destination", op.operands[1].type, op.results[0].type)
    _check_slice(op, 2, whole, piece)


def concat(op: Operation) -> None:
    result = _result(op)
    axis = integer_of(op, "dim")
    shape = list(result.get_shape())
    expect_axes(op, "dim", [axis], len(shape))
    lengths: list[int] = []
    for operand in op.operands:
        part = expect_tensor(op, "operands", operand.type)
        expect_type(op, "operands' elements", part.element_type, result.element_type)
        shape[axis] = DYNAMIC_INDEX
        _expect_shape(op, "operands", part.get_shape(), shape)
        shape = [max(pair) for pair in zip(shape, part.get_shape(), strict=True)]
        lengths.append(shape[axis])
    shape[axis] = _total(lengths, sum)
    _expect_shape(op, "result", result.get_shape(), shape)


def pad(op: Operation) -> None:
    source, result = _source_and_result(op)
    low, high = _mixed_lists(op, 1, len(source), "low", "high")
    if any(DYNAMIC_INDEX < amount < 0 for amount in (*low, *high)):
        fail(f"{op.name} cannot pad by a negative amount: crop with tensor.extract_slice")
    shape = [_total(parts, sum) for parts in zip(low, source, high, strict=True)]
    _expect_shape(op, "result", result, shape)
    _expect_element_body(op)


def _check_groups(op: Operation, merged: Sequence[int], split: Sequence[int]) -> None:
    groups = reassociation_of(op)
    if len(groups) != len(merged):
        fail(f"{op.name} needs a group of axes for each of {shown(merged)}, not {groups}")
    if not merged:
        if any(size != 1 for size in split):
            fail(f"{op.name} cannot match {shown(split)} with a tensor of one element")
        return
    if [axis for group in groups for axis in group] != list(range(len(split))) or [] in groups:
        fail(f"the groups of {op.name} must list each axis of {shown(split)} in order")
    sizes = [_total([split[axis] for axis in group]) for group in groups]
    if sizes != list(merged):
        fail(f"{op.name} groups {shown(split)} into {shown(sizes)}, not {shown(merged)}")


def collapse_shape(op: Operation) -> None:
    source, result = _source_and_result(op)
    _check_groups(op, result, source)


def expand_shape(op: Operation) -> None:
    source, result = _source_and_result(op)
    stated = integers_of(op, "static_output_shape")
    if not shapes_agree(stated, result) or any(DYNAMIC_INDEX < size < 0 for size in stated):
        fail(f"the output_shape of {op.name} is {list(stated)}, unlike its result's")
    _expect_sizes(op, op.operands[1:], stated)
    _check_groups(op, source, result)


def _shapes(op: Operation) -> list[tuple[int, ...] | None]:
    """Returns the shapes of the first operand and the result. None is of unknown rank."""
    return [_shape(op, value.type) for value in (op.operands[0], op.results[0])]


def _shape(op: Operation, type: Attribute) -> tuple[int, ...] | None:
    if not isinstance(type, TensorType | UnrankedTensorType):
        fail(f"{op.name} works on tensors, not {type}")
    return type.get_shape() if isinstance(type, TensorType) else None


def _expect_same_elements(op: Operation) -> None:
    source = scalar_of(op.operands[0].type)
    result = scalar_of(op.results[0].type)
    expect_type(op, "result's elements", result, source)


def _expect_same_shape(op: Operation) -> None:
    source, result = _shapes(op)
    if source is not None and result is not None:
        _expect_shape(op, "result", result, source)


def reshape(op: Operation) -> None:
    source, result = _shapes(op)
    _expect_same_elements(op)
    sizes = expect_tensor(op, "shape", op.operands[1].type)
    expect_elements(op, sizes, INTEGERS, "takes a shape of")
    rank = DYNAMIC_INDEX if result is None else len(result)
    if sizes.get_num_dims() != 1 or (result is not None and sizes.get_shape() != (rank,)):
        fail(f"the shape of {op.name} must list a size for each axis of its result, unlike {sizes}")
    if source is not None and result is not None and not agree(_total(source), _total(result)):
        fail(f"{op.name} cannot make {_total(result)} elements of {_total(source)}")


def cast(op: Operation) -> None:
    _expect_same_shape(op)
    _expect_same_elements(op)


def bitcast(op: Operation) -> None:
    _expect_same_shape(op)
    source = scalar_of(op.operands[0].type)
    result = scalar_of(op.results[0].type)
    plain = all(isinstance(x, IntegerType) or FLOATS.holds(x) for x in (source, result))
    if not plain or width_of(source) != width_of(result):
        fail(f"{op.name} needs integers or floats of one width, not {source} and {result}")


def measure(op: Operation) -> None:
    if _shape(op, op.operands[0].type) == () and op.name == "tensor.dim":
        fail(f"{op.operands[0].type} has no axis for {op.name} to measure")
    expect_indices(op, "axis and result", [*op.operands[1:], *op.results])


def _check_pieces(op: Operation, name: str, whole: Sequence[int], pieces: Sequence[int]) -> None:
    indices = expect_tensor(op, "indices", op.operands[-1].type)
    axes = integers_of(op, name)
    expect_elements(op, indices, INTEGERS, "takes indices that are")
    expect_axes(op, name, axes, len(whole))
    if not axes or indices.get_shape()[-1:] != (len(axes),):
        fail(f"the last axis of the indices of {op.name} must hold one for each of its `{name}`")
    batch = indices.get_shape()[:-1]
    full = (*batch, *(1 if axis in axes else size for axis, size in enumerate(whole)))
    short = (*batch, *(size for axis, size in enumerate(whole) if axis not in axes))
    if tuple(pieces) not in (full, short):
        fail(f"{op.name} moves a shape of {shown(full)} or {shown(short)}, not {shown(pieces)}")


def gather(op: Operation) -> None:
    _check_pieces(op, "gather_dims", *_source_and_result(op))


def scatter(op: Operation) -> None:
    pieces, whole = _source_and_result(op)
    expect_type(op, "destination", op.operands[1].type, op.results[0].type)
    _check_pieces(op, "scatter_dims", whole, pieces)
    if "unique" not in op.properties:
        fail(f"{op.name} must say `unique`: MLIR gives repeated indices no meaning")
