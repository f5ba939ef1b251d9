"""Constants and the `tensor` dialect. A result may be a view of an operand, as neither changes."""

from collections.abc import Callable, Sequence

import numpy as np
from xdsl.ir import Operation, SSAValue

from lus.arrays import Array, dtype_of, to_array
from lus.base.regions import captured_by
from lus.base.types import shape_of
from lus.upstream.attributes import integer_of
from lus.upstream.slices import Mixed, padding_of, slice_of
from lusc.numerics.broadcasting import can_broadcast
from lusc.numerics.execution import Kernel, OpSequence, Preparer, Routine, Trap, Values


def _result_shape(op: Operation) -> tuple[int, ...]:
    return shape_of(op.results[0].type)


def _constant(op: Operation, _: Preparer) -> Kernel:
    value = to_array(op.properties["value"])[()]  # NumPy is faster on scalars than on 0-d arrays.
    return lambda: value


def _empty(op: Operation, _: Preparer) -> Kernel:
    zeros = np.broadcast_to(np.zeros((), dtype_of(op.results[0].type)), _result_shape(op))
    return lambda: zeros


def _splat(op: Operation, _: Preparer) -> Kernel:
    shape = _result_shape(op)
    return lambda x: np.broadcast_to(x, shape)


def _from_elements(op: Operation, _: Preparer) -> Kernel:
    shape = _result_shape(op)
    dtype = dtype_of(op.results[0].type)
    return lambda *elements: np.array(elements, dtype).reshape(shape)


def _reshape(op: Operation, _: Preparer) -> Kernel:
    shape = _result_shape(op)
    return lambda x, *_: x.reshape(shape)


def _concat(op: Operation, _: Preparer) -> Kernel:
    axis = integer_of(op, "dim")
    return lambda *parts: np.concatenate(parts, axis)


def _check(index: int, size: int) -> None:
    if not 0 <= index < size:
        raise Trap(f"index {index} is out of range for an axis of size {size}")


def _checked(indices: tuple[Array, ...], shape: Sequence[int]) -> tuple[Array, ...]:
    """Passes on indices that lie within a shape, and traps on others.

    In a linalg body, each index may be an array.
    """
    for index, size in zip(indices, shape, strict=True):
        for extreme in (index.min(), index.max()) if index.ndim else (index,):
            _check(int(extreme), size)
    return indices


def _extract(x: Array, *indices: Array) -> Array:
    return x[_checked(indices, x.shape)]


def _insert(element: Array, into: Array, *indices: Array) -> Array:
    result = np.array(into)
    result[_checked(indices, into.shape)] = element
    return result


def _numbers(op: Operation, lists: Sequence[Mixed]) -> Callable[[Values], list[list[int]]]:
    """A function from the op's inputs to `lists`, with their dynamic entries filled in."""
    positions = {operand: position for position, operand in enumerate(op.operands)}
    return lambda inputs: [
        [int(inputs[positions[n]]) if isinstance(n, SSAValue) else n for n in entries]
        for entries in lists
    ]


def _selection(
    shape: Sequence[int], offsets: list[int], sizes: list[int], strides: list[int]
) -> tuple[slice, ...]:
    parts: list[slice] = []
    for extent, first, size, stride in zip(shape, offsets, sizes, strides, strict=True):
        last = first + (size - 1) * stride
        _check(first, extent)
        _check(last, extent)
        stop = last + 1 if stride >= 0 else last - 1
        parts.append(slice(first, None if stop < 0 else stop, stride or 1))
    return tuple(parts)


def _extract_slice(op: Operation, _: Preparer) -> Kernel:
    shape = _result_shape(op)
    bounds = _numbers(op, slice_of(op))

    def kernel(*inputs: Array) -> Array:
        x = inputs[0]
        offsets, sizes, strides = bounds(inputs)
        if 0 in sizes:
            return np.zeros(shape, x.dtype)
        part = x[_selection(x.shape, offsets, sizes, strides)]
        return (np.broadcast_to(part, sizes) if 0 in strides else part).reshape(shape)

    return kernel


def _insert_slice(op: Operation, _: Preparer) -> Kernel:
    bounds = _numbers(op, slice_of(op))

    def kernel(*inputs: Array) -> Array:
        part = inputs[0]
        result = np.array(inputs[1])
        offsets, sizes, strides = bounds(inputs)
        if 0 not in sizes:
            # With a stride of 0, the last element is the one that stays.
            written = tuple(slice(None if stride else -1, None) for stride in strides)
            result[_selection(result.shape, offsets, sizes, strides)] = part.reshape(sizes)[written]
        return result

    return kernel


def _filler(op: Operation, preparer: Preparer) -> Callable[[Array, Array, Values], Routine]:
    """A routine that gives each `wanted` element what the op's region makes of its index."""
    block = op.regions[0].block
    body = OpSequence.of_block(block, captured_by(op), preparer)
    broadcasts = can_broadcast(block, block.args, preparer)
    is_uniform = broadcasts and all(index.first_use is None for index in block.args)

    def fill(result: Array, wanted: Array, captured: Values) -> Routine:
        if not wanted.any():
            return [result]
        if is_uniform:
            (result[wanted],) = yield body.run(*[np.zeros((), np.int64)] * result.ndim, *captured)
        elif broadcasts:
            (result[wanted],) = yield body.run(*np.nonzero(wanted), *captured)
        else:
            for index in np.argwhere(wanted):
                (result[tuple(index)],) = yield body.run(*index, *captured)
        return [result]

    return fill


def _generate(op: Operation, preparer: Preparer) -> Kernel:
    shape = _result_shape(op)
    dtype = dtype_of(op.results[0].type)
    fill = _filler(op, preparer)

    def kernel(*captured: Array) -> Routine:
        return (yield fill(np.zeros(shape, dtype), np.ones(shape, bool), captured))

    return kernel


def _pad(op: Operation, preparer: Preparer) -> Kernel:
    shape = _result_shape(op)
    amounts = _numbers(op, padding_of(op))
    fill = _filler(op, preparer)
    operand_count = len(op.operands)

    def kernel(*inputs: Array) -> Routine:
        x = inputs[0]
        low, high = amounts(inputs)
        padded = tuple(map(sum, zip(low, x.shape, high, strict=True)))
        if min([0, *low, *high]) < 0 or padded != shape:
            raise Trap(f"the padding {low}, {high} does not fit the result")
        inside = tuple(slice(n, n + size) for n, size in zip(low, x.shape, strict=True))
        result = np.zeros(shape, x.dtype)
        outside = np.ones(shape, bool)
        result[inside] = x
        outside[inside] = False
        return (yield fill(result, outside, inputs[operand_count:]))

    return kernel


PREPARERS: dict[str, Callable[[Operation, Preparer], Kernel]] = {
    "arith.constant": _constant,
    "complex.constant": _constant,
    "tensor.empty": _empty,
    "tensor.splat": _splat,
    "tensor.from_elements": _from_elements,
    "tensor.generate": _generate,
    "tensor.collapse_shape": _reshape,
    "tensor.expand_shape": _reshape,
    "tensor.concat": _concat,
    "tensor.pad": _pad,
    "tensor.extract": lambda *_: _extract,
    "tensor.insert": lambda *_: _insert,
    "tensor.extract_slice": _extract_slice,
    "tensor.insert_slice": _insert_slice,
}
