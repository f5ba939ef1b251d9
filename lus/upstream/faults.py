"""The operands of upstream ops whose values can stop a run."""

from collections.abc import Sequence

from xdsl.ir import Operation, SSAValue

DIVISIONS = frozenset(
    f"arith.{name}"
    for name in ("divsi", "divui", "remsi", "remui", "ceildivsi", "ceildivui", "floordivsi")
)
"""Their second operand is the divisor."""

_FIRST_INDEX = {
    "tensor.extract": 1,
    "tensor.extract_slice": 1,
    "tensor.gather": 1,
    "tensor.insert": 2,
    "tensor.insert_slice": 2,
    "tensor.scatter": 2,
}


def index_operands(op: Operation) -> Sequence[SSAValue]:
    """Returns the operands that say where an op reads or writes. They are its last."""
    return op.operands[_FIRST_INDEX.get(op.name, len(op.operands)) :]
