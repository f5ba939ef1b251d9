"""Static operands, laid out at compile time as the aligned vectors that the plan loads."""

from dataclasses import replace
from math import ceil, prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lus.base.multiples import round_up
from lusc.codegen.ir.values import Value, View
from lusc.codegen.kernels.tiled.loops import MergedLoop, MergedLoops, Operand
from lusc.codegen.kernels.tiled.plan import Form, Tiling, sections
from lusc.codegen.targets import Target

_Layout = tuple[NDArray[Any], list[int]]
"""An array, and its stride for each loop of the array that it was made from."""

_NEARBY_BYTES = 2**16
"""Of weights up to this size much stays in the first cache, and more so in narrow panels."""

TILE_START = MergedLoop("tile_start", 0)
"""The first column of a tile, as a loop of its own. It leads to the tile's panel."""


def packed(nest: MergedLoops, plan: Tiling, target: Target) -> MergedLoops:
    """The same loops, over packed copies of the static factors that the lanes run through."""
    return replace(nest, factors=tuple(_packed(each, plan, target) for each in nest.factors))


def for_tiles(nest: MergedLoops, plan: Tiling, width: int) -> MergedLoops:
    """A packed nest with the strides that hold inside the panels of tiles so wide."""

    def strided(operand: Operand) -> Operand:
        if not (operand.has_wide_panels and plan.columns):
            return operand
        vectors = ceil(width / plan.arithmetic.lanes)
        strides = {loop: vectors * operand.stride(loop) for loop in plan.reductions}
        strides[plan.columns] = plan.arithmetic.depth
        strides[TILE_START] = operand.stride(plan.columns) - plan.arithmetic.depth
        return replace(operand, strides={**operand.strides, **strides})

    return replace(nest, factors=tuple(map(strided, nest.factors)))


def _packed(operand: Operand, plan: Tiling, target: Target) -> Operand:
    vectorized = plan.vectorized
    if operand.values is None or vectorized is None or not operand.stride(vectorized):
        return operand
    inner: list[MergedLoop] = [vectorized] if plan.form is Form.ACROSS else []
    inner += plan.reductions
    axes = list(operand.strides)
    order = [loop for loop in axes if loop not in inner] + inner
    values = operand.values.transpose([axes.index(loop) for loop in order])
    values = _padded(values, -1, plan.terms)
    is_wide = _suits_wide_panels(operand, plan, target)
    if plan.form is Form.ACROSS:
        array, strides = _panels(values, len(order) - len(inner), plan, is_wide)
    else:
        array = values
        strides = _strides(values.shape)
    start = View(Value.of(array))
    by_loop = dict(zip(order, strides, strict=True))
    return Operand(operand.name, start, by_loop, is_packed=True, has_wide_panels=is_wide)


def _suits_wide_panels(operand: Operand, plan: Tiling, target: Target) -> bool:
    """Whether each panel is as wide as its tile, so that the weights are read as one stream.

    A lone row waits for its weights, and caches fetch ahead best along one stream. Weights that
    a batch reads too keep panels of one vector, which tiles of any width can share.
    """
    is_lone = plan.rows is None and not operand.start.base.is_batched
    is_large = operand.values is not None and operand.values.nbytes > _NEARBY_BYTES
    return is_lone and is_large and plan.form is Form.ACROSS and not target.spares_memory


def _panels(values: NDArray[Any], columns: int, plan: Tiling, is_wide: bool) -> _Layout:
    """One panel for each tile or vector of columns, holding those columns' terms step by step.

    The strides are for panels of one vector. `for_tiles` gives those inside wider ones.
    """
    lanes = plan.arithmetic.lanes
    depth = plan.arithmetic.depth
    outer = values.shape[:columns]
    reductions = values.shape[columns + 1 :]
    steps = prod(reductions) // depth
    count = values.shape[columns]
    # Panels that are read together, a power of two apart, would compete for the same cache sets.
    length = steps + (steps % 32 == 0 and not is_wide)
    panels = np.zeros((*outer, round_up(count, lanes), length * depth), values.dtype)
    # Filled in place: the weights may be most of the memory that there is.
    rows = values.reshape(*outer, count, steps, depth)
    for start, stop, extent in plan.column_sections if is_wide else sections(0, count, lanes):
        width = round_up(extent, lanes)
        room = panels[..., start : max(stop, start + width), :]
        filled = room.reshape(*outer, -1, length, width, depth)[..., :steps, :extent, :]
        taken = rows[..., start:stop, :, :].reshape(*outer, -1, extent, steps, depth)
        filled[...] = taken.swapaxes(-3, -2)
    return panels, [*_strides(panels.shape)[:-1], *(lanes * each for each in _strides(reductions))]


def _padded(values: NDArray[Any], axis: int, multiple: int) -> NDArray[Any]:
    widths = [(0, 0)] * values.ndim
    widths[axis] = 0, -values.shape[axis] % multiple
    return np.pad(values, widths) if widths[axis][1] else values


def _strides(shape: tuple[int, ...]) -> list[int]:
    return [prod(shape[axis + 1 :]) for axis in range(len(shape))]
