"""Tries a trace that an engine offers. Only one that breaks its goal is a counterexample."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from math import inf
from time import monotonic
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from lus.analysis.symbols import function_type, is_declaration, reachable, symbol_name
from lus.arrays import Array, dtype_of
from lus.base.types import element_of, shape_of
from lus.diagnostics import Diagnostic
from lus.ops import AssumeOp, CheckOp, NodeOp
from lusc.numerics import ExternalTable
from lusc.prover.encoding.context import DIVISION_BY_ZERO, OVERFLOW
from lusc.prover.encoding.model import EncodedNode, Goal, assertions_in
from lusc.prover.encoding.values import FORMATS, VastTensor, elements_of
from lusc.prover.logic import terms as t
from lusc.prover.logic.evaluation import Calculator, Trace, Valuation
from lusc.prover.logic.system import System
from lusc.prover.logic.terms import Role
from lusc.prover.results import Counterexample
from lusc.runtime.machine import Stream
from lusc.runtime.reference.machine import ReferenceMachine
from lusc.support.ports import Port
from lusc.support.values import integer_range

_MOST_VARIABLES = 10
"""Of those that a counterexample shows, beside the ports."""


class Replayer:
    def __init__(
        self, module: ModuleOp, node: str, model: EncodedNode, is_ideal: bool, deadline: float = inf
    ) -> None:
        self._module = module
        self._node = node
        self._model = model
        self._is_ideal = is_ideal
        self._deadline = deadline

    @cached_property
    def _system(self) -> System:
        return System.of(self._model.starts, self._model.step)

    @cached_property
    def _calculator(self) -> Calculator:
        shown = (term for value in self._model.ports for term in elements_of(value))
        return Calculator([*self._model.step.roots(), *shown])

    def counterexample(self, number: int, trace: Trace) -> Counterexample | None:
        model = self._model
        cycles = self._computed(trace)
        cone = self._system.cone([number])
        is_certain = cycles[-1][model.step.holds[number]] is False
        is_certain &= all(values[model.step.assumed] for values in cycles)
        if not is_certain and (self._is_ideal or not cone.isdisjoint(model.from_outside)):
            return None
        ports = model.interface.ports
        streams = {
            ports[n].label: stream
            for n in range(len(ports))
            if n < len(model.interface.inputs) or not cone.isdisjoint(elements_of(model.ports[n]))
            if (stream := self._stream(n, cycles)) is not None
        }
        stops = [] if self._is_ideal else self._run(streams, len(trace))
        first = next((n for n, stop in stops if _is_failure_of(model.goals[number], stop)), None)
        if first is not None and first + 1 < len(trace):
            return self.counterexample(number, trace[: first + 1])
        notes = self._notes(model.goals[number], stops, len(trace))
        if notes is None:
            return None
        if self._is_ideal and any(row[x] for row in trace for x in row if x.role is Role.OPEN):
            notes.append("this takes an unset `pre`, or a quotient by zero, to be other than 0")
        return Counterexample(
            len(trace), model.interface, streams, self._relevant(streams, cone), notes
        )

    def _keep_time(self) -> None:
        if monotonic() > self._deadline:
            raise TimeoutError

    def _computed(self, trace: Trace) -> list[Valuation]:
        """Runs the model in exact arithmetic. What rests on an opaque value is `None`."""
        model = self._model
        starts = Calculator(model.starts.values()).run_warily(trace[0])
        state = {x: starts[term] for x, term in model.starts.items()}
        cycles: list[Valuation] = []
        for row in trace:
            self._keep_time()
            cycles.append(self._calculator.run_warily(row | state))
            state = {x: cycles[-1][term] for x, term in model.step.nexts.items()}
        return cycles

    def _relevant(self, streams: dict[str, Stream], cone: set[t.Term]) -> list[str]:
        model = self._model
        pairs = zip(model.interface.ports, model.ports, strict=True)
        labels = [
            port.label
            for port, value in pairs
            if port.label in streams and port not in model.interface.escaped
            if any(x in cone and not x.is_constant for x in elements_of(value))
        ]
        inputs = {port.label for port in model.interface.inputs}
        others = [label for label in labels if label not in inputs]
        return [label for label in labels if label in inputs] + others[:_MOST_VARIABLES]

    def _stream(self, position: int, cycles: Sequence[Valuation]) -> Stream | None:
        """Gives a port's values, if they are all known."""
        model = self._model
        port = model.interface.ports[position]
        value = model.ports[position]
        is_input = position < len(model.interface.inputs)
        carriers = [(elements_of(model.ports[n])[0], case) for n, case in port.clock]
        inside = model.interface.clock_inside(port)
        present = [
            all(
                values[x] in (case, other.value)
                for (x, case), other in zip(carriers, inside, strict=True)
            )
            for values in cycles
        ]
        ticks = [values for values, is_present in zip(cycles, present, strict=True) if is_present]
        numbers = np.zeros((len(ticks), *port.shape), object)
        if isinstance(value, VastTensor):
            places = {
                tuple(n.value for n in index): term
                for index, term in value.read.items()
                if all(
                    n.is_constant and 0 <= n.value < size
                    for n, size in zip(index, port.shape, strict=True)
                )
            }
        else:
            places = dict(zip(np.ndindex(*port.shape), elements_of(value), strict=True))
        is_known = not isinstance(value, VastTensor) and port.dtype.kind != "c"
        for tick, values in enumerate(ticks):
            for place, term in places.items() if port.dtype.kind != "c" else ():
                is_known &= values[term] is not None
                numbers[(tick, *place)] = values[term] or 0
        if not (is_known or is_input):
            return None
        return Stream(self._array(numbers, port), np.array(present, bool))

    def _array(self, numbers: Array, port: Port) -> Array:
        """Converts a model's numbers to a port's. An ideal integer that does not fit is kept."""
        if format := FORMATS.get(element_of(port.type)):
            convert = _nearest_float if self._is_ideal else format.value_of
            with np.errstate(over="ignore"):
                return np.vectorize(convert, [float])(numbers).astype(port.dtype)
        if port.dtype.kind in "bc":
            return numbers.astype(port.dtype)
        if not self._is_ideal:
            return port.outward(numbers.astype(dtype_of(port.type)))
        fits = all(number in integer_range(port.dtype) for number in numbers.flat)
        return numbers.astype(port.dtype) if fits else numbers

    def _run(self, streams: dict[str, Stream], cycles: int) -> list[tuple[int, Diagnostic]]:
        """Runs the reference interpreter, and lists all that would stop it, with each cycle."""
        machine = ReferenceMachine(self._module, self._node, _zeros_for(self._module, self._node))
        given = [streams[port.label] for port in self._model.interface.inputs]
        feeds = [iter(stream.values) for stream in given]
        stops: list[tuple[int, Diagnostic]] = []
        for cycle in range(cycles):
            self._keep_time()
            row = [next(x) if s.present[cycle] else None for x, s in zip(feeds, given, strict=True)]
            found = machine.faults_in_step(row)
            stops += [(cycle, each) for each in found]
            if any(each.message not in self._failures(CheckOp) for each in found):
                break
        return stops

    def _failures(self, kind: type[AssumeOp | CheckOp]) -> set[str]:
        return {op.failure for op in assertions_in(self._module, self._node, kind)}

    def _notes(
        self, goal: Goal, stops: Sequence[tuple[int, Diagnostic]], cycles: int
    ) -> list[str] | None:
        """Says what else a run of the trace meets first, or `None` if it is no counterexample."""
        if self._is_ideal:
            return []
        is_broken = any(cycle == cycles - 1 and _is_failure_of(goal, x) for cycle, x in stops)
        assumptions = self._failures(AssumeOp)
        if not is_broken or any(stop.message in assumptions for _, stop in stops):
            return None
        cycle, first = stops[0]
        if _is_failure_of(goal, first):
            return []
        return [f"a run of this trace stops before that: {first.message} at cycle {cycle}"]


def _is_failure_of(goal: Goal, stop: Diagnostic) -> bool:
    if stop.span and goal.span and stop.span != goal.span:
        return False
    if not goal.is_fault:
        return stop.message == goal.message
    words = {DIVISION_BY_ZERO: DIVISION_BY_ZERO, OVERFLOW: "overflows"}
    return words.get(goal.name, "") in stop.message and not stop.message.startswith("the check ")


def _nearest_float(number: Fraction) -> float:
    try:
        return float(number)
    except OverflowError:
        return inf if number > 0 else -inf


def _zeros_for(module: ModuleOp, node: str) -> ExternalTable:
    """Stands in for the externals. A counterexample that depends on one is never replayed."""

    def giving(*arrays: Array) -> Any:
        return lambda _: list(arrays)

    table: dict[str, Any] = {}
    for op in filter(is_declaration, reachable(module, node)):
        name = symbol_name(op)
        zeros = [np.zeros(shape_of(type), dtype_of(type))[()] for type in function_type(op).outputs]
        if isinstance(op, NodeOp):
            table |= {f"{name}_init": giving(), f"{name}_step": giving(*zeros)}
        else:
            table[f"{name}"] = giving(*zeros)
    return table
