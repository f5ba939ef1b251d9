"""Delay lines over a block: the rows that are already there are read, and the new ones written.

A line that is at least a block long gives all its results before it takes its operands. So the ops
in a feedback loop through it need not wait for each other.
"""

from xdsl.ir import Operation, SSAValue

from lus.base.types import shape_of
from lus.builder import Builder, Values
from lus.ops import WindowOp
from lusc.transforms.blocks.rows import as_index, backwards, count_of, put_rows, rows
from lusc.transforms.blocks.sliding import Sliding, box_of
from scheduler.delay_lines import POSITION


def hop_of(window: WindowOp) -> int:
    """How many rows it takes in a tick."""
    given = shape_of(window.value.type)
    return given[0] if len(given) == len(shape_of(window.result.type)) else 1


def tapped_rows(tap: Operation) -> range | None:
    """From the first row of its operand that a view takes, to the last."""
    if (box := box_of(tap)) is None:
        return None
    (first, *_), (count, *_), (stride, *_) = box
    return range(first, first + (count - 1) * stride + 1)


def lag_of(window: WindowOp, tapped: range) -> int:
    """For how many ticks the newest of some rows has been in a window."""
    return (count_of(window.result) - tapped.stop) // hop_of(window)


def tapped_history(
    b: Builder, window: WindowOp, state: SSAValue, tapped: range, ticks: int, new: SSAValue | None
) -> Sliding:
    """A window of which only the `tapped` rows can be read. `new` is needed if they are recent."""
    hop = hop_of(window)
    length = count_of(state)
    first = hop + tapped.start
    stop = ticks * hop + tapped.stop
    parts = [rows(b, state, first, min(stop, length) - first)] if first < length else []
    if new is not None and stop > length:
        skipped = max(first - length, 0)
        parts.append(rows(b, new, skipped, stop - length - skipped))
    starts = range(-tapped.start, ticks * hop - tapped.start, hop)
    return Sliding.of(b.concat(parts), starts, shape_of(state.type))


def read_ring(b: Builder, ring: SSAValue, newest: SSAValue, count: int) -> SSAValue:
    """The next `count` results of a `lus.delay`, from the ring of `scheduler.delay_lines`."""
    last_start = count_of(ring) - count
    low, fits = _oldest(b, ring, newest, count)

    def across_the_end(b: Builder) -> SSAValue:
        seam = b.concat([rows(b, ring, last_start, count), rows(b, ring, 0, count)])
        return backwards(b, rows(b, seam, _in_seam(b, low, last_start, count), count))

    def in_one_piece(b: Builder) -> SSAValue:
        return backwards(b, rows(b, ring, as_index(b, low, last_start), count))

    return b.if_(fits, in_one_piece, across_the_end)[0]


def write_ring(b: Builder, ring: SSAValue, newest: SSAValue, values: SSAValue) -> Values:
    """The ring and the position of its newest row, with some values in place of the oldest."""
    count = count_of(values)
    last_start = count_of(ring) - count
    low, fits = _oldest(b, ring, newest, count)

    def across_the_end(b: Builder) -> SSAValue:
        at = _in_seam(b, low, last_start, count)
        seam = b.concat([rows(b, ring, last_start, count), rows(b, ring, 0, count)])
        seam = put_rows(b, backwards(b, values), seam, at)
        ended = put_rows(b, rows(b, seam, 0, count), ring, last_start)
        if last_start < count:  # The two ends overlap, so the front has just changed.
            seam = put_rows(
                b, backwards(b, values), put_rows(b, rows(b, ended, 0, count), seam, count), at
            )
        return put_rows(b, rows(b, seam, count, count), ended, 0)

    def in_one_piece(b: Builder) -> SSAValue:
        return put_rows(b, backwards(b, values), ring, as_index(b, low, last_start))

    return [b.if_(fits, in_one_piece, across_the_end)[0], low]


def _oldest(b: Builder, ring: SSAValue, newest: SSAValue, count: int) -> tuple[SSAValue, SSAValue]:
    """Where the `count` oldest rows start, and whether they end before the ring does."""
    length = count_of(ring)
    below = b.sub(newest, b.constant(count, POSITION))
    low = b.apply("arith.minui", below, b.add(below, b.constant(length, POSITION)))
    return low, b.compare("ule", low, b.constant(length - count, POSITION))


def _in_seam(b: Builder, low: SSAValue, last_start: int, count: int) -> SSAValue:
    """Where a row of the ring is among its last `count` rows and then its first."""
    return as_index(b, b.sub(low, b.constant(last_start, POSITION)), count)
