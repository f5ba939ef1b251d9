"""When two runs count as the same.

Presence, flags and integers must be equal. A float may be off by the tolerance times the largest
magnitude in its tick's value, or times a floor if that is more: rounding in a sum goes with the
size of its terms, not of its result. The floor is the largest magnitude in the whole stream, but
at most 1.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from ml_dtypes import finfo

from lus.arrays import Array
from lusc.runtime.machine import Fault, Stream
from lusc.support.ports import Port
from lusc.support.values import widened
from lusc.traces.chunk import Chunk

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


class _Doubt(NamedTuple):
    """A difference that is too large for its stream so far, but not for a floor of 1."""

    gap: float
    difference: Difference


class Comparison:
    def __init__(self, ports: Sequence[Port], tolerance: float | None = None) -> None:
        self._ports = ports
        self._tolerance = tolerance
        self.ticks = {port.label: 0 for port in ports}
        self.largest = {port.label: 0.0 for port in ports}
        """The largest difference so far, on the scale of the tolerance."""
        self.blank = {port.label: 0 for port in ports}
        """The ticks that hold nothing but NaN, on which almost any two programs agree."""
        self.excused = {port.label: 0 for port in ports}
        """The ticks that agree only within the leeway."""
        self._peaks = {port.label: _least_floor(port) for port in ports}
        self._doubts: dict[str, list[_Doubt]] = {port.label: [] for port in ports}
        """Each with a wider gap than the one before: no other can be the first to stand."""

    def tolerance_of(self, port: Port) -> float:
        default = TOLERANCES.get(port.dtype.name, 0)
        return self._tolerance if default and self._tolerance is not None else default

    def first_difference(
        self, ours: Chunk, theirs: Chunk, leeway: Mapping[str, float] | None = None
    ) -> Difference | None:
        """Finds where two chunks first differ, over the cycles that both hold.

        A difference that only the floor decides is left to `settle`.
        With a `leeway` for each port, the input counts as loud. Then gaps pass that are within it,
        or within the tolerance of the stream's peak, and so does an overflow of theirs.
        """
        cycles = min(ours.cycles, theirs.cycles)
        a = ours.first(cycles).streams
        b = theirs.first(cycles).streams
        found = [
            self._compare(port, a[port.label], b[port.label], ours.start, leeway)
            for port in self._ports
        ]
        # A carrier that differs is the cause of what differs on its clock.
        ranked = ((d.cycle, len(p.clock), d) for p, d in zip(self._ports, found, strict=True) if d)
        return min(ranked, key=lambda entry: entry[:2], default=(0, 0, None))[2]

    def settle(self, before: float = np.inf) -> Difference | None:
        """The first difference that is too large for the floors, which are now taken as final."""
        standing: list[Difference] = []
        for label, doubts in self._doubts.items():
            for gap, difference in doubts:
                error = gap / min(1, self._peaks[label])
                self.largest[label] = max(self.largest[label], error)
                if error > difference.tolerance and difference.cycle < before:
                    standing.append(difference)
            doubts.clear()
        return min(standing, key=lambda difference: difference.cycle, default=None)

    def _compare(
        self,
        port: Port,
        ours: Stream,
        theirs: Stream,
        start: int,
        leeway: Mapping[str, float] | None,
    ) -> Difference | None:
        unequal = np.flatnonzero(ours.present != theirs.present)
        cycles = start + np.flatnonzero(ours.present[: unequal[0] if len(unequal) else None])
        a, b = (s.values[: len(cycles)].reshape(len(cycles), port.size) for s in (ours, theirs))
        if difference := self._compare_values(port, a, b, cycles, leeway):
            return difference
        for cycle in unequal[:1]:
            words = ("present", "absent") if ours.present[cycle] else ("absent", "present")
            return Difference(start + int(cycle), port.spelled, *words)
        self.ticks[port.label] += len(cycles)
        self.blank[port.label] += int(np.isnan(b).all(axis=1).sum()) if b.size else 0
        return None

    def _compare_values(
        self,
        port: Port,
        ours: Array,
        theirs: Array,
        cycles: Array,
        leeway: Mapping[str, float] | None,
    ) -> Difference | None:
        """Compares the values of one port, whose ticks lie along the first axis."""
        label = port.label
        tolerance = self.tolerance_of(port)
        gaps = gaps_between(ours, theirs)
        sizes = _sizes(theirs)
        peak = self._peaks[label] = float(sizes.max(initial=self._peaks[label]))
        scales = np.maximum(sizes, min(1, peak))
        if leeway is not None:
            is_explained = (gaps <= max(leeway[label], tolerance * peak)) | ~np.isfinite(theirs)
            is_excused = is_explained & (gaps > tolerance * scales)
            self.excused[label] += int(is_excused.any(axis=1).sum())
            gaps = np.where(is_excused, 0, gaps)

        def difference(tick: int, element: int) -> Difference:
            index = "".join(f"[{n}]" for n in np.unravel_index(element, port.shape or (1,)))
            values = (str(widened(side[tick])[element]).lower() for side in (ours, theirs))
            place = f"{port.spelled}{index if port.shape else ''}"
            return Difference(int(cycles[tick]), place, *values, tolerance=tolerance)

        with np.errstate(over="ignore"):
            errors = (gaps / scales).max(axis=1, initial=0)
        self.largest[label] = float(
            errors.max(initial=self.largest[label], where=errors <= tolerance)
        )
        doubts = self._doubts[label]
        for tick in np.flatnonzero(errors > tolerance).tolist():
            for element in np.flatnonzero(gaps[tick] > tolerance * max(1, sizes[tick, 0]))[:1]:
                return difference(tick, int(element))
            gap = float(gaps[tick].max())
            if not doubts or gap > doubts[-1].gap:
                doubts.append(_Doubt(gap, difference(tick, int(gaps[tick].argmax()))))
        return None


def gaps_between(ours: Array, theirs: Array) -> Array:
    """How far apart the elements are. An infinity or a NaN matches only its like."""
    if ours.dtype.kind == "c":
        return np.maximum(*(gaps_between(part(ours), part(theirs)) for part in (np.real, np.imag)))
    with np.errstate(all="ignore"):
        gaps = np.abs(ours.astype(float) - theirs.astype(float))
        if ours.dtype.kind in "biu":
            return np.maximum(gaps, ours != theirs)  # Large integers may round to one float.
        is_same = (ours == theirs) | (np.isnan(ours) & np.isnan(theirs))
    return np.where(is_same, 0, np.where(np.isnan(gaps), np.inf, gaps))


def _sizes(values: Array) -> Array:
    """The largest finite magnitude of each tick, as a column."""
    if values.dtype.kind == "c":
        return np.maximum(_sizes(np.real(values)), _sizes(np.imag(values)))
    with np.errstate(all="ignore"):
        sizes = np.abs(values.astype(float))
    return sizes.max(axis=1, keepdims=True, initial=0, where=np.isfinite(sizes))


def _least_floor(port: Port) -> float:
    """Gives the lowest floor: below the smallest normal float, errors shrink no further."""
    return float(finfo(port.dtype).tiny) if port.dtype.name in TOLERANCES else 1
