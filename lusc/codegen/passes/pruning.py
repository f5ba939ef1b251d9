"""Removes what reaches no output, state, external call or check."""

from lusc.codegen.ir.ops import (
    Block,
    Branch,
    Compute,
    ExternalCall,
    Loop,
    Nest,
    Op,
    Output,
    ScalarOp,
)
from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.values import Value


def prune_block(body: Block) -> None:
    """Prunes a routine's body, and the blocks and nests inside it."""
    marker = _Marker(body)
    for block in body.walk():
        block.ops = [op for op in block.ops if op in marker.ops]
        for op in block.ops:
            _drop_results(op, marker.values)


def has_effect(op: Op) -> bool:
    match op:
        case Compute():
            return bool(op.fault)
        case Nest():
            return any(map(has_effect, op.body))
        case ExternalCall():
            return op.external.kind != "kernel"
    return isinstance(op, Output)


def _needs(op: ScalarOp, live: set[Value]) -> list[Value]:
    """The values that an op needs. A guard whose result is not used only checks."""
    reads = list(op.reads())
    return reads if op.result in live else reads[:1]


def prune_nest(nest: Nest) -> None:
    live = {value for write in nest.writes for value in write.reads()}
    kept: list[ScalarOp] = []
    for op in reversed(nest.body):
        if op.result in live or has_effect(op):
            live.update(_needs(op, live))
            _drop_results(op, live)
            kept.append(op)
    nest.body = kept[::-1]


class _Marker:
    """Marks the ops and values that are needed, from the effects and the yields backwards."""

    def __init__(self, body: Block) -> None:
        self.ops: set[Op] = set()
        self.values: set[Value] = set()
        self._pending = list(body.yields)
        self._parents: dict[Op, Op] = {}
        self._sources: dict[Value, tuple[Op, list[Value]]] = {}
        ops = [op for block in body.walk() for op in block.ops]
        for op in ops:
            self._index(op)
        for op in filter(has_effect, ops):
            self._keep(op)
        while self._pending:
            value = self._pending.pop()
            if value not in self.values:
                self.values.add(value)
                if value in self._sources:
                    op, needed = self._sources[value]
                    self._keep(op)
                    self._pending += needed

    def _index(self, op: Op) -> None:
        """Notes, for each value that `op` defines, what it needs besides the op."""
        self._parents.update((inner, op) for block in op.blocks() for inner in block.ops)
        match op:
            case Branch():
                for result, *yielded in zip(
                    op.results, op.then.yields, op.otherwise.yields, strict=True
                ):
                    self._sources[result] = op, yielded
            case Loop():
                for row in zip(op.carried, op.results, op.inits, op.body.yields, strict=True):
                    self._sources[row[0]] = self._sources[row[1]] = op, list(row)
            case Compute():
                self._sources[op.result] = op, list(op.operands)
            case _:
                if isinstance(op, Nest):
                    prune_nest(op)
                self._sources.update(dict.fromkeys(op.defines(), (op, [])))

    def _keep(self, op: Op | None) -> None:
        while op is not None and op not in self.ops:
            self.ops.add(op)
            if isinstance(op, Loop | Compute):
                self._pending.append(op.carried[0] if isinstance(op, Loop) else op.operands[0])
            else:
                self._pending += op.reads()
            op = self._parents.get(op)


def _drop_results(op: Op, live: set[Value]) -> None:
    if isinstance(op, Compute) and op.result not in live:
        op.kind = Prim.CHECK
        op.operands = op.operands[:1]
    elif isinstance(op, Branch | Loop):
        used = [result in live for result in op.results]
        columns = [op.results, *(block.yields for block in op.blocks())]
        for column in [*columns, op.inits, op.carried] if isinstance(op, Loop) else columns:
            column[:] = [value for value, is_used in zip(column, used, strict=True) if is_used]
