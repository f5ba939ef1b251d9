"""How far apart two run-time integers are. `x[i : i + 4]` has a static shape, whatever `i` is."""

from collections import Counter

from xdsl.ir import OpResult, SSAValue

from lus.arrays import to_array
from lusc.arrays.tensor import Tensor

# What each operand counts for in the result.
_FACTORS = {
    "arith.addi": (1, 1),
    "arith.subi": (1, -1),
    **dict.fromkeys(("tensor.collapse_shape", "tensor.expand_shape", "tensor.splat"), (1,)),
}
_MOST_TERMS = 200


def distance(start: Tensor, end: Tensor) -> int | None:
    """Returns `end - start`, if each is one integer of run time and what varies cancels out."""
    if start.stored is None or end.stored is None or (start.size, end.size) != (1, 1):
        return None
    total = 0
    unknowns = Counter[SSAValue]()
    pending = [(end.stored, 1), (start.stored, -1)]
    for _ in range(_MOST_TERMS if start.kind == "i" else 0):
        if not pending:
            return None if any(unknowns.values()) else total
        value, factor = pending.pop()
        op = value.op if isinstance(value, OpResult) else None
        if op and op.name == "arith.constant":
            total += factor * to_array(op.properties["value"]).item()
        elif op and op.name in _FACTORS:
            pending += zip(op.operands, (factor * f for f in _FACTORS[op.name]), strict=True)
        else:
            unknowns[value] += factor
    return None
