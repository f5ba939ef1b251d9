"""Steps a node's equations, one cycle at a time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from clocks.signatures import signature_of
from lus.analysis.state import StateEntry
from lus.analysis.symbols import nodes_of
from lus.arrays import Array, dtype_of
from lus.base.cases import Case
from lus.diagnostics import Diagnostic
from lusc.numerics import EvaluationError, ExternalTable
from lusc.runtime.machine import Fault, StateValues, Stream
from lusc.runtime.reference.equations import EquationSystem
from lusc.support.interfaces import interface_of
from lusc.support.ports import Port


class ReferenceMachine:
    def __init__(self, module: ModuleOp, node: str, externals: ExternalTable | None = None) -> None:
        """`module` is clocked IR that has passed `require_runnable`."""
        top = nodes_of(module)[node]
        self._interface = interface_of(top)
        self._clocks = [self._interface.clock_inside(port) for port in self._interface.outputs]
        self._system = EquationSystem(module, externals or {})
        escaped = [escape.value for escape in signature_of(top).escapes]
        self._ports = self._system.expand(top, [*top.inputs, *top.outputs, *escaped])
        self._equations = self._system.in_order()
        self.reset()

    def reset(self) -> None:
        for memory in self._system.memories.values():
            memory.reset()

    def _slots_for(self, inputs: Sequence[Array | None]) -> list[Any]:
        slots = self._system.blank.copy()
        for slot, port, value in zip(self._ports, self._interface.inputs, inputs, strict=False):
            slots[slot] = None if value is None else port.inward(np.array(value))[()]
        return slots

    def faults_in_step(self, inputs: Sequence[Array | None]) -> list[Diagnostic]:
        """Runs one cycle past all that would stop it, and leaves out only what needs a lost value.

        Afterwards the state is whole if nothing but assumptions and checks have failed.
        """
        slots = self._slots_for(inputs)
        faults: list[Diagnostic] = []
        lost: set[int] = set()
        for equation in self._equations:
            if not lost.isdisjoint((equation.tick, equation.after, *equation.reads)):
                lost.update(equation.writes)
            elif slots[equation.tick]:
                try:
                    results = equation.rule([slots[slot] for slot in equation.reads])
                except EvaluationError as problem:
                    faults += problem.diagnostics
                    lost.update(equation.writes)
                    continue
                for slot, result in zip(equation.writes, results, strict=True):
                    slots[slot] = result
        return faults

    def step(self, inputs: Sequence[Array | None]) -> list[Array | None]:
        slots = self._slots_for(inputs)
        for equation in self._equations:
            if slots[equation.tick]:
                values = [slots[slot] for slot in equation.reads]
                if equation.strict:
                    for value in values:
                        assert value is not None, "the checker let an absent value be read"
                try:
                    results = equation.rule(values)
                except EvaluationError as problem:
                    raise Fault(problem.diagnostics) from None
                for slot, result in zip(equation.writes, results, strict=True):
                    slots[slot] = result
        ports = [slots[slot] for slot in self._ports]
        outputs = zip(self._interface.outputs, self._clocks, ports[len(inputs) :], strict=False)
        return [
            _copy(port, value) if _ticks(clock, ports) else None for port, clock, value in outputs
        ]

    def run(self, inputs: Sequence[Array], cycles: int) -> list[Stream]:
        ports = self._interface.inputs
        carriers_first = sorted(range(len(ports)), key=lambda n: len(ports[n].clock))
        feeds = [iter(values) for values in inputs]
        rows: list[list[Array | None]] = []
        for cycle in range(cycles):
            row: list[Array | None] = [None] * len(ports)
            for n in carriers_first:
                if _ticks(ports[n].clock, row):
                    row[n] = next(feeds[n])
            try:
                rows.append(self.step(row))
            except Fault as fault:
                raise Fault(fault.diagnostics, cycle, self._streams(rows)) from None
        return self._streams(rows)

    def _streams(self, rows: Sequence[Sequence[Array | None]]) -> list[Stream]:
        streams: list[Stream] = []
        for n, port in enumerate(self._interface.outputs):
            values = [row[n] for row in rows if row[n] is not None]
            present = np.array([row[n] is not None for row in rows], np.bool_)
            stacked = np.array(values, port.dtype).reshape(len(values), *port.shape)
            streams.append(Stream(stacked, present))
        return streams

    def read_state(self, entries: Sequence[StateEntry]) -> StateValues:
        values: StateValues = {}
        for entry in entries:
            value = self._system.memories[entry.name].value
            values[entry.name] = None if value is None else np.array(value, dtype_of(entry.type))
        return values

    def write_state(self, entries: Sequence[StateEntry], values: StateValues) -> None:
        for entry in entries:
            value = values[entry.name]
            self._system.memories[entry.name].value = None if value is None else value.copy()[()]


def _ticks(clock: Sequence[Case[int]], values: Sequence[Any]) -> bool:
    return all(case.holds_for(values[case.carrier]) for case in clock)


def _copy(port: Port, value: Array | None) -> Array:
    assert value is not None, "an output is absent on its own clock"
    return port.outward(np.array(value, order="C"))[()]
