"""Sequences of a single position. Time is then an axis of size 1, and may have others beside it."""

from collections.abc import Iterator
from itertools import takewhile

from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineConstantExpr

from lus.analysis.symbols import postorder
from lus.base.types import shape_of
from lus.ops import CompositeOp
from lus.upstream.structured import structured
from lusc.arrays.refusals import Unsupported
from lusc.transforms.streaming.axes import TimeAxis

_ALONG_AN_AXIS = ("conv", "pool", "tensor.pad", "tensor.concat", "scf.for")


def require_known_axis(reshape: Operation, time: TimeAxis) -> None:
    """Refuses a reshape that leaves time a choice of axes, if a later layer could tell."""
    if not _lookalikes(reshape.results[0], time):
        return
    for op in postorder([reshape], _users):
        if (op.composite.data if isinstance(op, CompositeOp) else op.name) in _ALONG_AN_AXIS:
            require_no_lookalike(reshape.results[0], time)


def require_no_lookalike(value: SSAValue, time: TimeAxis) -> None:
    """Refuses a value in which another axis could as well be time."""
    if _lookalikes(value, time):
        raise Unsupported(
            "time has a single position here, so it is not clear which axis it becomes",
            "export the model at a greater length, or leave its length open",
        )


def axis_kept_by(op: Operation, value: SSAValue, time: TimeAxis) -> TimeAxis:
    """Moves time from an axis that a broadcast spreads to one beside it, which serves as well."""
    nest = structured(op)
    if nest is None or value not in nest.inputs or "reduction" in nest.iterators:
        return time
    indices = nest.maps[nest.inputs.index(value)].results
    axes = (time.axis, *_lookalikes(value, time))
    kept = next((axis for axis in axes if not isinstance(indices[axis], AffineConstantExpr)), None)
    return time if kept in (None, time.axis) else TimeAxis(kept)


def _lookalikes(value: SSAValue, time: TimeAxis) -> list[int]:
    """Lists the other axes of size 1 in a row with time, if that has size 1 too."""
    shape = shape_of(value.type)
    if shape[time.axis] != 1:
        return []
    sides = (reversed(range(time.axis)), range(time.axis + 1, len(shape)))
    return [axis for side in sides for axis in takewhile(lambda n: shape[n] == 1, side)]


def _users(op: Operation) -> Iterator[Operation]:
    """Lists the ops of the node that read an op's results, in their bodies too."""
    assert op.parent is not None
    for use in (use for result in op.results for use in result.uses):
        if user := op.parent.find_ancestor_op_in_block(use.operation):
            yield user
