"""A StableHLO program as plain data: no tuples, no tokens, and nothing that needs jaxlib."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from lus.diagnostics import Span

DYNAMIC = -1
SHAPED_BY_OPERANDS = (
    *("dynamic_broadcast_in_dim", "dynamic_conv", "dynamic_gather", "dynamic_iota"),
    *("dynamic_pad", "dynamic_reshape", "real_dynamic_slice"),
)
"""Each turns into its static form once the shapes of the program's inputs are known."""


@dataclass(frozen=True)
class Type:
    """A tensor type of StableHLO's."""

    element: str
    """As StableHLO spells it: `f32`, `ui8`, `complex<f64>`."""
    shape: tuple[int, ...] = ()

    @property
    def is_unsigned(self) -> bool:
        """Booleans too: StableHLO orders and widens them as 0 and 1."""
        return self.element == "i1" or self.element.startswith("ui")


@dataclass(frozen=True, eq=False)
class HloValue:
    """An argument of a block or a result of an op, known by its identity."""

    type: Type


@dataclass(frozen=True)
class Text:
    """An attribute that is left for our own parser to read."""

    text: str


@dataclass(eq=False)
class HloOp:
    """An op, with its attributes as Python values."""

    name: str
    """Without `stablehlo.`; a custom call is `@target`."""
    operands: list[HloValue]
    results: list[HloValue]
    attributes: dict[str, Any] = field(default_factory=dict)
    regions: list["HloBlock"] = field(default_factory=list)
    span: Span | None = None

    def __getitem__(self, attribute: str) -> Any:
        return self.attributes[attribute]

    @property
    def type(self) -> Type:
        """Of the first result."""
        return self.results[0].type

    @property
    def callee(self) -> str | None:
        """The function that a call or a composite refers to."""
        key = {"func.call": "callee", "composite": "decomposition"}.get(self.name)
        return None if key is None else self[key]


@dataclass(eq=False)
class HloBlock:
    """The body of a function or a region. `returned` stands for its terminator."""

    arguments: list[HloValue]
    ops: list[HloOp]
    returned: list[HloValue]

    def walk(self) -> Iterator[HloOp]:
        for op in self.ops:
            yield op
            for region in op.regions:
                yield from region.walk()


@dataclass
class HloProgram:
    """A whole module."""

    main: HloBlock
    inputs: list[str]
    """The names of the main function's arguments."""
    functions: dict[str, HloBlock]
    """Those that the main function reaches."""
