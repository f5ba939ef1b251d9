"""Cancels the turns from signed to unsigned and back that lie between two layers."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import RewritePattern

from lusc.arrays.tensor import Tensor, constant
from lusc.transforms.quantization.moves import rebuilt
from lusc.transforms.quantization.steps import TensorPattern
from lusc.transforms.rewriting import KnownValues, Replacement, RewritePass

_MOST_DEPTH = 32


@dataclass(frozen=True)
class CancelSignFlips(RewritePass):
    """Removes two flips of the sign bit that have only moves between them."""

    name = "lus-cancel-sign-flips"
    trigger = "arith.xori"

    def pattern(self, module: ModuleOp) -> RewritePattern:
        return _Cancel(KnownValues(module))


class _Cancel(TensorPattern):
    def rewritten(self, op: Operation, replacement: Replacement) -> Tensor | None:
        @cache
        def flipped(value: SSAValue, depth: int) -> Tensor | None:
            if (source := self._flipped_by(value.owner)) is not None:
                return replacement.wrap(source)
            if (array := self.known.array_of(value)) is not None:
                return constant(array ^ np.iinfo(array.dtype).min)
            if depth == _MOST_DEPTH:
                return None
            return rebuilt(value.owner, lambda operand: flipped(operand, depth + 1))

        source = self._flipped_by(op)
        return None if source is None else flipped(source, 0)

    def _flipped_by(self, op: object) -> SSAValue | None:
        """Returns the value whose sign bit an op flips, if it does."""
        if not isinstance(op, Operation) or op.name != "arith.xori":
            return None
        mask = self.number_in(op.operands[1])
        is_flip = mask is not None and mask.dtype.kind == "i" and mask == np.iinfo(mask.dtype).min
        return op.operands[0] if is_flip else None
