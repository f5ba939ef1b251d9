"""What each lus op computes on one tick, and what it keeps for the next."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from xdsl.dialects.builtin import i1, i8, i64
from xdsl.ir import Attribute, Operation

from lus.arrays import Array, dtype_of
from lus.base.locations import span_of
from lus.base.spelled import spelled_symbol
from lus.base.types import shape_of, tensor
from lus.diagnostics import Code, Diagnostic, error
from lus.ops import (
    ArrowOp,
    AssertionOp,
    CurrentOp,
    DelayOp,
    InstanceOp,
    KPeriodicOp,
    MergeOp,
    NodeOp,
    WindowOp,
)
from lusc.numerics import EvaluationError, ExternalTable

Rule = Callable[[Sequence[Any]], Sequence[Any]]


@dataclass(eq=False)
class MemoryCell:
    """What an op keeps between cycles, as its `StateEntry` says; `None` before its first tick."""

    type: Attribute
    start: Callable[[], Array | None] = lambda: None
    value: Array | None = None

    def reset(self) -> None:
        self.value = self.start()


def present(value: Array | None) -> Array:
    assert value is not None, "the checker let an absent value be read"
    return value


def recall(memory: MemoryCell) -> Rule:
    zero = np.broadcast_to(np.zeros((), dtype_of(memory.type)), shape_of(memory.type))
    return lambda init: (init or [zero]) if memory.value is None else [memory.value]


def store(memory: MemoryCell) -> Rule:
    def rule(values: Sequence[Array]) -> Sequence[Array]:
        (memory.value,) = values
        return ()

    return rule


def _arrow(_: Operation) -> tuple[MemoryCell, Rule]:
    def rule(values: Sequence[Array]) -> Sequence[Array]:
        is_first = first.value is None or bool(first.value)
        first.value = np.array(False)
        return [values[0] if is_first else values[1]]

    return (first := MemoryCell(i1)), rule


def _current(op: CurrentOp) -> tuple[MemoryCell, Rule]:
    def rule(values: Sequence[Array]) -> Sequence[Array]:
        carrier, init, value = values
        held = init if last.value is None else last.value
        last.value = present(value if present(carrier) else held)
        return [last.value]

    return (last := MemoryCell(op.result.type)), rule


def _periodic(op: KPeriodicOp) -> tuple[MemoryCell, Rule]:
    def rule(_: Sequence[Array]) -> Sequence[Any]:
        tick = 0 if ticks.value is None else int(ticks.value)
        ticks.value = np.array(word.place(tick + 1), np.int64)
        return [np.bool_(word[tick])]

    word = op.word
    return (ticks := MemoryCell(i64)), rule


def _window(op: WindowOp) -> tuple[MemoryCell, Rule]:
    def rule(values: Sequence[Array]) -> Sequence[Array]:
        old = values[0] if rows.value is None else rows.value
        new = values[1] if np.ndim(values[1]) == old.ndim else np.asarray(values[1])[np.newaxis]
        rows.value = np.concatenate([old[len(new) :], new])
        return [rows.value]

    return (rows := MemoryCell(op.result.type)), rule


STATEFUL: dict[type[Operation], Callable[[Any], tuple[MemoryCell, Rule]]] = {
    ArrowOp: _arrow,
    CurrentOp: _current,
    KPeriodicOp: _periodic,
    WindowOp: _window,
}


def external(node: NodeOp, op: InstanceOp, externals: ExternalTable) -> tuple[MemoryCell, Rule]:
    name = node.sym_name.data
    if f"{name}_step" not in externals:
        raise error(
            Code.UNDEFINED, f"{spelled_symbol(name, op)} has no body, and is not bound", span_of(op)
        )
    init = externals[f"{name}_init"]
    step = externals[f"{name}_step"]
    memory = MemoryCell(tensor([node.state_bytes], i8), lambda: next(iter(init([])), None))

    def rule(values: Sequence[Array]) -> Sequence[Array]:
        if memory.value is None:
            return step(values)
        memory.value, *outputs = step([memory.value, *values])
        return outputs

    return memory, rule


def _fault(op: Operation, message: str) -> EvaluationError:
    return EvaluationError([Diagnostic(Code.FAULT, message, span_of(op))])


def merge(op: MergeOp) -> Rule:
    def rule(values: Sequence[Array]) -> Sequence[Array]:
        position = positions.get(int(present(values[0])))
        if position is None:
            raise _fault(op, op.failure)
        return [present(values[position])]

    positions = {int(case.value): position for position, case in enumerate(op.cases, 1)}
    return rule


def assertion(op: AssertionOp) -> Rule:
    def rule(values: Sequence[Array]) -> Sequence[Array]:
        if not values[0]:
            raise _fault(op, op.failure)
        return ()

    return rule


class DelayMemory(MemoryCell):
    """The last N operands of a `lus.delay`, in a ring, so that a tick moves none of them."""

    def __init__(self, op: DelayOp) -> None:
        self._op = op
        self._rows: Array | None = None
        self._oldest = 0
        super().__init__(op.line_type)

    @property
    def value(self) -> Array | None:
        return None if self._rows is None else np.roll(self._rows, -self._oldest, axis=0)

    @value.setter
    def value(self, rows: Array | None) -> None:  # pyright: ignore[reportIncompatibleVariableOverride]
        self._rows = rows
        self._oldest = 0

    def recall(self, values: Sequence[Array]) -> Sequence[Array]:
        """The rule that gives the result, from the first value and any amount."""
        init, *amounts = values
        length = self._op.ticks
        late = int(amounts[0]) if amounts else length
        if not 1 <= late <= length:
            raise _fault(self._op, self._op.failure)
        if self._rows is None:
            self._rows = np.full(shape_of(self.type), init, dtype_of(self.type))
        return [self._rows[(self._oldest - late) % length].copy()]

    def store(self, values: Sequence[Array]) -> Sequence[Array]:
        present(self._rows)[self._oldest] = values[0]
        self._oldest = (self._oldest + 1) % self._op.ticks
        return ()
