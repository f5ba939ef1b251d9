"""Tells `x[-2:]`, which no stream can give, from a crop of one branch to the length of another."""

from collections.abc import Sequence
from fractions import Fraction

from xdsl.ir import Operation, SSAValue

from lus.base.regions import inputs_of
from lusc.arrays.far_ends import starts_from_end
from lusc.transforms.streaming.timeline import Timeline


def slice_of_last_positions(line: Timeline, ops: Sequence[Operation]) -> Operation | None:
    """Finds a slice that keeps a fixed number of positions at the end, in a model of fixed length.

    An exporter writes `y[-len(x):]` with a number too. That one is as long as a sequence that
    grows with the input, so it grows too, and only drops a fixed number at the front.
    """

    def extent(value: SSAValue) -> tuple[Fraction, int]:
        track = line.tracks[value]
        return track.flow.arrived.rate, track.time.length(value)

    growing = {x for x in line.tracks if not isinstance(x.owner, Operation)}
    extents = set(map(extent, growing))
    suspects: list[Operation] = []
    for op in ops:
        results = [x for x in op.results if x in line.tracks]
        source = line.tracks.get(op.operands[0]) if results and op.operands else None
        if source and starts_from_end(op, source.time.axis) and extent(results[0]) not in extents:
            suspects.append(op)
        elif growing.intersection(inputs_of(op)):
            growing.update(results)
            extents.update(map(extent, results))
    return next((op for op in suspects if extent(op.results[0]) not in extents), None)
