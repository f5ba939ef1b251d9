"""A clock, once it is known."""

from dataclasses import dataclass, field

from xdsl.ir import SSAValue

from lus.base.cases import Case, on_base
from lus.base.spelled import spelled_case


@dataclass(eq=False)
class Clock:
    """The ticks of `parent` on which `case` holds.

    `Clock()` is one node's `base`. Equal clocks under it are the same object.
    """

    parent: "Clock | None" = None
    case: Case[SSAValue] | None = None
    depth: int = 0
    _children: dict[Case[SSAValue], "Clock"] = field(default_factory=dict, repr=False)

    def on(self, case: Case[SSAValue]) -> "Clock":
        child = self._children.get(case)
        if child is None:
            child = self._children[case] = Clock(self, case, self.depth + 1)
        return child

    def is_within(self, other: "Clock") -> bool:
        """Whether this is `other` or a subclock of it."""
        return self is other or (self.parent is not None and self.parent.is_within(other))

    @property
    def last_case(self) -> Case[SSAValue]:
        """The `case` of a clock that is known not to be `base`."""
        assert self.case is not None
        return self.case

    @property
    def steps(self) -> list[Case[SSAValue]]:
        """Its cases, from `base` inwards."""
        steps: list[Case[SSAValue]] = []
        clock = self
        while clock.parent is not None and clock.case is not None:
            steps.append(clock.case)
            clock = clock.parent
        return steps[::-1]

    def __str__(self) -> str:
        return on_base(map(spelled_case, self.steps))
