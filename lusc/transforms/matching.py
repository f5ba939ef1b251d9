"""What patterns ask about a value: which op made it, and what that op amounts to."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

from xdsl.dialects.builtin import i1
from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.ir.affine import AffineDimExpr

from lus.analysis.symbols import postorder
from lus.arrays import Array, to_array
from lus.base.regions import inputs_of
from lus.base.types import INTEGERS, is_data, shape_of
from lus.ops import CompositeOp, InstanceOp, LusOp, MergeOp, OnClockOp, SubclockOp, WhenOp, YieldOp
from lus.upstream.structured import structured

RESHAPES = ("tensor.collapse_shape", "tensor.expand_shape")
LONGEST_CHAIN = 8
"""How many ops a pattern looks back through, so that a pass stays linear in time."""

_TAKING_CARRIERS = InstanceOp | MergeOp | OnClockOp | SubclockOp | WhenOp | YieldOp


def made_by(value: SSAValue, *names: str) -> Operation | None:
    """Returns the op that defines a value, if it has one of these names."""
    return value.op if isinstance(value, OpResult) and value.op.name in names else None


def may_be_carrier(value: SSAValue) -> bool:
    """Tells a value that may decide a clock, here or past a port. No other may stand for it."""
    users = (use.operation for use in value.uses)
    if value.type in INTEGERS and value.type != i1:
        return any(isinstance(user, _TAKING_CARRIERS) for user in users)
    return value.type == i1 and any(
        isinstance(user, LusOp) and not isinstance(user, CompositeOp) for user in users
    )


def unreshaped(value: SSAValue) -> SSAValue:
    """Returns the first value that holds the same elements in the same order, in any shape."""
    for _ in range(LONGEST_CHAIN):
        op = made_by(value, *RESHAPES, "tensor.splat", "tensor.extract", "tensor.from_elements")
        if op is None or not op.operands or not is_data(value.type):
            break
        source = op.operands[0]
        if not is_data(source.type) or _size(source) != _size(value):
            break
        if op.name == "tensor.extract" and any(uniform(at) != 0 for at in op.operands[1:]):
            break  # It may fault.
        value = source
    return value


def _size(value: SSAValue) -> int:
    return prod(shape_of(value.type))


def long_axes(value: SSAValue) -> list[int]:
    """Lists the axes whose size is not 1."""
    return [axis for axis, size in enumerate(shape_of(value.type)) if size != 1]


def long_sizes(value: SSAValue) -> list[int]:
    return [size for size in shape_of(value.type) if size != 1]


@dataclass(frozen=True)
class Rearrangement:
    """A tensor as a transpose or a broadcast of another value."""

    source: SSAValue
    axes: tuple[int | None, ...]
    """Where each axis of the source goes. One of size 1 may go nowhere."""


def rearrangement_of(value: SSAValue) -> Rearrangement | None:
    """Views a value as a transpose or a broadcast, by whichever op it was written."""
    if not isinstance(value, OpResult) or not is_data(value.type):
        return None
    if value.op.name == "tensor.splat":
        return Rearrangement(value.op.operands[0], ())
    if len(value.op.operands) != 2:  # One input and one output; far cheaper than `structured`.
        return None
    nest = structured(value.op)
    if nest is None or len(nest.inputs) != 1 or len(nest.outputs) != 1:
        return None
    source = nest.inputs[0]
    end = nest.body.first_op
    is_copy = end is nest.body.last_op and end is not None and end.operands[0] is nest.body.args[0]
    if not is_copy or not is_data(source.type):
        return None
    read, written = (indexing.results for indexing in nest.maps)
    if written != tuple(map(AffineDimExpr, range(len(nest.sizes)))):
        return None
    axes = tuple(at.position if isinstance(at, AffineDimExpr) else None for at in read)
    placed = [axis for axis in axes if axis is not None]
    is_whole = all(axes[axis] is not None for axis in long_axes(source))
    return Rearrangement(source, axes) if is_whole and len(set(placed)) == len(placed) else None


def uniform(value: SSAValue) -> Array | None:
    """Returns the one number that fills a constant, or a broadcast or a reshape of a constant."""
    for _ in range(LONGEST_CHAIN):
        if constant := made_by(value, "arith.constant"):
            return _only_number(constant) if is_data(value.type) else None
        if reshape := made_by(value, *RESHAPES):
            value = reshape.operands[0]
        elif moved := rearrangement_of(value):
            value = moved.source
        else:
            break
    return None


def _only_number(constant: Operation) -> Array | None:
    try:
        array = to_array(constant.properties["value"])
    except TypeError:  # Its data lies elsewhere.
        return None
    if array.size == 0 or (array.size > 1 and any(array.strides)):
        return None
    return array[(0,) * array.ndim + (...,)]


def values_behind(roots: Sequence[SSAValue]) -> set[SSAValue]:
    """Returns some values and all that they depend on, through delays too."""
    return set(postorder(roots, lambda x: inputs_of(x.op) if isinstance(x, OpResult) else ()))
