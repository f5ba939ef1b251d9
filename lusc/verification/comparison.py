"""When two runs count as the same.

Presence, flags and integers must be equal. A float may be off by the tolerance times the largest
magnitude in its tick's value, or times 1 if that is more: rounding in a sum goes with the size of
its terms, not of its result.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lus.arrays import Array
from lusc.runtime.machine import Fault, Stream
from lusc.support.ports import Port
from lusc.support.values import widened
from lusc.traces.chunk import Chunk, size_of

TOLERANCES = {
    "float16": 4e-3,
    "bfloat16": 3e-2,
    "float32": 1e-4,
    "complex64": 1e-4,
    "float64": 1e-9,
    "complex128": 1e-9,
}


class Difference(NamedTuple):
    cycle: int
    place: str
    """A port, or one of its elements."""
    ours: str
    theirs: str
    tolerance: float = 0
    fault: Fault | None = None
    """The one at which only one of them stopped."""


class Comparison:
    def __init__(self, ports: Sequence[Port], tolerance: float | None = None) -> None:
        self._ports, self._tolerance = ports, tolerance
        self.ticks = {port.label: 0 for port in ports}
        self.largest = {port.label: 0.0 for port in ports}
        """The largest difference so far, on the scale of the tolerance."""
        self.blank = {port.label: 0 for port in ports}
        """The ticks that hold nothing but NaN, on which almost any two programs agree."""

    def tolerance_of(self, port: Port) -> float:
        default = TOLERANCES.get(port.dtype.name, 0)
        return self._tolerance if default and self._tolerance is not None else default

    def first_difference(self, ours: Chunk, theirs: Chunk) -> Difference | None:
        """Over the cycles that both hold."""
        cycles = min(ours.cycles, theirs.cycles)
        a, b = ours.first(cycles).streams, theirs.first(cycles).streams
        found = [
            self._compare(port, a[port.label], b[port.label], ours.start) for port in self._ports
        ]
        # A carrier that differs is the cause of what differs on its clock.
        ranked = ((d.cycle, len(p.clock), d) for p, d in zip(self._ports, found, strict=True) if d)
        return min(ranked, key=lambda entry: entry[:2], default=(0, 0, None))[2]

    def _compare(self, port: Port, ours: Stream, theirs: Stream, start: int) -> Difference | None:
        unequal = np.flatnonzero(ours.present != theirs.present)
        cycles = np.flatnonzero(ours.present[: unequal[0] if len(unequal) else None])
        a, b = (s.values[: len(cycles)].reshape(len(cycles), size_of(port)) for s in (ours, theirs))
        errors, tolerance = _errors(a, b), self.tolerance_of(port)
        for tick, element in np.argwhere(errors > tolerance)[:1]:
            index = (
                "".join(f"[{n}]" for n in np.unravel_index(element, port.shape))
                if port.shape
                else ""
            )
            values = (str(widened(side)[tick, element]).lower() for side in (a, b))
            return Difference(
                start + int(cycles[tick]), f"%{port.label}{index}", *values, tolerance=tolerance
            )
        for cycle in unequal[:1]:
            words = ("present", "absent") if ours.present[cycle] else ("absent", "present")
            return Difference(start + int(cycle), f"%{port.label}", *words)
        self.ticks[port.label] += len(cycles)
        self.blank[port.label] += int(np.isnan(b).all(axis=1).sum()) if b.size else 0
        self.largest[port.label] = max(self.largest[port.label], float(errors.max(initial=0)))
        return None


def _errors(ours: Array, theirs: Array) -> Array:
    """For ticks along the first axis. An infinity or a NaN matches only its like."""
    if ours.dtype.kind in "biu":
        return (ours != theirs).astype(float)
    if ours.dtype.kind == "c":
        parts = (np.concatenate([np.real(side), np.imag(side)], axis=1) for side in (ours, theirs))
        return np.maximum(*np.split(_errors(*parts), 2, axis=1))
    with np.errstate(all="ignore"):
        ours, theirs = ours.astype(float), theirs.astype(float)
        scale = np.abs(theirs).max(axis=1, keepdims=True, initial=1, where=np.isfinite(theirs))
        errors = np.abs(ours - theirs) / scale
    is_same = (ours == theirs) | (np.isnan(ours) & np.isnan(theirs))
    return np.where(is_same, 0, np.where(np.isnan(errors), np.inf, errors))
