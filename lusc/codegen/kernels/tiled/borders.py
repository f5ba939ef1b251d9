"""Leaves out the taps that lie in the padding, by narrowing their loops for each tile.

All the sums of a tile must have the same taps. So the columns cannot be a padded axis, and a row
near the border is a tile of its own.
"""

from dataclasses import replace
from math import prod
from typing import NamedTuple

from lusc.codegen import c
from lusc.codegen.kernels.tiled.loops import MergedLoops, PaddedAxis
from lusc.codegen.kernels.tiled.plan import Section, Tiling, sections, tiling_cost
from lusc.codegen.targets import Target

_COPYING = 6.0
"""The cost of clearing and copying a vector of the padded input, where a multiply-add is 1."""


class TapRange(NamedTuple):
    """The taps of one tile along a padded axis."""

    first: c.Term
    length: c.Term


def with_borders(nest: MergedLoops, plan: Tiling, target: Target) -> Tiling | None:
    """Cuts the border rows off the plan's tiles. `None` if a padded copy would be quicker."""
    bordered = plan
    for axis in nest.padded:
        last = axis.outputs.size - 1 if axis.outputs else 0
        is_unrolled = plan.terms * plan.chains > 1 or plan.slides or plan.strands > 1
        if axis.taps is plan.reductions[-1] and is_unrolled:
            return None
        if not axis.taps_of(0) or not axis.taps_of(last):
            return None
        if axis.outputs and axis.outputs is plan.columns:
            return None
        if axis.outputs and axis.outputs is plan.rows:
            bordered = replace(plan, row_sections=_bordered(axis, plan.row_sections[0].extent))
    is_slower = _cost(nest, bordered) > _cost(nest, plan) + _copy_cost(nest, target)
    return None if is_slower else bordered


def _bordered(axis: PaddedAxis, height: int) -> tuple[Section, ...]:
    assert axis.outputs is not None
    count = axis.outputs.size
    inner = [row for row in range(count) if len(axis.taps_of(row)) == axis.taps.size]
    if not inner:
        return sections(0, count, 1)
    start = inner[0]
    stop = inner[-1] + 1
    return (*sections(0, start, 1), *sections(start, stop, height), *sections(stop, count, 1))


def _cost(nest: MergedLoops, plan: Tiling) -> float:
    """The cost of all tiles. It counts every tap, and so errs towards the copy."""
    outer = (loop for loop in nest.parallel if loop not in (plan.columns, plan.rows))
    rounds = prod(loop.size for loop in (*outer, *plan.reductions)) / (plan.terms * plan.chains)
    tiles = tiling_cost(plan.column_sections, plan.row_sections, plan.column_lanes, plan.chains)
    return rounds * tiles


def _copy_cost(nest: MergedLoops, target: Target) -> float:
    sources = (factor.start for factor in nest.factors if factor.is_padded)
    return sum(_COPYING * each.size / target.lanes(each.dtype.itemsize) for each in sources)


def tap_range(axis: PaddedAxis, output: c.Term, outputs: range) -> TapRange:
    """The taps for a tile at `output`, which is one of `outputs`. Constants where all agree."""
    firsts = {axis.taps_of(each).start for each in (outputs[0], outputs[-1])}
    stops = {axis.taps_of(each).stop for each in (outputs[0], outputs[-1])}
    start = output * axis.stride + axis.first
    first = min(firsts) if len(firsts) == 1 else c.Select(c.Binary("<", start, 0), -start, 0)
    is_cut = c.Binary(">", start, axis.size - axis.taps.size)
    stop = min(stops) if len(stops) == 1 else c.Select(is_cut, axis.size - start, axis.taps.size)
    return TapRange(first, stop - first)
