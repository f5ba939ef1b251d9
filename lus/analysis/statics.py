"""Which values are static: the same in every cycle, and so free of any clock."""

from collections import defaultdict
from collections.abc import Callable, Collection

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import BlockArgument, Operation, OpResult

from lus.analysis.symbols import callee_of, is_declaration, is_function, postorder, symbols_of
from lus.base.names import op_name
from lus.base.regions import inputs_of, nested_ops
from lus.ops import CompositeOp, NodeOp, WeightsOp

_DATA_DIALECTS = ("arith.", "math.", "complex.", "tensor.", "linalg.", "scf.", "func.")


class Purity:
    """Tells the ops that reach no external function and no unknown op."""

    def __init__(self, module: ModuleOp) -> None:
        callers: dict[str, list[str]] = defaultdict(list)
        impure: list[str] = []
        for name, function in symbols_of(module).items():
            if not is_function(function):
                continue
            ops = list(nested_ops(function))
            if is_declaration(function) or not all(map(_is_known, ops)):
                impure.append(name)
            for callee in filter(None, map(callee_of, ops)):
                callers[callee].append(name)
        self._impure = set(postorder(impure, lambda name: callers[name]))

    def holds_for(self, op: Operation) -> bool:
        ops = op.walk() if op.regions else (op,)
        return all(_is_known(inner) and callee_of(inner) not in self._impure for inner in ops)


def _is_known(op: Operation) -> bool:
    name = op_name(op)
    is_data_op = name.startswith(_DATA_DIALECTS) and name != "func.call_indirect"  # To anything.
    return is_data_op or isinstance(op, CompositeOp | WeightsOp)


def static_ops(
    node: NodeOp, may_be_static: Callable[[Operation], bool], unknown: Collection[Operation] = ()
) -> set[Operation]:
    """Finds a node's static ops.

    The `unknown` ops count as static, and so do undefined values: they then tie no clock.
    """
    missing: dict[Operation, int] = {}
    users: dict[Operation, list[Operation]] = defaultdict(list)
    ready: list[Operation] = []
    for op in node.block.ops:
        if op in unknown:
            ready.append(op)
        elif may_be_static(op):
            inputs = inputs_of(op)
            if any(isinstance(value, BlockArgument) for value in inputs):
                continue
            sources = [value.op for value in inputs if isinstance(value, OpResult)]
            missing[op] = len(sources)
            for source in sources:
                users[source].append(op)
            if not sources:
                ready.append(op)
    for op in ready:  # It grows as we go.
        for user in users.get(op, ()):
            missing[user] -= 1
            if missing[user] == 0:
                ready.append(user)
    return set(ready)
