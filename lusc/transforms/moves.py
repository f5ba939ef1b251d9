"""Shortens chains of ops that only move elements: reshapes, broadcasts and transposes."""

from dataclasses import dataclass

from xdsl.dialects import tensor
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import Operation
from xdsl.ir.affine import AffineExpr
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from lus.base.types import is_data, is_tensor, shape_of
from lus.ops import CompositeOp
from lusc.transforms.matching import (
    RESHAPES,
    long_axes,
    long_sizes,
    made_by,
    may_be_carrier,
    rearrangement_of,
    unreshaped,
)
from lusc.transforms.rewriting import Replacement, RewritePass, first_of, is_builtin


@dataclass(frozen=True)
class JoinReshapes(RewritePass):
    """Lets a reshape or a broadcast read past the reshapes before it."""

    name = "lus-join-reshapes"

    def pattern(self, module: ModuleOp) -> RewritePattern:
        return first_of(_ReshapeOfReshape(), _ExtractOfSplat(), _BroadcastOfReshape())


class _ReshapeOfReshape(RewritePattern):
    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter) -> None:
        if op.name not in RESHAPES or not is_data(op.results[0].type):
            return
        [result] = op.results
        source = unreshaped(result)
        before = made_by(op.operands[0], *RESHAPES)
        if before is None or source is result:
            return
        # One reshape takes two ops, by way of a flat axis.
        has_flat_end = min(len(shape_of(x.type)) for x in (source, result)) == 1
        if before.operands[0] is source and source.type != result.type and not has_flat_end:
            return
        replacement = Replacement(op)
        replacement.commit(rewriter, [replacement.builder.reshape(source, shape_of(result.type))])


class _ExtractOfSplat(RewritePattern):
    """A scalar that went into a tensor of one element comes out as it was."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: tensor.ExtractOp, rewriter: PatternRewriter) -> None:
        [result] = op.results
        source = unreshaped(result)
        if source is not result and source.type == result.type and not may_be_carrier(result):
            Replacement(op).commit(rewriter, [source])


class _BroadcastOfReshape(RewritePattern):
    """A broadcast needs no axes of size 1 to say where the others go."""

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter) -> None:
        moved = rearrangement_of(op.results[0]) if len(op.results) == 1 else None
        if moved is None or not is_tensor(moved.source.type):
            return
        source = unreshaped(moved.source)
        shape = shape_of(op.results[0].type)
        is_transpose = len(moved.axes) == len(shape) and None not in moved.axes
        if is_transpose or source is moved.source or long_sizes(source) != long_sizes(moved.source):
            return
        targets = (moved.axes[axis] for axis in long_axes(moved.source))
        places = dict(zip(long_axes(source), targets, strict=True))
        axes = map(places.get, range(len(shape_of(source.type))))
        indexing = [AffineExpr.constant(0) if axis is None else axis for axis in axes]
        replacement = Replacement(op)
        b = replacement.builder
        is_scalar = not is_tensor(source.type)
        result = b.splat(source, shape) if is_scalar else b.rearrange(source, shape, indexing)
        replacement.commit(rewriter, [result])


@dataclass(frozen=True)
class FoldTransposes(RewritePass):
    """Lets a dot read a transposed operand where it lies, by changing the dot's spec."""

    name = "lus-fold-transposes"

    def pattern(self, module: ModuleOp) -> RewritePattern:
        return _DotOfTranspose()


class _DotOfTranspose(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: CompositeOp, rewriter: PatternRewriter) -> None:
        spec = op.options.data.get("spec")
        if not is_builtin(op, "dot") or not isinstance(spec, StringAttr) or "." in spec.data:
            return
        factors, arrow, result = spec.data.replace(" ", "").partition("->")
        terms = factors.split(",")
        operands = list(op.operands)
        for n, term in enumerate(terms):
            moved = rearrangement_of(operands[n])
            if moved and term and len(moved.axes) == len(term) and None not in moved.axes:
                terms[n] = "".join(term[axis] for axis in moved.axes if axis is not None)
                operands[n] = moved.source
        if operands == list(op.operands):
            return
        options = {**op.options.data, "spec": StringAttr(",".join(terms) + arrow + result)}
        dot = CompositeOp("dot", operands, op.result_types, options)
        dot.location = op.location
        replacement = Replacement(op)
        replacement.builder.place(dot)
        replacement.commit(rewriter, dot.results)
