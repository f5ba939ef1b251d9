"""Finds the variables that are windows: they keep the last rows of themselves and something new.

TensorFlow Lite has no other way to spell a window than `all = concat(kept, new)`, and then
`kept = all[len(new):]`.
"""

from collections.abc import Sequence
from math import prod

import numpy as np
from xdsl.dialects.builtin import DenseArrayBase, IntegerAttr
from xdsl.ir import Operation, OpResult, SSAValue

from lus.arrays import to_array
from lus.base.names import copy_name
from lus.base.types import element_of, shape_of, tensor
from lus.builder import Builder
from lus.ops import FbyOp, WindowOp, YieldOp


def make_windows(delays: Sequence[FbyOp], outputs: Sequence[SSAValue]) -> list[SSAValue]:
    """Replaces those of the delays that are windows. Returns the outputs, which may be new."""
    holder = YieldOp(*outputs)  # So that outputs count as uses, and are replaced as those are.
    for delay in delays:
        _make_window(delay)
    outputs = list(holder.operands)
    holder.erase()
    return outputs


def _make_window(delay: FbyOp) -> None:
    """Replaces a delay and its concatenation by a `lus.window`, if it is one."""
    joining = delay.result.get_user_of_unique_use()
    if joining is None or not _is_window(delay, joining):
        return
    assert joining.parent is not None and isinstance(delay.init, OpResult)
    new = joining.operands[1]
    [whole] = joining.results
    axis = _axis_of(joining)
    rows = shape_of(whole.type)[axis:]
    hop = shape_of(new.type)[axis]

    # The first rows leave the window before anything reads it.
    kept = np.reshape(to_array(delay.init.op.properties["value"]), [-1, *rows[1:]])
    first = np.concatenate([np.broadcast_to(kept[0], [hop, *rows[1:]]), kept])
    b = Builder(joining.parent, before=joining)
    start = b.constant(first, tensor(rows, element_of(whole.type)))
    window = WindowOp(start, b.reshape(new, [hop, *rows[1:]]))
    b.place(window)
    copy_name(delay.init, start)
    copy_name(delay.result, window.result)
    whole.replace_all_uses_with(b.reshape(window.result, shape_of(whole.type)))
    b.block.erase_op(joining)
    b.block.erase_op(delay)


def _is_window(delay: FbyOp, joining: Operation) -> bool:
    if joining.name != "tensor.concat" or joining.parent is not delay.parent:
        return False
    if len(joining.operands) != 2 or joining.operands[0] is not delay.result:
        return False
    cut = delay.operands[1].owner
    if not isinstance(cut, Operation) or cut.name != "tensor.extract_slice":
        return False
    axis = _axis_of(joining)
    new = shape_of(joining.operands[1].type)
    offsets = [size if each == axis else 0 for each, size in enumerate(new)]
    return (
        prod(new[:axis]) == 1
        and list(cut.operands) == list(joining.results)
        and _numbers(cut, "static_offsets") == offsets
        and set(_numbers(cut, "static_strides")) == {1}
    )


def _axis_of(joining: Operation) -> int:
    axis = joining.properties["dim"]
    assert isinstance(axis, IntegerAttr)
    return axis.value.data


def _numbers(op: Operation, name: str) -> list[int]:
    numbers = op.properties[name]
    assert isinstance(numbers, DenseArrayBase)
    return [int(number) for number in numbers.get_values()]
