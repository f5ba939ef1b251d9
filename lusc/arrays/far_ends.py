"""Marks the slices that start at a distance from an axis's end, which fixed shapes do not show.

Only streaming asks, since a stream has no end. An import drops the marks when it is done.
"""

from collections.abc import Iterable

from xdsl.dialects.builtin import DenseArrayBase
from xdsl.ir import Operation, OpResult

from lus.upstream.attributes import integers
from lusc.arrays.tensor import Tensor

_MARK = "lus.from_end"


def counted_from_end(part: Tensor, whole: Tensor, axes: Iterable[int]) -> Tensor:
    """Notes the axes of `whole` along which a new slice of it does so. Returns the slice."""
    cut = part.stored
    if not isinstance(cut, OpResult) or cut is whole.stored:
        return part
    if cut.op.name == "tensor.extract_slice" and (listed := list(axes)):
        cut.op.attributes[_MARK] = integers(listed)
    return part


def starts_from_end(op: Operation, axis: int) -> bool:
    mark = op.attributes.get(_MARK)
    return isinstance(mark, DenseArrayBase) and axis in mark.get_values()


def drop_marks(top: Operation) -> None:
    for op in top.walk():
        op.attributes.pop(_MARK, None)
