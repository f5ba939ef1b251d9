"""Stores once the weights that an exporter wrote twice: as an embedding, and transposed."""

from dataclasses import dataclass, field

import numpy as np
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern

from lus.arrays import Array, to_array
from lus.base.types import is_data
from lus.ops import CompositeOp, LusOp
from lusc.transforms.rewriting import Replacement, RewritePass

_FEWEST = 1024
_STRIPE = 256
"""Rows that are compared at a time, so that both matrices' stay in the cache."""


@dataclass(frozen=True)
class TieWeights(RewritePass):
    """Makes a constant matrix that is an earlier one's transpose a transpose of that one."""

    name = "lus-tie-weights"

    def pattern(self, module: ModuleOp) -> RewritePattern:
        return _TransposeOfEarlier()


@dataclass
class _TransposeOfEarlier(RewritePattern):
    earlier: dict[object, tuple[SSAValue, Array]] = field(default_factory=dict)
    """By block, type, shape and first column."""

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter) -> None:
        if (matrix := _matrix(op)) is None:
            return
        bits = matrix.view(f"u{matrix.itemsize}")
        found = self.earlier.get((op.parent, matrix.dtype, bits.T.shape, bits[0].tobytes()))
        if found and _are_transposes(found[1], bits):
            replacement = Replacement(op)
            replacement.commit(rewriter, [replacement.builder.transpose(found[0], [1, 0])])
        else:
            key = op.parent, matrix.dtype, bits.shape, bits[:, 0].tobytes()
            self.earlier.setdefault(key, (op.results[0], bits))


def _matrix(op: Operation) -> Array | None:
    """Gives a large constant matrix of real numbers, unless a state starts from it."""
    value = op.properties.get("value") if op.name == "arith.constant" else None
    if not isinstance(value, DenseIntOrFPElementsAttr) or not is_data(value.type):
        return None
    users = [use.operation for use in op.results[0].uses]
    if any(isinstance(user, LusOp) and not isinstance(user, CompositeOp) for user in users):
        return None
    array = to_array(value)
    is_fit = array.ndim == 2 and array.size >= _FEWEST and all(array.strides)
    return array if is_fit and array.dtype.kind != "c" else None


def _are_transposes(first: Array, second: Array) -> bool:
    if len(first) < len(second):
        first, second = second, first
    stripes = (slice(start, start + _STRIPE) for start in range(0, len(first), _STRIPE))
    return all(np.array_equal(first[rows], second[:, rows].T) for rows in stripes)
