"""Elementwise operations, with NumPy's broadcasting. A Python number takes its partner's type."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import inf, prod

import numpy as np
from numpy.typing import DTypeLike
from xdsl.ir import SSAValue

from lus.builder import Builder
from lusc.arrays.computing import emit, emitter_of
from lusc.arrays.dtypes import (
    BOOL,
    FLOAT,
    INT64,
    DType,
    element_for,
    is_half,
    is_packed,
    require_room,
)
from lusc.arrays.layout import broadcast, reshape, without_repeats
from lusc.arrays.recipes import remembered, unfolded
from lusc.arrays.refusals import Malformed, Unsupported, require
from lusc.arrays.tensor import Tensor, constant, full

Operand = Tensor | float
Function = Callable[..., Tensor]


def common_shape(*shapes: Sequence[int]) -> tuple[int, ...]:
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        listed = " and ".join(str(list(shape)) for shape in shapes)
        raise Malformed(f"the shapes {listed} do not broadcast together") from None


def elementwise(
    build: Callable[..., SSAValue], operands: Sequence[Tensor], dtype: DType, is_dear: bool = False
) -> Tensor:
    """Broadcasts the operands, and applies `build` to them.

    A known result that `is_dear` to compute is stored as a table, however large.
    """
    shape = common_shape(*(x.shape for x in operands))
    if 0 in shape:
        return full(shape, 0, dtype)
    if emitter_of(operands):
        return _applied(build, operands, dtype)
    operands = [without_repeats(x) for x in operands]
    result = _applied(build, operands, dtype)
    if not is_dear:
        result = remembered(result, lambda *xs: _applied(build, xs, dtype), *operands)
    return broadcast(result, shape)


def _applied(build: Callable[..., SSAValue], operands: Sequence[Tensor], dtype: DType) -> Tensor:
    shape = common_shape(*(x.shape for x in operands))

    def prepared(x: Tensor) -> Tensor:
        # A constant is spread at run time, so that the weights stay small.
        is_free = x.size == prod(shape) or (x.size == 1 and x.array is not None)
        return broadcast(x, shape) if is_free or not emitter_of(operands) else x

    def spread(b: Builder, *values: SSAValue) -> SSAValue:
        return build(b, *(b.broadcast(value, shape) if shape else value for value in values))

    return emit(spread, [prepared(x) for x in operands], dtype)


def alike(*operands: Operand) -> list[Tensor]:
    """Makes tensors of the numbers among some operands, and requires one type of all."""
    dtype = next(x.dtype for x in operands if isinstance(x, Tensor))
    tensors = [x if isinstance(x, Tensor) else constant(x, dtype) for x in operands]
    types = dict.fromkeys(x.dtype.name for x in tensors)
    require(len(types) == 1, f"its operands mix the types {' and '.join(types)}")
    return tensors


def by_kind(dtype: DType | None = None, /, **names: str) -> Function:
    """Makes a function from an upstream op for each kind: `f`, `i`, `u`, `b`, or as in `iu`."""
    table = {kind: name for kinds, name in names.items() for kind in kinds}

    def function(*operands: Operand) -> Tensor:
        tensors = alike(*operands)
        first = tensors[0]
        if first.kind not in table:
            raise Unsupported(f"it is not supported on {first.dtype.name}")
        result = first.dtype if dtype is None else dtype
        element = element_for(result)
        name = table[first.kind]
        is_dear = name.startswith("math.") and not name.startswith("math.abs")
        return elementwise(
            lambda b, *xs: b.apply(name, *xs, element=element), tensors, result, is_dear
        )

    return function


def real(name: str) -> Function:
    return by_kind(f=f"math.{name}")


add = by_kind(f="arith.addf", iu="arith.addi")
subtract = by_kind(f="arith.subf", iu="arith.subi")
multiply = by_kind(f="arith.mulf", iu="arith.muli")
divide = by_kind(f="arith.divf", i="arith.divsi", u="arith.divui")
remainder = by_kind(f="arith.remf", i="arith.remsi", u="arith.remui")
maximum = by_kind(f="arith.maximumf", i="arith.maxsi", u="arith.maxui", b="arith.ori")
minimum = by_kind(f="arith.minimumf", i="arith.minsi", u="arith.minui", b="arith.andi")
and_ = by_kind(iub="arith.andi")
or_ = by_kind(iub="arith.ori")
xor = by_kind(iub="arith.xori")
exp = real("exp")
log = real("log")
sqrt = real("sqrt")
tanh = real("tanh")


def negate(x: Tensor) -> Tensor:
    return elementwise(Builder.neg, [x], x.dtype)


def invert(x: Tensor) -> Tensor:
    return elementwise(Builder.not_, [x], x.dtype)


def absolute(x: Tensor) -> Tensor:
    return x if x.kind == "u" else by_kind(f="math.absf", i="math.absi")(x)


def square(x: Tensor) -> Tensor:
    return multiply(x, x)


def scaled(x: Tensor, factor: float) -> Tensor:
    if factor == 1:
        return x
    if x.kind != "f" and factor != int(factor):
        raise Unsupported(f"it scales integers by {factor}")
    return multiply(x, factor)


def compare(relation: str, x: Operand, y: Operand) -> Tensor:
    """Compares by `eq`, `ne`, `lt`, `le`, `gt` or `ge`."""
    operands = alike(x, y)
    is_unsigned = operands[0].kind in "ub" and relation not in ("eq", "ne")
    predicate = f"u{relation}" if is_unsigned else relation
    return elementwise(lambda b, x, y: b.compare(predicate, x, y), operands, BOOL)


def where(condition: Tensor, if_true: Operand, if_false: Operand) -> Tensor:
    choices = alike(if_true, if_false)
    return elementwise(Builder.select, [condition, *choices], choices[0].dtype)


def clamp(x: Tensor, low: Operand, high: Operand) -> Tensor:
    return minimum(maximum(x, low), high)


def extremes(dtype: DType) -> tuple[float, float]:
    """Returns the least and the greatest value of a type."""
    if dtype.kind in "iu":
        return np.iinfo(dtype).min, np.iinfo(dtype).max
    return (False, True) if dtype == BOOL else (-inf, inf)


def astype(x: Tensor, wanted: DTypeLike) -> Tensor:
    """Converts to another type. Weights of 8 or 16 bits are stored narrow, and widened by ops."""
    dtype = np.dtype(wanted)
    if dtype == x.dtype:
        return x
    element = element_for(dtype)
    if x.array is not None and is_packed(x.dtype):
        is_integer = x.dtype.name.startswith(("int", "uint"))
        return astype(
            constant(x.array.astype(np.int8 if is_integer else FLOAT), name=x.name), dtype
        )
    if x.kind in "iuf" and x.size > 1 and x.dtype.itemsize < min(dtype.itemsize, 4):
        x = unfolded(x)
    if "c" in (x.kind, dtype.kind):
        raise Unsupported("it casts complex numbers")
    if x.kind == "f" and dtype.kind in "iu" and dtype.itemsize < 4:
        # ONNX leaves overflow open. Runtimes go by way of int32 and wrap, and models rely on it.
        return astype(astype(x, np.int32), dtype)
    signed = (dtype.kind if x.kind == "f" else x.kind) != "u"
    return elementwise(lambda b, value: b.cast(value, element, signed), [x], dtype)


def reinterpret(x: Tensor, dtype: DType) -> Tensor:
    require(dtype.itemsize == x.dtype.itemsize, f"{x.dtype} and {dtype} differ in width")
    element = element_for(dtype)
    if x.array is None and element == element_for(x.dtype):
        return replace(x, dtype=dtype)
    if BOOL in (dtype, x.dtype):
        return astype(x, dtype)
    return elementwise(lambda b, v: b.apply("arith.bitcast", v, element=element), [x], dtype)


def widened(x: Tensor) -> Tensor:
    return astype(x, FLOAT) if is_half(x.dtype) else x


def counting(count: int) -> Tensor:
    """Counts from 0, as `numpy.arange`."""

    def counted(zero: Tensor) -> Tensor:
        return emit(lambda b, _: b.iota([count], 0, element_for(INT64)), [zero], INT64)

    require_room([count], INT64)
    return remembered(constant(np.arange(count), INT64), counted, constant(0, INT64))


def iota(shape: Sequence[int], axis: int) -> Tensor:
    """Returns the indices along an axis, ready to broadcast to `shape`."""
    return reshape(counting(shape[axis]), [shape[axis], *[1] * len(shape[axis:][1:])])
