"""A clock, once it is known."""

from dataclasses import dataclass, field

from xdsl.ir import SSAValue

from lus.base.names import name_of
from lus.ops.attributes import clock_text


@dataclass(eq=False)
class Clock:
    """`Clock()` is one node's `base`. Equal clocks under it are the same object."""

    parent: "Clock | None" = None
    carrier: SSAValue | None = None
    polarity: bool = True
    depth: int = 0
    _children: dict[tuple[SSAValue, bool], "Clock"] = field(default_factory=dict, repr=False)

    def on(self, carrier: SSAValue, polarity: bool = True) -> "Clock":
        child = self._children.get((carrier, polarity))
        if child is None:
            child = Clock(self, carrier, polarity, self.depth + 1)
            self._children[carrier, polarity] = child
        return child

    def is_within(self, other: "Clock") -> bool:
        """Whether this is `other` or a subclock of it."""
        return self is other or (self.parent is not None and self.parent.is_within(other))

    @property
    def steps(self) -> list[tuple[SSAValue, bool]]:
        """Each carrier with its polarity, from `base` inwards."""
        steps: list[tuple[SSAValue, bool]] = []
        clock = self
        while clock.parent is not None and clock.carrier is not None:
            steps.append((clock.carrier, clock.polarity))
            clock = clock.parent
        return steps[::-1]

    def __str__(self) -> str:
        return clock_text((f"%{name_of(carrier)}", polarity) for carrier, polarity in self.steps)
