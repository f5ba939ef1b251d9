"""One cycle of a node as actions on variables, each on a clock and in no order yet.

A variable is assigned at most once a cycle. State moves along a chain of them, each of which
falls back on the one before: as it came in, after its reset, and as it goes out. A reset is then
just an assignment on the clock `on %r`, whether or not the op ticks. Several resets of one op are
first joined into one flag.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from xdsl.dialects.builtin import i1
from xdsl.ir import Attribute, Operation, SSAValue

from clocks.clock import Clock
from lus.builder import Builder, Values


@dataclass(eq=False, slots=True)
class Variable:
    type: Attribute
    name: str | None = None
    fallback: "Variable | None" = None
    """What it equals in a cycle that does not assign it."""
    label: str = ""
    """For state as it comes in: what it holds. See `state_labels`."""
    is_unset: bool = False
    """For such state: whether the source left its first value open."""


Emit = Callable[[Builder, Values], Values]
"""Adds ops that compute the written values from the read ones."""


@dataclass(eq=False, slots=True)
class Action:
    op: Operation
    clock: Clock
    reads: Sequence[Variable]
    writes: Sequence[Variable]
    emit: Emit
    after: Sequence["Action"] = ()
    """What must come first although no variable says so."""


@dataclass
class State:
    """What one op remembers."""

    op: Operation
    incoming: Sequence[Variable]
    initial: Emit
    initial_reads: Sequence[SSAValue] = ()
    """Static values."""
    current: Sequence[Variable] = ()
    """After the resets."""
    outgoing: Sequence[Variable] = ()
    resets: list[Action] = field(default_factory=list)


@dataclass(frozen=True)
class Callee:
    """A lowered node, as its callers need to know it."""

    init: str
    step: str
    state_types: Sequence[Attribute]
    state_labels: Sequence[str]
    calls_out: bool
    """Its `init` reaches an external node, and so matters even where there is no state."""
    resetting_step: str | None = None
    """As `step`, with a last argument that resets the node first."""
    unset_states: Collection[int] = ()


def same(_: Builder, values: Values) -> Values:
    """The `Emit` of an action that copies."""
    return values


def false(b: Builder, _: Values) -> Values:
    """The `Emit` of an action that clears a flag."""
    return [b.constant(False, i1)]


def true(b: Builder, _: Values) -> Values:
    """The `Emit` of an action that sets a flag."""
    return [b.constant(True, i1)]
