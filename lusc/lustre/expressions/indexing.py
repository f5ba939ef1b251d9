"""Subscripts, slices and updates. A constant subscript below zero counts from the end."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from xdsl.ir import SSAValue

from lus.base.types import index
from lus.builder import Builder
from lus.diagnostics import Code
from lusc.arrays.arithmetic import astype
from lusc.arrays.computing import emit
from lusc.arrays.dtypes import INT64
from lusc.arrays.indexing import pick, read_block, take, write_block
from lusc.arrays.layout import along, replaced, reshape, row, unsqueeze
from lusc.arrays.tensor import Tensor, constant
from lusc.lustre.core.conversions import INTEGERS, conformed, mismatch, settled
from lusc.lustre.core.environment import Environment, rule
from lusc.lustre.core.statics import integer_of
from lusc.lustre.core.terms import Flow, Numeral, Pending, Term, known_array
from lusc.lustre.expressions.faults import as_a_whole, protected, with_more_axes
from lusc.lustre.syntax import tree

Subscript = slice | Flow


@rule(tree.IndexExpr)
def _index(env: Environment, written: tree.IndexExpr) -> list[Term]:
    outer = env
    env = as_a_whole(env)
    dropped = sum(not isinstance(each, tree.SliceExpr) for each in written.subscripts)
    operand = with_more_axes(outer, dropped).single(written.operand)
    kept = max(len(operand.type.shape) - dropped, 0)
    subscripts = [_subscript(with_more_axes(outer, -kept), each) for each in written.subscripts]
    if sum(isinstance(at, Flow) and at.tensor.rank > 0 for at in subscripts) > 1:
        raise env.error(Code.UNSUPPORTED, "only one subscript may be a tensor", written)

    def indexed(flow: Flow) -> Flow:
        _check(env, written, flow, subscripts)
        # Each element of such a result has a subscript of its own, and so a guard of its own.
        first = subscripts[0]
        is_lookup = flow.tensor.rank == 1 and isinstance(first, Flow) and first.tensor.rank > 0
        with env.building(written.extent):
            tensor = _read(outer if is_lookup else env, flow.tensor, subscripts)
        return Flow(tensor, written.extent, flow.enumeration)

    if isinstance(operand, Flow):
        return [indexed(operand)]
    is_fixed = all(isinstance(at, slice) or at.tensor.array is not None for at in subscripts)
    if isinstance(operand, Pending) or not is_fixed:
        return [_once_typed(env, operand, indexed, written.extent)]
    _check(env, written, operand, subscripts)
    numbers = operand.numbers
    for axis, at in reversed(list(enumerate(subscripts))):
        key = at if isinstance(at, slice) else at.tensor.array
        numbers = np.asarray(numbers[(*[slice(None)] * axis, key)], numbers.dtype)
    return [Numeral(numbers, written.extent, operand.default, operand.is_truncated)]


@rule(tree.SliceExpr)
def _slice(env: Environment, written: tree.SliceExpr) -> list[Term]:
    raise env.error(Code.TYPE, "a slice is no value", written)


def _subscript(env: Environment, written: tree.Expression) -> Subscript:
    if isinstance(written, tree.SliceExpr):
        parts = (written.start, written.stop, written.step)
        start, stop, step = (part and integer_of(env, part, "a slice's bound") for part in parts)
        if step == 0:
            raise env.error(Code.TYPE, "a slice's step cannot be 0", written)
        return slice(start, stop, step)
    term = env.single(written)
    flow = settled(env, term, INT64 if isinstance(term, Numeral) else None)
    if flow.type.kind not in INTEGERS:
        raise mismatch(env, flow, "a subscript is an integer")
    return flow


def _check(
    env: Environment, written: tree.IndexExpr, operand: Term, subscripts: list[Subscript]
) -> None:
    shape = operand.type.shape
    described = f"{env.quote(operand)} is {operand.type}"
    if len(subscripts) > len(shape):
        message = (
            f"{described}, so it takes {len(shape) or 'no'} subscript{'s' * (len(shape) != 1)}"
        )
        raise env.error(Code.TYPE, message, written.subscripts[len(shape)])
    for place, at, size in zip(written.subscripts, subscripts, shape, strict=False):
        if isinstance(at, slice):
            outside = [n for n in (at.start, at.stop) if n is not None and abs(n) > size]
            if not outside and not range(size)[at]:
                raise env.error(Code.TYPE, f"{described}, and this slice of it is empty", place)
        else:
            known = known_array(at)
            ends = () if known is None else (int(known.min()), int(known.max()))
            outside = [n for n in ends if not -size <= n < size]
        if outside:
            raise env.error(Code.TYPE, f"{described}, so {outside[0]} is out of range", place)


def _read(env: Environment, x: Tensor, subscripts: list[Subscript]) -> Tensor:
    flows = [at for at in subscripts if isinstance(at, Flow) and not at.tensor.shape]
    if len(flows) == x.rank and (x.array is None or any(f.tensor.array is None for f in flows)):
        return _element(x, [_position(env, at, n) for at, n in zip(flows, x.shape, strict=True)])
    for axis, at in reversed(list(enumerate(subscripts))):
        if isinstance(at, slice):
            x = along(x, axis, at)
            continue
        position = _position(env, at, x.shape[axis])
        shape = replaced(x.shape, axis, *position.shape)
        if position.array is not None:
            x = take(x, position, axis) if position.shape else row(x, position.item(""), axis)
        elif position.shape:
            spread = reshape(position, [*position.shape, *[1] * (x.rank - axis - 1)])
            x = pick(x, shape, [*range(axis), spread, *range(axis + position.rank, len(shape))])
        else:
            x = reshape(read_block(x, {axis: position}, replaced(x.shape, axis, 1)), shape)
    return x


def _position(env: Environment, at: Flow, size: int) -> Tensor:
    """Returns a subscript that counts from the front. One of run time faults if it is negative."""
    if at.tensor.array is not None:
        return constant(at.tensor.array.astype(INT64) % size)
    return astype(protected(env, at, 0), INT64)


def _element(x: Tensor, positions: list[Tensor]) -> Tensor:
    varying = [position for position in positions if position.array is None]

    def build(b: Builder, source: SSAValue, *values: SSAValue) -> SSAValue:
        given = iter(values)
        at = [b.cast(next(given), index) if p.array is None else p.item("") for p in positions]
        return b.extract(source, at)

    return emit(build, [x, *varying], x.dtype)


@rule(tree.UpdateExpr)
def _update(env: Environment, written: tree.UpdateExpr) -> list[Term]:
    operand = with_more_axes(env, 0).single(written.operand)
    env = as_a_whole(env)
    rank = len(operand.type.shape)
    item = env.within(ranks=(rank - 1,) if rank else ()).single(written.item)
    at = _subscript(env.scalar(), written.index)
    assert isinstance(at, Flow)
    if at.tensor.shape:
        raise mismatch(env, at, "an update takes one subscript")

    def updated(whole: Flow) -> Flow:
        _check(env, tree.IndexExpr(written.extent, written.operand, [written.index]), whole, [at])
        part = conformed(env, item, whole.type.with_shape(whole.type.shape[1:]), "an element")
        with env.building(written.extent):
            corner = {0: _position(env, at, whole.tensor.shape[0])}
            tensor = write_block(whole.tensor, corner, unsqueeze(part.tensor, 0))
        return replace(whole, tensor=tensor, extent=written.extent)

    if isinstance(operand, Flow) or isinstance(item, Flow):
        return [updated(settled(env, operand, item.type.dtype))]
    return [_once_typed(env, operand, updated, written.extent)]


def _once_typed(
    env: Environment, operand: Numeral | Pending, apply: Callable[[Flow], Flow], extent: range
) -> Pending:
    return Pending(lambda dtype: apply(settled(env, operand, dtype)), extent, operand.default)
