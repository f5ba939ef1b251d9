"""What an inlined node computes from static arguments alone is static too."""

from xdsl.ir import Operation

from clocks import recorded
from lus.analysis.statics import Purity, static_ops
from lus.ops import NodeOp
from lusc.transforms.matching import may_be_carrier


def record_statics(node: NodeOp, purity: Purity) -> None:
    """Records such ops as static, so that taps which a node reverses or scales are still weights.

    The node must be unable to fault, since a static op runs whether or not its clock ticks.
    """
    outputs = set(node.outputs)

    def may_be_static(op: Operation) -> bool:
        if recorded.STATIC in op.attributes:
            return True
        needs_its_clock = any(value in outputs or may_be_carrier(value) for value in op.results)
        return purity.holds_for(op) and not needs_its_clock

    for op in static_ops(node, may_be_static):
        recorded.set_number(op, None)
