"""Joins a `quantize` to the `dequantize`s that feed it, so that no floats lie between them.

Quantizing keeps the order of numbers, so it may go before a move, a clamp or a maximum.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import RewritePattern

from lus.arrays import Array, dtype_of
from lus.base.types import shape_of
from lus.composites import Scaling, read_scaling
from lus.composites.pool import read_pooling
from lus.ops import CompositeOp
from lusc.arrays.arithmetic import clamp
from lusc.arrays.dtypes import FLOAT, DType
from lusc.arrays.quantization import requantize
from lusc.arrays.scaling import quantize
from lusc.arrays.tensor import Tensor, constant
from lusc.transforms.quantization.combining import combined
from lusc.transforms.quantization.moves import rebuilt
from lusc.transforms.quantization.steps import ScaledIntegers, TensorPattern, repeated, steps_behind
from lusc.transforms.rewriting import KnownValues, Replacement, RewritePass, is_builtin

_MOST_DEPTH = 32

Bounds = tuple[int, int]


@dataclass(frozen=True)
class FuseRequantize(RewritePass):
    """Makes a requantize, or nothing, of a dequantize and a quantize with a clamp between them."""

    name = "lus-fuse-requantize"
    trigger = "quantize"

    def pattern(self, module: ModuleOp) -> RewritePattern:
        return _Fuse(KnownValues(module))


class _Fuse(TensorPattern):
    def rewritten(self, op: Operation, replacement: Replacement) -> Tensor | None:
        if not is_builtin(op, "quantize"):
            return None
        [type] = op.result_types
        scaling = read_scaling(op.use, type)
        if scaling.axis is not None:
            return None
        search = _Search(self, replacement, dtype_of(type), scaling)
        return search.quantized(op.operands[0], search.whole)


@dataclass
class _Search:
    """Goes back from one `quantize`, until each path ends at a `dequantize` or a constant."""

    pattern: TensorPattern
    replacement: Replacement
    dtype: DType
    scaling: Scaling
    _found: dict[tuple[SSAValue, Bounds], Tensor | None] = field(default_factory=dict)

    @property
    def whole(self) -> Bounds:
        return int(np.iinfo(self.dtype).min), int(np.iinfo(self.dtype).max)

    def quantized(self, value: SSAValue, bounds: Bounds, depth: int = 0) -> Tensor | None:
        """Builds a value's steps, clamped to `bounds`, or gives None if that needs floats."""
        if (value, bounds) not in self._found and depth < _MOST_DEPTH:
            self._found[value, bounds] = self._built(value, bounds, depth + 1)
        return self._found.get((value, bounds))

    def _built(self, value: SSAValue, bounds: Bounds, depth: int) -> Tensor | None:
        op = value.owner
        if (array := self.pattern.known.array_of(value)) is not None:
            return constant(self._steps_of(array, bounds))
        if is_builtin(op, "dequantize"):
            steps = steps_behind(value, self.replacement)
            return steps and self._rescaled(value, steps, bounds)
        if wide := combined(op, self.pattern, self.replacement):
            return self._requantized(wide.integers, [wide.scale], 0, bounds)
        if is_builtin(op, "pool"):
            x = (
                self.quantized(op.operands[0], bounds, depth)
                if self._may_pool(op, bounds)
                else None
            )
            return x and repeated(op, [x], shape_of(value.type), self.dtype)
        if isinstance(op, Operation) and op.name in ("arith.maximumf", "arith.minimumf"):
            limit = self.pattern.number_in(op.operands[1])
            if limit is None:
                return None
            end = int(self._steps_of(limit, bounds))
            bounds = (end, bounds[1]) if op.name == "arith.maximumf" else (bounds[0], end)
            return self.quantized(op.operands[0], bounds, depth)
        return rebuilt(op, lambda operand: self.quantized(operand, bounds, depth))

    def _steps_of(self, array: Array, bounds: Bounds) -> Array:
        return quantize(constant(array), self.dtype, self.scaling).known("steps").clip(*bounds)

    def _may_pool(self, op: CompositeOp, bounds: Bounds) -> bool:
        """A window of nothing but padding gives the least integer, whatever the bounds."""
        use = op.use
        is_padded = any(max(axis.padding) > 0 for axis in read_pooling(use).axes.values())
        return use.string("kind", "max") == "max" and (bounds[0] == self.whole[0] or not is_padded)

    def _rescaled(self, value: SSAValue, x: ScaledIntegers, bounds: Bounds) -> Tensor | None:
        if not x.is_wide:
            # A change of scale stays in floats, an element at a time, and so rounds as it did.
            is_same = x.scaling == self.scaling and x.integers.dtype == self.dtype
            floats = self.replacement.wrap(value)
            steps = x.integers if is_same else quantize(floats, self.dtype, self.scaling)
            return steps if bounds == self.whole else clamp(steps, *bounds)
        if any(x.scaling.zero_points):
            return None
        scales = np.asarray(x.scaling.scales, FLOAT)
        return self._requantized(x.integers, scales, x.scaling.axis or 0, bounds)

    def _requantized(
        self, sums: Tensor, scales: ArrayLike, axis: int, bounds: Bounds
    ) -> Tensor | None:
        with np.errstate(over="ignore"):
            factors = (np.asarray(scales) / FLOAT.type(self.scaling.scales[0])).astype(FLOAT)
        if not np.isfinite(factors).all():
            return None
        [point] = self.scaling.zero_points
        return requantize(
            sums, self.dtype, factors, "float", axis=axis, zero_point=point, range=bounds
        )
