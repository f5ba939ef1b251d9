"""Folds what a constant decides, such as the guard on a divisor that inlining has made known."""

from dataclasses import dataclass

import numpy as np
from xdsl.dialects import arith
from xdsl.dialects.builtin import ModuleOp, i1
from xdsl.ir import Operation
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from lus.arrays import Array
from lus.base.types import element_of, is_data, is_tensor
from lus.upstream.faults import DIVISIONS
from lusc.numerics import Evaluator
from lusc.transforms.matching import may_be_carrier, rearrangement_of, uniform
from lusc.transforms.rewriting import Replacement, RewritePass, first_of


@dataclass(frozen=True)
class FoldConstants(RewritePass):
    """Folds arithmetic on constant scalars, broadcasts of them, and choices that they decide."""

    name = "lus-fold-constants"

    def pattern(self, module: ModuleOp) -> RewritePattern:
        return first_of(_Select(), _And(), _Arithmetic(Evaluator(module)), _Broadcast())


class _Select(RewritePattern):
    """select(true, x, y) is x."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: arith.SelectOp, rewriter: PatternRewriter) -> None:
        condition, if_true, if_false = op.operands
        if (holds := uniform(condition)) is None or may_be_carrier(op.results[0]):
            return
        Replacement(op).commit(rewriter, [if_true if holds else if_false])


class _And(RewritePattern):
    """x & 0 is 0."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: arith.AndIOp, rewriter: PatternRewriter) -> None:
        zeros = [x for x in op.operands if uniform(x) == 0]
        if zeros and not may_be_carrier(op.results[0]):
            Replacement(op).commit(rewriter, zeros[:1])


@dataclass
class _Arithmetic(RewritePattern):
    """Computes scalars and conditions. Other tensors stay, so that weights keep their type."""

    evaluator: Evaluator

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter) -> None:
        if not op.name.startswith("arith.") or not op.operands or len(op.results) != 1:
            return
        [result] = op.results
        if not is_data(result.type) or (is_tensor(result.type) and element_of(result.type) != i1):
            return
        numbers = [number for x in op.operands if (number := uniform(x)) is not None]
        if len(numbers) < len(op.operands) or may_be_carrier(result):
            return
        if op.name in DIVISIONS and int(numbers[1]) <= 0:  # It may fault, which is for the run.
            return
        with np.errstate(all="ignore"):
            [number] = self.evaluator.prepare(op)(numbers)
        _replace_by_constant(op, np.asarray(number), rewriter)


class _Broadcast(RewritePattern):
    """A broadcast of one number is a constant."""

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter) -> None:
        moved = rearrangement_of(op.results[0]) if len(op.results) == 1 else None
        if moved and (number := uniform(moved.source)) is not None:
            _replace_by_constant(op, number, rewriter)


def _replace_by_constant(op: Operation, number: Array, rewriter: PatternRewriter) -> None:
    replacement = Replacement(op)
    replacement.commit(rewriter, [replacement.builder.constant(number, op.results[0].type)])
