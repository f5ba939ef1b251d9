"""What a nest is, read from its structure and never from the op that it came from."""

from collections import Counter
from dataclasses import replace

from lusc.codegen.ir.ops import Compute, Load, Nest, Write
from lusc.codegen.ir.primitives import EXTREMES, Prim
from lusc.codegen.ir.values import Value, View, is_integer

IDEMPOTENT = EXTREMES | {Prim.AND, Prim.OR}
IDENTITIES = {Prim.ADD: -0.0, Prim.MUL: 1, Prim.XOR: 0}
_ADDENDS = {Prim.FMA: 2, Prim.FNMA: 2, Prim.SUB: 0}
"""The operand that these primitives add something to."""


def combiner_of(nest: Nest, write: Write) -> Prim | None:
    """The associative primitive by which a reduction takes in its terms, in whatever order."""
    uses = Counter(value for part in (*nest.body, *nest.writes) for value in part.reads())
    current = write.accumulator
    kinds = set[Prim]()
    if current is None:
        return None
    for op in nest.body:
        if isinstance(op, Compute) and current in op.operands and uses[current] == 1:
            adds = op.kind in _ADDENDS and op.operands[_ADDENDS[op.kind]] is current
            kinds.add(Prim.ADD if adds else op.kind)
            current = op.result
    if current is not write.value or uses[current] != 1 or len(kinds) != 1:
        return None
    (kind,) = kinds
    if kind is Prim.MUL and not is_integer(current.dtype):
        return None  # In another order, a product of floats may overflow.
    return kind if kind in IDEMPOTENT or kind in IDENTITIES else None


def reads_ahead(view: View, target: View) -> bool:
    """Whether a load stays ahead of a write, provided that the loops run in memory order."""
    is_ahead = view.shift == target.shift and view.offset > target.offset
    if view.shift and view.shift.bounds and not target.shift:
        is_ahead = view.offset + view.shift.bounds[0] >= target.offset and target.is_contiguous
    return is_ahead and view.strides == target.strides and min(view.strides, default=0) >= 0


def overwritable(nest: Nest) -> set[Value]:
    """The tensors that a nest is done with, element by element, before a result lands there."""
    computed = {value for op in nest.body for value in op.reads()}
    writes: dict[Value, list[Write]] = {}
    for write in nest.writes:
        writes.setdefault(write.target.base, []).append(write)

    def is_safe(load: Load, result: Value) -> bool:
        view = load.view
        first, *others = writes[result]
        if (view.dtype, view.base.size) != (result.dtype, result.size):
            return True
        if any(replace(view, base=result) == write.target for write in writes[result]):
            return first.start is None or load.result not in computed
        return not others and first.start is None and reads_ahead(view, first.target)

    # What is kept may be copied into the result before the loops start.
    candidates = {nest.kept} if nest.kept else {load.view.base for load in nest.loads}
    unsafe = (load for load in nest.loads if not all(is_safe(load, result) for result in writes))
    return candidates - {load.view.base for load in unsafe}


def copied_part(nest: Nest) -> Value | None:
    """The tensor that a nest copies whole into a part of a larger one, if it does nothing else."""
    match nest.body, nest.writes:
        case [Load(view, result)], [Write(target, value)] if result is value and view.is_whole:
            is_part = 1 < view.size < target.base.size and not nest.reduced
            return view.base if is_part and view.shift is None else None
    return None
