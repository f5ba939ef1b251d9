"""Keeps weights in the 16 bits that they came in, or the 8 where memory is dearer than time.

Folding has made floats of them, perhaps by way of slices, concatenations and transposes. So the
narrow form is found again from the floats, by `narrow_weights.py`.
"""

from collections.abc import Hashable, Iterable
from dataclasses import replace

from lusc.codegen.ir.builder import OpBuilder, OpenBlock
from lusc.codegen.ir.constants import Constants, fingerprint
from lusc.codegen.ir.contraction import Contraction, Factor
from lusc.codegen.ir.ops import Block, Compute, Load, Nest, Op
from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.values import F32, I8, I32, Value, View, is_half
from lusc.codegen.passes.copies import with_padding_copied
from lusc.codegen.passes.narrow_weights import NarrowWeights, narrow_weights

_Stored = dict[Hashable, Value]
"""16-bit weights by their bits. A step and its block must share one, or each packs a copy."""


def compact_weights(bodies: Iterable[Block], bytes_too: bool) -> None:
    """Rewrites each sum of products whose weights were widened while they were folded."""
    stored = _Stored()
    for block in (block for body in bodies for block in body.walk()):
        ops: list[Op] = []
        for op in block.ops:
            if not bytes_too and any(value.widened_from == I8 for value in op.reads()):
                ops.append(op)
            elif isinstance(op, Contraction):
                ops += (_sharing(each, stored) for each in _compacted(op))
            else:
                ops.append(_widening(op) if isinstance(op, Nest) and op.reduced else op)
        block.ops = ops


def _compacted(op: Contraction) -> list[Op]:
    """A kernel widens as it loads, and a scale for each sum comes after it. Loops do the rest."""
    for side, factor in zip(("lhs", "rhs"), op.factors, strict=True):
        weights = None if factor.is_padded else narrow_weights(factor.view, op.reduced)
        if weights is None:
            continue
        b = OpBuilder(Constants())
        scales = weights.scales
        if weights.zero_points or (scales and any(scales.strides[loop] for loop in op.reduced)):
            lhs, rhs = (with_padding_copied(b, each) for each in op.factors)
            return [*b.scope.block.ops, _widening(replace(op, lhs=lhs, rhs=rhs).summation())]
        op = replace(op, **{side: Factor.of(weights.stored)})
        return [op] if scales is None else _scaled(b, op, scales)
    return [op]


def _sharing(op: Op, stored: _Stored) -> Op:
    """The op, reading the first of all 16-bit weights that have the bits of its own."""
    if not isinstance(op, Contraction):
        return op
    for side, factor in zip(("lhs", "rhs"), op.factors, strict=True):
        base = factor.source.base
        if base.data is not None and is_half(base.dtype):
            source = replace(factor.source, base=stored.setdefault(fingerprint(base.data), base))
            op = replace(op, **{side: replace(factor, source=source)})
    return op


def _scaled(b: OpBuilder, op: Contraction, scales: View) -> list[Op]:
    strides = op.target.strides
    kept = sorted((n for n, stride in enumerate(strides) if stride), key=lambda n: -strides[n])
    sums = replace(op.target, base=Value(F32, op.target.base.size))
    if sums.base.is_scalar:
        scaling = Compute(Prim.MUL, (sums.base, b.load(scales.take_axes(kept))), op.target.base)
        return [replace(op, target=sums), scaling]

    def element() -> Value:
        return b.compute(Prim.MUL, b.load(sums.take_axes(kept)), b.load(scales.take_axes(kept)))

    b.fill(op.target.take_axes(kept), element)
    return [replace(op, target=sums), *b.scope.block.ops]


def _widening(nest: Nest) -> Nest:
    """The nest, with each of its weights loaded narrow and widened on the spot."""
    b = OpBuilder(Constants())
    with b.inside(OpenBlock(loops=nest.sizes)) as scope:
        for op in nest.body:
            weights = narrow_weights(op.view, nest.reduced) if isinstance(op, Load) else None
            if weights is None:
                b.append(op)
            else:
                _widen(b, weights, op.result)
    nest.body = scope.scalar_ops
    return nest


def _widen(b: OpBuilder, weights: NarrowWeights, result: Value) -> None:
    stored = b.load(weights.stored)
    if weights.zero_points:
        wide = b.compute(Prim.CONVERT, stored, dtype=I32)
        stored = b.compute(Prim.SUB, wide, b.load(weights.zero_points))
    if weights.scales is None:
        b.append(Compute(Prim.CONVERT, (stored,), result))
    else:
        steps = b.compute(Prim.CONVERT, stored, dtype=F32)
        b.append(Compute(Prim.ROUNDED_MUL, (steps, b.load(weights.scales)), result))
