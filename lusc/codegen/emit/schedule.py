"""Chooses which loop of a nest runs in vector lanes, by a rough count of instructions."""

from dataclasses import dataclass, replace
from math import prod

from lus.base.multiples import ceil_div
from lusc.codegen.ir.ops import Compute, Load, Nest, ScalarOp, Write
from lusc.codegen.ir.patterns import combiner_of, reads_ahead
from lusc.codegen.ir.values import IOTA, Value
from lusc.codegen.writing.helium import NarrowLanes, may_flush, vectors_for
from lusc.codegen.writing.scalars import POLYNOMIALS
from lusc.codegen.writing.short_vectors import ACTIVATIONS, ShortVectors
from lusc.codegen.writing.unit import Unit
from lusc.codegen.writing.vectors import Vectors

_HORIZONTAL_COST = 10
_POLYNOMIAL_COST = 20
_GATHERING_COST = 3
"""For each lane: taking its index out, loading, and putting the element in."""
_MASKED_VECTOR_BYTES = 32
"""Vectors of this size and more store a part of themselves by a mask."""
_SHORT_ROW_VECTORS = 4
_SHORT_LANES = (4, 8)
_CACHED_BYTES = 2**17


@dataclass(frozen=True)
class Schedule:
    """The loop of a nest that runs in lanes, and the vectors that it uses."""

    loop: int
    vectors: Vectors
    varying: frozenset[Value]
    """The values that differ between lanes."""

    def may_flush(self, nest: Nest) -> bool:
        """Whether its vectors may take a subnormal for zero, so that they must be checked."""
        ops = (op for op in nest.body if isinstance(op, Compute) and op.result in self.varying)
        return self.vectors.unit.target.has_helium and any(map(may_flush, ops))


def dependences(nest: Nest) -> dict[Value, frozenset[int]]:
    """The loops along which each value of the body changes."""
    everything = frozenset(range(len(nest.sizes)))
    found = {write.accumulator: everything for write in nest.writes if write.accumulator}
    for op in nest.body:
        strides = op.view.strides if isinstance(op, Load) else ()
        own = frozenset(loop for loop, stride in enumerate(strides) if stride)
        found[op.result] = own.union(*(found.get(value, ()) for value in op.reads()))
    return found


def row_passes(nest: Nest, schedule: Schedule, loop: int) -> int:
    """Returns in how many interleaved passes a loop takes rows that may be updated in place.

    A masked store at the end of a row spans the start of the next, whose load then waits for all
    that the store waits for. Rows that lie a whole vector apart run side by side.
    """
    lanes = schedule.vectors.lanes
    row = nest.sizes[schedule.loop]
    target = nest.writes[0].target
    is_masked = schedule.vectors.unit.target.vector_bytes >= _MASKED_VECTOR_BYTES and row % lanes
    is_small = target.size * target.dtype.itemsize <= _CACHED_BYTES
    are_adjacent = (target.strides[loop], target.strides[schedule.loop]) == (row, 1)
    if not (is_masked and is_small and are_adjacent and row < _SHORT_ROW_VECTORS * lanes):
        return 1
    if nest.reduced or any(isinstance(op, Compute) and op.fault for op in nest.body):
        return 1
    # Any other way of reading or writing such a tensor may rely on the order of the rows.
    sources = [load.view for load in nest.loads if load.view.base.size == target.base.size]
    views = [*sources, *(write.target for write in nest.writes)]
    if not sources or any(replace(view, base=target.base) != target for view in views):
        return 1
    return min(max(2, ceil_div(lanes, row)), nest.sizes[loop])


def are_paired(writes: list[Write], loop: int, width: int) -> bool:
    """Whether they are the two parts of complex numbers that `loop` takes in order."""
    if len(writes) != 2:
        return False
    real, imaginary = (write.target for write in writes)
    is_next = imaginary == real.with_axes(real.shape, real.strides, 1)
    return is_next and real.strides[loop] == 2 and real.dtype.itemsize == width


def schedule(nest: Nest, unit: Unit) -> Schedule | None:
    if not unit.target.vector_bytes:
        return None
    changes = dependences(nest)
    best = None
    least = prod(nest.sizes) * (sum(map(_weight, nest.body)) + len(nest.writes))
    for loop in reversed(_candidates(nest)):
        varying = frozenset(value for value, loops in changes.items() if loop in loops)
        for vectors in _kinds_of_vector(unit):
            choice = Schedule(loop, vectors, varying)
            if _is_possible(nest, choice) and (cost := _cost(nest, choice)) < least:
                best = choice
                least = cost
    return best and (_shortened(nest, best) or best)


def _shortened(nest: Nest, choice: Schedule) -> Schedule | None:
    """The same schedule in a shorter vector, if activations fill just that."""
    count = nest.sizes[choice.loop]
    if count not in _SHORT_LANES or count >= choice.vectors.lanes or nest.reduced:
        return None
    views = [*(load.view for load in nest.loads), *(write.target for write in nest.writes)]
    is_in_order = all(view.strides[choice.loop] in (0, 1) for view in views)
    has_activation = any(isinstance(op, Compute) and op.kind in ACTIVATIONS for op in nest.body)
    short = replace(choice, vectors=ShortVectors(choice.vectors.unit, 4, count))
    return short if is_in_order and has_activation and _is_possible(nest, short) else None


def _kinds_of_vector(unit: Unit) -> list[Vectors]:
    if unit.target.has_helium:
        return [vectors_for(unit, 4), NarrowLanes(unit, 2), NarrowLanes(unit, 1)]
    return [vectors_for(unit, 4), vectors_for(unit, 8)]


def _candidates(nest: Nest) -> list[int]:
    loops = list(range(len(nest.sizes)))
    if nest.reduced:
        may_reorder = all(combiner_of(nest, write) for write in nest.writes)
        return loops if may_reorder else loops[: -len(nest.reduced)]
    # A nest that may be shifting a tensor in place must keep to memory order.
    shifts = any(reads_ahead(x.view, write.target) for x in nest.loads for write in nest.writes)
    return loops[-1:] if shifts else loops


def _is_possible(nest: Nest, choice: Schedule) -> bool:
    vectors = choice.vectors
    if vectors.width < 4 and choice.loop in nest.reduced:  # Too many lanes to join at the end.
        return False

    def has_vector_form(op: ScalarOp) -> bool:
        if isinstance(op, Compute):
            return vectors.computes(op)
        if op.view.base is IOTA and abs(op.view.strides[choice.loop]) * vectors.lanes >= 2**31:
            return False
        if op.view.shift in choice.varying and vectors.unit.target.has_helium:
            return False
        return vectors.holds(op.result)

    stored = [value for write in nest.writes for value in (write.value, write.accumulator) if value]
    varying = [op for op in nest.body if op.result in choice.varying]
    return all(map(has_vector_form, varying)) and all(map(vectors.holds, stored))


def _weight(op: ScalarOp) -> int:
    return _POLYNOMIAL_COST if isinstance(op, Compute) and op.kind in POLYNOMIALS else 1


def _cost(nest: Nest, choice: Schedule) -> int:
    loop = choice.loop
    vectors = choice.vectors
    size = nest.sizes[loop]
    outputs = nest.writes[0].target.footprint
    lanes = min(size, vectors.lanes)
    turns = ceil_div(size, vectors.lanes)
    body = sum(map(_weight, nest.body))
    for load in nest.loads:
        stride = load.view.strides[loop]
        if load.view.shift in choice.varying:
            body += _GATHERING_COST * lanes
        elif stride and load.view.base is not IOTA:
            body += (stride != 1) * 2 if vectors.is_direct(load.view.dtype, stride) else 2 * lanes
    total = prod(nest.sizes) // size * turns * body
    if loop in nest.reduced:
        return total + outputs * len(nest.writes) * _HORIZONTAL_COST
    is_paired = are_paired(nest.writes, loop, vectors.width)
    for target in (write.target for write in nest.writes):
        is_direct = target.strides[loop] == 1 and vectors.is_direct(target.dtype, 1)
        total += outputs // size * turns * (1 if is_direct or is_paired else 2 * lanes)
    return total
