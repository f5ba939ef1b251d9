"""What a proof finds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from lus.diagnostics import Diagnostic, Span
from lusc.runtime.machine import Stream
from lusc.support.ports import Interface


class Verdict(StrEnum):
    VALID = "valid"
    FALSIFIED = "falsified"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Counterexample:
    """A run whose last cycle breaks a property."""

    cycles: int
    interface: Interface
    """With the node's variables as further outputs."""
    streams: Mapping[str, Stream]
    """Every input, and the outputs and variables that the property depends on."""
    relevant: Sequence[str]
    """The labels of the streams that the property depends on."""
    notes: Sequence[str] = ()

    @property
    def inputs(self) -> dict[str, Any]:
        """The inputs, as `Instance.run` takes them."""
        return {port.label: self.streams[port.label].values for port in self.interface.inputs}


@dataclass(frozen=True)
class Property:
    name: str
    verdict: Verdict
    cycles: int | None = None
    """The length of the counterexample; or if the verdict is unknown, that of the runs searched."""
    span: Span | None = None
    counterexample: Counterexample | None = field(default=None, repr=False)
    reason: str | None = None
    """Why the verdict is unknown."""


@dataclass(frozen=True)
class Proof:
    node: str
    is_ideal: bool
    properties: Sequence[Property]
    faults: Sequence[Property]
    """For each op that might fault, the property that it never does."""
    warnings: Sequence[Diagnostic] = ()

    @property
    def valid(self) -> bool:
        """Whether every property is valid, and no fault can happen."""
        return all(each.verdict is Verdict.VALID for each in (*self.properties, *self.faults))

    def __bool__(self) -> bool:
        return self.valid
