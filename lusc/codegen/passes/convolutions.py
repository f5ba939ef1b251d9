"""Gives convolutions their kernels, each with its whole epilogue and the pool that follows it.

It runs ahead of the choice among families, which merges loops and knows no pools.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from lusc.codegen.ir.builder import OpBuilder
from lusc.codegen.ir.constants import Constants
from lusc.codegen.ir.contraction import Contraction
from lusc.codegen.ir.ops import Block, Nest, Op
from lusc.codegen.ir.uses import Uses
from lusc.codegen.kernels import convolution, sparse
from lusc.codegen.kernels.convolution import ConvLayer
from lusc.codegen.options import Options
from lusc.codegen.passes.copies import in_memory_order, with_padding_copied
from lusc.codegen.passes.epilogues import Followers, Offer
from lusc.codegen.passes.thin_layers import with_terms_in_runs
from lusc.codegen.targets import Target


def fuse_convolutions(body: Block, options: Options) -> None:
    uses = Uses(body)
    for block in body.walk():
        followers = Followers(block, uses)
        absorbed: set[Op] = set()
        ops: list[Op] = []
        for op in block.ops:
            new = None
            if isinstance(op, Contraction) and dense_layer(op, options.target):
                new = _fused(op, followers, absorbed, options)
            if isinstance(op, Contraction) and not new:
                new = with_terms_in_runs(op, options.target)
            ops += new or [op]
        block.ops = [op for op in ops if op not in absorbed]


def dense_layer(op: Contraction, target: Target) -> ConvLayer | None:
    """The op as a layer of several pixels, unless its weights are better stored without zeros."""
    layer = convolution.read_layer(op, target)
    if layer is None or not layer.axes:
        return None
    return None if sparse.kernel_for(op.simplified(), target) else layer


def _fused(
    op: Contraction, followers: Followers, absorbed: set[Op], options: Options
) -> list[Op] | None:
    """The ops that replace `op`. The nests that they make needless are added to `absorbed`."""
    b = OpBuilder(Constants())
    lhs, rhs = (with_padding_copied(b, in_memory_order(factor)) for factor in op.factors)
    padded = next((factor for factor in op.factors if factor.is_padded), None)
    forms = [(op.lhs, op.rhs, []), (lhs, rhs, b.scope.block.ops)]
    for offer, (lhs, rhs, copies) in product(_offers(op, followers), forms):
        candidate = replace(offer.contraction, lhs=lhs, rhs=rhs)
        candidate.kernel = convolution.kernel_for(candidate, options, padded)
        if candidate.kernel:
            followers.accept(op, offer)
            absorbed.update(offer.absorbed)
            return [*copies, candidate]
    return None


def _offers(op: Contraction, followers: Followers) -> Iterator[Offer]:
    """The longest epilogue first, and each with any reduction that alone reads it, then without."""
    for offer in followers.offers(op, is_eager=True):
        match list(followers.uses.users[offer.contraction.target.base]):
            case [Nest(kept=None) as pool] if pool.reduced and pool in followers.positions:
                yield Offer(replace(offer.contraction, pool=pool), (*offer.absorbed, pool))
        yield offer
