"""Which nodes may be stepped in blocks at all."""

from collections.abc import Iterable

from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Operation, OpResult, SSAValue

from clocks.recorded import STATIC
from lus.analysis.symbols import callee_of, is_declaration, symbol_name
from lus.base.regions import nested_ops
from lus.base.types import shape_of
from lus.ops import AssertionOp, MergeOp, NodeOp
from lus.upstream.faults import DIVISIONS, index_operands

MOST_OPS = 5000
"""With its instances inlined. A larger node would take too long to compile twice."""


def is_self_contained(definitions: Iterable[Operation]) -> bool:
    """Whether a node is small, and never calls out. `definitions` come callees first."""
    sizes: dict[str | None, int] = {None: 0}
    size = 0
    for definition in definitions:
        if is_declaration(definition):
            return False
        size = sum(1 + sizes.get(callee_of(op), 0) for op in nested_ops(definition))
        sizes[symbol_name(definition)] = size
    return size <= MOST_OPS


def may_fault(node: NodeOp, functions: dict[str, Operation]) -> bool:
    """Whether the op may stop a run.

    A fault names its cycle and keeps the outputs before it, which a block could not.
    """
    work = [op for op in node.block.ops if STATIC not in op.attributes]
    seen = set[str]()
    while work:
        for op in work.pop().walk():
            if op.name in DIVISIONS and constant_integer(op.operands[1]) in (None, 0, -1):
                return True
            if isinstance(op, AssertionOp) or (isinstance(op, MergeOp) and op.is_enumerated):
                return True
            if op.name == "math.ipowi" or not _stays_in_range(op):
                return True
            if (callee := callee_of(op)) is not None and callee not in seen:
                seen.add(callee)
                work.append(functions[callee])
    return False


def _stays_in_range(op: Operation) -> bool:
    indices = [constant_integer(value) for value in index_operands(op)]
    if not indices or op.name not in ("tensor.extract", "tensor.insert"):
        return not indices
    shape = shape_of(op.operands[len(op.operands) - len(indices) - 1].type)
    return all(at is not None and 0 <= at < size for at, size in zip(indices, shape, strict=True))


def constant_integer(value: SSAValue) -> int | None:
    if not isinstance(value, OpResult) or value.op.name != "arith.constant":
        return None
    number = value.op.properties["value"]
    return number.value.data if isinstance(number, IntegerAttr) else None
