"""A running copy of a node."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from lus.arrays import Array
from lus.diagnostics import Code, Error, error
from lusc.runtime.blueprint import Backend, Blueprint
from lusc.runtime.inputs import InputChecker
from lusc.runtime.machine import Fault, StateValues, Stream
from lusc.runtime.snapshots import Snapshot
from lusc.support.ports import Interface


class Instance:
    """A running copy of a node, made by `Program.instantiate`.

    Instances share no state. Each is for one thread at a time.
    """

    def __init__(self, blueprint: Blueprint) -> None:
        self._blueprint = blueprint
        self._machine = blueprint.machine()
        self._inputs = InputChecker(blueprint.interface)
        self._labels = [port.label for port in blueprint.interface.outputs]
        self._places = list(enumerate(self._labels))
        self._cycle = 0
        self._is_stopped = False
        self._was_set = False
        """Whether its state may differ from that of a reset, even before the first cycle."""

    @property
    def interface(self) -> Interface:
        return self._blueprint.interface

    @property
    def backend(self) -> Backend:
        return self._blueprint.backend

    @property
    def cycle(self) -> int:
        """How many cycles have run since the last reset."""
        return self._cycle

    def step(self, inputs: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Runs one cycle. An absent input is `None` or left out; an absent output is `None`."""
        if self._is_stopped:
            raise self._must_be_reset()
        values = self._inputs.one_cycle({} if inputs is None else inputs)
        self._is_stopped = True  # and stays so after any exception, which leaves a cycle half done
        try:
            outputs = self._machine.step(values)
        except Fault as fault:
            raise self._dated(fault) from None
        self._is_stopped = False
        self._cycle += 1
        labelled: dict[str, Any] = {}
        for place, label in self._places:  # several times as quick as `dict` and `zip`
            labelled[label] = outputs[place]
        return labelled

    def run(
        self, inputs: Mapping[str, Any] | None = None, cycles: int | None = None
    ) -> dict[str, Stream]:
        """Runs many cycles, given each input's values on its own ticks along the first axis."""
        if self._is_stopped:
            raise self._must_be_reset()
        values, cycles = self._inputs.many_cycles({} if inputs is None else inputs, cycles)
        if cycles == 0:
            return self._no_outputs()
        self._is_stopped = True
        try:
            outputs = self._machine.run(values, cycles)
        except Fault as fault:
            raise self._dated(fault) from None
        self._is_stopped = False
        self._cycle += cycles
        return dict(zip(self._labels, outputs, strict=False))

    def reset(self) -> None:
        """Goes back to before the first cycle."""
        self._is_stopped = True
        self._machine.reset()
        self._cycle = 0
        self._was_set = False
        self._is_stopped = False

    def state(self) -> dict[str, Array]:
        """Copies of what each op remembers, by instance path and name: `left/stage/before`."""
        return self._blueprint.named_state.shown(self._read_state())

    def set_state(self, state: Any) -> None:
        """Replaces any part of what `state` gives, by name or as a tree of those names' parts.

        One that is refused changes nothing.
        """
        self._write_state(self._blueprint.shared_state.changed(self._read_state(), state))

    def snapshot(self) -> bytes:
        """The whole state, for `restore` on any instance of the same node."""
        blueprint = self._blueprint
        values = self._read_state()
        return Snapshot.of(blueprint.node, blueprint.fingerprint, self._cycle, values).to_bytes()

    def restore(self, snapshot: bytes) -> None:
        """Goes to the state of a snapshot. One that is refused changes nothing."""
        saved = Snapshot.from_bytes(snapshot)
        if saved.program != self._blueprint.fingerprint:
            message = f"this snapshot is not of this {self.interface.spelled}"
            prefix = self.interface.notation.symbol_prefix
            help = f"it is of a node {prefix}{saved.node} with other ports, ops or weights"
            raise error(Code.INPUT, message, help=help)
        self._resume(saved)

    def _resume(self, saved: Snapshot) -> None:
        self._write_state(saved.values(self._blueprint.state_entries))
        self._cycle = saved.cycle

    def _read_state(self) -> StateValues:
        if self._is_stopped:
            raise self._must_be_reset()
        values = self._machine.read_state(self._blueprint.state_entries)
        return self._blueprint.shared_state.completed(values)

    def _write_state(self, values: StateValues) -> None:
        values = self._blueprint.shared_state.completed(values)
        self._is_stopped = True
        self._machine.write_state(self._blueprint.state_entries, values)
        self._was_set = True
        self._is_stopped = False

    def __reduce__(self) -> tuple[Any, ...]:
        is_fresh = self._cycle == 0 and not (self._is_stopped or self._was_set)
        return Instance, (self._blueprint,), None if is_fresh else self.snapshot()

    def __setstate__(self, snapshot: bytes) -> None:
        # A pickle brings its own program, so there is no other to mistake it for.
        self._resume(Snapshot.from_bytes(snapshot))

    def __repr__(self) -> str:
        return (
            f"<lusc.Instance of {self.interface.spelled}, {self.backend}, at cycle {self._cycle}>"
        )

    def _no_outputs(self) -> dict[str, Stream]:
        return {
            port.label: Stream(np.empty((0, *port.shape), port.dtype), np.empty(0, bool))
            for port in self.interface.outputs
        }

    def _dated(self, fault: Fault) -> Fault:
        """Gives a fault its cycle since the reset. A machine counts from the start of a call."""
        self._cycle += fault.cycle
        diagnostics = [
            replace(diagnostic, message=f"{diagnostic.message} at cycle {self._cycle}")
            for diagnostic in fault.diagnostics
        ]
        outputs = fault.outputs or list(self._no_outputs().values())
        return Fault(diagnostics, self._cycle, outputs)

    def _must_be_reset(self) -> Error:
        message = f"{self.interface.spelled} stopped in the middle of a cycle and must be reset"
        return error(Code.FAULT, message, help="call `reset()`, or `restore()` a snapshot")
