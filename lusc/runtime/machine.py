"""What the reference interpreter and native code both offer to the Python API."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from lus.analysis.state import StateEntry
from lus.arrays import Array
from lus.diagnostics import Diagnostic, Error

StateValues = dict[str, Array | None]
"""By the name of a `StateEntry`, a value of just its type. `None` is as at a reset."""


@dataclass(frozen=True)
class Stream:
    """A port over some cycles."""

    values: Array
    """The values on its ticks, along the first axis."""
    present: NDArray[np.bool_]
    """A flag for each cycle."""


class Fault(Error):
    """A run stopped at an op. `cycle` counts from the start of the call, as do `outputs`."""

    def __init__(
        self, diagnostics: Iterable[Diagnostic], cycle: int = 0, outputs: Sequence[Stream] = ()
    ) -> None:
        super().__init__(diagnostics)
        self.cycle = cycle
        self.outputs = outputs


class Machine(Protocol):
    """One instance of a node. Callers have checked every value against its port and clock."""

    def reset(self) -> None: ...

    def step(self, inputs: Sequence[Array | None]) -> list[Array | None]:
        """One cycle, in port order; `None` is absent. The results are the caller's to keep."""
        ...

    def run(self, inputs: Sequence[Array], cycles: int) -> list[Stream]:
        """Many cycles. Each input is contiguous and holds exactly the values on its ticks."""
        ...

    def read_state(self, entries: Sequence[StateEntry]) -> StateValues:
        """Copies the state out.

        `entries` are all of the node's. The values are the caller's to keep.
        """
        ...

    def write_state(self, entries: Sequence[StateEntry], values: StateValues) -> None:
        """Replaces the whole state with copies of `values`, and calls no external."""
        ...
