"""Functions that move elements, and `load`."""

import os
from math import inf, prod
from pathlib import Path

from lus.diagnostics import Code
from lusc.arrays import layout
from lusc.arrays.arithmetic import astype, compare, where
from lusc.arrays.dtypes import INT64
from lusc.arrays.indexing import scatter
from lusc.arrays.refusals import require
from lusc.arrays.tensor import Tensor
from lusc.lustre.core.conversions import INTEGERS, NUMBERS, mismatch, settled
from lusc.lustre.core.statics import integers_of, sized, string_of
from lusc.lustre.core.terms import Numeral, Pending, Term
from lusc.lustre.core.types import DataType
from lusc.lustre.expressions.arithmetic import add
from lusc.lustre.expressions.faults import protected
from lusc.lustre.expressions.functions.registry import BuiltInCall, built_in
from lusc.lustre.loading import loaded_constant


def _numbers(call: BuiltInCall, role: str) -> list[int]:
    """Takes off the integers that follow the first argument, singly or as a list."""
    written = [*call.statics, *call.arguments[1:]]
    call.statics.clear()
    del call.arguments[1:]
    return [number for each in written for number in integers_of(call.env, each, role)]


@built_in("reshape")
def _reshape(call: BuiltInCall) -> Term:
    sizes = _numbers(call, "a size")

    def build(x: Tensor) -> Tensor:
        require(sizes.count(-1) <= 1 and min(map(abs, sizes), default=1), "the sizes are unclear")
        rest = x.size // abs(prod(sizes))
        shape = tuple(rest if size == -1 else size for size in sizes)
        return layout.reshape(x, sized(call.env, DataType(x.dtype), shape, call.extent).shape)

    return call.uniform(call.terms(1), build)


@built_in("transpose")
def _transpose(call: BuiltInCall) -> Term:
    order = _numbers(call, "an axis")
    return call.uniform(call.terms(1), lambda x: layout.transpose(x, order or range(x.rank)[::-1]))


@built_in("reverse")
def _reverse(call: BuiltInCall) -> Term:
    axis = call.axis(position=1) or 0
    return call.uniform(call.terms(1), lambda x: layout.flip(x, layout.axis_of(axis, x.rank)))


@built_in("concat")
def _concat(call: BuiltInCall) -> Term:
    """An operand with one axis fewer than the others counts as one row."""
    axis = call.axis() or 0

    def build(*parts: Tensor) -> Tensor:
        rank = max(1, *(part.rank for part in parts))
        along = layout.axis_of(axis, rank)
        require(all(part.rank >= rank - 1 for part in parts), "the ranks do not fit")
        return layout.concat(
            [x if x.rank == rank else layout.unsqueeze(x, along) for x in parts], along
        )

    return call.uniform(call.terms(1, inf), build)


@built_in("size")
def _size(call: BuiltInCall) -> Term:
    """The length of an axis, by default the first. It is a constant, even of a stream."""
    axis = call.axis(position=1) or 0
    call.env = call.env.within(constant_role=None)
    (term,) = call.terms(1)
    shape = (settled(call.env, term) if isinstance(term, Pending) else term).type.shape
    with call.env.building(call.extent):
        return Numeral.of(shape[layout.axis_of(axis, len(shape))], call.extent)


@built_in("load")
def _load(call: BuiltInCall) -> Term:
    env = call.env
    call.require(len(call.arguments), 1, 2)
    path, *key = (string_of(env, each, "a file's name, or a key,") for each in call.arguments)
    if "\0" in path:
        raise env.error(Code.INPUT, "this is no file's name", call.arguments[0])
    if env.source.is_included:
        folder = os.path.relpath(Path(env.source.name).parent, env.source.root)
        path = Path(folder, path).as_posix()
    return loaded_constant(env, path, key[0] if key else None, call.extent)


@built_in("add_at")
def _add_at(call: BuiltInCall) -> Term:
    """Adds each row of the third argument to the row of the first that the second names."""
    env = call.env
    x, written, rows = call.terms(3)
    places = settled(env, written)
    if places.type.kind not in INTEGERS or len(places.type.shape) != 1:
        raise mismatch(env, places, "the places are a vector of integers")

    def build(x: Tensor, rows: Tensor) -> Tensor:
        fits = x.rank and rows.shape == (*places.type.shape, *x.shape[1:])
        require(fits, "there must be one row for each place")
        at = astype(protected(env, places, 0), INT64)
        # A place below zero must be out of range, and not count from the end.
        return scatter(x, [where(compare("lt", at, 0), x.shape[0], at)], rows, add)

    return call.uniform([x, rows], build, NUMBERS, folds=False)
