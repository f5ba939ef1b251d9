"""Finds the linalg bodies that NumPy can reduce in one call: `combine(accumulator, term)`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from xdsl.dialects.builtin import bf16, f16, i1
from xdsl.ir import Block, Operation, SSAValue

from lus.arrays import Array
from lusc.numerics import elementwise
from lusc.numerics.execution import Kernel, Values
from lusc.numerics.iteration import Tile, extents

_SUMS = {"arith.addf": "arith.mulf", "arith.addi": "arith.muli", "complex.add": "complex.mul"}
"""Each addition, and the multiplication that makes a contraction of it."""

_ASSOCIATIVE = {
    *_SUMS,
    "arith.muli",
    *(f"arith.{name}" for name in ("andi", "ori", "xori", "maxsi", "minsi", "maxui", "minui")),
    *(f"arith.{name}" for name in ("maximumf", "minimumf", "maxnumf", "minnumf")),
}
"""A product of floats is not: in another order it may overflow."""


@dataclass(frozen=True)
class Reduction:
    factors: Sequence[SSAValue]
    """The term; or, in a contraction, the two values whose product it is."""
    ops: Sequence[Operation]
    """The ops of the body that this stands for."""
    combine: Kernel

    def apply(self, accumulator: Array, factors: Values, tile: Tile, kept: Sequence[int]) -> Array:
        """Adds in the terms of a tile. The accumulator varies along the `kept` loops only."""
        shape = extents(tile)
        factors = [np.broadcast_to(factor, shape) for factor in factors]
        loops = list(range(len(shape)))
        reduced = [loop for loop in loops if loop not in kept]
        if len(factors) == 2 and _would_factor_out(factors, reduced):
            factors = [factors[0] * factors[1]]
        if len(factors) == 2:
            total = np.einsum(factors[0], loops, factors[1], loops, kept)
        else:
            terms = factors[0].transpose([*reduced, *kept])
            total = self._pairwise(terms.reshape(-1, *terms.shape[len(reduced) :]))
        return self.combine(accumulator, np.reshape(total, accumulator.shape))

    def _pairwise(self, terms: Array) -> Array:
        """Reduces the first axis with the op's own kernel, so its rules for NaN and sign hold."""
        while len(terms) > 1:
            half = len(terms) // 2
            pairs = self.combine(terms[:half], terms[half : 2 * half])
            terms = np.concatenate([pairs, terms[2 * half :]])
        return terms[0]


def _would_factor_out(factors: Values, reduced: Sequence[int]) -> bool:
    """Tells whether a factor is constant along a reduced loop.

    einsum turns `a*x + a*y` into `a*(x + y)`, which differs where either overflows.
    """
    return factors[0].dtype.kind in "fc" and any(
        x.shape[loop] > 1 and not x.strides[loop] for x in factors for loop in reduced
    )


def find_reduction(body: Block, accumulator: SSAValue, result: SSAValue) -> Reduction | None:
    """How `result` follows from `accumulator`, if nothing else in the body sees either."""
    combiner = _only_used_once(result, body)
    if combiner is None or combiner.name not in _ASSOCIATIVE:
        return None
    if accumulator not in combiner.operands or not accumulator.has_one_use():
        return None
    if result.type in (f16, bf16) and combiner.name == "arith.addf":
        return None  # So few bits would make the order of the terms plain to see.
    (term,) = (operand for operand in combiner.operands if operand is not accumulator)
    combine = elementwise.prepare(combiner)
    multiplier = _only_used_once(term, body)
    is_contraction = multiplier and multiplier.name == _SUMS.get(combiner.name)
    # On booleans einsum adds with `or`, where we need `xor`.
    if multiplier and is_contraction and result.type != i1:
        return Reduction(multiplier.operands, [multiplier, combiner], combine)
    return Reduction([term], [combiner], combine)


def _only_used_once(value: SSAValue, body: Block) -> Operation | None:
    """The op of the body that defines a value with a single use."""
    owner = value.owner
    is_local = isinstance(owner, Operation) and owner.parent is body
    return owner if isinstance(owner, Operation) and is_local and value.has_one_use() else None
