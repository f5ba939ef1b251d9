"""A node and its instances as one flat list of equations, by the language's own rules.

Nothing here comes from the scheduler, so the two can be tested against each other. A cycle's
values live in numbered slots, and an absent value is `None`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from clocks.clock import Clock
from clocks.recorded import NodeClocks, equations, is_static
from lus.analysis.state import state_names, state_path
from lus.analysis.symbols import nodes_of, postorder
from lus.arrays import Array
from lus.base.cases import Case
from lus.base.regions import inputs_of
from lus.ops import (
    ArrowOp,
    AssertionOp,
    AssumeOp,
    CurrentOp,
    DelayOp,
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
from lusc.runtime.reference import rules
from lusc.runtime.reference.rules import DelayMemory, MemoryCell, Rule

ALWAYS, NEVER = 0, 1
"""The slots of the top node's `base`, and of its reset."""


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
    memories: dict[str, MemoryCell] = field(default_factory=dict)
    """By the name of their `StateEntry`."""
    _equations: list[Equation] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._nodes = nodes_of(self.module)
        self._evaluator = Evaluator(self.module, self.externals)
        self._statics = StaticValues(self._evaluator)
        self._clocks: dict[NodeOp, NodeClocks] = {}
        self._names: dict[NodeOp, dict[Operation, str]] = {}
        self._rules: dict[Operation, Rule] = {}
        self._turns: dict[Equation, int] = {}
        """Assumptions run as early as they can, and checks last."""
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

        roots = sorted(self._equations, key=lambda equation: self._turns.get(equation, 0))
        return list(postorder(roots, sources))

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
                lambda values: [case.holds_for(values[0])],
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

    def _remember(self, op: Operation, activation: _Activation, memory: MemoryCell) -> int:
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
                add(op.operands, lambda v: [v[1] if case.holds_for(v[0]) else None])
            case OnClockOp():
                add([op.value], list)
            case MergeOp():
                add(op.operands, rules.merge(op), False)
            case AssertionOp():
                add(op.operands, rules.assertion(op))
                self._turns[self._equations[-1]] = -1 if isinstance(op, AssumeOp) else 1
            case DelayOp():
                line = DelayMemory(op)
                reads = [op.init] if op.amount is None else [op.init, op.amount]
                add(reads, line.recall, after=self._remember(op, activation, line))
                self._equations.append(
                    Equation(tick, slots(op.value), [], line.store, after=results[0])
                )
            case InstanceOp() if not self._nodes[op.callee_name].is_external:
                self._add_instance(op, activation, tick)
            case InstanceOp():
                memory, rule = rules.external(self._nodes[op.callee_name], op, self.externals)
                add(op.data, rule, False, self._remember(op, activation, memory))
            case FbyOp() | PreOp():
                memory = MemoryCell(op.result.type)
                init = [op.init] if isinstance(op, FbyOp) else []
                add(init, rules.recall(memory), after=self._remember(op, activation, memory))
                store = Equation(tick, slots(op.value), [], rules.store(memory), after=results[0])
                self._equations.append(store)
            case ArrowOp() | CurrentOp() | KPeriodicOp() | WindowOp():
                memory, rule = rules.STATEFUL[type(op)](op)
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
