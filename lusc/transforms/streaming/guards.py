"""Keeps stale rows from the ops that can stop a run, such as a division of integers."""

from collections.abc import Sequence

from xdsl.ir import BlockArgument, Operation, SSAValue

from lus.upstream.faults import DIVISIONS, index_operands
from lusc.arrays import arithmetic as a
from lusc.arrays.layout import along
from lusc.arrays.loops import branch
from lusc.arrays.tensor import Tensor, full
from lusc.transforms.matching import made_by, uniform
from lusc.transforms.streaming.flows import Batch, Compute
from lusc.transforms.streaming.timeline import Timeline


def needs_true_rows(op: Operation) -> bool:
    """Tells whether what an op reads may serve it as a divisor, an exponent or an index."""
    for inner in op.walk():
        divides = inner.name in DIVISIONS or inner.name == "math.ipowi"
        if divides and uniform(inner.operands[1]) is None:
            return True
        if not all(map(_is_counter_or_constant, index_operands(inner))):
            return True
    return False


def _is_counter_or_constant(place: SSAValue) -> bool:
    return isinstance(place, BlockArgument) or bool(
        made_by(place, "arith.constant", "linalg.index")
    )


def on_true_rows(line: Timeline, compute: Compute, axes: Sequence[int]) -> Compute:
    """Has the newest row stand in for the stale ones, and skips a tick that has no other.

    It is for a layer that works on each position alone. `axes` has the time axis of each source.
    """

    def guarded(rows: Sequence[Tensor], batch: Batch) -> Sequence[Tensor]:
        if batch.stale is None or (counts := batch.stale.on(batch.beat.ticks)).only == 0:
            return compute(rows, batch)
        stale = line.emitter.wrap(line.beats.number(batch.stale, batch.beat))
        if batch.steps > 1:
            rows = [_without_stale(x, axis, stale) for x, axis in zip(rows, axes, strict=True)]
        if max(counts.listed) < batch.steps:
            return compute(rows, batch)
        results: list[Tensor] = []

        def work() -> Sequence[Tensor]:
            results.extend(compute(rows, batch))
            return results

        def skip() -> Sequence[Tensor]:
            return [full(x.shape, 0, x.dtype) for x in results]

        return branch(a.compare("lt", stale, batch.steps), work, skip)

    return guarded


def _without_stale(rows: Tensor, axis: int, stale: Tensor) -> Tensor:
    places = a.iota(rows.shape, axis)
    is_stale = a.compare("lt", places, a.astype(stale, places.dtype))
    return a.where(is_stale, along(rows, axis, slice(-1, None)), rows)
