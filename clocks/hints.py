"""What stale records still say, to settle the clocks that a node's ops leave open.

Inlining, or a pass that drops an op, can leave a counter with nothing to tie it to its clock.
Inference alone would move it to `base`, and so change what it counts.
"""

from collections.abc import Iterator
from contextlib import suppress

from xdsl.ir import Operation, SSAValue

from clocks import recorded
from clocks.clock import Clock
from clocks.recorded import NodeClocks
from lus.diagnostics import Error
from lus.ops import NodeOp


def hints(node: NodeOp) -> Iterator[tuple[SSAValue | Operation, Clock]]:
    """The legible records of the inputs, and then of the ops on subclocks."""
    try:
        numbered = NodeClocks(node, with_inputs=False)
    except Error:
        return
    with suppress(Error):
        numbers = recorded.numbers_of(node, recorded.INPUTS_ON)
        if len(numbers) == len(node.inputs):
            for value, number in zip(node.inputs, numbers, strict=True):
                yield value, numbered.numbered(number, node)
    for op in recorded.equations(node):
        with suppress(Error):
            if number := recorded.number_of(op):
                yield op, numbered.numbered(number, op)
