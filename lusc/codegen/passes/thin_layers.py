"""Gives the lanes to the terms of a convolution that has too few output channels to fill them.

Where the signal has its channels last, those of neighbouring taps lie side by side. With the
weights in the same order, they make one long run of terms for the tiled kernel.
"""

from dataclasses import replace
from math import ceil, inf, prod

import numpy as np

from lusc.codegen.ir.builder import OpBuilder
from lusc.codegen.ir.constants import Constants
from lusc.codegen.ir.contraction import Contraction, Factor
from lusc.codegen.ir.ops import Op
from lusc.codegen.ir.values import F32, Value, View, collapse, row_major
from lusc.codegen.passes.copies import in_memory_order, with_padding_copied
from lusc.codegen.passes.turned_factors import ADDING_LANES
from lusc.codegen.targets import Target

_LEAST_PIXELS = 16
"""With fewer, the sums wait for their weights in any order."""


def signal_of(op: Contraction, target: Target) -> Factor | None:
    """The factor that varies, if the op is a layer whose channels would leave many lanes idle."""
    if not target.vector_bytes or target.spares_memory:
        return None
    if any(each.dtype != F32 for each in (op.lhs, op.rhs, op.epilogue.total)):
        return None
    signal, weights = sorted(op.factors, key=lambda factor: factor.source.is_static)
    if signal.source.is_static or not weights.source.is_static or weights.is_padded:
        return None
    if weights.source.base.is_tied or weights.view.footprint > weights.source.base.size:
        return None
    channels = _channels(op, weights.view)
    is_thin = 2 * channels <= target.lanes(F32.itemsize)
    return signal if is_thin and op.target.footprint >= _LEAST_PIXELS * channels else None


def cost_in_runs(op: Contraction, signal: Factor, target: Target) -> float:
    """Of all the sums, were they to read `signal`, where a multiply-add of vectors is 1."""
    view = with_padding_copied(OpBuilder(Constants()), in_memory_order(signal)).view
    (terms,) = collapse([view.take_axes(_summed_in_order(op, view))])
    if terms.strides[-1:] != (1,):
        return inf
    steps = prod(terms.shape[:-1]) * ceil(terms.shape[-1] / target.lanes(F32.itemsize))
    return op.target.footprint * (steps + ADDING_LANES)


def with_terms_in_runs(op: Contraction, target: Target) -> list[Op] | None:
    """The ops that replace a thin layer, if its channels and taps join, and that saves time."""
    signal = signal_of(op, target)
    if signal is None:
        return None
    (weights,) = (factor.view for factor in op.factors if factor is not signal)
    in_channels = prod(op.sizes) / _channels(op, weights)
    if cost_in_runs(op, signal, target) >= in_channels:
        return None
    b = OpBuilder(Constants())
    padded = with_padding_copied(b, in_memory_order(signal))
    summed = _summed_in_order(op, padded.view)
    if collapse([padded.view.take_axes(summed)])[0].shape[-1] == op.sizes[summed[-1]]:
        return None
    ordered = Factor.of(_with_last(weights, summed))
    lhs, rhs = (padded if factor is signal else ordered for factor in op.factors)
    return [*b.scope.block.ops, replace(op, lhs=lhs, rhs=rhs)]


def _channels(op: Contraction, weights: View) -> int:
    strides = zip(op.sizes, weights.strides, op.target.strides, strict=True)
    return prod(size for size, of_weights, of_target in strides if of_weights and of_target)


def _summed_in_order(op: Contraction, signal: View) -> list[int]:
    return sorted(op.reduced, key=lambda loop: -abs(signal.strides[loop]))


def _with_last(weights: View, last: list[int]) -> View:
    """A copy of the weights, through which some loops step fastest."""
    order = [loop for loop, stride in enumerate(weights.strides) if stride and loop not in last]
    order += last
    array = np.ascontiguousarray(weights.take_axes(order).array())
    strides = dict(zip(order, row_major(array.shape), strict=True))
    loops = range(len(weights.shape))
    return View(Value.of(array), weights.shape, tuple(strides.get(loop, 0) for loop in loops))
