"""What logs leave to be worked out about clocks: carriers without a column, and filler values."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from lus.arrays import Array
from lusc.runtime.machine import Stream
from lusc.support.ports import Interface, Port
from lusc.support.values import kind_of


def inputs_on(interface: Interface, carrier: Port) -> list[tuple[Port, int]]:
    """The inputs under a carrier, at any depth, each with the carrier's value where it ticks."""
    return [
        (port, case.value)
        for port in interface.inputs
        for case in port.clock
        if interface.ports[case.carrier] is carrier and port.size
    ]


def derive_help(interface: Interface, missing: Iterable[Port]) -> str | None:
    """Suggests `--derive` for the first of some ports that it could compute."""
    for carrier in missing:
        if inputs := inputs_on(interface, carrier):
            witness = inputs[0][0].spelled
            return f"`--derive {carrier.label}` computes it from where {witness} is present"
    return None


@dataclass(frozen=True)
class Derived:
    """A carrier that no file holds. It has the value whose inputs are present."""

    port: Port
    inputs: list[tuple[Port, int]]
    name = "--derive"

    def stream(self, given: Mapping[str, Stream], ticks: Array) -> Stream:
        """Is absent where nothing tells its value. `given` is what the rows hold, by label."""
        shown = [(given[port.label], case) for port, case in self.inputs if port.label in given]
        cases = range(2 if self.port.dtype.kind == "b" else len(self.port.enum))
        unseen = set(cases) - {case for _, case in shown}
        values = np.full(len(ticks), min(unseen, default=0), self.port.dtype)
        # If every case has inputs, any case will do: the clock check names what it lacks.
        is_known = np.full(len(ticks), bool(cases) and len(unseen) <= 1)
        for stream, case in shown:
            has_value = stream.present & ~_is_nan(stream)
            values[has_value] = case
            is_known |= has_value
        return Stream(values[ticks & is_known], ticks & is_known)


def false_on(stream: Stream, cycles: Array) -> Stream:
    """Makes a flag false on some cycles in which it is absent."""
    flags = np.zeros(len(cycles), bool)
    flags[stream.present] = stream.values
    present = stream.present | cycles
    return Stream(flags[present], present)


def without_fillers(stream: Stream, ticks: Array, drops_all: bool) -> Stream:
    """Drops what a logger wrote where a clock does not tick: NaN, or with `drops_all` anything."""
    kept = stream.present & (ticks if drops_all else ticks | ~_is_nan(stream))
    return Stream(stream.values[kept[stream.present]], kept)


def _is_nan(stream: Stream) -> Array:
    """For each cycle, whether all of its value is NaN."""
    found = np.zeros(len(stream.present), bool)
    values = stream.values
    if kind_of(values.dtype) in "fc":
        found[stream.present] = np.isnan(values).all(axis=tuple(range(1, values.ndim)))
    return found
