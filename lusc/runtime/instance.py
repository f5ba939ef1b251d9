"""A running copy of a node."""

from collections.abc import Mapping
from dataclasses import replace
from hashlib import sha256
from typing import Any

import numpy as np

from lus.diagnostics import Code, Error, error
from lusc.runtime.blueprint import Backend, Blueprint
from lusc.runtime.inputs import InputChecker
from lusc.runtime.machine import Fault, Stream
from lusc.support.ports import Interface

# A snapshot is the blueprint's identity, the cycle, the machine's state, and a digest of all that.
_DIGEST_BYTES = 32
_CYCLE_BYTES = 8


class Instance:
    """Made by `Program.instantiate`. Instances share no state; each is for one thread at a time."""

    def __init__(self, blueprint: Blueprint) -> None:
        self._blueprint = blueprint
        self._machine = blueprint.machine()
        self._inputs = InputChecker(blueprint.interface)
        self._labels = [port.label for port in blueprint.interface.outputs]
        self._cycle = 0
        self._is_stopped = False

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
        return dict(zip(self._labels, outputs, strict=False))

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
        self._cycle, self._is_stopped = 0, False

    def snapshot(self) -> bytes:
        """The whole state, for `restore` on an instance of the same node, back end and release."""
        if self._is_stopped:
            raise self._must_be_reset()
        cycle = self._cycle.to_bytes(_CYCLE_BYTES, "little")
        content = self._blueprint.identity + cycle + self._machine.snapshot()
        return content + sha256(content).digest()

    def restore(self, snapshot: bytes) -> None:
        is_bytes = isinstance(snapshot, bytes | bytearray | memoryview)
        whole = bytes(snapshot) if is_bytes else b""
        content, digest = whole[:-_DIGEST_BYTES], whole[-_DIGEST_BYTES:]
        if sha256(content).digest() != digest:
            raise error(Code.INPUT, "this is no snapshot, or it is damaged")
        identity, rest = content[:_DIGEST_BYTES], content[_DIGEST_BYTES:]
        if identity != self._blueprint.identity:
            message = f"this snapshot is not of this @{self.interface.name}"
            help = "a snapshot belongs to one program, node, back end, build and release of lusc"
            raise error(Code.INPUT, message, help=help)
        self._machine.restore(rest[_CYCLE_BYTES:])
        self._cycle, self._is_stopped = int.from_bytes(rest[:_CYCLE_BYTES], "little"), False

    def __reduce__(self) -> tuple[Any, ...]:
        is_fresh = self._cycle == 0 and not self._is_stopped
        return Instance, (self._blueprint,), None if is_fresh else self.snapshot()

    def __setstate__(self, snapshot: bytes) -> None:
        self.restore(snapshot)

    def __repr__(self) -> str:
        return f"<lusc.Instance of @{self.interface.name}, {self.backend}, at cycle {self._cycle}>"

    def _no_outputs(self) -> dict[str, Stream]:
        return {
            port.label: Stream(np.empty((0, *port.shape), port.dtype), np.empty(0, bool))
            for port in self.interface.outputs
        }

    def _dated(self, fault: Fault) -> Fault:
        """A machine counts from the start of a call; users count from the reset."""
        self._cycle += fault.cycle
        diagnostics = [
            replace(diagnostic, message=f"{diagnostic.message} at cycle {self._cycle}")
            for diagnostic in fault.diagnostics
        ]
        outputs = fault.outputs or list(self._no_outputs().values())
        return Fault(diagnostics, self._cycle, outputs)

    def _must_be_reset(self) -> Error:
        message = f"@{self.interface.name} stopped in the middle of a cycle and must be reset"
        return error(Code.FAULT, message, help="call `reset()`, or `restore()` a snapshot")
