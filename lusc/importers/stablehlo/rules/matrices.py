"""Cholesky factors and triangular systems, a row or a column at a time."""

from collections.abc import Sequence
from math import prod

from xdsl.dialects.builtin import i32
from xdsl.ir import SSAValue

from lus.base.types import element_of, shape_of, tensor
from lus.builder import Builder
from lusc.importers.stablehlo.rules.base import (
    Rule,
    Site,
    composite,
    conjugate,
    is_complex,
    parts_of,
)

_TRANSPOSED = (0, 2, 1)


def _stacked(b: Builder, x: SSAValue) -> SSAValue:
    """Reshapes matrices to have exactly one batch axis."""
    *batch, rows, columns = shape_of(x.type)
    return b.reshape(x, [prod(batch), rows, columns])


def _row_is(b: Builder, relation: str, shape: Sequence[int]) -> SSAValue:
    """Compares the row of each element of stacked matrices with its column."""
    return b.compare(relation, b.iota(shape, 1, i32), b.iota(shape, 2, i32))


def _triangle(b: Builder, a: SSAValue, is_lower: bool, diagonal: bool) -> SSAValue:
    """Zeros for the rest, which may hold anything."""
    relation = ("g" if is_lower else "l") + ("e" if diagonal else "t")
    return b.select(_row_is(b, relation, shape_of(a.type)), a, b.like(0, a))


def _diagonal_entry(b: Builder, a: SSAValue, at: SSAValue, like: SSAValue) -> SSAValue:
    """Reads one entry of each matrix's diagonal, and broadcasts it to the shape of `like`."""
    batch = shape_of(a.type)[0]
    entries = b.slice(a, [0, at, at], [batch, 1, 1])
    return b.broadcast(entries, shape_of(like.type))


def _triangular_solve(b: Builder, site: Site, a: SSAValue, rhs: SSAValue) -> SSAValue:
    a = _stacked(b, a)
    rhs = _stacked(b, rhs)
    is_lower = site["lower"]
    if site["transpose_a"] == "ADJOINT":
        a = conjugate(b, a)
    # x a = rhs is aᵀ xᵀ = rhsᵀ.
    if (site["transpose_a"] != "NO_TRANSPOSE") == site["left_side"]:
        a = b.transpose(a, _TRANSPOSED)
        is_lower = not is_lower
    side = range(3) if site["left_side"] else _TRANSPOSED
    rhs = b.transpose(rhs, side)
    (batch, size, columns) = shape_of(rhs.type)
    strict = _triangle(b, a, is_lower, diagonal=False)

    def solve_row(b: Builder, counter: SSAValue, x: SSAValue) -> SSAValue:
        at = counter if is_lower else b.sub(b.index(size - 1), counter)
        row = b.slice(rhs, [0, at, 0], [batch, 1, columns])
        factors = [b.slice(strict, [0, at, 0], [batch, 1, size]), x]
        row = b.sub(row, composite(b, "dot", factors, row.type, spec="bmk,bkn->bmn"))
        if not site["unit_diagonal"]:
            row = b.div(row, _diagonal_entry(b, a, at, row))
        return b.insert_slice(row, x, [0, at, 0])

    (solution,) = b.for_(0, size, 1, [b.like(0, rhs)], solve_row)
    return b.reshape(b.transpose(solution, side), site.shape)


def _cholesky(b: Builder, site: Site, a: SSAValue) -> SSAValue:
    """Factors each matrix. As in XLA, one that is not positive definite gives a NaN triangle."""
    side = range(3) if site.get("lower") else _TRANSPOSED
    a = b.transpose(_stacked(b, a), side)
    batch, size, _ = shape_of(a.type)
    column_type = tensor([batch, size, 1], element_of(a.type))
    below = _row_is(b, "ge", [batch, size, size])

    def factor_column(b: Builder, at: SSAValue, factor: SSAValue) -> SSAValue:
        row = conjugate(b, b.slice(factor, [0, at, 0], [batch, 1, size]))
        explained = composite(b, "dot", [factor, row], column_type, spec="bmk,bnk->bmn")
        rest = b.sub(b.slice(a, [0, 0, at], [batch, size, 1]), explained)
        pivot = b.slice(rest, [0, at, 0], [batch, 1, 1])
        root = b.apply("math.sqrt", parts_of(b, pivot)[0])
        if is_complex(a):
            root = b.apply("complex.create", root, b.like(0, root), element=element_of(a.type))
        column = b.div(rest, b.broadcast(root, [batch, size, 1]))
        column = b.select(b.slice(below, [0, 0, at], [batch, size, 1]), column, b.zero(column_type))
        return b.insert_slice(column, factor, [0, 0, at])

    (factor,) = b.for_(0, size, 1, [b.like(0, a)], factor_column)
    last = parts_of(b, _diagonal_entry(b, factor, b.index(size - 1), factor))[0]
    failed = b.select(below, b.like(float("nan"), a), b.like(0, a))
    factor = b.select(b.compare("gt", last, b.like(0, last)), factor, failed)
    return b.reshape(b.transpose(factor, side), site.shape)


RULES: dict[str, Rule] = {"cholesky": _cholesky, "triangular_solve": _triangular_solve}
