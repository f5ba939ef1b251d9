"""Finds the static values that sampling and inlining have put on a clock, such as a node's taps."""

from xdsl.ir import Operation, OpResult, SSAValue

from clocks import recorded
from clocks.recorded import is_static
from lus.analysis.symbols import postorder
from lus.base.cloning import clone_ops
from lus.base.regions import inputs_of
from lus.ops import CompositeOp, NodeOp, OnClockOp, WhenOp
from lusc.transforms.blocks.eligibility import can_fault


def unclock_statics(node: NodeOp) -> None:
    """Has ordinary ops read the static value itself. Lus ops keep theirs, which has a clock."""
    twins: dict[SSAValue, SSAValue] = {}
    ops = (op for op in recorded.equations(node) if recorded.STATIC not in op.attributes)
    order = list(postorder(ops, _sources))
    spare: list[Operation] = []
    for op in order:
        if isinstance(op, WhenOp | OnClockOp):
            if is_static(value := twins.get(op.value, op.value)):
                twins[op.result] = value
            spare.append(op)
        elif _is_ordinary(op):
            op.operands = [twins.get(value, value) for value in op.operands]
            if all(map(is_static, inputs_of(op))) and not any(map(can_fault, op.walk())):
                (twin,) = clone_ops([op], twins)
                recorded.set_number(twin, None)
                node.block.insert_op_before(twin, op)
                spare.append(op)
    for op in reversed(spare):
        if not any(result.first_use for result in op.results):
            node.block.erase_op(op)


def _is_ordinary(op: Operation) -> bool:
    if isinstance(op, CompositeOp):
        return op.decomposition is None
    return not op.name.startswith(("lus.", "func."))


def _sources(op: Operation) -> list[Operation]:
    return [x.op for x in op.operands if isinstance(x, OpResult) and not is_static(x)]
