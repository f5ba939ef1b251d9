"""Ports on subclocks. Callers pass the values of their ticks side by side, and count them."""

from xdsl.dialects.builtin import i1, i32
from xdsl.ir import SSAValue

from lus.base.types import element_of
from lus.builder import Builder, Values
from lusc.transforms.blocks.rows import as_index, count_of, put_rows, rows


def ticks_in(b: Builder, present: SSAValue) -> SSAValue:
    """Counts the flags that are true."""
    return b.extract(b.reduce(b.cast(present, i32), [0], 0, lambda b, x, total: b.add(total, x)))


def any_of(b: Builder, flags: SSAValue) -> SSAValue:
    return b.compare("ne", ticks_in(b, flags), b.zero(i32))


def unpacked(b: Builder, values: SSAValue, present: SSAValue) -> SSAValue:
    """Moves each value to the row of its tick. It reads no more values than there are ticks."""
    last = count_of(present) - 1

    def turn(b: Builder, n: SSAValue, taken: SSAValue, into: SSAValue) -> Values:
        def take(b: Builder) -> Values:
            value = rows(b, values, as_index(b, taken, last), 1)
            return [b.add(taken, b.constant(1, i32)), put_rows(b, value, into, n)]

        return b.if_(b.extract(present, [n]), take, lambda _: [taken, into])

    return b.for_(0, last + 1, 1, [b.zero(i32), b.zero(values.type)], turn)[1]


def packed(b: Builder, values: SSAValue, present: SSAValue) -> SSAValue:
    """Moves the rows of the ticks to the front."""
    last = count_of(present) - 1

    def turn(b: Builder, n: SSAValue, given: SSAValue, into: SSAValue) -> Values:
        # A row that is absent is overwritten by the next, which spares a branch.
        into = put_rows(b, rows(b, values, n, 1), into, as_index(b, given, last))
        return [b.add(given, b.cast(b.extract(present, [n]), i32)), into]

    return b.for_(0, last + 1, 1, [b.zero(i32), b.zero(values.type)], turn)[1]


def holds(b: Builder, carrier: SSAValue, case: bool | int) -> SSAValue:
    """The rows in which a stacked carrier has a value."""
    if element_of(carrier.type) == i1:
        return carrier if case else b.not_(carrier)
    return b.compare("eq", carrier, b.like(case, carrier))
