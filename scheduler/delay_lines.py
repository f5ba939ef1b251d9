"""A `lus.delay` as a ring of N rows, of which a tick reads one and writes one.

The state is the ring and the position of its newest row. Positions count down, so one unsigned
minimum both wraps them and shows the code generator that they are in range.
"""

from dataclasses import dataclass

from xdsl.dialects.builtin import UnitAttr, i32
from xdsl.ir import OpResult, SSAValue

from lus.base import tags
from lus.base.types import index, is_tensor, shape_of
from lus.builder import Builder, Values
from lus.ops import DelayOp
from scheduler.stops import is_among, require

POSITION = i32


@dataclass(frozen=True)
class DelayLine:
    """Each method is the `Emit` of one action."""

    op: DelayOp

    def filled(self, b: Builder, values: Values) -> Values:
        """Makes a ring with one value in every row."""
        (init,) = values
        shape = shape_of(self.op.line_type)
        if is_tensor(init.type):
            return [b.broadcast(init, shape, range(1, len(shape)))]
        return [b.splat(init, shape)]

    def started(self, b: Builder, values: Values) -> Values:
        """Fills the ring on the first tick, and else leaves it."""
        is_first, init, ring = values
        return b.if_(is_first, lambda b: self.filled(b, [init]), lambda _: ring)

    def oldest(self, b: Builder, values: Values) -> Values:
        """Goes from the position of the newest row to that of the oldest."""
        return [self._limited(b, b.sub(values[0], b.constant(1, POSITION)))]

    def read(self, b: Builder, values: Values) -> Values:
        """Takes the result from the ring, given the oldest position and any amount."""
        ring, position, *amounts = values
        if amounts:
            require(b, is_among(b, amounts[0], [range(1, self.op.ticks + 1)]), self.op.failure)
            ahead = b.add(position, b.cast(amounts[0], POSITION))
            wrapped = b.sub(ahead, b.constant(self.op.ticks, POSITION))
            position = self._limited(b, b.apply("arith.minui", ahead, wrapped))
        at = b.cast(position, index)
        if not is_tensor(self.op.result.type):
            return [b.extract(ring, [at])]
        row = shape_of(self.op.result.type)
        result = b.slice(ring, [at, *[0] * len(row)], [1, *row], shape=row)
        assert isinstance(result, OpResult)
        result.op.attributes[tags.COPIED] = UnitAttr()
        return [result]

    def write(self, b: Builder, values: Values) -> Values:
        """Puts this tick's value in place of the oldest row."""
        ring, position, value = values
        at = b.cast(position, index)
        if not is_tensor(value.type):
            return [b.insert(value, ring, [at])]
        row = shape_of(value.type)
        return [b.insert_slice(value, ring, [at, *[0] * len(row)], [1, *row])]

    def _limited(self, b: Builder, position: SSAValue) -> SSAValue:
        return b.apply("arith.minui", position, b.constant(self.op.ticks - 1, POSITION))
