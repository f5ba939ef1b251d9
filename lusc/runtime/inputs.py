"""Checks what `step` and `run` are given, so that a machine only ever sees good inputs."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np

from lus.arrays import Array
from lus.base.suggest import did_you_mean
from lus.diagnostics import Code, Error, error
from lusc.runtime.machine import Stream
from lusc.runtime.presence import carriers_first, ticks_of, wrong_presence
from lusc.support.ports import Interface, Port
from lusc.support.values import Misfit, fit, quick_fit


class InputChecker:
    def __init__(self, interface: Interface) -> None:
        self._interface = interface
        self._labels = frozenset(port.label for port in interface.inputs)
        self._order = carriers_first(interface)
        self._plan = [
            (position, port.label, quick_fit(port), port.clock[-1] if port.clock else None)
            for position in self._order
            for port in [interface.inputs[position]]
        ]
        self._all_absent: list[Any] = [None] * len(interface.inputs)

    def one_cycle(self, given: Mapping[str, Any]) -> list[Array | None]:
        """Checks one cycle's inputs, and puts them in port order.

        This is on the path of every step, so explaining a refusal is left to others.
        """
        if type(given) is not dict or not self._labels.issuperset(given):
            self._require_known_labels(given)
        values = self._all_absent.copy()
        for position, label, fit_value, condition in self._plan:
            value = given.get(label)
            if condition is None:
                ticks = True
            else:
                carrier = values[condition[0]]
                ticks = carrier is not None and bool(carrier == condition[1])
            if ticks is (value is None):
                port = self._interface.inputs[position]
                raise self._wrong_presence(port, is_given=not ticks)
            if ticks:
                try:
                    values[position] = fit_value(value)
                except Misfit as misfit:
                    name = self._interface.inputs[position].spelled
                    raise error(Code.INPUT, f"{name}: {misfit}", help=misfit.help) from None
        return values

    def many_cycles(self, given: Mapping[str, Any], cycles: int | None) -> tuple[list[Array], int]:
        """Each input's values on its ticks, in port order, and how many cycles that makes."""
        self._require_known_labels(given)
        if cycles is not None and not (isinstance(cycles, Integral) and cycles >= 0):
            raise error(Code.INPUT, f"cycles must be a whole number from 0 up, not {cycles!r}")
        streams: dict[int, Stream] = {}
        for position in self._order:
            port = self._interface.inputs[position]
            trace = given.get(port.label)
            values = _values_on_ticks(port, trace.values if isinstance(trace, Stream) else trace)
            if cycles is None:
                if trace is None:
                    raise self._wrong_presence(port, is_given=False)
                cycles = len(trace.present if isinstance(trace, Stream) else values)
            streams[position] = Stream(values, ticks_of(port, streams, int(cycles)))
            self._require_ticks(port, streams[position], trace)
        if cycles is None:
            message = f"{self._interface.spelled} has no input to give the number of cycles"
            raise error(Code.INPUT, message, help="pass `cycles=`")
        return [streams[position].values for position in range(len(streams))], int(cycles)

    def _require_ticks(self, port: Port, stream: Stream, trace: object) -> None:
        if isinstance(trace, Stream) and len(trace.present) == len(stream.present):
            for cycle in np.flatnonzero(trace.present != stream.present)[:1]:
                raise self._wrong_presence(port, not stream.present[cycle], f"at cycle {cycle}, ")
        count = len(stream.values)
        ticks = np.count_nonzero(stream.present) if port.clock else len(stream.present)
        if count != ticks:
            message = (
                f"{port.spelled} has {count} values, but its clock "
                f"`{self._interface.clock_text(port)}` ticks {ticks} times "
                f"in these {len(stream.present)} cycles"
            )
            raise error(Code.INPUT, message, help="give each input's values on its own ticks")

    def _require_known_labels(self, given: object) -> None:
        if isinstance(given, Mapping) and all(label in self._labels for label in given):
            return
        labels = [port.label for port in self._interface.inputs]
        listing = "its inputs are " + ", ".join(map(repr, labels)) if labels else "it has none"
        name = self._interface.spelled
        if not isinstance(given, Mapping):
            message = f"{name} takes a dict from labels to values, not {type(given).__name__}"
            raise error(Code.INPUT, message, help=listing)
        for label in given:
            if label not in self._labels:
                help = did_you_mean(str(label), labels) or listing
                raise error(Code.INPUT, f"{name} has no input {label!r}", help=help)

    def _wrong_presence(self, port: Port, is_given: bool, where: str = "") -> Error:
        return error(Code.INPUT, where + wrong_presence(self._interface, port, is_given))


def _values_on_ticks(port: Port, trace: object) -> Array:
    try:
        values = fit(() if trace is None else trace, port)
    except Misfit as misfit:
        where = "" if misfit.tick is None else f", tick {misfit.tick}"
        raise error(Code.INPUT, f"{port.spelled}{where}: {misfit}", help=misfit.help) from None
    if values.shape == (0,):
        return values.reshape(0, *port.shape)
    if values.ndim == 0 or values.shape[1:] != port.shape:
        wanted = ", ".join(["ticks", *map(str, port.shape)]) + ("" if port.shape else ",")
        message = f"{port.spelled}: expected the shape ({wanted}), not {values.shape}"
        raise error(Code.INPUT, message, help=f"the port's type is {port.type_text}")
    return np.require(values, requirements=["C", "A"])
