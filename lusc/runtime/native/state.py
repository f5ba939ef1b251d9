"""Between the entries of a node's state and the variables that a build keeps in `N_state`."""

from bisect import bisect_right
from collections.abc import Mapping
from itertools import accumulate

import numpy as np

from lus.analysis.state import StateEntry, state_path
from lus.analysis.state_parts import StatePart, derivations
from lus.arrays import Array, dtype_of
from lus.base.types import shape_of
from lus.ops import DelayOp, KPeriodicOp
from lusc.codegen.generated import StoredState

_POSITION = np.dtype(np.int32)


class NativeState:
    """The bytes of one instance. An entry that the build does not keep holds nothing."""

    def __init__(self, memory: Array, variables: Mapping[str, StoredState]) -> None:
        self._memory = memory
        self._variables = variables
        self._derivations = derivations(variables)

    def read(self, entry: StateEntry) -> Array | None:
        name = entry.name
        run = name + StatePart.RUN
        if name not in self._variables or any(self._get(flag)[0] for flag in self._firsts(name)):
            return None
        derived = self._derivations.get(name)
        is_elsewhere = derived and self._get(derived.flag)[0]
        value = self._get(derived.equal_to or name if derived and is_elsewhere else name)
        if isinstance(entry.op, KPeriodicOp):
            value = value.astype(np.int64)
            if run in self._variables:
                value += _run_starts(entry.op)[self._get(run)[0]]
        if isinstance(entry.op, DelayOp):
            (newest,) = self._get(name + StatePart.NEWEST)
            value = np.roll(_rows(entry.op, value), -newest, axis=0)[::-1].flatten()
        return value.view(dtype_of(entry.type)).reshape(shape_of(entry.type))

    def write(self, entry: StateEntry, value: Array) -> None:
        """Stores a state's values in memory that is as at a reset."""
        name = entry.name
        run = name + StatePart.RUN
        if name not in self._variables:
            return
        for flag in self._firsts(name):
            self._set(flag, np.array(False))
        if isinstance(entry.op, KPeriodicOp):
            place = int(value)
            if run in self._variables:
                starts = _run_starts(entry.op)
                number = bisect_right(starts, place) - 1
                self._set(run, np.array(number, self._variables[run].dtype))
                place -= starts[number]
            value = np.array(place, self._variables[name].dtype)
        if isinstance(entry.op, DelayOp):
            value = _rows(entry.op, value)[::-1].flatten()
        self._set(name, value)

    def _firsts(self, name: str) -> list[str]:
        """Lists the flags that say that an entry holds nothing: its own, and its instances'."""
        flags = (path + StatePart.FIRST for path in accumulate(name.split("/"), state_path))
        return [flag for flag in flags if flag in self._variables]

    def _get(self, label: str) -> Array:
        """Copies a variable out, flat."""
        stored = self._variables[label]
        elements = np.concatenate([np.empty(0, stored.dtype), *self._pieces(stored)])
        if stored.ring_position is None:
            return elements
        (position,) = np.frombuffer(self._memory, _POSITION, 1, stored.ring_position)
        return np.roll(elements, -position)

    def _set(self, label: str, value: Array) -> None:
        """Stores a variable.

        A ring must be at position 0, as after a reset: its pushes then fill any second copy.
        """
        stored = self._variables[label]
        elements = value.reshape(-1).view(stored.dtype)
        for number, piece in enumerate(self._pieces(stored)):
            piece[:] = elements[number * piece.size :][: piece.size]

    def _pieces(self, stored: StoredState) -> list[Array]:
        return [
            np.frombuffer(self._memory, stored.dtype, stored.size // len(stored.starts), at)
            for at in stored.starts
        ]


def _rows(op: DelayOp, values: Array) -> Array:
    return values.reshape(op.ticks, values.size // op.ticks)


def _run_starts(op: KPeriodicOp) -> list[int]:
    return [0, *op.word.ends[:-1]]
