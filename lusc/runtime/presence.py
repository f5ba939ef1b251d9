"""On which cycles an input must be present, given the inputs that are its carriers."""

from collections.abc import Mapping, Sequence

import numpy as np

from lus.arrays import Array
from lusc.runtime.machine import Stream
from lusc.support.ports import Interface, Port


def carriers_first(interface: Interface) -> list[int]:
    """The positions of the inputs, each after those that its clock names."""
    inputs = interface.inputs
    return sorted(range(len(inputs)), key=lambda position: len(inputs[position].clock))


def ticks_of(port: Port, known: Mapping[int, Stream], cycles: int) -> Array:
    """Tells on which cycles a port ticks. `known` holds its carriers, by position."""
    if not port.clock:
        # One read-only flag stands for all cycles: filling an array would slow a quick node.
        return np.ndarray(cycles, bool, b"\x01", strides=(0,))
    position, wanted = port.clock[-1]
    ticks = known[position].present.copy()
    ticks[known[position].present] = known[position].values == wanted
    return ticks


def ticks_now(port: Port, values: Sequence[object]) -> bool:
    """Tells whether a port ticks in one cycle, from all ports' values; `None` is absent."""
    return all(case.holds_for(values[case.carrier]) for case in port.clock)


def wrong_presence(interface: Interface, port: Port, is_given: bool) -> str:
    clock = interface.clock_text(port)
    if is_given:
        return f"{port.spelled} has a value, but its clock `{clock}` does not tick"
    return f"{port.spelled} has no value, but its clock `{clock}` ticks"


def first_cycles(stream: Stream, cycles: int) -> Stream:
    present = stream.present[:cycles]
    return Stream(stream.values[: np.count_nonzero(present)], present)
