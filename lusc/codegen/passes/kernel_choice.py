"""Gives each contraction a kernel, and as much of what follows it as that kernel will take.

The first family that accepts any form of it wins. What it declines stays in nests of its own.
A Fourier transform has only one kernel, which states here what scratch it needs.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

from numpy.typing import NDArray

from lusc.codegen import kernels
from lusc.codegen.ir.builder import OpBuilder
from lusc.codegen.ir.constants import Constants, fingerprint
from lusc.codegen.ir.contraction import Contraction, Factor
from lusc.codegen.ir.ops import Block, Fft, Op
from lusc.codegen.ir.uses import Uses
from lusc.codegen.ir.values import DType, is_integer
from lusc.codegen.kernels import fft
from lusc.codegen.passes.copies import with_padding_copied, with_zero_point_subtracted
from lusc.codegen.passes.epilogues import Followers
from lusc.codegen.targets import Target


class _Operands(NamedTuple):
    """One way to present the factors, and the copies that it takes."""

    lhs: Factor
    rhs: Factor
    copies: list[Op]


Tables = dict[tuple[DType, bytes], NDArray[Any]]
"""The constants that kernels have packed so far, by their fingerprints."""


def choose_kernels(body: Block, target: Target, has_twin: bool, tables: Tables) -> None:
    uses = Uses(body)
    for block in body.walk():
        followers = Followers(block, uses)
        absorbed: set[Op] = set()
        ops: list[Op] = []
        for op in block.ops:
            if isinstance(op, Contraction) and not op.kernel:
                ops += _chosen(op, followers, absorbed, target, has_twin)
                _share_tables(ops[-1], tables)
            elif isinstance(op, Fft):
                ops.append(replace(op, kernel=fft.kernel(op, target)))
            else:
                ops.append(op)
        block.ops = [op for op in ops if op not in absorbed]


def _share_tables(op: Op, tables: Tables) -> None:
    """Frees a packed copy of weights at once if there is one like it, as a step's and a block's."""
    for constant in op.kernel.constants if isinstance(op, Contraction) and op.kernel else ():
        if constant.data is not None:
            constant.data = tables.setdefault(fingerprint(constant.data), constant.data)


def _chosen(
    op: Contraction, followers: Followers, absorbed: set[Op], target: Target, has_twin: bool
) -> list[Op]:
    """The ops that replace `op`. The nests that they make needless are added to `absorbed`."""
    forms = list(_forms(op, has_twin))
    for family, offer, form in product(kernels.FAMILIES, followers.offers(op), forms):
        candidate = replace(offer.contraction, lhs=form.lhs, rhs=form.rhs).simplified()
        candidate.kernel = family(candidate, target)
        if candidate.kernel:
            followers.accept(op, offer)
            absorbed.update(offer.absorbed)
            return [*form.copies, candidate]
    plainest = forms[-1]
    return [*plainest.copies, replace(op, lhs=plainest.lhs, rhs=plainest.rhs)]


def _forms(op: Contraction, has_twin: bool) -> Iterator[_Operands]:
    """The factors as they are, then with the padding copied, then with no zero points either."""
    total = op.epilogue.total.dtype
    is_padded = any(factor.is_padded for factor in op.factors)
    # A block of cycles has its padding copied, and a float sum's order follows from the strides.
    if not is_padded or not has_twin or is_integer(total):
        yield _Operands(op.lhs, op.rhs, [])
    if is_padded:
        b = OpBuilder(Constants())
        lhs, rhs = (with_padding_copied(b, factor) for factor in op.factors)
        yield _Operands(lhs, rhs, b.scope.block.ops)
    if any(factor.zero_point for factor in op.factors):
        b = OpBuilder(Constants())
        subtracted = (with_zero_point_subtracted(b, factor, total) for factor in op.factors)
        lhs, rhs = (with_padding_copied(b, factor) for factor in subtracted)
        yield _Operands(lhs, rhs, b.scope.block.ops)
