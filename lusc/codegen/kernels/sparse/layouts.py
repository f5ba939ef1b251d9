"""The ways to store what is not zero, and the choice between them and a dense kernel.

Costs are rough counts of instructions for one position of the batch. Neither they nor the order of
a sum depend on the batch that a block step adds, so a block and a cycle round alike.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lusc.codegen.ir.values import F32, F64, I8, I16, I32, I64, Value, is_integer
from lusc.codegen.kernels.sparse.table import SparseTable, stored_bytes
from lusc.codegen.targets import Target

_ROW_COST = 10
_LANE_SUM_COST = 6
_TURN_COST = 2
_PRODUCT_COST = 3
_PLACE_COST = 1
_SLACK_FOR_MEMORY = 1.5
"""Where memory is dearer than time, how many times the dense kernel's cost is worth paying."""
_SLACK_FOR_CACHES = 2
"""Elsewhere a dense kernel waits for its table, and takes about this much more than its count."""


@dataclass(frozen=True)
class SparseLayout:
    """The weights that are kept, row after row."""

    weights: Value
    counts: Value
    """How many each row has."""
    places: Value
    """Where in the input each row's band starts or, without bands, what each weight multiplies."""
    is_banded: bool
    step: int = 1
    """The weights that one turn of the loop takes. A band is padded to a multiple with zeros."""
    is_in_lanes: bool = False
    """Whether those make one vector."""

    @property
    def size_bytes(self) -> int:
        return sum(x.size * x.dtype.itemsize for x in (self.weights, self.counts, self.places))


def lanes_for(table: SparseTable, target: Target) -> int:
    return target.lanes(table.total.itemsize) if table.total in (I32, F32, F64) else 1


def loop_across(table: SparseTable, target: Target) -> int | None:
    """A loop of the batch along which a vector can take neighbouring elements of the input."""
    neighbouring = (loop for loop in table.batch if table.input.strides[loop] == 1)
    return next(neighbouring, None) if lanes_for(table, target) > 1 else None


def layout_for(table: SparseTable, target: Target) -> SparseLayout | None:
    """The quickest layout of those that halve the table, unless a dense kernel would beat it."""
    room = stored_bytes(table.dense) / 2
    layouts = [each for each in _layouts(table, target) if each.size_bytes <= room]
    best = min(layouts, key=lambda each: _cost(table, each, target), default=None)
    slack = _SLACK_FOR_MEMORY if target.spares_memory else _SLACK_FOR_CACHES
    limit = slack * _dense_cost(table, target)
    return best if best and _cost(table, best, target) <= limit else None


def _layouts(table: SparseTable, target: Target) -> Iterator[SparseLayout]:
    yield _scattered(table)
    if len(table.terms.shape) > 1:
        return
    columns = table.weights.shape[1]
    yield from (_banded(table, step) for step in (1, 2, 4) if columns >= 2 * step)
    lanes = lanes_for(table, target)
    if table.terms.strides == (1,) and 1 < lanes <= columns / 2:
        yield _banded(table, lanes, is_in_lanes=True)


def _scattered(table: SparseTable) -> SparseLayout:
    rows, columns = np.nonzero(table.weights)
    return SparseLayout(
        weights=_compact(table.weights[rows, columns]),
        counts=_compact(np.count_nonzero(table.weights, axis=1)),
        places=_compact(table.places[columns]),
        is_banded=False,
    )


def _banded(table: SparseTable, step: int, is_in_lanes: bool = False) -> SparseLayout:
    """Keeps each row from its first weight to its last, and a few zeros more to fill a step."""
    is_held = table.weights != 0
    columns = is_held.shape[1]
    firsts = is_held.argmax(axis=1)
    ends = np.where(is_held.any(axis=1), columns - is_held[:, ::-1].argmax(axis=1), 0)
    counts = -((firsts - ends) // step) * step
    if counts.max() > columns:  # The zeros that fill its last step would lie outside the input.
        return _banded(table, 1)
    firsts = np.minimum(firsts, columns - counts)
    steps_in = np.arange(columns) - firsts[:, None]
    weights = table.weights[(steps_in >= 0) & (steps_in < counts[:, None])]
    if is_in_lanes and not is_integer(table.total):
        weights = weights.astype(table.total)
    places = _compact(table.places[firsts])
    return SparseLayout(_compact(weights), _compact(counts), places, True, step, is_in_lanes)


def _compact(numbers: NDArray[Any]) -> Value:
    """A constant of the narrowest integers that hold the numbers, or of floats that C can read.

    It has at least two elements, since a value of one is no array.
    """
    numbers = np.pad(numbers, (0, max(0, 2 - numbers.size)))
    if not is_integer(numbers.dtype):
        return Value.of(numbers, F64 if numbers.dtype == F64 else F32)
    fitting = (each for each in (I8, I16, I32) if np.array_equal(numbers.astype(each), numbers))
    return Value.of(numbers, next(fitting, I64))


def _cost(table: SparseTable, layout: SparseLayout, target: Target) -> float:
    rows, columns = table.weights.shape
    turns = layout.weights.size / layout.step
    products = turns if layout.is_in_lanes else layout.weights.size
    cost = turns * _TURN_COST + products * (_PRODUCT_COST + _PLACE_COST * (not layout.is_banded))
    cost += rows * (_ROW_COST + _LANE_SUM_COST * layout.is_in_lanes)
    lanes = lanes_for(table, target)
    across = loop_across(table, target)
    if across is not None and 1 not in table.terms.strides:
        cost /= min(lanes, table.op.sizes[across])
    return cost if is_integer(table.total) else cost + columns / lanes


def _dense_cost(table: SparseTable, target: Target) -> float:
    """Two instructions do a vector of products, and more of them where the factors are narrow."""
    widest = max(table.input.dtype.itemsize, table.dense.dtype.itemsize)
    at_once = lanes_for(table, target)
    if is_integer(table.total) and widest <= 2 and (target.vector_bytes or target.has_dsp):
        has_byte_dot = widest == 1 and (target.byte_dot or target.has_helium)
        at_once *= 4 if has_byte_dot else 2
    return table.weights.size * (2 if target.vector_bytes else 3) / at_once
