"""Takes a bias or a factor into the integer sums that a `dequantize` follows."""

from dataclasses import dataclass
from math import prod

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import RewritePattern

from lus.arrays import dtype_of
from lus.base.names import given_name
from lusc.arrays.arithmetic import add
from lusc.arrays.scaling import dequantize, scaling_of
from lusc.arrays.tensor import Tensor, constant
from lusc.transforms.quantization.moves import before_moves
from lusc.transforms.quantization.products import terms_of
from lusc.transforms.quantization.steps import (
    ScaledIntegers,
    TensorPattern,
    is_dequantized,
    steps_behind,
    without_constant_axes,
)
from lusc.transforms.rewriting import KnownValues, Replacement, RewritePass, is_builtin

_ROUNDING = 2.0**-21
"""How far from a whole number of steps the roundings of f32 can leave a bias, relative to it."""
_MOST_DEPTH = 4


@dataclass(frozen=True)
class AbsorbIntoSums(RewritePass):
    """Adds a bias of whole steps before a dequantize of sums, and takes a factor into its scale."""

    name = "lus-absorb-into-sums"
    trigger = "dequantize"

    def pattern(self, module: ModuleOp) -> RewritePattern:
        return _Absorb(KnownValues(module))


class _Absorb(TensorPattern):
    def rewritten(self, op: Operation, replacement: Replacement) -> Tensor | None:
        if op.name not in ("arith.addf", "arith.mulf", "arith.divf"):
            return None
        lhs, rhs = op.operands
        for value, other in [(lhs, rhs)] if op.name == "arith.divf" else [(lhs, rhs), (rhs, lhs)]:
            is_candidate = is_dequantized(value) and self.known.array_of(other) is not None
            if is_candidate and (x := steps_behind(value, replacement)) and x.is_wide:
                if op.name == "arith.addf":
                    return self._biased(x, other)
                return self._scaled(x, other, divides=op.name == "arith.divf")
        return None

    def _scaled(self, x: ScaledIntegers, value: SSAValue, divides: bool) -> Tensor | None:
        factor = self.number_in(value)
        if factor is None or factor <= 0:
            return None
        scales = (np.divide if divides else np.multiply)(x.scaling.scales, factor)
        scaling = scaling_of(scales, x.scaling.zero_points, x.scaling.axis or 0)
        return scaling and dequantize(x.integers, scaling)

    def _biased(self, x: ScaledIntegers, value: SSAValue) -> Tensor | None:
        bias = self.known.array_of(value)
        if bias is None or not np.isfinite(bias).all():
            return None
        shape = [-1 if axis == x.scaling.axis else 1 for axis in range(x.integers.rank)]
        exact = without_constant_axes(bias) / np.reshape(x.scaling.scales, shape)
        steps = np.rint(exact)
        room = np.iinfo(x.integers.dtype).max - self._bound(x.source)
        if np.any(abs(exact - steps) > _ROUNDING * abs(steps)) or abs(steps).max() >= room:
            return None
        sums = add(x.integers, constant(steps, x.integers.dtype, _name_of(value)))
        return dequantize(sums, x.scaling)

    def _bound(self, value: SSAValue, depth: int = 0) -> int:
        """Gives a number that no element of some integers exceeds in magnitude."""
        value = before_moves(value)[0]
        op = value.owner
        if (array := self.known.array_of(value)) is not None:
            return max(-int(array.min()), int(array.max()))
        if is_builtin(op, "conv", "dot"):
            return terms_of(op) * prod(256 ** dtype_of(type).itemsize for type in op.operand_types)
        if isinstance(op, Operation) and depth < _MOST_DEPTH:
            combine = {"arith.addi": sum, "arith.subi": sum, "arith.muli": prod}.get(op.name)
            if combine is not None:
                return combine(self._bound(operand, depth + 1) for operand in op.operands)
        return 2 ** (8 * dtype_of(value.type).itemsize - 1)


def _name_of(bias: SSAValue) -> str | None:
    """Finds what the model calls a bias."""
    source = before_moves(bias)[0]
    if is_builtin(op := source.owner, "dequantize"):
        source = op.operands[0]
    return given_name(source)
