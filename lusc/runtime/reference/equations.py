"""A node and its instances as one flat list of equations, by the language's own rules.

Nothing here comes from the scheduler, so the two can be tested against each other. A cycle's
values live in numbered slots, and an absent value is `None`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ModuleOp, i1, i8, i64
from xdsl.ir import Attribute, Operation, SSAValue

from clocks.clock import Clock
from clocks.recorded import NodeClocks, equations, is_static
from lus.analysis.state import state_names, state_path
from lus.analysis.symbols import nodes_of, postorder
from lus.arrays import Array, dtype_of
from lus.base.cases import Case
from lus.base.locations import span_of
from lus.base.regions import inputs_of
from lus.base.types import shape_of, tensor
from lus.diagnostics import Code, error
from lus.ops import (
    ArrowOp,
    CurrentOp,
    FbyOp,
    InstanceOp,
    KPeriodicOp,
    MergeOp,
    NodeOp,
    OnClockOp,
    PreOp,
    StatefulOp,
    WhenOp,
    WindowOp,
)
from lusc.numerics import Evaluator, ExternalTable
from lusc.numerics.static_values import StaticValues

ALWAYS, NEVER = 0, 1
"""The slots of the top node's `base`, and of its reset."""

Rule = Callable[[Sequence[Any]], Sequence[Any]]


@dataclass(eq=False)
class Memory:
    """What an op keeps between cycles, as its `StateEntry` says; `None` before its first tick."""

    type: Attribute
    start: Callable[[], Array | None] = lambda: None
    value: Array | None = None

    def reset(self) -> None:
        self.value = self.start()


@dataclass(eq=False, slots=True)
class Equation:
    tick: int
    """The slot that says whether it runs in this cycle."""
    reads: Sequence[int]
    writes: Sequence[int]
    rule: Rule
    strict: bool = True
    """Whether all that it reads must be present."""
    after: int = ALWAYS
    """A slot that must be written first."""


@dataclass
class _Activation:
    """One instance of a node."""

    clocks: NodeClocks
    ticks: dict[Clock, int]
    reset: int
    slots: dict[SSAValue, int]
    path: str
    names: dict[Operation, str]

    def name_of(self, op: Operation) -> str:
        return state_path(self.path, self.names[op])


@dataclass
class EquationSystem:
    module: ModuleOp
    externals: ExternalTable
    blank: list[Any] = field(default_factory=lambda: [True, False])
    """The slots at the start of a cycle: absent, but for static values."""
    memories: dict[str, Memory] = field(default_factory=dict)
    """By the name of their `StateEntry`."""
    _equations: list[Equation] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._nodes = nodes_of(self.module)
        self._evaluator = Evaluator(self.module, self.externals)
        self._statics = StaticValues(self._evaluator)
        self._clocks: dict[NodeOp, NodeClocks] = {}
        self._names: dict[NodeOp, dict[Operation, str]] = {}
        self._rules: dict[Operation, Rule] = {}
        self._pending: list[tuple[NodeOp, _Activation]] = []

    def expand(self, top: NodeOp, watched: Sequence[SSAValue]) -> list[int]:
        """Gives the slots of some values of the top node."""
        root = self._activate(top, "", ALWAYS, NEVER, [self._new_slot() for _ in top.inputs])
        while self._pending:
            node, activation = self._pending.pop()
            for op in equations(node):
                if (clock := activation.clocks.of_op(op)) is not None:
                    self._add(op, activation, self._tick(activation, clock))
        return [self._slot(root, value) for value in watched]

    def in_order(self) -> list[Equation]:
        writers = {slot: equation for equation in self._equations for slot in equation.writes}

        def sources(equation: Equation) -> list[Equation]:
            slots = (equation.tick, equation.after, *equation.reads)
            return [writers[slot] for slot in slots if slot in writers]

        return list(postorder(self._equations, sources))

    def _activate(
        self, node: NodeOp, path: str, tick: int, reset: int, inputs: Sequence[int]
    ) -> _Activation:
        if node not in self._clocks:
            self._clocks[node] = NodeClocks(node)
            self._names[node] = state_names(node)
        clocks = self._clocks[node]
        slots = dict(zip(node.inputs, inputs, strict=True))
        activation = _Activation(clocks, {clocks.base: tick}, reset, slots, path, self._names[node])
        self._pending.append((node, activation))
        return activation

    def _new_slot(self, value: Array | None = None) -> int:
        self.blank.append(value)
        return len(self.blank) - 1

    def _slot(self, activation: _Activation, value: SSAValue) -> int:
        if value not in activation.slots:
            known = self._statics[value] if is_static(value) else None
            activation.slots[value] = self._new_slot(known)
        return activation.slots[value]

    def _define(self, tick: int, reads: Sequence[int], rule: Rule, strict: bool = True) -> int:
        slot = self._new_slot()
        self._equations.append(Equation(tick, reads, [slot], rule, strict))
        return slot

    def _tick(self, activation: _Activation, clock: Clock) -> int:
        if clock not in activation.ticks:
            case = clock.case
            assert clock.parent is not None and case is not None
            activation.ticks[clock] = self._define(
                self._tick(activation, clock.parent),
                [self._slot(activation, case.carrier)],
                lambda values: [case.holds_for(bool(values[0]))],
            )
        return activation.ticks[clock]

    def _reset(self, op: Operation, activation: _Activation) -> int:
        """Gives a slot that is true when a reset of the op, or of an instance around it, fires."""
        if not isinstance(op, StatefulOp) or not op.resets:
            return activation.reset
        # By their clocks, as the slot of a static value is full even where it is absent.
        clocks = activation.clocks
        fired = [
            self._tick(activation, (clocks.of_value(r) or clocks.base).on(Case(r)))
            for r in op.resets
        ]
        return self._define(ALWAYS, [activation.reset, *fired], lambda r: [any(r)], strict=False)

    def _remember(self, op: Operation, activation: _Activation, memory: Memory) -> int:
        """Gives the slot that is written once this cycle's reset, if any, has taken effect."""
        self.memories[activation.name_of(op)] = memory
        reset = self._reset(op, activation)
        return ALWAYS if reset == NEVER else self._define(reset, [], lambda _: [memory.reset()])

    def _add(self, op: Operation, activation: _Activation, tick: int) -> None:
        def slots(*values: SSAValue) -> list[int]:
            return [self._slot(activation, value) for value in values]

        def add(
            reads: Sequence[SSAValue], rule: Rule, strict: bool = True, after: int = ALWAYS
        ) -> None:
            self._equations.append(Equation(tick, slots(*reads), results, rule, strict, after))

        results = slots(*op.results)
        match op:
            case WhenOp(case=case):
                add(op.operands, lambda v: [v[1] if case.holds_for(bool(v[0])) else None])
            case OnClockOp():
                add([op.value], list)
            case MergeOp():
                add(op.operands, lambda v: [_present(v[1] if _present(v[0]) else v[2])], False)
            case InstanceOp() if not self._nodes[op.callee_name].is_external:
                self._add_instance(op, activation, tick)
            case InstanceOp():
                memory, rule = _external(self._nodes[op.callee_name], op, self.externals)
                add(op.data, rule, False, self._remember(op, activation, memory))
            case FbyOp() | PreOp():
                memory = Memory(op.result.type)
                init = [op.init] if isinstance(op, FbyOp) else []
                add(init, _recall(memory), after=self._remember(op, activation, memory))
                store = Equation(tick, slots(op.value), [], _store(memory), after=results[0])
                self._equations.append(store)
            case ArrowOp() | CurrentOp() | KPeriodicOp() | WindowOp():
                memory, rule = _STATEFUL[type(op)](op)
                strict = not isinstance(op, CurrentOp)
                add(op.data, rule, strict, self._remember(op, activation, memory))
            case _:
                if op not in self._rules:
                    self._rules[op] = self._evaluator.prepare(op)
                add(inputs_of(op), self._rules[op])

    def _add_instance(self, op: InstanceOp, activation: _Activation, tick: int) -> None:
        callee = self._nodes[op.callee_name]
        arguments = [self._slot(activation, value) for value in op.data]
        reset = self._reset(op, activation)
        inner = self._activate(callee, activation.name_of(op), tick, reset, arguments)
        for result, output in zip(op.results, callee.outputs, strict=True):
            clock = activation.clocks.of_value(result)
            assert clock is not None
            reads = [self._slot(inner, output)]
            writes = [self._slot(activation, result)]
            self._equations.append(Equation(self._tick(activation, clock), reads, writes, list))


def _present(value: Array | None) -> Array:
    assert value is not None, "the checker let an absent value be read"
    return value


def _recall(memory: Memory) -> Rule:
    zero = np.broadcast_to(np.zeros((), dtype_of(memory.type)), shape_of(memory.type))
    return lambda init: (init or [zero]) if memory.value is None else [memory.value]


def _store(memory: Memory) -> Rule:
    def rule(values: Sequence[Array]) -> Sequence[Array]:
        (memory.value,) = values
        return ()

    return rule


def _arrow(_: Operation) -> tuple[Memory, Rule]:
    def rule(values: Sequence[Array]) -> Sequence[Array]:
        is_first = first.value is None or bool(first.value)
        first.value = np.array(False)
        return [values[0] if is_first else values[1]]

    return (first := Memory(i1)), rule


def _current(op: CurrentOp) -> tuple[Memory, Rule]:
    def rule(values: Sequence[Array]) -> Sequence[Array]:
        carrier, init, value = values
        held = init if last.value is None else last.value
        last.value = _present(value if _present(carrier) else held)
        return [last.value]

    return (last := Memory(op.result.type)), rule


def _periodic(op: KPeriodicOp) -> tuple[Memory, Rule]:
    def rule(_: Sequence[Array]) -> Sequence[Any]:
        tick = 0 if ticks.value is None else int(ticks.value)
        ticks.value = np.array(word.place(tick + 1), np.int64)
        return [np.bool_(word[tick])]

    word = op.word
    return (ticks := Memory(i64)), rule


def _window(op: WindowOp) -> tuple[Memory, Rule]:
    def rule(values: Sequence[Array]) -> Sequence[Array]:
        old = values[0] if rows.value is None else rows.value
        new = values[1] if np.ndim(values[1]) == old.ndim else np.asarray(values[1])[np.newaxis]
        rows.value = np.concatenate([old[len(new) :], new])
        return [rows.value]

    return (rows := Memory(op.result.type)), rule


_STATEFUL: dict[type[Operation], Callable[[Any], tuple[Memory, Rule]]] = {
    ArrowOp: _arrow,
    CurrentOp: _current,
    KPeriodicOp: _periodic,
    WindowOp: _window,
}


def _external(node: NodeOp, op: InstanceOp, externals: ExternalTable) -> tuple[Memory, Rule]:
    name = node.sym_name.data
    if f"{name}_step" not in externals:
        raise error(Code.UNDEFINED, f"@{name} has no body, and is not bound", span_of(op))
    init = externals[f"{name}_init"]
    step = externals[f"{name}_step"]
    memory = Memory(tensor([node.state_bytes], i8), lambda: next(iter(init([])), None))

    def rule(values: Sequence[Array]) -> Sequence[Array]:
        if memory.value is None:
            return step(values)
        memory.value, *outputs = step([memory.value, *values])
        return outputs

    return memory, rule
