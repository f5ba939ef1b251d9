"""Which nodes may be stepped in blocks at all."""

from collections.abc import Iterable, Sequence

from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Operation, OpResult, SSAValue

from lus.analysis.symbols import callee_of, is_declaration, symbol_name
from lus.base.locations import culprit_of, span_of
from lus.base.regions import nested_ops
from lus.base.types import shape_of
from lus.ops import AssertionOp, DelayOp, MergeOp
from lus.upstream.faults import DIVISIONS, index_operands
from lusc.transforms.matching import made_by, uniform

MOST_OPS = 5000
"""With its instances inlined. A larger node would take too long to compile twice."""


class NoBlock(Exception):
    """Why a node gets no block step. With an op, `reason` goes on from that op's place."""

    def __init__(self, op: Operation | None, reason: str) -> None:
        span = op and span_of(op)
        where = f"{span.file}:{span.line}" if span else op and (culprit_of(op) or op.name)
        super().__init__(f"{where} {reason}" if where else reason)


def require_self_contained(definitions: Sequence[Operation]) -> None:
    """Requires that a node is small, and never calls out. `definitions` come callees first."""
    for definition in filter(is_declaration, definitions):
        raise NoBlock(definition, "is external, and a call must come in its cycle")
    if size_of(definitions) > MOST_OPS:
        raise NoBlock(None, f"it has more than {MOST_OPS:,} ops")


def size_of(definitions: Iterable[Operation]) -> int:
    """How many ops the last one has, with its callees inlined."""
    sizes: dict[str | None, int] = {None: 0}
    size = 0
    for definition in definitions:
        size = sum(1 + sizes.get(callee_of(op), 0) for op in nested_ops(definition))
        sizes[symbol_name(definition)] = size
    return size


def require_no_fault(ops: Iterable[Operation], functions: dict[str, Operation]) -> None:
    """A fault names its cycle and keeps the outputs before it, which a block could not."""
    work = list(ops)
    seen = set[str]()
    while work:
        for op in work.pop().walk():
            if can_fault(op):
                raise NoBlock(op, "might fault, and a fault must name its cycle")
            if (callee := callee_of(op)) is not None and callee not in seen:
                seen.add(callee)
                work.append(functions[callee])


def can_fault(op: Operation) -> bool:
    """Whether the op itself may stop a run."""
    if op.name in DIVISIONS:
        divisor = uniform(op.operands[1])
        return divisor is None or int(divisor) in (0, -1)
    if isinstance(op, MergeOp):
        return op.is_enumerated and not _has_every_case(op)
    if isinstance(op, DelayOp):
        return op.amount is not None
    return isinstance(op, AssertionOp) or op.name == "math.ipowi" or not _stays_in_range(op)


def _has_every_case(merge: MergeOp) -> bool:
    """Whether the carrier is clamped to the cases, as that of an imported `switch` is."""
    clamp = made_by(merge.carrier, "arith.minui")
    last = constant_integer(clamp.operands[1]) if clamp else None
    values = sorted(case.value for case in merge.cases)
    return last == len(values) - 1 and values == list(range(len(values)))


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
