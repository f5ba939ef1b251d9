"""The dialect as stock `xdsl-opt` gets it, whose passes know nothing of clocks.

Until a node's clocks are recorded, an unused op may be all that ties a value to its clock, and
`dce`, `cse` and most other passes would drop it. No op can object to that. But the driver verifies
before and after each pass, so the node notices the loss then.
"""

from collections.abc import Sequence

from xdsl.ir import Dialect, Operation
from xdsl.utils.exceptions import PassFailedException

from clocks.recorded import equations, is_clocked
from lus.base.regions import inputs_of
from lus.ops import CurrentOp, InstanceOp, Lus, MergeOp, NodeOp, OnClockOp, WhenOp

_MAKING_SUBCLOCKS = CurrentOp | InstanceOp | MergeOp | OnClockOp | WhenOp


class WatchedNodeOp(NodeOp):
    """A node that fails to verify once it has lost an op that may have decided a clock."""

    _ties: Sequence[Operation] = ()

    def verify_(self) -> None:
        super().verify_()
        if self.is_external or is_clocked(self):
            return
        for op in self._ties:
            if op.parent is None:
                raise PassFailedException(
                    f"a pass has dropped an unused {op.name} from @{self.sym_name.data}, "
                    "where it may tie a value to its clock; run lus-check first"
                )
        self._ties = _possible_ties(self)


def _possible_ties(node: NodeOp) -> list[Operation]:
    """Lists the unused ops that read a value, unless all of the node is on `base`."""
    ops = list(equations(node))
    if node.input_clocks is None and not any(isinstance(op, _MAKING_SUBCLOCKS) for op in ops):
        return []
    return [op for op in ops if inputs_of(op) and not any(result.uses for result in op.results)]


def watched_dialect() -> Dialect:
    ops = [WatchedNodeOp if op is NodeOp else op for op in Lus.operations]
    return Dialect(Lus.name, ops, list(Lus.attributes))
