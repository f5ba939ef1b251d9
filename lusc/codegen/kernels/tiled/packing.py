"""Static operands, laid out at compile time as the aligned vectors that the plan loads."""

from dataclasses import replace
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lusc.codegen.ir.values import Value, View
from lusc.codegen.kernels.tiled.loops import MergedLoop, MergedLoops, Operand
from lusc.codegen.kernels.tiled.plan import Form, Tiling

_Layout = tuple[NDArray[Any], list[int]]
"""An array, and its stride for each loop of the array that it was made from."""


def packed(nest: MergedLoops, plan: Tiling) -> MergedLoops:
    """The same loops, over packed copies of the static factors that the lanes run through."""
    return replace(nest, factors=tuple(_packed(each, plan) for each in nest.factors))


def _packed(operand: Operand, plan: Tiling) -> Operand:
    vectorized = plan.vectorized
    if operand.values is None or vectorized is None or not operand.stride(vectorized):
        return operand
    inner: list[MergedLoop] = [vectorized] if plan.form is Form.ACROSS else []
    inner += plan.reductions
    axes = list(operand.strides)
    order = [loop for loop in axes if loop not in inner] + inner
    values = operand.values.transpose([axes.index(loop) for loop in order])
    values = _padded(values, -1, plan.terms)
    if plan.form is Form.ACROSS:
        array, strides = _panels(values, len(order) - len(inner), plan)
    else:
        array = values
        strides = _strides(values.shape)
    start = View(Value.of(array))
    return Operand(operand.name, start, dict(zip(order, strides, strict=True)), is_packed=True)


def _panels(values: NDArray[Any], columns: int, plan: Tiling) -> _Layout:
    """One panel for each vector of columns, holding those columns' terms step by step.

    The layout is the same for every tile, so kernels for one row and for many can share it.
    """
    lanes = plan.arithmetic.lanes
    depth = plan.arithmetic.depth
    outer = values.shape[:columns]
    reductions = values.shape[columns + 1 :]
    steps = prod(reductions) // depth
    whole, rest = divmod(values.shape[columns], lanes)
    # Panels a power of two apart would compete for the same cache sets.
    length = steps + (steps % 32 == 0)
    panels = np.zeros((*outer, whole + bool(rest), length, lanes, depth), values.dtype)
    # Filled in place: the weights may be most of the memory that there is.
    rows = np.moveaxis(values, columns, 0).reshape(-1, *outer, steps, depth)
    filled = np.moveaxis(panels[..., :steps, :, :], (columns, columns + 2), (0, 1))
    filled[:whole] = rows[: whole * lanes].reshape(whole, lanes, *rows.shape[1:])
    filled[whole:, :rest] = rows[whole * lanes :]
    *outer_strides, panel = _strides(panels.shape)[:-3]
    return panels, [
        *outer_strides,
        panel // lanes,
        *(lanes * each for each in _strides(reductions)),
    ]


def _padded(values: NDArray[Any], axis: int, multiple: int) -> NDArray[Any]:
    widths = [(0, 0)] * values.ndim
    widths[axis] = 0, -values.shape[axis] % multiple
    return np.pad(values, widths) if widths[axis][1] else values


def _strides(shape: tuple[int, ...]) -> list[int]:
    return [prod(shape[axis + 1 :]) for axis in range(len(shape))]
