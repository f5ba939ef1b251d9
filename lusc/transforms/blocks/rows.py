"""Reading and writing the rows of stacked values."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from xdsl.dialects.builtin import i32
from xdsl.ir import Attribute, SSAValue

from lus.base.types import element_of, index, is_tensor, shape_of, tensor
from lus.builder import Builder, Values


def stacked_type(count: int, type: Attribute) -> Attribute:
    return tensor((count, *shape_of(type)), element_of(type))


def count_of(x: SSAValue) -> int:
    return shape_of(x.type)[0]


def rows(b: Builder, x: SSAValue, start: int | SSAValue, count: int, step: int = 1) -> SSAValue:
    _, *row = shape_of(x.type)
    return b.slice(x, [start, *[0] * len(row)], [count, *row], [step, *[1] * len(row)])


def put_rows(b: Builder, part: SSAValue, into: SSAValue, start: int | SSAValue) -> SSAValue:
    return b.insert_slice(part, into, [start, *[0] * (len(shape_of(part.type)) - 1)])


def row(b: Builder, x: SSAValue, at: int | SSAValue, type: Attribute) -> SSAValue:
    if not is_tensor(type):
        return b.extract(x, [at])
    shape = shape_of(type)
    return b.slice(x, [at, *[0] * len(shape)], [1, *shape], shape=shape)


def put_row(b: Builder, one: SSAValue, into: SSAValue, at: SSAValue) -> SSAValue:
    if not is_tensor(one.type):
        return b.insert(one, into, [at])
    shape = shape_of(one.type)
    return b.insert_slice(one, into, [at, *[0] * len(shape)], [1, *shape])


def backwards(b: Builder, x: SSAValue) -> SSAValue:
    return rows(b, x, count_of(x) - 1, count_of(x), -1)


def as_index(b: Builder, position: SSAValue, most: int) -> SSAValue:
    """An `i32` that is never above `most`, in a form that shows the code generator so."""
    return b.cast(b.apply("arith.minui", position, b.constant(most, i32)), index)


def spacing(positions: Sequence[int]) -> int | None:
    """The step from each to the next, if that is positive and always the same."""
    steps = {later - earlier for earlier, later in pairwise(positions)} or {1}
    return min(steps) if len(steps) == 1 and min(steps) > 0 else None


def gathered(b: Builder, x: SSAValue, starts: Sequence[int], count: int) -> SSAValue:
    """Stacks the `count` rows from each start on."""
    table = b.constant(np.array(starts, np.int32), tensor([len(starts)], i32))
    blank = b.empty(tensor((len(starts), count, *shape_of(x.type)[1:]), element_of(x.type)))

    def turn(b: Builder, n: SSAValue, into: SSAValue) -> Values:
        start = as_index(b, b.extract(table, [n]), count_of(x) - count)
        return [put_row(b, rows(b, x, start, count), into, n)]

    return b.for_(0, len(starts), 1, [blank], turn)[0]


def picked(b: Builder, x: SSAValue, picks: Sequence[int]) -> SSAValue:
    """Stacks the rows of these numbers."""
    if (step := spacing(picks)) is not None:
        return x if len(picks) == count_of(x) else rows(b, x, picks[0], len(picks), step)
    return b.reshape(gathered(b, x, picks, 1), (len(picks), *shape_of(x.type)[1:]))
